//! Verification of the reviewer's claims.

use firstpass_testkit::model::{FakeModel, FakeResponse};
use serde_json::{Value, json};

use crate::world::*;

fn build_two_claims() -> Vec<Value> {
    let other = json!({"quote": "return total, mean", "title": "Callers expect one number"});
    vec![build_claim(json!({})), build_claim(other)]
}

#[test]
fn only_a_confirmation_with_real_evidence_shows_a_finding() {
    let real = json!([{"path": "cart.py", "quote": "total = sum(items)"}]);
    let invented = json!([{"path": "cart.py", "quote": "if not items: return 0"}]);
    let elsewhere = json!([{"path": "views.py", "quote": "total = sum(items)"}]);
    let cases = [
        ("confirmed", &real, None),
        ("confirmed", &json!([]), None),
        ("refuted", &real, Some("refuted")),
        ("uncertain", &real, Some("uncertain")),
        ("confirmed", &invented, Some("uncertain")),
        ("confirmed", &elsewhere, Some("uncertain")),
        ("refuted", &invented, Some("uncertain")),
    ];
    for (verdict, evidence, withheld) in cases {
        let verdicts = json!([{"id": 1, "verdict": verdict, "evidence": evidence}]);
        let report =
            Fixture::with_verdicts(create_cart_repo(), build_division_claims(), verdicts.clone())
                .get_report();
        assert_eq!(collect_field(&report["withheld"], "reason"), withheld.as_slice(), "{verdicts}");
        assert_eq!(report["verdict"], if withheld.is_some() { "clean" } else { "comments" });
    }
}

#[test]
fn the_verifier_gets_a_new_conversation_with_the_claim_and_cited_code() {
    let before = [("cart.py", CART_BEFORE), ("far.cfg", "allow_empty = yes\n")];
    let cited = build_claim(json!({"see": ["far.cfg:1"]}));
    let fixture = Fixture::with_claims(create_change(&before, &[("cart.py", CART)]), vec![cited]);
    fixture.get_report();
    let request = &fixture.list_requests("verifier")[0];
    assert_eq!(request.turn, 0);
    for part in [TITLE, "def summarise(items):", "allow_empty = yes"] {
        assert_contains(&request.user, part);
    }
    assert_not_contains(&request.prompt, "One unit's work.");
}

#[test]
fn a_missing_verdict_is_asked_for_once_more() {
    let fixture = Fixture::new(create_cart_repo(), |seen| match seen.role.as_str() {
        "verifier" => {
            FakeResponse::from_json(json!([{"id": seen.turn + 1, "verdict": "confirmed"}]))
        }
        _ => answer_request(seen, &build_two_claims()),
    });
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3", "cart.py:4-4"]);
    assert_contains(&fixture.list_requests("verifier")[1].last, "ids: 2.");
}

#[test]
fn a_verdict_that_stays_missing_leaves_the_review_incomplete() {
    let verdicts = json!([
        {"id": 1, "verdict": "confirmed"},
        {"id": 2, "verdict": "perhaps"},
        {"id": 7, "verdict": "confirmed"},
    ]);
    let fixture = Fixture::with_verdicts(create_cart_repo(), build_two_claims(), verdicts);
    let report = fixture.get_report_with_status(3, &[]);
    assert_eq!(fixture.list_requests("verifier").len(), 2);
    assert_eq!(report["verdict"], "incomplete");
    assert_eq!(list_locations(&report), ["cart.py:3-3"]);
    assert_contains(&find_file_entry(&report, "cart.py")["reason"], "could not be verified");
}

#[test]
fn another_model_can_verify_and_gets_no_key_of_the_first() {
    let second = FakeModel::start(|seen| answer_request(seen, &[]));
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims())
        .with_env("LLM_API_KEY", "key-of-the-first");
    let fixture = fixture
        .with_config(&format!("[verifier]\nname = 'second'\nbase_url = '{}'", second.get_url()));
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
    assert!(fixture.list_requests("verifier").is_empty());
    let [request] = &second.list_requests()[..] else { panic!("one request was due") };
    assert_eq!((request.role.as_str(), &request.body["model"]), ("verifier", &json!("second")));
    assert!(!request.headers.contains_key("authorization"));
}

#[test]
fn the_verifier_regrades_and_merges_without_losing_a_finding() {
    let verdict = |id, verdict, severity, of: Option<u32>| json!({"id": id, "verdict": verdict, "severity": severity, "duplicate_of": of});
    let cases = [
        (("confirmed", None), ("blocker", Some(1)), "cart.py:3-3", "blocker"),
        (("refuted", None), ("warning", Some(1)), "cart.py:4-4", "warning"),
        (("refuted", None), ("warning", Some(2)), "cart.py:4-4", "warning"),
        (("confirmed", Some(2)), ("warning", Some(1)), "cart.py:4-4", "warning"),
        (("confirmed", None), ("suggestion", None), "cart.py:3-3", "warning"),
    ];
    for ((ruling, first_of), (severity, second_of), place, shown) in cases {
        let verdicts = json!([
            verdict(1, ruling, "warning", first_of),
            verdict(2, "confirmed", severity, second_of),
        ]);
        let report =
            Fixture::with_verdicts(create_cart_repo(), build_two_claims(), verdicts.clone())
                .get_report();
        assert_eq!(list_locations(&report), [place], "{verdicts}");
        assert_eq!(report["findings"][0]["severity"], shown, "{verdicts}");
    }
}

#[test]
fn many_claims_are_all_verified_even_if_a_batch_is_too_long() {
    let about = |line| {
        build_claim(json!({"path": "part0.py", "quote": format!("part0_step_{line} = {line}")}))
    };
    let fixture = Fixture::new(create_multi_file_repo(1, 20), move |seen| {
        match seen.user.matches("## Claim").count() {
            0..=4 => answer_request(seen, &Vec::from_iter((0..20).map(about))),
            _ => build_context_overflow_error(),
        }
    });
    assert_eq!(list_locations(&fixture.get_report()).len(), 20);
}

#[test]
fn a_claim_about_a_long_deleted_file_shows_the_verifier_only_its_surroundings() {
    let old: String = (1..=700).map(|line| format!("check_{line}(user)\n")).collect();
    let repo = create_change(&[("guards.py", &old)], &[("note.txt", "Gone.\n")]);
    repo.delete_file("guards.py");
    let removed = json!({"path": "guards.py", "quote": "check_500(user)", "suggestion": null});
    let fixture = Fixture::with_claims(repo, vec![build_claim(removed)]);
    assert_eq!(list_locations(&fixture.get_report()), ["guards.py:500-500"]);
    let request = &fixture.list_requests("verifier")[0];
    assert_contains(&request.user, "check_480(user)");
    assert_not_contains(&request.user, "check_250(user)");
}
