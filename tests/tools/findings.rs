//! `--findings`

use firstpass_testkit::model::FakeResponse;
use serde_json::{Value, json};

use crate::support::*;
use crate::world::*;

const MESSAGE: &str = "Possible division by zero";

/// Writes an rdjsonl report outside the repository, and returns its path.
fn save_report(fixture: &Fixture, name: &str, diagnostics: &[Value]) -> String {
    let path = fixture.user.home().join(name);
    let lines: Vec<String> = diagnostics.iter().map(Value::to_string).collect();
    std::fs::write(&path, lines.join("\n")).unwrap();
    path.display().to_string()
}

fn review_with_findings(
    fixture: &Fixture,
    status: i32,
    diagnostics: &[Value],
    flags: &[&str],
) -> Value {
    let file = save_report(fixture, "lint.jsonl", diagnostics);
    fixture.get_report_with_status(status, &[&["--findings", &file], flags].concat())
}

fn build_division_diagnostics() -> [Value; 1] {
    [build_diagnostic("cart.py", 3, MESSAGE)]
}

#[test]
fn only_findings_on_changed_lines_reach_the_verifier_which_grades_them() {
    let verdicts =
        json!([{"id": 1, "verdict": "confirmed", "severity": "blocker", "reason": "Empty."}]);
    let fixture = Fixture::with_verdicts(create_cart_repo(), Vec::new(), verdicts);
    let found = [("cart.py", 1, "Old"), ("cart.py", 3, MESSAGE), ("cart.py", 99, "Past the end")];
    let report = review_with_findings(
        &fixture,
        0,
        &found.map(|(path, line, text)| build_diagnostic(path, line, text)),
        &[],
    );
    assert_eq!(list_locations(&report), ["cart.py:3-3"]);
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["source"], &finding["severity"], &finding["title"]],
        ["check:lint", "blocker", MESSAGE]
    );
    assert_not_contains(&fixture.list_requests("verifier")[0].user, "Claim 2");
    assert_not_contains(&fixture.list_requests("reviewer")[0].user, MESSAGE);
}

#[test]
fn a_finding_is_never_shown_unless_the_verifier_confirms_it() {
    let refuting = Fixture::with_verdicts(
        create_cart_repo(),
        Vec::new(),
        json!([{"id": 1, "verdict": "refuted", "reason": "No."}]),
    );
    let report = review_with_findings(&refuting, 0, &build_division_diagnostics(), &[]);
    assert_eq!(
        (list_locations(&report).len(), &report["withheld"][0]["reason"]),
        (0, &json!("refuted"))
    );

    let failing = Fixture::new(create_cart_repo(), |seen| match seen.role.as_str() {
        "verifier" => FakeResponse::from_status(401, "no"),
        _ => answer_request(seen, &[]),
    });
    let report = review_with_findings(&failing, 3, &build_division_diagnostics(), &[]);
    assert_eq!((list_locations(&report).len(), &report["verdict"]), (0, &json!("incomplete")));

    let mut impersonating = build_diagnostic("cart.py", 3, MESSAGE);
    impersonating["source"]["name"] = json!("secret");
    let report = review_with_findings(&refuting, 0, &[impersonating], &["--checks-only"]);
    assert_eq!(
        (list_locations(&report).len(), &report["withheld"][0]["reason"]),
        (0, &json!("uncertain"))
    );
    assert_contains(&report["notes"], "`secret-linter` are withheld");
}

#[test]
fn the_reviewer_and_two_reports_make_one_finding_of_one_defect() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    let mut other = build_diagnostic("./cart.py", 3, MESSAGE);
    other["source"]["name"] = json!("other");
    let second = save_report(&fixture, "other.jsonl", &[other]);
    let report =
        review_with_findings(&fixture, 0, &build_division_diagnostics(), &["--findings", &second]);
    assert_eq!(collect_field(&report["findings"], "source"), ["model"]);
    assert_eq!(collect_field(&report["withheld"], "reason"), ["duplicate"; 2]);
}

