//! GitHub's two ways to require checks, and edited markers. `tests/stories` has the rest of the gate.

use firstpass_store::{Kind, State};
use firstpass_testkit::github::{Fault, Protection, Workflow};

use crate::assert_contains;
use crate::fixture::{CLEAN_FILES, Fixture, get_summary, list_approved_commits};
use crate::shop::SLOW_STOCK;

#[test]
fn required_checks_must_have_passed() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    fixture.forge.require_check(Protection::Ruleset, "build");
    fixture.forge.require_check(Protection::Classic, "lint");
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    fixture.forge.set_check_run(&pull.get_head(), "optional", Some("failure"));
    fixture.forge.set_check_run(&pull.get_head(), "build", None);
    let reason = fixture.unblock_approval().note.unwrap();
    assert_eq!(
        reason,
        "the required check `build` is still running; the required check `lint` has not started"
    );

    fixture.forge.set_check_run(&pull.get_head(), "build", Some("success"));
    fixture.forge.set_check_run(&pull.get_head(), "lint", Some("timed_out"));
    assert_eq!(fixture.unblock_approval().note.unwrap(), "the required check `lint` failed");
    assert!(list_approved_commits(&pull).is_empty());

    fixture.forge.set_check_run(&pull.get_head(), "lint", Some("skipped"));
    assert_eq!(fixture.unblock_approval().state, State::Done);
    assert_eq!(list_approved_commits(&pull), [pull.get_head()]);
}

#[test]
fn a_failed_check_is_replaced_only_by_a_later_run_of_the_same_workflow_and_event() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    fixture.forge.require_check(Protection::Ruleset, "test");
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    let add_run = |conclusion, minutes, workflow| {
        fixture.forge.add_check_run(&pull.get_head(), "test", Some(conclusion), minutes, workflow);
    };
    let failed_workflow = Workflow::default();
    add_run("failure", 0..1, failed_workflow);
    for other in
        [Workflow { id: 2, ..failed_workflow }, Workflow { event: "push", ..failed_workflow }]
    {
        add_run("success", 2..3, other);
        assert_eq!(
            fixture.unblock_approval().note.unwrap(),
            "the required check `test` failed",
            "{other:?}"
        );
    }

    add_run("success", 4..5, failed_workflow);
    let body = r#"{"message": "Resource not accessible by integration"}"#.to_owned();
    let forbidden = Fault::Answer { status: 403, headers: Vec::new(), body };
    fixture.forge.fail_matching_request("GET /actions/runs", forbidden);
    assert_eq!(fixture.unblock_approval().note.unwrap(), "the required check `test` failed");
    assert!(list_approved_commits(&pull).is_empty());
    assert_eq!(fixture.unblock_approval().state, State::Done);
}

#[test]
fn an_edited_marker_does_not_enable_approval() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    // An identical change, whose summary marks it as clean.
    let first = fixture.open_pull(&[("stock.py", SLOW_STOCK)]);
    fixture.deliver_and_wait(&node);
    first.post_comment("maintainer", "@firstpass dismiss It is fine.");
    fixture.deliver_and_wait(&node);
    let second = fixture.open_pull(&[("stock.py", SLOW_STOCK)]);
    fixture.deliver_and_wait(&node);

    second.delete_comment(second.list_threads()[0].id());
    second.edit_comment("maintainer", second.list_comments()[0].id, &get_summary(&first));
    fixture.deliver_and_wait(&node);
    let gates = fixture.list_cards().into_iter().filter(|card| card.kind == Kind::Approve);
    assert_eq!(gates.map(|card| card.number).collect::<Vec<_>>(), [first.get_number()]);
    assert!(!get_summary(&second).contains("LGTM"));
    assert_contains(&get_summary(&first), "LGTM");
}
