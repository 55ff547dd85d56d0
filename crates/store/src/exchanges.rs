//! Model requests and responses, kept for a retention period.

use std::time::Duration;

use serde_json::Value;

use crate::clock::subtract_duration;
use crate::db::LockArea;
use crate::operators::compute_hash;
use crate::row::{Flattened, IfSelected, map_columns};
use crate::sql::{sql, validate_indexed_text};
use crate::{Millis, Page, Paged, PullRequestKey, Result, Store};

/// Rows can be large, and the write lock is released between batches.
const PRUNE_BATCH: u64 = 200;

/// One call to a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelCallRecord {
    pub role: String,
    pub model: String,
    pub took: Millis,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The names of the tools that the reply called, for a list to show.
    pub tools: String,
    pub error: Option<String>,
    /// The system prompt. Empty in a list, where `detail` is null.
    pub prompt: String,
    pub detail: Value,
}

map_columns! {
    ModelCallRecord {
        role: "role", model: "model", took: "took", input_tokens: "input_tokens",
        output_tokens: "output_tokens", tools: "tools", error: "error",
        prompt: IfSelected("prompt"), detail: IfSelected("detail"),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub id: i64,
    pub at: Millis,
    pub pull: PullRequestKey,
    pub call: ModelCallRecord,
}

map_columns! {
    Exchange { id: "id", at: "at", pull: Flattened, call: Flattened }
}

impl Store {
    pub async fn add_exchange(&self, pull: &PullRequestKey, call: &ModelCallRecord) -> Result<()> {
        let prompt_hash = compute_hash(&call.prompt);
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        sql("INSERT INTO prompts (hash, used_at, text) VALUES ($1, $2, $3)
             ON CONFLICT (hash) DO UPDATE SET used_at = excluded.used_at")
        .bind(&prompt_hash)
        .bind(tx.now)
        .bind(&call.prompt)
        .execute(&mut tx)
        .await?;
        sql("INSERT INTO exchanges (at, repo, number, role, model, took, input_tokens,
                 output_tokens, tools, error, prompt_hash, detail)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)")
        .bind(tx.now)
        .bind(validate_indexed_text(&pull.repo)?)
        .bind(pull.number)
        .bind(&call.role)
        .bind(&call.model)
        .bind(call.took)
        .bind(call.input_tokens)
        .bind(call.output_tokens)
        .bind(&call.tools)
        .bind(call.error.as_ref())
        .bind(&prompt_hash)
        .bind(&call.detail)
        .execute(&mut tx)
        .await?;
        tx.commit().await
    }

    /// `None` once it is older than `retention`, even if it has not been pruned yet.
    pub async fn get_exchange(&self, id: i64, retention: Duration) -> Result<Option<Exchange>> {
        let select = sql("SELECT exchanges.*, prompts.text AS prompt
             FROM exchanges JOIN prompts ON hash = prompt_hash WHERE id = $1 AND at > $2");
        select
            .bind(id)
            .bind(subtract_duration(self.now(), retention))
            .fetch_row(&mut *self.db.acquire_reader().await?)
            .await
    }

    pub async fn list_exchanges(
        &self,
        pull: &PullRequestKey,
        retention: Duration,
        page: Page,
    ) -> Result<Paged<Exchange>> {
        let select = sql(
            "SELECT id, at, repo, number, role, model, took, input_tokens, output_tokens, tools, error
             FROM exchanges WHERE repo = $1 AND number = $2 AND at > $3",
        );
        let select = select
            .bind(&pull.repo)
            .bind(pull.number)
            .bind(subtract_duration(self.now(), retention));
        self.fetch_page(select, page).await
    }

    pub async fn prune_exchanges(&self, retention: Duration) -> Result<()> {
        let oldest = subtract_duration(self.now(), retention);
        loop {
            let mut tx = self.db.begin_write(LockArea::Caches).await?;
            sql("DELETE FROM prompts WHERE used_at <= $1").bind(oldest).execute(&mut tx).await?;
            let delete = sql(
                "DELETE FROM exchanges WHERE id IN (SELECT id FROM exchanges WHERE at <= $1 LIMIT $2)",
            );
            let deleted = delete.bind(oldest).bind(PRUNE_BATCH).execute(&mut tx).await?;
            tx.commit().await?;
            if deleted < PRUNE_BATCH {
                return Ok(());
            }
        }
    }
}
