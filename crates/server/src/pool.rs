//! Claims jobs from the store and runs them with bounded concurrency until the server drains.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::Server;
use crate::server::ServerPhase;

/// Polling is needed: other nodes' writes and due times trigger no notification.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub async fn run_pool<Claiming, Job>(
    server: &Server,
    mut changed: watch::Receiver<()>,
    claim: impl Fn() -> Claiming,
) where
    Claiming: Future<Output = firstpass_store::Result<Option<Job>>>,
    Job: Future<Output = ()> + Send + 'static,
{
    let (mut jobs, mut is_failing) = (JoinSet::new(), false);
    while server.phase() == ServerPhase::Serving {
        while jobs.try_join_next().is_some() {}
        let config = server.config();
        let has_capacity = jobs.len() < config.settings.server.workers;
        if has_capacity {
            changed.mark_unchanged();
            let claimed = claim().await;
            let was_failing = std::mem::replace(&mut is_failing, claimed.is_err());
            match claimed {
                Ok(Some(job)) => {
                    jobs.spawn(job);
                    continue;
                }
                Err(error) if !was_failing => tracing::error!("cannot claim work: {error}"),
                Ok(None) | Err(_) => {}
            }
        }
        tokio::select! {
            _ = changed.changed(), if has_capacity && !is_failing => {}
            Some(_) = jobs.join_next() => {}
            () = sleep(POLL_INTERVAL.min(config.get_retry_policy().pause)) => {}
            () = server.wait_for_phase(ServerPhase::Draining) => {}
        }
    }
    while jobs.join_next().await.is_some() {}
}

/// Retries `write` while the database is unavailable, so that finished work survives its restart.
pub async fn retry_write<T, Writing>(
    server: &Server,
    write: impl Fn() -> Writing,
) -> firstpass_store::Result<T>
where
    Writing: Future<Output = firstpass_store::Result<T>>,
{
    let deadline = tokio::time::Instant::now() + server.config().get_lease_duration();
    loop {
        let result = write().await;
        let may_wait =
            tokio::time::Instant::now() < deadline && server.phase() < ServerPhase::Stopping;
        match result {
            Err(firstpass_store::Error::Database(_)) if may_wait => sleep(POLL_INTERVAL).await,
            result => return result,
        }
    }
}
