//! Each file in `cases/` marks the lines that must match with `hit: RULE`, or `precise: RULE` if
//! the match may be shown unverified. Every other line is a near miss.

use std::collections::BTreeSet;

use firstpass_syntax::Rules;

fn collect_line_numbers(text: &str) -> BTreeSet<u32> {
    text.lines().zip(1..).map(|(_, number)| number).collect()
}

fn find_match_labels(path: &str, text: &str, added: &BTreeSet<u32>) -> BTreeSet<(u32, String)> {
    let label = |precise| if precise { "precise" } else { "hit" };
    let matches = Rules::built_in().find_matches(path, text, added).matches.into_iter();
    matches.map(|it| (it.start_line, format!("{}: {}", label(it.precise), it.rule))).collect()
}

fn assert_marked_matches(path: &str, text: &str, absent: &[&str]) {
    let expected: BTreeSet<(u32, String)> = (text.lines().zip(1..))
        .filter_map(|(line, number)| {
            let mark = &line[line.find("hit: ").or(line.find("precise: "))?..];
            // A mark that stands on a line of its own is for the line below.
            let is_alone = line.trim_start().starts_with(['#', '/']);
            Some((number + u32::from(is_alone), mark.to_owned()))
        })
        .collect();
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let actual = find_match_labels(path, &text, &collect_line_numbers(&text));
        let missed: Vec<_> = expected.difference(&actual).collect();
        let unexpected: Vec<_> = actual.difference(&expected).collect();
        assert!(actual == expected, "{path}: missed {missed:?}, unexpected {unexpected:?}");
    }
    for (line, mark) in &expected {
        let alone = find_match_labels(path, text, &BTreeSet::from([*line]));
        assert!(alone.contains(&(*line, mark.clone())), "{path}:{line} holds no trigger");
    }
    for name in Rules::built_in().list_names() {
        let is_covered = expected.iter().any(|(_, mark)| mark.ends_with(&name));
        assert_eq!(is_covered, !absent.contains(&name.as_str()), "{path}: {name}");
    }
}

#[test]
fn python() {
    assert_marked_matches("app/views.py", include_str!("cases/python.txt"), &[]);
}

#[test]
fn java() {
    assert_marked_matches(
        "src/main/java/com/example/App.java",
        include_str!("cases/java.txt"),
        &[],
    );
}

#[test]
fn go() {
    assert_marked_matches(
        "app.go",
        include_str!("cases/go.txt"),
        &["eval", "unsafe-deserialisation"],
    );
}

#[test]
fn javascript_and_typescript() {
    for path in ["app.js", "app.ts", "app.tsx"] {
        assert_marked_matches(path, include_str!("cases/javascript.txt"), &[]);
    }
}

#[test]
fn test_code_is_never_precise() {
    let text = "requests.get(url, verify=False)\n";
    let is_precise = |path| {
        Rules::built_in().find_matches(path, text, &collect_line_numbers(text)).matches[0].precise
    };
    for path in ["tests/a.py", "pkg/test_a.py", "a_test.py", "conftest.py", "examples/a.py"] {
        assert!(!is_precise(path), "{path}");
    }
    for path in ["latest.py", "contest/a.py", "src/attestation.py"] {
        assert!(is_precise(path), "{path}");
    }
}

#[test]
fn a_line_added_inside_a_callback_does_not_match_the_enclosing_call() {
    let text = "const { exec } = require('child_process');
exec(`ls ${folder}`, (error, out) => {
  const lines = out.split('\\n');
  log(`${lines.length} from exec`);
  done(lines);
});
";
    assert!(find_match_labels("a.js", text, &BTreeSet::from([4])).is_empty());
    let matches = Rules::built_in().find_matches("a.js", text, &BTreeSet::from([2])).matches;
    assert_eq!((matches[0].start_line, matches[0].end_line), (2, 2));
}

#[test]
fn a_yaml_library_that_is_safe_by_default_is_not_precise() {
    let text = "from ruamel.yaml import YAML\nyaml = YAML()\nyaml.load(text)\n";
    assert_eq!(
        find_match_labels("a.py", text, &[3].into()),
        [(3, "hit: unsafe-deserialisation".into())].into()
    );
}

#[test]
fn emptying_a_handler_counts() {
    let text = "try:\n    save()\nexcept Exception:\n    pass\n";
    assert_eq!(find_match_labels("a.py", text, &BTreeSet::from([4])).len(), 1);
    assert!(find_match_labels("a.py", text, &BTreeSet::from([2])).is_empty());
}

#[test]
fn the_script_of_a_component_is_checked() {
    let text = "<p>eval(a)</p>\n<script>\n  eval(location.hash);\n</script>\n";
    assert_eq!(
        find_match_labels("A.svelte", text, &collect_line_numbers(text)),
        [(3, "precise: eval".into())].into()
    );
}
