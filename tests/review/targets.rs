//! What can be reviewed, and by which providers.

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

#[test]
fn each_target_reviews_its_own_files() {
    let repo = create_cart_repo();
    let head = repo.run_git(&["rev-parse", "HEAD"]);
    repo.write_file("later.py", "later = 1\n");
    repo.create_commit("Add more");
    repo.write_file("staged.py", "staged = 1\n");
    repo.run_git(&["add", "staged.py"]);
    repo.write_file("untracked.py", "untracked = 1\n");
    let fixture = Fixture::with_claims(repo, build_division_claims());
    let all = ["cart.py", "later.py", "staged.py", "untracked.py"];
    let targets: [(&[&str], &[&str]); 6] = [
        (&[], &all),
        (&["--base", "trunk"], &all),
        (&["--base", "trunk", "--head", "feature"], &all[..2]),
        (&["trunk..feature"], &all[..2]),
        (&[&head], &all[..1]),
        (&["--staged"], &all[2..3]),
    ];
    for (arguments, files) in targets {
        let report = fixture.get_report_with_status(0, arguments);
        assert_eq!(collect_field(&report["files"], "path"), files, "{arguments:?}");
        assert_eq!(list_locations(&report), ["cart.py:3-3"], "{arguments:?}");
        assert_eq!(report["findings"][0]["in_diff"], files.contains(&"cart.py"));
    }
    assert_eq!(fixture.get_report_with_status(0, &[&head])["head"], head);
}

#[test]
fn a_diff_is_read_from_a_file_or_standard_input_with_or_without_its_repository() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    let diff = fixture.repo.run_git(&["diff", "trunk"]);
    let saved = fixture.user.home().join("change.diff");
    std::fs::write(&saved, &diff).unwrap();
    for directory in [fixture.repo.path(), fixture.user.home()] {
        for target in [&["--diff", saved.to_str().unwrap()][..], &["--diff", "-"], &["-"]] {
            let arguments = [&["review", "--format", "json"], target].concat();
            let report = fixture.user.run_with_input(directory, &arguments, &diff).parse_json();
            assert_eq!(list_locations(&report), ["cart.py:3-3"], "{target:?} in {directory:?}");
        }
    }
}

#[test]
fn bad_input_is_an_error_and_no_change_is_not_lgtm() {
    let fixture = Fixture::without_findings(create_cart_repo());
    for arguments in [&["no-such-branch"][..], &["--diff", "missing"], &["--diff", "cart.py"]] {
        let outcome = fixture.run_review(arguments);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""), "{arguments:?}");
        assert_contains(outcome.stderr, "error:");
    }
    let outcome = fixture.run_review(&["--staged"]);
    assert_contains(&outcome.stdout, "nothing to review");
    assert_not_contains(&outcome.stdout, "LGTM");
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn every_provider_completes_a_review_with_tools() {
    let providers = [
        ("openai_compatible", "/v1/chat/completions"),
        ("openai", "/v1/responses"),
        ("azure", "/chat/completions"),
        ("anthropic", "/v1/messages"),
        ("ollama", "/api/chat"),
    ];
    for (provider, path) in providers {
        let fixture =
            Fixture::new(create_cart_repo(), |seen| match (seen.turn, seen.role.as_str()) {
                (0, _) => FakeResponse::from_tool_calls(&[(
                    "read_file",
                    json!({"path": "cart.py", "old": true}),
                )]),
                (1, "reviewer") => FakeResponse::from_text("Let me think about that."),
                _ => answer_request(seen, &build_division_claims())
                    .with_thinking("The list may be empty."),
            });
        let fixture =
            fixture.with_env("LLM_PROVIDER", provider).with_env("LLM_API_KEY", "key-for-the-test");
        let report = fixture.get_report();
        assert_eq!(list_locations(&report), ["cart.py:3-3"], "{provider}");
        assert_eq!(report["usage"]["calls"], 5, "{provider}");
        assert_contains(&fixture.list_requests("verifier")[1].last, "3      return total");
        fixture.model.list_requests().iter().for_each(|seen| assert_contains(&seen.path, path));
    }
}

#[test]
fn a_path_in_place_of_a_commit_points_to_the_right_command() {
    let outcome = Fixture::without_findings(create_cart_repo()).run_review(&["cart.py"]);
    assert_eq!(outcome.code, 2);
    assert_contains(outcome.stderr, "firstpass scan PATH");
}

#[test]
fn a_repository_of_another_owner_gets_gits_message_and_the_fix() {
    let fixture = Fixture::without_findings(create_cart_repo())
        .with_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    for command in ["review", "scan"] {
        let outcome = fixture.user.run_command(fixture.repo.path(), &[command]);
        assert_eq!(outcome.code, 2, "{outcome:#?}");
        assert_contains(&outcome.stderr, "dubious ownership");
        assert_contains(&outcome.stderr, "hint: if you trust the directory");
    }
}

#[test]
fn settings_that_leave_out_every_file_earn_no_lgtm() {
    let fixture = Fixture::without_findings(create_cart_repo())
        .with_config("[review]\ninclude = ['srcc/**']");
    for format in ["text", "markdown"] {
        let shown = fixture.run_review(&["--format", format]).stdout;
        assert_contains(&shown, "Every file was skipped");
        assert_not_contains(&shown, "LGTM");
    }
}
