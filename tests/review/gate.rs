//! With `fail_on`, exit status 0 means a complete review that the change could not weaken.

use firstpass_testkit::sandbox::Sandbox;
use serde_json::json;

use crate::world::*;

const GATE: [&str; 2] = ["--fail-on", "blocker"];

#[test]
fn a_change_over_the_default_budget_fails_the_gate() {
    let fixture = Fixture::without_findings(create_multi_file_repo(150, 800));
    let outcome = fixture.run_review(&["--fail-on", "blocker", "--effort", "quick"]);
    assert_eq!(outcome.code, 3, "{}", outcome.stderr);
    assert_contains(outcome.stderr, "the review is incomplete");
}

#[test]
fn every_cause_of_an_incomplete_review_fails_the_gate_and_only_the_gate() {
    let causes = [
        "review.max_files = 1",
        "review.max_file_lines = 2",
        "review.max_input_tokens = 1",
        "[[rule]]\nname = 'small'\nwhen = { max_lines = 100 }\nthen = { skip = true }",
    ];
    for cause in causes {
        let fixture = Fixture::without_findings(create_multi_file_repo(2, 3)).with_config(cause);
        assert_eq!(fixture.get_report_with_status(3, &GATE)["verdict"], "incomplete", "{cause}");
        fixture.get_report_with_status(0, &[]);
        fixture.get_report_with_status(0, &["--fail-on", "never"]);
        fixture.get_report_with_status(0, &["--fail-on", "blocker", "--checks-only"]);
    }
}

#[test]
fn no_model_fails_a_gate_from_any_source_in_a_review_a_scan_and_the_hook() {
    let repo = create_multi_file_repo(1, 3);
    repo.run_git(&["add", "--all"]);
    let gates = [
        (Sandbox::new(BINARY), &GATE[..]),
        (Sandbox::new(BINARY).env("FIRSTPASS_REVIEW_FAIL_ON", "warning"), &[]),
        (Sandbox::new(BINARY).config("review.fail_on = 'blocker'"), &[]),
    ];
    for command in [&["review"][..], &["review", "--staged"], &["scan"]] {
        assert_eq!(Sandbox::new(BINARY).run_command(repo.path(), command).code, 0);
        for (user, flags) in &gates {
            let run = |more: &[&str]| {
                user.run_command(repo.path(), &[command, flags, more].concat()).code
            };
            assert_eq!((run(&[]), run(&["--checks-only"])), (3, 0), "{command:?} {flags:?}");
        }
    }
}

#[test]
fn a_scan_fails_the_gate_until_every_file_is_read() {
    let fixture =
        Fixture::without_findings(create_multi_file_repo(2, 3)).with_config("review.max_files = 1");
    let scan =
        || fixture.user.run_command(fixture.repo.path(), &["scan", "--fail-on", "blocker"]).code;
    assert_eq!([scan(), scan()], [3, 0]);
}

#[test]
fn source_that_is_too_large_to_scan_fails_the_gate_and_data_does_not() {
    for (path, status) in [("Large.swift", 3), ("large.csv", 0)] {
        let fixture = Fixture::without_findings(create_change(
            &[],
            &[(path, &"let a = 1\n".repeat(220_000))],
        ));
        let outcome =
            fixture.user.run_command(fixture.repo.path(), &["scan", "--fail-on", "blocker"]);
        assert_eq!(outcome.code, status, "{outcome:#?}");
    }
}

#[test]
fn a_finding_at_the_threshold_outranks_an_incomplete_review() {
    let repo =
        create_change(&[("cart.py", CART_BEFORE)], &[("cart.py", CART), ("a_test.py", "a = 1\n")]);
    let fixture =
        Fixture::with_claims(repo, build_division_claims()).with_config("review.max_files = 1");
    assert_eq!(
        fixture.get_report_with_status(1, &["--fail-on", "warning"])["complete"],
        json!(false)
    );
    fixture.get_report_with_status(3, &GATE);
}

const SETTINGS: &str = ".firstpass.toml";
const BASE_SETTINGS: &str = "review.fail_on = 'warning'\n";

fn add_to_base_settings(lines: &str) -> String {
    format!("{BASE_SETTINGS}{lines}\n")
}

#[test]
fn committed_exemptions_do_not_apply_to_their_own_review_and_uncommitted_ones_do() {
    let rule = |then| {
        format!("[[rule]]\nname = 'a'\nwhen = {{ paths = ['cart.py'] }}\nthen = {{ {then} }}")
    };
    let cases = [
        ("review.exclude", add_to_base_settings("review.exclude = ['cart.py']")),
        ("review.include", add_to_base_settings("review.include = ['docs/']")),
        ("review.min_severity", add_to_base_settings("review.min_severity = 'blocker'")),
        ("review.fail_on", "review.fail_on = 'never'\n".to_owned()),
        ("review.fail_on", "review.fail_on = 'blocker'\n".to_owned()),
        ("review.fail_on", String::new()),
        ("rule", add_to_base_settings(&rule("skip = true"))),
        ("rule", add_to_base_settings(&rule("dimensions = ['style']"))),
    ];
    for (key, settings) in cases {
        let repo = create_change(
            &[("cart.py", CART_BEFORE), (SETTINGS, BASE_SETTINGS)],
            &[("cart.py", CART)],
        );
        repo.write_file(SETTINGS, &settings);
        let fixture = Fixture::new(repo, |seen| {
            let is_listed = seen.user.contains("## cart.py (modified)");
            answer_request(seen, &if is_listed { build_division_claims() } else { Vec::new() })
        });
        assert_not_contains(
            &fixture.get_report_with_status(0, &["--base", "trunk"])["notes"],
            "relax",
        );
        fixture.repo.create_commit("Relax");
        for target in [&["--base", "trunk"][..], &["trunk..feature"]] {
            assert_contains(
                &fixture.get_report_with_status(1, target)["notes"],
                &format!("relax `{key}`"),
            );
        }
    }
}

#[test]
fn a_commit_cannot_disable_the_check_that_reports_it() {
    let conflict = "<<<<<<< ours\na = 1\n=======\na = 2\n>>>>>>> theirs\n";
    let arguments = ["--base", "trunk", "--checks-only", "--fail-on", "warning"];
    let fixture = Fixture::without_findings(create_change(&[], &[("a.py", conflict)]));
    let source = fixture.get_report_with_status(1, &arguments)["findings"][0]["source"].clone();
    fixture.repo.write_file(SETTINGS, format!("checks.disabled = [{source}]\n"));
    fixture.get_report_with_status(0, &arguments);
    fixture.repo.create_commit("Disable");
    assert_contains(&fixture.get_report_with_status(1, &arguments)["notes"], "`checks.disabled`");
}

#[test]
fn other_committed_settings_and_later_uncommitted_edits_apply() {
    let committed = "[review]\nlanguage = 'ko'\nexclude = ['old.py', 'a.py']\n";
    let repo = create_change(
        &[(SETTINGS, "review.exclude = ['old.py']\n")],
        &[(SETTINGS, committed), ("a.py", "a = 1\n"), ("b.py", "b = 1\n"), ("old.py", "c = 1\n")],
    );
    repo.write_file(SETTINGS, committed.replace("'a.py'", "'a.py', 'b.py'"));
    let fixture = Fixture::without_findings(repo);
    let report = fixture.get_report();
    let statuses =
        ["a.py", "b.py", "old.py"].map(|path| find_file_entry(&report, path)["status"].clone());
    assert_eq!(statuses, ["reviewed", "skipped", "skipped"]);
    assert_contains(fixture.get_sent_text(), "whose code is `ko`");
}
