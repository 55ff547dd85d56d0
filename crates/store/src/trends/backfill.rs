//! Backfills the counters for a history that has none, as after an upgrade.

use sqlx::AnyConnection;

use super::{
    CountedFinding, CountedReview, CountedUsage, CounterBatch, classify_finding, derive_module,
};
use crate::db::{LockArea, Tx};
use crate::row::{FromRow, map_columns};
use crate::sql::sql;
use crate::{Result, Store};

const READ_BATCH_SIZE: u32 = 2000;
const CLASSIFY_BATCH_SIZE: u32 = 100;
/// Bounds the memory of counters that are not flushed yet.
const MAX_PENDING_COUNTERS: usize = 100_000;

struct UnclassifiedFinding {
    id: i64,
    path: String,
    title: String,
}

map_columns! {
    UnclassifiedFinding { id: "id", path: "path", title: "title" }
}

impl Store {
    pub(crate) async fn backfill_counters(&self) -> Result<()> {
        if !needs_backfill(&mut *self.db.acquire_reader().await?).await? {
            return Ok(());
        }
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        // Another node may have backfilled in the meantime.
        if needs_backfill(&mut tx).await? {
            sql("DELETE FROM finding_tallies").execute(&mut tx).await?;
            classify_findings(&mut tx).await?;
            let (findings, reviews) = (CountedFinding::COLUMNS, CountedReview::COLUMNS);
            aggregate_table(&mut tx, findings, "findings", CounterBatch::add_finding, |it| it.id)
                .await?;
            aggregate_table(&mut tx, reviews, "reviews", CounterBatch::add_review, |it| it.id)
                .await?;
            aggregate_table(
                &mut tx,
                CountedUsage::COLUMNS,
                "model_usage",
                CounterBatch::add_usage,
                |it| it.id,
            )
            .await?;
        }
        tx.commit().await
    }
}

async fn needs_backfill(connection: &mut AnyConnection) -> Result<bool> {
    let select = sql("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM work_tallies)
         AND (EXISTS (SELECT 1 FROM reviews) OR EXISTS (SELECT 1 FROM model_usage))");
    Ok(select.fetch_scalar::<i64>(connection).await?.is_some())
}

/// Gives a module and a kind to the shown findings that lack them.
async fn classify_findings(tx: &mut Tx) -> Result<()> {
    let mut after = 0;
    loop {
        let select = sql("SELECT id, path, title FROM findings
             WHERE id > $1 AND COALESCE(kind, withheld) IS NULL ORDER BY id LIMIT $2");
        let found: Vec<UnclassifiedFinding> =
            select.bind(after).bind(CLASSIFY_BATCH_SIZE).fetch_rows(tx).await?;
        let Some(last) = found.last() else { return Ok(()) };
        after = last.id;
        let rows = found.iter().map(|UnclassifiedFinding { id, path, title }| {
            vec![(*id).into(), (&derive_module(path)).into(), (&classify_finding("", title)).into()]
        });
        sql("WITH named (id, module, kind) AS (")
            .push_values(rows)
            .push(
                ") UPDATE findings SET module = named.module, kind = named.kind
                 FROM named WHERE findings.id = named.id",
            )
            .execute(tx)
            .await?;
    }
}

async fn aggregate_table<Row: FromRow>(
    tx: &mut Tx,
    columns: &str,
    table: &str,
    add: fn(&mut CounterBatch, &Row),
    id: fn(&Row) -> i64,
) -> Result<()> {
    let (mut counters, mut after) = (CounterBatch::new(tx.now), 0);
    loop {
        let select = format!("SELECT {columns} FROM {table} WHERE id > $1 ORDER BY id LIMIT $2");
        let rows: Vec<Row> = sql(select).bind(after).bind(READ_BATCH_SIZE).fetch_rows(tx).await?;
        let Some(last) = rows.last().map(id) else { return counters.flush_counters(tx).await };
        after = last;
        for row in rows {
            add(&mut counters, &row);
        }
        if counters.count_entries() > MAX_PENDING_COUNTERS {
            counters.flush_counters(tx).await?;
        }
    }
}
