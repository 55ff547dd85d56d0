//! Reading, locking, writing and saving rules.

use firstpass_settings::{KeyScope, Rule, RuleOwner, SettingsFile, parse_rules, save_rules};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::{TestSources, assert_contains, from_operator_file, from_repository_file};

const MONEY: &str = r#"[[rule]]
name = "money"
when = { paths = ["billing/**"] }
then = { guidance = "Amounts are integer cents, never floats.", labels = ["billing"] }
"#;

fn parse_repository_rules(bytes: &[u8]) -> Vec<Rule> {
    parse_rules(&SettingsFile::new("file", bytes).unwrap(), KeyScope::Repository).unwrap()
}

fn render_rule(when: &str, then: &str) -> String {
    format!("[[rule]]\nname = 'one'\nwhen = {{ {when} }}\nthen = {{ {then} }}\n")
}

#[test]
fn a_rule_is_written_as_it_was_read() {
    assert_eq!(parse_repository_rules(MONEY.as_bytes())[0].to_toml(), MONEY);
}

#[test]
fn a_wrong_value_is_underlined() {
    let text = "[[rule]]\nname = 'a'\n[rule.then]\ndimensions = [\n  'logic',\n  'securty',\n]";
    let expected = "\
`dimensions` must be `security`, `logic`, `performance`, `maintainability` or `style`
 --> .firstpass.toml:6
  |
6 | dimensions = ['securty']
  |               ^^^^^^^^^
hint: did you mean `security`?";
    assert_eq!(from_repository_file(text).render_error(), expected);
}

#[test]
fn an_inconsistent_rule_is_rejected_with_its_line() {
    let cases = [
        (render_rule("", "approve = true"), "no rule can approve", 4),
        (render_rule("path = 'a'", "skip = true"), "did you mean `paths`?", 3),
        (render_rule("skip = true", ""), "`skip` belongs in `then`", 3),
        (render_rule("paths = []", "skip = true"), "leave the key out", 3),
        (render_rule("paths = ['a[']", "skip = true"), "is no pattern", 3),
        (render_rule("", "skip = false"), "does nothing", 2),
        (render_rule("verdict = 'clean'", "skip = true"), "only after the review", 4),
        (render_rule("finding_category = 'logic'", "effort = 'deep'"), "only after the review", 4),
        (render_rule("", "skip = true, guidance = 'Look.'"), "no model reads what is skipped", 4),
        (render_rule("", "severity = 'blocker'"), "add a `convention`", 4),
        (render_rule("min_lines = 9, max_lines = 2", "skip = true"), "above `max_lines`", 3),
        (
            render_rule("verdict = 'clean', finding_severity = 'blocker'", "labels = 'a'"),
            "no findings",
            3,
        ),
        (render_rule("beyond_riskiest = 3", "skip = true"), "goes only with", 3),
        (render_rule("", "notify = 'https://chat.test/hook'"), "names from the operator's", 4),
        (render_rule("", "tool = 'sh -c id'"), "names from the operator's", 4),
        (render_rule("", "reviewers = 'a@mail.test'"), "logins and teams", 4),
        (render_rule("", "max_input_tokens = 9"), "unknown key", 4),
        (render_rule("", "skip = true").repeat(2), "two rules are called `one`", 5),
        ("[[rule]]\nthen.skip = true".into(), "has no `name`", 1),
        ("[rule]\nname = 'a'".into(), "two pairs of brackets", 1),
        ("[[rules]]\nname = 'a'".into(), "[[rule]]", 1),
        ("locked = ['rule']".into(), "cannot set `locked`", 1),
    ];
    for (text, expected, line) in cases {
        let error = from_repository_file(&text).render_error();
        assert_contains(&error, expected);
        assert_contains(&error, &format!(".firstpass.toml:{line}\n"));
    }
}

#[test]
fn a_later_rule_replaces_one_with_the_same_name() {
    let off =
        "[[rule]]\nname = 'money'\nenabled = false\n[[rule]]\nname = 'prose'\nenabled = false";
    let rules =
        TestSources { repository: off, ..from_operator_file(MONEY) }.load().settings.list_rules();
    for name in ["money", "prose"] {
        let found = rules.iter().filter(|rule| rule.name == name);
        let found: Vec<_> = found.map(|rule| (rule.owner, rule.enabled)).collect();
        assert_eq!(found, [(RuleOwner::Repository, false)]);
    }
}

