//! A pull request's lifecycle, driven by webhooks.

use firstpass_store::{HistoryFilter, Kind, Outcome, Page, State};
use firstpass_testkit::github::NewPull;

use crate::assert_contains;
use crate::fixture::{
    CLEAN_FILES, DEFECTIVE_FILES, Fixture, SECRET, get_summary, list_approved_commits,
    list_bot_comments,
};
use crate::model::ANSWER;
use crate::shop::{DIVISION, FIXED_CART, LOGIN, SLOW_STOCK, UNCERTAIN_REDIRECT};

fn list_outcomes(fixture: &Fixture) -> Vec<(String, Outcome)> {
    let all = HistoryFilter::default();
    let found = fixture
        .database
        .run_query(async |store| store.list_findings(&all, None, Page::default()).await);
    found.items.into_iter().map(|it| (it.title, it.outcome)).collect()
}

#[test]
fn a_defect_is_posted_then_fixed_and_the_gate_waits() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_eq!(fixture.describe_board(), "root done, review done, verify done, comment done");
    assert_eq!(fixture.list_called_roles(), ["reviewer", "verifier"]);
    assert_contains(&pull.list_threads()[0].comments[0].body, DIVISION.title);
    assert_eq!(pull.list_labels(), ["request-changes"]);
    assert_eq!(list_outcomes(&fixture), [(DIVISION.title.to_owned(), Outcome::Open)]);
    let host = fixture.forge.get_web_url().replace("http://", "");
    assert_eq!(fixture.list_cards()[0].key, format!("{host}/acme/shop#1"));

    fixture.push_files(&pull, &[("cart.py", FIXED_CART)]);
    fixture.deliver_and_wait(&node);
    assert_contains(
        &fixture.describe_board(),
        "review done, follow_up done, summary done, approve blocked",
    );
    assert_contains(&get_summary(&pull), "LGTM");
    assert!(pull.list_labels().is_empty() && list_approved_commits(&pull).is_empty());
    assert_eq!(list_outcomes(&fixture), [(DIVISION.title.to_owned(), Outcome::Fixed)]);

    let (all, page) = (HistoryFilter::default(), Page::default());
    let usage = fixture.database.run_query(async |store| store.list_usage(&all, page).await).items;
    assert_eq!(
        usage.iter().rev().map(|it| it.role.clone()).collect::<Vec<_>>(),
        fixture.list_called_roles()
    );
    let posts = fixture.database.run_query(async |store| store.list_posts(&all, page).await).items;
    assert_eq!(posts.len(), fixture.forge.list_writes().len());
}

#[test]
fn repeated_and_reordered_deliveries_change_nothing() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let pull = fixture.open_pull(CLEAN_FILES);
    let opened = fixture.forge.get_last_event();
    pull.close();
    let closed = fixture.forge.get_last_event();
    pull.reopen();
    fixture.push_files(&pull, DEFECTIVE_FILES);
    let pushed = fixture.forge.get_last_event().to_delivery(SECRET);

    assert_eq!(node.send_request(&pushed).parse_json()["status"], "stored");
    assert_eq!(node.send_request(&pushed).parse_json()["status"], "duplicate");
    for late in [&closed, &opened, &opened] {
        assert_eq!(node.send_request(&late.to_delivery(SECRET)).status, 202);
    }
    fixture.wait_until_idle();
    assert_eq!(fixture.list_deliveries().len(), 4);
    assert_eq!(fixture.describe_board(), "root done, review done, verify done, comment done");
    assert_eq!((pull.list_threads().len(), list_bot_comments(&pull).len()), (1, 1));
}

#[test]
fn a_comment_that_overtakes_the_event_of_its_head_causes_no_second_review() {
    for text in ["Thanks.", "@firstpass review"] {
        let fixture = Fixture::new();
        let (node, pause) = (fixture.start_server(), fixture.pause_model());
        let pull = fixture.open_pull(DEFECTIVE_FILES);
        let opened = fixture.forge.get_last_event().to_delivery(SECRET);
        pull.post_comment("maintainer", text);
        fixture.deliver_last_event(&node);
        pause.wait();
        node.send_request(&opened);
        node.wait_for_log("event needs no work");
        drop(pause);
        fixture.wait_until_idle();
        assert_eq!(fixture.list_cards().iter().filter(|card| card.kind == Kind::Review).count(), 1);
        assert_eq!(pull.list_threads().len(), 1);
    }
}

