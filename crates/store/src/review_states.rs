//! The server's copy of each pull request's review state, which forge users cannot edit.

use serde_json::Value;

use crate::db::Tx;
use crate::row::map_columns;
use crate::sql::{sql, validate_indexed_text};
use crate::{PullRequestKey, Result, Store};

struct ReviewStateRow {
    detail: Value,
}

map_columns! {
    ReviewStateRow { detail: "detail" }
}

pub(crate) async fn upsert_review_state(
    tx: &mut Tx,
    pull: &PullRequestKey,
    review_state: &Value,
) -> Result<()> {
    sql("INSERT INTO ledgers (repo, number, detail) VALUES ($1, $2, $3)
         ON CONFLICT (repo, number) DO UPDATE SET detail = excluded.detail")
    .bind(validate_indexed_text(&pull.repo)?)
    .bind(pull.number)
    .bind(review_state)
    .execute(tx)
    .await
    .map(drop)
}

impl Store {
    /// What [`crate::Effect::Ledger`] last wrote.
    pub async fn get_review_state(&self, pull: &PullRequestKey) -> Result<Option<Value>> {
        let select = sql("SELECT detail FROM ledgers WHERE repo = $1 AND number = $2");
        let select = select.bind(&pull.repo).bind(pull.number);
        Ok(select
            .fetch_row::<ReviewStateRow>(&mut *self.db.acquire_reader().await?)
            .await?
            .map(|row| row.detail))
    }
}
