//! When a pull request is reviewed, and when not.

use firstpass_testkit::shop::*;
use firstpass_testkit::site::NewPull;
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::fixture::Fixture;
use crate::stage::TestTarget;

#[track_caller]
fn assert_skipped(fixture: &Fixture, reason: &str) {
    fixture.assert_idempotent();
    assert_contains(&fixture.get_operator_output(), reason);
}

pub fn a_draft_waits_until_it_is_ready(stage: TestTarget) {
    let draft = NewPull { is_draft: true, ..NewPull::default() };
    let fixture = stage.open_pull_with(&[], &TWO_DEFECTS, draft);
    assert_skipped(&fixture, "is a draft");
    fixture.pull.set_draft(false);
    fixture.run_bot();
    assert!(fixture.has_label());

    let fixture = stage.open_pull_with(
        &[(".firstpass.toml", "pull_request.drafts = true")],
        &TWO_DEFECTS,
        draft,
    );
    fixture.run_bot();
    assert!(fixture.has_label());
}

pub fn the_skip_label_yields_to_a_request(stage: TestTarget) {
    let fixture = stage.open_pull(&TWO_DEFECTS);
    fixture.pull.add_label("Skip-Review");
    assert_skipped(&fixture, "the label `skip-review`");
    fixture.comment_and_get_reply("maintainer", "@firstpass review");
    assert!(fixture.has_label());
}

pub fn once_reviews_the_first_head_only_and_does_not_vouch_for_later_ones(stage: TestTarget) {
    let settings = "pull_request = { trigger = 'once', commit_status = true }";
    let fixture = stage.open_pull_with_settings(settings, &[("tax.py", TAX)]);
    fixture.run_bot();
    assert_eq!(fixture.pull.list_statuses()[0].state, "success");
    fixture.push_files(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    assert_not_contains(&fixture.get_summary(), "LGTM");
    assert_eq!(fixture.pull.list_statuses()[0].state, "pending");
    assert_skipped(&fixture, "reviewed once");
}

pub fn on_request_waits_for_a_command(stage: TestTarget) {
    let fixture =
        stage.open_pull_with_settings("pull_request.trigger = 'on_request'", &TWO_DEFECTS);
    assert_skipped(&fixture, "on request");
    fixture.comment_and_get_reply("author", "@firstpass review");
    assert_eq!(fixture.pull.list_threads().len(), 2);
}

pub fn a_closed_pull_request_is_left_alone(stage: TestTarget) {
    let fixture = stage.open_pull(&TWO_DEFECTS);
    fixture.pull.post_comment("maintainer", "@firstpass review");
    fixture.pull.merge();
    assert_skipped(&fixture, "closed");
}
