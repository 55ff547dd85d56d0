//! Model checks: one minimal request, then the review of a seeded bug.

use std::ops::RangeInclusive;
use std::time::Instant;

use firstpass_change::{ChangeSource, Snapshot, parse_diff};
use firstpass_model::{Client, Message, ModelRequest};
use firstpass_report::{Report, WithheldReason};
use firstpass_review::{Models, PlanPurpose, ReviewRequest, prepare_review};
use firstpass_settings::{CheckSettings, ReviewSettings, RuleSettings, Settings};
use firstpass_types::Severity;

use super::{ProbeFailure, ProbeResult};

const PATH: &str = "orders.py";
const CODE: &str = r#"def is_empty(items):
    return len(items) == 0


def order_total(items):
    """Returns the sum of price times quantity over all items of an order."""
    total = 0
    for index in range(len(items) - 1):
        total += items[index].price * items[index].quantity
    return total
"#;
/// The lines of the loop that skips the last item.
const BUG_LINES: RangeInclusive<u32> = 8..=9;

const WEAK_MODEL_HINT: &str =
    "models under about 9B parameters are too weak for code review; try a larger one";
const INCOMPLETE_REVIEW_HINT: &str = "on a local server, check `model.context_tokens` and the timeouts; \
    replies that cannot be read mostly come from models under about 9B parameters";

/// Calls the reviewer, and the verifier if that is another model.
pub async fn check_model_connections(settings: &Settings, models: &Models) -> Vec<ProbeResult> {
    let mut checks = vec![ProbeResult::new("model", send_test_request(&models.reviewer).await)];
    if settings.verifier.is_some() {
        checks.push(ProbeResult::new("verifier", send_test_request(&models.verifier).await));
    }
    checks
}

pub async fn check_seeded_bug(settings: &Settings, models: Models) -> ProbeResult {
    // Bypass the cache: a cached reply does not test the model.
    let (settings, models) = (build_probe_settings(settings), models.without_cache());
    let reviewed = async {
        let request = ReviewRequest::new(build_test_source()?, &settings);
        let prepared = prepare_review(request, Some(&models), PlanPurpose::Review).await?;
        Ok::<_, firstpass_review::Error>(
            firstpass_review::run_review(&prepared, Some(&models), &|_| ()).await,
        )
    };
    let report = reviewed.await.map_err(|error| ProbeFailure::usage(&error, error.hint()));
    ProbeResult::new("planted bug", report.and_then(|report| evaluate_report(&report)))
}

/// The operator's models and prompts, without the filters that could hide the seeded bug.
fn build_probe_settings(settings: &Settings) -> Settings {
    let review = ReviewSettings {
        language: settings.review.language.clone(),
        min_severity: Severity::Suggestion,
        ..ReviewSettings::default()
    };
    Settings {
        review,
        checks: CheckSettings::default(),
        rules: RuleSettings::default(),
        ..settings.clone()
    }
}

async fn send_test_request(client: &Client) -> Result<String, ProbeFailure> {
    let request = ModelRequest {
        role: "doctor",
        system: "This is a test of the connection.".into(),
        messages: vec![Message::User("Answer with the word OK.".into())],
        ..ModelRequest::default()
    };
    let started = Instant::now();
    client.complete_request(&request).await.map_err(|error| ProbeFailure::service(error, None))?;
    Ok(format!("{} responded in {:.1} s", client.endpoint().model, started.elapsed().as_secs_f64()))
}

fn build_test_source() -> Result<ChangeSource, firstpass_review::Error> {
    let added: String = CODE.lines().map(|line| format!("+{line}\n")).collect();
    let diff =
        format!("--- /dev/null\n+++ b/{PATH}\n@@ -0,0 +1,{} @@\n{added}", CODE.lines().count());
    Ok(ChangeSource {
        change: parse_diff(diff.as_bytes())?,
        old: Snapshot::from_files([]),
        new: Snapshot::from_files([(PATH.into(), CODE.into())]),
        notes: Vec::new(),
    })
}

fn evaluate_report(report: &Report) -> Result<String, ProbeFailure> {
    let overlaps_bug =
        |start: u32, end: u32| start <= *BUG_LINES.end() && end >= *BUG_LINES.start();
    if let Some(found) = report.findings.iter().find(|f| overlaps_bug(f.start_line, f.end_line)) {
        return Ok(format!("found: {}", found.title));
    }
    let rejected = report.withheld.iter().any(|held| {
        matches!(held.reason, WithheldReason::Refuted | WithheldReason::Uncertain)
            && held
                .start_line
                .zip(held.end_line)
                .is_some_and(|(start, end)| overlaps_bug(start, end))
    });
    if !report.complete {
        let message = format!("the test review was incomplete: {}", report.failures.join("; "));
        return Err(ProbeFailure::service(message, Some(INCOMPLETE_REVIEW_HINT)));
    }
    let message = if rejected {
        "the model saw the planted bug, but the verifier did not confirm it"
    } else {
        "the model missed the planted bug, a loop that leaves out the last item"
    };
    Err(ProbeFailure::service(message, Some(WEAK_MODEL_HINT)))
}
