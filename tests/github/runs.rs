//! Specific to `review --post`: flags, the printed report, exit status, and state in markers.

use firstpass_testkit::scenario::write_and_commit;
use serde_json::json;

use crate::fixture::{Fault, Fixture};
use crate::shop::*;
use crate::{assert_contains, assert_not_contains};

#[test]
fn a_skipped_review_is_reported_as_incomplete_and_full_overrides_the_skip() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.pull.add_label("skip-review");
    assert_contains(&fixture.run_bot().stdout, "skip-review");
    assert_eq!(fixture.post_review(&["--format", "json"]).parse_json()["verdict"], "incomplete");
    assert_eq!(fixture.post_review(&["--fail-on", "blocker"]).code, 3);
    assert_eq!(fixture.post_review(&["--full"]).code, 0);
    assert!(fixture.has_label());
}

#[test]
fn an_incomplete_pull_request_fails_the_gate_on_every_run() {
    let fixture =
        Fixture::with_settings("review.max_files = 1", &[("a.py", TAX), ("b.py", "b = 1\n")]);
    let gate = ["--fail-on", "blocker"];
    assert_eq!([fixture.post_review(&gate).code, fixture.post_review(&gate).code], [3, 3]);
    assert_eq!(fixture.run_ci(&fixture.forge.get_last_event(), &gate).0.code, 3);
    assert_eq!(fixture.post_review(&[]).code, 0);
}

#[test]
fn a_push_that_only_converts_line_endings_is_reviewed_again() {
    let fixture = Fixture::open_pull(&[("tax.py", TAX)]);
    fixture.run_bot();
    fixture.push_files(&[("tax.py", &TAX.replace('\n', "\r\n"))]);
    fixture.run_bot();
    assert_contains(
        &fixture.list_model_calls("reviewer").last().unwrap().user,
        "line endings: CRLF",
    );
}

#[test]
fn a_dismissed_finding_is_withheld_and_fails_no_run() {
    let fixture = Fixture::open_pull(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    fixture.pull.post_comment("maintainer", "@firstpass dismiss Carts are never empty here.");
    fixture.run_bot();
    fixture.push_files(&[("cart.py", &format!("import os\n{BROKEN_CART}"))]);
    let report = fixture.post_review(&["--format", "json", "--fail-on", "warning"]);
    assert_eq!(
        (report.code, &report.parse_json()["withheld"][0]["reason"]),
        (0, &json!("dismissed"))
    );
}

#[test]
fn the_cause_of_a_failure_is_in_the_report_and_in_no_marker() {
    for role in ["reviewer", "verifier", "answerer"] {
        let fixture = Fixture::open_pull(&TWO_DEFECTS);
        fixture.pull.post_comment("maintainer", "@firstpass ask Why?");
        fixture.lock_script().fails_on = Some(role);
        let report = fixture.post_review(&["--format", "json"]).parse_json();
        assert_contains(&report["failures"].to_string(), "Incorrect API key");
        assert_eq!(report["files"].to_string().contains("401"), role != "answerer");
        // A paused run reports the state stored in the marker.
        fixture.pull.post_comment("maintainer", "@firstpass pause");
        let public = fixture.post_review(&["--format", "json"]).stdout;
        for internal in ["Incorrect API key", "http://127.", "LLM_"] {
            assert_not_contains(&public, internal);
        }
    }
}

#[test]
fn a_review_that_cannot_be_posted_is_still_printed() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.forge.fail_matching_request("POST /reviews", Fault::Outage);
    let outcome = fixture.post_review(&[]);
    assert_eq!(outcome.code, 3);
    assert_contains(&outcome.stdout, DIVISION.title);
    assert_contains(&outcome.stderr, "not everything was posted");
}

#[test]
fn the_checks_alone_follow_their_findings_and_never_say_lgtm() {
    let fixture = Fixture::open_pull(&[("rate.py", &build_merge_conflict())]);
    fixture.post_review(&["--checks-only"]);
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.post_review(&["--checks-only"]);
    assert!(fixture.has_label());
    fixture.push_files(&[("rate.py", "a = 2\n")]);
    assert_eq!(fixture.post_review(&["--checks-only"]).code, 0);
    assert!(fixture.model.list_requests().is_empty() && !fixture.has_label());
    assert_not_contains(&fixture.get_summary(), "LGTM");
}

#[test]
fn a_run_whose_head_moved_says_that_it_posted_nothing() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    write_and_commit(&fixture.repo, &[("cart.py", FIXED_CART)], "Mend it");
    let (pull, repo) = (fixture.pull.clone(), fixture.repo.clone());
    fixture.lock_script().before_review = Some(Box::new(move || _ = pull.push_head(&repo)));
    assert_contains(&fixture.run_bot().stderr, "Nothing was posted");
    assert!(fixture.forge.list_writes().is_empty());
}

#[test]
fn concurrent_runs_post_no_duplicates() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    let mut other = fixture
        .user
        .build_command(fixture.user.home(), &["review", &fixture.pull.get_reference(), "--post"]);
    fixture.lock_script().before_review =
        Some(Box::new(move || assert!(other.output().unwrap().status.success())));
    fixture.run_bot();
    assert_eq!(
        (
            fixture.list_model_calls("reviewer").len(),
            fixture.pull.list_threads().len(),
            fixture.list_summaries().len()
        ),
        (2, 2, 1)
    );
}

#[test]
fn an_unreadable_marker_means_a_full_review() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.run_bot();
    let (id, body) = fixture.list_summaries().remove(0);
    for damaged in corrupt_markers(&body) {
        fixture.pull.edit_comment("maintainer", id, &damaged);
        fixture.run_bot();
        assert_eq!(fixture.list_reviewed_paths(), ["cart.py", "stock.py"]);
    }
}
