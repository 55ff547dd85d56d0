//! Converts a stored delivery into cards. Calls no model and refetches the pull request instead of
//! trusting the event, so that order and duplicates do not matter.

use std::sync::atomic::Ordering;
use std::time::Duration;

use firstpass_forge::{ForgeEvent, PullAction, PullId, PullState, User};
use firstpass_pull_request::ForgeHost;
use firstpass_store::{
    CardFilter, Delivery, DeliveryClaim, DeliveryEnd, Effect, Kind, NewCard, NewDelivery, Outcome,
    Page, PullDetails, PullRequestKey, Revision, StoreOutcome, SupersedeScope,
};
use tokio::time::timeout;
use tracing::Instrument;

use crate::config::Config;
use crate::host_limiter::HostConcurrencyLimiter;
use crate::hosts::to_board_pull;
use crate::lessons::learn::LessonRecorder;
use crate::server::ServerPhase;
use crate::work::{CardFactory, Task};
use crate::{Error, Server, pool};

/// The event name of changes that the poller detected.
pub const POLL: &str = "poll";

/// An event that is not stored yet.
pub struct IncomingEvent {
    /// The deduplication key: a second event with it is a redelivery.
    pub key: String,
    pub name: String,
    pub event: ForgeEvent,
    /// The forge's payload, masked.
    pub original: Option<String>,
}

impl IncomingEvent {
    /// An event that the server generates itself, without a webhook.
    pub fn new_synthetic(key: String, name: &str, pull: PullId, action: PullAction) -> Self {
        let event =
            ForgeEvent::Pull { pull, action, head: String::new(), sender: User::from_login("") };
        Self { key, name: name.to_owned(), event, original: None }
    }
}

pub async fn submit_event(
    server: &Server,
    host: &ForgeHost,
    incoming_event: IncomingEvent,
) -> Result<StoreOutcome, Error> {
    let IncomingEvent { key, name, event, original } = incoming_event;
    let subject = event.pull().map(|id| to_board_pull(host, id).to_string());
    let delivery = NewDelivery {
        key: key.clone(),
        forge: host.settings.kind.name().to_owned(),
        host: host.name().to_owned(),
        event: name.clone(),
        subject: subject.clone(),
        body: serde_json::to_string(&event)?,
        original,
    };
    let stored = server.store().store_delivery(delivery).await;
    let has_failed = matches!(stored, Err(firstpass_store::Error::Database(_)));
    server.store_failure_flag().store(has_failed, Ordering::Relaxed);
    let (stored, pull) = (stored?, subject.as_deref());
    match stored {
        StoreOutcome::Queued => {
            tracing::info!(delivery = key, event = name, pull, "event received")
        }
        StoreOutcome::Duplicate if name == POLL => {}
        StoreOutcome::Duplicate => {
            tracing::info!(delivery = key, reason = "it is a redelivery", "event ignored");
        }
    }
    Ok(stored)
}

pub async fn run_intake(server: Server) {
    let (server, host_limiter) = (&server, &HostConcurrencyLimiter::default());
    let claim = || async move {
        let config = server.config();
        let (lease, busy) =
            (config.get_lease_duration(), host_limiter.list_saturated_hosts(&config));
        let claim = server.store().claim_delivery(server.node(), lease, &busy).await?;
        Ok(claim.map(|claim| {
            let span = tracing::info_span!("intake", delivery = claim.delivery.key);
            let host = claim.delivery.host.clone();
            host_limiter
                .track_job(&host, process_delivery(server.clone(), claim, lease).instrument(span))
        }))
    };
    pool::run_pool(server, server.store().watch_deliveries(), claim).await;
}

