//! Any dropped part of a reply or of the context is stated in the report.

use firstpass_testkit::model::FakeResponse;
use serde_json::{Value, json};

use crate::world::*;

const RULE: &str = "Never divide without checking the divisor.";

/// The reviewer gives `replies` in order, and then repeats the last.
fn create_fixture(replies: Vec<Value>) -> Fixture {
    Fixture::new(create_cart_repo(), move |seen| match seen.role.as_str() {
        "reviewer" => FakeResponse::from_json(replies[seen.turn.min(replies.len() - 1)].clone()),
        _ => answer_request(seen, &[]),
    })
}

fn create_guidelines(line_count: usize) -> String {
    "Run the formatter before you commit, and keep commits small.\n".repeat(line_count) + RULE
}

#[test]
fn a_refusal_is_incomplete_and_is_not_cached() {
    for summary in [
        "I'm sorry, I cannot review this code.",
        "I could not see the diff.",
        "抱歉，我无法审查这段代码。",
        "죄송합니다. 이 코드를 검토할 수 없습니다.",
    ] {
        let fixture = create_fixture(vec![json!({"summary": summary, "findings": []})]);
        let report = fixture.get_report_with_status(3, &[]);
        assert_eq!(
            (&report["verdict"], &report["walkthrough"]),
            (&json!("incomplete"), &Value::Null)
        );
        assert_contains(&find_file_entry(&report, "cart.py")["reason"], "did not review the code");
        assert_eq!(fixture.get_report_with_status(3, &[])["usage"]["cached_calls"], 0);
    }
    let honest = json!({"summary": "Users cannot review their own posts.", "findings": []});
    assert_eq!(create_fixture(vec![honest]).get_report()["verdict"], "clean");
}

#[test]
fn a_malformed_finding_is_incomplete_until_the_model_repairs_it() {
    let malformed = json!({"findings": [build_claim(json!({"path": null}))]});
    for second in [malformed.clone(), json!({"findings": []})] {
        let report = create_fixture(vec![malformed.clone(), second]).get_report_with_status(3, &[]);
        assert_eq!(report["verdict"], "incomplete");
        assert_contains(&report["notes"], "could not be used: 1");
    }
    let report =
        create_fixture(vec![malformed, json!({"findings": build_division_claims()})]).get_report();
    assert_eq!(
        (list_locations(&report), &report["complete"]),
        (vec!["cart.py:3-3".into()], &json!(true))
    );
}

#[test]
fn a_finding_under_another_key_is_verified_and_shown() {
    let fixture =
        create_fixture(vec![json!({"findings": [], "security_concerns": build_division_claims()})]);
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
}

#[test]
fn an_unanchored_blocker_is_counted_beside_the_verdict() {
    let invented = build_claim(json!({"quote": "mean = total / count", "severity": "blocker"}));
    let fixture = Fixture::with_claims(create_cart_repo(), vec![invented]);
    let report = fixture.get_report();
    assert_contains(&report["summary"], "a blocker that matches no code");
    assert_contains(&report["notes"], "withheld unverified: 1");
    assert_not_contains(fixture.run_review(&[]).stdout, TITLE);
}

#[test]
fn an_uncertain_warning_is_listed_in_every_format() {
    let fixture = Fixture::with_verdicts(
        create_cart_repo(),
        build_division_claims(),
        json!([{"id": 1, "verdict": "uncertain"}]),
    );
    let fixture = fixture.with_config("[review]\nunconfirmed_security = false");
    let report = fixture.get_report();
    assert_eq!(collect_field(&report["unconfirmed"], "title"), [TITLE]);
    assert_eq!((&report["verdict"], list_locations(&report).len()), (&json!("clean"), 0));
    assert_contains(&report["summary"], "Unconfirmed claims to check: 1");
    for format in ["text", "markdown", "sarif", "gitlab", "rdjsonl"] {
        let output = fixture.run_review(&["--format", format]).stdout;
        assert_contains(&output, TITLE);
        assert_contains(output.to_lowercase(), "unconfirmed");
    }
}

#[test]
fn an_uncertain_claim_is_not_merged_into_a_finding_that_is_not_shown() {
    let other =
        build_claim(json!({"quote": "return total, mean", "title": "Callers expect one number"}));
    let verdicts = json!([
        {"id": 1, "verdict": "confirmed", "severity": "suggestion"},
        {"id": 2, "verdict": "uncertain", "duplicate_of": 1},
    ]);
    let report =
        Fixture::with_verdicts(create_cart_repo(), vec![build_claim(json!({})), other], verdicts)
            .get_report();
    assert_eq!(collect_field(&report["unconfirmed"], "title"), ["Callers expect one number"]);
}

#[test]
fn long_guidelines_reach_the_reviewer_and_the_verifier_in_full() {
    for line_count in [135, 1000] {
        let guidelines = create_guidelines(line_count);
        let base = [("AGENTS.md", guidelines.as_str()), ("CLAUDE.md", &guidelines)];
        let fixture = Fixture::with_claims(
            create_change(&base, &[("cart.py", CART)]),
            build_division_claims(),
        );
        assert_eq!(fixture.get_report()["complete"], true);
        for role in ["reviewer", "verifier"] {
            assert_eq!(fixture.list_requests(role)[0].user.matches(RULE).count(), 1, "{role}");
        }
    }
}

