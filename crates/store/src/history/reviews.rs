use serde_json::Value;

use super::findings::add_finding;
use super::{HistoryFilter, NewFinding};
use crate::db::Tx;
use crate::row::{IfSelected, map_columns};
use crate::sql::{sql, validate_indexed_text};
use crate::trends::{CountedReview, CounterBatch};
use crate::{Millis, Page, Paged, PullRequestKey, Result, Revision, Store};

#[derive(Clone, Debug, PartialEq)]
pub struct NewReview {
    pub pull: PullRequestKey,
    pub revision: Revision,
    pub verdict: String,
    pub summary: String,
    /// It was recorded and not posted.
    pub shadow: bool,
    /// The whole report, kept as it is.
    pub report: Value,
    pub findings: Vec<NewFinding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    pub id: i64,
    pub at: Millis,
    pub card_id: Option<i64>,
    pub repo: String,
    pub number: u64,
    pub head: String,
    pub merge_base: String,
    pub verdict: String,
    pub summary: String,
    pub shadow: bool,
    /// Whose token sent it, if a CI job made it.
    pub reporter: Option<String>,
    /// Null in a list of reviews.
    pub report: Value,
}

map_columns! {
    Review {
        id: "id", at: "at", card_id: "card_id", repo: "repo", number: "number", head: "head",
        merge_base: "merge_base", verdict: "verdict", summary: "summary", shadow: "shadow",
        reporter: "reporter", report: IfSelected("report"),
    }
}

/// Who made a review.
#[derive(Clone, Copy)]
pub(crate) enum ReviewAuthor<'a> {
    Server { card_id: Option<i64> },
    Ci { reporter: &'a str, took: Millis },
}

pub(crate) async fn add_review(
    tx: &mut Tx,
    author: ReviewAuthor<'_>,
    review: &NewReview,
) -> Result<()> {
    let (card_id, reporter) = match author {
        ReviewAuthor::Server { card_id } => (card_id, None),
        ReviewAuthor::Ci { reporter, .. } => (None, Some(reporter)),
    };
    let waited = compute_first_review_latency(tx, author, review).await?;
    let added = sql(format!(
        "INSERT INTO reviews (at, card_id, repo, number, head, merge_base, verdict, summary, shadow,
             report, waited, reporter, partial)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) RETURNING {}",
        CountedReview::COLUMNS
    ))
    .bind(tx.now)
    .bind(card_id)
    .bind(validate_indexed_text(&review.pull.repo)?)
    .bind(review.pull.number)
    .bind(&review.revision.head)
    .bind(&review.revision.merge_base)
    .bind(&review.verdict)
    .bind(&review.summary)
    .bind(review.shadow)
    .bind(&review.report)
    .bind(waited)
    .bind(reporter)
    .bind(review.report["complete"] == false);
    let mut counters = CounterBatch::new(tx.now);
    for added in added.fetch_rows::<CountedReview>(tx).await? {
        counters.add_review(&added);
        for finding in &review.findings {
            add_finding(tx, &mut counters, (added.id, review), finding).await?;
        }
    }
    counters.flush_counters(tx).await
}

/// The time from when `review` was due until now, if it is the pull request's first review that is
/// posted and not `incomplete`.
async fn compute_first_review_latency(
    tx: &mut Tx,
    author: ReviewAuthor<'_>,
    review: &NewReview,
) -> Result<Option<Millis>> {
    if review.shadow || review.verdict == "incomplete" {
        return Ok(None);
    }
    let of_pull = |select: &str| {
        sql(format!("{select} AND repo = $1 AND number = $2"))
            .bind(&review.pull.repo)
            .bind(review.pull.number)
    };
    let earlier = of_pull("SELECT 1 FROM reviews WHERE shadow = 0 AND verdict <> 'incomplete'");
    if earlier.push(" LIMIT 1").fetch_scalar::<i64>(tx).await?.is_some() {
        return Ok(None);
    }
    if let ReviewAuthor::Ci { took, .. } = author {
        return Ok(Some(took));
    }
    let due = of_pull("SELECT MAX(created_at) FROM cards WHERE kind = 'review'");
    let due: Option<Millis> =
        due.and("head =", Some(&review.revision.head)).fetch_scalar(tx).await?;
    Ok(due.map(|due| tx.now - due))
}

impl Store {
    /// With its report.
    pub async fn get_review(&self, id: i64) -> Result<Option<Review>> {
        sql("SELECT * FROM reviews WHERE id = $1")
            .bind(id)
            .fetch_row(&mut *self.db.acquire_reader().await?)
            .await
    }

    /// Without their reports.
    pub async fn list_reviews(&self, filter: &HistoryFilter, page: Page) -> Result<Paged<Review>> {
        let columns =
            "id, at, card_id, repo, number, head, merge_base, verdict, summary, shadow, reporter";
        self.fetch_page(filter.build_query(columns, "reviews"), page).await
    }
}
