use firstpass_testkit::model::FakeModel;
use serde_json::json;

use crate::fixture::{Fixture, answer_request, assert_contains, build_label};

#[test]
fn a_bad_case_is_refused_with_its_line() {
    let mut fixture = Fixture::new();
    let good = fixture.cases[1].clone();
    for (key, value, error_message) in [
        ("id", json!("guilty"), "the id `guilty` is used twice"),
        ("id", json!("a/b"), "an `id` has only"),
        ("repo", json!("team/.."), "`repo` must look like"),
        ("head", json!("trunk"), "`base` and `head` must be full commit ids"),
        ("base_dir", json!("here"), "give either"),
        ("expected", json!(null), "invalid type"),
        ("expected", json!([build_label("a.py", "new", 0)]), "a.py:0 is not a valid line range"),
    ] {
        fixture.cases[1] = good.clone();
        fixture.cases[1][key] = value;
        let outcome = fixture.run_eval(&[]);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.stderr, &format!("cases.jsonl:2: {error_message}"));
    }
}

#[test]
fn wrong_usage_is_refused_before_any_call() {
    let model = FakeModel::start(answer_request);
    let fixture = Fixture::new().with_model(&model);
    for (args, error_message) in [
        (&["--only", "guilty", "--only", "typo"][..], "no case has an id like `typo`"),
        (&["--source", "typo"], "no case has the source `typo`"),
        (&["--only", "guilty", "--source", "clean"], "no case has such an id and source"),
        (&["--output", "no/run.json"], "cannot write"),
        (&["--findings", "typo"], "typo is not a directory"),
        (&["--fail-on", "blocker"], "no meaning"),
        (&["--jobs", "0"], "--jobs"),
    ] {
        let outcome = fixture.run_eval(args);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.stderr, error_message);
    }
    assert!(model.list_requests().is_empty());
}

#[test]
fn a_case_file_reads_the_same_as_utf_16_with_crlf() {
    let fixture = Fixture::new();
    let text = format!("\u{feff}{}\r\n\r\n", fixture.cases[0]);
    fixture.write_file(
        "wide.jsonl",
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let outcome = fixture.run_command(&["wide.jsonl", "--clones", "clones", "--plan"]);
    assert_contains(&outcome.stdout, "Labelled lines in a prompt 5/5 100.0%");
}
