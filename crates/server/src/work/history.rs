//! Builds history records, and stores the server's copy of each pull request's review state.

use std::collections::BTreeMap;

use firstpass_pull_request::{FindingState, ReviewState};
use firstpass_report::{Finding, Report, Withheld, WithheldReason};
use firstpass_store::{Effect, NewFinding, NewReview, Outcome, PullRequestKey, Revision, Store};
use serde::Serialize;
use serde_json::json;

use super::job::Job;
use crate::Error;

/// Unlike a comment's marker, this copy cannot be edited by users with write access.
pub async fn load_review_state(
    store: &Store,
    pull: &PullRequestKey,
) -> Result<Option<ReviewState>, Error> {
    Ok(store.get_review_state(pull).await?.map(serde_json::from_value).transpose()?)
}

pub fn build_state_effect(job: &Job<'_>, mut review_state: ReviewState) -> Effect {
    for record in &mut review_state.findings {
        if let FindingState::Dismissed { reason, .. } = &mut record.state {
            *reason = job.config.mask(reason);
        }
    }
    Effect::Ledger { pull: job.pull.clone(), ledger: json!(review_state) }
}

pub fn build_review_effect(job: &Job<'_>, report: &Report, shadow: bool) -> Effect {
    Effect::Review(new_review(&job.pull, &job.revision, report, shadow))
}

pub fn new_review(
    pull: &PullRequestKey,
    revision: &Revision,
    report: &Report,
    shadow: bool,
) -> NewReview {
    let shown = report.findings.iter().chain(&report.unconfirmed).map(convert_finding);
    // A dismissed finding was shown earlier, and an unconfirmed one is shown separately.
    let was_shown = |it: &Withheld| {
        let is_same = |doubt: &Finding| (&doubt.path, &doubt.title) == (&it.path, &it.title);
        it.reason == WithheldReason::Dismissed || report.unconfirmed.iter().any(is_same)
    };
    let withheld_findings = report.withheld.iter().filter(|it| !was_shown(it));
    NewReview {
        pull: pull.clone(),
        revision: revision.clone(),
        verdict: to_json_name(report.verdict),
        summary: report.summary.clone(),
        shadow,
        report: json!(report),
        findings: shown.chain(withheld_findings.map(convert_withheld)).collect(),
    }
}

pub fn build_outcome_effects(job: &Job<'_>, review_state: &ReviewState) -> Vec<Effect> {
    let effect =
        |(id, outcome)| Effect::Outcome { pull: job.pull.clone(), fingerprint: Some(id), outcome };
    collect_latest_outcomes(review_state).into_iter().map(effect).collect()
}

/// Keyed by finding id. A recurring finding is tracked twice, and the later entry wins.
pub fn collect_latest_outcomes(review_state: &ReviewState) -> BTreeMap<String, Outcome> {
    let outcome = |state: &FindingState| match state {
        FindingState::Open => Outcome::Open,
        FindingState::Fixed { .. } => Outcome::Fixed,
        FindingState::Withdrawn { .. } => Outcome::Withdrawn,
        FindingState::Dismissed { .. } => Outcome::Dismissed,
    };
    review_state
        .findings
        .iter()
        .map(|record| (record.finding.id.clone(), outcome(&record.state)))
        .collect()
}

fn convert_finding(finding: &Finding) -> NewFinding {
    NewFinding {
        fingerprint: Some(finding.id.clone()),
        path: finding.path.clone(),
        line: Some(finding.start_line),
        category: to_json_name(finding.category),
        severity: to_json_name(finding.severity),
        title: finding.title.clone(),
        source: finding.source.clone(),
        withheld: None,
    }
}

fn convert_withheld(finding: &Withheld) -> NewFinding {
    NewFinding {
        fingerprint: None,
        path: finding.path.clone(),
        line: finding.start_line,
        category: to_json_name(finding.category),
        severity: to_json_name(finding.severity),
        title: finding.title.clone(),
        source: String::new(),
        withheld: Some(to_json_name(finding.reason)),
    }
}

/// The string that `value` serializes to in the JSON report.
fn to_json_name(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}