#[test]
fn paths_from_another_machine_or_directory_are_found_and_those_of_none_are_named() {
    let repo = || {
        create_change(
            &[("shop/cart.py", CART_BEFORE), ("lib/cart.py", "")],
            &[("shop/cart.py", CART)],
        )
    };
    let fixture = Fixture::without_findings(repo());
    let own = fixture.repo.path().canonicalize().unwrap().join("shop/cart.py");
    for path in [own.to_str().unwrap(), "/builds/acme/shop/cart.py", "C:\\work\\shop\\cart.py"] {
        assert_eq!(
            list_locations(&review_with_findings(
                &fixture,
                0,
                &[build_diagnostic(path, 3, MESSAGE)],
                &[]
            )),
            ["shop/cart.py:3-3"]
        );
    }
    let report = review_with_findings(&fixture, 0, &build_division_diagnostics(), &[]);
    assert_eq!(list_locations(&report), NONE, "two files have that name");
    assert_contains(&report["notes"], "No finding of `lint` names a file");
    let fixture = Fixture::without_findings(create_change(&[], &[("shop/cart.py", CART)]));
    assert_eq!(
        list_locations(&review_with_findings(&fixture, 0, &build_division_diagnostics(), &[])),
        ["shop/cart.py:3-3"]
    );
}

#[test]
fn excess_findings_of_one_rule_are_truncated_and_counted() {
    let fixture = Fixture::without_findings(create_multi_file_repo(1, 40));
    let flood = Vec::from_iter((1..=40).map(|line| build_diagnostic("part0.py", line, MESSAGE)));
    let report = review_with_findings(&fixture, 0, &flood, &[]);
    assert_eq!(list_locations(&report).len(), 5);
    assert_contains(&report["notes"], "were not looked at: 35");
}

#[test]
fn findings_past_the_limit_are_incomplete_when_the_verified_ones_are_refuted() {
    let refutations = Vec::from_iter((1..=5).map(|id| json!({"id": id, "verdict": "refuted"})));
    let fixture =
        Fixture::with_verdicts(create_multi_file_repo(1, 6), Vec::new(), json!(refutations));
    let found = Vec::from_iter((1..=6).map(|line| build_diagnostic("part0.py", line, MESSAGE)));
    assert_eq!(review_with_findings(&fixture, 0, &found[..5], &[])["verdict"], "clean");
    let report = review_with_findings(&fixture, 0, &found, &[]);
    assert_eq!(report["verdict"], "incomplete");
    assert_contains(&report["files"][0]["reason"], "more findings than can be verified");
}

#[test]
fn a_secret_in_a_message_is_masked() {
    let key = ["ghp", "_", "a1B2c3D4e5F6g7H8i9", "J0k1L2m3N4o5P6q7R8"].concat();
    let fixture = Fixture::without_findings(create_cart_repo());
    let report = review_with_findings(
        &fixture,
        0,
        &[build_diagnostic("cart.py", 3, &format!("Found {key}"))],
        &[],
    );
    assert_contains(&report["findings"][0]["title"], "[MASKED_SECRET]");
    assert_not_contains(format!("{report}{}", fixture.get_sent_text()), &key);
}

#[test]
fn a_report_that_cannot_be_read_stops_the_review_before_any_call() {
    let fixture = Fixture::without_findings(create_cart_repo());
    for (input, flags, cause) in [
        ("cart.py:3:1: E999", &["--findings", "-"][..], "neither SARIF nor rdjsonl"),
        ("{\"runs\": [", &["--findings", "-"], "ends early at line 1"),
        ("", &["--findings", "absent.sarif"], "absent.sarif"),
        ("", &["--findings", "-", "--diff", "-"], "cannot both be standard input"),
    ] {
        let outcome =
            fixture.user.run_with_input(fixture.repo.path(), &[&["review"], flags].concat(), input);
        assert_eq!(outcome.code, 2);
        assert_contains(outcome.stderr, cause);
    }
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn a_scan_verifies_findings_in_files_that_it_has_finished_and_forgets_them_after() {
    let fixture = Fixture::without_findings(create_cart_repo());
    let file = save_report(&fixture, "lint.jsonl", &[build_diagnostic("cart.py", 2, MESSAGE)]);
    let scan = |flags: &[&str]| {
        fixture
            .user
            .run_command(fixture.repo.path(), &[&["scan", "--format", "json"], flags].concat())
            .parse_json()
    };
    assert_eq!(list_locations(&scan(&[])), NONE);
    let report = scan(&["--findings", &file]);
    assert_eq!(
        (list_locations(&report), &report["withheld"]),
        (vec!["cart.py:2-2".to_owned()], &json!([]))
    );
    assert_eq!(list_locations(&scan(&[])), NONE);
    assert_contains(&scan(&["--findings", &file, "--checks-only"])["notes"], "are withheld");
}
