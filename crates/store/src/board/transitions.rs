//! Writes a card's creation and each state transition, together with the audit event.

use std::time::Duration;

use serde_json::{Value, json};

use super::card::{Card, NewCard, PullRequestKey, SUMMARY_COLUMNS, SupersedeScope};
use super::state_machine::{CardStatus, Event, Kind, RetryPolicy, State};
use crate::audit::NewAuditEvent;
use crate::clock::add_duration;
use crate::db::Tx;
use crate::row::map_columns;
use crate::sql::{sql, validate_indexed_text, without_nul};
use crate::{Error, Result};

const SYSTEM: &str = "system";

/// Creates and returns the card, or returns `None` if its key exists.
pub(crate) async fn ensure_card(tx: &mut Tx, actor: &str, new: &NewCard) -> Result<Option<Card>> {
    // Validate failure notices now: an invalid one would roll back every attempt to fail its card.
    for notice in
        std::iter::successors(new.on_failure.as_deref(), |card| card.on_failure.as_deref())
    {
        validate_indexed_text(&notice.to_key())?;
    }
    let state = CardStatus::new(new.kind).state;
    let created: Option<Card> = sql(format!(
        "INSERT INTO cards (key, kind, state, repo, number, head, merge_base, posts, created_at,
             updated_at, due_at, payload, on_failure)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $9, $10, $11, $12)
         ON CONFLICT (key) WHERE superseded_at IS NULL DO NOTHING RETURNING {SUMMARY_COLUMNS}"
    ))
    .bind(validate_indexed_text(&new.to_key())?)
    .bind(new.kind)
    .bind(state)
    .bind(&new.pull.repo)
    .bind(new.pull.number)
    .bind(new.revision.as_ref().map(|revision| &revision.head))
    .bind(new.revision.as_ref().map(|revision| &revision.merge_base))
    .bind(new.kind.writes_to_forge())
    .bind(tx.now)
    .bind((state == State::Ready).then_some(tx.now))
    .bind(&new.payload)
    .bind(new.on_failure.as_ref().map(|card| json!(card)).as_ref())
    .fetch_row(tx)
    .await?;
    if let Some(card) = &created {
        enqueue_repository(tx, card).await?;
        let (card_id, pull) = (Some(card.id), Some(&new.pull));
        let entry =
            NewAuditEvent { actor, action: "create", card_id, pull, ..NewAuditEvent::default() };
        NewAuditEvent { to: Some(state), ..entry }.append_event(tx).await?;
    }
    Ok(created)
}

async fn enqueue_repository(tx: &mut Tx, card: &Card) -> Result<()> {
    if card.due_at.is_some() {
        let join =
            sql("INSERT INTO turns (kind, repo, turn) VALUES ($1, $2, 0) ON CONFLICT DO NOTHING");
        join.bind(card.kind).bind(&card.repo).execute(tx).await?;
    }
    Ok(())
}

pub(super) async fn load_card(tx: &mut Tx, id: i64) -> Result<Card> {
    let card = sql(format!("SELECT {SUMMARY_COLUMNS} FROM cards WHERE id = $1"))
        .bind(id)
        .fetch_row(tx)
        .await?;
    card.ok_or_else(|| Error::NotFound(format!("card {id}")))
}

pub(super) struct Transition<'a> {
    pub event: Event,
    pub actor: &'a str,
    pub note: Option<&'a str>,
    /// How long a claim's lease or a deferral lasts.
    pub duration: Duration,
    pub result: Option<&'a Value>,
}

impl<'a> Transition<'a> {
    pub fn new(event: Event, actor: &'a str, note: Option<&'a str>) -> Self {
        Self { event, actor, note, duration: Duration::ZERO, result: None }
    }

