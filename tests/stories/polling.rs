//! A server that receives no webhooks.

use firstpass_testkit::assert_contains;
use firstpass_testkit::node::wait_until;
use firstpass_testkit::scenario::write_and_commit;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{NewPull, TRUNK};

use crate::fixture::Fixture;
use crate::stage::TestTarget;

#[track_caller]
fn wait_for_card(fixture: &Fixture, kind: &str, state: &str) {
    let is_present = || !fixture.get_server().list_cards(fixture, kind, state).is_empty();
    wait_until(&format!("a {state} {kind} card"), is_present);
}

pub fn polling_alone_drives_the_pull_request_lifecycle(stage: TestTarget) {
    let mut fixture = stage.open_pull(&[("tax.py", TAX)]);
    fixture.get_server().restart(&fixture, "poll_secs = 0.3");
    fixture
        .get_server()
        .get_or_start_node(&fixture)
        .wait_for_log("open pull requests marked as seen");

    fixture.repo.run_git(&["checkout", "--quiet", "-b", "later", TRUNK]);
    write_and_commit(&fixture.repo, &TWO_DEFECTS, "Add the stock");
    let later = fixture.forge.open_pull(&fixture.repo, NewPull::default());
    let open_before = std::mem::replace(&mut fixture.scene.pull, later);
    wait_for_card(&fixture, "comment", "done");
    assert_eq!(fixture.pull.list_threads().len(), 2);

    fixture.push_files(&[("cart.py", FIXED_CART)]);
    wait_until("the fix to be seen", || fixture.get_finding_text("cart.py").contains("Fixed in"));
    // Forge timestamps have 1 s resolution, so a poll could confuse a comment with the bot's last
    // write.
    wait_until("the board to be idle", || {
        fixture.get_server().get_or_start_node(&fixture).is_idle()
    });
    std::thread::sleep(std::time::Duration::from_secs(1));
    fixture.pull.post_comment("maintainer", "@firstpass dismiss It is fine.");
    wait_for_card(&fixture, "approve", "blocked");
    assert_contains(&fixture.get_summary(), "LGTM");

    fixture.pull.merge();
    wait_for_card(&fixture, "approve", "superseded");
    assert_eq!((fixture.pull.list_threads().len(), fixture.pull.list_comments().len()), (2, 3));
    assert!(open_before.list_comments().is_empty());
}
