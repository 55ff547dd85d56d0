//! The effects of rules on a review, a plan and a scan.

use firstpass_testkit::model::FakeResponse;
use firstpass_testkit::shop::*;
use firstpass_testkit::{assert_contains, assert_not_contains};
use serde_json::{Value, json};

use crate::fixture::{Fixture, collect_field, find_entry, format_rule};

const TWO_DIRECTORIES: [(&str, &str); 2] =
    [("billing/tax.py", TAX), ("legacy/stock.py", SLOW_STOCK)];

fn join_notes(report: &Value) -> String {
    report["notes"].to_string()
}

#[test]
fn rules_that_do_not_shape_this_review_leave_its_requests_as_they_were() {
    let requests = |settings: &str| {
        let fixture = Fixture::new("", &TWO_DEFECTS).with_operator_config(settings);
        fixture.get_report();
        Vec::from_iter(fixture.model.list_requests().into_iter().map(|seen| seen.body))
    };
    let idle = format_rule("a", "paths = 'web/'", "guidance = 'Mind the DOM.'")
        + &format_rule("b", "", "labels = 'b'");
    assert_eq!(requests(&idle), requests(""));
}

#[test]
fn a_skip_by_path_is_named_beside_the_verdict() {
    let fixture =
        Fixture::new(&format_rule("old", "paths = 'legacy/'", "skip = true"), &TWO_DIRECTORIES);
    let plan = fixture.run_json_command(&["review", "--plan"]);
    assert_eq!(find_entry(&plan["files"], "path", "legacy/stock.py")["reason"], "the rule `old`");
    let report = fixture.get_report();
    assert_eq!(fixture.list_reviewed_files(), ["billing/tax.py"]);
    assert_eq!(report["verdict"], "clean");
    assert_eq!(find_entry(&report["files"], "path", "legacy/stock.py")["status"], "skipped");
    for format in ["text", "markdown"] {
        assert_contains(
            &fixture.run_command(&["review", "--format", format]).stdout,
            "The rule `old` kept files",
        );
    }
}

#[test]
fn a_full_or_author_controlled_skip_is_never_clean() {
    for when in ["title = 'mean'", "paths = '*.py'", "paths = 'legacy/', title = 'mean'"] {
        let report =
            Fixture::new(&format_rule("lazy", when, "skip = true"), &TWO_DIRECTORIES).get_report();
        assert_eq!(report["verdict"], "incomplete", "{when}");
        assert_contains(&join_notes(&report), "`lazy`");
    }
}

