//! Which findings are shown, in which order, and under which id.

use serde_json::json;

use crate::world::*;

#[test]
fn a_reworded_repeat_is_merged_and_another_defect_on_the_line_is_not() {
    let claims = [
        json!({}),
        json!({"title": "An empty cart divides by 0", "severity": "blocker"}),
        json!({"title": "Slow", "explanation": "Counting walks a lazy set.", "category": "performance"}),
    ];
    let report =
        Fixture::with_claims(create_cart_repo(), claims.map(build_claim).into()).get_report();
    assert_eq!(collect_field(&report["findings"], "title"), ["An empty cart divides by 0", "Slow"]);
    assert_eq!(collect_field(&report["withheld"], "reason"), ["duplicate"]);
    assert_eq!(report["verdict"], "blocked");
}

#[test]
fn findings_are_ordered_cut_at_the_threshold_and_style_is_only_a_suggestion() {
    let grades = [
        ("blocker", "style"),
        ("suggestion", "logic"),
        ("warning", "performance"),
        ("warning", "security"),
        ("blocker", "logic"),
    ];
    let claims = grades.iter().enumerate().map(|(line, (severity, category))| {
        let quote = format!("part0_step_{line} = {line}");
        build_claim(
            json!({"path": "part0.py", "quote": quote, "severity": severity, "category": category}),
        )
    });
    let fixture = Fixture::with_claims(create_multi_file_repo(1, 5), claims.collect());
    let report = fixture.get_report();
    assert_eq!(collect_field(&report["findings"], "start_line"), ["5", "4", "3"]);
    assert_eq!(collect_field(&report["withheld"], "reason"), ["below_threshold"; 2]);
    assert_eq!(fixture.list_requests("verifier")[0].user.matches("## Claim").count(), 3);

    let report = fixture.get_report_with_status(0, &["--min-severity", "suggestion"]);
    assert_eq!(collect_field(&report["findings"], "start_line"), ["5", "4", "3", "2", "1"]);
    assert_eq!(report["findings"][4]["severity"], "suggestion");
    assert_eq!(
        list_locations(&fixture.get_report_with_status(0, &["--min-severity", "blocker"])),
        ["part0.py:5-5"]
    );
}

#[test]
fn a_severe_uncertain_finding_prevents_lgtm() {
    let unsure = json!([{"id": 1, "verdict": "uncertain"}]);
    let fixture = Fixture::with_verdicts(
        create_cart_repo(),
        vec![build_claim(json!({"category": "security"}))],
        unsure.clone(),
    );
    let report = fixture.get_report_with_status(0, &["--fail-on", "suggestion"]);
    assert_eq!((list_locations(&report).len(), &report["verdict"]), (0, &json!("comments")));
    assert_eq!(collect_field(&report["unconfirmed"], "title"), [TITLE]);
    assert_contains(fixture.run_review(&["--format", "markdown"]).stdout, "Unconfirmed");
    let report = fixture.with_config("[review]\nunconfirmed_security = false").get_report();
    assert_eq!((&report["unconfirmed"], &report["verdict"]), (&json!([]), &json!("clean")));

    let fixture = Fixture::with_verdicts(
        create_cart_repo(),
        vec![build_claim(json!({"severity": "blocker"}))],
        unsure,
    );
    assert_eq!(fixture.get_report()["verdict"], "comments");
}

#[test]
fn an_id_survives_moved_lines_and_new_layout() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    let before = fixture.get_report();
    let moved = format!("def other():\n{DIVISION}\n\n{}", CART.replace(" / ", "/"));
    let fixture = Fixture::with_claims(
        fixture.repo,
        vec![build_claim(json!({"start_line": 6, "end_line": 6}))],
    );
    fixture.repo.write_file("cart.py", moved);
    let after = fixture.get_report();
    assert_eq!(list_locations(&after), ["cart.py:6-6"]);
    assert_eq!(after["findings"][0]["id"], before["findings"][0]["id"]);
}

#[test]
fn equal_lines_have_ids_of_their_own_whichever_are_reported() {
    let code = format!("def one():\n{DIVISION}\n{DIVISION}\ndef two():\n{DIVISION}\n");
    let ids = |lines: &[u32]| {
        let claims =
            lines.iter().map(|line| build_claim(json!({"start_line": line, "end_line": line})));
        let fixture =
            Fixture::with_claims(create_change(&[], &[("cart.py", &code)]), claims.collect());
        collect_field(&fixture.get_report()["findings"], "id")
    };
    let all = ids(&[2, 3, 5]);
    assert!(all[0] != all[1] && all[1] != all[2] && all[0] != all[2], "{all:?}");
    assert_eq!(ids(&[3, 5]), all[1..]);
}
