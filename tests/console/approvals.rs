//! An approval's page, and how it reads the forge.

use std::io::ErrorKind;
use std::net::TcpListener;

use firstpass_store::{Effect, Kind, NewCard, PullRequestKey, Revision, StoreOptions};
use firstpass_testkit::github::Protection;
use firstpass_testkit::node::wait_for_value;
use firstpass_testkit::shop::TAX;

use crate::fixture::{DEFAULT_SETTINGS, Fixture, Services, list_approved_commits};
use crate::{assert_contains, assert_not_contains};

#[test]
fn an_approval_shows_current_state_and_is_bound_to_the_displayed_commit() {
    let fixture = Fixture::start();
    fixture.services.forge.require_check(Protection::Ruleset, "build");
    let pull =
        fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX), ("notes.md", "Tax.\n")]);
    let on_call = fixture
        .create_anonymous_client()
        .sign_in(&fixture.run_operator_command(&["add", "on-call"]));
    let (id, head) =
        (fixture.wait_for_card("approve", "blocked")["id"].to_string(), pull.get_head());
    let read = |id: &str| on_call.wait_for_final_page(&format!("/approvals/{id}"));
    let unblock = |id: &str, head: &str| {
        on_call.submit_form(&format!("/cards/{id}/unblock"), &[("head", head)])
    };
    for part in [
        head.as_str(),
        "Not met: The required check build has not started.",
        "notes.md checks only",
    ] {
        assert_contains(&read(&id).get_visible_text(), part);
    }
    assert_eq!(read(&id).find_values_after(r#"name="head" value=""#), [head.as_str()]);
    fixture.services.forge.set_check_run(&head, "build", Some("success"));
    assert_contains(&read(&id).get_visible_text(), "Every condition is met.");

    let newer = fixture.push_files(&pull, &[("notes.md", "More tax.\n")]);
    assert_contains(&read(&id).get_visible_text(), &format!("Not met: The head is now {newer}"));
    assert_contains(&unblock(&id, &newer).get_visible_text(), "is for another commit");
    let without_head = [("csrf", on_call.get_form_token())];
    let form = without_head.each_ref().map(|(name, value)| (*name, value.as_str()));
    assert_eq!(on_call.send_request("POST", &format!("/cards/{id}/unblock"), &form).status, 422);
    unblock(&id, &head);
    fixture.wait_until_idle();
    assert_contains(&read(&id).get_visible_text(), "This card no longer counts");
    assert_eq!(list_approved_commits(&pull), [""; 0]);

    fixture.services.forge.set_check_run(&newer, "build", Some("success"));
    let id = fixture.wait_for_card("approve", "blocked")["id"].to_string();
    unblock(&id, &newer);
    fixture.wait_until_idle();
    assert_eq!(list_approved_commits(&pull), [newer]);
    assert_contains(&read(&id).get_visible_text(), "unblocked by on-call");
}

#[test]
fn conditions_that_cannot_be_read_do_not_look_met() {
    let fixture = Fixture::start();
    fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    let id = fixture.wait_for_card("approve", "blocked")["id"].to_string();
    let fixture = fixture
        .stop_server()
        .with_env("GITHUB_TOKEN", "a-token-that-was-revoked")
        .start_server(DEFAULT_SETTINGS);
    let text = fixture
        .sign_in_as_admin()
        .wait_for_final_page(&format!("/approvals/{id}"))
        .get_visible_text();
    assert_contains(&text, "They could not be read");
    assert_contains(&text, "The conditions are not known.");
}

#[test]
fn an_unresponsive_forge_blocks_no_page_and_is_queried_once() {
    let forge = TcpListener::bind("127.0.0.1:0").unwrap();
    forge.set_nonblocking(true).unwrap();
    let host = forge.local_addr().unwrap();
    let site = Services::new().with_env("GITHUB_API_URL", &format!("http://{host}/api/v3"));
    let fixture = site.start_server(&format!("{DEFAULT_SETTINGS}\nworkers = 0"));
    let pull = PullRequestKey::new(format!("{host}/acme/shop"), 1);
    let gate = [Effect::Ensure(NewCard::new(Kind::Approve, &pull, &Revision::new("head", "base")))];
    fixture.services.with_store(StoreOptions::default(), async |it| {
        it.apply_effects("intake", &gate).await.unwrap()
    });

    let admin = fixture.sign_in_as_admin();
    for page in [admin.get_page("/approvals/1"), admin.get_page("/approvals/1")] {
        assert_contains(&page.get_visible_text(), "They are being read from the forge.");
        assert_not_contains(&page.get_visible_text(), "Every condition is met.");
        assert_contains(&page.html, " data-live");
    }
    let call = wait_for_value("the call to the forge", || forge.accept().ok());
    assert_eq!(forge.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    drop((forge, call));
    assert_contains(
        &admin.wait_for_final_page("/approvals/1").get_visible_text(),
        "They could not be read",
    );
}
