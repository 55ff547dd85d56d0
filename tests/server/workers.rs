//! Failures, crashes, limits and draining.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::time::Duration;

use firstpass_store::{Kind, State};
use firstpass_testkit::github::Fault;
use firstpass_testkit::http::Request;
use firstpass_testkit::model::{FakeModel, FakeResponse};
use serde_json::json;

use crate::fixture::{
    ADMIN_TOKEN, CLEAN_FILES, DEFECTIVE_FILES, Fixture, get_summary, list_bot_comments,
};
use crate::shop::{DIVISION, TWO_DEFECTS};
use crate::{WAIT_TIMEOUT, assert_contains};

#[test]
fn a_repeatedly_failing_review_posts_one_failure_notice_and_can_be_retried() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("card_rounds = 2");
    fixture.lock_script().fails_on = Some("verifier");
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    let failed = fixture.wait_for_card(Kind::Verify, State::Failed);
    assert_contains(failed.note.as_ref().unwrap(), "Incorrect API key");
    assert_eq!((failed.failures, list_bot_comments(&pull).len()), (6, 1));
    assert!(!get_summary(&pull).contains("LGTM") && pull.list_threads().is_empty());

    pull.post_comment("author", "Is anyone there?");
    fixture.deliver_and_wait(&node);
    assert_eq!(fixture.list_called_roles().len(), 1 + 6, "an event must not start the tries again");

    fixture.lock_script().fails_on = None;
    let admin = fixture.get_admin();
    fixture.database.run_query(async |store| store.retry_card(&admin, failed.id).await);
    fixture.wait_until_idle();
    assert_eq!((pull.list_threads().len(), list_bot_comments(&pull).len()), (1, 1));
    assert_contains(&get_summary(&pull), DIVISION.title);
}

#[test]
fn what_was_confirmed_is_shown_though_another_file_never_gets_its_review() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("card_rounds = 1\n[review]\none_file_per_request = true");
    fixture.lock_script().fails_on = Some("stock.py");
    let pull = fixture.open_pull(&TWO_DEFECTS);
    fixture.deliver_and_wait(&node);
    assert_eq!(fixture.describe_board(), "root done, review failed, comment done");
    assert_eq!(pull.list_threads()[0].location.path, "cart.py");
    assert_contains(&get_summary(&pull), "stock.py");
    assert_eq!(fixture.list_called_roles().iter().filter(|role| *role == "verifier").count(), 1);
}

#[test]
fn an_unpostable_review_gets_a_failure_notice() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("card_rounds = 1");
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    for _ in 0..3 {
        let refusal = Fault::Answer { status: 403, headers: Vec::new(), body: "{}".to_owned() };
        fixture.forge.fail_matching_request("POST /reviews", refusal);
    }
    fixture.deliver_and_wait(&node);
    fixture.wait_for_card(Kind::Comment, State::Failed);
    assert_eq!(list_bot_comments(&pull).len(), 1);
    assert_contains(&list_bot_comments(&pull)[0], "not reviewed");
}

#[test]
fn a_permanent_label_failure_does_not_report_the_review_as_failed() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("card_rounds = 1");
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    for _ in 0..3 {
        let refusal = Fault::Answer { status: 403, headers: Vec::new(), body: "{}".to_owned() };
        fixture.forge.fail_matching_request("POST /labels", refusal);
    }
    fixture.deliver_and_wait(&node);
    fixture.wait_for_card(Kind::Comment, State::Failed);
    assert_eq!(list_bot_comments(&pull).len(), 1);
    assert_contains(&get_summary(&pull), DIVISION.title);
}

#[test]
fn metrics_count_runs_and_model_calls() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    let scrape = Request::new("GET", "/metrics");
    let metrics =
        node.send_request(&scrape.header("authorization", format!("Bearer {ADMIN_TOKEN}"))).body;
    assert_contains(
        &metrics,
        "firstpass_card_run_duration_seconds_count{kind=\"review\",state=\"done\"} 1",
    );
    let calls = metrics.lines().filter(|line| line.starts_with("firstpass_model_calls_total{"));
    assert_eq!(calls.filter(|line| line.ends_with("er\"} 1")).count(), 2, "{metrics}");
}

#[test]
fn broken_repository_settings_get_one_notice() {
    let fixture = Fixture::new();
    fixture.commit_files(&[(".firstpass.toml", "[review]\neffort = 'most'\n")], "Ask too much");
    fixture.forge.push_branch(&fixture.repo, "trunk");
    let node = fixture.start_server_with("card_rounds = 1");
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.forge.fail_matching_request("POST /comments", Fault::After);
    fixture.deliver_and_wait(&node);
    assert_contains(
        &fixture.wait_for_card(Kind::Review, State::Failed).note.unwrap(),
        "review.effort",
    );
    assert_eq!(list_bot_comments(&pull).len(), 1);
    assert_contains(&list_bot_comments(&pull)[0], "not reviewed");
}

#[test]
fn a_kill_in_mid_post_loses_and_repeats_nothing() {
    // On SQLite the lease is longer than the test, so the card must resume before it expires.
    let fixture = Fixture::new();
    let node = fixture.start_server_with(if fixture.database.get_url().is_some() {
        "lease_secs = 6"
    } else {
        ""
    });
    let ((arrive, reached), (release, released)) = (channel(), channel::<()>());
    fixture.forge.before_matching("POST /issues/1/comments", move || {
        arrive.send(()).unwrap();
        released.recv().ok();
    });
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    reached.recv_timeout(WAIT_TIMEOUT).unwrap();
    drop((node, release));
    crate::wait_until("the summary to land", || !list_bot_comments(&pull).is_empty());

    let _node = fixture.start_server();
    fixture.wait_until_idle();
    assert_eq!(
        (pull.list_threads().len(), list_bot_comments(&pull).len(), pull.list_labels().len()),
        (1, 1, 1)
    );
    assert_eq!(fixture.list_called_roles(), ["reviewer", "verifier"]);
}

