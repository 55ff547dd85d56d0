use firstpass_testkit::model::FakeModel;
use serde_json::{Value, json};

use crate::fixture::{
    Fixture, answer_request, assert_contains, build_label, generate_numbered_lines, get_counts,
};

fn format_diagnostic(line: u32, message: &str) -> String {
    let location = json!({ "path": "./steps.py", "range": { "start": { "line": line } } });
    json!({ "message": message, "location": location }).to_string() + "\n"
}

fn build_sarif_result(line: u32, message: &str) -> Value {
    json!({ "message": { "text": message }, "locations": [{ "physicalLocation": {
        "artifactLocation": { "uri": "file:///build/app/%73teps.py" }, "region": { "startLine": line },
    }}]})
}

#[test]
fn rdjsonl_and_sarif_score_alike_one_to_one_and_within_three_lines() {
    let model = FakeModel::start(answer_request);
    let fixture = Fixture::new().with_model(&model);
    let found = [(10, "fault-10"), (11, "fault-10 again"), (23, "near"), (34, "too far")];
    fixture.write_file(
        "lines/guilty.rdjsonl",
        found.map(|(line, text)| format_diagnostic(line, text)).concat(),
    );
    fixture.write_file("lines/innocent.rdjsonl", "");
    let mut results = found.map(|(line, text)| build_sarif_result(line, text)).to_vec();
    results.push(build_sarif_result(50, "fault-50"));
    results[4]["suppressions"] = json!([{ "kind": "inSource" }]);
    fixture
        .write_file("logs/guilty.sarif", json!({ "runs": [{ "results": results }] }).to_string());
    fixture.write_file("logs/innocent.sarif", r#"{"runs": [{"results": []}]}"#);
    for directory in ["lines", "logs"] {
        let figures = fixture.get_metrics(&["--findings", directory], 0);
        assert_eq!(get_counts(&figures["by_place"]["all"]), [2, 5, 2, 4]);
        assert_eq!(get_counts(&figures["by_meaning"]["all"]), [1, 5, 1, 4]);
        assert_eq!([&figures["clean_findings"], &figures["clean_cases"]], [0, 1]);
    }
    assert!(model.list_requests().iter().all(|seen| seen.role == "judge"));
}

#[test]
fn a_missing_invalid_or_failed_report_does_not_count_as_zero_findings() {
    let fixture = Fixture::new();
    let failed = r#"{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}"#;
    for (file, text, cause) in [
        ("a/other.rdjsonl", "", "there is no innocent.rdjsonl"),
        ("b/innocent.rdjsonl", "\n{}", "line 2: it has no `message`"),
        ("c/innocent.sarif", "{}", "it has no `runs`"),
        ("d/innocent.sarif", failed, "its run failed"),
    ] {
        fixture.write_file(file, text);
        let figures = fixture.get_metrics(&["--findings", &file[..1], "--only", "inno*"], 3);
        assert_contains(figures["gaps"][0]["cause"].as_str().unwrap(), cause);
        assert_eq!(figures["clean_cases"], 0);
    }
}

#[test]
fn a_finding_where_lines_were_removed_matches_their_label() {
    let mut fixture = Fixture::empty();
    fixture.repo.write_file("steps.py", generate_numbered_lines("step", 1..=60));
    let base = fixture.repo.create_commit("Start");
    fixture.repo.write_file(
        "steps.py",
        generate_numbered_lines("step", (21..=60).filter(|line| *line != 50)),
    );
    let head = fixture.repo.create_commit("Remove");
    fixture.add_case("one", &base, &head, &[build_label("steps.py", "old", 50)]);
    for (line, found) in [(30, 1), (50, 0)] {
        fixture.write_file("tool/one.rdjsonl", format_diagnostic(line, "Gone"));
        let figures = fixture.get_metrics(&["--findings", "tool"], 0);
        assert_eq!(get_counts(&figures["by_place"]["all"]), [found, 1, found, 1]);
    }
}
