use std::collections::BTreeSet;

use firstpass_syntax::{CustomRule, RuleMatch, Rules};

fn load_rules(yaml: &str) -> Rules {
    let mut rules = Rules::built_in();
    rules.add_yaml("team.yml", yaml).expect("the rules are valid");
    rules
}

fn find_match_lines(rules: &Rules, path: &str, text: &str) -> Vec<u32> {
    rules
        .find_matches(path, text, &(1..100).collect())
        .matches
        .iter()
        .map(|it| it.start_line)
        .collect()
}

fn get_load_error(yaml: &str) -> String {
    let mut rules = Rules::built_in();
    let error = rules.add_yaml("team.yml", yaml).expect_err("the rules are wrong").to_string();
    assert_eq!(rules.list_names(), Rules::built_in().list_names(), "a refused file adds nothing");
    error
}

#[test]
fn the_documented_example_works() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/structural-checks.md");
    let page = std::fs::read_to_string(path).unwrap();
    let yaml = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let rules = load_rules(yaml);
    let text = "requests.get(url)\nrequests.get(url, timeout=3)\nrequests.Session()\n";
    let custom = CustomRule {
        message: "requests.get can wait forever".into(),
        note: Some("Pass `timeout=`.".into()),
        severity: "warning".into(),
        category: Some("logic".into()),
    };
    let rule = "request-without-timeout".to_owned();
    assert_eq!(
        rules.find_matches("src/api/a.py", text, &(1..=3).collect()).matches,
        [RuleMatch { rule, start_line: 1, end_line: 1, precise: true, custom: Some(custom) }]
    );
    assert!(find_match_lines(&rules, "tools/a.py", text).is_empty());
    assert!(find_match_lines(&rules, "src/legacy/a.py", text).is_empty());
    assert_eq!(rules.list_names().last().unwrap(), "request-without-timeout");
}

#[test]
fn patterns_work_in_every_language_and_documents_may_share_an_id() {
    let cases = [
        ("python", "a.py", "old($A)", "old(1)"),
        ("Java", "A.java", "old($A)", "class A { void f() { old(1); } }"),
        ("go", "a.go", "old($A, $$$)", "func f() { old(1, 2) }"),
        ("ts", "a.ts", "old($A)", "old(1)"),
        ("Tsx", "a.tsx", "<Old $$$ />", "<Old a='1' />"),
        ("JavaScript", "a.js", "old($$$ALL)", "old(1, 2)"),
        ("rust", "a.rs", "$A.old()", "fn f() { a.old(); }"),
        ("c", "a.c", "old($A);", "void f() { old(1); }"),
        ("Cpp", "a.cc", "$A.old()", "void f() { a.old(); }"),
        ("CSharp", "a.cs", "$A.Old()", "class A { void F() { a.Old(); } }"),
        ("ruby", "a.rb", "old($A)", "old(1)"),
        ("php", "a.php", "old($this, $A)", "<?php old($this, $b);"),
    ];
    let documents = cases.map(|(language, _, pattern, _)| {
        format!("id: old\nlanguage: {language}\nrule:\n  pattern: '{pattern}'\n")
    });
    let rules = load_rules(&documents.join("---\n").replace('\n', "\r\n"));
    for (_, path, _, text) in cases {
        assert_eq!(find_match_lines(&rules, path, text), [1], "{path}");
        assert!(find_match_lines(&rules, path, &text.replace("ld", "ther")).is_empty(), "{path}");
    }
    assert_eq!(rules.list_names().len(), Rules::built_in().list_names().len() + 1);
}

#[test]
fn a_big_node_matches_only_by_its_head() {
    let rules = load_rules("id: any\nlanguage: python\nrule: {kind: function_definition}");
    let text = "def f(\n    a,\n):\n    one()\n    two()\n";
    let find = |line| rules.find_matches("a.py", text, &BTreeSet::from([line])).matches;
    assert_eq!((find(2)[0].start_line, find(2)[0].end_line), (1, 3));
    assert!(find(4).is_empty());
}

#[test]
fn a_rule_that_is_off_matches_nothing() {
    let rules = load_rules("id: any\nlanguage: python\nseverity: off\nrule: {kind: call}");
    assert!(find_match_lines(&rules, "a.py", "f()").is_empty());
}

#[test]
fn a_recursive_rule_handles_deeply_nested_code() {
    let rules =
        load_rules("id: a\nlanguage: js\nrule: {kind: array, has: {kind: number, stopBy: end}}");
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(find_match_lines(&rules, "a.js", &nested(190)), [1]);
    assert!(find_match_lines(&rules, "a.js", &nested(50_000)).is_empty());
}

