//! Fuzzes imported files: linter findings, lessons, eval cases and rule files.

use std::collections::BTreeSet;

use firstpass_checks::SecretScanner;
use firstpass_review::lessons::{self, MAX_TITLE_CHARS};
use firstpass_syntax::Rules;
use firstpass_tools::findings;

use crate::write_temp_file;

const SOURCES: [(&str, &str); 2] = [
    ("src/a.py", "def größe(a):\n    print(a, '語')\n    return eval(a) + 1\n"),
    ("src/a.js", "function f(aB) {\n  console.log(aB, 'é');\n  return [];\n}\n"),
];

pub fn run_target(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    fuzz_findings(input)
        | fuzz_lessons(&text)
        | fuzz_eval_cases(&text)
        | fuzz_team_rules(&text)
        | fuzz_secret_rules(&text)
}

fn fuzz_findings(input: &[u8]) -> bool {
    let findings = findings::read_findings(input, "/checkout").unwrap_or_default();
    for finding in &findings {
        assert!(!finding.message.is_empty() && finding.message.len() <= 4_000, "{finding:?}");
        assert!(finding.lines.is_none_or(|(first, last)| (1..=last).contains(&first)));
        assert!(!finding.path.contains('\\') && !finding.path.starts_with("/checkout/"));
    }
    !findings.is_empty()
}

fn fuzz_lessons(text: &str) -> bool {
    let Ok(read) = lessons::parse_lessons_file(text) else { return false };
    let mut normalized: Vec<_> =
        read.into_iter().map(|it| it.into_normalized(str::to_owned)).collect();
    for lesson in &normalized {
        assert!(!lesson.id.is_empty() && lesson.title.chars().count() <= MAX_TITLE_CHARS);
        assert!(!lesson.title.contains('\n') && !lesson.reason.contains('\n'));
    }
    normalized.sort_by_key(|lesson| (lesson.path.clone(), lesson.id.clone()));
    assert_eq!(
        lessons::parse_lessons_file(&lessons::serialize_lessons(normalized.clone())).as_ref(),
        Ok(&normalized)
    );
    !normalized.is_empty()
}

fn fuzz_eval_cases(text: &str) -> bool {
    // Every case has this key, and writing a temporary file for every input would be slow.
    if !text.contains("expected") {
        return false;
    }
    let Ok(cases) = firstpass_eval::read_cases(write_temp_file(text.as_bytes()).path()) else {
        return false;
    };
    let mut ids = BTreeSet::new();
    for case in &cases {
        assert!(ids.insert(&case.id) && !case.id.contains(['/', '\\']) && case.id != "..");
        let mut locations = case.labels.iter().map(|label| &label.place);
        assert!(locations.all(|location| (1..=location.end_line).contains(&location.start_line)));
    }
    true
}

fn fuzz_team_rules(text: &str) -> bool {
    let mut rules = Rules::built_in();
    let built_in = rules.list_names();
    if rules.add_yaml("rules.yml", text).is_err() || rules.list_names() == built_in {
        assert_eq!(rules.list_names(), built_in, "a file that is refused adds nothing");
        return false;
    }
    for (path, source) in SOURCES {
        for found in rules.find_matches(path, source, &BTreeSet::from([1, 2, 3])).matches {
            assert!((1..=found.end_line).contains(&found.start_line) && found.end_line <= 5);
            assert!(rules.list_names().contains(&found.rule));
        }
    }
    true
}

fn fuzz_secret_rules(text: &str) -> bool {
    // The built-in rules are slow to set up.
    if !text.contains("[[rules]]") {
        return false;
    }
    let mut secrets = SecretScanner::with_built_in_rules();
    let is_accepted = secrets.add_rules(text).is_ok();
    for (path, source) in SOURCES {
        assert_eq!(secrets.mask(path, source).lines().count(), source.lines().count());
    }
    is_accepted
}
