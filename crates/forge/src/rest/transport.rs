//! Sends calls: retries reads, throttles writes, waits out rate limits and enforces one origin.

use std::time::Duration;

use firstpass_types::Secret;
use reqwest::{Client, ClientBuilder, Url, redirect};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::{ApiCall, ApiResponse, CallFailure, RateLimit};
use crate::{Error, ErrorKind, RequestTiming};

const MAX_ATTEMPTS: u32 = 3;
const MAX_RATE_LIMIT_WAITS: u32 = 5;
const MAX_REDIRECTS: usize = 5;

pub(super) struct Transport {
    client: Client,
    timing: RequestTiming,
    /// When the last write ended. A write holds the lock throughout.
    last_write: Mutex<Option<Instant>>,
}

impl Transport {
    pub fn new(http: ClientBuilder, timing: RequestTiming) -> Result<Self, Error> {
        let client = http
            // Reqwest follows a 301 with GET, which would turn a write into a successful read.
            .redirect(redirect::Policy::none())
            // A write on a connection that closed during a long review would get no response.
            .pool_idle_timeout(Duration::from_secs(10))
            .connect_timeout(timing.timeout / 4)
            .timeout(timing.timeout)
            .build()
            .map_err(|error| {
                Error::invalid(format!("TLS cannot be set up: {}", describe_root_cause(error)))
                    .with_hint("install the system's CA certificates, or check the CA file")
            })?;
        Ok(Self { client, timing, last_write: Mutex::new(None) })
    }

    pub async fn send_call(
        &self,
        call: &ApiCall,
        token: Option<&Secret>,
    ) -> Result<ApiResponse, Error> {
        if !call.is_write {
            return self.send_with_retries(call, token).await;
        }
        let mut last_write = self.last_write.lock().await;
        if let Some(last) = *last_write {
            sleep(self.timing.write_interval.saturating_sub(last.elapsed())).await;
        }
        let result = self.send_with_retries(call, token).await;
        *last_write = Some(Instant::now());
        result
    }

    async fn send_with_retries(
        &self,
        call: &ApiCall,
        token: Option<&Secret>,
    ) -> Result<ApiResponse, Error> {
        let (mut attempt, mut wait_count, mut remaining_wait) =
            (1, 0, self.timing.max_rate_limit_wait);
        let kind = call.profile.kind;
        loop {
            let failure = match self.send_following_redirects(call, token).await {
                Ok(response) => match (call.profile.classify_failure)(call, &response, token) {
                    Some(failure) => failure,
                    None => return Ok(response),
                },
                Err(failure) => failure,
            };
            match failure {
                CallFailure::Permanent(error) => return Err(error),
                CallFailure::RateLimited(limit) => {
                    let wait = match limit {
                        RateLimit::RetryAfter(wait) => wait,
                        RateLimit::Unknown => Duration::from_secs(60 << wait_count),
                        RateLimit::WritingTooFast => {
                            self.timing.retry_delay.saturating_mul(4 << wait_count)
                        }
                    };
                    if wait > remaining_wait || wait_count == MAX_RATE_LIMIT_WAITS {
                        return Err(build_rate_limit_error(call, wait));
                    }
                    tracing::warn!(seconds = wait.as_secs(), "waiting for {kind}'s rate limit");
                    sleep(wait).await;
                    (wait_count, remaining_wait) = (wait_count + 1, remaining_wait - wait);
                }
                CallFailure::NoResponse(cause) if call.is_write || attempt == MAX_ATTEMPTS => {
                    return Err(call.build_no_response_error(cause));
                }
                CallFailure::NotSent(cause) if attempt == MAX_ATTEMPTS => {
                    let site = call.url.origin().ascii_serialization();
                    return Err(call
                        .build_error(
                            ErrorKind::Unavailable,
                            format_args!("{site} is unreachable: {cause}"),
                        )
                        .with_hint(format!(
                            "check {}, the network, the proxy and the CA file",
                            kind.format_variable_name("API_URL")
                        )));
                }
                CallFailure::NoResponse(cause) | CallFailure::NotSent(cause) => {
                    tracing::debug!(cause, "asking {kind} again");
                    sleep(self.timing.retry_delay.saturating_mul(attempt)).await;
                    attempt += 1;
                }
            }
        }
    }

    /// Preserves the method and body across redirects, as forges expect after a repository rename.
    async fn send_following_redirects(
        &self,
        call: &ApiCall,
        token: Option<&Secret>,
    ) -> Result<ApiResponse, CallFailure> {
        let mut url = call.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response =
                self.send_request(call, url, token).await.map_err(|error| match error {
                    error if error.is_connect() => CallFailure::NotSent(describe_root_cause(error)),
                    error => CallFailure::NoResponse(describe_root_cause(error)),
                })?;
            match (response.status, response.get_header("location")) {
                (301 | 302 | 307 | 308, Some(location)) => {
                    url =
                        resolve_same_origin_url(call, location).map_err(CallFailure::Permanent)?;
                }
                _ => return Ok(response),
            }
        }
        let cause = format!("{} keeps redirecting", call.profile.kind);
        Err(CallFailure::Permanent(call.build_error(ErrorKind::Unavailable, cause)))
    }

    async fn send_request(
        &self,
        call: &ApiCall,
        url: Url,
        token: Option<&Secret>,
    ) -> reqwest::Result<ApiResponse> {
        let mut request =
            self.client.request(call.method.clone(), url).header("accept", call.accept);
        for (name, value) in call.profile.headers {
            request = request.header(*name, *value);
        }
        if let Some(token) = token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(version) = &call.if_none_match {
            request = request.header("if-none-match", version);
        }
        if let Some(body) = &call.body {
            request =
                request.header("content-type", "application/json").body(encode_ascii_json(body));
        }
        let mut response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let kind = call.profile.kind;
        tracing::debug!(method = %call.method, path = call.url.path(), status, "asked {kind}");
        let mut body = Vec::new();
        while body.len() <= call.max_response_bytes
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(ApiResponse { status, headers, body })
    }
}

/// Escapes non-ASCII characters: Gitea corrupts a multi-byte character split across two reads.
fn encode_ascii_json(value: &serde_json::Value) -> String {
    let mut ascii = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => ascii.push(char::from(byte)),
            None => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

/// Resolves `address`, from a redirect or `Link` header, against `call.url`. Rejects another
/// origin.
pub(super) fn resolve_same_origin_url(call: &ApiCall, address: &str) -> Result<Url, Error> {
    let url = call.url.join(address).ok().filter(|url| url.origin() == call.url.origin());
    url.ok_or_else(|| {
        let (kind, variable) =
            (call.profile.kind, call.profile.kind.format_variable_name("API_URL"));
        let cause = format!("{kind} redirects to another host, which is not followed");
        call.build_error(ErrorKind::Unavailable, cause)
            .with_hint(format!("set {variable} to the address that the server gives itself"))
    })
}

fn build_rate_limit_error(call: &ApiCall, wait: Duration) -> Error {
    let cause = format!("{}'s rate limit is reached", call.profile.kind);
    call.build_error(ErrorKind::RateLimited { retry_after: wait }, cause)
        .with_hint(format!("try again in {} min", wait.as_secs().div_ceil(60).max(1)))
}

/// Reqwest's own message says little and holds the URL.
fn describe_root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
