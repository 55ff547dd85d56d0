//! Webhook deliveries: stored first, processed asynchronously.

mod inbox;
mod intake;

use std::time::Duration;

pub(crate) use inbox::DeliveryWriter;
pub(crate) use intake::recover_deliveries;
pub use intake::{DeliveryClaim, DeliveryEnd, DeliveryLease};

use crate::audit::NewAuditEvent;
use crate::clock::subtract_duration;
use crate::db::LockArea;
use crate::names::named;
use crate::row::{IfSelected, map_columns};
use crate::sql::sql;
use crate::{Error, Millis, Operator, Page, Paged, Result, Store};

const SUMMARY_COLUMNS: &str =
    "id, key, forge, host, event, subject, state, note, failures, runs, received_at";
const PRUNE_BATCH: u64 = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewDelivery {
    /// The forge's id for it, made unique among forges, as in `github:ID`.
    pub key: String,
    /// The kind of forge, such as `gitlab`.
    pub forge: String,
    pub host: String,
    pub event: String,
    /// What it is about, such as a pull request's key. Deliveries with one subject are claimed one at
    /// a time, so that an older head, fetched first, cannot be written last.
    pub subject: Option<String>,
    /// The event as intake reads it.
    pub body: String,
    /// What the forge sent, masked, for people to read.
    pub original: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreOutcome {
    /// It is new, or it had failed and will run again.
    Queued,
    Duplicate,
}

named! {
    DeliveryState {
        Pending = "pending",
        Running = "running",
        Accepted = "accepted",
        Ignored = "ignored",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub id: i64,
    pub key: String,
    pub forge: String,
    pub host: String,
    pub event: String,
    pub subject: Option<String>,
    pub state: DeliveryState,
    /// Its outcome, why it was ignored, or why its last attempt failed.
    pub note: Option<String>,
    pub failures: u32,
    pub runs: u32,
    pub received_at: Millis,
    /// Empty in a list of deliveries, and once pruned.
    pub body: String,
}

map_columns! {
    Delivery {
        id: "id", key: "key", forge: "forge", host: "host", event: "event", subject: "subject",
        state: "state", note: "note", failures: "failures", runs: "runs",
        received_at: "received_at", body: IfSelected("body"),
    }
}

#[derive(Clone, Debug, Default)]
pub struct DeliveryFilter {
    pub state: Option<DeliveryState>,
    pub subject: Option<String>,
}

impl Store {
    /// With its body.
    pub async fn get_delivery(&self, id: i64) -> Result<Option<Delivery>> {
        let select = format!(
            "SELECT {SUMMARY_COLUMNS}, COALESCE(body, '') AS body FROM deliveries WHERE id = $1"
        );
        sql(select).bind(id).fetch_row(&mut *self.db.acquire_reader().await?).await
    }

    /// See [`NewDelivery::original`]. `None` once pruned, and for events that the server generated.
    pub async fn get_delivery_original(&self, id: i64) -> Result<Option<String>> {
        let select = sql("SELECT original FROM delivery_originals WHERE delivery_id = $1");
        select.bind(id).fetch_scalar(&mut *self.db.acquire_reader().await?).await
    }

    /// Without their bodies.
    pub async fn list_deliveries(
        &self,
        filter: &DeliveryFilter,
        page: Page,
    ) -> Result<Paged<Delivery>> {
        let select = sql(format!("SELECT {SUMMARY_COLUMNS} FROM deliveries WHERE TRUE"))
            .and("state =", filter.state)
            .and("subject =", filter.subject.as_ref());
        self.fetch_page(select, page).await
    }

    /// How many are pending or running.
    pub async fn count_delivery_backlog(&self) -> Result<u64> {
        let count = sql("SELECT COUNT(*) FROM deliveries WHERE due_at IS NOT NULL");
        Ok(count.fetch_scalar(&mut *self.db.acquire_reader().await?).await?.unwrap_or(0))
    }

    /// Queues a finished delivery again, if it still has its body.
    pub async fn replay_delivery(&self, operator: &Operator, id: i64) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        operator.check_may_write(&mut tx).await?;
        let key: Option<String> =
            sql("UPDATE deliveries SET state = 'pending', failures = 0, note = NULL, due_at = $1
                 WHERE id = $2 AND due_at IS NULL AND body IS NOT NULL RETURNING key")
            .bind(tx.now)
            .bind(id)
            .fetch_scalar(&mut tx)
            .await?;
        let key = key
            .ok_or_else(|| Error::NotFound(format!("finished delivery {id} that has its body")))?;
        let entry =
            NewAuditEvent { actor: operator.name(), action: "replay", ..NewAuditEvent::default() };
        NewAuditEvent { note: Some(&key), ..entry }.append_event(&mut tx).await?;
        tx.commit().await?;
        self.deliveries_changed.send_replace(());
        Ok(())
    }

    /// Queues failed deliveries of this event again, for a sender that cannot redeliver. A subject
    /// gets one at a time, so that those of a pull request which always fails do not pile up.
    pub async fn retry_deliveries(&self, host: &str, event: &str) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Inbox).await?;
        let queued = sql("UPDATE deliveries SET state = 'pending', failures = 0, due_at = $1
             WHERE state = 'failed' AND id IN (
                 SELECT MAX(id) FROM deliveries
                 WHERE state = 'failed' AND host = $2 AND event = $3 GROUP BY subject
             ) AND NOT EXISTS (
                 SELECT 1 FROM deliveries other
                 WHERE other.due_at IS NOT NULL AND other.subject = deliveries.subject)");
        let queued = queued.bind(tx.now).bind(host).bind(event).execute(&mut tx).await?;
        tx.commit().await?;
        if queued > 0 {
            self.deliveries_changed.send_replace(());
        }
        Ok(())
    }

    /// Drops the bodies of accepted and ignored deliveries older than `age`, and counts them. Their
    /// records stay, and still stop a redelivery. Originals go at that age whatever their state.
    pub async fn prune_deliveries(&self, age: Duration) -> Result<u64> {
        let mut total = 0;
        loop {
            let mut tx = self.db.begin_write(LockArea::Inbox).await?;
            // The state is checked twice, since a replay may come in between.
            let pruned = sql("UPDATE deliveries SET body = NULL WHERE due_at IS NULL AND id IN (
                     SELECT id FROM deliveries
                     WHERE body IS NOT NULL AND received_at <= $1 AND state IN ('accepted', 'ignored')
                     LIMIT $2)")
            .bind(subtract_duration(tx.now, age))
            .bind(PRUNE_BATCH)
            .execute(&mut tx)
            .await?;
            let originals = sql("DELETE FROM delivery_originals WHERE delivery_id IN (
                     SELECT delivery_id FROM delivery_originals WHERE received_at <= $1 LIMIT $2)")
            .bind(subtract_duration(tx.now, age))
            .bind(PRUNE_BATCH)
            .execute(&mut tx)
            .await?;
            tx.commit().await?;
            total += pruned;
            if pruned.max(originals) < PRUNE_BATCH {
                return Ok(total);
            }
        }
    }
}
