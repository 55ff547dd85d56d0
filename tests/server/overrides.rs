//! Run-time overrides: an operator adds, pauses and removes repositories.

use firstpass_store::{DeliveryState, Kind, Role, State};
use firstpass_testkit::github::Fault;
use firstpass_testkit::http::Response;
use serde_json::{Value, json};

use crate::fixture::{
    ADMIN_TOKEN, CLEAN_FILES, DEFECTIVE_FILES, Fixture, get_summary, list_bot_comments,
};
use crate::hosts::parse_host;
use crate::node::ServerProcess;
use crate::{assert_contains, wait_until};

fn request_override(node: &ServerProcess, action: &str, name: &str) -> Response {
    node.call_api(ADMIN_TOKEN, "POST", &format!("/api/v1/repositories/{action}?name={name}"))
}

#[track_caller]
fn apply_override(node: &ServerProcess, action: &str, name: &str) {
    let response = request_override(node, action, name);
    assert_eq!(response.status, 200, "{response:?}");
}

fn list_repositories(node: &ServerProcess) -> Value {
    node.get("/api/v1/repositories").parse_json()["repositories"].take()
}

fn get_last_note(fixture: &Fixture) -> String {
    fixture.list_deliveries().pop().unwrap().note.unwrap()
}

#[test]
fn an_added_repository_is_served_from_now_on_until_it_is_removed() {
    let fixture = Fixture::new();
    let settings = "repos = []\npoll_secs = 0.1\nreload_secs = 600";
    let mut node = fixture.start_server_with(settings);
    let old = fixture.open_pull(DEFECTIVE_FILES);
    apply_override(&node, "add", &format!("{}/Acme/Shop.git", fixture.forge.get_web_url()));
    let new = fixture.open_pull(CLEAN_FILES);
    let gate = fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert_eq!(gate.number, new.get_number());

    node.kill_process();
    let node = fixture.start_server();
    let (name, source) =
        (&list_repositories(&node)[0]["name"], &list_repositories(&node)[0]["source"]);
    assert_eq!(
        (name, &source["kind"], &source["actor"]),
        (&json!(gate.repo), &json!("added"), &json!("admin"))
    );
    apply_override(&node, "remove", "acme/shop");
    assert_eq!(list_repositories(&node), json!([]));
    assert!(
        fixture.list_cards().iter().all(|card| card.superseded_at.is_some()),
        "{}",
        fixture.describe_board()
    );
    let meanwhile = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_contains(&get_last_note(&fixture), "not on the allowlist");

    apply_override(&node, "add", "acme/*");
    node.wait_for_log("open pull requests marked as seen");
    let newest = fixture.open_pull(CLEAN_FILES);
    wait_until("the newest review", || !list_bot_comments(&newest).is_empty());
    fixture.wait_until_idle();
    assert!(list_bot_comments(&old).is_empty() && list_bot_comments(&meanwhile).is_empty());
    assert_eq!(list_repositories(&node)[1]["source"]["kind"], "matched");
    let events = node.list_items("/api/v1/audit?actor=admin", "events");
    let actions = events.iter().rev().filter_map(|it| it["action"].as_str());
    let actions: Vec<_> = actions.filter(|it| it.contains("set_")).collect();
    assert_eq!(actions, ["set_repository", "unset_repository", "set_repository"]);
}

#[test]
fn a_pause_loses_neither_cards_nor_events_even_with_the_poller_off() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let answer = fixture.pause_model();
    let in_progress = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    answer.wait();
    apply_override(&node, "pause", "acme/shop");
    drop(answer);
    let waiting = fixture.wait_for_card(Kind::Verify, State::Waiting);
    assert_eq!(waiting.note.unwrap(), "its repository is paused");
    let meanwhile = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    wait_until("intake", || fixture.list_deliveries()[1].state == DeliveryState::Ignored);
    assert_eq!(get_last_note(&fixture), "acme/shop is paused");
    assert!(fixture.forge.list_writes().is_empty());
    assert_eq!(list_repositories(&node)[1]["paused"]["actor"], "admin");

    apply_override(&node, "resume", "acme/shop");
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    fixture.wait_until_idle();
    assert_eq!(in_progress.list_threads().len(), 1);
    assert_contains(&get_summary(&meanwhile), "LGTM");
    assert_eq!(fixture.list_called_roles().len(), 3, "{:?}", fixture.list_called_roles());
}

