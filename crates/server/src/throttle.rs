//! Throttles token guessing, without ever rejecting a valid token.
//!
//! A per-address limit would lock out all users behind one proxy, and would not stop an attacker
//! with many addresses. So tokens shorter than `UNGUESSABLE_LENGTH` share one queue, which is
//! delayed after too many failures. Longer ones, including all generated tokens, never wait.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use firstpass_store::{Error, Operator, Store};

const UNGUESSABLE_LENGTH: usize = 32;
const FAILURE_BURST: u32 = 10;
pub const FAILURE_DECAY_INTERVAL: Duration = Duration::from_secs(6);
const THROTTLE_DELAY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Throttle {
    queue: tokio::sync::Mutex<()>,
    /// When all recorded failures will have expired.
    failures_expire_at: Mutex<Option<Instant>>,
}

impl Throttle {
    pub async fn authenticate_token(
        &self,
        store: &Store,
        token: &str,
    ) -> Result<Option<Operator>, Error> {
        self.check_token(token, store.authenticate_token(token)).await
    }

    /// `look_up` resolves `token` to its holder.
    pub async fn check_token<Holder>(
        &self,
        token: &str,
        look_up: impl Future<Output = Result<Option<Holder>, Error>>,
    ) -> Result<Option<Holder>, Error> {
        let mut queue_guard = None;
        if token.len() < UNGUESSABLE_LENGTH {
            queue_guard = Some(self.queue.lock().await);
            // Sleep before the lookup, or an attacker could treat a slow response as a failure and
            // disconnect.
            if self.is_throttled() {
                tokio::time::sleep(THROTTLE_DELAY).await;
            }
        }
        // Counted in advance for the same reason: a request can be dropped while it is checked.
        let attempt = FailureGuard(self);
        let holder = look_up.await?;
        if holder.is_some() {
            std::mem::forget(attempt);
        } else {
            drop(attempt);
        }
        drop(queue_guard);
        Ok(holder)
    }

    pub fn is_throttled(&self) -> bool {
        let failures_expire_at =
            *self.failures_expire_at.lock().unwrap_or_else(PoisonError::into_inner);
        failures_expire_at
            .is_some_and(|at| at > Instant::now() + FAILURE_DECAY_INTERVAL * FAILURE_BURST)
    }
}

/// Counts as a failure when it is dropped.
struct FailureGuard<'a>(&'a Throttle);

impl Drop for FailureGuard<'_> {
    fn drop(&mut self) {
        let now = Instant::now();
        let mut failures_expire_at =
            self.0.failures_expire_at.lock().unwrap_or_else(PoisonError::into_inner);
        let later = failures_expire_at.map_or(now, |at| at.max(now)) + FAILURE_DECAY_INTERVAL;
        *failures_expire_at = Some(later.min(now + FAILURE_DECAY_INTERVAL * FAILURE_BURST * 2));
    }
}
