//! The checklist, tests, repositories, deliveries and settings.

use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess};
use firstpass_testkit::sandbox::Sandbox;
use serde_json::json;

use crate::fixture::*;

#[test]
fn a_server_with_nothing_set_says_what_to_do_on_each_page() {
    let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
        .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
        .config("[server]\npoll_secs = 0");
    let node = ServerProcess::start(&user);
    for (path, says) in [
        ("/setup", "0 of 5 done"),
        ("/setup", "Set <code>LLM_BASE_URL"),
        ("/setup/repositories", "Add one above"),
        ("/setup/deliveries", "set GITHUB_WEBHOOK_SECRET"),
        ("/setup/previews", "Add a repository"),
        ("/setup/samples", "Every reply could be read"),
    ] {
        assert_contains(&node.get(path).body, says);
    }
}

#[test]
fn an_ignored_delivery_is_replayed_once_its_repository_is_added() {
    let fixture = Fixture::with_settings("", |user| user);
    fixture.pull.set_description(&format!("{MARKUP} {}", generate_leaked_token()));
    fixture.repo.create_commit("Go on");
    fixture.pull.push_head(&fixture.repo);
    fixture.deliver_last_event();
    let list = fixture.get_page("/setup/deliveries?state=ignored");
    assert_contains(&list, "is not on the allowlist");
    assert_contains(&list, &format!("{}/webhook/github", fixture.node.get_url()));
    let one = fixture.get_page("/setup/deliveries/1");
    assert_markup_is_text(&one);
    assert_contains(&one, "[MASKED_SECRET]");
    assert_contains(&fixture.get_page("/setup"), "3 of 5 done");

    let change = |name: &str, action: &str| {
        let response =
            fixture.submit_form("/setup/repositories", &[("name", name), ("deed", action)]);
        assert_eq!(response.status, 303, "{response:?}");
        fixture.get_page("/setup/repositories")
    };
    assert_contains(&change("acme/not-there", "add"), "No repository is reviewed yet");
    assert_contains(&change("Acme/Shop", "add"), "Added by admin");
    assert_eq!(fixture.submit_form("/setup/deliveries/1/replay", &[]).status, 303);
    fixture.wait_until_idle();
    assert_eq!(fixture.pull.list_threads().len(), 2);
    assert_contains(&fixture.get_page("/setup"), "5 of 5 done");

    assert_contains(&change("acme/shop", "pause"), "Paused by admin");
    assert_not_contains(&change("acme/shop", "resume"), "Paused by admin");
    assert_contains(&change("acme/shop", "remove"), "No repository is reviewed yet");
}

#[test]
fn a_test_shows_the_real_error_or_the_seeded_bug() {
    let fixture = Fixture::start();
    let test = |subject: &str, awaited: &str| {
        assert_eq!(fixture.submit_form("/setup/tests", &[("subject", subject)]).status, 303);
        fixture.wait_for_page("/setup", awaited)
    };
    fixture.script.lock().unwrap().fails_on = Some("doctor");
    assert_contains(&test("model", "Incorrect API key"), "The last test failed");
    fixture.script.lock().unwrap().fails_on = None;
    test("model", "missed the planted bug");
    fixture.script.lock().unwrap().extra_findings.push(json!({
        "path": "orders.py", "start_line": 8, "quote": "for index in range(len(items) - 1):",
        "severity": "blocker", "category": "logic", "title": format!("Skips one {MARKUP}"),
        "explanation": "The last item is left out.", "fix": "Loop over all items.",
    }));
    assert_markup_is_text(&test("model", "found: Skips one"));

    let name = fixture.get_repo_name();
    let host = name.split('/').next().unwrap();
    test(host, "authenticated as");
    fixture.forge.expire_tokens();
    assert_contains(&test(host, "The last test failed"), "401");
    assert_eq!(fixture.forge.list_writes().len(), 0);
}

#[test]
fn settings_show_their_origin_and_no_page_shows_a_secret() {
    let toml = format!(
        "workers = 3\n[pull_request]\nskip_label = '{MARKUP}'\nblocker_label = '{MODEL_KEY}'\n\
         [model]\nheaders = 'X-Team: the-headers-value'\n"
    );
    let fixture = Fixture::with_settings(&toml, |user| {
        user.env("FIRSTPASS_REPORTS_TOKEN", "the-reporters-token")
    });
    let page = fixture.get_page("/setup/settings");
    for part in ["server.workers", "config.toml:3", "variable LLM_API_KEY", "(hidden)", "default"] {
        assert_contains(&page, part);
    }
    assert_markup_is_text(&page);
    let others = [&*fixture.forge_token, "the-headers-value", "the-reporters-token"];
    for path in ["", "/settings", "/deliveries", "/repositories", "/previews"] {
        let page = fixture.get_page(&format!("/setup{path}"));
        for secret in [MODEL_KEY, WEBHOOK_SECRET, ADMIN_TOKEN].into_iter().chain(others) {
            assert_not_contains(&page, secret);
        }
    }
}
