//! Worker actions on a card.

use std::time::Duration;

use serde_json::Value;
use sqlx::AnyConnection;

use super::card::Card;
use super::state_machine::{Event, Kind, State};
use super::transitions::{self, Transition};
use crate::clock::add_duration;
use crate::db::{LockArea, Tx};
use crate::effect::{self, AppliedEffects, Effect};
use crate::sql::{Sql, sql};
use crate::{Error, Millis, Result, Store};

/// The right to write for one run of a card.
#[derive(Clone, Debug)]
pub struct CardLease {
    card: i64,
    run: u32,
    worker: String,
    duration: Duration,
}

#[derive(Clone, Debug)]
pub struct CardClaim {
    pub card: Card,
    pub lease: CardLease,
}

/// How a run ends. Any variant that would requeue another kind blocks an `approve` card.
#[derive(Clone, Debug, PartialEq)]
pub enum RunEnd {
    /// With its result.
    Done(Value),
    /// Counts as a failed attempt, with this cause.
    Failed(String),
    /// Fails immediately, with a non-retryable cause.
    GaveUp(String),
    /// Waits without counting an attempt, as for a budget or a rate limit.
    Deferred { delay: Duration, reason: String },
    /// Waits for an operator, for this reason.
    Blocked(String),
    /// Is out of date, with a note.
    Superseded(String),
    /// Requeues it without counting an attempt, as when the server drains.
    Released,
}

impl Store {
    /// Leases a due card for `duration`. Repositories are served round-robin, and within one the
    /// card that has been due longest goes first. Also ends expired leases of all kinds.
    ///
    /// With nothing to do it only reads, so it is cheap to poll.
    pub async fn claim_card(
        &self,
        kind: Kind,
        worker: &str,
        duration: Duration,
    ) -> Result<Option<CardClaim>> {
        self.claim_card_excluding_hosts(&[], kind, worker, duration).await
    }

    /// Like [`Store::claim_card`], but skips repositories on `hosts`.
    pub async fn claim_card_excluding_hosts(
        &self,
        hosts: &[String],
        kind: Kind,
        worker: &str,
        duration: Duration,
    ) -> Result<Option<CardClaim>> {
        if !self.has_work(kind, hosts).await? {
            return Ok(None);
        }
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let any_expired = transitions::expire_leases(&mut tx, &self.policy).await?;
        let now = tx.now;
        let claim = match find_next_due_card(&mut tx, kind, now, hosts).await? {
            Some(id) => Some(self.lease_card(&mut tx, id, worker, duration).await?),
            None => None,
        };
        tx.commit().await?;
        if any_expired {
            self.cards_changed.send_replace(());
        }
        Ok(claim)
    }

    async fn has_work(&self, kind: Kind, excluded_hosts: &[String]) -> Result<bool> {
        let mut connection = self.db.acquire_reader().await?;
        let now = self.now();
        if find_next_due_card(&mut connection, kind, now, excluded_hosts).await?.is_some() {
            return Ok(true);
        }
        let first_end = sql("SELECT MIN(lease_until) FROM cards WHERE lease_until IS NOT NULL");
        Ok(first_end.fetch_scalar::<Millis>(&mut connection).await?.is_some_and(|end| end <= now))
    }

    async fn lease_card(
        &self,
        tx: &mut Tx,
        id: i64,
        worker: &str,
        duration: Duration,
    ) -> Result<CardClaim> {
        let card = sql("SELECT * FROM cards WHERE id = $1").bind(id).fetch_row::<Card>(tx).await?;
        let mut card = card.ok_or_else(|| Error::NotFound(format!("card {id}")))?;
        let payload = card.payload.take();
        let claim = Transition { duration, ..Transition::new(Event::Claim, worker, None) };
        let card = Card { payload, ..claim.apply_transition(tx, &self.policy, &card).await? };
        sql("UPDATE turns SET turn = (SELECT MAX(turn) + 1 FROM turns WHERE kind = $1)
             WHERE kind = $1 AND repo = $2")
        .bind(card.kind)
        .bind(&card.repo)
        .execute(tx)
        .await?;
        let lease = CardLease { card: id, run: card.runs, worker: worker.to_owned(), duration };
        Ok(CardClaim { card, lease })
    }

    /// Renews `lease` for its full duration. Call it often, and before each post.
    ///
    /// On [`Error::LeaseLost`], stop the work and then call [`Store::end_run`] all the same.
    pub async fn renew_card_lease(&self, lease: &CardLease) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        if !lease.is_valid_for(&transitions::load_card(&mut tx, lease.card).await?, tx.now) {
            return Err(Error::LeaseLost);
        }
        let renew = sql("UPDATE cards SET lease_until = $1 WHERE id = $2");
        renew.bind(add_duration(tx.now, lease.duration)).bind(lease.card).execute(&mut tx).await?;
        tx.commit().await
    }

