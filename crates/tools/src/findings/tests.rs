use firstpass_types::Severity;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

const ROOT: &str = "/home/shop";

fn build_sarif(mut run: Value) -> String {
    run["tool"]["driver"]["name"] = json!("Lint");
    json!({"version": "2.1.0", "runs": [run]}).to_string()
}

fn build_result(location: Value, region: Value) -> Value {
    let physical_location = json!({"artifactLocation": location, "region": region});
    json!({"ruleId": "R1", "message": {"text": "Bad."}, "locations": [{"physicalLocation": physical_location}]})
}

fn build_diagnostic(path: &str, line: u32) -> Value {
    json!({"message": "Bad.", "location": {"path": path, "range": {"start": {"line": line}}}})
}

#[test]
fn every_way_to_name_a_file_leads_to_its_path() {
    for (location, path) in [
        (json!({"uri": "src/a%20b.py"}), "src/a b.py"),
        (json!({"uri": "./src\\a.py", "uriBaseId": "%SRCROOT%"}), "src/a.py"),
        (json!({"uri": "file:///home/shop/src/%E4%BB%B7.py"}), "src/价.py"),
        (json!({"uri": "file://localhost/home/shop/a.py"}), "a.py"),
        (json!({"uri": "file:/home/shop/lib/../a.py"}), "a.py"),
        (json!({"uri": "/home/shopping/a.py"}), "/home/shopping/a.py"),
        (json!({"uri": "file:///C:/shop/a.py"}), "/C:/shop/a.py"),
        (json!({"uri": "a.py", "uriBaseId": "SRC"}), "src/a.py"),
        (json!({"uri": "a.py", "uriBaseId": "CIRCLE"}), "a.py"),
        (json!({"index": 0}), "listed.py"),
    ] {
        let log = build_sarif(json!({
            "originalUriBaseIds": {
                "SRC": {"uri": "src/", "uriBaseId": "TOP"},
                "TOP": {"uri": "file:///home/shop/"},
                "CIRCLE": {"uri": "./", "uriBaseId": "CIRCLE"},
            },
            "artifacts": [{"location": {"uri": "listed.py"}}],
            "results": [build_result(location, json!({"startLine": 1}))],
        }));
        assert_eq!(parse_findings(&log, ROOT).unwrap()[0].path, path);
    }
}

#[test]
fn a_rule_supplies_what_its_result_leaves_out() {
    let rule = json!({
        "id": "R7", "defaultConfiguration": {"level": "note"},
        "properties": {"tags": ["external/cwe/cwe-089"]},
        "messageStrings": {"said": {"text": "`{0}` reaches a query."}},
    });
    let result = json!({"ruleIndex": 0, "message": {"id": "said", "arguments": ["name"]}});
    let log = build_sarif(json!({"tool": {"driver": {"rules": [rule]}}, "results": [result]}));
    let found = parse_findings(&log, ROOT).unwrap().remove(0);
    assert_eq!((&*found.rule, &*found.message), ("R7", "`name` reaches a query."));
    assert_eq!((found.severity, found.category), (Severity::Suggestion, Category::Security));
}

#[test]
fn ansi_codes_are_stripped_and_a_missing_message_defaults_to_the_rule() {
    for (message, read) in [(json!("\u{1b}[31mBad.\u{1b}[0m"), "Bad."), (json!(null), "R1")] {
        let line =
            json!({"message": message, "code": {"value": "R1"}, "location": {"path": "a.py"}});
        assert_eq!(parse_findings(&line.to_string(), ROOT).unwrap()[0].message, read);
    }
}

#[test]
fn passed_suppressed_and_absent_results_are_skipped() {
    for (key, value, count) in [
        ("kind", json!("pass"), 0),
        ("baselineState", json!("absent"), 0),
        ("suppressions", json!([{"kind": "inSource"}]), 0),
        ("suppressions", json!([{"kind": "external", "status": "rejected"}]), 1),
        ("suppressions", json!([]), 1),
    ] {
        let mut result = build_result(json!({"uri": "a.py"}), json!({"startLine": 1}));
        result[key] = value;
        assert_eq!(
            parse_findings(&build_sarif(json!({"results": [result]})), ROOT).unwrap().len(),
            count,
            "{key}"
        );
    }
}

#[test]
fn a_damaged_report_is_never_an_empty_one() {
    let failed =
        build_sarif(json!({"results": [], "invocations": [{"executionSuccessful": false}]}));
    let cut = format!("{}\n{{\"message\": \"Ba", build_diagnostic("a.py", 1));
    assert!(matches!(parse_findings(&failed, ROOT), Err(Error::Broken(_))));
    assert_eq!(
        parse_findings(&cut, ROOT),
        Err(Error::Broken("its JSON ends early at line 2".into()))
    );
    for other in ["All checks passed!", "[1]", "{\"message\": \"ok\"}", "{ not JSON"] {
        assert_eq!(parse_findings(other, ROOT), Err(Error::OtherFormat), "{other}");
    }
    let endless = read_findings(std::io::repeat(b' '), ROOT);
    assert_eq!(endless, Err(Error::Broken("it is over the limit of 32 MiB".into())));
}

#[test]
fn a_windows_file_with_log_lines_reads_like_a_clean_one() {
    let line = build_diagnostic("a.py", 3);
    let text = format!("\u{feff}Checking 1 file\r\n{line}\r\n\r\nFound 1 error.\r\n");
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        read_findings(bytes.as_slice(), ROOT).unwrap(),
        parse_findings(&line.to_string(), ROOT).unwrap()
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_three_formats_name_the_same_places(
        places in prop::collection::vec(("[a-c价 #]{1,4}(/[a-c]{1,3}){0,2}\\.py", 1..=u32::MAX), 0..5),
    ) {
        let places: Vec<(String, u32)> =
            places.into_iter().map(|(path, line)| (format!("x{path}"), line)).collect();
        let uri = |path: &str| format!("file://{ROOT}/{}", path.replace(' ', "%20").replace('#', "%23"));
        let results = places.iter().map(|(path, line)| build_result(json!({"uri": uri(path)}), json!({"startLine": line})));
        let diagnostics: Vec<Value> = places.iter().map(|(path, line)| build_diagnostic(path, *line)).collect();
        for text in [
            build_sarif(json!({"results": Vec::from_iter(results)})),
            format!("{:#}", json!({"diagnostics": diagnostics})),
            diagnostics.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"),
        ] {
            let found = parse_findings(&text, ROOT).unwrap().into_iter().map(|it| (it.path, it.lines.unwrap().0));
            prop_assert_eq!(&Vec::from_iter(found), &places);
        }
    }

    #[test]
    fn a_report_that_is_cut_is_refused_and_one_that_is_garbled_has_sound_lines(
        at in any::<prop::sample::Index>(),
        noise in "[-0-9{}\\[\\]\",:e.价]{0,4}",
    ) {
        let region = json!({"startLine": 12, "endLine": 14, "endColumn": 1});
        let log = build_sarif(json!({"results": [build_result(json!({"uri": "a.py"}), region)]}));
        let (before, after) = log.split_at(1 + at.index(log.len() - 1));
        prop_assert!(parse_findings(before, ROOT).is_err());
        for finding in parse_findings(&format!("{before}{noise}{after}"), ROOT).unwrap_or_default() {
            prop_assert!(finding.lines.is_none_or(|(first, last)| 0 < first && first <= last));
        }
    }
}
