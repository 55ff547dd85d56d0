//! Claims deliveries. A running delivery's `due_at` is its lease expiry, so it becomes due again
//! automatically.

use std::time::Duration;

use sqlx::AnyConnection;

use super::{Delivery, DeliveryState, SUMMARY_COLUMNS};
use crate::clock::add_duration;
use crate::db::{LockArea, Tx};
use crate::effect::{self, AppliedEffects, Effect};
use crate::sql::sql;
use crate::{Error, Millis, Result, State, Store};

#[derive(Clone, Debug)]
pub struct DeliveryLease {
    delivery: i64,
    run: u32,
    worker: String,
}

#[derive(Clone, Debug)]
pub struct DeliveryClaim {
    pub delivery: Delivery,
    pub lease: DeliveryLease,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeliveryEnd {
    /// With a description of the outcome.
    Accepted(String),
    /// With the reason.
    Ignored(String),
    /// Counts as a failed attempt. After the last one, it waits for a redelivery or a replay.
    Failed(String),
    /// Waits without counting an attempt, as for a rate limit.
    Deferred { delay: Duration, reason: String },
}

impl Store {
    /// Leases the delivery that has been due longest, skipping `busy_hosts`. The lease cannot be
    /// renewed: end it within `lease_duration`.
    pub async fn claim_delivery(
        &self,
        worker: &str,
        lease_duration: Duration,
        busy_hosts: &[String],
    ) -> Result<Option<DeliveryClaim>> {
        while find_next_due_delivery(&mut *self.db.acquire_reader().await?, self.now(), busy_hosts)
            .await?
            .is_some()
        {
            let mut tx = self.db.begin_write(LockArea::Board).await?;
            let now = tx.now;
            let Some(due) = find_next_due_delivery(&mut tx, now, busy_hosts).await? else { break };
            if due.state == DeliveryState::Running {
                let end = DeliveryEnd::Failed("its worker stopped responding".to_owned());
                self.write_delivery_outcome(&mut tx, &due, &end).await?;
                tx.commit().await?;
                continue;
            }
            let delivery: Option<Delivery> = sql(format!(
                "UPDATE deliveries SET state = 'running', runs = runs + 1, due_at = $1
                 WHERE id = $2 RETURNING {SUMMARY_COLUMNS}, body"
            ))
            .bind(add_duration(now, lease_duration))
            .bind(due.id)
            .fetch_row(&mut tx)
            .await?;
            tx.commit().await?;
            return Ok(delivery.map(|delivery| {
                let (run, worker) = (delivery.runs, worker.to_owned());
                DeliveryClaim {
                    lease: DeliveryLease { delivery: delivery.id, run, worker },
                    delivery,
                }
            }));
        }
        Ok(None)
    }

    /// Writes the outcome and the effects in one transaction, or gives [`Error::LeaseLost`].
    pub async fn end_delivery(
        &self,
        lease: &DeliveryLease,
        end: DeliveryEnd,
        effects: &[Effect],
    ) -> Result<AppliedEffects> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let leased = sql(format!(
            "SELECT {SUMMARY_COLUMNS} FROM deliveries
             WHERE id = $1 AND state = 'running' AND runs = $2 AND due_at > $3"
        ));
        let leased =
            leased.bind(lease.delivery).bind(lease.run).bind(tx.now).fetch_row(&mut tx).await?;
        self.write_delivery_outcome(&mut tx, &leased.ok_or(Error::LeaseLost)?, &end).await?;
        let applied =
            effect::apply_effects(&mut tx, &self.policy, &lease.worker, None, effects).await?;
        if effects.is_empty() {
            tx.commit().await?
        } else {
            self.commit_board(tx).await?
        }
        self.deliveries_changed.send_replace(());
        Ok(applied)
    }

    async fn write_delivery_outcome(
        &self,
        tx: &mut Tx,
        delivery: &Delivery,
        end: &DeliveryEnd,
    ) -> Result<()> {
        let is_failure = matches!(end, DeliveryEnd::Failed(_));
        let failures = delivery.failures.saturating_add(is_failure.into());
        let (state, delay, note) = match end {
            DeliveryEnd::Accepted(note) => (DeliveryState::Accepted, None, note),
            DeliveryEnd::Ignored(reason) => (DeliveryState::Ignored, None, reason),
            DeliveryEnd::Deferred { delay, reason } => {
                (DeliveryState::Pending, Some(*delay), reason)
            }
            DeliveryEnd::Failed(cause) => match self.policy.get_state_after_failures(failures) {
                State::Ready => (DeliveryState::Pending, Some(Duration::ZERO), cause),
                State::Waiting => (DeliveryState::Pending, Some(self.policy.pause), cause),
                _ => (DeliveryState::Failed, None, cause),
            },
        };
        sql("UPDATE deliveries SET state = $1, due_at = $2, note = $3, failures = $4 WHERE id = $5")
            .bind(state)
            .bind(delay.map(|delay| add_duration(tx.now, delay)))
            .bind(note)
            .bind(failures)
            .bind(delivery.id)
            .execute(tx)
            .await
            .map(drop)
    }
}

async fn find_next_due_delivery(
    connection: &mut AnyConnection,
    now: Millis,
    busy_hosts: &[String],
) -> Result<Option<Delivery>> {
    let due = sql(format!(
        "SELECT {SUMMARY_COLUMNS} FROM deliveries due
         WHERE due_at <= $1 AND NOT EXISTS (
             SELECT 1 FROM deliveries other
             WHERE other.state = 'running' AND other.subject = due.subject AND other.due_at > $1)"
    ));
    let due = busy_hosts.iter().fold(due.bind(now), |due, host| due.and("host <>", Some(host)));
    due.push(" ORDER BY due_at, id LIMIT 1").fetch_row(connection).await
}

/// Frees every running delivery, when its only possible holder is known to be gone.
pub(crate) async fn recover_deliveries(tx: &mut Tx) -> Result<()> {
    let free =
        "UPDATE deliveries SET state = 'pending', due_at = received_at WHERE state = 'running'";
    sql(free).execute(tx).await.map(drop)
}
