//! Console tasks: previews and tests. One node runs a task, and any node can show it.

use std::time::Duration;

use serde_json::Value;

use crate::audit::NewAuditEvent;
use crate::clock::add_duration;
use crate::db::LockArea;
use crate::names::named;
use crate::row::{IfSelected, map_columns};
use crate::sql::{Sql, sql};
use crate::{Error, Millis, Operator, Result, Store};

/// Per kind.
const MAX_STORED_TASKS: u32 = 50;
const MAX_CONCURRENT_TASKS: i64 = 8;

named! {
    ConsoleTaskKind {
        Preview = "preview",
        Model = "model",
        Forge = "forge",
        Translation = "translation",
        Rules = "rules",
        Tool = "tool",
        Channel = "channel",
    }
}

named! {
    ConsoleTaskState {
        Running = "running",
        Passed = "passed",
        Failed = "failed",
        /// Its node stopped before it ended.
        Lost = "lost",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConsoleTaskRecord {
    pub id: i64,
    pub at: Millis,
    pub operator: String,
    pub kind: ConsoleTaskKind,
    /// What is previewed or tested.
    pub subject: String,
    pub state: ConsoleTaskState,
    /// Null until it has ended, and in a list.
    pub result: Value,
}

map_columns! {
    ConsoleTaskRecord {
        id: "id", at: "at", operator: "operator", kind: "kind", subject: "subject", state: "state",
        result: IfSelected("result"),
    }
}

impl Store {
    /// Returns its id. It counts as lost unless [`Store::renew_console_task`] is called within
    /// `lease`.
    pub async fn start_console_task(
        &self,
        operator: &Operator,
        kind: ConsoleTaskKind,
        subject: &str,
        lease: Duration,
    ) -> Result<i64> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        operator.check_may_write(&mut tx).await?;
        let running =
            sql("SELECT COUNT(*) FROM trials WHERE state = 'running' AND alive_until > $1");
        if running.bind(tx.now).fetch_scalar(&mut tx).await? >= Some(MAX_CONCURRENT_TASKS) {
            return Err(Error::Conflict(format!(
                "{MAX_CONCURRENT_TASKS} previews and tests are running; wait for one to end"
            )));
        }
        let id = sql("INSERT INTO trials (at, operator, kind, subject, state, alive_until)
             VALUES ($1, $2, $3, $4, 'running', $5) RETURNING id")
        .bind(tx.now)
        .bind(operator.name())
        .bind(kind)
        .bind(subject)
        .bind(add_duration(tx.now, lease))
        .fetch_scalar(&mut tx)
        .await?;
        let trim = sql("DELETE FROM trials WHERE kind = $1 AND alive_until <= $2 AND id NOT IN (
             SELECT id FROM trials WHERE kind = $1 ORDER BY id DESC LIMIT $3)");
        trim.bind(kind).bind(tx.now).bind(MAX_STORED_TASKS).execute(&mut tx).await?;
        let action = match kind {
            ConsoleTaskKind::Preview => "preview",
            ConsoleTaskKind::Translation => "translate",
            _ => "test",
        };
        let entry = NewAuditEvent { actor: operator.name(), action, ..NewAuditEvent::default() };
        NewAuditEvent { note: Some(subject), ..entry }.append_event(&mut tx).await?;
        tx.commit().await?;
        id.ok_or_else(|| Error::from_database_error("the insert returned no id"))
    }

    pub async fn renew_console_task(&self, id: i64, lease: Duration) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        let renew = sql("UPDATE trials SET alive_until = $1 WHERE id = $2");
        renew.bind(add_duration(tx.now, lease)).bind(id).execute(&mut tx).await?;
        tx.commit().await
    }

    pub async fn end_console_task(&self, id: i64, has_passed: bool, result: &Value) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        let state = if has_passed { ConsoleTaskState::Passed } else { ConsoleTaskState::Failed };
        let end = sql("UPDATE trials SET state = $1, result = $2, alive_until = $3 WHERE id = $4");
        end.bind(state).bind(result).bind(tx.now).bind(id).execute(&mut tx).await?;
        tx.commit().await
    }

    /// With its result.
    pub async fn get_console_task(&self, id: i64) -> Result<Option<ConsoleTaskRecord>> {
        self.select_console_tasks(", result")
            .and("id =", Some(id))
            .fetch_row(&mut *self.db.acquire_reader().await?)
            .await
    }

    /// Newest first, without their results.
    pub async fn list_console_tasks(
        &self,
        kind: ConsoleTaskKind,
    ) -> Result<Vec<ConsoleTaskRecord>> {
        let select =
            self.select_console_tasks("").and("kind =", Some(kind)).push(" ORDER BY id DESC");
        select.fetch_rows(&mut *self.db.acquire_reader().await?).await
    }

    fn select_console_tasks(&self, more_columns: &str) -> Sql {
        sql(format!(
            "SELECT id, at, operator, kind, subject{more_columns},
                 CASE WHEN state = 'running' AND alive_until <= $1 THEN 'lost' ELSE state END AS state
             FROM trials WHERE TRUE"
        ))
        .bind(self.now())
    }
}
