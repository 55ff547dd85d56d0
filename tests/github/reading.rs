//! Addressing a pull request on GitHub, authenticating, and fetching its code.

use firstpass_testkit::github::{
    APP_ID, Access, JOB_BOT, KeyFormat, Scopes, Token, encode_app_key,
};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use serde_json::json;

use crate::fixture::{BOT, Fault, Fixture};
use crate::shop::*;
use crate::{assert_contains, assert_not_contains};

#[test]
fn each_way_to_name_a_pull_request_reviews_it_and_posts_nothing() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    let (url, reference, head) =
        (fixture.pull.get_url() + "/files", fixture.pull.get_reference(), fixture.pull.get_head());
    let flags = ["--owner", "acme", "--repo", "shop", "--pr", "1", "--commit", &head[..8]];
    for target in [&[url.as_str()][..], &[&reference], &flags] {
        let report =
            fixture.run_command(&[&["review", "--format", "json"], target].concat()).parse_json();
        assert_eq!(
            (&report["head"], &report["verdict"]),
            (&head.as_str().into(), &"blocked".into())
        );
        assert!(fixture.forge.list_writes().is_empty());
    }
    assert_contains(&fixture.run_command(&["review", &reference, "--plan"]).stdout, "cart.py");
    assert_eq!(fixture.list_called_roles(), [""; 0]);
}

#[test]
fn an_older_commit_is_reviewed_but_not_posted() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    let old = fixture.pull.get_head();
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    let outcome = fixture.post_review(&["--commit", &old]);
    assert_contains(&outcome.stdout, DIVISION.title);
    assert_contains(&outcome.stderr, "Nothing was posted");
    assert!(fixture.forge.list_writes().is_empty());
    assert_contains(&fixture.post_review(&["--commit", &old[..8]]).stderr, "in full");
    let outcome = fixture.post_review(&["--commit", &fixture.pull.get_head()[..8].to_uppercase()]);
    assert_not_contains(&outcome.stderr, "Nothing was posted");
    assert_contains(&fixture.get_summary(), QUERIES.title);
}

#[test]
fn with_a_personal_token_the_bots_review_is_not_treated_as_human() {
    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.token = fixture.forge.create_token(Token::Personal("maintainer"));
    fixture.run_bot();
    fixture.push_files(&[("tax.py", TAX)]);
    fixture.run_bot();
    assert_not_contains(&fixture.list_model_calls("reviewer")[0].user, "The summary comment");
}

#[test]
fn a_rerun_reports_what_is_open_and_fails_on_it() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.run_bot();
    let outcome = fixture.post_review(&["--format", "json", "--fail-on", "blocker"]);
    assert_eq!((outcome.code, outcome.parse_json()["findings"].as_array().unwrap().len()), (1, 2));
    assert_eq!(outcome.parse_json()["usage"]["calls"], 0);
}

#[test]
fn wrong_usage_is_reported_before_any_model_call() {
    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    let expect = |fixture: &Fixture, args: &[&str], code, text: &str| {
        let outcome = fixture.run_command(&[&["review"], args].concat());
        assert_eq!((outcome.code, fixture.list_called_roles().len()), (code, 0), "{outcome:#?}");
        assert_contains(&outcome.stderr, text);
    };
    expect(&fixture, &["--post"], 2, "--post needs a pull request");
    expect(&fixture, &["--pr", "1"], 2, "--owner");
    expect(&fixture, &["--owner", "a b", "--repo", "c", "--pr", "1"], 2, "name no pull request");
    expect(&fixture, &["acme/shop#9"], 3, "hint:");
    fixture.push_to_base(&[(".firstpass.toml", "github.api_url = 'http://other.test'")]);
    expect(&fixture, &["acme/shop#1"], 2, ".firstpass.toml (on trunk)");
    fixture.push_to_base(&[(".firstpass.toml", "")]);
    fixture.variables = vec![("GITHUB_APP_ID", "1".into())];
    expect(&fixture, &["acme/shop#1"], 2, "no private key");
    fixture.variables = vec![
        ("LLM_MODEL", String::new()),
        ("LLM_BASE_URL", String::new()),
        ("LLM_API_KEY", String::new()),
    ];
    expect(&fixture, &["acme/shop#1", "--post"], 2, "--checks-only");
    fixture.forge.make_public();
    fixture.variables = vec![("GITHUB_TOKEN", String::new())];
    expect(&fixture, &["acme/shop#1", "--post"], 2, "GITHUB_TOKEN");
    assert_contains(&fixture.run_command(&["review", "acme/shop#1"]).stdout, DIVISION.title);
}

#[test]
fn an_app_and_a_personal_token_each_find_their_own_comments() {
    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.token = String::new();
    fixture.variables = vec![
        ("GITHUB_APP_ID", APP_ID.to_string()),
        ("GITHUB_APP_KEY", encode_app_key(KeyFormat::Pkcs1).to_string()),
    ];
    fixture.run_bot();
    assert_eq!(fixture.pull.list_comments()[0].author, BOT);
    fixture.assert_idempotent();

    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.forge.set_access("robot", Access::Write);
    fixture.token = fixture.forge.create_token(Token::Personal("robot"));
    fixture.run_bot();
    fixture.pull.post_comment("robot", "@firstpass review full");
    fixture.assert_idempotent();
}

#[test]
fn our_comments_are_found_on_later_pages() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    for _ in 0..105 {
        fixture.pull.post_comment("author", "More talk.");
    }
    fixture.run_bot();
    fixture.assert_idempotent();
}