#[test]
fn the_built_in_checks_read_what_a_rule_skips() {
    let line = format!("TOKEN = \"{}_{}\"\n", "ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
    let fixture = Fixture::new(&format_rule("all", "", "skip = true"), &[("keys.py", &line)]);
    let report = fixture.get_report();
    assert_eq!(collect_field(&report["findings"], "source"), ["check:secret"]);
    assert_contains(report["summary"].as_str().unwrap(), "skipped by the rule `all`");
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn neither_a_move_nor_a_pattern_gets_code_or_a_workflow_past_the_model() {
    let settings = format_rule("old", "paths = ['legacy/', '*.yml']", "skip = true");
    let fixture =
        Fixture::new(&settings, &[(".github/workflows/ci.yml", "on: push\n"), TWO_DIRECTORIES[1]]);
    fixture.repo.run_git(&["mv", "auth/check.py", "legacy/check.py"]);
    fixture
        .repo
        .write_file("legacy/check.py", "def check(user):\n    return user.is_admin\npass\n");
    fixture.repo.create_commit("Move it");
    fixture.get_report();
    assert_eq!(fixture.list_reviewed_files(), [".github/workflows/ci.yml", "legacy/check.py"]);
}

#[test]
fn dimensions_hold_for_the_rules_files_and_add_up() {
    let narrow = format_rule("narrow", "paths = 'legacy/'", "dimensions = 'security'");
    let fixture = Fixture::new(&narrow, &TWO_DIRECTORIES);
    let report = fixture.get_report();
    assert_eq!(collect_field(&report["withheld"], "title"), [QUERIES.title]);
    assert_contains(
        &join_notes(&report),
        "The rule `narrow` narrowed the review to security: `legacy/stock.py`.",
    );
    assert_eq!(find_entry(&report["rules"], "name", "narrow")["narrowed"], true);

    let fixture = fixture.with_operator_config(&format_rule(
        "speed",
        "paths = 'stock.py'",
        "dimensions = 'performance'",
    ));
    assert_eq!(collect_field(&fixture.get_report()["findings"], "title"), [QUERIES.title]);
    let files = &fixture.run_json_command(&["review", "--plan"])["files"];
    assert_eq!(
        find_entry(files, "path", "legacy/stock.py")["dimensions"],
        json!(["security", "performance"])
    );
    assert_eq!(
        find_entry(files, "path", "billing/tax.py")["dimensions"].as_array().unwrap().len(),
        5
    );
}

#[test]
fn a_default_is_named_when_it_narrows_and_can_be_replaced() {
    let files = [("package.json", "{}\n"), ("README.md", "Hello.\n")];
    let fixture = Fixture::new("", &files);
    assert_contains(
        &join_notes(&fixture.get_report()),
        "The rule `dependencies` narrowed the review to security",
    );
    assert_eq!(fixture.list_reviewed_files(), ["package.json"]);

    let off = "[[rule]]\nname = 'prose'\nenabled = false\n[[rule]]\nname = 'dependencies'\nenabled = false";
    let fixture = Fixture::new(off, &files);
    assert_eq!(join_notes(&fixture.get_report()), "[]");
    assert_eq!(fixture.list_reviewed_files(), ["README.md", "package.json"]);

    let fewer = format_rule("large-changes", "beyond_riskiest = 1", "dimensions = 'logic'");
    let plan = Fixture::new(&fewer, &TWO_DIRECTORIES).run_json_command(&["review", "--plan"]);
    assert_eq!(plan["files"][1]["dimensions"], json!(["logic"]));
    assert_contains(
        &join_notes(&plan),
        "`large-changes` narrowed the review to logic: `legacy/stock.py`.",
    );
}

#[test]
fn effort_rises_for_any_file_falls_only_for_all_and_keeps_to_the_budget() {
    let deep = format_rule("deep", "paths = 'billing/'", "effort = 'deep'")
        + &format_rule("quick", "", "effort = 'quick'");
    let fixture = Fixture::new(&deep, &TWO_DIRECTORIES)
        .with_operator_config("review.max_input_tokens = 90_000");
    let plan = fixture.run_json_command(&["review", "--plan"]);
    assert_eq!((&plan["passes"], &plan["max_input_tokens"]), (&json!(3), &json!(90_000)));
    assert_eq!(
        fixture.run_json_command(&["review", "--plan", "--effort", "standard"])["passes"],
        1
    );

    for (paths, is_quick) in [("legacy/", false), ("*.py", true)] {
        let settings = format_rule("quick", &format!("paths = '{paths}'"), "effort = 'quick'");
        let fixture = Fixture::new(&settings, &TWO_DIRECTORIES);
        assert_eq!(join_notes(&fixture.get_report()).contains("lowered the effort"), is_quick);
        assert_eq!(fixture.list_requests("reviewer")[0].may_call_tools, !is_quick);
    }
}

#[test]
fn a_threshold_holds_for_the_rules_files() {
    let settings = format_rule("calm", "paths = 'legacy/'", "min_severity = 'blocker'");
    let report =
        Fixture::new(&settings, &[TWO_DIRECTORIES[1], ("stock.py", SLOW_STOCK)]).get_report();
    assert_eq!(collect_field(&report["findings"], "path"), ["stock.py"]);
    assert_contains(&join_notes(&report), "`calm` withholds findings below blocker");
}

#[test]
fn a_breach_of_a_convention_has_the_teams_severity() {
    let then =
        "guidance = 'Rates are in tenths.', convention = 'No bare numbers.', severity = 'blocker'";
    let settings = format!(
        "review.one_file_per_request = true\n{}",
        format_rule("money", "paths = 'billing/'", then)
    );
    let fixture = Fixture::with_script(&settings, &TWO_DIRECTORIES, |seen| {
        let claim = |path, quote| {
            json!({"path": path, "quote": quote, "severity": "suggestion", "category": "style",
                "title": "[money] A bare number", "explanation": "It has no name."})
        };
        let claims = [
            claim("billing/tax.py", "return amount * 2 // 10"),
            claim("legacy/stock.py", QUERIES.line),
        ];
        let verdict = json!({"id": 1, "verdict": "confirmed", "severity": "suggestion", "reason": "It is bare."});
        (seen.role != "summarizer").then(|| {
            FakeResponse::from_json(
                json!({"summary": "Adds tax.", "findings": claims, "verdicts": [verdict]}),
            )
        })
    });
    let report = fixture.get_report();
    assert_eq!(collect_field(&report["findings"], "path"), ["billing/tax.py"]);
    assert_eq!(report["verdict"], "blocked");
    for seen in fixture.list_requests("reviewer").iter().chain(&fixture.list_requests("verifier")) {
        let (ours, change) = seen.user.split_once("<change>").unwrap();
        let is_reported =
            ours.contains("> Rates are in tenths.") && ours.contains("> No bare numbers.");
        assert_eq!(is_reported, change.contains("## billing/tax.py (new)"), "{}", seen.user);
    }
}

#[test]
fn a_low_severity_convention_does_not_downgrade_a_crash() {
    let settings =
        format_rule("money", "", "convention = 'No bare numbers.', severity = 'suggestion'");
    let fixture = Fixture::with_script(&settings, &[("tax.py", TAX)], |_| {
        let claim = json!({"path": "tax.py", "quote": "return amount * 2 // 10",
            "severity": "blocker", "category": "logic", "title": "[money] Always crashes",
            "explanation": "It does."});
        let verdict = json!({"id": 1, "verdict": "confirmed", "reason": "Traced."});
        Some(FakeResponse::from_json(
            json!({"summary": "Tax.", "findings": [claim], "verdicts": [verdict]}),
        ))
    });
    assert_eq!(fixture.get_report()["verdict"], "blocked");
}

#[test]
fn the_report_has_what_the_rules_that_fired_ask_for() {
    let settings = format_rule(
        "alarm",
        "finding_severity = 'blocker'",
        "notify = 'oncall', reviewers = '@lead'",
    ) + &format_rule("ready", "verdict = 'clean'", "labels = 'ready'");
    let rules = &Fixture::new(&settings, &TWO_DEFECTS).get_report()["rules"];
    assert_eq!(collect_field(rules, "name"), ["alarm"]);
    assert_eq!(
        (&rules[0]["notify"], &rules[0]["reviewers"]),
        (&json!(["oncall"]), &json!(["lead"]))
    );
}

#[test]
fn a_repository_cannot_bypass_a_locked_rule() {
    let operator = format_rule("money", "paths = 'billing/'", "guidance = 'Count in cents.'");
    let own = format_rule("lazy", "paths = '*.py'", "skip = true")
        + "[[rule]]\nname = 'money'\nenabled = false\n";
    let fixture = Fixture::new(&own, &TWO_DIRECTORIES)
        .with_operator_config(&format!("locked = ['rule.money']\n{operator}"));
    assert_contains(&fixture.run_command(&["review"]).stderr, "the rule `money` is locked");
    assert_eq!(fixture.list_reviewed_files(), ["billing/tax.py"]);
    assert_contains(&fixture.list_requests("reviewer")[0].user, "Count in cents.");
}

#[test]
fn what_a_locked_rule_names_is_read_though_it_is_marked_generated() {
    let money = format_rule("money", "paths = 'billing/'", "guidance = 'Count in cents.'");
    let read = |operator: &str| {
        let fixture = Fixture::new("", &[(".gitattributes", "billing/** linguist-generated\n")]);
        TWO_DIRECTORIES.iter().for_each(|(path, text)| fixture.repo.write_file(path, text));
        fixture.repo.create_commit("Add tax");
        let fixture = fixture.with_operator_config(operator);
        fixture.run_json_command(&["review", "HEAD"]);
        fixture.list_reviewed_files()
    };
    assert_eq!(read(&money), ["legacy/stock.py"]);
    let locked = format!("locked = ['rule.money']\n{money}");
    assert_eq!(read(&locked), ["billing/tax.py", "legacy/stock.py"]);
}

#[test]
fn a_locked_built_in_rule_keeps_its_files_from_being_skipped() {
    let own = format_rule("lazy", "file_kinds = 'manifest'", "skip = true");
    let files = [("requirements.txt", "flask==2\n"), ("tax.py", TAX)];
    let read = |operator: &str| {
        let fixture = Fixture::new(&own, &files).with_operator_config(operator);
        fixture.get_report();
        fixture.list_reviewed_files()
    };
    assert_eq!(read(""), ["tax.py"]);
    assert_eq!(read("locked = ['rule.dependencies']"), ["requirements.txt", "tax.py"]);
}

#[cfg(unix)]
#[test]
fn a_rule_calls_only_the_tools_that_the_operator_allows() {
    let tools = "[tools.notes]\ncommand = ['echo', 'rates changed in spring']\nrules = true\n\
        [tools.private]\ncommand = ['echo', 'for the operator alone']\n";
    let settings = format_rule("money", "paths = 'billing/'", "tool = ['notes', 'private', 'id']");
    let fixture = Fixture::new(&settings, &TWO_DIRECTORIES).with_operator_config(tools);
    let report = fixture.get_report();
    let prompt = &fixture.list_requests("reviewer")[0].user;
    assert_contains(prompt, "rates changed in spring");
    assert_not_contains(prompt, "for the operator alone");
    assert_eq!(join_notes(&report).matches("has not allowed").count(), 2);

    let fixture = Fixture::new(&settings, &TWO_DIRECTORIES[1..]).with_operator_config(tools);
    fixture.get_report();
    assert_not_contains(&fixture.list_requests("reviewer")[0].user, "rates changed");
}

#[test]
fn a_scan_follows_the_rules_about_files_and_starts_again_when_they_change() {
    let about_files = format_rule("old", "paths = 'legacy/'", "skip = true");
    let fixture = Fixture::new("", &TWO_DIRECTORIES)
        .with_operator_config(&(about_files + &format_rule("big", "min_lines = 1", "skip = true")));
    let report = fixture.run_json_command(&["scan", "billing", "legacy"]);
    assert_eq!(fixture.list_reviewed_files(), ["billing/tax.py"]);
    assert_eq!(report["notes"], json!(["The rule `old` kept files from the model."]));

    let fixture =
        fixture.with_operator_config(&format_rule("money", "", "guidance = 'Count in cents.'"));
    fixture.run_json_command(&["scan", "billing"]);
    assert_contains(&fixture.list_requests("reviewer")[1].user, "Count in cents.");
}
