//! Reserves one worker of a pool per host, so that an unresponsive forge cannot occupy them all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Config;

/// Each job holds a clone of its host's counter.
#[derive(Default)]
pub struct HostConcurrencyLimiter(Mutex<HashMap<String, Arc<()>>>);

impl HostConcurrencyLimiter {
    /// Counts `job` against `host` until it completes or is dropped.
    pub fn track_job<Job: Future>(
        &self,
        host: &str,
        job: Job,
    ) -> impl Future<Output = Job::Output> + use<Job> {
        let counter = self.lock_counters().entry(host.to_owned()).or_default().clone();
        async move {
            let _counter = counter;
            job.await
        }
    }

    /// The hosts that must not be given another worker now.
    pub fn list_saturated_hosts(&self, config: &Config) -> Vec<String> {
        let mut by_host = self.lock_counters();
        by_host.retain(|_, counter| Arc::strong_count(counter) > 1);
        let taken: usize = by_host.values().map(|counter| Arc::strong_count(counter) - 1).sum();
        let idle = config.forges().iter().filter(|host| !by_host.contains_key(host.name())).count();
        let is_saturated = taken + idle >= config.settings.server.workers;
        by_host.keys().filter(|_| is_saturated).cloned().collect()
    }

    fn lock_counters(&self) -> MutexGuard<'_, HashMap<String, Arc<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