#[test]
fn a_rule_that_would_overflow_or_never_end_is_refused() {
    let using = |utils: &str| format!("rule: {{kind: call, matches: u0}}\nutils: {{{utils}}}");
    let chain: String = (0..5_000).map(|n| format!("u{n}: {{matches: u{}}}, ", n + 1)).collect();
    let doubling = |n| format!("u{n}: {{any: [{{matches: u{0}}}, {{matches: u{0}}}]}}, ", n + 1);
    let doubling: String = (0..60).map(doubling).collect();
    let selector = format!("{{kind: '{}call'}}", ":not(".repeat(50_000));
    let rewriting = |transform: &str| {
        format!(
            "rule: {{pattern: f($A)}}\ntransform: {{B: {transform}}}\nrewriters:
- {{id: r, rule: {{pattern: $A, kind: identifier}}, transform: {{C: {transform}}}, fix: $C}}"
        )
    };
    for (rest, cause) in [
        (using("u0: {inside: {matches: u1}}, u1: {has: {matches: u0}}"), "is cyclic"),
        (using("u0: {has: {matches: u0, stopBy: end}}"), "`u0` is cyclic"),
        (using(&format!("{doubling}u60: {{kind: call}}")), "over 1000 parts"),
        (format!("rule: {{pattern: '{}x'}}", "-".repeat(50_000)), "200 levels"),
        (format!("rule: {{kind: call}}\nfix: {{template: x, expandEnd: {selector}}}"), "500 bytes"),
        (using("u0: {nthChild: {position: 1, ofRule: {matches: u0}}}"), "cyclic"),
        (using("u0: {follows: {kind: call, stopBy: {matches: u0}}}"), "cyclic"),
        (using(&format!("{chain}u5000: {{kind: call}}")), "over 100 utils"),
        (rewriting("{rewrite: {source: $A, rewriters: [r]}}"), "`rewrite` itself"),
        (rewriting("'rewrite($A, rewriters=[r])'"), "`rewrite` itself"),
        (using("u0: {nthChild: 99999 999999n+1}"), "6 digits"),
        (using("u0: {nthChild: {position: n-2147483647}}"), "6 digits"),
        (using(&format!("u0: {selector}")), "500 bytes"),
    ] {
        let error = get_load_error(&format!("id: bad\nlanguage: python\n{rest}"));
        assert!(error.contains(cause), "{error}");
    }
    let found = |rest: &str| {
        find_match_lines(&load_rules(&format!("id: a\nlanguage: python\n{rest}")), "a.py", "f()")
    };
    assert_eq!(found(&using("u0: {any: [{matches: u1}, {matches: u1}]}, u1: {kind: call}")), [1]);
    assert!(found(&format!("rule: {{pattern: '{}x'}}", "-".repeat(190))).is_empty());
}

#[test]
fn a_mistake_names_the_file_the_rule_and_the_cause() {
    let good = "id: good\nlanguage: go\nrule: {kind: block}\n---\nid: bad\n";
    for (rest, cause) in [
        ("language: cobol\nrule: {kind: call}", "no grammar for `cobol`"),
        ("language: python\nrule: {kind: calll}", "calll"),
        ("language: python\nrule: {kind: call, regex: '('}", "regex"),
        ("language: python\nrule: {matches: nowhere}", "nowhere"),
        ("language: python\nrule: {regex: a}", "`kind`"),
        ("language: python\nrule: {kind: call}\nmesage: a", "mesage"),
        ("language: python\nrule: {kind: call}\nfiles: ['a[']", "a["),
        ("language: python\nrule: {kind: call}\nfiles: 3", "line 8"),
        ("language: python\nrule: {matches: a}\nutils: {a: {matches: a}}", "cyclic"),
        ("language: python", "rule"),
    ] {
        let error = get_load_error(&format!("{good}{rest}"));
        assert!(error.starts_with("team.yml: rule `bad`: ") && error.contains(cause), "{error}");
    }
    let rule = "language: go\nrule: {kind: block}\n";
    assert!(get_load_error(rule).contains("no `id`"));
    assert!(get_load_error(&format!("id: eval\n{rule}")).contains("built-in"));
    assert!(
        get_load_error(&format!("id: a\n{rule}---\nid: a\n{rule}")).contains("has this id already")
    );
    let misspelt = get_load_error("id: a\nlanguage: go\nrule: {knid: block}\n");
    assert_eq!(misspelt.matches("unknown field `knid`").count(), 1, "{misspelt}");
    assert!(misspelt.contains("line 3"), "{misspelt}");
    assert!(get_load_error("a: [").starts_with("team.yml: "));
    assert!(get_load_error(&"#".repeat(2 << 20)).contains("1 MiB"));
}
