use std::time::Duration;

use firstpass_store::{Kind, RunEnd};
use firstpass_testkit::closed_port;

use crate::fixture::{Fixture, HEAD, assert_contains, build_card, qualify_repo_name};

#[test]
fn an_operator_lists_shows_unblocks_cancels_and_retries() {
    let fixture = Fixture::start();
    assert_eq!(fixture.run_board_command(&[]).stdout, "No cards.\n");
    fixture.add_cards([
        build_card(Kind::Approve, &qualify_repo_name("shop"), 7),
        build_card(Kind::Review, &qualify_repo_name("shop"), 8),
    ]);

    let blocked =
        fixture.run_board_command(&["list", "--state", "blocked", "--repo", "acme/shop"]).stdout;
    assert_eq!(blocked.lines().count(), 2, "{blocked}");
    assert_contains(
        &blocked,
        &format!("1   approve  blocked  {}#7  1234567", qualify_repo_name("shop")),
    );
    assert_contains(
        &fixture.run_board_command(&["show", "1"]).stdout,
        &format!("board unblock 1 --head {HEAD}"),
    );

    let stale = fixture.run_board_command(&["unblock", "1", "--head", "abc"]);
    assert_eq!((stale.code, fixture.get_card_state(1).as_str()), (2, "blocked"));
    assert_contains(&stale.stderr, "another commit");
    let unblocked = fixture.run_board_command(&["unblock", "1"]).stdout;
    assert_eq!(
        unblocked,
        format!("Card 1, approve of {}#7, is now ready.\n", qualify_repo_name("shop"))
    );

    assert_eq!(
        fixture.run_board_command(&["cancel", "2", "--json"]).parse_json()["note"],
        "cancelled by admin"
    );
    assert_contains(&fixture.run_board_command(&["retry", "2"]).stdout, "is now ready");
    let shown = fixture.run_board_command(&["show", "2", "--json"]).parse_json();
    let actions: Vec<_> =
        shown["events"].as_array().unwrap().iter().map(|e| &e["action"]).collect();
    assert_eq!(actions, ["create", "cancel", "retry"]);
}

#[test]
fn filters_need_no_subcommand_and_are_never_ignored() {
    let fixture = Fixture::start();
    fixture.add_cards([
        build_card(Kind::Approve, &qualify_repo_name("shop"), 7),
        build_card(Kind::Review, &qualify_repo_name("shop"), 8),
    ]);
    let blocked =
        fixture.run_board_command(&["--state", "blocked", "--format", "json"]).parse_json();
    assert_eq!(blocked["cards"].as_array().unwrap().len(), 1);
    assert_eq!(
        blocked,
        fixture.run_board_command(&["list", "--state", "blocked", "--json"]).parse_json()
    );

    let misplaced = fixture.run_board_command(&["--pr", "8", "unblock", "1"]);
    assert_eq!((misplaced.code, fixture.get_card_state(1).as_str()), (2, "blocked"));
    assert_contains(&misplaced.stderr, "put it after `list`");
}

#[test]
fn a_long_list_is_paged_and_a_cut_one_says_so() {
    let fixture = Fixture::start();
    fixture.add_cards(
        (1..=510).map(|number| build_card(Kind::Review, &qualify_repo_name("shop"), number)),
    );
    let cut = fixture.run_board_command(&["list"]);
    assert_eq!(cut.stdout.lines().count(), 101);
    assert_contains(&cut.stderr, "only the newest 100");
    let all = fixture.run_board_command(&["list", "--limit", "510", "--json"]);
    assert_eq!(
        (all.parse_json()["cards"].as_array().unwrap().len(), all.stderr.as_str()),
        (510, "")
    );
}

#[test]
fn control_characters_in_a_note_do_not_reach_the_terminal() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Review, &qualify_repo_name("shop"), 1)]);
    fixture.with_store(async |store| {
        let claim =
            store.claim_card(Kind::Review, "worker", Duration::from_secs(600)).await.unwrap();
        let end = RunEnd::GaveUp("bad\u{1b}[2J\nreply".to_owned());
        store.end_run(&claim.unwrap().lease, end, &[]).await.unwrap();
    });
    for args in [&["list"][..], &["show", "1"]] {
        assert_contains(&fixture.run_board_command(args).stdout, "bad<U+001B>[2J reply");
    }
}

#[test]
fn a_token_file_is_read_however_it_was_saved() {
    let fixture = Fixture::start();
    let text = format!("\u{feff}{}\r\n", fixture.create_token(&["on-call"]));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&[u8], _, _); 4] = [
        (text.as_bytes(), 0, ""),
        (&utf16, 0, ""),
        (b"guess", 2, "unknown or revoked"),
        (b"one\ntwo", 2, "one token"),
    ];
    for (bytes, code, error_message) in cases {
        std::fs::write(fixture.user.home().join("token"), bytes).unwrap();
        let outcome = fixture.run_board_command(&["--token-file", "token"]);
        assert_eq!(outcome.code, code, "{outcome:?}");
        assert_contains(&outcome.stderr, error_message);
    }
}

#[test]
fn a_wrong_address_is_an_error_and_never_an_empty_board() {
    let fixture = Fixture::start();
    let elsewhere = format!("{}/elsewhere", fixture.node.get_url());
    let closed = closed_port::get_url("");
    let without_scheme = format!("localhost:{}", closed_port::get_address().port());
    for (url, code, error_message) in [
        (closed.as_str(), 3, "did not answer"),
        (elsewhere.as_str(), 3, "answered 404"),
        (without_scheme.as_str(), 2, "not a server's address"),
    ] {
        let outcome = fixture.run_command(&["board", "--url", url]);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (code, ""), "{outcome:?}");
        assert_contains(&outcome.stderr, error_message);
    }
}
