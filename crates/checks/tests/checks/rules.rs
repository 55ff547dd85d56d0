use firstpass_checks::{MASK, SecretScanner, check_file};
use firstpass_types::Locale;

use crate::support::*;

const RULES: &str = r#"
title = "Ours"
[[rules]]
id = "acme"
description = "Acme pass"
regex = '''acme (\d+) ([a-z0-9]{6})'''
secretGroup = 2
entropy = 1.5
keywords = ["ACME"]
[[rules.allowlists]]
paths = ['''^legacy/''']

[[rules]]
id = "bytes"
regex = '''pin:(.)'''
"#;

#[test]
fn a_teams_rule_masks_and_reports() {
    let mut secrets = SecretScanner::with_built_in_rules();
    secrets.add_rules(RULES).unwrap();
    assert_eq!(
        secrets.mask("", "acme 1 k3j9x2, acme 1 aaaaaa"),
        format!("acme 1 {MASK}, acme 1 aaaaaa")
    );
    assert_eq!(secrets.mask("", "pin:密码"), format!("pin:{MASK}码"));
    let hits = |path| {
        check_file(&secrets, &build_added_file(path, "acme 1 k3j9x2"), None, None, Locale::English)
    };
    assert_eq!(hits("a.c")[0].title, "Hard-coded secret: Acme pass");
    assert_eq!(hits("legacy/a.c"), []);
    assert!(secrets.mask("legacy/a.c", "acme 1 k3j9x2").contains(MASK));
}

#[test]
fn bad_rules_are_refused_whole_with_the_reason() {
    let mut secrets = SecretScanner::with_built_in_rules();
    for (toml, reason) in [
        ("[[rules]\n".into(), "line 1"),
        ("[[rule]]\nid = 'a'".into(), "no secret rules"),
        (format!("{RULES}[[rules]]\nid = 'open'\nregex = '('"), "`open` has a pattern"),
        (RULES.replace("Group = 2", "Group = 3"), "`secretGroup` 3"),
    ] {
        let error = secrets.add_rules(&toml).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert_eq!(secrets.mask("", "acme 1 k3j9x2"), "acme 1 k3j9x2");
}
