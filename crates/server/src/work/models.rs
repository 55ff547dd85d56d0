//! Model access for cards: token budgets, concurrency limits, usage records and the reply cache.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use firstpass_model::{BoxFuture, Endpoint, ModelReply, ReplyCache};
use firstpass_report::Usage;
use firstpass_review::{ModelCallHooks, Models, run_blocking};
use firstpass_settings::Settings;
use firstpass_store::{Effect, NewUsage, PullRequestKey, RunEnd};
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use super::job::Job;
use crate::{Config, Error, Server};

const SLOT_RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// This node's semaphore for each model server, keyed by URL and concurrency limit.
#[derive(Default)]
pub struct EndpointSemaphores(Mutex<HashMap<(String, usize), Arc<Semaphore>>>);

impl Job<'_> {
    pub async fn connect_models(
        &self,
        settings: &Settings,
    ) -> Result<Result<Models, RunEnd>, Error> {
        connect_models(self.server, self.config, &self.pull, settings).await
    }
}

/// Returns the models, or an `End` that defers the card. Clients are created per card, since one
/// that has had a fatal error stays failed.
pub async fn connect_models(
    server: &Server,
    config: &Config,
    pull: &PullRequestKey,
    settings: &Settings,
) -> Result<Result<Models, RunEnd>, Error> {
    let (limits, pause) = (&settings.server, config.get_retry_policy().pause);
    if limits.daily_tokens.or(limits.daily_tokens_per_repo).is_some() {
        let spent = server.store().count_tokens_today(&pull.repo).await?;
        let budgets = [
            ("daily_tokens", limits.daily_tokens, spent.overall),
            ("daily_tokens_per_repo", limits.daily_tokens_per_repo, spent.repository),
        ];
        if let Some((name, ..)) = budgets.iter().find(|it| it.1.is_some_and(|cap| it.2 >= cap)) {
            // Retry before midnight, in case the budget is raised.
            let reason = format!("today's budget `server.{name}` is spent");
            return Ok(Err(RunEnd::Deferred { delay: spent.resets_in.min(pause), reason }));
        }
    }
    if let Some(reason) = config.find_binding_problem(&pull.repo).await {
        return Ok(Err(RunEnd::Deferred { delay: pause, reason }));
    }
    let settings = settings.clone();
    let Some(mut models) = run_blocking(move || Models::connect_models(&settings)).await? else {
        let reason = "no model is configured: set LLM_BASE_URL, LLM_MODEL and LLM_API_KEY";
        return Ok(Err(RunEnd::Deferred { delay: pause, reason: reason.to_owned() }));
    };
    let hooks = Arc::new(ServerModelHooks { server: server.clone(), pull: pull.clone() });
    let may_cache = config.settings.storage.cache_max_mb > 0;
    models.cache = may_cache.then(|| hooks.clone() as Arc<dyn ReplyCache>);
    models.hooks = Some(hooks);
    Ok(Ok(models))
}

struct ServerModelHooks {
    server: Server,
    pull: PullRequestKey,
}

impl ModelCallHooks for ServerModelHooks {
    fn acquire_permit<'a>(&'a self, endpoint: &'a Endpoint) -> BoxFuture<'a, Box<dyn Send>> {
        // The query string can contain an API key, and `address` is stored.
        let address = endpoint.base_url.split(['?', '#']).next().unwrap_or_default().to_owned();
        let cap = endpoint.concurrency;
        let semaphore = {
            let mut semaphores =
                self.server.endpoints().0.lock().unwrap_or_else(PoisonError::into_inner);
            semaphores
                .entry((address.clone(), cap))
                .or_insert_with(|| Semaphore::new(cap).into())
                .clone()
        };
        Box::pin(async move {
            let permit = semaphore.acquire_owned().await;
            // On SQLite there is only one node, so its semaphore enforces the whole limit.
            let is_shared = self.server.config().settings.server.database_url.is_some();
            let (release_sender, ended) = oneshot::channel::<()>();
            if is_shared {
                let (granted, grant) = oneshot::channel();
                tokio::spawn(hold_slot(self.server.clone(), address, cap, granted, ended));
                grant.await.ok();
            }
            Box::new((permit, release_sender)) as Box<dyn Send>
        })
    }

    fn record_call(&self, call: &firstpass_review::ModelCall<'_>) {
        super::exchanges::record_exchange(&self.server, &self.pull, call);
    }

    fn record_usage<'a>(
        &'a self,
        model: &'a str,
        role: &'a str,
        usage: &'a Usage,
    ) -> BoxFuture<'a, ()> {
        let &Usage { calls, input_tokens, output_tokens, cost, .. } = usage;
        tracing::info!(role, model, input_tokens, output_tokens, "model call");
        self.server.metrics().count_calls(model, role, usage);
        let (pull, role, model) = (self.pull.clone(), role.to_owned(), model.to_owned());
        let usage = NewUsage { pull, role, model, calls, input_tokens, output_tokens, cost };
        Box::pin(async move {
            let (store, effects) = (self.server.store(), [Effect::Usage(usage)]);
            if let Err(error) = store.apply_effects(self.server.node(), &effects).await {
                tracing::warn!("a call's tokens are not counted: {error}");
            }
        })
    }

    fn save_unreadable_reply<'a>(
        &'a self,
        model: &'a str,
        role: &'a str,
        text: &'a str,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let (config, text) = (self.server.config(), text.to_owned());
            let text = run_blocking(move || config.mask(&text)).await;
            if let Err(error) = self.server.store().add_sample(&self.pull, role, model, &text).await
            {
                tracing::warn!("an unreadable reply is not kept for the console: {error}");
            }
        })
    }
}

/// Runs as a separate task, so that the slot is released even if the call is dropped.
async fn hold_slot(
    server: Server,
    address: String,
    cap: usize,
    granted: oneshot::Sender<()>,
    mut ended: oneshot::Receiver<()>,
) {
    let (store, lease) = (server.store(), server.config().get_lease_duration());
    let slot = loop {
        match store.try_acquire_slot(&address, u32::try_from(cap).unwrap_or(u32::MAX), lease).await
        {
            Ok(Some(slot)) => break slot,
            _ if granted.is_closed() => return,
            _ => sleep(SLOT_RETRY_INTERVAL).await,
        }
    };
    granted.send(()).ok();
    // A slot that cannot be renewed or released expires by itself.
    while timeout(lease / 4, &mut ended).await.is_err() {
        drop(store.renew_lock(&slot).await);
    }
    drop(store.release_lock(&slot).await);
}

impl ReplyCache for ServerModelHooks {
    fn get(&self, key: &str) -> BoxFuture<'_, Option<ModelReply>> {
        let key = key.to_owned();
        Box::pin(async move {
            serde_json::from_value(self.server.store().get_cached_reply(&key).await.ok()??).ok()
        })
    }

    fn put(&self, key: &str, reply: &ModelReply) -> BoxFuture<'_, ()> {
        let (key, reply) = (key.to_owned(), json!(reply));
        Box::pin(async move {
            if let Err(error) = self.server.store().cache_reply(&key, &reply).await {
                tracing::warn!("a reply is not cached: {error}");
            }
        })
    }
}
