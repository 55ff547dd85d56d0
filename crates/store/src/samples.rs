//! Unparsable model replies, stored so that every node can show them.

use crate::db::LockArea;
use crate::row::map_columns;
use crate::sql::sql;
use crate::{Millis, PullRequestKey, Result, Store};

const MAX_SAMPLES: u32 = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    pub id: i64,
    pub at: Millis,
    pub repo: String,
    /// Zero if the call was about no pull request.
    pub number: u64,
    pub role: String,
    pub model: String,
    /// Truncated in a list.
    pub text: String,
}

map_columns! {
    Sample {
        id: "id", at: "at", repo: "repo", number: "number", role: "role", model: "model",
        text: "text",
    }
}

impl Store {
    /// Evicts the oldest samples beyond `MAX_SAMPLES`.
    pub async fn add_sample(
        &self,
        pull: &PullRequestKey,
        role: &str,
        model: &str,
        text: &str,
    ) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        sql("INSERT INTO samples (at, repo, number, role, model, text)
             VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(tx.now)
        .bind(&pull.repo)
        .bind(pull.number)
        .bind(role)
        .bind(model)
        .bind(text)
        .execute(&mut tx)
        .await?;
        sql("DELETE FROM samples WHERE id NOT IN (SELECT id FROM samples ORDER BY id DESC LIMIT $1)")
            .bind(MAX_SAMPLES)
            .execute(&mut tx)
            .await?;
        tx.commit().await
    }

    pub async fn get_sample(&self, id: i64) -> Result<Option<Sample>> {
        sql("SELECT * FROM samples WHERE id = $1")
            .bind(id)
            .fetch_row(&mut *self.db.acquire_reader().await?)
            .await
    }

    /// Newest first.
    pub async fn list_samples(&self) -> Result<Vec<Sample>> {
        sql("SELECT id, at, repo, number, role, model, SUBSTR(text, 1, 120) AS text
             FROM samples ORDER BY id DESC")
        .fetch_rows(&mut *self.db.acquire_reader().await?)
        .await
    }
}
