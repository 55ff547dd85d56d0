//! A pull request's display metadata and totals.

use std::collections::HashMap;

use crate::db::Tx;
use crate::row::{Flattened, map_columns};
use crate::sql::{sql, validate_indexed_text};
use crate::{Finding, Page, Paged, PullRequestKey, Result, Store};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PullDetails {
    pub title: String,
    pub author: String,
    pub url: String,
    /// `open`, `draft`, `merged` or `closed`.
    pub status: String,
}

map_columns! {
    PullDetails { title: "title", author: "author", url: "url", status: "status" }
}

/// The total usage of one model in one role.
#[derive(Clone, Debug, PartialEq)]
pub struct UsageTotal {
    pub role: String,
    pub model: String,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

map_columns! {
    UsageTotal {
        role: "role", model: "model", calls: "calls", input_tokens: "input_tokens",
        output_tokens: "output_tokens", cost: "cost",
    }
}

struct DetailsRow {
    pull: PullRequestKey,
    details: PullDetails,
}

map_columns! {
    DetailsRow { pull: Flattened, details: Flattened }
}

pub(crate) async fn upsert_details(
    tx: &mut Tx,
    pull: &PullRequestKey,
    details: &PullDetails,
) -> Result<()> {
    sql("INSERT INTO pull_details (repo, number, title, author, url, status)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (repo, number) DO UPDATE SET title = excluded.title,
             author = excluded.author, url = excluded.url, status = excluded.status")
    .bind(validate_indexed_text(&pull.repo)?)
    .bind(pull.number)
    .bind(&details.title)
    .bind(&details.author)
    .bind(&details.url)
    .bind(&details.status)
    .execute(tx)
    .await
    .map(drop)
}

impl Store {
    /// For at most one page of `pulls`. Those that intake never processed are omitted.
    pub async fn get_pull_details(
        &self,
        pulls: &[PullRequestKey],
    ) -> Result<HashMap<PullRequestKey, PullDetails>> {
        if pulls.is_empty() {
            return Ok(HashMap::new());
        }
        let requested = pulls.iter().map(|pull| vec![(&pull.repo).into(), pull.number.into()]);
        let select = sql("WITH wanted (repo, number) AS (").push_values(requested).push(
            ") SELECT known.* FROM wanted CROSS JOIN pull_details AS known
             WHERE known.repo = wanted.repo AND known.number = wanted.number",
        );
        let rows: Vec<DetailsRow> =
            select.fetch_rows(&mut *self.db.acquire_reader().await?).await?;
        Ok(rows.into_iter().map(|row| (row.pull, row.details)).collect())
    }

    pub async fn list_shown_findings(
        &self,
        pull: &PullRequestKey,
        page: Page,
    ) -> Result<Paged<Finding>> {
        let select =
            sql("SELECT * FROM findings WHERE repo = $1 AND number = $2 AND withheld IS NULL");
        self.fetch_page(select.bind(&pull.repo).bind(pull.number), page).await
    }

    pub async fn sum_usage(&self, pull: &PullRequestKey) -> Result<Vec<UsageTotal>> {
        sql("SELECT role, model, CAST(SUM(calls) AS BIGINT) AS calls, SUM(cost) AS cost,
                 CAST(SUM(input_tokens) AS BIGINT) AS input_tokens,
                 CAST(SUM(output_tokens) AS BIGINT) AS output_tokens
             FROM model_usage WHERE repo = $1 AND number = $2
             GROUP BY role, model ORDER BY MIN(id)")
        .bind(&pull.repo)
        .bind(pull.number)
        .fetch_rows(&mut *self.db.acquire_reader().await?)
        .await
    }

    /// Every repository that has had a card or a review, in order.
    pub async fn list_known_repos(&self) -> Result<Vec<String>> {
        struct RepositoryRow {
            repo: String,
        }

        map_columns! {
            RepositoryRow { repo: "repo" }
        }
        let mut repos = std::collections::BTreeSet::new();
        for table in ["cards", "reviews"] {
            // A loose index scan: DISTINCT would read the whole index.
            let select = sql(format!(
                "WITH RECURSIVE names (repo) AS (
                     SELECT MIN(repo) FROM {table}
                     UNION ALL
                     SELECT (SELECT MIN(repo) FROM {table} WHERE repo > names.repo)
                     FROM names WHERE names.repo IS NOT NULL)
                 SELECT repo FROM names WHERE repo IS NOT NULL"
            ));
            let named: Vec<RepositoryRow> =
                select.fetch_rows(&mut *self.db.acquire_reader().await?).await?;
            repos.extend(named.into_iter().map(|it| it.repo));
        }
        repos.remove(&PullRequestKey::none().repo);
        Ok(repos.into_iter().collect())
    }
}