    /// Writes `effects` during a run, if `lease` is still valid.
    pub async fn record_effects(
        &self,
        lease: &CardLease,
        effects: &[Effect],
    ) -> Result<AppliedEffects> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        if !lease.is_valid_for(&transitions::load_card(&mut tx, lease.card).await?, tx.now) {
            return Err(Error::LeaseLost);
        }
        let applied =
            effect::apply_effects(&mut tx, &self.policy, &lease.worker, Some(lease.card), effects)
                .await?;
        self.commit_board(tx).await?;
        Ok(applied)
    }

    /// Ends a run: its new state, its effects and their audit events are one transaction. Returns
    /// the card as it is now, without payload and result.
    ///
    /// If `lease` is lost, it writes none of that and returns [`Error::LeaseLost`], but clears the
    /// lease so that the pull request's next post need not wait for its expiry.
    pub async fn end_run(
        &self,
        lease: &CardLease,
        end: RunEnd,
        effects: &[Effect],
    ) -> Result<(Card, AppliedEffects)> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let card = transitions::load_card(&mut tx, lease.card).await?;
        if !lease.is_valid_for(&card, tx.now) {
            if card.runs == lease.run && card.state != State::Running {
                transitions::drop_lease(&mut tx, card.id).await?;
                self.commit_board(tx).await?;
            }
            return Err(Error::LeaseLost);
        }
        let by = |event, note| Transition::new(event, &lease.worker, note);
        let step = match &end {
            RunEnd::Done(result) => Transition { result: Some(result), ..by(Event::Finish, None) },
            RunEnd::Failed(cause) => by(Event::Fail, Some(cause)),
            RunEnd::GaveUp(cause) => by(Event::GiveUp, Some(cause)),
            RunEnd::Deferred { delay, reason } => {
                Transition { duration: *delay, ..by(Event::Defer, Some(reason)) }
            }
            RunEnd::Blocked(reason) => by(Event::Block, Some(reason)),
            RunEnd::Superseded(note) => by(Event::Supersede, Some(note)),
            RunEnd::Released => by(Event::Release, Some("its worker released it")),
        };
        let card = step
            .apply_transition(&mut tx, &self.policy, &Card { lease_until: None, ..card })
            .await?;
        let applied =
            effect::apply_effects(&mut tx, &self.policy, &lease.worker, Some(card.id), effects)
                .await?;
        self.commit_board(tx).await?;
        Ok((card, applied))
    }

    pub(crate) async fn commit_board(&self, tx: Tx) -> Result<()> {
        tx.commit().await?;
        self.cards_changed.send_replace(());
        Ok(())
    }
}

impl CardLease {
    fn is_valid_for(&self, card: &Card, now: Millis) -> bool {
        card.state == State::Running && card.runs == self.run && card.lease_until > Some(now)
    }
}

/// Costs one index lookup per repository with work, regardless of queue length.
async fn find_next_due_card(
    connection: &mut AnyConnection,
    kind: Kind,
    now: Millis,
    excluded_hosts: &[String],
) -> Result<Option<i64>> {
    let due = sql("SELECT id FROM (
             SELECT turn, (
                 SELECT id FROM cards due
                 WHERE due.kind = turns.kind AND due.repo = turns.repo AND due.due_at <= $2
                     AND (due.posts = 0 OR NOT EXISTS (
                         SELECT 1 FROM cards other
                         WHERE other.repo = due.repo AND other.number = due.number
                             AND other.posts = 1 AND other.lease_until > $2))
                 ORDER BY due.due_at, due.id LIMIT 1
             ) AS id
             FROM turns WHERE kind = $1")
    .bind(kind)
    .bind(now);
    let exclude_host = |due: Sql, host| due.and("repo NOT LIKE", Some(&format!("{host}/%")));
    let due = excluded_hosts.iter().fold(due, exclude_host);
    due.push(") firsts WHERE id IS NOT NULL ORDER BY turn, id LIMIT 1")
        .fetch_scalar(connection)
        .await
}