#[test]
fn an_invalid_override_is_rejected_with_a_hint() {
    let fixture = Fixture::new().with_env("FIRSTPASS_REPOS", "acme/shop,team/*,!team/vault");
    let node = fixture.start_server();
    apply_override(&node, "pause", "team/*");
    let before = list_repositories(&node);
    assert_eq!(
        before[0]["source"],
        json!({"kind": "settings", "origin": "variable FIRSTPASS_REPOS"})
    );
    for (action, name, reason) in [
        ("remove", "acme/shop", "(variable FIRSTPASS_REPOS); remove it there, or pause it"),
        ("remove", "acme/site", "is not on the allowlist"),
        ("add", "acme/shop", "already listed"),
        ("add", "team/vault", "is excluded by the settings"),
        ("add", "acme/absent", "was not added"),
        ("add", "elsewhere.invalid/acme/shop", "is on no configured forge"),
        ("add", "shop", "names no repository"),
        ("add", "acme/../%00%3Cb%3E", "names no repository"),
        ("add", &format!("acme/{}", "x".repeat(2000)), ""),
        ("pause", "acme/site", "is not on the allowlist"),
        ("resume", "acme/shop", "is not paused"),
        ("resume", "team/shop", "is paused with all of"),
    ] {
        let response = request_override(&node, action, name);
        assert_eq!(response.status, 400, "{action} {name}: {response:?}");
        assert_contains(&response.body, reason);
    }
    fixture.forge.add_repository("acme/site");
    fixture.forge.fail_request(1, Fault::Outage);
    assert_contains(&request_override(&node, "add", "acme/site").body, "was not added");

    fixture.forge.clear_faults();
    fixture.forge.clear_requests();
    let viewer =
        fixture.database.run_query(async |it| it.add_operator("admin", "eye", Role::Viewer).await);
    for path in ["add?name=acme/site", "pause?name=acme/shop", "resume?name=team/*"] {
        assert_eq!(
            node.call_api(&viewer, "POST", &format!("/api/v1/repositories/{path}")).status,
            403
        );
    }
    assert!(list_repositories(&node) == before && fixture.forge.list_requests().is_empty());
}

#[test]
fn overrides_survive_a_settings_reload() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    apply_override(&node, "pause", "acme/*");
    fixture.reload_config(&node, "shadow = ['acme/*']");
    let entry = &list_repositories(&node)[0];
    assert_eq!(entry["name"], format!("{}/acme/*", parse_host(&fixture.forge.get_web_url())));
    assert!(entry["shadow"] == true && entry["paused"].is_object(), "{entry}");
}

#[test]
#[ignore = "needs PostgreSQL: set FIRSTPASS_TEST_POSTGRES_URL"]
fn an_override_propagates_to_another_node() {
    let fixture = Fixture::new();
    assert!(fixture.database.get_url().is_some(), "set FIRSTPASS_TEST_POSTGRES_URL");
    let (one, other) = (fixture.start_server_with("repos = []"), fixture.start_server());
    apply_override(&one, "add", "acme/shop");
    apply_override(&other, "pause", "acme/shop");
    wait_until("the first node's pause", || list_repositories(&one)[0]["paused"].is_object());
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&one);
    assert_eq!(get_last_note(&fixture), "acme/shop is paused");

    apply_override(&one, "resume", "acme/shop");
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert_contains(&get_summary(&pull), "LGTM");
    apply_override(&other, "remove", "acme/shop");
    wait_until("the first node's removal", || list_repositories(&one) == json!([]));
}
