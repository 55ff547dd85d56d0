//! Anchoring the findings of a reply to source lines.

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

#[test]
fn a_finding_is_anchored_to_its_quote_regardless_of_other_fields() {
    let variations = [
        json!({"start_line": 40, "end_line": 41}),
        json!({"start_line": 0, "end_line": "three"}),
        json!({"start_line": 1_011_111_111_111_111_u64, "see": ["cart.py:4294967295-4294967295"]}),
        json!({"path": "b/cart.py", "quote": "3 +mean=total/len( items )"}),
        json!({"quote": null, "severity": "spicy", "category": "bug", "extra": {}}),
    ];
    for fields in variations {
        let report = Fixture::with_claims(create_cart_repo(), vec![build_claim(fields.clone())])
            .get_report();
        assert_eq!(list_locations(&report), ["cart.py:3-3"], "{fields}");
        assert_eq!(report["findings"][0]["symbol"], "summarise");
    }
}

#[test]
fn an_unanchored_finding_is_withheld_without_verification() {
    let claims = [
        json!({"quote": "mean = total / count"}),
        json!({"path": "missing.py"}),
        json!({"quote": "", "start_line": 90, "end_line": 90}),
        json!({"quote": "", "start_line": 1.011e30, "end_line": null}),
    ];
    let fixture = Fixture::with_claims(create_cart_repo(), claims.map(build_claim).into());
    let report = fixture.get_report();
    assert_eq!(list_locations(&report), NONE);
    assert_eq!(collect_field(&report["withheld"], "reason"), ["unanchored"; 4]);
    assert!(fixture.list_requests("verifier").is_empty());
    assert_not_contains(fixture.run_review(&[]).stdout, TITLE);
}

#[test]
fn a_quote_without_its_blank_lines_in_a_crlf_file_gets_the_real_lines() {
    let text = "\u{feff}first = 1\r\n\r\n\r\nsecond = 2\r\n";
    let quote = json!({"path": "数据 1.py", "quote": "first = 1\nsecond = 2", "start_line": 1});
    let report =
        Fixture::with_claims(create_change(&[], &[("数据 1.py", text)]), vec![build_claim(quote)])
            .get_report();
    assert_eq!(list_locations(&report), ["数据 1.py:1-4"]);
}

#[test]
fn removed_code_is_reviewed_and_reported_on_the_old_side() {
    let guarded = "def drop(user):\n    require_admin(user)\n    erase()\n";
    let repo = create_change(
        &[("admin.py", guarded), ("gate.py", "lock_the_gate()\n")],
        &[("admin.py", "def drop(user):\n    erase()\n")],
    );
    repo.delete_file("gate.py");
    let removal = |path, quote| build_claim(json!({"path": path, "quote": quote}));
    let claims =
        vec![removal("admin.py", "require_admin(user)"), removal("gate.py", "-lock_the_gate()")];
    let fixture = Fixture::with_claims(repo, claims);
    let report = fixture.get_report();
    assert_eq!(list_locations(&report), ["admin.py:2-2", "gate.py:1-1"]);
    assert_eq!(collect_field(&report["findings"], "side"), ["old"; 2]);
    assert_contains(&fixture.list_requests("verifier")[0].user, "-    require_admin(user)");
}

#[test]
fn json_is_extracted_from_a_wrapped_reply() {
    let finding = build_claim(json!({}));
    let replies = [
        format!("Here it is:\n```json\n{{\"findings\": [{finding}]}}\n```\nHope that helps."),
        format!("<think>{{\"findings\": []}}</think>{{\"findings\": [{finding}]}}"),
        format!("[{finding}]"),
        format!("{{\"findings\": [{finding},],}}"),
    ];
    for text in replies {
        let fixture = Fixture::new(create_cart_repo(), move |seen| match seen.role.as_str() {
            "reviewer" => FakeResponse::from_text(&text),
            _ => answer_request(seen, &[]),
        });
        assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
        assert_eq!(fixture.list_requests("reviewer").len(), 1);
    }
}

#[test]
fn one_useless_entry_is_dropped_with_a_note_and_the_rest_kept() {
    let report =
        Fixture::with_claims(create_cart_repo(), vec![json!({"line": 2}), build_claim(json!({}))])
            .get_report();
    assert_eq!(list_locations(&report), ["cart.py:3-3"]);
    assert_contains(&report["notes"], "dropped: 1");
}
