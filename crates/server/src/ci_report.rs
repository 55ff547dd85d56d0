//! Validates and masks the report of a CI job.

use firstpass_api::v1::{self, CiReport, PullState};
use firstpass_forge::check_json_items;
use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_report::{SCHEMA, Verdict};
use firstpass_store::{self as store, NewCiRun, NewUsage, Outcome, Revision};
use serde_json::json;

use crate::Config;
use crate::work::new_review;

const MAX_FINDINGS: usize = 2000;
const MAX_NAME_BYTES: usize = 255;
const MAX_LINE_BYTES: usize = 4096;
const MAX_NUMBER: u64 = u32::MAX as u64;

/// Returns the masked run to store, or the reason for rejecting `body`.
pub fn parse_ci_report(body: &[u8], config: &Config) -> Result<NewCiRun, String> {
    let unreadable = |cause: serde_json::Error| {
        format!(
            "the body is not a report: {}",
            truncate_with_ellipsis(&config.mask(&cause.to_string()), 300)
        )
    };
    check_json_items(body).map_err(|refusal| refusal.to_string())?;
    let ci_report: CiReport = serde_json::from_slice(body).map_err(unreadable)?;
    validate_report(&ci_report)?;
    let mut fields = json!(ci_report);
    // The job masks its own secrets, but the request body is untrusted.
    config.mask_json(&mut fields);
    let masked: CiReport = serde_json::from_value(fields).map_err(unreadable)?;
    Ok(convert_to_run(masked))
}

fn validate_report(ci_report: &CiReport) -> Result<(), String> {
    let require = |holds: bool, rule: &str| holds.then_some(()).ok_or_else(|| rule.to_owned());
    let parts: Vec<&str> = ci_report.repo.split('/').collect();
    require(
        parts.len() >= 3
            && ci_report.repo.len() <= MAX_NAME_BYTES
            && parts.into_iter().all(is_name),
        "`repo` must have the form HOST/OWNER/REPO",
    )?;
    require(
        (1..=MAX_NUMBER).contains(&ci_report.number),
        "`number` must be a pull request number",
    )?;
    require(is_name(&ci_report.run), "`run` has 1 to 255 letters, digits or `-_.:`")?;
    require(
        ci_report
            .outcomes
            .iter()
            .all(|(id, outcome)| is_name(id) && convert_outcome(*outcome).is_some()),
        "`outcomes` maps ids to open, fixed, dismissed or withdrawn",
    )?;
    require(ci_report.outcomes.len() <= MAX_FINDINGS, "`outcomes` is over the limit of 2,000")?;
    if let Some(usage) = &ci_report.usage {
        let is_cost = usage.cost.is_none_or(|cost| (0.0..=1e9).contains(&cost));
        require(usage.calls <= MAX_NUMBER && is_cost, "`usage` is out of range")?;
    }
    let Some(report) = &ci_report.report else { return Ok(()) };
    require(report.schema == SCHEMA, "the report's `schema` is unknown; upgrade the server")?;
    require(
        [&report.head, &report.base].into_iter().all(|it| it.as_deref().is_some_and(is_name)),
        "the report needs its `base` and `head` commits",
    )?;
    require(
        report.complete || report.verdict != Verdict::Clean,
        "a report that is not `complete` cannot be clean",
    )?;
    let shown = report.findings.iter().chain(&report.unconfirmed);
    require(
        shown.clone().count() + report.withheld.len() <= MAX_FINDINGS,
        "the report is over the limit of 2,000 findings",
    )?;
    require(shown.clone().all(|it| is_name(&it.id)), "a finding's `id` is not valid")?;
    let withheld_findings = report.withheld.iter().flat_map(|it| [&it.path, &it.title]);
    let mut lines = shown.flat_map(|it| [&it.path, &it.title]).chain(withheld_findings);
    require(
        lines.all(|line| line.len() <= MAX_LINE_BYTES),
        "a finding's path or title is over the limit of 4,096 bytes",
    )
}

fn convert_to_run(ci_report: CiReport) -> NewCiRun {
    let pull = store::PullRequestKey::new(ci_report.repo.to_ascii_lowercase(), ci_report.number);
    let review = ci_report.report.as_ref().map(|report| {
        let [head, base] = [&report.head, &report.base].map(|it| it.clone().unwrap_or_default());
        new_review(&pull, &Revision::new(head, base), report, ci_report.shadow)
    });
    let usage = ci_report.usage.filter(|usage| usage.calls > 0).map(|usage| NewUsage {
        pull: pull.clone(),
        role: "ci".to_owned(),
        model: ci_report.report.and_then(|report| report.into_parts().model).unwrap_or_default(),
        calls: usage.calls,
        input_tokens: usage.input_tokens,
        output_tokens: usage.output_tokens,
        cost: usage.cost,
    });
    let default_outcome = match ci_report.state {
        PullState::Open => None,
        PullState::Merged => Some((None, Outcome::MergedOpen)),
        PullState::Closed => Some((None, Outcome::Abandoned)),
    };
    let outcomes = ci_report
        .outcomes
        .into_iter()
        .filter_map(|(id, outcome)| Some((Some(id), convert_outcome(outcome)?)));
    let (run, took) = (ci_report.run, i64::from(ci_report.seconds) * 1000);
    NewCiRun { pull, run, took, review, usage, outcomes: outcomes.chain(default_outcome).collect() }
}

/// `None` for an outcome that a CI job cannot report.
fn convert_outcome(outcome: v1::Outcome) -> Option<Outcome> {
    match outcome {
        v1::Outcome::Open => Some(Outcome::Open),
        v1::Outcome::Fixed => Some(Outcome::Fixed),
        v1::Outcome::Dismissed => Some(Outcome::Dismissed),
        v1::Outcome::Withdrawn => Some(Outcome::Withdrawn),
        _ => None,
    }
}

fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
    !matches!(text, "" | "." | "..") && text.len() <= MAX_NAME_BYTES && text.bytes().all(is_plain)
}
