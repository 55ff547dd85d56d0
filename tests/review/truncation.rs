//! A server that silently drops part of a prompt, and servers that only count tokens differently.

use firstpass_testkit::model::{FakeResponse, RecordedRequest};
use serde_json::json;

use crate::world::*;

/// A model that finds nothing, on a server that reports `count_tokens` for each request.
fn create_fixture(
    line_count: usize,
    count_tokens: impl Fn(&RecordedRequest) -> usize + Send + Sync + 'static,
) -> Fixture {
    Fixture::new(create_multi_file_repo(1, line_count), move |seen| {
        answer_request(seen, &[]).with_input_tokens(count_tokens(seen))
    })
}

#[track_caller]
fn assert_truncation_detected(fixture: &Fixture) {
    let report = fixture.get_report_with_status(3, &[]);
    assert_eq!(report["verdict"], "incomplete");
    assert_contains(&report["failures"], "truncated the prompt");
}

#[test]
fn a_prompt_truncated_to_the_servers_window_is_incomplete() {
    // The prompts have about 3,000 tokens for 200 lines, and 7,000 for 780.
    let cases =
        [(780, 4096), (400, 4096), (400, 4095), (200, 2048), (780, 3072), (780, 6000), (780, 3517)];
    for (line_count, window) in cases {
        let fixture =
            create_fixture(line_count, move |seen| seen.estimate_input_tokens().min(window));
        assert_truncation_detected(&fixture);
        // The reply was not cached.
        assert_truncation_detected(&fixture);
    }
}

#[test]
fn a_prompt_truncated_to_the_window_minus_the_output_cap_is_incomplete() {
    let fixture = create_fixture(780, |seen| seen.estimate_input_tokens().min(8192 - 1500));
    assert_truncation_detected(&fixture.with_config("[model]\nmax_output_tokens = 1500"));
}

#[test]
fn a_truncated_verifier_prompt_is_incomplete() {
    let explanation = "With no items, the length is 0. ".repeat(90);
    let claims = Vec::from_iter((0..4).map(|line| {
        let quote = format!("part0_step_{line} = {line}");
        build_claim(json!({"path": "part0.py", "quote": quote, "explanation": explanation}))
    }));
    let fixture =
        Fixture::new(create_multi_file_repo(1, 20), move |seen| match seen.role.as_str() {
            "verifier" => {
                answer_request(seen, &[]).with_input_tokens(seen.estimate_input_tokens().min(2048))
            }
            _ => answer_request(seen, &claims),
        });
    assert_truncation_detected(&fixture);
}

#[test]
fn truncation_in_a_later_tool_round_is_incomplete() {
    let keep_window = |seen: &RecordedRequest| seen.estimate_input_tokens().min(4096);
    let drop_first_message = |seen: &RecordedRequest| match seen.turn {
        0 => seen.estimate_input_tokens(),
        _ => seen.estimate_input_tokens() - seen.user.len() / 4,
    };
    type TokenCounter = fn(&RecordedRequest) -> usize;
    let cases: [(TokenCounter, u32); 2] = [(keep_window, 300), (drop_first_message, 5)];
    for (count_tokens, end_line) in cases {
        let repo = create_change(
            &[("big.py", &generate_step_lines("big", 400))],
            &[("new.py", &generate_step_lines("new", 150))],
        );
        let fixture = Fixture::new(repo, move |seen| {
            let answer = match seen.turn == 0 && seen.may_call_tools {
                true => FakeResponse::from_tool_calls(&[(
                    "read_file",
                    json!({"path": "big.py", "end_line": end_line}),
                )]),
                false => answer_request(seen, &[]),
            };
            answer.with_input_tokens(count_tokens(seen))
        });
        assert_truncation_detected(&fixture.with_config("[review]\nrelated_tokens = 0"));
    }
}

#[test]
fn accurate_and_placeholder_token_counts_are_not_reported_as_truncation() {
    for bytes_per_token in [2, 3, 4, 5, 7] {
        let fixture = create_fixture(780, move |seen| seen.prompt.len() / bytes_per_token);
        assert_eq!(fixture.get_report()["verdict"], "clean", "{bytes_per_token}");
    }
    for count in [0, 1, 100, 1000, 1234, 2000, 2500, 8192, 50_000] {
        let fixture = create_fixture(780, move |_| count);
        assert_eq!(fixture.get_report()["verdict"], "clean", "{count}");
        assert_eq!(
            fixture.model.list_requests().len() == 1,
            ![2500, 8192].contains(&count),
            "{count}"
        );
    }
}

#[test]
fn a_prompt_that_happens_to_have_the_size_of_a_window_is_complete() {
    let offset = std::sync::OnceLock::new();
    let fixture = create_fixture(500, move |seen| {
        seen.estimate_input_tokens()
            .saturating_sub(*offset.get_or_init(|| seen.estimate_input_tokens() - 4096))
    });
    assert_eq!(fixture.get_report()["verdict"], "clean");
    assert_eq!(fixture.model.list_requests().len(), 3);
}

#[test]
fn a_server_that_omits_cached_tokens_from_its_count_is_probed_once() {
    let repo = create_change(
        &[("big.py", &generate_step_lines("big", 400))],
        &[("new.py", &generate_step_lines("new", 300))],
    );
    let fixture = Fixture::new(repo, |seen| {
        let is_prefix_cached = seen.turn > 0 && !seen.system.starts_with(char::is_numeric);
        let count =
            if is_prefix_cached { seen.last.len() / 4 } else { seen.estimate_input_tokens() };
        let answer = match seen.turn < 3 && seen.may_call_tools {
            true => FakeResponse::from_tool_calls(&[(
                "read_file",
                json!({"path": "big.py", "end_line": 200 - seen.turn * 10}),
            )]),
            false => answer_request(seen, &[]),
        };
        answer.with_input_tokens(count)
    });
    assert_eq!(fixture.get_report()["verdict"], "clean");
    assert_eq!(fixture.model.list_requests().len(), 4 + 2);
}