#[test]
fn a_newer_head_supersedes_a_review_that_is_still_waiting_for_its_model() {
    let fixture = Fixture::new();
    let (node, pause) = (fixture.start_server(), fixture.pause_model());
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    pause.wait();
    fixture.push_files(&pull, &[("cart.py", FIXED_CART)]);
    fixture.deliver_and_wait(&node);
    // The first call has still not been answered.
    node.wait_for_log("card dropped");
    assert_eq!(
        fixture.describe_board(),
        "root done, review superseded, review done, summary done, approve blocked"
    );
    assert!(pull.list_threads().is_empty());
}

#[test]
fn a_push_whose_event_is_lost_is_detected_before_anything_stale_is_posted() {
    let fixture = Fixture::new();
    let (node, pause) = (fixture.start_server(), fixture.pause_model());
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    pause.wait();
    let head = fixture.push_files(&pull, &[("cart.py", FIXED_CART)]);
    drop(pause);
    assert_eq!(fixture.wait_for_card(Kind::Approve, State::Blocked).head, Some(head));
    assert!(pull.list_threads().is_empty());
}

#[test]
fn merging_ends_every_card_and_reopening_starts_again() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let uncertain = fixture.open_pull(&[("login.py", LOGIN)]);
    fixture.deliver_and_wait(&node);
    uncertain.merge();
    fixture.deliver_and_wait(&node);
    assert_eq!(
        list_outcomes(&fixture),
        [(UNCERTAIN_REDIRECT.title.to_owned(), Outcome::MergedOpen)]
    );

    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    pull.close();
    fixture.deliver_and_wait(&node);
    assert!(
        fixture.list_cards().iter().all(|card| card.superseded_at.is_some()),
        "{}",
        fixture.describe_board()
    );
    let calls = fixture.list_called_roles().len();
    pull.reopen();
    fixture.deliver_and_wait(&node);
    assert!(fixture.describe_board().ends_with("approve blocked"), "{}", fixture.describe_board());
    assert_eq!((fixture.list_called_roles().len(), list_bot_comments(&pull).len()), (calls, 1));
}

#[test]
fn commands_are_answered_once_even_when_they_come_during_the_review() {
    let fixture = Fixture::new();
    let (node, pause) = (fixture.start_server(), fixture.pause_model());
    let pull = fixture.open_pull(&[("stock.py", SLOW_STOCK)]);
    fixture.deliver_last_event(&node);
    pause.wait();
    pull.post_comment("maintainer", "@firstpass ask Are these cents?");
    fixture.deliver_last_event(&node);
    fixture.deliver_last_event(&node);
    fixture.wait_for_card(Kind::FollowUp, State::Done);
    drop(pause);
    fixture.wait_until_idle();
    assert_eq!(list_bot_comments(&pull).iter().filter(|it| it.contains(ANSWER)).count(), 1);

    pull.post_comment("maintainer", "@firstpass dismiss The list is never long.");
    fixture.deliver_and_wait(&node);
    assert!(
        fixture.describe_board().ends_with("summary done, approve blocked"),
        "{}",
        fixture.describe_board()
    );
    assert_eq!(list_outcomes(&fixture)[0].1, Outcome::Dismissed);

    pull.post_comment("maintainer", "@firstpass review full");
    fixture.deliver_and_wait(&node);
    assert_eq!(fixture.list_cards().iter().filter(|it| it.kind == Kind::Review).count(), 2);
    assert_eq!(pull.list_threads().len(), 1);
}

#[test]
fn a_draft_is_reviewed_once_it_is_ready() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let pull =
        fixture.open_pull_with(DEFECTIVE_FILES, NewPull { is_draft: true, ..NewPull::default() });
    fixture.deliver_and_wait(&node);
    assert!(fixture.list_called_roles().is_empty() && fixture.forge.list_writes().is_empty());
    assert_contains(&node.read_log(), "review skipped");
    pull.set_draft(false);
    fixture.deliver_and_wait(&node);
    assert_eq!(pull.list_threads().len(), 1);
}
