//! CI jobs that send their review reports to a server.

use firstpass_testkit::closed_port;
use firstpass_testkit::node::ADMIN_TOKEN;
use firstpass_testkit::sandbox::ProcessOutput;
use firstpass_testkit::shop::BATCHED_STOCK;
use serde_json::{Value, json};

use crate::fixture::*;

/// Runs the job for the most recent user action.
#[track_caller]
fn run_job(fixture: &Fixture, url: &str, token: &str) -> ProcessOutput {
    let job = fixture.forge.create_job(&fixture.forge.get_last_event());
    let runner = create_user(&fixture.forge, &fixture.model)
        .env("FIRSTPASS_REPORTS_URL", url)
        .env("FIRSTPASS_REPORTS_TOKEN", token);
    let output = runner.build_command(&job.workspace, &["ci"]).envs(job.variables.clone()).output();
    let outcome = ProcessOutput::from(output.unwrap());
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    outcome
}

fn list_cards(fixture: &Fixture) -> Value {
    fixture.node.get("/api/v1/cards").parse_json()["cards"].take()
}

#[test]
fn jobs_count_from_the_first_review_to_the_merge() {
    let fixture = Fixture::with_settings("report_repos = ['acme/*']", |user| user);
    let (url, token) = (fixture.node.get_url(), fixture.create_token("--reporter"));
    assert_not_contains(&run_job(&fixture, &url, &token).stderr, "trends");
    // A job that is run again reviews nothing.
    run_job(&fixture, &url, &token);
    fixture.repo.write_file("stock.py", BATCHED_STOCK);
    fixture.repo.create_commit("Load them at once");
    fixture.pull.push_head(&fixture.repo);
    run_job(&fixture, &url, &token);
    fixture.pull.merge();
    run_job(&fixture, &url, &token);

    let stats = fixture.get_stats();
    let totals = &stats["totals"];
    assert_eq!([&totals["reviews"], &totals["ci_reviews"], &totals["findings"]], [2, 2, 2]);
    assert_eq!(totals["calls"], fixture.model.list_requests().len());
    let counts = [0, 1, 2].map(|at| &stats["outcomes"][at]["findings"]);
    assert_eq!(counts, [1, 0, 1], "fixed, dismissed, merged while open");
    assert_eq!(stats["repositories"][0]["name"], fixture.get_repo_name());
    assert_eq!(list_cards(&fixture), json!([]));
}

#[test]
fn a_report_that_cannot_be_sent_only_warns() {
    let fixture = Fixture::start();
    let url = fixture.node.get_url();
    for (url, token, cause) in [
        (&closed_port::get_url(""), "any-token-at-all", "did not answer"),
        (&url, "not-a-known-token", "unknown or revoked"),
        (&url, "", "there is no token"),
    ] {
        let output_text = run_job(&fixture, url, token).stderr;
        assert_contains(&output_text, "warning: this run does not count in the trends");
        assert_contains(&output_text, cause);
    }
    assert_eq!(fixture.pull.list_threads().len(), 2);
}

#[test]
fn a_reporter_token_authorizes_one_route() {
    let fixture = Fixture::start();
    let (token, report) =
        (fixture.create_token("--reporter"), build_ci_report("git.test/acme/site", &[]));
    assert_eq!(fixture.submit_form("/sign-in", &[("token", &token), ("next", "/")]).status, 401);
    for (method, route) in firstpass_console::list_all_routes() {
        if route != "/api/v1/reports" && !route.starts_with("/sign-in") {
            let response =
                fixture.node.call_api(&token, method.as_str(), &route.replace(['{', '}'], ""));
            assert_eq!(response.status, 401, "{route}");
        }
    }
    assert_eq!(fixture.send_report(&fixture.create_token("--viewer"), &report).status, 403);
    assert_eq!(fixture.send_report(&token, &report).parse_json(), json!({"status": "stored"}));
    assert_eq!(fixture.send_report(&token, &report).parse_json(), json!({"status": "duplicate"}));
    assert_eq!(fixture.get_stats()["totals"]["reviews"], 1);
    fixture.run_command(&["operator", "revoke", "job"]);
    assert_eq!(fixture.send_report(&token, &report).status, 401);
}

