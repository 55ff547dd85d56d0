//! Output destinations and exit status.

use firstpass_testkit::model::FakeResponse;
use serde_json::{Value, json};

use crate::world::*;

#[test]
fn every_format_shows_the_finding_and_its_file() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    for format in ["text", "markdown", "json", "sarif", "gitlab", "rdjsonl"] {
        let outcome = fixture.run_review(&["--format", format, "--quiet"]);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{format}");
        assert_contains(&outcome.stdout, TITLE);
        assert_contains(&outcome.stdout, "cart.py");
        assert_not_contains(&outcome.stdout, "\u{1b}");
    }
    assert_contains(fixture.run_review(&[]).stdout, DIVISION);
}

#[test]
fn a_finding_fails_the_run_only_on_request_and_then_outranks_an_outage() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    fixture.get_report_with_status(0, &["--fail-on", "blocker"]);
    fixture.get_report_with_status(1, &["--fail-on", "warning"]);

    let repo = create_cart_repo();
    repo.write_file("broken.py", "x = 1\n");
    let fixture = Fixture::new(repo, |seen| {
        let is_hit = seen.role == "reviewer" && seen.user.contains("+x = 1");
        let blocker = build_claim(json!({"severity": "blocker"}));
        if is_hit { FakeResponse::from_status(400, "no") } else { answer_request(seen, &[blocker]) }
    });
    let fixture = fixture.with_config("[review]\none_file_per_request = true");
    let report = fixture.get_report_with_status(3, &[]);
    assert_eq!((&report["verdict"], &report["complete"]), (&json!("blocked"), &json!(false)));
    fixture.get_report_with_status(1, &["--fail-on", "blocker"]);
}

#[test]
fn a_report_goes_to_a_file_and_its_conclusion_to_the_log() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims())
        .with_env("CLICOLOR_FORCE", "1");
    let path = fixture.user.home().join("report");
    std::fs::write(&path, "an earlier and much longer report\n".repeat(500)).unwrap();
    let outcome = fixture.run_review(&["--format", "json", "--output", path.to_str().unwrap()]);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (0, ""));
    assert_contains(outcome.stderr, "One finding");
    let report: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(list_locations(&report), ["cart.py:3-3"]);

    fixture.run_review(&["--output", path.to_str().unwrap()]);
    assert_not_contains(std::fs::read_to_string(&path).unwrap(), "\u{1b}");
}

#[test]
fn a_file_that_cannot_be_written_is_found_out_before_any_call() {
    let fixture = Fixture::without_findings(create_cart_repo());
    for path in ["missing/report.json", "."] {
        let outcome = fixture.run_review(&["--output", path]);
        assert_eq!(outcome.code, 2);
        assert_contains(outcome.stderr, "cannot write");
    }
    assert!(fixture.model.list_requests().is_empty());
}

#[cfg(unix)]
#[test]
fn a_report_can_go_to_a_named_pipe() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    let pipe = fixture.user.home().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let arguments = ["review", "--quiet", "--output", pipe.to_str().unwrap()];
    let mut run = fixture.user.build_command(fixture.repo.path(), &arguments).spawn().unwrap();
    let report = std::fs::read_to_string(&pipe).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_contains(report, TITLE);
}

#[test]
fn a_plan_shows_files_tokens_cost_and_context_and_calls_no_model() {
    let caller = ("views.py", "def page(cart):\n    return summarise(cart) + 1\n");
    let fixture = Fixture::without_findings(create_change(
        &[("cart.py", CART_BEFORE), caller],
        &[("cart.py", CART)],
    ));
    let fixture = fixture.with_config("[model]\ninput_price = 1000000\noutput_price = 1");
    let text = fixture.run_review(&["--plan"]).stdout;
    assert_contains(&text, "all five dimensions");
    assert_contains(&text, "1 review request");
    assert_not_contains(&text, "views.py");
    assert_contains(fixture.run_review(&["--plan", "-v"]).stdout, "views.py:1-2  uses summarise");
    assert_eq!(fixture.run_review(&["--plan", "--format", "sarif"]).code, 2);
    let plan = fixture.get_report_with_status(0, &["--plan"]);
    assert_eq!(plan["cost"].as_f64(), plan["input_tokens"].as_f64());
    assert!(fixture.model.list_requests().is_empty());

    let spent = fixture.get_report()["usage"]["input_tokens"].as_u64().unwrap();
    assert!((spent..spent * 2).contains(&plan["input_tokens"].as_u64().unwrap()));
}

#[test]
fn an_earlier_report_is_not_reviewed_by_the_run_that_replaces_it() {
    let fixture = Fixture::without_findings(create_cart_repo());
    for command in ["review", "scan"] {
        fixture.repo.write_file("report.json", "{}\n");
        let arguments = [command, "--format", "json", "--output", "./report.json"];
        assert_eq!(fixture.user.run_command(fixture.repo.path(), &arguments).code, 0);
        let report = std::fs::read_to_string(fixture.repo.path().join("report.json")).unwrap();
        assert_contains(&report, "cart.py");
        assert_not_contains(&report, "report.json");
    }
}

#[test]
fn a_finding_on_removed_code_is_placed_where_that_code_stood() {
    let (head, guard) = (generate_step_lines("head", 20), "assert user.is_admin\n");
    for (tail, line) in [("wipe()\n", 21), ("", 20)] {
        let (before, after) = (format!("{head}{guard}{tail}"), format!("{head}{tail}"));
        let repo = create_change(&[("cart.py", &before)], &[("cart.py", &after)]);
        let fixture =
            Fixture::with_claims(repo, vec![build_claim(serde_json::json!({"quote": guard}))]);
        let entry = fixture.run_review(&["--format", "gitlab"]).parse_json()[0].take();
        assert_eq!(entry["location"]["lines"]["begin"], line);
        assert_contains(&entry["description"], "at old line 21");
    }
}