async fn process_delivery(server: Server, claim: DeliveryClaim, lease: Duration) {
    let (config, store) = (server.config(), server.store());
    let planned = tokio::select! {
        planned = timeout(lease.mul_f64(0.8), plan_delivery(&server, &config, &claim.delivery)) => {
            planned.unwrap_or_else(|_| Err(Error::Failed("the forge request timed out".into())))
        }
        () = server.wait_for_phase(ServerPhase::Stopping) => {
            let reason = "the server stopped".to_owned();
            Ok((DeliveryEnd::Deferred { delay: Duration::ZERO, reason }, Vec::new()))
        }
    };
    let (end, effects) = planned.unwrap_or_else(|error| {
        let reason = config.format_error(&error);
        match error.get_retry_after() {
            Some(delay) => (DeliveryEnd::Deferred { delay, reason }, Vec::new()),
            None => (DeliveryEnd::Failed(reason), Vec::new()),
        }
    });
    let ended =
        pool::retry_write(&server, || store.end_delivery(&claim.lease, end.clone(), &effects));
    let applied = match ended.await {
        Ok(applied) => applied,
        Err(error) => return tracing::warn!("the event will be retried: {error}"),
    };
    applied.superseded.iter().for_each(|card| server.interrupt_card(card.id));
    let cards: Vec<_> = applied.created.iter().filter(|card| card.kind != Kind::Root).collect();
    for card in &cards {
        tracing::info!(card = card.id, key = card.key, "workflow triggered");
    }
    match end {
        DeliveryEnd::Accepted(note) if cards.is_empty() => {
            tracing::info!(note, "event needs no work")
        }
        DeliveryEnd::Accepted(_) => {}
        DeliveryEnd::Ignored(reason) => tracing::info!(reason, "event ignored"),
        DeliveryEnd::Failed(reason) | DeliveryEnd::Deferred { reason, .. } => {
            tracing::warn!(reason, "event not processed");
        }
    }
}

type DeliveryPlan = (DeliveryEnd, Vec<Effect>);

fn ignore_delivery(reason: impl Into<String>) -> Result<DeliveryPlan, Error> {
    Ok((DeliveryEnd::Ignored(reason.into()), Vec::new()))
}

async fn plan_delivery(
    server: &Server,
    config: &Config,
    delivery: &Delivery,
) -> Result<DeliveryPlan, Error> {
    let (id, action, sender) = match serde_json::from_str(&delivery.body)? {
        ForgeEvent::Pull { pull, action, sender, .. } => (pull, Some(action), sender),
        ForgeEvent::Comment { pull, sender, .. } | ForgeEvent::Review { pull, sender } => {
            (pull, None, sender)
        }
        ForgeEvent::Ignored { reason } => return ignore_delivery(reason),
        ForgeEvent::Manual { .. } | ForgeEvent::Schedule => {
            return ignore_delivery("the event is for a CI job");
        }
    };
    let Some(host) = config.find_forge(&delivery.host) else {
        return ignore_delivery("its forge is no longer configured");
    };
    let pull = to_board_pull(host, &id);
    if !config.is_allowed(&pull.repo) {
        return ignore_delivery(format!("{} is not on the allowlist", id.repository));
    }
    if config.is_paused(&pull.repo) {
        // Store an empty `head`, which matches no commit, so that the first poll after resuming
        // treats the pull request as changed.
        let due = action.map(|_| Effect::SeePull { pull, head: String::new() });
        let reason = format!("{} is paused", id.repository);
        return Ok((DeliveryEnd::Ignored(reason), due.into_iter().collect()));
    }
    if action.is_none() && sender.is_bot {
        return ignore_delivery("author is a bot account");
    }
    let (forge, store) = (&*host.forge, server.store());
    if matches!(action, None | Some(PullAction::Labelled))
        && forge
            .get_current_user(&id.repository)
            .await?
            .is_some_and(|me| me.is_same_account(&sender))
    {
        return ignore_delivery("sender is the bot account");
    }

    let forge_pull = forge.get_pull(&id).await?;
    let described = Effect::Describe(pull.clone(), build_pull_details(config, &forge_pull));
    if forge_pull.state != PullState::Open {
        let lessons = LessonRecorder { config, store: &store, pull: &pull }
            .learn_from_closed_pull(forge, &forge_pull)
            .await;
        let effects =
            [build_close_effects(pull, forge_pull.state), vec![described], lessons].concat();
        return Ok((DeliveryEnd::Accepted("it is closed".into()), effects));
    }
    if to_board_pull(host, &forge_pull.id) != pull {
        let moved = format!("the repository is now {}", forge_pull.id.repository);
        return Ok((DeliveryEnd::Ignored(moved.clone()), build_removal_effects(pull, moved)));
    }
    if delivery.event == POLL && action == Some(PullAction::Closed) {
        return ignore_delivery("it is still open, and was only missed during pagination");
    }
    let revision =
        Revision::new(&forge_pull.head, forge.get_history(&forge_pull).await?.merge_base);
    let cards = CardFactory { pull: &pull, revision: &revision, delivery: &delivery.key };
    let (root, review) = (NewCard::root(&pull), cards.build_review_card(None));
    // A pull request that predates its repository's addition is reviewed only after a push or a
    // command.
    let is_polled_comment = delivery.event == POLL && action == Some(PullAction::Edited);
    let commands_only =
        is_polled_comment && store.find_card_by_key(&root.to_key()).await?.is_none();
    let is_comment = action.is_none() || is_polled_comment;
    let may_end_skip = matches!(
        action,
        Some(
            PullAction::MarkedReady
                | PullAction::Labelled
                | PullAction::Reopened
                | PullAction::Edited
        )
    );

    let (scope, note) = (
        SupersedeScope::OtherThan(revision.clone()),
        format!("the head is now {}", forge_pull.head),
    );
    let mut effects = vec![described, Effect::Supersede { pull: pull.clone(), scope, note }];
    effects.extend((!commands_only).then_some(Effect::Ensure(root)));
    effects.extend(plan_approval_withdrawal(server, cards).await?.map(Effect::Ensure));
    if is_comment || may_end_skip && store.find_card_by_key(&review.to_key()).await?.is_some() {
        let task = Task::FollowUp { commands_only };
        effects.push(Effect::Ensure(cards.build_card(
            Kind::FollowUp,
            format!("event-{}", delivery.id),
            task,
        )));
    }
    if !is_comment {
        effects.extend([
            Effect::Ensure(review),
            Effect::SeePull { pull, head: forge_pull.head.clone() },
        ]);
    }
    Ok((DeliveryEnd::Accepted(format!("the head is {}", forge_pull.head)), effects))
}

