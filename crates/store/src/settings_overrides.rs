//! Settings overrides that operators make at run time. Only the server interprets each `kind`.

use serde_json::Value;

use crate::audit::NewAuditEvent;
use crate::db::LockArea;
use crate::row::map_columns;
use crate::sql::{self, sql};
use crate::{Error, Millis, Operator, Result, Store};

/// Kept small because every node reads all overrides every few seconds.
const MAX_BODY_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct SettingsOverride {
    pub kind: String,
    pub name: String,
    pub body: Value,
    /// The operator who set it last, and when.
    pub actor: String,
    pub at: Millis,
}

map_columns! {
    SettingsOverride { kind: "kind", name: "name", body: "detail", actor: "actor", at: "at" }
}

impl Store {
    /// By kind and name, in the same order on both databases.
    pub async fn list_overrides(&self) -> Result<Vec<SettingsOverride>> {
        let mut all: Vec<SettingsOverride> = sql("SELECT * FROM adjustments")
            .fetch_rows(&mut *self.db.acquire_reader().await?)
            .await?;
        all.sort_by(|one, other| (&one.kind, &one.name).cmp(&(&other.kind, &other.name)));
        Ok(all)
    }

    /// Sets an override, or removes it if `body` is `None`. If that changes anything, `set_KIND` or
    /// `unset_KIND` is audited in the same transaction.
    pub async fn set_override(
        &self,
        operator: &Operator,
        kind: &str,
        name: &str,
        body: Option<&Value>,
    ) -> Result<()> {
        if body.is_some_and(|body| body.to_string().len() > MAX_BODY_BYTES) {
            return Err(Error::Invalid(format!("the {kind} is over the limit of 64 KiB")));
        }
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        operator.check_may_write(&mut tx).await?;
        let change = match body {
            Some(body) => sql("INSERT INTO adjustments (kind, name, detail, actor, at)
                 VALUES ($1, $2, $3, $4, $5) ON CONFLICT (kind, name) DO UPDATE
                 SET detail = excluded.detail, actor = excluded.actor, at = excluded.at
                 WHERE adjustments.detail <> excluded.detail")
            .bind(sql::validate_indexed_text(kind)?)
            .bind(sql::validate_indexed_text(name)?)
            .bind(body)
            .bind(operator.name())
            .bind(tx.now),
            None => {
                sql("DELETE FROM adjustments WHERE kind = $1 AND name = $2").bind(kind).bind(name)
            }
        };
        if change.execute(&mut tx).await? > 0 {
            let (action, note) = match body {
                None => (format!("unset_{kind}"), name.to_owned()),
                Some(Value::Object(fields)) if fields.is_empty() => {
                    (format!("set_{kind}"), name.to_owned())
                }
                Some(body) => (format!("set_{kind}"), format!("{name}: {body}")),
            };
            let entry = NewAuditEvent {
                actor: operator.name(),
                action: &action,
                ..NewAuditEvent::default()
            };
            NewAuditEvent { note: Some(&note), ..entry }.append_event(&mut tx).await?;
        }
        tx.commit().await
    }

    /// Makes the cards that were deferred with `reason` due now, since it may no longer apply.
    pub async fn resume_deferred_cards(&self, reason: &str) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        sql("UPDATE cards SET due_at = $1 WHERE due_at > $1 AND state = 'waiting' AND note = $2")
            .bind(tx.now)
            .bind(reason)
            .execute(&mut tx)
            .await?;
        self.commit_board(tx).await
    }
}