#[test]
fn a_stored_delivery_survives_its_server() {
    let fixture = Fixture::new();
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&fixture.start_server_with("workers = 0"));
    assert!(fixture.list_cards().is_empty());
    let _node = fixture.start_server_with("");
    fixture.wait_until_idle();
    assert_contains(&get_summary(&pull), "LGTM");
}

#[test]
fn sigterm_lets_a_running_card_finish_and_takes_no_other() {
    let fixture = Fixture::new();
    let (mut node, pause) = (fixture.start_server(), fixture.pause_model());
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    pause.wait();
    node.terminate_process();
    crate::wait_until("the drain", || node.get("/readyz").status == 503);
    assert_eq!(node.get("/healthz").status, 200);
    fixture.deliver_last_event(&node);
    drop(pause);
    assert_eq!(node.wait_for_exit(), Some(0));
    assert_eq!(fixture.describe_board(), "root done, review done, verify ready");
}

#[test]
fn a_card_still_running_after_the_drain_timeout_is_requeued() {
    let fixture = Fixture::new();
    let (mut node, pause) = (fixture.start_server_with("drain_secs = 0"), fixture.pause_model());
    fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    pause.wait();
    node.terminate_process();
    assert_eq!(node.wait_for_exit(), Some(0));
    assert_eq!(
        (fixture.describe_board().as_str(), fixture.list_cards()[1].failures),
        ("root done, review ready", 0)
    );
}

#[test]
fn a_worker_whose_card_was_cancelled_posts_nothing_more() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let ((arrive, reached), (release, released)) = (channel(), channel::<()>());
    fixture.forge.before_matching("POST /reviews", move || {
        arrive.send(()).unwrap();
        released.recv().ok();
    });
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    reached.recv_timeout(WAIT_TIMEOUT).unwrap();
    let (id, admin) =
        (fixture.wait_for_card(Kind::Comment, State::Running).id, fixture.get_admin());
    fixture.database.run_query(async |store| store.cancel_card(&admin, id).await);
    drop(release);
    node.wait_for_log("card dropped");
    assert_eq!((fixture.forge.list_writes().len(), list_bot_comments(&pull).len()), (1, 0));
}

#[test]
fn the_cap_on_calls_holds_across_reviews_and_nodes() {
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let shared = counts.clone();
    let model = FakeModel::start(move |_| {
        let [now, most] = &*shared;
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(300));
        now.fetch_sub(1, SeqCst);
        FakeResponse::from_json(json!({"summary": "Adds a constant.", "findings": []}))
    });
    let fixture = Fixture::new().with_env("LLM_BASE_URL", &model.get_url());
    let mut events = Vec::new();
    for number in 0..4 {
        fixture.open_pull(&[("rate.py", &format!("RATE = {number}\n"))]);
        events.push(fixture.forge.get_last_event().to_delivery(crate::fixture::SECRET));
    }
    fixture.write_config("workers = 3\n[model]\nconcurrency = 1");
    let nodes: Vec<_> =
        (0..=fixture.database.get_url().iter().count()).map(|_| fixture.start_server()).collect();
    for (event, node) in events.iter().zip(nodes.iter().cycle()) {
        assert_eq!(node.send_request(event).status, 202);
    }
    fixture.wait_until_idle();
    assert_eq!((model.list_requests().len(), counts[1].load(SeqCst)), (4, 1));
}

#[test]
fn an_exhausted_budget_defers_work_until_it_is_raised() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("daily_tokens_per_repo = 1");
    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    let held = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    assert_contains(
        &fixture.wait_for_card(Kind::Review, State::Waiting).note.unwrap(),
        "daily_tokens_per_repo",
    );
    let elsewhere = fixture.open_pull_in("acme/site", CLEAN_FILES);
    fixture.deliver_last_event(&node);
    crate::wait_until("the other repository's review", || {
        !list_bot_comments(&elsewhere).is_empty()
    });

    fixture.reload_config(&node, "daily_tokens = 1");
    node.wait_for_log("`server.daily_tokens` is spent");
    assert!(list_bot_comments(&held).is_empty());
    fixture.reload_config(&node, "");
    fixture.wait_until_idle();
    assert_eq!(held.list_threads().len(), 1);
}

#[test]
fn a_busy_repository_does_not_starve_another() {
    let fixture = Fixture::new();
    let (node, pause) = (fixture.start_server_with("workers = 1"), fixture.pause_model());
    for path in ["shop_1.py", "shop_2.py", "shop_3.py"] {
        fixture.open_pull(&[(path, "RATE = 1\n")]);
        fixture.deliver_last_event(&node);
    }
    pause.wait();
    fixture.open_pull_in("acme/site", &[("site.py", "RATE = 1\n")]);
    fixture.deliver_last_event(&node);
    let reviews = || fixture.list_cards().iter().filter(|card| card.kind == Kind::Review).count();
    crate::wait_until("all four to be on the board", || reviews() == 4);
    drop(pause);
    fixture.wait_until_idle();
    let calls = fixture.model.list_requests();
    let order: Vec<&str> =
        calls.iter().map(|it| crate::model::parse_files_to_review(it)[0].0).collect();
    assert_eq!(order, ["shop_1.py", "site.py", "shop_2.py", "shop_3.py"]);
}