#[test]
fn what_is_locked_stays_as_the_operator_has_it() {
    let locks =
        format!("locked = ['review.effort', 'checks', 'rule.money', 'rule.drafts']\n{MONEY}");
    let own = format!(
        "review.effort = 'quick'\nreview.language = 'ko'\nchecks.disabled = ['secret']\n\
         pull_request.drafts = true\n[[rule]]\nname = 'money'\nenabled = false\n{}",
        render_rule("", "effort = 'quick', labels = 'kept'")
    );
    let given = TestSources { repository: &own, ..from_operator_file(&locks) };
    assert_eq!(given.render_row("review.effort"), "standard from default");
    assert_eq!(given.render_row("checks.disabled"), "[] from default");
    assert_eq!(given.render_row("pull_request.drafts"), "false from default");
    assert_eq!(given.render_row("review.language"), "ko from .firstpass.toml:2");
    let rules = given.load().settings.rules.user_defined;
    assert!(rules[0].enabled && rules[0].locked);
    assert_eq!(rules[1].to_json()["then"], json!({"labels": ["kept"]}));
    assert_eq!(given.load().warnings.len(), 5);

    let all =
        TestSources { repository: MONEY, variables: &[("FIRSTPASS_LOCKED", "rule")], ..given };
    assert_eq!(all.load().settings.rules.user_defined[0].owner, RuleOwner::Operator);
    assert_contains(
        &from_operator_file("locked = ['review.efort']").render_error(),
        "did you mean `review.effort`?",
    );
    assert_contains(
        &from_operator_file("locked = ['rule.gone']").render_warnings(),
        "no setting or rule",
    );
}

#[test]
fn saving_keeps_every_byte_that_was_there() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("settings.toml");
    let money = parse_repository_rules(MONEY.as_bytes());
    let text = "\u{feff}# 说明\r\n[review] # kept\r\neffort = 'deep'\r\n# last";
    let encodings: [fn(&str) -> Vec<u8>; 2] = [
        |text| text.as_bytes().to_vec(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        std::fs::write(&path, encode(text)).unwrap();
        save_rules(&path, "file", KeyScope::Repository, &money).unwrap();
        let expected = encode(&format!("{text}\r\n\r\n{}", MONEY.replace('\n', "\r\n")));
        assert_eq!(std::fs::read(&path).unwrap(), expected);
        assert!(save_rules(&path, "file", KeyScope::Repository, &money).is_err());
        assert_eq!(std::fs::read(&path).unwrap(), expected);
    }
    std::fs::write(&path, "\u{feff}# top\r\nrule = [{ name = 'a', then.skip = true }] # end\r\n")
        .unwrap();
    save_rules(&path, "file", KeyScope::Repository, &money).unwrap();
    let saved = std::fs::read_to_string(&path).unwrap();
    assert!(saved.starts_with("\u{feff}# top\r\n") && saved.ends_with("] # end\r\n"), "{saved}");
    assert_eq!(parse_repository_rules(saved.as_bytes())[1].to_toml(), MONEY);
    assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn an_escaped_byte_order_mark_does_not_make_a_saved_rule_differ() {
    let text = br#"rule = [{ name = "a", when.paths = ["a\uFEFF"], then.guidance = "b\uFEFFc" }]"#;
    let rule = parse_repository_rules(text).remove(0);
    assert_eq!(parse_repository_rules(rule.to_toml().as_bytes())[0].to_json(), rule.to_json());
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "[[rule]]\n", "[[rule]]\nname = 'a'\n", "[rule.when]\n", "when.", "then.", "paths = ", "skip = ", "ask = ",
    "labels = ", "min_lines = ", "true\n", "-1\n", "'语'\n", "['!']\n", "[[]]\n", "{}\n", "rule = ", "[1]\n", "''\n",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_rule_loads_or_is_refused_with_its_line(pieces in prop::collection::vec(select(PIECES), 0..9)) {
        if let Err(problem) = from_repository_file(&pieces.concat()).try_load() {
            prop_assert!(problem.get_line().is_some(), "{problem}");
        }
    }

    #[test]
    fn any_text_in_a_rule_comes_back_as_text(text in r#"a[a-z语"'\\\n#=\[\]{} ，]{0,150}z"#, draft: bool) {
        let then = json!({"guidance": text});
        let json = json!({"name": "a", "sentence": text, "when": {"draft": draft}, "then": then});
        let written = Rule::from_json(&json, KeyScope::Repository).unwrap().to_toml();
        let read: Vec<_> = parse_repository_rules(written.as_bytes()).iter().map(Rule::to_json).collect();
        prop_assert_eq!(read, [json]);
    }
}
