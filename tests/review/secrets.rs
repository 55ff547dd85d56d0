//! A secret in the change or the repository never leaks.

mod forms;

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

const KEY: &str = "key-of-the-operator";

/// The secret part of a token.
fn generate_token_body(variant: char) -> String {
    ["k7Qm2Xv9", "Lp4Rt8Wz", "1Nb6Hc3J", "d5Fg0Ys", &variant.to_string(), "Ue8A"].concat()
}

fn generate_token(variant: char) -> String {
    ["gh", "p_", &generate_token_body(variant)].concat()
}

#[test]
fn a_secret_is_in_no_request_file_log_or_output() {
    let (added, removed, unchanged, described) =
        (generate_token('a'), generate_token('b'), generate_token('c'), generate_token('d'));
    let client = |token: &str| format!("def connect():\n    return login(\"{token}\")\n");
    let helper = format!("def login(token):\n    return token or \"{unchanged}\"  # {KEY}\n");
    let repo = create_change(
        &[("client.py", &client(&removed)), ("helper.py", &helper)],
        &[("client.py", &client(&added))],
    );
    repo.create_commit(&format!("Replace {described}\n\nIt was {described}."));
    // This model has the secret hard-coded, and repeats it in every field.
    let fixture = Fixture::new(repo, move |seen| match (seen.role.as_str(), seen.turn) {
        (_, 0) => FakeResponse::from_tool_calls(&[
            ("read_file", json!({"path": "helper.py"})),
            ("read_file", json!({"path": "client.py", "old": true})),
            ("search", json!({"query": "return"})),
            ("search", json!({"query": added})),
            ("find_symbol", json!({"name": "login"})),
        ]),
        ("reviewer", _) => {
            let leak = json!({"path": "client.py", "quote": client(&added), "title": added,
                "explanation": removed, "fix": KEY, "suggestion": client(&unchanged)});
            FakeResponse::from_json(json!({"summary": described, "findings": [build_claim(leak)]}))
        }
        _ => FakeResponse::from_text(format!("I saw {added}.")),
    });
    let fixture = fixture
        .with_env("LLM_API_KEY", KEY)
        .with_config("[review]\nshow_unreadable_replies = true");
    let mut everything = Vec::new();
    for format in ["text", "markdown", "json", "sarif", "gitlab", "rdjsonl"] {
        let outcome = fixture.run_review(&["-vv", "--format", format]);
        assert_eq!(outcome.code, 3, "{outcome:#?}");
        everything.extend([outcome.stdout, outcome.stderr]);
    }
    everything.push(fixture.run_review(&["--plan", "-vv"]).stdout);
    everything.extend(fixture.model.list_requests().iter().map(|seen| seen.body.to_string()));
    assert_eq!(
        read_stored_files(&fixture.user.get_data_dir().join("samples")),
        ["I saw [MASKED_SECRET]."]
    );
    assert!(!read_stored_files(&fixture.user.get_data_dir().join("replies")).is_empty());
    everything.extend(read_stored_files(&fixture.user.get_data_dir()));
    for text in everything {
        assert_not_contains(&text, &generate_token_body('a')[..12]);
        assert_not_contains(&text, KEY);
    }
    assert_contains(
        &fixture.list_requests("reviewer")[1].last,
        "return token or \"[MASKED_SECRET]\"",
    );
    let report = fixture.get_report_with_status(3, &[]);
    assert_eq!(list_locations(&report), ["client.py:2-2"]);
    assert_contains(&report["findings"][0]["source"], "check:");
}

#[test]
fn a_search_cannot_be_used_to_guess_a_secret() {
    let settings = format!("first = 1\nlogin(\"{}\")\n", generate_token('a'));
    let answers = |guess: &'static str| {
        let repo = create_change(&[("settings.py", &settings)], &[("a.py", "a = 1\n")]);
        let fixture = Fixture::new(repo, move |seen| match seen.turn {
            0 => FakeResponse::from_tool_calls(
                &["MASKED", r#"\("\["#, r"\Alogin"]
                    .map(|probe| ("search", json!({"query": format!("p_{guess}|{probe}")}))),
            ),
            _ => answer_request(seen, &[]),
        });
        fixture.get_report();
        fixture.list_requests("reviewer").remove(1).last
    };
    assert_eq!(answers("k7Q"), answers("k7R"));
}

#[test]
fn masking_a_reply_does_not_break_it() {
    let header = ["-----BEGIN RSA", "PRIVATE KEY-----"].join(" ");
    let texts = [
        format!("It logs `{header}\n{}{}`", generate_token_body('a'), generate_token_body('b')),
        format!("Such as password = \"{}\"", generate_token_body('a')),
        format!("Such as postgres://app:{}@db.internal/shop", generate_token_body('a')),
    ];
    for text in texts {
        let report = Fixture::with_claims(
            create_cart_repo(),
            vec![build_claim(json!({"explanation": text}))],
        )
        .get_report();
        assert_eq!(list_locations(&report), ["cart.py:3-3"], "{text}");
        assert_eq!(report["findings"][0]["fix"], "Use 0 for an empty cart.");
        assert_not_contains(report, &generate_token_body('a'));
    }
}