#[test]
fn guidelines_that_exceed_their_share_of_the_window_are_incomplete() {
    for guidelines in [create_guidelines(400), create_guidelines(40_000)] {
        let fixture = Fixture::without_findings(create_change(
            &[("AGENTS.md", &guidelines)],
            &[("cart.py", CART)],
        ));
        let fixture = fixture.with_config("[model]\ncontext_tokens = 24000");
        let report = fixture.run_review(&["--format", "json"]).parse_json();
        assert_eq!(report["verdict"], "incomplete");
        assert_contains(
            &find_file_entry(&report, "cart.py")["reason"],
            "`AGENTS.md` could not be sent in full",
        );
    }
}

#[test]
fn a_split_unit_keeps_its_guidelines() {
    let repo =
        create_change(&[("AGENTS.md", RULE)], &[("part0.py", &generate_step_lines("part0", 100))]);
    let fixture = Fixture::new(repo, |seen| match seen.user.matches(" +part0").count() {
        0..=30 => answer_request(seen, &[]),
        _ => build_context_overflow_error(),
    });
    assert_eq!(fixture.get_report()["verdict"], "clean");
    assert!(fixture.list_requests("reviewer").iter().all(|seen| seen.user.contains(RULE)));
}

#[test]
fn a_truncated_description_is_stated_to_the_model_and_in_the_notes() {
    let repo = create_change(&[], &[]);
    repo.write_file("cart.py", CART);
    repo.create_commit(&format!("Show the mean\n\n{}", "Buyers asked for it.\n".repeat(800)));
    let fixture = Fixture::without_findings(repo);
    let report = fixture.get_report_with_status(0, &["HEAD"]);
    assert_contains(&report["notes"], "The description is too long");
    assert_contains(fixture.get_sent_text(), "more bytes are left out]");
}

#[test]
fn the_verifier_sees_the_whole_function_whatever_the_budget_for_related_code() {
    let filler = generate_step_lines("    value", 150);
    let function = |line| format!("def pay(items):\n    guard_at_the_top()\n{filler}{line}\n");
    let repo =
        create_change(&[("cart.py", &function("    pass"))], &[("cart.py", &function(DIVISION))]);
    let fixture = Fixture::with_claims(repo, build_division_claims())
        .with_config("[review]\nrelated_tokens = 0");
    fixture.get_report();
    assert_contains(&fixture.list_requests("verifier")[0].user, "guard_at_the_top()");
}

#[test]
fn structural_matches_past_the_limit_are_never_clean() {
    let calls: String = (0..7).map(|index| format!("eval(input({index}))\n")).collect();
    let refutations = Vec::from_iter((1..=5).map(|id| json!({"id": id, "verdict": "refuted"})));
    let fixture = Fixture::with_verdicts(
        create_change(&[], &[("run.py", &calls)]),
        Vec::new(),
        json!(refutations),
    );
    let report = fixture.run_review(&["--format", "json"]).parse_json();
    assert_eq!(report["verdict"], "incomplete");
    assert_contains(&report["notes"], "in `run.py` were not examined: 2");
}

#[test]
fn the_tools_search_past_a_missing_git_object_and_state_the_gap() {
    let base = [
        ("a_lost.txt", "Rates are rounded.\n"),
        ("a_lost.rb", "def lost\nend\n"),
        ("cart.py", CART_BEFORE),
        ("tax.py", "def add_tax(price):\n    return price\n"),
    ];
    let repo = create_change(&base, &[("cart.py", CART)]);
    for path in ["a_lost.txt", "a_lost.rb"] {
        let id = repo.run_git(&["rev-parse", &format!("HEAD:{path}")]);
        let (directory, name) = id.trim().split_at(2);
        std::fs::remove_file(repo.path().join(".git/objects").join(directory).join(name)).unwrap();
    }
    let calls = [
        ("search", json!({"query": "add_tax"})),
        ("find_symbol", json!({"name": "add_tax"})),
        ("read_file", json!({"path": "a_lost.rb"})),
    ];
    let fixture = Fixture::new(repo, move |seen| match seen.turn {
        0 => FakeResponse::from_tool_calls(&calls),
        _ => answer_request(seen, &[]),
    });
    let report = fixture.run_review(&["HEAD", "--format", "json"]).parse_json();
    assert_contains(&report["notes"], "could not be read");
    let results = &fixture.list_requests("reviewer")[1].last;
    assert_eq!(results.matches("This search is incomplete").count(), 2, "{results}");
    assert_eq!(results.matches("* tax.py:1: def add_tax").count(), 2, "{results}");
    assert_contains(results, "the file could not be read");
}

#[test]
fn a_long_line_can_be_read_in_full() {
    let line = format!("names = '{}last'\n", "x, ".repeat(200));
    let repo = create_change(&[("data.py", &format!("{line}count = 1\n"))], &[("cart.py", CART)]);
    let fixture = Fixture::new(repo, |seen| match seen.turn {
        0 => FakeResponse::from_tool_calls(&[("read_file", json!({"path": "data.py"}))]),
        1 => FakeResponse::from_tool_calls(&[(
            "read_file",
            json!({"path": "data.py", "end_line": 1}),
        )]),
        _ => answer_request(seen, &[]),
    });
    fixture.get_report();
    let requests = fixture.list_requests("reviewer");
    assert_contains(&requests[1].last, "read one line alone");
    assert_contains(&requests[2].last, &line);
}
