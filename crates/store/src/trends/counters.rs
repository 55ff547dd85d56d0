//! How each history row changes the trend counters.

use std::collections::HashMap;

use sqlx::AnyConnection;

use super::period::{Day, Span, millis_to_day};
use crate::db::LockArea;
use crate::names::named;
use crate::row::map_columns;
use crate::sql::{Argument, sql};
use crate::{Millis, Outcome, Result, Store};

/// The scope that holds every repository.
pub(super) const GLOBAL_SCOPE: &str = "";
/// Replaces the outcome of a finding that was not posted.
pub(super) const NOT_POSTED: &str = "not_posted";
/// Followed by a number of seconds, it names the counter of first reviews with that latency.
pub(super) const LATENCY_MEASURE_PREFIX: &str = "waited ";
/// Kept small because SQLite resolves each placeholder by a linear search.
const WRITE_BATCH_SIZE: usize = 50;

named! {
    /// What findings are counted by.
    Facet {
        Category = "category",
        Repository = "repository",
        Outcome = "outcome",
        Withheld = "withheld",
        // Named by its repository, a space and its path.
        Module = "module",
        Kind = "kind",
    }
}

named! {
    Measure {
        Reviews = "reviews",
        Incomplete = "incomplete",
        Shadow = "shadow",
        FromCi = "ci",
        Calls = "calls",
        InputTokens = "input_tokens",
        OutputTokens = "output_tokens",
        Cost = "cost",
    }
}

#[derive(Clone)]
pub(crate) struct CountedFinding {
    pub id: i64,
    pub at: Millis,
    pub repo: String,
    pub category: String,
    pub severity: String,
    pub withheld: Option<String>,
    pub outcome: Outcome,
    pub shadow: bool,
    pub module: Option<String>,
    pub kind: Option<String>,
}

map_columns! {
    CountedFinding {
        id: "id", at: "at", repo: "repo", category: "category", severity: "severity",
        withheld: "withheld", outcome: "outcome", shadow: "shadow", module: "module", kind: "kind",
    }
}

impl CountedFinding {
    pub const COLUMNS: &str =
        "id, at, repo, category, severity, withheld, outcome, shadow, module, kind";

    fn list_facets(&self) -> Vec<(Facet, String)> {
        if let Some(reason) = &self.withheld {
            return vec![(Facet::Withheld, reason.clone())];
        }
        let outcome = if self.shadow { NOT_POSTED } else { self.outcome.as_str() };
        let mut facets = vec![
            (Facet::Category, self.category.clone()),
            (Facet::Repository, self.repo.clone()),
            (Facet::Outcome, outcome.to_owned()),
        ];
        // A false positive is excluded from the module and kind rankings.
        if !matches!(self.outcome, Outcome::FalseAlarm | Outcome::Withdrawn) {
            let module = self.module.as_ref().map(|module| format!("{} {module}", self.repo));
            facets.extend(module.map(|module| (Facet::Module, module)));
            facets.extend(self.kind.clone().map(|kind| (Facet::Kind, kind)));
        }
        facets
    }
}

pub(crate) struct CountedReview {
    pub id: i64,
    pub at: Millis,
    pub repo: String,
    pub verdict: String,
    pub partial: bool,
    pub shadow: bool,
    pub reporter: Option<String>,
    pub waited: Option<Millis>,
}

map_columns! {
    CountedReview {
        id: "id", at: "at", repo: "repo", verdict: "verdict", partial: "partial", shadow: "shadow",
        reporter: "reporter", waited: "waited",
    }
}

impl CountedReview {
    pub const COLUMNS: &str = "id, at, repo, verdict, partial, shadow, reporter, waited";
}

pub(crate) struct CountedUsage {
    pub id: i64,
    pub at: Millis,
    pub repo: String,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

map_columns! {
    CountedUsage {
        id: "id", at: "at", repo: "repo", calls: "calls", input_tokens: "input_tokens",
        output_tokens: "output_tokens", cost: "cost",
    }
}

impl CountedUsage {
    pub const COLUMNS: &str = "id, at, repo, calls, input_tokens, output_tokens, cost";
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CounterKey {
    span: Span,
    scope: String,
    start: Day,
}

/// Counter increments, batched to reduce the number of statements.
pub(crate) struct CounterBatch {
    today: Day,
    /// Blockers, warnings and suggestions.
    findings: HashMap<(CounterKey, Facet, String), [i64; 3]>,
    work: HashMap<(CounterKey, String), f64>,
}

impl CounterBatch {
    pub fn new(now: Millis) -> Self {
        Self { today: millis_to_day(now), findings: HashMap::new(), work: HashMap::new() }
    }

    pub fn count_entries(&self) -> usize {
        self.findings.len() + self.work.len()
    }

    pub fn add_finding(&mut self, finding: &CountedFinding) {
        self.count_finding(finding, 1);
    }

    pub fn change_finding(&mut self, before: &CountedFinding, after: &CountedFinding) {
        self.count_finding(before, -1);
        self.count_finding(after, 1);
    }

