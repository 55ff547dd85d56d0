use std::time::Duration;

use super::HistoryFilter;
use crate::db::Tx;
use crate::row::map_columns;
use crate::sql::{sql, validate_indexed_text};
use crate::trends::{CountedUsage, CounterBatch, DAY};
use crate::{Millis, Page, Paged, PullRequestKey, Result, Store};

/// Caps the counts that a model's server reports, so that they cannot overflow the daily sum.
const MAX_TOKEN_COUNT: u64 = u32::MAX as u64;

#[derive(Clone, Debug, PartialEq)]
pub struct NewUsage {
    pub pull: PullRequestKey,
    pub role: String,
    pub model: String,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub id: i64,
    pub at: Millis,
    pub card_id: Option<i64>,
    pub repo: String,
    pub number: u64,
    pub role: String,
    pub model: String,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

map_columns! {
    Usage {
        id: "id", at: "at", card_id: "card_id", repo: "repo", number: "number", role: "role",
        model: "model", calls: "calls", input_tokens: "input_tokens",
        output_tokens: "output_tokens", cost: "cost",
    }
}

/// Input and output tokens since midnight in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokensToday {
    pub overall: u64,
    pub repository: u64,
    /// How long to defer a card that is over its budget.
    pub resets_in: Duration,
}

/// Also counts it against the day's budget.
pub(crate) async fn add_usage(tx: &mut Tx, card_id: Option<i64>, usage: &NewUsage) -> Result<()> {
    let tokens = record_usage(tx, card_id, usage).await?;
    sql("INSERT INTO daily_tokens (day, repo, tokens) VALUES ($1, $2, $3)
         ON CONFLICT (day, repo) DO UPDATE SET tokens = daily_tokens.tokens + excluded.tokens")
    .bind(tx.now.div_euclid(DAY))
    .bind(&usage.pull.repo)
    .bind(tokens)
    .execute(tx)
    .await
    .map(drop)
}

/// Returns the tokens that it counted.
pub(super) async fn record_usage(
    tx: &mut Tx,
    card_id: Option<i64>,
    usage: &NewUsage,
) -> Result<u64> {
    let (input, output) =
        (usage.input_tokens.min(MAX_TOKEN_COUNT), usage.output_tokens.min(MAX_TOKEN_COUNT));
    let added = sql(format!(
        "INSERT INTO model_usage
             (at, card_id, repo, number, role, model, calls, input_tokens, output_tokens, cost)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING {}",
        CountedUsage::COLUMNS
    ))
    .bind(tx.now)
    .bind(card_id)
    .bind(validate_indexed_text(&usage.pull.repo)?)
    .bind(usage.pull.number)
    .bind(&usage.role)
    .bind(&usage.model)
    .bind(usage.calls)
    .bind(input)
    .bind(output)
    .bind(usage.cost);
    let mut counters = CounterBatch::new(tx.now);
    for added in added.fetch_rows(tx).await? {
        counters.add_usage(&added);
    }
    counters.flush_counters(tx).await?;
    Ok(input + output)
}

impl Store {
    pub async fn list_usage(&self, filter: &HistoryFilter, page: Page) -> Result<Paged<Usage>> {
        self.fetch_page(filter.build_query("*", "model_usage"), page).await
    }

    pub async fn count_tokens_today(&self, repo: &str) -> Result<TokensToday> {
        let now = self.now();
        let sum = |repo: Option<&str>| {
            sql("SELECT CAST(SUM(tokens) AS BIGINT) FROM daily_tokens WHERE day = $1")
                .bind(now.div_euclid(DAY))
                .and("repo =", repo)
        };
        let mut connection = self.db.acquire_reader().await?;
        Ok(TokensToday {
            repository: sum(Some(repo)).fetch_scalar(&mut connection).await?.unwrap_or(0),
            overall: sum(None).fetch_scalar(&mut connection).await?.unwrap_or(0),
            resets_in: Duration::from_millis((DAY - now.rem_euclid(DAY)).unsigned_abs()),
        })
    }
}
