//! People resolve, dismiss and dispute findings.

use firstpass_testkit::scenario::LABEL;
use firstpass_testkit::scripted::VALID_REBUTTAL;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::NewPull;
use firstpass_testkit::{assert_contains, assert_not_contains};
use serde_json::json;

use crate::fixture::Fixture;
use crate::stage::TestTarget;

/// A reviewed pull request, and the thread of its blocker.
fn open_pull_with_blocker(stage: TestTarget) -> (Fixture, u64) {
    let fixture = stage.open_pull(&[("cart.py", BROKEN_CART)]);
    fixture.disable_suggestions();
    fixture.run_bot();
    let thread = fixture.find_thread("cart.py").id();
    (fixture, thread)
}

fn get_finding_id(fixture: &Fixture, path: &str) -> String {
    fixture.get_finding_text(path).rsplit('`').nth(1).unwrap().to_owned()
}

pub fn a_dismissed_finding_is_never_raised_again(stage: TestTarget) {
    let (fixture, thread) = open_pull_with_blocker(stage);
    fixture.pull.post_reply("maintainer", thread, "@firstpass dismiss Carts are never empty here.");
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    fixture.assert_page_snapshot("dismissed");
    assert_contains(&fixture.get_thread_reply("cart.py"), "Dismissed, and I won't raise it again");
    assert_eq!(
        fixture.find_thread("cart.py").is_resolved,
        fixture.forge.get_capabilities().bot_resolves
    );

    fixture.lock_script().finding_overrides =
        json!({"title": "Crashes without items", "explanation": "No guard."});
    fixture.push_files(&[("cart.py", &format!("import os\n{BROKEN_CART}"))]);
    fixture.run_bot();
    fixture.comment_and_get_reply("maintainer", "@firstpass review full");
    assert_eq!(fixture.pull.list_threads().len(), 1);
    assert_contains(&fixture.get_summary(), "LGTM");
}

pub fn a_dismissed_warning_does_not_hide_a_blocker_on_its_line(stage: TestTarget) {
    let fixture = stage.open_pull(&[("stock.py", SLOW_STOCK)]);
    fixture.run_bot();
    fixture.comment_and_get_reply("maintainer", "@firstpass dismiss There are three keys at most.");
    fixture.lock_script().finding_overrides = json!({"severity": "blocker", "title": "Exhausts the pool", "explanation": "It deadlocks."});
    fixture.comment_and_get_reply("maintainer", "@firstpass review full");
    assert!(fixture.has_label());
    fixture.assert_idempotent();
}

pub fn outside_its_thread_a_finding_is_named_by_its_id(stage: TestTarget) {
    let fixture = stage.open_pull(&TWO_DEFECTS);
    fixture.run_bot();
    assert_contains(
        &fixture.comment_and_get_reply("maintainer", "@firstpass dismiss not a problem"),
        "Which finding?",
    );
    assert_contains(
        &fixture.comment_and_get_reply("maintainer", "@firstpass dismiss 0a1b2c3 no"),
        "No finding has that id",
    );
    let command =
        format!("/firstpass dismiss `{}` Few keys.", get_finding_id(&fixture, "stock.py"));
    assert_contains(&fixture.comment_and_get_reply("maintainer", &command), QUERIES.title);
    assert_contains(&fixture.get_finding_text("stock.py"), "Dismissed by `maintainer`: Few keys.");
    assert_contains(&fixture.comment_and_get_reply("maintainer", &command), "already closed");
    assert!(fixture.has_label());
}

pub fn resolving_a_thread_dismisses_and_reopening_it_takes_that_back(stage: TestTarget) {
    let (fixture, thread) = open_pull_with_blocker(stage);
    fixture.pull.resolve_thread("maintainer", thread);
    fixture.run_bot();
    assert!(!fixture.has_label());
    fixture.assert_idempotent();
    fixture.pull.unresolve_thread("maintainer", thread);
    fixture.run_bot();
    assert!(fixture.has_label());
    assert_contains(&fixture.get_finding_text("cart.py"), &format!("**{}**", DIVISION.title));
}

