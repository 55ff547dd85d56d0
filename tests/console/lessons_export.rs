//! `lessons export -o FILE` over a manually edited file.

use std::fs;

use firstpass_testkit::sandbox::ProcessOutput;
use firstpass_testkit::shop::{QUERIES, SLOW_STOCK};

use crate::fixture::Fixture;
use crate::{assert_contains, assert_not_contains};

const FILE: &str = "lessons.toml";
const HAND_WRITTEN: &str = "# Ours: 우리 팀의 메모\n[[lesson]]\ncategory = 'logic' # not style\n\
    title = 'Carts can be empty'\n\n[[lesson]]\nid = 'our-own-id'\ncategory = 'style'\ntitle = 'Long lines'\n";

/// A server with one lesson, whose reason is "Few keys."
fn start_with_lesson() -> Fixture {
    let fixture = Fixture::start();
    fixture.open_reviewed_pull("List the stock", &[("stock.py", SLOW_STOCK)]);
    fixture.sign_in_as_admin().submit_form("/findings/1/false-alarm", &[("reason", "Few keys.")]);
    fixture.wait_until_idle();
    fixture
}

/// Exports over a file that contains `bytes`, and returns the resulting contents.
fn export_over(fixture: &Fixture, bytes: impl AsRef<[u8]>) -> (ProcessOutput, Vec<u8>) {
    let (user, url) = (&fixture.services.user, fixture.node.get_url());
    let path = user.home().join(FILE);
    fs::write(&path, bytes).unwrap();
    let arguments = ["lessons", "--url", &url, "export", "--repo", "acme/shop", "-o", FILE];
    (user.run_command(user.home(), &arguments), fs::read(path).unwrap())
}

#[track_caller]
fn merge_into(fixture: &Fixture, text: &str) -> String {
    let (outcome, bytes) = export_over(fixture, text);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    String::from_utf8(bytes).unwrap()
}

fn encode_for_windows(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn an_export_keeps_the_users_entries_and_follows_the_operators_edits_and_deletions() {
    let fixture = start_with_lesson();
    let merged = merge_into(&fixture, HAND_WRITTEN);
    let added = merged.strip_prefix(HAND_WRITTEN).unwrap();
    assert_contains(added, QUERIES.title);
    assert_eq!(merge_into(&fixture, &merged), merged);

    let added = added.replace("\"Few keys.\"", "'Our wording.' # agreed in May");
    let reworded = format!("# The heading{added}{HAND_WRITTEN}# The end\n");
    assert_eq!(merge_into(&fixture, &reworded), reworded);

    let admin = fixture.sign_in_as_admin();
    let token = admin.get_form_token();
    let form = [
        ("title", "Queries"),
        ("reason", "Edited."),
        ("path", ""),
        ("code", ""),
        ("csrf", &*token),
    ];
    assert_eq!(admin.send_request("POST", "/lessons/1", &form).status, 303);
    let edited = merge_into(&fixture, &reworded);
    assert_contains(&edited, "reason = \"Edited.\" # agreed in May\n");
    assert_not_contains(&edited, "stock.py");
    assert_contains(&edited, HAND_WRITTEN);

    admin.submit_form("/lessons/1/delete", &[]);
    let expected = format!("# The heading\n{HAND_WRITTEN}# The end\n");
    assert_eq!(merge_into(&fixture, &edited), expected);
    assert_eq!(export_over(&fixture, encode_for_windows(&edited)).1, encode_for_windows(&expected));
}

#[test]
fn an_export_keeps_the_encoding_and_never_overwrites_a_file_that_does_not_parse() {
    let fixture = start_with_lesson();
    let merged = merge_into(&fixture, HAND_WRITTEN);
    assert_eq!(
        export_over(&fixture, encode_for_windows(HAND_WRITTEN)).1,
        encode_for_windows(&merged)
    );
    let latin1 = [b"# caf\xe9\n", HAND_WRITTEN.as_bytes()].concat();
    let (outcome, bytes) = export_over(&fixture, &latin1);
    assert_eq!((outcome.code, bytes), (2, latin1));
    assert!(merge_into(&fixture, HAND_WRITTEN.trim_end()).starts_with(HAND_WRITTEN));

    for (text, expected_error) in [
        (format!("{HAND_WRITTEN}title = 'unclosed\n"), "lessons.toml:10"),
        (format!("{HAND_WRITTEN}titel = 'typo'\n"), "titel"),
        ("[review]\neffort = 'deep'\n".to_owned(), "lessons.toml:1"),
        ("lesson = [{category = 'logic', title = 'Inline'}]\n".to_owned(), "[[lesson]]"),
    ] {
        let (outcome, bytes) = export_over(&fixture, &text);
        assert_eq!((outcome.code, bytes), (2, text.into_bytes()));
        assert_contains(&outcome.stderr, expected_error);
    }
}
