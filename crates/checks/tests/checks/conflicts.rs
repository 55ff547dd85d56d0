use firstpass_types::Severity::{Blocker, Suggestion};

use crate::support::*;

const CONFLICT: &str = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n";

#[test]
fn a_conflict_is_one_finding_over_its_lines() {
    let hits = run_checks(&build_added_file("a.c", &format!("x\n{CONFLICT}{CONFLICT}")), None);
    let locations: Vec<_> =
        hits.iter().map(|it| (it.start_line, it.end_line, it.severity)).collect();
    assert_eq!(locations, [(2, 6, Blocker), (7, 11, Blocker)]);
    assert_eq!(collect_severities("a.c", "x\n>>>>>>> topic"), [Blocker]);
}

#[test]
fn look_alikes_are_not_conflicts() {
    for text in [
        "Heading\n=======\n",
        "Heading\n<<<<<<<\n",
        ">>>>>>> > deep quote",
        "<<<<<<<< eight",
        "  <<<<<<< HEAD",
        "<<<<<<< SEARCH\n=======\n>>>>>>> REPLACE",
    ] {
        assert_eq!(collect_severities("a.rst", text), [], "{text}");
    }
    assert_eq!(
        run_checks(&build_diff("a.c", 1, ["-<<<<<<< HEAD", " >>>>>>> topic", "+x"]), None),
        []
    );
}

#[test]
fn markers_shown_on_purpose_are_only_suggestions() {
    assert_eq!(
        collect_severities("guide.md", &format!("```\n{CONFLICT}```\n{CONFLICT}")),
        [Suggestion, Blocker]
    );
    assert_eq!(
        collect_severities("test_a.py", &format!("s = '''\n{CONFLICT}'''\n{CONFLICT}")),
        [Suggestion, Blocker]
    );
    assert_eq!(collect_severities("testdata/merge.txt", CONFLICT), [Suggestion]);
}
