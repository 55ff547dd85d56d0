//! The model's read-only tools, and the three efforts.

use firstpass_testkit::model::FakeResponse;
use firstpass_testkit::repo::Repo;
use serde_json::{Value, json};

use crate::world::*;

fn create_sample_repo() -> Repo {
    let tax = "RATE = 20\r\ndef add_tax(price):\r\n    return price * RATE\r\n";
    create_change(&[("cart.py", CART_BEFORE), ("lib/tax.py", tax)], &[("cart.py", CART)])
}

/// The tool results when the reviewer makes `calls` in one turn.
#[track_caller]
fn get_tool_results(
    repo: Repo,
    arguments: &[&str],
    calls: Vec<(&'static str, Value)>,
) -> Vec<String> {
    let fixture = Fixture::new(repo, move |seen| match seen.turn {
        0 => FakeResponse::from_tool_calls(&calls),
        _ => answer_request(seen, &[]),
    });
    assert_eq!(fixture.get_report_with_status(0, arguments)["complete"], true);
    let mut messages = fixture.list_requests("reviewer").remove(1).body["messages"].take();
    messages.as_array_mut().unwrap().retain(|message| message["role"] == "tool");
    collect_field(&messages, "content")
}

#[test]
fn several_tools_answer_in_one_turn() {
    let calls = vec![
        ("read_file", json!({"path": "./lib/tax.py", "start_line": "2", "end_line": 2})),
        ("search", json!({"query": "RATE$", "path": "lib"})),
        ("search", json!({"query": "sum(items", "path": "*.py"})),
        ("find_symbol", json!({"name": "add_tax"})),
        ("list_files", json!({"path": "lib/"})),
    ];
    let results = get_tool_results(create_sample_repo(), &[], calls);
    assert_eq!(results[0], "## lib/tax.py (lines 2-2 of 3)\n2  def add_tax(price):\n");
    assert_eq!(results[1], "* lib/tax.py:3: return price * RATE\n");
    assert_eq!(results[2], "* cart.py:2: total = sum(items)\n");
    assert_contains(&results[3], "3      return price * RATE");
    assert_eq!(results[4], "* lib/tax.py\n");
}

#[test]
fn a_bad_call_gets_an_error_and_the_review_goes_on() {
    let mut calls = vec![
        ("run_shell", json!({"command": "ls"})),
        ("read_file", json!({})),
        ("read_file", json!({"path": "cart.py", "start_line": u32::MAX})),
        ("search", json!({"query": 7})),
        ("find_symbol", json!({"name": "()"})),
    ];
    calls.resize(10, ("list_files", json!({"path": "[nowhere"})));
    let results = get_tool_results(create_sample_repo(), &[], calls);
    assert_eq!(results.len(), 10);
    assert!(results.iter().all(|result| result.starts_with("Error: ")), "{results:#?}");
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_reviewed_files_can_be_read() {
    for target in [&[][..], &["trunk..feature"]] {
        let repo = create_sample_repo();
        let outside = repo.path().parent().unwrap().join("outside");
        std::fs::create_dir(&outside).unwrap();
        std::fs::write(outside.join("note.py"), "off_limits = 1\n").unwrap();
        std::os::unix::fs::symlink(outside.join("note.py"), repo.path().join("link.py")).unwrap();
        std::os::unix::fs::symlink(&outside, repo.path().join("door")).unwrap();
        repo.write_file(".gitignore", "ignored.py\n");
        repo.create_commit("Add links");
        repo.write_file("ignored.py", "off_limits = 2\n");
        repo.write_file(".git/note.py", "off_limits = 3\n");
        let absolute = outside.join("note.py").display().to_string();
        let paths = [
            &absolute,
            "../outside/note.py",
            "link.py",
            "door/note.py",
            "ignored.py",
            ".git/note.py",
        ];
        let mut calls = Vec::from_iter(paths.map(|path| ("read_file", json!({"path": path}))));
        calls.push(("list_files", json!({"path": "../outside"})));
        calls.push(("search", json!({"query": "off_limits"})));
        let results = get_tool_results(repo, target, calls);
        assert!(results[..7].iter().all(|it| it.starts_with("Error: no ")), "{results:#?}");
        assert_eq!(results[7], "No line matches.");
    }
}

#[test]
fn a_model_that_would_call_tools_indefinitely_is_made_to_answer() {
    let fixture = Fixture::new(create_sample_repo(), |seen| match seen.may_call_tools {
        true => FakeResponse::from_tool_calls(&[("list_files", json!({}))]),
        false => answer_request(seen, &build_division_claims()),
    });
    let fixture = fixture.with_config("[review]\nmax_tool_rounds = 2");
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
    assert_eq!(
        (fixture.list_requests("reviewer").len(), fixture.list_requests("verifier").len()),
        (3, 3)
    );
}

#[test]
fn a_model_that_calls_tools_even_when_it_may_not_is_stopped() {
    let fixture = Fixture::new(create_sample_repo(), |_| {
        FakeResponse::from_tool_calls(&[("list_files", json!({}))])
    });
    let report = fixture.with_config("[model]\ntries = 1").get_report_with_status(3, &[]);
    assert_eq!(report["verdict"], "incomplete");
    assert!(report["usage"]["calls"].as_u64().unwrap() <= 8, "{report:#}");
}

#[test]
fn tool_calls_keep_to_the_token_budget() {
    let repo =
        create_change(&[("big.py", &generate_step_lines("big", 2000))], &[("a.py", "a = 1\n")]);
    let fixture = Fixture::new(repo, |seen| match seen.may_call_tools {
        true => FakeResponse::from_tool_calls(&[("read_file", json!({"path": "big.py"}))]),
        false => answer_request(seen, &[]),
    });
    let report = fixture
        .with_config("[review]\nmax_input_tokens = 30000\nmax_tool_rounds = 100")
        .get_report();
    assert!(report["usage"]["calls"].as_u64().unwrap() > 1);
    assert!(report["usage"]["input_tokens"].as_u64().unwrap() <= 30_000, "{report:#}");
}

#[test]
fn a_server_that_refuses_tools_still_reviews() {
    let fixture = Fixture::new(create_sample_repo(), |seen| match seen.body.get("tools") {
        Some(_) => FakeResponse::from_status(
            400,
            json!({"error": {"message": "it does not support tools"}}),
        ),
        None => answer_request(seen, &build_division_claims()),
    });
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
}

#[test]
fn tools_are_offered_unless_the_effort_is_quick_or_the_model_has_none() {
    let cases =
        [("standard", "", true), ("quick", "", false), ("deep", "[model]\ntools = false", false)];
    for (effort, settings, offered) in cases {
        let fixture = Fixture::with_claims(create_sample_repo(), build_division_claims())
            .with_config(settings);
        assert_eq!(
            list_locations(&fixture.get_report_with_status(0, &["--effort", effort])),
            ["cart.py:3-3"]
        );
        for seen in fixture.model.list_requests() {
            assert_eq!((seen.may_call_tools, seen.system.contains("# Tools")), (offered, offered));
        }
    }
}

#[test]
fn a_deep_review_merges_passes_in_different_orders_before_verifying() {
    let fixture = Fixture::new(create_multi_file_repo(3, 1), |seen| {
        let first = seen.user.split("\n## ").nth(1).unwrap().split('.').next().unwrap();
        let about = |name| {
            build_claim(json!({"path": format!("{name}.py"), "quote": format!("{name}_step_0")}))
        };
        answer_request(seen, &[about(first), about("part0")])
    });
    let report = fixture.get_report_with_status(0, &["--effort", "deep"]);
    assert_eq!(list_locations(&report), ["part0.py:1-1", "part1.py:1-1", "part2.py:1-1"]);
    assert_eq!(
        (fixture.list_requests("reviewer").len(), fixture.list_requests("verifier").len()),
        (3, 1)
    );
    assert_eq!(fixture.list_requests("verifier")[0].user.matches("## Claim").count(), 3);
}
