//! The model client: concurrency limiting, request fallbacks and retries.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use reqwest::header::HeaderMap;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

use crate::{
    Endpoint, Error, ErrorKind, ModelReply, ModelRequest, Usage,
    address::{self, RequestUrls},
    cache,
    capabilities::{RequestFallback, RequestOptions, ServerCapabilities, ToolMode},
    exchange::execute_request,
    failure::{AttemptError, ErrorResponse},
    http,
    tokens::estimate_tokens_from_bytes,
    truncation::{ProbeResult, PromptTokenCount, TruncationLikelihood},
    wire::{self, PartialReply},
};

/// Maximum request fallbacks per call. Exceeds the number of variants, so it only stops a loop when
/// the server rejects every form.
const MAX_FALLBACKS_PER_CALL: u32 = 20;

/// One model at one endpoint. Clones share the concurrency limit and the detected capabilities.
#[derive(Clone)]
pub struct Client(Arc<ClientState>);

struct ClientState {
    endpoint: Endpoint,
    address: RequestUrls,
    headers: HeaderMap,
    http: reqwest::Client,
    semaphore: Arc<Semaphore>,
    capabilities: Mutex<ServerCapabilities>,
    fatal: OnceLock<Error>,
    /// A probe showed that the server reports placeholder counts, or omits cached tokens.
    has_unreliable_counts: AtomicBool,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Client").field(self.endpoint()).finish()
    }
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        Self::with_shared_state(None, endpoint)
    }

    /// A client for another model. On the same server, both share one concurrency limit.
    pub fn create_sibling(&self, endpoint: Endpoint) -> Result<Self, Error> {
        Self::with_shared_state(Some(&self.0), endpoint)
    }

    fn with_shared_state(other: Option<&ClientState>, endpoint: Endpoint) -> Result<Self, Error> {
        if endpoint.model.trim().is_empty() {
            return Err(Error::fatal("the model has no name; set `model.name` or LLM_MODEL"));
        }
        let address = RequestUrls::from_endpoint(&endpoint)?;
        let headers = endpoint.build_headers(&address.url)?;
        let base = |endpoint: &Endpoint| endpoint.base_url.trim_end_matches('/').to_owned();
        let other = other.filter(|other| {
            other.address.url == address.url || base(&other.endpoint) == base(&endpoint)
        });
        let semaphore = match other {
            Some(other) => other.semaphore.clone(),
            None => Arc::new(Semaphore::new(endpoint.concurrency.clamp(1, Semaphore::MAX_PERMITS))),
        };
        let same_route = |other: &&ClientState| {
            other.endpoint.ca_file == endpoint.ca_file && other.endpoint.proxy == endpoint.proxy
        };
        let http = match other.filter(same_route) {
            Some(other) => other.http.clone(),
            None => http::build_client(&endpoint, &address.url)?,
        };
        let (capabilities, fatal, has_unreliable_counts) = Default::default();
        Ok(Self(Arc::new(ClientState {
            endpoint,
            address,
            headers,
            http,
            semaphore,
            capabilities,
            fatal,
            has_unreliable_counts,
        })))
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    /// A hash of every input that affects the reply, excluding credentials.
    pub fn compute_cache_key(&self, request: &ModelRequest) -> String {
        cache::compute_key(&self.0.endpoint, &self.0.address.url, request)
    }

    /// Dropping the future cancels the call and closes its connection.
    pub async fn complete_request(&self, request: &ModelRequest) -> Result<ModelReply, Error> {
        let shared = &*self.0;
        shared.check_usable()?;
        // Hold the permit across retries, so that backoff reduces the load on the server.
        let _permit = shared.semaphore.acquire().await;
        let mut call = ModelCall::new(shared, request);
        let limit = shared.endpoint.call_timeout;
        let outcome = timeout(limit, Box::pin(call.run_attempts())).await.unwrap_or_else(|_| {
            let message = format!(
                "the model timed out: it had not finished after {limit:?}; \
                 raise `model.call_timeout_secs` if it is slow"
            );
            Err(Error::new(ErrorKind::Failed, message))
        });
        call.finish_attempt(request);
        let usage = call.usage;
        tracing::debug!(role = request.role, ?usage, took = ?call.started.elapsed(), "model call");
        match (outcome, call.truncated_reply) {
            (Err(error), _) if error.kind() == ErrorKind::Fatal => {
                shared.fatal.get_or_init(|| error.clone());
                Err(error.with_usage(usage))
            }
            // If the retry with a higher limit failed, return the earlier truncated reply.
            (Ok(reply), _) | (Err(_), Some((reply, _))) => Ok(ModelReply { usage, ..reply }),
            (Err(error), None) => Err(error.with_usage(usage)),
        }
    }
}

