//! Settings that narrow a review. Skipped files are always reported.

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

#[test]
fn an_excluded_file_reaches_no_prompt_and_no_tool() {
    let repo = create_change(
        &[("cart.py", CART_BEFORE), ("private/user.py", "summarise(classified_old)\n")],
        &[("cart.py", CART), ("private/plan.py", "def summarise():\n    classified_new()\n")],
    );
    let fixture = Fixture::new(repo, |seen| match seen.turn {
        0 if seen.role == "reviewer" => FakeResponse::from_tool_calls(&[
            ("read_file", json!({"path": "private/plan.py"})),
            ("read_file", json!({"path": "private/user.py", "old": true})),
            ("search", json!({"query": "summarise"})),
            ("find_symbol", json!({"name": "summarise"})),
            ("list_files", json!({})),
        ]),
        _ => answer_request(seen, &[build_claim(json!({"see": ["private/user.py:1-2"]}))]),
    });
    let fixture = fixture.with_config("[review]\nexclude = ['private/']");
    let report = fixture.get_report();
    assert_eq!(find_file_entry(&report, "private/plan.py")["reason"], "left out by the settings");
    assert_eq!(report["complete"], true);
    assert_contains(fixture.get_sent_text(), "* cart.py:1: def summarise(items):");
    assert_not_contains(fixture.get_sent_text(), "classified");
    assert_not_contains(&fixture.list_requests("reviewer")[1].last, "private/");
    assert_not_contains(&fixture.list_requests("reviewer")[0].prompt, "private/");
}

#[test]
fn include_narrows_the_review_from_the_repositorys_own_settings() {
    let settings = (".firstpass.toml", "[review]\ninclude = ['*.py']\n");
    let fixture = Fixture::without_findings(create_change(
        &[settings],
        &[("a.py", "a = 1\n"), ("b.go", "var left\n")],
    ));
    assert_eq!(collect_field(&fixture.get_report()["files"], "status"), ["reviewed", "skipped"]);
    assert_not_contains(fixture.get_sent_text(), "var left");
}

#[test]
fn each_limit_skips_a_file_by_name_and_leaves_the_review_incomplete() {
    let cases = [
        ("[review]\nmax_files = 1", generate_step_lines("big", 3), "max_files"),
        ("[review]\nmax_file_lines = 10", generate_step_lines("big", 11), "max_file_lines"),
        ("[review]\nmax_input_tokens = 9000", generate_step_lines("big", 700), "token budget"),
        (
            "[model]\ncontext_tokens = 8192",
            format!("big_step = '{}'\n", "漢".repeat(9000)),
            "too long",
        ),
    ];
    for (settings, text, reason) in cases {
        let repo = create_change(
            &[("cart.py", CART_BEFORE)],
            &[("cart.py", CART), ("big_test.py", &text)],
        );
        let fixture = Fixture::with_claims(repo, build_division_claims()).with_config(settings);
        let report = fixture.get_report();
        assert_eq!(
            (&report["verdict"], &report["complete"]),
            (&json!("incomplete"), &json!(false))
        );
        assert_eq!(
            collect_field(&report["files"], "status"),
            ["skipped", "reviewed"],
            "{settings}"
        );
        assert_contains(&find_file_entry(&report, "big_test.py")["reason"], reason);
        assert_eq!(list_locations(&report), ["cart.py:3-3"]);
        assert_not_contains(fixture.get_sent_text(), "big_step");
        assert_contains(fixture.run_review(&[]).stdout, "big_test.py");
    }
}

#[test]
fn the_budget_bounds_what_is_sent() {
    let fixture = Fixture::without_findings(create_multi_file_repo(12, 300))
        .with_config("[review]\nmax_input_tokens = 20000");
    let report = fixture.get_report();
    let statuses = collect_field(&report["files"], "status");
    assert!(statuses.contains(&"reviewed".into()) && statuses.contains(&"skipped".into()));
    assert!(report["usage"]["input_tokens"].as_u64().unwrap() <= 20_000);

    let fixture =
        Fixture::without_findings(create_cart_repo()).with_config("[review]\nmax_input_tokens = 1");
    assert_eq!(fixture.get_report()["verdict"], "incomplete");
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn a_big_file_is_split_and_no_line_is_lost_or_sent_twice() {
    let fixture = Fixture::without_findings(create_multi_file_repo(1, 2000));
    assert_eq!(fixture.get_report()["verdict"], "clean");
    let units = fixture.list_requests("reviewer");
    assert_eq!(units.len(), 3);
    assert_each_line_sent_once(&units, "part0", 2000);
}

#[test]
fn one_file_a_request_can_be_asked_for() {
    for (settings, requests) in [("", 1), ("[review]\none_file_per_request = true", 3)] {
        let fixture = Fixture::without_findings(create_multi_file_repo(3, 2)).with_config(settings);
        fixture.get_report();
        assert_eq!(fixture.list_requests("reviewer").len(), requests);
    }
}

#[test]
fn a_window_with_no_room_for_code_is_refused() {
    let outcome = Fixture::without_findings(create_cart_repo())
        .with_config("[model]\ncontext_tokens = 1024")
        .run_review(&[]);
    assert_eq!(outcome.code, 2);
    assert_contains(outcome.stderr, "model.context_tokens");
}
