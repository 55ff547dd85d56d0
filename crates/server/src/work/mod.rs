//! Runs a card under its lease: heartbeats, interruption, and the write that ends it.

mod approver;
mod cards;
pub mod exchanges;
mod follow_up;
mod history;
mod inspection;
mod job;
mod models;
mod poster;
mod reviewer;
#[rustfmt::skip]
mod v1;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use firstpass_store::{CardClaim, Kind, RunEnd, State};
use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::time::timeout;
use tracing::Instrument;

pub use self::cards::{ActiveCards, CardFactory, Task};
pub use self::history::{load_review_state, new_review};
pub use self::inspection::{ApprovalPreview, preview_approval};
pub use self::job::check_out_pull;
use self::job::{Job, JobResult};
pub use self::models::{EndpointSemaphores, connect_models};
use crate::host_limiter::HostConcurrencyLimiter;
use crate::server::ServerPhase;
use crate::{Error, Server, chat, pool};

pub const KINDS: [Kind; 7] = [
    Kind::Review,
    Kind::Verify,
    Kind::Comment,
    Kind::FollowUp,
    Kind::Summary,
    Kind::Approve,
    Kind::Notify,
];

/// Also bounds how long another node keeps running a superseded card.
const MAX_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// The cards that this node is working on.
#[derive(Default)]
pub struct RunningCards(Mutex<HashMap<i64, Arc<Notify>>>);

impl RunningCards {
    fn lock_cards(&self) -> MutexGuard<'_, HashMap<i64, Arc<Notify>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn interrupt_card(&self, card: i64) {
        self.lock_cards().get(&card).inspect(|interrupt_signal| interrupt_signal.notify_one());
    }
}

pub async fn run_workers(server: Server, kind: Kind) {
    let (server, host_limiter) = (&server, &HostConcurrencyLimiter::default());
    let claim = || async move {
        let (store, config) = (server.store(), server.config());
        let busy = host_limiter.list_saturated_hosts(&config);
        let claim = store
            .claim_card_excluding_hosts(&busy, kind, server.node(), config.get_lease_duration())
            .await?;
        Ok(claim.map(|claim| {
            let card = &claim.card;
            let (pull, delivery) = (card.get_pull(), card.payload["delivery"].as_str());
            let span = tracing::info_span!("card", card = card.id, %kind, %pull, delivery);
            let host = pull.repo.split('/').next().unwrap_or_default();
            host_limiter.track_job(host, run_card(server.clone(), claim).instrument(span))
        }))
    };
    pool::run_pool(server, server.store().watch_cards(), claim).await;
}

async fn run_card(server: Server, CardClaim { mut card, lease }: CardClaim) {
    tracing::info!(run = card.runs, "card started");
    let started = Instant::now();
    let (id, config, store) = (card.id, server.config(), server.store());
    let interrupt_signal = Arc::new(Notify::new());
    server.running().lock_cards().insert(id, interrupt_signal.clone());
    let payload = card.payload.take();
    let write_lock = tokio::sync::Mutex::new(());

    let work = async {
        if card.kind == Kind::Notify {
            return Ok(chat::send_notification(&config, &store, &write_lock, payload)
                .await?
                .into());
        }
        let Some((host, _)) = config.resolve_pull(&card.get_pull()) else {
            return Ok(RunEnd::Superseded("its forge is no longer configured".into()).into());
        };
        let (job, task) = Job::new(&server, &config, host, &card, &lease, &write_lock, payload)?;
        Box::pin(job.run_task(task)).await
    };
    let lease_lost = async {
        loop {
            drop(
                timeout(
                    MAX_HEARTBEAT_INTERVAL.min(config.get_lease_duration() / 4),
                    interrupt_signal.notified(),
                )
                .await,
            );
            if store.renew_card_lease(&lease).await == Err(firstpass_store::Error::LeaseLost) {
                break;
            }
        }
    };
    let stopped = async {
        tokio::select! {
            () = lease_lost => {}
            () = server.wait_for_phase(ServerPhase::Stopping) => {}
        }
        // Wait for an in-flight write: if cancelled, it could be applied after the next card checks
        // for it.
        write_lock.lock().await
    };
    let ended = tokio::select! {
        ended = AssertUnwindSafe(work).catch_unwind() => {
            ended.unwrap_or_else(|_| Err(Error::Failed("firstpass has a bug; see its log".into())))
        }
        _ = stopped => Ok(RunEnd::Released.into()),
    };
    server.running().lock_cards().remove(&id);

    let JobResult { end, effects } = ended.unwrap_or_else(|error| {
        let reason = config.format_error(&error);
        match error.get_retry_after() {
            Some(delay) => RunEnd::Deferred { delay, reason }.into(),
            None => RunEnd::Failed(reason).into(),
        }
    });
    match pool::retry_write(&server, || store.end_run(&lease, end.clone(), &effects)).await {
        Ok((card, applied)) => {
            server.metrics().count_run(card.kind, card.state, started.elapsed());
            let (state, note) = (card.state.as_str(), card.note.as_deref());
            match (card.state, &end) {
                (State::Failed, _) | (_, RunEnd::Failed(_)) => {
                    tracing::warn!(state, note, "card failed")
                }
                _ => tracing::info!(state, note, "card ended"),
            }
            if card.state == State::Failed
                && let Err(error) = chat::queue_failure(&server, &card).await
            {
                tracing::warn!(
                    "chat notifications are deferred to the next scheduler tick: {error}"
                );
            }
            applied.superseded.iter().for_each(|card| server.interrupt_card(card.id));
            for next in applied.created {
                tracing::info!(next = next.id, key = next.key, state = %next.state, "card created");
            }
        }
        Err(error) => tracing::info!("card dropped: {error}"),
    }
}
