//! `rules test` and `rules list`: what fires, and why.

use firstpass_testkit::shop::*;
use firstpass_testkit::{assert_contains, closed_port};
use serde_json::json;

use crate::fixture::{Fixture, find_entry, format_rule};

const CHANGE: [(&str, &str); 2] = [("billing/tax.py", TAX), ("README.md", "Taxes.\n")];

#[test]
fn each_condition_holds_where_it_should_and_not_on_a_near_miss() {
    let pairs = [
        ("paths = 'billing/**'", "paths = 'bill/**'"),
        ("paths = '!*.md'", "paths = ['!*.md', '!*.py']"),
        ("only_paths = ['billing/', '*.md']", "only_paths = 'billing/'"),
        ("no_paths = 'tests/'", "no_paths = '*.md'"),
        ("file_kinds = 'prose'", "file_kinds = 'prose', paths = 'billing/'"),
        ("only_file_kinds = ['code', 'prose']", "only_file_kinds = 'prose'"),
        ("no_file_kinds = 'test'", "no_file_kinds = 'code'"),
        ("title = '^[wip]'", "title = '^tax'"),
        ("title = ['other', 'TAX, * too']", "title = ['tax', '!wip']"),
        ("author = '*[bot]'", "author = 'renovate'"),
        ("labels = ['Urgent', '!hold']", "labels = '!area/*'"),
        ("branch = 'release/*'", "branch = 'release'"),
        ("source_branch = '!hotfix/*'", "source_branch = 'release/*'"),
        ("draft = false", "draft = true"),
        ("fork = true", "fork = false"),
        ("min_lines = 3", "min_lines = 4"),
        ("max_lines = 3", "max_lines = 2"),
        ("min_files = 2", "min_files = 3"),
        ("max_files = 2", "max_files = 1"),
        ("verdict = ['blocked', 'comments']", "verdict = 'clean'"),
        (
            "finding_category = 'security'",
            "finding_category = 'security', finding_severity = 'blocker'",
        ),
        (
            "finding_severity = 'blocker', paths = '*.py'",
            "finding_severity = 'blocker', paths = '*.md'",
        ),
    ];
    let mut settings = String::new();
    for (index, (holds, misses)) in pairs.iter().enumerate() {
        settings += &format_rule(&format!("hit-{index}"), holds, "labels = 'a'");
        settings += &format_rule(&format!("miss-{index}"), misses, "labels = 'a'");
    }
    let flags = "rules test --author renovate[bot] --label urgent --label area/tax --branch release/2 \
        --source-branch work --fork --verdict blocked --finding security:warning \
        --finding logic:blocker:billing/tax.py --title";
    let arguments: Vec<&str> = flags.split(' ').chain(["[WIP] Tax, and more too"]).collect();
    let fixture = Fixture::new(&settings, &CHANGE);
    let rules = &fixture.run_json_command(&arguments)["rules"];
    for (index, (holds, misses)) in pairs.iter().enumerate() {
        assert_eq!(
            find_entry(rules, "name", &format!("hit-{index}"))["status"],
            "fires",
            "{holds}"
        );
        assert_eq!(
            find_entry(rules, "name", &format!("miss-{index}"))["status"],
            "does_not_fire",
            "{misses}"
        );
    }
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn a_test_warns_of_channels_and_tools_that_the_operator_does_not_provide() {
    let then =
        "notify = ['team', 'tema'], tool = ['lint', 'lnit', 'catalog.owners', 'catalog.drop']";
    let catalog = closed_port::get_url("/mcp");
    let operator = &format!(
        "[channels.team]\nkind = 'slack'\nurl_env = 'TEAM_URL'\n\
        [tools.lint]\ncommand = ['git', 'version']\nrules = true\n\
        [tools.catalog]\nmcp_url = '{catalog}'\nrules = ['owners']\n"
    );
    let fixture = Fixture::new(&format_rule("money", "paths = 'nowhere/**'", then), &CHANGE)
        .with_operator_config(operator);
    let outcome = fixture.run_command(&["rules", "test"]);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    let warnings = outcome.stderr.lines().filter(|line| line.contains("rule `money`"));
    let named: Vec<&str> = warnings.filter_map(|line| line.split('`').nth(3)).collect();
    assert_eq!(named, ["lnit", "catalog.drop", "tema"]);
}

#[test]
fn a_test_says_why_each_rule_fires_or_not() {
    let settings = [
        format_rule("large", "paths = '*.py', min_lines = 400", "effort = 'deep'"),
        format_rule("bots", "author = '*[bot]'", "skip = true"),
        format_rule("money", "paths = 'billing/**'", "dimensions = 'logic', codeowners = true"),
    ];
    let outcome = Fixture::new(&settings.concat(), &CHANGE).run_command(&["rules", "test"]);
    insta::assert_snapshot!(outcome.stdout, @r#"
    prose fires
      yes   file_kinds: `README.md` matches
      then  skip = true
      files README.md

    money fires
      yes   paths: `billing/tax.py` matches
      then  dimensions = ["logic"], codeowners = true
      files billing/tax.py
      asks  author, acme/payments

    bots is undecided
      ?     author: it is known only on a pull request
      then  skip = true
      files README.md, billing/tax.py

    large does not fire
      yes   paths: `billing/tax.py` matches
      no    min_lines: changed lines: 3

    note: The rule `money` narrowed the review to logic: `billing/tax.py`.

    Built-in rules that do not fire: 8 (-v lists them).
    "#);
}

#[test]
fn the_list_has_the_defaults_and_each_rules_origin() {
    let operator =
        format!("locked = ['rule.shared']\n{}", format_rule("shared", "", "labels = 'seen'"));
    let own = "pull_request.drafts = true\n[[rule]]\nname = 'prose'\nenabled = false\n";
    let fixture = Fixture::new(own, &[]).with_operator_config(&operator);
    let text = fixture.run_command(&["rules", "list"]).stdout;
    for part in
        ["drafts (built in, off)", "prose (.firstpass.toml:2, off)", "config.toml:2, locked)"]
    {
        assert_contains(&text, part);
    }
    let rules = &fixture.run_json_command(&["rules", "list"])["rules"];
    assert_eq!(
        find_entry(rules, "name", "dependencies")["then"],
        json!({"dimensions": ["security"]})
    );
}

#[test]
fn the_manual_has_every_condition_and_action_and_valid_examples() {
    let manual = include_str!("../../docs/rules.md").replace("\r\n", "\n");
    assert_contains(&manual, &firstpass_settings::render_rule_reference());
    for example in manual.split("```toml\n").skip(1).map(|it| it.split("```").next().unwrap()) {
        let outcome =
            Fixture::new("", &[]).with_operator_config(example).run_command(&["rules", "list"]);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{example}");
    }
}