/// A card that withdraws any approval of an earlier revision.
async fn plan_approval_withdrawal(
    server: &Server,
    cards: CardFactory<'_>,
) -> Result<Option<NewCard>, Error> {
    let filter = CardFilter {
        kind: Some(Kind::Approve),
        repo: Some(cards.pull.repo.clone()),
        number: Some(cards.pull.number),
        ..CardFilter::default()
    };
    let gates = server.store().list_cards(&filter, Page::default()).await?.items;
    let unblocked = gates.iter().find(|gate| gate.runs > 0 || gate.unblocked_by.is_some());
    let is_outdated =
        unblocked.is_some_and(|gate| gate.get_revision().as_ref() != Some(cards.revision));
    Ok(is_outdated.then(|| cards.build_withdrawal_card()))
}

fn build_pull_details(config: &Config, pull: &firstpass_forge::Pull) -> PullDetails {
    let status = match pull.state {
        PullState::Open if pull.is_draft => "draft",
        PullState::Open => "open",
        PullState::Merged => "merged",
        PullState::Closed => "closed",
    };
    let (title, author) = (config.mask(&pull.title), pull.author.to_string());
    PullDetails { title, author, url: pull.url.clone(), status: status.to_owned() }
}

fn build_close_effects(pull: PullRequestKey, state: PullState) -> Vec<Effect> {
    let (outcome, note) = match state {
        PullState::Merged => (Outcome::MergedOpen, "the pull request was merged"),
        _ => (Outcome::Abandoned, "the pull request was closed"),
    };
    let mut effects = build_removal_effects(pull.clone(), note.to_owned());
    effects.push(Effect::Outcome { pull, fingerprint: None, outcome });
    effects
}

fn build_removal_effects(pull: PullRequestKey, note: String) -> Vec<Effect> {
    vec![
        Effect::Supersede { pull: pull.clone(), scope: SupersedeScope::All, note },
        Effect::ForgetPull(pull),
    ]
}