#[test]
fn review_state_is_resumed_from_a_trusted_account() {
    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.run_ci(&fixture.forge.get_last_event(), &[]);
    fixture.variables = vec![("FIRSTPASS_PULL_REQUEST_TRUSTED_ACCOUNTS", JOB_BOT.into())];
    fixture.assert_idempotent();
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    assert_eq!(
        (fixture.list_reviewed_paths(), fixture.pull.list_threads().len()),
        (vec!["cart.py".to_owned()], 2)
    );
    assert_contains(&fixture.get_finding_text("cart.py"), "Fixed in");
    fixture.assert_idempotent();
}

#[test]
fn a_missing_permission_fails_only_the_write_that_needs_it() {
    let mut fixture = Fixture::with_settings("pull_request.commit_status = true", &TWO_DEFECTS);
    fixture.token = fixture.forge.create_scoped_token(
        Token::Job,
        Scopes { statuses: Access::Read, ..Token::Job.get_default_scopes() },
    );
    fixture.pull.post_comment("maintainer", "@firstpass help");
    let outcome = fixture.post_review(&[]);
    assert_eq!(
        (outcome.code, fixture.pull.list_comments().len(), fixture.has_label()),
        (3, 3, true)
    );
    assert_contains(&outcome.stderr, "statuses");
}

#[test]
fn without_git_the_api_is_used_and_the_summary_states_the_limits() {
    let fixture = Fixture::with_settings("pull_request.blocker_label = 'stop'", &TWO_DEFECTS);
    fixture.forge.set_git_enabled(false);
    assert_eq!(fixture.post_review(&[]).code, 3);
    assert_eq!(
        (fixture.pull.list_threads().len(), fixture.pull.list_labels()),
        (2, vec!["stop".to_owned()])
    );
    assert_contains(&fixture.get_summary(), "only the diff was read");
    fixture.forge.set_git_enabled(true);
    fixture.run_bot();
    assert_eq!((fixture.pull.list_threads().len(), fixture.pull.list_comments().len()), (2, 1));
    assert_not_contains(&fixture.get_summary(), "only the diff was read");
    fixture.assert_idempotent();
}

#[test]
fn a_review_without_git_is_no_lgtm_and_is_repeated_when_git_works() {
    for settings in ["", "pull_request.trigger = 'once'"] {
        let fixture = Fixture::with_settings(settings, &[("tax.py", TAX)]);
        fixture.forge.set_git_enabled(false);
        assert_eq!(fixture.post_review(&[]).code, 3);
        assert_contains(&fixture.get_summary(), "Git could not fetch the code");
        assert_not_contains(&fixture.get_summary(), "LGTM");
        fixture.assert_idempotent();

        fixture.forge.set_git_enabled(true);
        fixture.run_bot();
        assert_contains(&fixture.get_summary(), "LGTM");
        assert_eq!(fixture.pull.list_comments().len(), 1);
        fixture.assert_idempotent();
    }
}

#[test]
fn a_file_that_the_api_omits_prevents_lgtm() {
    let fixture =
        Fixture::open_pull(&[("tax.py", TAX), ("big.py", &"count += 1\n".repeat(21_000))]);
    fixture.forge.set_git_enabled(false);
    assert_eq!(fixture.post_review(&[]).code, 3);
    assert_contains(&fixture.get_summary(), "`big.py` (failed: its lines could not be fetched)");
    assert_not_contains(&fixture.get_summary(), "LGTM");
}

#[test]
fn the_token_is_in_no_log_prompt_or_file() {
    let mut fixture = Fixture::open_pull(&[]);
    fixture
        .push_files(&[("cart.py", BROKEN_CART), ("notes.py", &format!("# {}\n", fixture.token))]);
    fixture.forge.fail_matching_request("POST /reviews", Fault::After);
    fixture.forge.fail_request(1, Fault::Before);
    fixture.variables = vec![("GIT_TRACE", "1".into()), ("GIT_CURL_VERBOSE", "1".into())];
    let outcome = fixture.post_review(&["-vvv"]);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    assert_contains(&outcome.stderr, "DEBUG");
    let prompts: String =
        fixture.list_model_calls("").into_iter().map(|call| call.prompt).collect();
    let config = find_file(&fixture.user.get_data_dir(), "config").unwrap();
    for text in [outcome.stdout, outcome.stderr, prompts, config, fixture.render_page()] {
        assert_not_contains(&text, &fixture.token);
        // The base64 of `x-access-token:`, the prefix of git's authorization header.
        assert_not_contains(&text, "eC1hY2Nlc3MtdG9rZW46");
    }
}

fn find_file(directory: &std::path::Path, name: &str) -> Option<String> {
    let inside =
        || std::fs::read_dir(directory).ok()?.find_map(|it| find_file(&it.unwrap().path(), name));
    std::fs::read_to_string(directory.join(name)).ok().or_else(inside)
}

#[test]
fn a_bound_repository_reaches_no_other_model_from_the_terminal_or_a_job() {
    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    let inside =
        FakeModel::start(|_| FakeResponse::from_json(json!({"summary": "Fine.", "findings": []})));
    let config = fixture.user.home().join("bound.toml");
    let section = "[models.intranet]\nname = 'inside'\nrepos = ['acme/*']";
    std::fs::write(&config, format!("{section}\nbase_url = '{}'", inside.get_url())).unwrap();
    fixture.variables.push(("FIRSTPASS_CONFIG", config.display().to_string()));

    assert_eq!(fixture.run_command(&["review", &fixture.pull.get_reference()]).code, 0);
    assert_eq!((fixture.list_called_roles().len(), inside.list_requests().len()), (0, 1));
    assert_eq!(fixture.run_ci(&fixture.forge.get_last_event(), &[]).0.code, 0);
    assert_eq!((fixture.list_called_roles().len(), inside.list_requests().len()), (0, 2));
}
