use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::repo::Repo;
use serde_json::json;

use crate::{assert_contains, create_sandbox};

/// A model that reports one finding on the line with `quote`, and confirms it.
fn create_reporting_script(quote: &'static str) -> impl Fn(&RecordedRequest) -> FakeResponse {
    move |seen| match seen.role.as_str() {
        "reviewer" => FakeResponse::from_json(json!({ "summary": "Adds a helper.", "findings": [{
            "path": "orders.py", "quote": quote, "severity": "warning", "category": "logic",
            "confidence": "high", "title": "The last item is left out",
            "explanation": "One item gives a total of 0.", "fix": "Loop over all items.",
        }] })),
        "verifier" => FakeResponse::from_json(
            json!({ "verdicts": [{ "id": 1, "verdict": "confirmed", "reason": "It is so." }] }),
        ),
        _ => FakeResponse::from_text("OK"),
    }
}

const SEEDED_BUG_LINE: &str = "for index in range(len(items) - 1):";

#[test]
fn doctor_without_a_model_checks_the_host_and_reports_the_missing_model() {
    let outcome = create_sandbox().run_command(Repo::new().path(), &["doctor"]);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""));
    for line in ["ok git git version", "ok data directory", "skipped model none is set"] {
        assert_contains(&outcome.stdout, line);
    }
}

#[test]
fn each_fault_of_the_machine_is_reported() {
    let repo = Repo::new();
    repo.write_file("file", "");
    let user = create_sandbox().env("PATH", repo.path()).env("FIRSTPASS_DATA_DIR", "file/data");
    let outcome = user.config("prompts_dir = 'absent'").run_command(repo.path(), &["doctor"]);
    assert_eq!(outcome.code, 2);
    for test in ["git", "data directory", "prompts_dir"] {
        assert_contains(&outcome.stdout, &format!("FAILED {test}"));
    }
    assert_contains(&outcome.stderr, "set FIRSTPASS_DATA_DIR");
}

#[test]
fn a_good_model_passes_and_is_really_asked_each_time() {
    let model = FakeModel::start(create_reporting_script(SEEDED_BUG_LINE));
    let user = create_sandbox().model(model.get_url()).env("LLM_API_KEY", "hush-hush");
    let outcome = user.run_command(user.home(), &["doctor", "-vvv"]);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    assert_contains(&outcome.stdout, "ok model test-model responded");
    assert_contains(&outcome.stdout, "ok planted bug found: The last item is left out");
    assert_contains(&outcome.stderr, "DEBUG");
    assert!(!format!("{outcome:?}").contains("hush-hush"));
    assert_eq!(model.list_requests()[0].headers["authorization"], "Bearer hush-hush");

    let calls = model.list_requests().len();
    assert_eq!(user.run_command(user.home(), &["doctor"]).stderr, "");
    assert_eq!(user.run_command(user.home(), &["doctor", "--offline"]).code, 0);
    assert_eq!(model.list_requests().len(), 2 * calls);
}

#[test]
fn the_repositorys_filters_do_not_hide_the_seeded_bug() {
    let (repo, model) = (Repo::new(), FakeModel::start(create_reporting_script(SEEDED_BUG_LINE)));
    repo.write_file(
        ".firstpass.toml",
        "[review]\ninclude = ['*.go']\nmin_severity = 'blocker'\nmax_file_lines = 1",
    );
    assert_contains(
        &create_sandbox().model(model.get_url()).run_command(repo.path(), &["doctor"]).stdout,
        "ok planted bug",
    );
}

#[test]
fn a_model_that_misses_the_seeded_bug_gets_model_size_advice() {
    for quote in ["def is_empty(items):", "code that is not there"] {
        let model = FakeModel::start(create_reporting_script(quote));
        let user = create_sandbox().model(model.get_url());
        let outcome = user.run_command(user.home(), &["doctor"]);
        assert_eq!(outcome.code, 3);
        assert_contains(&outcome.stdout, "FAILED planted bug");
        assert_contains(&outcome.stderr, "under about 9B parameters");
    }
}

#[test]
fn a_prose_reply_is_not_reported_as_a_review() {
    let model = FakeModel::start(|_| FakeResponse::from_text("Looks fine to me!"));
    let user = create_sandbox().model(model.get_url());
    let outcome = user.run_command(user.home(), &["doctor"]);
    assert_eq!(outcome.code, 3);
    assert_contains(&outcome.stderr, "the test review was incomplete");
    assert_contains(&outcome.stderr, "check `model.context_tokens`");
}

#[test]
fn a_refused_key_fails_after_one_call_and_is_not_echoed() {
    let model = FakeModel::start(|_| {
        FakeResponse::from_status(401, json!({ "error": { "message": "hush-hush is wrong" } }))
    });
    let user = create_sandbox().model(model.get_url()).env("LLM_API_KEY", "hush-hush");
    let outcome = user.run_command(user.home(), &["doctor"]);
    assert_eq!((outcome.code, model.list_requests().len()), (3, 1));
    assert_contains(&outcome.stdout, "FAILED model");
    assert!(!format!("{outcome:?}").contains("hush-hush"));
}

#[test]
fn a_separate_verifier_is_called_too_without_the_reviewers_key() {
    let (reviewer, verifier) = (
        FakeModel::start(create_reporting_script(SEEDED_BUG_LINE)),
        FakeModel::start(create_reporting_script(SEEDED_BUG_LINE)),
    );
    let user = create_sandbox()
        .model(reviewer.get_url())
        .env("LLM_API_KEY", "k")
        .env("FIRSTPASS_VERIFIER_BASE_URL", verifier.get_url());
    assert_contains(&user.run_command(user.home(), &["doctor"]).stdout, "ok verifier");
    let seen = verifier.list_requests();
    assert_eq!(
        seen.iter().map(|seen| seen.role.as_str()).collect::<Vec<_>>(),
        ["doctor", "verifier"]
    );
    assert!(seen.iter().all(|seen| !seen.headers.contains_key("authorization")));
}
