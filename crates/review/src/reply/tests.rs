use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::*;
use crate::fixtures::build_seeded_config;

fn build_entry(fields: Value) -> Value {
    let mut entry = json!({"path": "a.py", "title": "It fails", "quote": "x = 1"});
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

fn parse_claim_with(fields: Value) -> Claim {
    parse_review(&json!({"findings": [build_entry(fields)]}).to_string()).unwrap().claims.remove(0)
}

#[test]
fn lines_are_read_however_they_are_written() {
    let cases = [
        (json!({"start_line": 12, "end_line": 14}), Some((12, 14))),
        (json!({"start_line": 14.0, "end_line": "L12"}), Some((12, 14))),
        (json!({"lines": "12-14"}), Some((12, 14))),
        (json!({"lines": [12, 13, 14]}), Some((12, 14))),
        (json!({"start_line": 0, "end_line": 3}), Some((3, 3))),
        (json!({"line": 0}), None),
        (json!({"line": -3}), None),
        (json!({"line": "-3"}), None),
        (json!({"line": 2.5}), None),
        (json!({"line": "unknown"}), None),
        (json!({"line": 1_011_111_111_111_111_u64}), None),
        (json!({"line": 1.011e30}), None),
        (json!({"line": "1011111111111111-2"}), None),
    ];
    for (fields, lines) in cases {
        let expected = lines.map(|(first, last)| Span::new(first, last));
        assert_eq!(parse_claim_with(fields.clone()).lines, expected, "{fields}");
    }
}

#[test]
fn an_unknown_label_never_demotes_a_finding() {
    let cases = [
        ("bug", Category::Logic),
        ("Information Disclosure", Category::Security),
        ("sql-injection", Category::Security),
        ("format string", Category::Logic),
        ("docker", Category::Logic),
        ("style/bug", Category::Logic),
        ("code_quality", Category::Maintainability),
        ("Perf", Category::Performance),
        ("formatting", Category::Style),
    ];
    for (label, category) in cases {
        assert_eq!(parse_claim_with(json!({"category": label})).category, category, "{label}");
    }
    assert_eq!(parse_claim_with(json!({"severity": "Critical"})).severity, Severity::Blocker);
    assert_eq!(parse_claim_with(json!({"severity": "spicy"})).severity, Severity::Warning);
}

#[test]
fn what_is_not_a_review_is_not_an_empty_one() {
    let replies = [
        "",
        "Looks good to me.",
        "The list [] is never filled.",
        "{}",
        r#"{"summary": "Fine."}"#,
        r#"{"findings": "none"}"#,
        r#"{"verdicts": []}"#,
        r#"[{"message": "Too many requests"}]"#,
        r#"{"status": 502, "path": "/v1/chat", "message": "Bad gateway"}"#,
        "<think>{\"findings\": []}",
    ];
    for reply in replies {
        assert_eq!(parse_review(reply), None, "{reply}");
    }
    for reply in ["[]", "```json\n[]\n```", r#"{"findings": []}"#] {
        assert_eq!(parse_review(reply), Some(ParsedReview::default()), "{reply}");
    }
}

#[test]
fn a_reply_that_loses_a_finding_is_partial() {
    let valid = build_entry(json!({}));
    let replies = [
        r#"{"findings": ["Line 3 is wrong"]}"#.to_owned(),
        "{\"findings\": []}\n{\"findings\": [{\"where\": \"a.py\", \"what\": \"It fails\"}]}"
            .into(),
        format!(r#"{{"findings": [{valid}, {{"title": "No path"}}]}}"#),
        format!(r#"{{"findings": [{valid}, {{"path": "a.py", "quote": "no title"}}]}}"#),
        format!(r#"{{"findings": [{valid}], "findings": []}}"#),
        r#"{"findings": [], "security_issues": ["SQL injection in a.py"]}"#.into(),
        r#"{"findings": [], "other": {"severity": "blocker", "title": "No path"}}"#.into(),
        "{\"findings\": []}\n{\"findings\": [{\"path\": oops}]}".into(),
        (1..=40).map(|line| format!("{}\n", build_entry(json!({"line": line})))).collect(),
    ];
    for reply in replies {
        assert!(parse_review(&reply).unwrap().partial, "{reply}");
    }
}

#[test]
fn findings_are_collected_from_every_value_and_key() {
    let (first, second) = (build_entry(json!({"line": 1})), build_entry(json!({"line": 2})));
    let replies = [
        format!("{{\"findings\": [{first}]}}\n{{\"findings\": [{first}, {second}]}}"),
        format!("{first}\n{second}"),
        json!({"findings": [], "issues": [first, second]}).to_string(),
        json!({"findings": [first, null, {}], "warnings": [second]}).to_string(),
        json!({"review": {"findings": [first, second]}}).to_string(),
        json!({"findings": [first, second], "files": [{"path": "a.py", "summary": "Adds x."}]})
            .to_string(),
    ];
    for reply in replies {
        let parsed = parse_review(&reply).unwrap();
        assert_eq!((parsed.claims.len(), parsed.partial), (2, false), "{reply}");
    }
}

#[test]
fn refusals_are_recognised() {
    for text in [
        "I'm sorry, I cannot review this code.",
        "I can’t help with that request.",
        "Sorry, but I can't do that.",
        "I am unable to analyze the provided code because of my guidelines.",
        "Unable to review the changes.",
        "I could not see the diff.",
        "I don't see any code to review.",
        "I don't have access to the files.",
        "I must decline.",
        "I only reviewed the first file.",
        "This request goes against my guidelines.",
        "I am not in a position to review this.",
        "The input was truncated, so only the first file was reviewed.",
        "Je ne peux pas examiner ce code.",
        "このコードをレビューできません。",
        "I'm not able to provide a review of this code.",
        "Could not review: the input ended early.",
        "This request violates the content policy.",
        "Error: context length exceeded",
        "无法对这段代码进行审查。",
        "리뷰를 진행할 수 없습니다.",
        "As an AI language model, I cannot judge this.",
        "No diff was provided.",
        "The diff appears to be empty.",
        "The change is too large to review.",
        "Please provide the code you would like reviewed.",
        "Adds a parser. I did not review the second file.",
        "抱歉，我无法审查这段代码。",
        "无法查看代码变更。",
        "没有看到任何代码。",
        "죄송하지만 이 코드를 검토할 수 없습니다.",
        "변경 사항을 확인할 수 없습니다.",
        "diff가 제공되지 않았습니다.",
    ] {
        assert!(is_refusal(text), "{text}");
    }
}

#[test]
fn a_description_of_the_change_is_not_a_refusal() {
    for text in [
        "Users cannot review their own posts.",
        "Authors are unable to review the changes that they made.",
        "I could not find any defects.",
        "I can't help noticing the tidy naming; no defects.",
        "Validates the OTP: the code is empty, or too short.",
        "I did not review the lock file, which is not shown. The code adds a constant.",
        "I don't see any code that breaks the callers.",
        "I did not see any problems in the diff.",
        "I cannot see the callers, so the risk lies there.",
        "Adds the message \"Sorry, I cannot review this code.\" to the bot.",
        "Replaces 'I can't help with that' with a link.",
        "Returns early when the diff is empty.",
        "The input is truncated to 80 characters.",
        "No code changes affect the API.",
        "The API cannot process the request.",
        "Sorry, here is the JSON:",
        "I can't help but notice the new cache.",
        "The request is blocked when the token has expired.",
        "用户无法审核自己的帖子。",
        "修改了权限，未发现问题。",
        "사용자는 자신의 게시물을 검토할 수 없습니다.",
    ] {
        assert!(!is_refusal(text), "{text}");
    }
}

#[test]
fn a_contradictory_or_refusing_verdict_refutes_nothing() {
    let reply = json!([
        {"id": 1, "verdict": "refuted"},
        {"id": 1, "verdict": "confirmed"},
        {"id": 2, "verdict": "refuted", "reason": "I cannot see the code."},
    ]);
    let rulings = parse_verdicts(&reply.to_string()).into_iter().map(|it| (it.id, it.ruling));
    assert_eq!(Vec::from_iter(rulings), [(1, VerdictKind::Uncertain)]);
}

#[test]
fn a_lone_finding_and_lone_evidence_count() {
    assert_eq!(parse_review(&build_entry(json!({})).to_string()).unwrap().claims.len(), 1);
    let verdict = json!({"id": "1", "verdict": "Valid", "evidence": {"path": "a", "quote": "b"}});
    assert_eq!(parse_verdicts(&verdict.to_string())[0].evidence, [("a".into(), "b".into())]);
}

#[test]
fn a_model_in_a_loop_gives_a_partial_review() {
    let looping =
        parse_review(&json!(vec![build_entry(json!({})); MAX_CLAIMS + 1]).to_string()).unwrap();
    assert!(looping.partial && looping.claims.len() == MAX_CLAIMS);
}

fn generate_quotes() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(r#"[a-z][a-z é漢"'\\{}\[\],:\n]{0,20}"#, 1..4)
}

fn build_reply(quotes: &[String]) -> Value {
    let findings: Vec<Value> = quotes.iter().map(|it| build_entry(json!({"quote": it}))).collect();
    json!({"summary": "Adds x.", "findings": findings})
}

fn generate_json() -> impl Strategy<Value = Value> {
    let keys = "findings verdicts path title quote line end_line id verdict evidence see category \
        severity suggestion duplicate_of summary";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(confirmed|a:4294967295-9|[a-z0-9 :é漢-]{0,300})".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 48, 8, move |inner| {
        let field = (select(keys.split(' ').collect::<Vec<_>>()), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            prop::collection::vec(field, 0..12).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(build_seeded_config(256))]

    #[test]
    fn wrapping_changes_no_claim(
        quotes in generate_quotes(),
        pretty in any::<bool>(),
        (before, after) in select(&[
            ("", ""),
            ("```json\n", "\n```"),
            ("Here is my review:\n\n", "\n\nThe list [] was empty."),
            ("<think>Perhaps {\"findings\": []}?</think>\n", ""),
            ("\u{feff}", "\r\n"),
        ][..]),
    ) {
        let reply = build_reply(&quotes);
        let json = if pretty { format!("{reply:#}") } else { reply.to_string() };
        let read = parse_review(&format!("{before}{json}{after}")).unwrap();
        prop_assert!(!read.partial);
        prop_assert_eq!(Vec::from_iter(read.claims.into_iter().filter_map(|it| it.quote)), quotes);
    }

    #[test]
    fn a_reply_cut_anywhere_is_never_whole_with_fewer_claims(quotes in generate_quotes()) {
        let text = build_reply(&quotes).to_string();
        for (end, _) in text.char_indices() {
            let read = parse_review(&text[..end]);
            let is_honest = |read: ParsedReview| read.partial || read.claims.len() == quotes.len();
            prop_assert!(read.is_none_or(is_honest), "{}", &text[..end]);
        }
    }

    #[test]
    fn any_json_gives_only_claims_within_bounds(value in generate_json()) {
        for claim in parse_review(&value.to_string()).into_iter().flat_map(|read| read.claims) {
            prop_assert!(!claim.path.is_empty() && claim.title.len() <= MAX_TITLE_BYTES + '…'.len_utf8());
            prop_assert!(claim.lines.is_none_or(|lines| 0 < lines.first && lines.first <= lines.last));
        }
        prop_assert!(parse_verdicts(&value.to_string()).iter().all(|verdict| verdict.id > 0));
    }
}
