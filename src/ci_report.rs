//! Builds the report that a CI job sends to a server.

use std::collections::BTreeMap;
use std::time::Duration;

use firstpass_api::v1::{self, CiReport, Outcome};
use firstpass_forge::{Pull, PullState};
use firstpass_pull_request::{FindingState, PublishOutcome, RunOutcome, TrackedFinding};

/// A report that holds only whether `pull` is open, merged or closed.
pub fn create_ci_report(host: &str, pull: &Pull) -> CiReport {
    CiReport {
        repo: format!("{host}/{}", pull.id.repository),
        number: pull.id.number,
        run: format!("{}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id()),
        state: match pull.state {
            PullState::Open => v1::PullState::Open,
            PullState::Closed => v1::PullState::Closed,
            PullState::Merged => v1::PullState::Merged,
        },
        seconds: 0,
        shadow: false,
        report: None,
        usage: None,
        outcomes: BTreeMap::new(),
    }
}

/// Adds the review, usage and finding outcomes of `run` to `report`.
pub fn add_run_results(report: CiReport, run: &RunOutcome, duration: Duration) -> CiReport {
    let is_posted = run.published == PublishOutcome::Done;
    // Of two records with one finding id, the later one is kept.
    let outcomes = run.ledger.findings.iter().map(get_outcome);
    CiReport {
        seconds: duration.as_secs().try_into().unwrap_or(u32::MAX),
        shadow: !is_posted,
        report: run.has_reviewed.then(|| run.report.clone()),
        usage: Some(run.report.usage.clone()),
        outcomes: if is_posted { outcomes.collect() } else { BTreeMap::new() },
        ..report
    }
}

fn get_outcome(record: &TrackedFinding) -> (String, Outcome) {
    let outcome = match record.state {
        FindingState::Open => Outcome::Open,
        FindingState::Fixed { .. } => Outcome::Fixed,
        FindingState::Withdrawn { .. } => Outcome::Withdrawn,
        FindingState::Dismissed { .. } => Outcome::Dismissed,
    };
    (record.finding.id.clone(), outcome)
}
