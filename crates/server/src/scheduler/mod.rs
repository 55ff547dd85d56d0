//! The schedules: the tick, the poller, garbage collection and the settings' reload.

mod mirrors;
pub mod poller;

use std::time::Duration;

use firstpass_review::run_blocking;
use firstpass_settings::ServerSettings;
use firstpass_store::{Card, CardFilter, Effect, Kind, Page, State, Store};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

pub use self::mirrors::MirrorGuard;
use crate::config::to_duration;
use crate::work::{ActiveCards, CardFactory, Task, load_review_state};
use crate::{Error, Server, chat};

pub fn spawn_schedules(server: &Server) -> JoinSet<()> {
    let mut tasks = JoinSet::new();
    tasks.spawn(run_periodically(server.clone(), "tick", |it| it.tick_secs, run_tick));
    tasks.spawn(poller::run_poller(server.clone()));
    tasks.spawn(run_periodically(server.clone(), "gc", |it| it.gc_secs, collect_garbage));
    tasks.spawn(watch_settings_files(server.clone()));
    tasks.spawn(poll_overrides(server.clone()));
    tasks
}

/// Calls `run` at startup, after each `interval` and after a reload. An interval of 0 disables it.
async fn run_periodically<Run: Future<Output = Result<(), Error>>>(
    server: Server,
    name: &'static str,
    interval: fn(&ServerSettings) -> f64,
    run: impl Fn(Server, Duration) -> Run,
) {
    let mut reloads = server.watch_config();
    loop {
        let config = reloads.borrow_and_update().clone();
        let interval = interval(&config.settings.server);
        if interval == 0.0 {
            reloads.changed().await.ok();
            continue;
        }
        let running = run(server.clone(), to_duration(interval));
        if let Err(error) = running.instrument(tracing::info_span!("upkeep", name)).await {
            tracing::warn!("the {name} failed: {}", config.format_error(&error));
        }
        drop(timeout(to_duration(interval), reloads.changed()).await);
    }
}

/// Whether this node acquired the lock `name` for this `interval`.
async fn try_lock_interval(store: &Store, name: &str, interval: Duration) -> Result<bool, Error> {
    Ok(store.try_lock(name, interval.mul_f64(0.9)).await?.is_some())
}

async fn run_tick(server: Server, interval: Duration) -> Result<(), Error> {
    let store = server.store();
    if !try_lock_interval(&store, "tick", interval).await? {
        return Ok(());
    }
    let roots =
        CardFilter { kind: Some(Kind::Root), superseded: Some(false), ..Default::default() };
    let mut page = Some(Page::default());
    while let Some(this) = page {
        let found = store.list_cards(&roots, this).await?;
        for root in found.items.iter().filter(|root| server.config().is_active(&root.repo)) {
            // An error on one pull request must not skip the others, or the archiving.
            if let Err(error) = queue_follow_up(&server, root).await {
                let cause = server.config().format_error(&error);
                tracing::warn!(pull = %root.get_pull(), "not followed up: {cause}");
            }
        }
        page = found.next.map(|next| Page { cursor: Some(next), ..this });
    }
    chat::queue_missed_failures(&server).await?;
    chat::queue_digests(&server).await?;
    let archived = store.archive_cards(Duration::ZERO).await?;
    tracing::debug!(archived, "tick done");
    Ok(())
}

/// Queues a follow-up if the pull request has open findings, in case an event was missed, or if its
/// last review was diff-only.
async fn queue_follow_up(server: &Server, root: &Card) -> Result<(), Error> {
    let (store, pull) = (server.store(), root.get_pull());
    let is_idle = |card: &Card| {
        card.kind == Kind::Notify || matches!(card.state, State::Done | State::Blocked)
    };
    let needs_follow_up = load_review_state(&store, &pull).await?.is_some_and(|review_state| {
        !review_state.list_open_findings().is_empty()
            || review_state.latest.as_ref().is_some_and(|it| it.is_diff_only)
    });
    if !needs_follow_up || !ActiveCards::load_cards(&store, &pull).await?.0.iter().all(is_idle) {
        return Ok(());
    }
    let (repo, number) = (Some(pull.repo.clone()), Some(pull.number));
    let newest = CardFilter { repo, number, superseded: Some(false), ..CardFilter::default() };
    let newest = store.list_cards(&newest, Page { cursor: None, limit: 1 }).await?.items.pop();
    let Some((id, revision)) = newest.and_then(|card| Some((card.id, card.get_revision()?))) else {
        return Ok(());
    };
    let cards = CardFactory { pull: &pull, revision: &revision, delivery: "tick" };
    let card = cards.build_card(
        Kind::FollowUp,
        format!("tick-{id}"),
        Task::FollowUp { commands_only: false },
    );
    store.apply_effects(server.node(), &[Effect::Ensure(card)]).await?;
    Ok(())
}

/// Every node evicts its own mirrors. One node per interval prunes the database.
async fn collect_garbage(server: Server, interval: Duration) -> Result<(), Error> {
    let (store, config) = (server.store(), server.config());
    let directory = firstpass_pull_request::get_mirrors_directory(&config.settings);
    let cap = config.settings.server.mirrors_max_mb << 20;
    run_blocking(move || mirrors::evict_mirrors(&directory, cap)).await;
    if try_lock_interval(&store, "gc", interval).await? {
        store.trim_replies(config.settings.storage.cache_max_mb << 20).await?;
        store.prune_counters().await?;
        let retention = Duration::from_secs(config.settings.server.delivery_days * 86_400);
        store.prune_deliveries(retention).await?;
        store.prune_exchanges(crate::work::exchanges::get_retention(&config)).await?;
    }
    Ok(())
}

/// Separate from `watch_settings_files`, which must continue while the database is unavailable.
async fn poll_overrides(server: Server) {
    let mut reloads = server.watch_config();
    loop {
        let interval = to_duration(reloads.borrow_and_update().settings.server.reload_secs);
        drop(timeout(interval, reloads.changed()).await);
        if let Err(error) = server.load_overrides().await {
            tracing::debug!("the settings overrides were not loaded: {error}");
        }
    }
}

async fn watch_settings_files(server: Server) {
    let mut loaded = server.initial_contents();
    let mut seen = loaded.clone();
    loop {
        sleep(to_duration(server.config().settings.server.reload_secs)).await;
        // Reload only after two identical reads, to skip a partially written file.
        let before = std::mem::replace(&mut seen, server.source().read_contents());
        if seen != before || seen == loaded {
            continue;
        }
        loaded = before;
        match server.reload_settings().await {
            Ok(()) => tracing::info!("settings reloaded"),
            Err(error) => {
                tracing::error!(
                    "the old settings remain active: {}",
                    server.config().format_error(&error)
                );
            }
        }
    }
}
