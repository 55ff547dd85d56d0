//! Rules run the operator's tools.

use serde_json::json;

use crate::support::*;
use crate::world::*;

fn add_tool_rule(fixture: Fixture, script: &str, arguments: &[&str]) -> Fixture {
    fixture.with_config(&(format_tool(script, arguments, "rules = true") + &format_rule("probe")))
}

#[test]
fn plain_output_is_context_and_file_names_are_never_options() {
    let repo =
        create_change(&[("cart.py", CART_BEFORE)], &[("cart.py", CART), ("--fix.py", "x = 1\n")]);
    let fixture = add_tool_rule(
        Fixture::with_claims(repo, build_division_claims()),
        r#"echo "owners of $*""#,
        &["{files}"],
    );
    assert_contains(fixture.run_review(&["-v"]).stderr, "tool call tool=\"probe\"");
    for role in ["reviewer", "verifier"] {
        assert_contains(
            &fixture.list_requests(role)[0].user,
            "From probe:\n> owners of ./--fix.py ./cart.py\n",
        );
    }
    assert_eq!(list_offered_tools(&fixture), NONE);
}

#[test]
fn a_report_becomes_findings_whatever_the_exit_status() {
    let printed = build_diagnostic("cart.py", 3, "May divide by zero").to_string();
    let fixture = add_tool_rule(
        Fixture::without_findings(create_cart_repo()),
        r#"echo "$1"; exit 1"#,
        &[&printed],
    );
    let report = fixture.get_report();
    assert_eq!(collect_field(&report["findings"], "source"), ["check:probe"]);
    assert_eq!(report["notes"], json!([]));
    assert_contains(&fixture.list_requests("verifier")[0].user, "May divide by zero");
}

#[test]
fn a_failed_or_truncated_linter_run_does_not_count_as_zero_findings() {
    for (script, cause) in [
        ("exit 2", "status 2"),
        (r#"echo '{"version": "2.1.0", "runs": ['"#, "its JSON ends early"),
    ] {
        let report = add_tool_rule(Fixture::without_findings(create_cart_repo()), script, &[])
            .get_report_with_status(3, &[]);
        assert_eq!(report["verdict"], "incomplete");
        assert_contains(&report["failures"][0], cause);
    }
}

#[test]
fn a_missing_tool_leaves_the_review_incomplete_only_if_a_rule_runs_it() {
    let missing = "[tools.probe]\ncommand = ['no-such-linter']\ndescription = 'x'\n\
        reviewer = true\nrules = true\n";
    assert_eq!(
        Fixture::without_findings(create_cart_repo()).with_config(missing).get_report()["verdict"],
        "clean"
    );
    let required = Fixture::without_findings(create_cart_repo())
        .with_config(&format!("{missing}{}", format_rule("probe")));
    assert_eq!(required.get_report_with_status(3, &[])["verdict"], "incomplete");
}

#[test]
fn a_repositorys_rule_runs_only_what_the_operator_allows_for_rules() {
    for (allowed, named, runs) in [
        ("rules = true", "probe", true),
        ("reviewer = true", "probe", false),
        ("rules = true\nrepos = ['acme/shop']", "probe", false),
        ("rules = true", "touch", false),
    ] {
        let repo = create_change(
            &[("cart.py", CART_BEFORE), (".firstpass.toml", &format_rule(named))],
            &[("cart.py", CART)],
        );
        let fixture = Fixture::without_findings(repo);
        let mark = fixture.user.home().join("mark");
        let report =
            fixture.with_config(&format_tool(r#"touch "$1""#, &[mark.to_str().unwrap()], allowed));
        let notes = report.get_report()["notes"].to_string();
        assert_eq!((mark.exists(), notes.contains("has not allowed")), (runs, !runs), "{notes}");
    }
}

#[test]
fn no_tool_starts_for_a_plan_or_without_a_model() {
    let fixture = add_tool_rule(Fixture::without_findings(create_cart_repo()), "true", &[]);
    fixture.get_report_with_status(0, &["--plan"]);
    assert_contains(&fixture.get_report_with_status(0, &["--checks-only"])["notes"], "did not run");
    assert!(!fixture.user.get_data_dir().join("tools").exists());
}
