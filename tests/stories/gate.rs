//! A server approves only after an operator's unblock, and only if all conditions still hold.

use firstpass_testkit::assert_contains;
use firstpass_testkit::scenario::Files;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{Check, Fault, TRUNK, Write};

use crate::fixture::Fixture;
use crate::stage::TestTarget;

const NONE: [&str; 0] = [];

fn open_reviewed_pull(stage: TestTarget, files: Files) -> Fixture {
    let fixture = stage.open_pull(files);
    fixture.run_bot();
    fixture
}

/// Returns the approve card's state and note after its run. Webhooks since the bot's last run are
/// not delivered, so the card must detect changes by querying the forge.
fn unblock_approval(fixture: &Fixture) -> (String, String) {
    fixture.forge.take_webhooks();
    let gate = fixture.get_server().unblock_approval(fixture);
    let text = |field: &str| gate[field].as_str().unwrap_or_default().to_owned();
    (text("state"), text("note"))
}

pub fn only_an_unblock_approves_and_a_later_push_withdraws_it(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("tax.py", TAX)]);
    let server = fixture.get_server();
    fixture.comment_and_get_reply("maintainer", "@firstpass approve");
    server.restart(&fixture, "poll_secs = 0");
    fixture.assert_idempotent();
    let gates = server.list_cards(&fixture, "approve", "blocked");
    assert_eq!((gates.len(), &gates[0]["runs"]), (1, &0.into()));
    assert_eq!(fixture.pull.list_approvals(), NONE);

    let gate = server.unblock_approval(&fixture);
    assert_eq!((&gate["state"], &gate["unblocked_by"]), (&"done".into(), &"admin".into()));
    assert_eq!(fixture.pull.list_approvals(), [fixture.pull.get_head()]);

    let head = fixture.push_files(&[("stock.py", BATCHED_STOCK)]);
    fixture.run_bot();
    assert_eq!(fixture.pull.list_approvals(), NONE);
    assert_eq!(server.list_cards(&fixture, "approve", "blocked")[0]["head"], head);
}

pub fn a_required_check_must_have_passed(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("tax.py", TAX)]);
    fixture.forge.require_check("build");
    for (check, reason) in [(Check::Running, "is still running"), (Check::Failed, "failed")] {
        fixture.forge.report_check(&fixture.pull.get_head(), "build", check);
        let (state, note) = unblock_approval(&fixture);
        assert_eq!(state, "blocked");
        assert_contains(&note, reason);
        assert_eq!(fixture.pull.list_approvals(), NONE);
    }
    fixture.forge.report_check(&fixture.pull.get_head(), "build", Check::Passed);
    assert_eq!(unblock_approval(&fixture).0, "done");
    assert_eq!(fixture.pull.list_approvals(), [fixture.pull.get_head()]);
}

pub fn a_head_that_moved_unseen_is_reviewed_instead_of_approved(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("tax.py", TAX)]);
    let head = fixture.push_files(&[("cart.py", BROKEN_CART)]);
    assert_eq!(
        unblock_approval(&fixture),
        ("superseded".to_owned(), format!("the head is now {head}"))
    );
    assert_eq!((fixture.pull.list_approvals().len(), fixture.pull.list_threads().len()), (0, 1));
}

pub fn an_approval_holds_for_one_base_only(stage: TestTarget) {
    let fixture = stage.open_pull(&[("tax.py", TAX)]);
    fixture.repo.run_git(&["branch", "release"]);
    fixture.forge.push_branch(&fixture.repo, "release");
    fixture.push_files(&[("stock.py", BATCHED_STOCK)]);
    fixture.run_bot();
    fixture.pull.set_base_branch("release");
    assert_eq!(unblock_approval(&fixture).0, "superseded");
    assert_eq!(fixture.pull.list_approvals(), NONE);

    assert_eq!(unblock_approval(&fixture).0, "done");
    fixture.pull.set_base_branch(TRUNK);
    fixture.run_bot();
    assert_eq!(fixture.pull.list_approvals(), NONE);
}

pub fn a_finding_that_is_open_again_or_a_closed_pull_request_is_not_approved(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("stock.py", SLOW_STOCK)]);
    let thread = fixture.find_thread("stock.py").id();
    fixture.pull.resolve_thread("maintainer", thread);
    fixture.run_bot();
    fixture.pull.unresolve_thread("maintainer", thread);
    assert_eq!(unblock_approval(&fixture), ("blocked".to_owned(), "a finding is open".to_owned()));

    fixture.pull.resolve_thread("maintainer", thread);
    fixture.pull.close();
    assert_eq!(unblock_approval(&fixture).0, "superseded");
    assert_eq!(fixture.pull.list_approvals(), NONE);
}

pub fn a_finding_that_is_open_again_withdraws_the_approval(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("stock.py", SLOW_STOCK)]);
    let thread = fixture.find_thread("stock.py").id();
    fixture.pull.resolve_thread("maintainer", thread);
    fixture.run_bot();
    unblock_approval(&fixture);
    assert_eq!(fixture.pull.list_approvals(), [fixture.pull.get_head()]);
    fixture.pull.unresolve_thread("maintainer", thread);
    fixture.pull.post_comment("maintainer", "It is too slow after all.");
    fixture.run_bot();
    assert_eq!(fixture.pull.list_approvals(), NONE);
}

pub fn an_approval_whose_answer_was_lost_is_not_given_twice(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("tax.py", TAX)]);
    fixture
        .forge
        .get_traffic()
        .fail_matching_request(fixture.forge.get_request_pattern(Write::Approval), Fault::After);
    assert_eq!(unblock_approval(&fixture).0, "blocked");
    assert_eq!(unblock_approval(&fixture).0, "done");
    assert_eq!(fixture.pull.list_approvals(), [fixture.pull.get_head()]);
}

pub fn a_withdrawal_that_the_forge_forbids_is_logged_and_holds_up_no_review(stage: TestTarget) {
    let fixture = open_reviewed_pull(stage, &[("tax.py", TAX)]);
    assert_eq!(unblock_approval(&fixture).0, "done");
    let body = r#"{"message": "The branch is protected"}"#.to_owned();
    let forbidden = Fault::Answer { status: 403, headers: Vec::new(), body };
    fixture
        .forge
        .get_traffic()
        .fail_matching_request(fixture.forge.get_request_pattern(Write::Withdrawal), forbidden);
    fixture.push_files(&[("cart.py", BROKEN_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_operator_output(), "an earlier approval stays");
    assert!(fixture.has_label());
    assert!(fixture.get_server().list_cards(&fixture, "approve", "blocked").is_empty());
}
