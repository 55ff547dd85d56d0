//! The pipeline's access to models: clients, the reply cache, usage and samples.

mod conversation;
mod samples;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use firstpass_model::{BoxFuture, Client, DiskCache, Endpoint, ReplyCache};
use firstpass_report::Usage;
use firstpass_settings::{ModelSettings, Settings};

pub(crate) use self::conversation::{Conversation, ReplyStatus};
use crate::error::Error;
use crate::failure::ModelRole;

/// Lets a server cap and count the calls of all its reviews together.
pub trait ModelCallHooks: Send + Sync {
    /// Waits for a concurrency permit for `endpoint`. Dropping the result releases it.
    fn acquire_permit<'a>(&'a self, endpoint: &'a Endpoint) -> BoxFuture<'a, Box<dyn Send>>;
    /// Receives a masked reply that could not be parsed, even after a retry.
    fn save_unreadable_reply<'a>(
        &'a self,
        model: &'a str,
        role: &'a str,
        text: &'a str,
    ) -> BoxFuture<'a, ()>;
    fn record_usage<'a>(
        &'a self,
        model: &'a str,
        role: &'a str,
        usage: &'a Usage,
    ) -> BoxFuture<'a, ()>;
    /// Receives a finished call. It blocks the review, so it must return quickly.
    fn record_call(&self, _call: &ModelCall<'_>) {}
}

/// One call to a model. The repository's secrets are masked in the request and the reply.
pub struct ModelCall<'a> {
    pub model: &'a str,
    pub request: &'a firstpass_model::ModelRequest,
    pub result: Result<&'a firstpass_model::ModelReply, &'a firstpass_model::Error>,
    pub usage: &'a Usage,
    pub duration: Duration,
}

#[derive(Clone)]
pub struct Models {
    pub reviewer: Client,
    pub verifier: Client,
    pub cache: Option<Arc<dyn ReplyCache>>,
    pub hooks: Option<Arc<dyn ModelCallHooks>>,
    reviewer_prices: Option<Prices>,
    verifier_prices: Option<Prices>,
    samples_directory: PathBuf,
}

/// Per million tokens.
#[derive(Clone, Copy)]
struct Prices {
    input: f64,
    cached_input: f64,
    output: f64,
}

impl Models {
    /// None if no model is configured. Nothing is sent yet.
    pub fn connect_models(settings: &Settings) -> Result<Option<Self>, Error> {
        let Some(model) = &settings.model else { return Ok(None) };
        let reviewer = Client::new(build_endpoint(model))?;
        let verifier = match &settings.verifier {
            Some(verifier) => reviewer.create_sibling(build_endpoint(verifier))?,
            None => reviewer.clone(),
        };
        let storage = &settings.storage;
        let cache = DiskCache::new(
            storage.data_dir.join("replies"),
            storage.cache_max_mb.saturating_mul(1 << 20),
        );
        Ok(Some(Self {
            reviewer,
            verifier,
            cache: Some(Arc::new(cache)),
            hooks: None,
            reviewer_prices: Prices::from_settings(model),
            verifier_prices: Prices::from_settings(settings.verifier.as_ref().unwrap_or(model)),
            samples_directory: storage.data_dir.join("samples"),
        }))
    }

    #[must_use]
    pub fn without_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    /// For calls that are made outside a review.
    pub fn price_verifier_usage(&self, usage: firstpass_model::Usage) -> Usage {
        self.price_usage(ModelRole::Verifier, usage)
    }

    pub(crate) fn get_client(&self, model_role: ModelRole) -> &Client {
        match model_role {
            ModelRole::Reviewer => &self.reviewer,
            ModelRole::Verifier => &self.verifier,
        }
    }

    pub(crate) fn price_usage(
        &self,
        model_role: ModelRole,
        usage: firstpass_model::Usage,
    ) -> Usage {
        let prices = if model_role == ModelRole::Reviewer {
            self.reviewer_prices
        } else {
            self.verifier_prices
        };
        let cost = prices.map(|prices| {
            let uncached = usage.input_tokens.saturating_sub(usage.cached_input_tokens);
            (uncached as f64 * prices.input
                + usage.cached_input_tokens as f64 * prices.cached_input
                + usage.output_tokens as f64 * prices.output)
                / 1e6
        });
        let firstpass_model::Usage { calls, input_tokens, output_tokens, .. } = usage;
        Usage { calls, input_tokens, output_tokens, cost, cached_calls: 0 }
    }
}

impl Prices {
    fn from_settings(model: &ModelSettings) -> Option<Self> {
        let input = model.input_price?;
        Some(Self {
            input,
            cached_input: model.cached_input_price.unwrap_or(input),
            output: model.output_price?,
        })
    }
}

fn build_endpoint(model: &ModelSettings) -> Endpoint {
    Endpoint {
        provider: model.provider,
        base_url: model.base_url.clone(),
        api_key: model.api_key.as_ref().map(|key| key.expose_secret().to_owned()),
        model: model.name.clone(),
        headers: model
            .headers
            .iter()
            .map(|(name, value)| (name.clone(), value.expose_secret().to_owned()))
            .collect(),
        reasoning_effort: model.reasoning_effort.clone(),
        temperature: model.temperature,
        context_tokens: model.context_tokens,
        max_output_tokens: model.max_output_tokens,
        silence_timeout: Duration::from_secs(model.silence_timeout_secs),
        call_timeout: Duration::from_secs(model.call_timeout_secs),
        tries: model.tries,
        concurrency: model.concurrency,
        ca_file: model.ca_file.clone(),
        proxy: model.proxy.as_ref().map(|proxy| proxy.expose_secret().to_owned()),
    }
}

/// The result of a model call, and its usage.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelResult<T> {
    /// The error is a user-facing message.
    pub result: Result<T, String>,
    pub usage: Usage,
}