impl ClientState {
    fn check_usable(&self) -> Result<(), Error> {
        self.fatal.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    fn lock_capabilities(&self) -> MutexGuard<'_, ServerCapabilities> {
        self.capabilities.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn apply_fallback(&self, lesson: RequestFallback) {
        if !self.lock_capabilities().apply_fallback(lesson) {
            return;
        }
        let model = &self.endpoint.model;
        match lesson {
            RequestFallback::NoTools => {
                tracing::warn!("{model} does not support tools; continuing without them")
            }
            RequestFallback::NoEffort => {
                tracing::warn!("{model} rejected the reasoning effort; omitting it")
            }
            RequestFallback::NoReasoningWithTools => tracing::warn!(
                "{model} cannot both reason and use tools over chat completions, so reasoning \
                 is off; the provider `openai` allows both"
            ),
            _ => tracing::debug!(model, ?lesson, "applying a request fallback"),
        }
    }

    fn select_url(&self, options: &RequestOptions<'_>) -> &reqwest::Url {
        self.address.fallback.as_ref().filter(|_| options.fallback_url).unwrap_or(&self.address.url)
    }
}

struct ModelCall<'a> {
    shared: &'a ClientState,
    request: &'a ModelRequest,
    started: Instant,
    max_output_tokens: u32,
    failed_attempts: u32,
    fallback_count: u32,
    usage: Usage,
    /// The reply of the current attempt.
    draft: PartialReply,
    /// A truncated reply, and the output token limit that truncated it.
    truncated_reply: Option<(ModelReply, u32)>,
}

impl<'a> ModelCall<'a> {
    fn new(shared: &'a ClientState, request: &'a ModelRequest) -> Self {
        Self {
            shared,
            request,
            started: Instant::now(),
            max_output_tokens: shared.endpoint.max_output_tokens.max(1),
            failed_attempts: 0,
            fallback_count: 0,
            usage: Usage::default(),
            draft: PartialReply::default(),
            truncated_reply: None,
        }
    }

    async fn run_attempts(&mut self) -> Result<ModelReply, Error> {
        let endpoint = &self.shared.endpoint;
        loop {
            self.shared.check_usable()?;
            let options = self.shared.lock_capabilities().build_options(
                endpoint,
                self.request,
                self.max_output_tokens,
            );
            if let Some((reply, _)) =
                self.truncated_reply.take_if(|(_, cap)| options.max_output_tokens <= *cap)
            {
                return Ok(reply);
            }
            match self.run_attempt(&options).await {
                Ok(reply) if reply.cut_off && self.truncated_reply.is_none() => {
                    let prompt = estimate_tokens_from_bytes(self.request.count_text_bytes());
                    let available_tokens = endpoint.context_tokens.saturating_sub(prompt);
                    self.max_output_tokens =
                        options.max_output_tokens.saturating_mul(2).min(available_tokens);
                    self.truncated_reply = Some((reply, options.max_output_tokens));
                }
                // Ollama's compatible API, for one, ignores `tool_choice`.
                Ok(reply)
                    if options.tools == ToolMode::Forbidden && !reply.tool_calls.is_empty() =>
                {
                    self.shared.apply_fallback(RequestFallback::NoToolChoice);
                }
                Ok(reply) => return Ok(reply),
                Err(failure) if self.try_apply_fallback(&options, &failure) => {}
                Err(failure) => sleep(self.compute_retry_delay(&options, &failure)?).await,
            }
        }
    }

    async fn run_attempt(
        &mut self,
        options: &RequestOptions<'_>,
    ) -> Result<ModelReply, AttemptError> {
        let draft = self.send_request(self.request, options).await?;
        if self.detect_truncation(draft.reported, options.max_output_tokens).await? {
            return Err(AttemptError::PromptCut { read: draft.reported.input_tokens });
        }
        draft.into_reply(self.request, options.max_output_tokens)
    }

    async fn send_request(
        &mut self,
        request: &ModelRequest,
        options: &RequestOptions<'_>,
    ) -> Result<PartialReply, AttemptError> {
        let ClientState { endpoint, http, headers, .. } = self.shared;
        let post = http
            .post(self.shared.select_url(options).clone())
            .header("x-firstpass-role", request.role)
            .headers(headers.clone())
            .body(wire::build_body(endpoint, request, options).to_string());
        let result = execute_request(endpoint, post, &mut self.draft).await;
        let draft = self.finish_attempt(request);
        result.map(|()| draft)
    }

