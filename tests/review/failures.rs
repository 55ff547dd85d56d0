//! "Could not review" never looks like "reviewed, nothing found".

use std::sync::{Arc, Mutex};

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

const PROSE: &str = "All of this seems splendid to me.";

#[test]
fn no_failure_looks_clean_in_any_format() {
    let failures = [
        (FakeResponse::from_text(PROSE), "could not be read"),
        (FakeResponse::from_json(json!({"result": "fine"})), "could not be read"),
        (FakeResponse::from_json(json!([{"message": "Overloaded"}])), "could not be read"),
        (FakeResponse::from_text(r#"{"summary": "Fine", "findings": ["#), "could not be read"),
        (FakeResponse::from_truncated_text(r#"{"findings": []}"#), "max_output_tokens"),
        (FakeResponse::from_text(""), "could not be read"),
        (FakeResponse::from_json(json!({"findings": []})).with_input_tokens(512), "context"),
        (
            FakeResponse::from_status(200, json!({"error": {"message": "out of order"}})),
            "out of order",
        ),
        (FakeResponse::from_status(503, "out of order"), "out of order"),
        (build_context_overflow_error(), "context_tokens"),
    ];
    let formats = [
        ("text", "Review incomplete"),
        ("markdown", "Review incomplete"),
        ("sarif", "\"executionSuccessful\": false"),
        ("gitlab", "The review is incomplete"),
        ("rdjsonl", "The review is incomplete"),
    ];
    for (answer, cause) in failures {
        let fixture = Fixture::new(create_cart_repo(), move |_| answer.clone())
            .with_config("[model]\ntries = 1");
        let report = fixture.get_report_with_status(3, &[]);
        assert_eq!(
            (&report["verdict"], &report["complete"]),
            (&json!("incomplete"), &json!(false))
        );
        assert_eq!(find_file_entry(&report, "cart.py")["status"], "failed");
        assert_contains(&find_file_entry(&report, "cart.py")["reason"], cause);
        for (format, mark) in formats {
            let outcome = fixture.run_review(&["--format", format]);
            assert_eq!(outcome.code, 3, "{format}");
            assert_contains(&outcome.stdout, mark);
            assert_not_contains(&outcome.stdout, "LGTM");
            assert_not_contains(&outcome.stdout, PROSE);
        }
    }
}

#[test]
fn an_unreadable_reply_is_asked_for_once_more_and_kept_as_a_sample() {
    let fixture = Fixture::new(create_cart_repo(), |_| FakeResponse::from_text(PROSE));
    assert_eq!(fixture.get_report_with_status(3, &[])["unreadable_replies"], json!([]));
    assert_eq!(fixture.model.list_requests().len(), 2);
    assert_eq!(read_stored_files(&fixture.user.get_data_dir()), [PROSE]);

    let fixture = fixture.with_config("[review]\nshow_unreadable_replies = true");
    let shown = json!([{"paths": ["cart.py"], "text": PROSE}]);
    assert_eq!(fixture.get_report_with_status(3, &[])["unreadable_replies"], shown);
    assert_contains(fixture.run_review(&["--format", "markdown"]).stdout, PROSE);
}

#[test]
fn the_example_from_the_instructions_is_no_answer() {
    for role in ["reviewer", "verifier"] {
        let fixture = Fixture::new(create_cart_repo(), move |seen| match seen.role == role {
            true => {
                FakeResponse::from_text(seen.system.lines().find(|it| it.starts_with('{')).unwrap())
            }
            false => answer_request(seen, &build_division_claims()),
        });
        let report = fixture.get_report_with_status(3, &[]);
        assert_eq!(report["verdict"], "incomplete", "{role}");
        assert_eq!(report["walkthrough"].is_null(), role == "reviewer");
    }
}

#[test]
fn the_whole_findings_of_a_cut_off_reply_are_kept() {
    let fixture = Fixture::new(create_cart_repo(), |seen| match seen.role.as_str() {
        "reviewer" => FakeResponse::from_truncated_text(format!(
            "{{\"findings\": [{}, {{\"path\": \"c",
            build_division_claims()[0]
        )),
        _ => answer_request(seen, &[]),
    });
    let report = fixture.get_report_with_status(3, &[]);
    assert_eq!(list_locations(&report), ["cart.py:3-3"]);
    assert_eq!(report["verdict"], "incomplete");
}

#[test]
fn a_bad_key_stops_the_review_at_once() {
    let refusal = json!({"error": {"message": "Incorrect API key provided"}});
    let fixture = Fixture::new(create_multi_file_repo(6, 2), move |_| {
        FakeResponse::from_status(401, &refusal)
    });
    let fixture =
        fixture.with_config("[review]\none_file_per_request = true\n[model]\nconcurrency = 1");
    let outcome = fixture.run_review(&["--format", "json", "--quiet"]);
    assert_eq!((outcome.code, fixture.model.list_requests().len()), (3, 1));
    assert_eq!(collect_field(&outcome.parse_json()["files"], "status"), ["failed"; 6]);
    assert_eq!(outcome.stderr.matches("Incorrect API key").count(), 1, "{}", outcome.stderr);
    let in_a_terminal = fixture.run_review(&[]);
    let shown = in_a_terminal.stdout + &in_a_terminal.stderr;
    assert_eq!(shown.matches("Incorrect").count(), 1, "{shown}");
    let page = fixture.run_review(&["--format", "markdown"]).stdout;
    assert_eq!(page.matches("Incorrect").count(), 1, "{page}");
}

#[test]
fn a_failed_verifier_shows_no_claim_and_no_lgtm() {
    let fixture = Fixture::new(create_cart_repo(), |seen| match seen.role.as_str() {
        "verifier" => FakeResponse::from_status(402, "Insufficient balance"),
        _ => answer_request(seen, &[build_claim(json!({"category": "security"}))]),
    });
    let report = fixture.get_report_with_status(3, &[]);
    assert_eq!(report["verdict"], "incomplete");
    assert_eq!((&report["findings"], &report["unconfirmed"]), (&json!([]), &json!([])));
    assert_contains(&report["failures"], "could not be verified");
}

#[test]
fn a_unit_that_overflows_the_context_is_split_until_it_fits() {
    let answered = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&answered);
    let fixture = Fixture::new(create_multi_file_repo(2, 100), move |seen| {
        if seen.user.matches(" +part").count() > 30 {
            return build_context_overflow_error();
        }
        log.lock().unwrap().push(seen.clone());
        answer_request(seen, &[])
    });
    assert_eq!(fixture.get_report()["verdict"], "clean");
    for name in ["part0", "part1"] {
        assert_each_line_sent_once(&answered.lock().unwrap(), name, 100);
    }
}

#[test]
fn tool_results_that_overflow_the_context_are_removed() {
    let fixture = Fixture::new(create_cart_repo(), |seen| match seen.turn {
        0 | 1 if seen.may_call_tools => FakeResponse::from_tool_calls(&[("list_files", json!({}))]),
        1 => answer_request(seen, &build_division_claims()),
        _ => build_context_overflow_error(),
    });
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
    assert_eq!(
        (fixture.list_requests("reviewer").len(), fixture.list_requests("verifier").len()),
        (4, 4)
    );
}
