//! Stores deliveries with group commit: those that arrive during one commit share the next.

use std::collections::HashSet;

use tokio::sync::{mpsc, oneshot, watch};

use super::{NewDelivery, StoreOutcome};
use crate::db::{Db, LockArea, Tx};
use crate::row::map_columns;
use crate::sql::{sql, validate_indexed_text, without_nul};
use crate::{Error, Result, Store};

const BATCH_ROWS: usize = 256;
const BATCH_BYTES: usize = 4 << 20;

type ResultSender = oneshot::Sender<Result<StoreOutcome>>;

#[derive(Clone)]
pub(crate) struct DeliveryWriter(mpsc::Sender<(NewDelivery, ResultSender)>);

impl Store {
    /// Returns once the delivery is on disk.
    pub async fn store_delivery(&self, delivery: NewDelivery) -> Result<StoreOutcome> {
        // Checked here, so that one bad delivery cannot fail its batch.
        if validate_indexed_text(&delivery.key)?.is_empty() {
            return Err(Error::Invalid("a delivery needs an id".to_owned()));
        }
        delivery.subject.as_deref().map(validate_indexed_text).transpose()?;
        let delivery = NewDelivery { key: without_nul(&delivery.key), ..delivery };
        let (reply, receiver) = oneshot::channel();
        self.inbox.0.send((delivery, reply)).await.map_err(Error::from_database_error)?;
        receiver.await.map_err(Error::from_database_error)?
    }
}

impl NewDelivery {
    fn count_bytes(&self) -> usize {
        self.body.len() + self.original.as_ref().map_or(0, String::len)
    }
}

impl DeliveryWriter {
    /// The task ends with the last clone.
    pub fn start_writer(db: Db, changed: watch::Sender<()>) -> Self {
        let (sender, mut receiver) = mpsc::channel::<(NewDelivery, ResultSender)>(BATCH_ROWS);
        tokio::spawn(async move {
            while let Some(first) = receiver.recv().await {
                let mut bytes = first.0.count_bytes();
                let mut batch = vec![first];
                while batch.len() < BATCH_ROWS
                    && bytes < BATCH_BYTES
                    && let Ok(next) = receiver.try_recv()
                {
                    bytes += next.0.count_bytes();
                    batch.push(next);
                }
                let mut queued = insert_batch(&db, &batch).await;
                changed.send_replace(());
                for (delivery, reply) in batch {
                    let stored = queued.as_mut().map(|keys| match keys.remove(&delivery.key) {
                        true => StoreOutcome::Queued,
                        false => StoreOutcome::Duplicate,
                    });
                    // The receiver may have been dropped.
                    let _ = reply.send(stored.map_err(|error| error.clone()));
                }
            }
        });
        Self(sender)
    }
}

struct QueuedRow {
    id: i64,
    key: String,
}

map_columns! {
    QueuedRow { id: "id", key: "key" }
}

/// Returns the keys that were queued.
async fn insert_batch(db: &Db, batch: &[(NewDelivery, ResultSender)]) -> Result<HashSet<String>> {
    let mut seen = HashSet::new();
    let distinct: Vec<_> =
        batch.iter().map(|(new, _)| new).filter(|new| seen.insert(&new.key)).collect();
    let mut queued = HashSet::new();
    let mut tx = db.begin_write(LockArea::Inbox).await?;
    let now = tx.now;
    let mut rest = distinct.as_slice();
    while !rest.is_empty() {
        // Power-of-two chunk sizes limit the number of distinct prepared statements.
        let (chunk, later) = rest.split_at(1 << rest.len().min(32).ilog2());
        let rows = chunk.iter().map(|new| {
            vec![
                (&new.key).into(),
                (&new.forge).into(),
                (&new.host).into(),
                (&new.event).into(),
                new.subject.as_ref().into(),
                (&new.body).into(),
                now.into(),
                now.into(),
            ]
        });
        let rows: Vec<QueuedRow> = sql(
            "INSERT INTO deliveries (key, forge, host, event, subject, body, received_at, due_at)",
        )
        .push_values(rows)
        .push(
            " ON CONFLICT (key) DO UPDATE
                      SET state = 'pending', failures = 0, due_at = excluded.due_at
                      WHERE deliveries.state = 'failed' RETURNING id, key",
        )
        .fetch_rows(&mut tx)
        .await?;
        insert_originals(&mut tx, chunk, &rows).await?;
        queued.extend(rows.into_iter().map(|row| row.key));
        rest = later;
    }
    tx.commit().await?;
    Ok(queued)
}

async fn insert_originals(tx: &mut Tx, chunk: &[&NewDelivery], queued: &[QueuedRow]) -> Result<()> {
    let now = tx.now;
    let row = |new: &&NewDelivery| {
        let id = queued.iter().find(|row| row.key == new.key)?.id;
        Some(vec![id.into(), now.into(), new.original.as_ref()?.into()])
    };
    let rows: Vec<_> = chunk.iter().filter_map(row).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let insert = sql("INSERT INTO delivery_originals (delivery_id, received_at, original)");
    insert.push_values(rows).push(" ON CONFLICT DO NOTHING").execute(tx).await.map(drop)
}