    /// Sends probes only if the `reported` count is suspicious.
    async fn detect_truncation(&mut self, reported: Usage, cap: u32) -> Result<bool, AttemptError> {
        let ClientState { endpoint, has_unreliable_counts, .. } = self.shared;
        let count = PromptTokenCount { request: self.request, reported };
        match count.estimate_truncation_likelihood(endpoint.context_tokens, cap) {
            None => return Ok(false),
            Some(TruncationLikelihood::Weak) if has_unreliable_counts.load(Ordering::Relaxed) => {
                return Ok(false);
            }
            Some(TruncationLikelihood::Weak) => {
                if count.is_placeholder(self.send_probe(&count.build_minimal_probe()).await?) {
                    has_unreliable_counts.store(true, Ordering::Relaxed);
                    return Ok(false);
                }
            }
            Some(TruncationLikelihood::Strong) => {}
        }
        let result =
            count.compare_padded_probe(self.send_probe(&count.build_padded_probe()).await?);
        has_unreliable_counts.fetch_or(result == ProbeResult::OmitsCachedTokens, Ordering::Relaxed);
        Ok(result == ProbeResult::Truncated)
    }

    /// Returns the usage that the server reported. The reply is discarded.
    async fn send_probe(&mut self, probe: &ModelRequest) -> Result<Usage, AttemptError> {
        let shared = self.shared;
        let options = shared.lock_capabilities().build_options(
            &shared.endpoint,
            probe,
            self.max_output_tokens,
        );
        Ok(self.send_request(probe, &options).await?.reported)
    }

    /// Takes the current attempt's reply, and adds its token usage to `self.usage`.
    fn finish_attempt(&mut self, request: &ModelRequest) -> PartialReply {
        let draft = std::mem::take(&mut self.draft);
        self.usage += draft.compute_usage(request);
        draft
    }

    /// Returns whether a fallback changed the next request. This does not count as a failed
    /// attempt.
    fn try_apply_fallback(&mut self, options: &RequestOptions<'_>, failure: &AttemptError) -> bool {
        let Some(response) =
            failure.as_error_response().filter(|_| self.fallback_count < MAX_FALLBACKS_PER_CALL)
        else {
            return false;
        };
        if failure.classify().kind == ErrorKind::ContextOverflow {
            let Some(cap) = options.reduce_output_limit(response) else { return false };
            self.max_output_tokens = cap;
        } else {
            let Some(lesson) = self.select_fallback(options, response) else { return false };
            self.shared.apply_fallback(lesson);
        }
        self.fallback_count += 1;
        true
    }

    fn select_fallback(
        &self,
        options: &RequestOptions<'_>,
        response: &ErrorResponse,
    ) -> Option<RequestFallback> {
        let untried = self.shared.address.fallback.is_some() && !options.fallback_url;
        let lesson = options.select_fallback(self.shared.endpoint.provider, response);
        lesson.or((untried && response.is_unknown_path()).then_some(RequestFallback::FallbackUrl))
    }

    /// The delay before the next attempt, or the error that ends the call.
    fn compute_retry_delay(
        &mut self,
        options: &RequestOptions<'_>,
        failure: &AttemptError,
    ) -> Result<Duration, Error> {
        let endpoint = &self.shared.endpoint;
        let classification = failure.classify();
        let detail = endpoint.sanitize_message(&failure.format_detail());
        self.failed_attempts += 1;
        let tries = self.failed_attempts;
        let retry_after = failure.as_error_response().and_then(|response| response.retry_after);
        let pause = retry_after.unwrap_or_else(|| compute_backoff(tries));
        let time_left = endpoint.call_timeout.saturating_sub(self.started.elapsed());
        if classification.is_retryable && tries < endpoint.tries && pause < time_left {
            // The detail stays out of the log, since a server may quote the prompt in it.
            tracing::debug!(cause = classification.cause, tries, ?pause, "retrying the model call");
            return Ok(pause);
        }
        let mut location = format!("{} at ", endpoint.model);
        if options.fallback_url {
            location += &format!("{} and ", address::redact_url(&self.shared.address.url));
        }
        location += &address::redact_url(self.shared.select_url(options));
        if tries > 1 {
            location += &format!(", {tries} tries");
        }
        if let Some(retry_after) = retry_after.filter(|_| classification.is_retryable) {
            location += &format!(", asked to wait {} s", retry_after.as_secs());
        }
        let message = format!(
            "{} ({location}): {detail}; {}",
            classification.cause, classification.next_step
        );
        Err(Error::new(classification.kind, message))
    }
}

/// Exponential backoff from about 500 ms. Jitter keeps concurrent calls from retrying together.
fn compute_backoff(failed_attempts: u32) -> Duration {
    let percent = 75 + RandomState::new().hash_one(failed_attempts) % 50;
    Duration::from_millis((250 << failed_attempts.min(7)) * percent / 100)
}