#[test]
fn a_clean_report_leads_to_no_card() {
    let fixture = Fixture::with_settings("report_repos = ['acme/*']", |user| user);
    let mut clean = build_ci_report(&fixture.get_repo_name(), &[]);
    clean["number"] = json!(fixture.pull.get_number());
    clean["report"]["head"] = json!(fixture.pull.get_head());
    clean["report"]["verdict"] = json!("clean");
    assert_eq!(fixture.send_report(ADMIN_TOKEN, &clean).status, 200);
    assert_eq!(list_cards(&fixture), json!([]));
    let pull = format!("/pulls/{}/{}", fixture.get_repo_name(), fixture.pull.get_number());
    assert_contains(&fixture.get_page("/reviews"), ">from CI<");
    assert_contains(&fixture.get_page(&pull), ">from CI<");
}

#[test]
fn a_report_is_taken_only_for_a_listed_repository_that_the_server_does_not_post_on() {
    let lists = "repos = ['acme/shop', 'acme/trial']\nshadow = ['acme/trial']\n\
        report_repos = ['acme/*', '!acme/vault']";
    let fixture = Fixture::with_settings(lists, |user| user);
    let token = fixture.create_token("--reporter");
    for (repository, status) in
        [("other/site", 403), ("acme/vault", 403), ("ACME/Shop", 409), ("acme/trial", 200)]
    {
        let name = fixture.get_repo_name().replace("acme/shop", repository);
        let response = fixture.send_report(&token, &build_ci_report(&name, &[("a.py", "Planted")]));
        assert_eq!(response.status, status, "{repository}: {response:?}");
    }
    assert_eq!(fixture.get_stats()["totals"]["reviews"], 1);
}

#[test]
fn a_reporter_cannot_close_another_reporters_findings() {
    let fixture = Fixture::start();
    let mut report = build_ci_report("git.test/acme/site", &[("a.py", "Wrong price")]);
    assert_eq!(fixture.send_report(ADMIN_TOKEN, &report).status, 200);
    (report["run"], report["outcomes"]) = (json!("second"), json!({"f0": "fixed"}));
    assert_eq!(fixture.send_report(&fixture.create_token("--reporter"), &report).status, 409);
    assert_eq!(fixture.get_stats()["outcomes"][0]["findings"], 0);
    assert_eq!(fixture.send_report(ADMIN_TOKEN, &report).status, 200);
    assert_eq!(fixture.get_stats()["outcomes"][0]["findings"], 1);
}

#[test]
fn a_bad_report_is_refused_and_a_good_one_masked() {
    let (fixture, secret) = (Fixture::start(), generate_leaked_token());
    let title = format!("Leaks {secret} and {MODEL_KEY}");
    let mut good = build_ci_report("git.test/acme/site", &[("a.py", &title)]);
    good["outcomes"] = json!({});
    good["report"]["findings"][0]["code"]["lines"] = json!([format!("token = '{secret}'")]);
    for (pointer, value, says) in [
        ("/repo", json!("acme/site"), "HOST/OWNER/REPO"),
        ("/repo", json!("git.test/a b/c"), "HOST/OWNER/REPO"),
        ("/number", json!(0), "`number`"),
        ("/run", json!(""), "`run`"),
        ("/state", json!(secret), "not a report"),
        ("/outcomes", json!({"f0": "false_alarm"}), "`outcomes`"),
        ("/usage/cost", json!(-1), "`usage`"),
        ("/report/schema", json!(2), "upgrade the server"),
        ("/report/head", Value::Null, "`head`"),
        ("/report/findings/0/title", json!("a".repeat(5000)), "4,096"),
        ("/report/findings", json!(vec![&good["report"]["findings"][0]; 2001]), "2,000"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        let response = fixture.send_report(ADMIN_TOKEN, &bad);
        assert_eq!(response.status, 400, "{pointer}");
        assert_contains(&response.body, says);
        assert_not_contains(&response.body, &secret);
    }
    let mut partial = build_ci_report("git.test/acme/site", &[]);
    partial["report"]["verdict"] = json!("clean");
    partial["report"]["complete"] = json!(false);
    assert_contains(&fixture.send_report(ADMIN_TOKEN, &partial).body, "cannot be clean");
    let raw =
        |body| fixture.send_post(ADMIN_TOKEN, "/api/v1/reports", "application/json", body).status;
    assert_eq!([raw("[".repeat(100_000)), raw(" ".repeat(9 << 20))], [400, 413]);
    assert_eq!(fixture.get_stats()["totals"]["reviews"], 0);

    assert_eq!(fixture.send_report(ADMIN_TOKEN, &good).status, 200);
    let kept = fixture.dump_database_and_log();
    assert_contains(&kept, "Leaks [MASKED_SECRET] and [MASKED_SECRET]");
    assert_not_contains(&kept, &secret);
}
