//! The server as a GitHub App, and against a GitHub that is slow.

use std::sync::mpsc::channel;

use firstpass_store::{Kind, State};
use firstpass_testkit::github::{APP_BOT, APP_ID, Fault, KeyFormat, encode_app_key};

use crate::fixture::{
    DEFECTIVE_FILES, Fixture, get_summary, list_approved_commits, list_bot_comments,
};
use crate::shop::FIXED_CART;
use crate::{assert_contains, wait_until};

#[test]
fn an_app_authenticates_and_refreshes_its_expired_token() {
    let fixture = Fixture::new()
        .with_env("GITHUB_TOKEN", "")
        .with_env("GITHUB_APP_ID", APP_ID)
        .with_env("GITHUB_APP_KEY", &encode_app_key(KeyFormat::Pkcs1));
    let node = fixture.start_server();
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_eq!(pull.list_threads()[0].comments[0].author, APP_BOT);
    let sign_ins = || {
        fixture
            .forge
            .list_requests()
            .iter()
            .filter(|it| it.path.ends_with("/access_tokens"))
            .count()
    };
    assert_eq!(sign_ins(), 1, "all cards share one token");

    fixture.forge.expire_tokens();
    fixture.push_files(&pull, &[("cart.py", FIXED_CART)]);
    fixture.deliver_and_wait(&node);
    assert_contains(&get_summary(&pull), "LGTM");
    fixture.unblock_approval();
    assert_eq!((list_approved_commits(&pull), sign_ins()), (vec![pull.get_head()], 2));

    let (log, stored) = (node.read_log(), fixture.database.dump_contents());
    for token in fixture.forge.list_requests().into_iter().filter_map(|it| it.token) {
        assert!(!log.contains(&token) && !stored.contains(&token), "{token} was kept");
    }
}

#[test]
fn a_timed_out_write_is_retried() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("lease_secs = 6");
    let (release, released) = channel::<()>();
    fixture.forge.before_matching("POST /reviews", move || _ = released.recv());
    fixture.forge.fail_matching_request("POST /reviews", Fault::Before);
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_contains(&node.read_log(), "write timed out (half of `server.lease_secs`)");
    assert_eq!(
        (pull.list_threads().len(), list_bot_comments(&pull).len(), pull.list_labels().len()),
        (1, 1, 1)
    );

    drop(release);
    wait_until("the first write to end", || {
        fixture.forge.list_writes().iter().any(|it| it.status == 502)
    });
    assert_eq!(fixture.list_called_roles(), ["reviewer", "verifier"]);
}

#[test]
fn a_write_that_succeeds_after_its_timeout_is_not_repeated() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("lease_secs = 12");
    let (release, released) = channel::<()>();
    fixture.forge.before_matching("POST /reviews", move || _ = released.recv());
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    node.wait_for_log("a forge write timed out");
    drop(release);
    fixture.wait_until_idle();
    assert_eq!((pull.list_threads().len(), list_bot_comments(&pull).len()), (1, 1));
}

#[test]
fn a_rate_limit_longer_than_the_write_timeout_consumes_no_attempt() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    fixture.forge.fail_matching_request("POST /reviews", Fault::RateLimit(Some(280)));
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    let card = fixture.wait_for_card(Kind::Comment, State::Waiting);
    assert_eq!(card.failures, 0);
    assert_contains(&card.note.clone().unwrap(), "rate limit");

    let admin = fixture.get_admin();
    fixture.database.run_query(async |store| store.retry_card(&admin, card.id).await);
    fixture.wait_until_idle();
    assert_eq!((pull.list_threads().len(), list_bot_comments(&pull).len()), (1, 1));
}
