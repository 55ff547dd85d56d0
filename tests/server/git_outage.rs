//! The forge's API works while its git endpoint does not.

use firstpass_store::{Kind, State};

use crate::fixture::{CLEAN_FILES, DEFECTIVE_FILES, Fixture, get_summary, list_bot_comments};
use crate::{assert_contains, wait_until};

#[test]
fn a_review_of_the_diff_alone_leads_to_no_approval_and_the_tick_repeats_it() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("tick_secs = 0.3");
    fixture.forge.set_git_enabled(false);
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    fixture.wait_for_card(Kind::Comment, State::Done);
    assert_contains(&get_summary(&pull), "Git could not fetch the code");
    assert!(!get_summary(&pull).contains("LGTM"));
    assert_eq!(
        fixture.wait_for_card(Kind::Review, State::Done).runs,
        3,
        "the fetch is retried first"
    );
    // A tick during the outage calls no model.
    fixture.wait_for_card(Kind::FollowUp, State::Done);
    assert_eq!(fixture.list_called_roles(), ["reviewer"]);
    assert!(fixture.list_cards().iter().all(|card| card.kind != Kind::Approve));

    fixture.forge.set_git_enabled(true);
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert_contains(&get_summary(&pull), "LGTM");
    assert_eq!(list_bot_comments(&pull).len(), 1);
}

#[test]
fn findings_from_the_diff_alone_are_posted_once() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("tick_secs = 0.3");
    fixture.forge.set_git_enabled(false);
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    fixture.wait_for_card(Kind::Comment, State::Done);
    assert_contains(&get_summary(&pull), "only the diff was read");
    assert_eq!(pull.list_threads().len(), 1);

    fixture.forge.set_git_enabled(true);
    wait_until("the repeated review", || !get_summary(&pull).contains("only the diff was read"));
    assert_eq!((pull.list_threads().len(), list_bot_comments(&pull).len()), (1, 1));
}