    pub fn add_review(&mut self, review: &CountedReview) {
        let measures = [
            (Measure::Reviews, true),
            (Measure::Incomplete, review.partial || review.verdict == "incomplete"),
            (Measure::Shadow, review.shadow),
            (Measure::FromCi, review.reporter.is_some()),
        ];
        for (measure, _) in measures.into_iter().filter(|(_, applies)| *applies) {
            self.add_measure(review.at, &review.repo, measure.as_str(), 1.0);
        }
        if let Some(waited) = review.waited {
            let measure =
                format!("{LATENCY_MEASURE_PREFIX}{}", round_to_two_digits(waited.max(0) / 1000));
            self.add_measure(review.at, &review.repo, &measure, 1.0);
        }
    }

    pub fn add_usage(&mut self, usage: &CountedUsage) {
        let amounts = [
            (Measure::Calls, Some(usage.calls as f64)),
            (Measure::InputTokens, Some(usage.input_tokens as f64)),
            (Measure::OutputTokens, Some(usage.output_tokens as f64)),
            (Measure::Cost, usage.cost),
        ];
        for (measure, amount) in amounts {
            if let Some(amount) = amount {
                self.add_measure(usage.at, &usage.repo, measure.as_str(), amount);
            }
        }
    }

    /// Adds the pending increments to the database and clears them.
    pub async fn flush_counters(&mut self, connection: &mut AnyConnection) -> Result<()> {
        let findings: Vec<_> = self.findings.drain().filter(|(_, sums)| *sums != [0; 3]).collect();
        for batch in findings.chunks(WRITE_BATCH_SIZE) {
            let rows = batch.iter().map(|((key, facet, name), [blocker, warning, suggestion])| {
                let sums = [(*blocker).into(), (*warning).into(), (*suggestion).into()];
                key.to_row([(*facet).into(), name.into()].into_iter().chain(sums))
            });
            sql("INSERT INTO finding_tallies
                     (span, scope, start, facet, name, blocker, warning, suggestion)")
            .push_values(rows)
            .push(
                " ON CONFLICT (span, scope, facet, start, name) DO UPDATE SET
                     blocker = finding_tallies.blocker + excluded.blocker,
                     warning = finding_tallies.warning + excluded.warning,
                     suggestion = finding_tallies.suggestion + excluded.suggestion",
            )
            .execute(connection)
            .await?;
        }
        let work: Vec<_> = self.work.drain().collect();
        for batch in work.chunks(WRITE_BATCH_SIZE) {
            let rows = batch
                .iter()
                .map(|((key, measure), amount)| key.to_row([measure.into(), (*amount).into()]));
            sql("INSERT INTO work_tallies (span, scope, start, measure, amount)")
                .push_values(rows)
                .push(
                    " ON CONFLICT (span, scope, start, measure)
                     DO UPDATE SET amount = work_tallies.amount + excluded.amount",
                )
                .execute(connection)
                .await?;
        }
        Ok(())
    }

    fn count_finding(&mut self, finding: &CountedFinding, by: i64) {
        let column = ["blocker", "warning"].iter().position(|it| *it == finding.severity);
        let facets = finding.list_facets();
        for key in self.list_counter_keys(finding.at, &finding.repo) {
            for (facet, name) in &facets {
                let sums = self.findings.entry((key.clone(), *facet, name.clone())).or_default();
                sums[column.unwrap_or(2)] += by;
            }
        }
    }

    fn add_measure(&mut self, at: Millis, repo: &str, measure: &str, amount: f64) {
        for key in self.list_counter_keys(at, repo) {
            *self.work.entry((key, measure.to_owned())).or_default() += amount;
        }
    }

    fn list_counter_keys(&self, at: Millis, repo: &str) -> Vec<CounterKey> {
        let mut keys = Vec::new();
        for &span in Span::ALL {
            let start = span.get_start_day(millis_to_day(at));
            if start >= span.get_retention_start(self.today) {
                keys.push(CounterKey { span, scope: GLOBAL_SCOPE.to_owned(), start });
                if repo != GLOBAL_SCOPE {
                    keys.push(CounterKey { span, scope: repo.to_owned(), start });
                }
            }
        }
        keys
    }
}

impl CounterKey {
    fn to_row(&self, rest: impl IntoIterator<Item = Argument>) -> Vec<Argument> {
        [self.span.into(), (&self.scope).into(), self.start.into()]
            .into_iter()
            .chain(rest)
            .collect()
    }
}

/// Rounds down to two significant digits, so that latencies fall into a few hundred buckets.
fn round_to_two_digits(seconds: i64) -> i64 {
    let unit = 10_i64.pow(seconds.max(10).ilog10() - 1);
    seconds / unit * unit
}

impl Store {
    /// Deletes daily and weekly counters that are older than every period.
    pub async fn prune_counters(&self) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        for table in ["finding_tallies", "work_tallies"] {
            for span in [Span::Day, Span::Week] {
                let trim = sql(format!("DELETE FROM {table} WHERE span = $1 AND start < $2"));
                trim.bind(span)
                    .bind(span.get_retention_start(millis_to_day(tx.now)))
                    .execute(&mut tx)
                    .await?;
            }
        }
        tx.commit().await
    }
}
