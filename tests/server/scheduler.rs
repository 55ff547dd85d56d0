//! The poller, the tick and garbage collection.

use firstpass_store::{DeliveryState, Effect, Kind, State};
use firstpass_testkit::github::{APP_ID, Fault, KeyFormat, encode_app_key};

use crate::fixture::{CLEAN_FILES, DEFECTIVE_FILES, Fixture, get_summary, list_bot_comments};
use crate::shop::SLOW_STOCK;
use crate::{assert_contains, wait_until};

fn wait_for_unchanged_listing(fixture: &Fixture) {
    fixture.forge.clear_requests();
    wait_until("a conditional request", || {
        fixture.forge.list_requests().iter().any(|it| it.status == 304)
    });
}

#[test]
fn what_was_open_before_waits_for_a_push_an_event_or_a_command() {
    let fixture = Fixture::new();
    let announced = fixture.open_pull(CLEAN_FILES);
    let opened = fixture.forge.get_last_event();
    let (asked, discussed, pushed) = (
        fixture.open_pull(CLEAN_FILES),
        fixture.open_pull(CLEAN_FILES),
        fixture.open_pull(CLEAN_FILES),
    );
    let node = fixture.start_server_with("repos = ['ACME/shop']\npoll_secs = 0.1");
    wait_for_unchanged_listing(&fixture);
    assert!(fixture.list_cards().is_empty() && fixture.list_deliveries().is_empty());

    discussed.post_comment("maintainer", "Is this still wanted?");
    asked.post_comment("maintainer", "@firstpass review");
    fixture.push_files(&pushed, DEFECTIVE_FILES);
    assert_eq!(node.send_request(&opened.to_delivery(crate::fixture::SECRET)).status, 202);
    wait_until("three reviews", || {
        [&announced, &asked, &pushed].iter().all(|it| !list_bot_comments(it).is_empty())
    });
    fixture.wait_until_idle();
    assert!(list_bot_comments(&discussed).is_empty());
}

#[test]
fn a_polled_event_that_ran_out_of_tries_runs_again_at_a_later_poll() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("poll_secs = 0.1\nworkers = 0");
    node.wait_for_log("open pull requests marked as seen");
    let pull = fixture.open_pull(CLEAN_FILES);
    wait_until("the event", || !fixture.list_deliveries().is_empty());
    wait_for_unchanged_listing(&fixture);
    fixture.forge.fail_request(1, Fault::Outage);
    fixture.reload_config(&node, "card_rounds = 1");
    wait_until("its last try", || fixture.list_deliveries()[0].state == DeliveryState::Failed);

    fixture.forge.clear_faults();
    fixture.reload_config(&node, "poll_secs = 0.1");
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert_contains(&get_summary(&pull), "LGTM");
}

#[test]
fn the_tick_follows_up_and_archives() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("tick_secs = 0.3");
    let pull = fixture.open_pull(&[("stock.py", SLOW_STOCK)]);
    fixture.deliver_last_event(&node);
    fixture.wait_for_card(Kind::Comment, State::Done);
    pull.resolve_thread("maintainer", pull.list_threads()[0].id());
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert_contains(&get_summary(&pull), "LGTM");
    wait_until("the archive", || {
        fixture
            .list_cards()
            .iter()
            .all(|card| card.archived_at.is_some() != (card.kind == Kind::Approve))
    });
    assert_eq!(fixture.list_called_roles(), ["reviewer", "verifier"]);
}

#[test]
fn the_tick_skips_an_unreadable_record() {
    let fixture = Fixture::new();
    // On PostgreSQL, a node's tick lease stays held after the node exits.
    let node = fixture.start_server_with("tick_secs = 0");
    fixture.open_pull(CLEAN_FILES);
    fixture.deliver_and_wait(&node);
    let damage =
        [Effect::Ledger { pull: fixture.list_cards()[0].get_pull(), ledger: "damaged".into() }];
    fixture.database.run_query(async |store| store.apply_effects("test", &damage).await);
    drop(node);

    let node = fixture.start_server_with("tick_secs = 0.1");
    node.wait_for_log("not followed up");
    wait_until("the archive", || {
        fixture.list_cards().iter().any(|card| card.archived_at.is_some())
    });
}

#[test]
fn garbage_collection_spares_the_mirror_of_a_running_card() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("gc_secs = 0.05\nmirrors_max_mb = 0");
    let host = fixture.forge.get_web_url().replace("http://", "").replace(':', "_");
    let mirror =
        |name: &str| fixture.user.get_data_dir().join(format!("mirrors/{host}/{name}.git"));
    let pause = fixture.pause_model();
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_last_event(&node);
    pause.wait();
    fixture.open_pull_in("acme/site", CLEAN_FILES);
    fixture.deliver_last_event(&node);
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    node.wait_for_log("site.git");
    wait_until("the idle mirror to go", || !mirror("acme/site").exists());
    assert!(mirror("acme/shop").join("HEAD").exists());

    drop(pause);
    fixture.wait_until_idle();
    assert_eq!(pull.list_threads().len(), 1);
    wait_until("the other mirror to go", || !mirror("acme/shop").exists());
}

#[test]
fn garbage_collection_joins_the_packs_of_a_busy_mirror() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("gc_secs = 0.2");
    let host = fixture.forge.get_web_url().replace("http://", "").replace(':', "_");
    let packs =
        fixture.user.get_data_dir().join(format!("mirrors/{host}/acme/shop.git/objects/pack"));
    let packs = || {
        let names = std::fs::read_dir(&packs).unwrap().map(|file| file.unwrap().path());
        names.filter(|name| name.extension().is_some_and(|it| it == "pack")).count()
    };
    for index in 0..21 {
        fixture.open_pull(&[("notes.md", &format!("Note {index}\n"))]);
        fixture.deliver_last_event(&node);
    }
    fixture.wait_until_idle();
    wait_until("the packs to be joined", || packs() < 10);
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    fixture.deliver_and_wait(&node);
    assert_eq!(pull.list_threads().len(), 1);
    assert!(!node.read_log().contains("instead of git"), "{}", node.read_log());
}

#[test]
fn the_poller_reads_past_the_first_hundred_pull_requests() {
    let fixture = Fixture::new();
    let (oldest, closed) = (fixture.open_pull(CLEAN_FILES), fixture.open_pull(CLEAN_FILES));
    for _ in 0..100 {
        fixture.forge.open_pull(&fixture.repo);
    }
    let node = fixture.start_server_with("poll_secs = 0.2");
    node.wait_for_log("open=102");
    closed.close();
    fixture.push_files(&oldest, DEFECTIVE_FILES);
    fixture.wait_for_card(Kind::Comment, State::Done);
    fixture.wait_until_idle();

    assert_eq!(oldest.list_threads().len(), 1);
    assert!(
        fixture.list_cards().iter().all(|card| card.number == oldest.get_number()),
        "{}",
        fixture.describe_board()
    );
    let notes: Vec<_> = fixture.list_deliveries().into_iter().filter_map(|it| it.note).collect();
    assert!(notes.contains(&"it is closed".to_owned()), "{notes:?}");
}

#[test]
fn an_app_finds_its_owners_repositories_by_itself() {
    let fixture = Fixture::new()
        .with_env("GITHUB_TOKEN", "")
        .with_env("GITHUB_APP_ID", APP_ID)
        .with_env("GITHUB_APP_KEY", &encode_app_key(KeyFormat::Pkcs1));
    let node = fixture.start_server_with("poll_secs = 0.1");
    node.wait_for_log("open pull requests marked as seen");
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert_contains(&get_summary(&pull), "LGTM");
}
