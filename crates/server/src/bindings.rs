//! Keeps code from the default model until every model binding on its host is verified.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firstpass_probe::{BindingPattern, BindingStatus};
use tokio::time::timeout;

use crate::{Config, Error};

/// Bounds the delay that an unresponsive forge adds to a start or a reload.
const VERIFICATION_TIMEOUT: Duration = Duration::from_secs(10);

/// The patterns that are not verified yet. Clones share the list.
#[derive(Clone)]
pub struct PendingBindings(Arc<Mutex<Vec<BindingPattern>>>);

impl PendingBindings {
    pub fn new(patterns: Vec<BindingPattern>) -> Self {
        Self(Arc::new(Mutex::new(patterns)))
    }

    fn lock(&self) -> MutexGuard<'_, Vec<BindingPattern>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Config {
    /// For a start or a reload. Fails for a pattern that matches no repository. A pattern whose
    /// forge is unavailable stays pending, for [`Config::find_binding_problem`].
    pub(crate) async fn verify_bindings(&self) -> Result<(), Error> {
        let patterns = self.pending_bindings.lock().clone();
        let verify = |pattern| timeout(VERIFICATION_TIMEOUT, self.verify_binding(pattern));
        for status in futures_util::future::join_all(patterns.iter().map(verify)).await {
            let cause = match status {
                Ok(BindingStatus::Verified) => continue,
                Ok(BindingStatus::Unmatched(problem)) => return Err(problem.into()),
                Ok(BindingStatus::Unverified(cause)) => self.mask(&cause),
                Err(_) => {
                    format!("verifying a model binding timed out after {VERIFICATION_TIMEOUT:?}")
                }
            };
            tracing::warn!("reviews with the default model wait for the forge: {cause}");
        }
        Ok(())
    }

    /// Why the code of `repo` must not be sent yet: it is unbound, and a pattern on its host that
    /// may have been meant for it still fails verification.
    pub(crate) async fn find_binding_problem(&self, repo: &str) -> Option<String> {
        if self.find_bound_model(repo).is_some() {
            return None;
        }
        let patterns = self.pending_bindings.lock().clone();
        for pattern in patterns.iter().filter(|pattern| pattern.applies_to_host_of(repo)) {
            match self.verify_binding(pattern).await {
                BindingStatus::Verified => {}
                BindingStatus::Unverified(cause) => return Some(self.mask(&cause)),
                BindingStatus::Unmatched(problem) => {
                    return Some(self.format_error(&problem.into()));
                }
            }
        }
        None
    }

    async fn verify_binding(&self, pattern: &BindingPattern) -> BindingStatus {
        let status = pattern.verify_binding(&self.overrides.allowed, self.forges()).await;
        if matches!(status, BindingStatus::Verified) {
            self.pending_bindings.lock().retain(|pending| pending != pattern);
        }
        status
    }
}
