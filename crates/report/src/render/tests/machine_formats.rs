use serde_json::{Value, json};

use super::{build_clean_report, build_report_with_text, derive_report, load_sample_report};
use crate::Report;
use crate::render;

fn parse_json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn render_sarif_run(report: &Report) -> Value {
    parse_json(&render::render_sarif(report))["runs"][0].take()
}

fn render_diagnostics(report: &Report) -> Vec<Value> {
    render::render_rdjsonl(report).lines().map(parse_json).collect()
}

#[test]
fn json_keeps_every_value_and_is_safe_to_print() {
    let report = build_report_with_text("\u{1b}[2J\u{9b}\u{202e}\u{e0041}\r\n密");
    assert_eq!(serde_json::from_str::<Report>(&render::render_json(&report)).unwrap(), report);
    for format in
        [render::render_json, render::render_sarif, render::render_gitlab, render::render_rdjsonl]
    {
        assert!(!format(&report).contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{e0041}', '\r']));
    }
}

#[test]
fn sarif_has_what_code_scanning_needs() {
    let run = render_sarif_run(&load_sample_report());
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let results = run["results"].as_array().unwrap();
    assert!(results.iter().all(|it| rules.iter().any(|rule| rule["id"] == it["ruleId"])));
    assert_eq!(rules[1]["properties"]["security-severity"], "8.0");
    assert_eq!(results[0]["level"], "error");
    assert_eq!(results[0]["partialFingerprints"]["primaryLocationLineHash"], "a1");
    let replacement = &results[0]["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(replacement["deletedRegion"], json!({ "startLine": 12, "endLine": 12 }));
    let location = &results[1]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "shop/my%20cart.py");
    assert_eq!(
        (&results[2]["ruleId"], &results[2]["level"]),
        (&json!("unconfirmed/security"), &json!("note"))
    );
}

#[test]
fn sarif_text_makes_no_link() {
    let result = &render_sarif_run(&build_report_with_text("[a](https://b.test)"))["results"][0];
    assert!(result["message"]["text"].as_str().unwrap().starts_with("\\[a\\](https"));
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "%5Ba%5D%28https%3A//b.test%29");
}

#[test]
fn a_clean_review_is_empty_and_an_incomplete_one_is_not() {
    assert_eq!(render_sarif_run(&build_clean_report())["results"], json!([]));
    assert_eq!(
        render_sarif_run(&build_clean_report())["invocations"][0]["executionSuccessful"],
        true
    );
    assert_eq!(
        (
            render::render_gitlab(&build_clean_report()),
            render::render_rdjsonl(&build_clean_report())
        ),
        ("[]\n".into(), "".into())
    );

    let report = derive_report(load_sample_report(), |parts| {
        parts.findings.clear();
        parts.unconfirmed.clear();
    });
    let invocation = &render_sarif_run(&report)["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(invocation["toolExecutionNotifications"][0]["level"], "error");
    for entry in [&parse_json(&render::render_gitlab(&report))[0], &render_diagnostics(&report)[0]]
    {
        assert_eq!(entry["location"]["path"], "shop/tax.py");
        let text = entry.to_string();
        assert!(text.contains("The review is incomplete") && text.contains("could not be read"));
    }
}

#[test]
fn the_cause_of_a_failed_file_is_said_once() {
    let report = derive_report(load_sample_report(), |parts| {
        parts.failures = vec!["the key was refused".into()];
        let failed = parts.files.iter_mut().find(|file| file.path == "shop/tax.py").unwrap();
        failed.reason = Some("the key was refused".into());
    });
    for text in [render::render_gitlab(&report), render::render_rdjsonl(&report)] {
        assert_eq!(text.matches("the key was refused").count(), 1, "{text}");
    }
}

#[test]
fn removed_code_is_not_placed_on_an_unrelated_new_line() {
    let report = derive_report(load_sample_report(), |parts| {
        parts.complete = true;
        parts.findings[1].suggestion = Some("if not items:".into());
    });
    let entry = &parse_json(&render::render_gitlab(&report))[1];
    assert_eq!(entry["location"]["lines"]["begin"], 1);
    assert!(entry["description"].as_str().unwrap().contains("in removed code, at old line 99"));
    let diagnostic = &render_diagnostics(&report)[1];
    assert_eq!(diagnostic["location"], json!({ "path": "shop/my cart.py" }));
    assert!(
        diagnostic["suggestions"].is_null()
            && render_sarif_run(&report)["results"][1]["fixes"].is_null()
    );
}

#[test]
fn a_diagnostic_fits_the_line_that_reviewdog_reads() {
    let report = derive_report(load_sample_report(), |parts| parts.complete = true);
    assert_eq!(render_diagnostics(&report)[0]["suggestions"][0]["range"]["end"]["line"], 12);
    for filler in ["\u{1}", "\\", "密"] {
        let report = derive_report(report.clone(), |parts| {
            let (finding, long) = (&mut parts.findings[0], filler.repeat(100_000));
            [finding.title, finding.explanation, finding.fix] = [(); 3].map(|()| long.clone());
            finding.suggestion = Some(long);
        });
        assert!(render::render_rdjsonl(&report).lines().all(|line| line.len() < 64 * 1024));
        assert!(render_diagnostics(&report)[0]["suggestions"].is_null());
    }
}