pub fn a_fixed_thread_that_someone_reopens_stays_open(stage: TestTarget) {
    let (fixture, thread) = open_pull_with_blocker(stage);
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    if !fixture.forge.get_capabilities().bot_resolves {
        fixture.pull.resolve_thread("maintainer", thread);
    }
    assert!(fixture.find_thread("cart.py").is_resolved);
    fixture.pull.unresolve_thread("maintainer", thread);
    fixture.assert_idempotent();
}

pub fn only_write_access_closes_a_blocker(stage: TestTarget) {
    let new = NewPull { author: "visitor", is_fork: true, ..NewPull::default() };
    let fixture = stage.open_pull_with(&[], &TWO_DEFECTS, new);
    fixture.run_bot();
    let blocker = fixture.find_thread("cart.py").id();
    fixture.pull.post_reply("visitor", blocker, VALID_REBUTTAL);
    fixture.pull.post_reply("visitor", blocker, "@firstpass dismiss It is fine.");
    fixture.pull.resolve_thread("visitor", blocker);
    fixture.pull.post_reply("stranger", fixture.find_thread("stock.py").id(), VALID_REBUTTAL);
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), [""; 0]);
    assert_contains(&fixture.get_thread_reply("cart.py"), "write access");
    assert_contains(&fixture.get_summary(), "2 findings");

    fixture.pull.post_reply("visitor", fixture.find_thread("stock.py").id(), VALID_REBUTTAL);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "One finding");
    assert!(fixture.has_label());
}

pub fn a_blocker_closed_unfixed_by_its_author_stays_listed(stage: TestTarget) {
    let modes: [fn(&Fixture, u64); 3] = [
        |fixture, thread| fixture.pull.resolve_thread("author", thread),
        |fixture, thread| {
            _ = fixture.pull.post_reply("author", thread, "@firstpass dismiss Later.")
        },
        |fixture, thread| _ = fixture.pull.post_reply("author", thread, VALID_REBUTTAL),
    ];
    for wave in modes {
        let (fixture, thread) = open_pull_with_blocker(stage);
        wave(&fixture, thread);
        fixture.run_bot();
        fixture.push_files(&[("tax.py", TAX)]);
        fixture.run_bot();
        assert_contains(&fixture.get_summary(), DIVISION.title);
        assert_contains(&fixture.get_summary(), "the author");
        assert!(!fixture.has_label());
    }
}

pub fn an_author_who_fixes_and_resolves_has_fixed_it(stage: TestTarget) {
    let (fixture, thread) = open_pull_with_blocker(stage);
    fixture.pull.resolve_thread("author", thread);
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_bot();
    assert_contains(&fixture.get_summary(), "Fixed in");
    assert_not_contains(&fixture.get_summary(), "Dismissed");
}

pub fn a_dispute_is_evaluated_once_and_accepted_if_valid(stage: TestTarget) {
    let (fixture, thread) = open_pull_with_blocker(stage);
    fixture.pull.post_reply("maintainer", thread, "Nonsense.");
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), ["closer"]);
    assert_contains(&fixture.get_thread_reply("cart.py"), "Nothing in the code prevents it.");
    assert!(fixture.has_label());
    fixture.assert_idempotent();

    fixture.pull.post_reply("maintainer", thread, &format!("@firstpass {VALID_REBUTTAL}"));
    fixture.run_bot();
    assert_eq!(fixture.list_called_roles(), ["closer"]);
    fixture.assert_page_snapshot("withdrawn");
    assert_eq!(
        fixture.find_thread("cart.py").is_resolved,
        fixture.forge.get_capabilities().bot_resolves
    );
    fixture.assert_idempotent();
}

pub fn deleting_a_comment_closes_nothing(stage: TestTarget) {
    let (fixture, thread) = open_pull_with_blocker(stage);
    fixture.pull.delete_comment(thread);
    fixture.assert_idempotent();
    assert!(fixture.has_label());
    fixture.pull.remove_label(LABEL);
    fixture.run_bot();
    assert!(fixture.has_label());
}