    pub async fn apply_transition(
        self,
        tx: &mut Tx,
        policy: &RetryPolicy,
        card: &Card,
    ) -> Result<Card> {
        let updated = self.compute_next_card(tx.now, policy, card)?;
        sql("UPDATE cards SET state = $2, note = $3, failures = $4, restarts = $5, runs = $6,
                 worker = $7, unblocked_by = $8, updated_at = $9, due_at = $10, lease_until = $11,
                 superseded_at = $12, result = $13
             WHERE id = $1")
        .bind(updated.id)
        .bind(updated.state)
        .bind(updated.note.as_ref())
        .bind(updated.failures)
        .bind(updated.restarts)
        .bind(updated.runs)
        .bind(updated.worker.as_ref())
        .bind(updated.unblocked_by.as_ref())
        .bind(updated.updated_at)
        .bind(updated.due_at)
        .bind(updated.lease_until)
        .bind(updated.superseded_at)
        .bind(self.result)
        .execute(tx)
        .await?;
        enqueue_repository(tx, &updated).await?;
        let entry = NewAuditEvent {
            actor: self.actor,
            action: self.event.as_str(),
            card_id: Some(card.id),
            pull: Some(&card.get_pull()),
            from: Some(card.state),
            to: Some(updated.state),
            note: self.note,
        };
        entry.append_event(tx).await?;
        if updated.state == State::Failed && self.event != Event::Cancel {
            let notice = sql("SELECT on_failure FROM cards WHERE id = $1").bind(card.id);
            if let Some(FailureNoticeRow { on_failure: Some(notice) }) =
                notice.fetch_row(tx).await?
            {
                ensure_card(tx, self.actor, &notice).await?;
            }
        }
        Ok(updated)
    }

    fn compute_next_card(&self, now: i64, policy: &RetryPolicy, card: &Card) -> Result<Card> {
        let Card { id, kind, state, failures, restarts, .. } = *card;
        let event = self.event;
        let next =
            CardStatus { kind, state, failures, restarts }.apply_event(event, policy).ok_or_else(
                || Error::Conflict(format!("cannot {event} card {id}, which is {state}")),
            )?;
        let is_claim = event == Event::Claim;
        let actor = without_nul(self.actor);
        Ok(Card {
            state: next.state,
            failures: next.failures,
            restarts: next.restarts,
            runs: card.runs.saturating_add(is_claim.into()),
            note: self.note.map(without_nul),
            worker: is_claim.then(|| actor.clone()),
            unblocked_by: match next.state {
                _ if event == Event::Unblock => Some(actor),
                State::Blocked | State::Failed => None,
                _ => card.unblocked_by.clone(),
            },
            updated_at: now,
            due_at: match (next.state, event) {
                // An interrupted card keeps its queue position.
                (State::Ready, Event::Restart | Event::Release) => Some(card.created_at.min(now)),
                (State::Ready, _) => Some(now),
                (State::Waiting, Event::Defer) => Some(add_duration(now, self.duration)),
                (State::Waiting, _) => Some(add_duration(now, policy.pause)),
                _ => None,
            },
            lease_until: match event {
                Event::Claim => Some(add_duration(now, self.duration)),
                // The worker may be writing to the forge, so its lease keeps excluding other posts
                // until it stops.
                Event::Supersede | Event::Cancel | Event::Retry | Event::Unblock => {
                    card.lease_until
                }
                _ => None,
            },
            superseded_at: (next.state == State::Superseded).then_some(now),
            ..card.clone()
        })
    }
}

struct FailureNoticeRow {
    on_failure: Option<NewCard>,
}

map_columns! {
    FailureNoticeRow { on_failure: "on_failure" }
}

/// Returns the unfinished cards that it ended. Finished cards only release their keys.
pub(crate) async fn supersede_cards(
    tx: &mut Tx,
    policy: &RetryPolicy,
    actor: &str,
    (pull, scope, note): (&PullRequestKey, &SupersedeScope, &str),
    is_exempt: impl Fn(&Card) -> bool,
) -> Result<Vec<Card>> {
    let current: Vec<Card> = sql(format!(
        "SELECT {SUMMARY_COLUMNS} FROM cards WHERE repo = $1 AND number = $2 AND superseded_at IS NULL"
    ))
    .bind(&pull.repo)
    .bind(pull.number)
    .fetch_rows(tx)
    .await?;
    let mut ended = Vec::new();
    for card in current {
        let is_in_scope = match scope {
            SupersedeScope::OtherThan(kept) => {
                card.get_revision().is_some_and(|revision| revision != *kept)
            }
            SupersedeScope::Kind(kind) => card.kind == *kind,
            SupersedeScope::All => true,
        };
        if !is_in_scope || is_exempt(&card) {
            continue;
        }
        if card.state == State::Done {
            release_key(tx, actor, &card, note).await?;
        } else {
            ended.push(
                Transition::new(Event::Supersede, actor, Some(note))
                    .apply_transition(tx, policy, &card)
                    .await?,
            );
        }
    }
    Ok(ended)
}

async fn release_key(tx: &mut Tx, actor: &str, card: &Card, note: &str) -> Result<()> {
    sql("UPDATE cards SET superseded_at = $1 WHERE id = $2")
        .bind(tx.now)
        .bind(card.id)
        .execute(tx)
        .await?;
    // The root card represents the pull request, whose timeline must show that it ended.
    if card.kind == Kind::Root {
        let (action, pull) = (Event::Supersede.as_str(), card.get_pull());
        let entry = NewAuditEvent { actor, action, pull: Some(&pull), ..NewAuditEvent::default() };
        NewAuditEvent { card_id: Some(card.id), note: Some(note), ..entry }
            .append_event(tx)
            .await?;
    }
    Ok(())
}

/// Ends the expired leases, and returns whether there were any.
pub(super) async fn expire_leases(tx: &mut Tx, policy: &RetryPolicy) -> Result<bool> {
    let now = tx.now;
    end_leases(tx, policy, now, Event::Expire, "its worker stopped responding").await
}

/// Ends every lease, when their only possible holder is known to be gone.
pub(crate) async fn recover_cards(tx: &mut Tx, policy: &RetryPolicy) -> Result<()> {
    end_leases(tx, policy, i64::MAX, Event::Restart, "the server restarted").await.map(drop)
}

async fn end_leases(
    tx: &mut Tx,
    policy: &RetryPolicy,
    until: i64,
    event: Event,
    note: &str,
) -> Result<bool> {
    let select = sql(format!(
        "SELECT {SUMMARY_COLUMNS} FROM cards WHERE lease_until <= $1 ORDER BY lease_until"
    ));
    let cards: Vec<Card> = select.bind(until).fetch_rows(tx).await?;
    for card in &cards {
        if card.state == State::Running {
            Transition::new(event, SYSTEM, Some(note)).apply_transition(tx, policy, card).await?;
        } else {
            drop_lease(tx, card.id).await?;
        }
    }
    Ok(!cards.is_empty())
}

pub(super) async fn drop_lease(tx: &mut Tx, id: i64) -> Result<()> {
    sql("UPDATE cards SET lease_until = NULL WHERE id = $1").bind(id).execute(tx).await.map(drop)
}
