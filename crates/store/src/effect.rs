//! What can be written in one transaction with the end of a card or a delivery.

use serde_json::Value;

use crate::audit::NewAuditEvent;
use crate::db::{LockArea, Tx};
use crate::sql::without_nul;
use crate::{
    Card, NewCard, NewPost, NewReview, NewUsage, Outcome, PullRequestKey, Result, RetryPolicy,
    Store, SupersedeScope, board, history, poller, review_states,
};

/// Effects are applied in order and atomically.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Creates a card unless its key exists.
    Ensure(NewCard),
    /// Ends unfinished cards and releases the keys of finished ones, so that a head that returns is
    /// processed again. It exempts the writing card and those that the same list ensures, so
    /// handling an event twice is idempotent.
    Supersede {
        pull: PullRequestKey,
        scope: SupersedeScope,
        note: String,
    },
    /// Records the processed head, for the poller.
    SeePull {
        pull: PullRequestKey,
        head: String,
    },
    /// Deletes that record, when the pull request has closed.
    ForgetPull(PullRequestKey),
    /// Stores the pull request's display metadata.
    Describe(PullRequestKey, crate::PullDetails),
    Review(NewReview),
    /// Sets the outcome of a shown finding, or with no fingerprint of all that are open.
    Outcome {
        pull: PullRequestKey,
        fingerprint: Option<String>,
        outcome: Outcome,
    },
    Post(NewPost),
    /// Replaces the pull request's review state.
    Ledger {
        pull: PullRequestKey,
        ledger: Value,
    },
    /// Stores a lesson, unless the repository has one with its fingerprint that is not
    /// [replaceable](crate::Lesson::is_replaceable_by).
    Lesson(crate::NewLesson),
    /// Also counts towards [`Store::count_tokens_today`].
    Usage(NewUsage),
    /// Any other event for the audit log.
    Audit {
        action: String,
        pull: Option<PullRequestKey>,
        note: String,
    },
}

/// What effects did to the board. The cards come without payload and result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppliedEffects {
    pub created: Vec<Card>,
    /// Stop those that run in this process; other nodes learn of it at their next heartbeat.
    pub superseded: Vec<Card>,
}

impl Store {
    /// Writes `effects` without a lease: for scheduled jobs, and for the token usage of a run that
    /// lost its lease.
    pub async fn apply_effects(&self, actor: &str, effects: &[Effect]) -> Result<AppliedEffects> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let applied = apply_effects(&mut tx, &self.policy, actor, None, effects).await?;
        self.commit_board(tx).await?;
        Ok(applied)
    }
}

pub(crate) async fn apply_effects(
    tx: &mut Tx,
    policy: &RetryPolicy,
    actor: &str,
    card_id: Option<i64>,
    effects: &[Effect],
) -> Result<AppliedEffects> {
    let is_exempt = |card: &Card| {
        Some(card.id) == card_id
            || effects.iter().any(
                |effect| matches!(effect, Effect::Ensure(new) if without_nul(&new.to_key()) == card.key),
            )
    };
    let mut applied = AppliedEffects::default();
    for effect in effects {
        match effect {
            Effect::Ensure(new) => {
                applied.created.extend(board::ensure_card(tx, actor, new).await?)
            }
            Effect::Supersede { pull, scope, note } => {
                let ended =
                    board::supersede_cards(tx, policy, actor, (pull, scope, note), is_exempt);
                applied.superseded.extend(ended.await?);
            }
            Effect::SeePull { pull, head } => poller::upsert_seen_pull(tx, pull, head).await?,
            Effect::ForgetPull(pull) => poller::delete_seen_pull(tx, pull).await?,
            Effect::Describe(pull, details) => {
                crate::details::upsert_details(tx, pull, details).await?
            }
            Effect::Review(review) => {
                history::add_review(tx, history::ReviewAuthor::Server { card_id }, review).await?;
            }
            Effect::Outcome { pull, fingerprint, outcome } => {
                history::set_outcome(tx, actor, pull, fingerprint.as_deref(), *outcome).await?;
            }
            Effect::Post(post) => history::add_post(tx, card_id, post).await?,
            Effect::Ledger { pull, ledger } => {
                review_states::upsert_review_state(tx, pull, ledger).await?
            }
            Effect::Lesson(lesson) => crate::lessons::upsert_lesson(tx, actor, lesson).await?,
            Effect::Usage(usage) => history::add_usage(tx, card_id, usage).await?,
            Effect::Audit { action, pull, note } => {
                let entry = NewAuditEvent { actor, action, card_id, ..NewAuditEvent::default() };
                NewAuditEvent { pull: pull.as_ref(), note: Some(note), ..entry }
                    .append_event(tx)
                    .await?;
            }
        }
    }
    Ok(applied)
}
