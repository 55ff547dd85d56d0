//! Findings and their outcomes. Each change here also updates the trend counters.

use super::{HistoryFilter, NewReview};
use crate::audit::NewAuditEvent;
use crate::db::Tx;
use crate::names::named;
use crate::row::map_columns;
use crate::sql::{Sql, sql};
use crate::trends::{CountedFinding, CounterBatch, classify_finding, derive_module};
use crate::{Millis, Page, Paged, PullRequestKey, Result, Store};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewFinding {
    /// The id that survives moved lines. A shown finding that its pull request already has is not
    /// counted twice; if it was fixed, it is open again.
    pub fingerprint: Option<String>,
    pub path: String,
    pub line: Option<u32>,
    pub category: String,
    pub severity: String,
    pub title: String,
    /// As in the report, such as `model` or `check:NAME`.
    pub source: String,
    /// Why it was not shown.
    pub withheld: Option<String>,
}

named! {
    /// What became of a finding.
    Outcome {
        Open = "open",
        Fixed = "fixed",
        Dismissed = "dismissed",
        /// The reviewer retracted it.
        Withdrawn = "withdrawn",
        FalseAlarm = "false_alarm",
        MergedOpen = "merged_open",
        /// The pull request was closed unmerged.
        Abandoned = "abandoned",
        /// It was never shown.
        Withheld = "withheld",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub id: i64,
    pub at: Millis,
    /// The review that found it first.
    pub review_id: i64,
    pub repo: String,
    pub number: u64,
    pub fingerprint: Option<String>,
    pub path: String,
    pub line: Option<u32>,
    pub category: String,
    pub severity: String,
    pub title: String,
    pub withheld: Option<String>,
    pub outcome: Outcome,
    pub outcome_at: Millis,
    /// Only reviews that were not posted have found it.
    pub shadow: bool,
}

map_columns! {
    Finding {
        id: "id", at: "at", review_id: "review_id", repo: "repo", number: "number",
        fingerprint: "fingerprint", path: "path", line: "line", category: "category",
        severity: "severity", title: "title", withheld: "withheld", outcome: "outcome",
        outcome_at: "outcome_at", shadow: "shadow",
    }
}

pub(super) async fn add_finding(
    tx: &mut Tx,
    counters: &mut CounterBatch,
    (review_id, review): (i64, &NewReview),
    finding: &NewFinding,
) -> Result<()> {
    let is_shown = finding.withheld.is_none();
    if is_shown && update_existing_finding(tx, counters, review, finding).await? {
        return Ok(());
    }
    let added = sql(format!(
        "INSERT INTO findings (at, outcome_at, review_id, repo, number, fingerprint, path, line,
             category, severity, title, withheld, outcome, shadow, module, kind)
         VALUES ($1, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) RETURNING {}",
        CountedFinding::COLUMNS
    ))
    .bind(tx.now)
    .bind(review_id)
    .bind(&review.pull.repo)
    .bind(review.pull.number)
    .bind(finding.fingerprint.as_ref())
    .bind(&finding.path)
    .bind(finding.line)
    .bind(&finding.category)
    .bind(&finding.severity)
    .bind(&finding.title)
    .bind(finding.withheld.as_ref())
    .bind(if is_shown { Outcome::Open } else { Outcome::Withheld })
    .bind(review.shadow)
    .bind(is_shown.then(|| derive_module(&finding.path)).as_ref())
    .bind(is_shown.then(|| classify_finding(&finding.source, &finding.title)).as_ref());
    for added in added.fetch_rows(tx).await? {
        counters.add_finding(&added);
    }
    Ok(())
}

/// Returns whether the pull request already has `finding`, and reopens it if it was fixed or
/// abandoned.
async fn update_existing_finding(
    tx: &mut Tx,
    counters: &mut CounterBatch,
    review: &NewReview,
    finding: &NewFinding,
) -> Result<bool> {
    let Some(fingerprint) = &finding.fingerprint else { return Ok(false) };
    let known = select_shown_findings(&review.pull)
        .and("fingerprint =", Some(fingerprint))
        .fetch_row(tx)
        .await?;
    let Some(known): Option<CountedFinding> = known else { return Ok(false) };
    let outcome = match known.outcome {
        Outcome::Fixed | Outcome::Abandoned => Outcome::Open,
        other => other,
    };
    let shadow = known.shadow && review.shadow;
    let moved = sql("UPDATE findings SET line = $1, shadow = $2 WHERE id = $3");
    moved.bind(finding.line).bind(shadow).bind(known.id).execute(tx).await?;
    if outcome != known.outcome {
        write_outcome(tx, known.id, outcome).await?;
    }
    counters.change_finding(&known, &CountedFinding { outcome, shadow, ..known.clone() });
    Ok(true)
}

/// Never overwrites `FalseAlarm`, which the pull request's state does not reflect, and never
/// reopens a `MergedOpen` finding on a late update.
pub(crate) async fn set_outcome(
    tx: &mut Tx,
    actor: &str,
    pull: &PullRequestKey,
    fingerprint: Option<&str>,
    outcome: Outcome,
) -> Result<()> {
    let select = select_shown_findings(pull)
        .and("outcome <>", Some(outcome))
        .and("outcome <>", Some(Outcome::FalseAlarm))
        .and("outcome <>", (outcome == Outcome::Open).then_some(Outcome::MergedOpen))
        .and("fingerprint =", fingerprint)
        .and("outcome =", fingerprint.is_none().then_some(Outcome::Open));
    let findings: Vec<CountedFinding> = select.fetch_rows(tx).await?;
    if findings.is_empty() {
        return Ok(());
    }
    let mut counters = CounterBatch::new(tx.now);
    for finding in findings {
        write_outcome(tx, finding.id, outcome).await?;
        counters.change_finding(&finding, &CountedFinding { outcome, ..finding.clone() });
    }
    counters.flush_counters(tx).await?;
    let note = format!("{}: {outcome}", fingerprint.unwrap_or("all open findings"));
    let entry =
        NewAuditEvent { actor, action: "outcome", pull: Some(pull), ..NewAuditEvent::default() };
    NewAuditEvent { note: Some(&note), ..entry }.append_event(tx).await
}

fn select_shown_findings(pull: &PullRequestKey) -> Sql {
    let columns = CountedFinding::COLUMNS;
    sql(format!(
        "SELECT {columns} FROM findings WHERE repo = $1 AND number = $2 AND withheld IS NULL"
    ))
    .bind(&pull.repo)
    .bind(pull.number)
}

async fn write_outcome(tx: &mut Tx, id: i64, outcome: Outcome) -> Result<()> {
    let update = sql("UPDATE findings SET outcome = $1, outcome_at = $2 WHERE id = $3");
    update.bind(outcome).bind(tx.now).bind(id).execute(tx).await.map(drop)
}

impl Store {
    /// Shown and withheld, or only those with an outcome.
    pub async fn list_findings(
        &self,
        filter: &HistoryFilter,
        outcome: Option<Outcome>,
        page: Page,
    ) -> Result<Paged<Finding>> {
        self.fetch_page(filter.build_query("*", "findings").and("outcome =", outcome), page).await
    }
}
