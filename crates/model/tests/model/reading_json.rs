use firstpass_model::{ParsedJson, read_json};
use proptest::prelude::*;
use serde_json::Value;

use crate::*;

const ANSWER: &str = r#"{"summary": "ok", "findings": [{"quote": "a } </think> ```"}]}"#;

fn parse_first_json(text: &str) -> ParsedJson {
    read_json(text).into_iter().next().ok_or(text).unwrap()
}

#[test]
fn the_answer_is_found_among_whatever_surrounds_it() {
    let value: Value = serde_json::from_str(ANSWER).unwrap();
    for frame in [
        "\u{feff}@\r\n",
        "```json\n@\n```",
        "Here it is: @ Hope that helps {really}.",
        "In `if (x) {` and a[0], {a: b, and [see 1]:\n```\n@\n```\nAlso }",
        "The dict {\"a\": 1 is never closed. @",
        "With none I would say {\"findings\": []}, but:\n@",
        "@\nHad there been none: {\"findings\": []}",
        "The `<think>` tag is stripped.\n@\nSo is `</think>`.",
        "<think>Maybe {\"a\": \"unclosed</think>@",
        "Maybe {\"a\": \"unclosed\n</think>\n\n@",
        "[THINK]{\"a\": 1}[/THINK]@",
    ] {
        let expected = ParsedJson { value: value.clone(), repaired: false, truncated: false };
        assert_eq!(parse_first_json(&frame.replace('@', ANSWER)), expected, "{frame}");
    }
}

#[test]
fn nothing_else_passes_for_an_answer() {
    for text in [
        "",
        "Looks good to me!",
        "It returns [] or {} for [1, 2].\n- [ ] check",
        "x = [\n]",
        "[",
        "[{\"path\": \"a",
        "{\"summ",
        "<think>{\"findings\": []}",
        "<think>It ends at `</think>`, so {\"findings\": []}",
        "<think>{\"findings\": []}</think>I cannot tell.",
        "{\"findings\": []}\n</think>\nI cannot tell.",
        "{\"findings\": [{\"a\": 1}, oops, {\"b\": 2}], \"more\": [{\"c\": 3}]}",
        "{\"findings\": [{\"path\": \"a\", \"path\": \"b\"},]}",
    ] {
        assert_eq!(read_json(text), [], "{text}");
    }
    for text in ["[]", "<think>hm</think> []", "None:\n```json\n[]\n```"] {
        assert_eq!(parse_first_json(text).value, json!([]));
    }
}

#[test]
fn malformed_json_is_repaired_without_changing_quoted_code() {
    for (text, value) in [
        ("{\"q\": \"a\n\tb\"}", json!({ "q": "a\n\tb" })),
        (r#"{"q": "\d+\.\b \u00e9\ud83e\udd80 \u12"}"#, json!({ "q": r"\d+\.\b é🦀 \u12" })),
        (
            r#"{"q": "f("a", "b") + d["k"]", "n": 1}"#,
            json!({ "q": r#"f("a", "b") + d["k"]"#, "n": 1 }),
        ),
        (r#"{"q": "go to "//host" now"}"#, json!({ "q": r#"go to "//host" now"# })),
        ("{'a': 'it's', b: None, 'c': True,}", json!({ "a": "it's", "b": null, "c": true })),
        ("{\"a\": \"x\", // why\n /* so */ \"b\": [1, 2,],}", json!({ "a": "x", "b": [1, 2] })),
        (
            "[{\"a\": \"x\"\n\"b\": 12-14} {\"a\": 2}]",
            json!([{ "a": "x", "b": "12-14" }, { "a": 2 }]),
        ),
        ("{\"q\": \"drops </think> tags\",}", json!({ "q": "drops </think> tags" })),
    ] {
        assert_eq!(
            parse_first_json(text),
            ParsedJson { value, repaired: true, truncated: false },
            "{text}"
        );
    }
}

#[test]
fn a_fence_ends_an_unfinished_answer() {
    let json = parse_first_json("```json\n{\"findings\": [{\"a\": 1}, {\"a\": 2\n```\nDone.");
    assert_eq!((json.value, json.truncated), (json!({ "findings": [{ "a": 1 }] }), true));
}

#[test]
fn floods_of_brackets_end_without_an_answer() {
    for unit in ["[", "{", "{\"a\":", "{'", "[/*", "<think>", "{a:\"\n</think>\n["] {
        assert_eq!(read_json(&unit.repeat(20_000)), [], "{unit}");
    }
    assert_eq!(read_json(&"{\"a\": 1} ".repeat(1000)).len(), 32);
}

#[test]
fn the_scan_stops_after_too_many_failed_parses() {
    let after = |count: usize| read_json(&format!("{}\n{{\"a\": 1}}", "[x] ".repeat(count)));
    assert_eq!(after(20_000).len(), 1);
    assert_eq!(after(20_001), []);
}

fn generate_findings() -> impl Strategy<Value = Vec<Value>> {
    let text = r#"[a-c {}\[\]:,'"\\\n`é🦀/]{0,12}"#;
    let finding = (text, any::<u16>(), prop::collection::vec(text, 0..3))
        .prop_map(|(quote, line, more)| json!({ "quote": quote, "more": more, "line": line }));
    prop::collection::vec(finding, 1..4)
}

proptest! {
    #![proptest_config(build_seeded_config())]

    #[test]
    fn any_text_is_survived(text in r#"([{}\[\]"':,\\/*`\n u1é🦀-]|</?think>|```|null){0,60}"#) {
        for json in read_json(&text) {
            prop_assert!(json.value.is_object() || json.value.is_array());
        }
    }

    #[test]
    fn a_trailing_comma_changes_no_value(findings in generate_findings()) {
        let whole = json!({ "findings": findings });
        let text = whole.to_string();
        prop_assert_eq!(parse_first_json(&format!("{},}}", &text[..text.len() - 1])).value, whole);
    }

    #[test]
    fn a_cut_answer_keeps_exactly_its_complete_findings(findings in generate_findings()) {
        let mut text = r#"{"summary": "s", "findings": ["#.to_owned();
        let start = text.len();
        let mut ends = Vec::new();
        for finding in &findings {
            text += &format!("{}{finding:#}", if ends.is_empty() { "" } else { "," });
            ends.push(text.len());
        }
        text.push(']');
        for cut in (start..=text.len()).filter(|cut| text.is_char_boundary(*cut)) {
            let json = parse_first_json(&text[..cut]);
            let complete = ends.iter().filter(|end| **end <= cut).count();
            prop_assert!(json.truncated);
            prop_assert_eq!(&json.value["findings"], &json!(findings[..complete]));
        }
    }
}
