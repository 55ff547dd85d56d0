//! Searching, paging and exporting the audit log.

use std::time::Duration;

use firstpass_store::{Clock, Effect, PullRequestKey, StoreOptions};

use crate::assert_contains;
use crate::client::{ConsoleClient, PageResponse};
use crate::fixture::{Fixture, Services};

/// 2024-03-01T00:00:00Z
const FIRST_OF_MARCH: i64 = 1_709_251_200_000;

/// Writes each element of `days` as the notes of one day, starting at `FIRST_OF_MARCH`. The actor
/// is `writer`, and the pull request number is the 1-based day index.
fn start_with_audit_entries(days: &[Vec<String>]) -> Fixture {
    let (site, clock) = (Services::new(), Clock::frozen_at(FIRST_OF_MARCH));
    site.with_store(
        StoreOptions { clock: clock.clone(), ..StoreOptions::default() },
        async |store| {
            for (notes, day) in days.iter().zip(1..) {
                let pull = Some(PullRequestKey::new("git.test/acme/shop", day));
                let event = |note: &String| Effect::Audit {
                    action: "noted".to_owned(),
                    pull: pull.clone(),
                    note: note.clone(),
                };
                store
                    .apply_effects("writer", &notes.iter().map(event).collect::<Vec<_>>())
                    .await
                    .unwrap();
                clock.advance_time(Duration::from_secs(86_400));
            }
        },
    );
    site.start_server("")
}

fn list_notes(page: &PageResponse) -> Vec<String> {
    let cells = page.html.split(r#"<td class="wrap">"#).skip(1);
    cells.map(|it| it.split('<').next().unwrap().to_owned()).filter(|it| !it.is_empty()).collect()
}

fn list_notes_of_all_pages(client: &ConsoleClient, query: &str) -> Vec<String> {
    let (mut notes, mut next) = (Vec::new(), Some(format!("/audit?{query}")));
    while let Some(link) = next {
        let page = client.get_page(&link);
        notes.extend(list_notes(&page));
        next = page.find_values_after(r#"rel="next" href=""#).pop();
    }
    notes
}

#[test]
fn searches_pages_and_exports_agree_with_what_was_written() {
    let notes = |day| (0..201).map(|index| format!("Day{day} n{index}.")).collect::<Vec<_>>();
    let days = [notes(1), notes(2), notes(3), vec!["100%_sure!".to_owned()]];
    let fixture = start_with_audit_entries(&days);
    let admin = fixture.sign_in_as_admin();
    let newest_first = |days: &[Vec<String>]| days.concat().into_iter().rev().collect::<Vec<_>>();
    for (query, expected) in [
        ("actor=writer", newest_first(&days)),
        ("from=2024-03-02&to=2024-03-03&action=noted", newest_first(&days[1..3])),
        ("to=2024-03-01", newest_first(&days[..1])),
        ("repo=git.test/acme/shop&number=2", newest_first(&days[1..2])),
        ("q=N17.+dAY3", vec!["Day3 n17.".to_owned()]),
        ("q=shop%234", days[3].clone()),
        ("q=%25_sure!", days[3].clone()),
        ("q=d_y", Vec::new()),
        ("from=2024-03-03&to=2024-03-01", Vec::new()),
    ] {
        assert_eq!(list_notes_of_all_pages(&admin, query), expected, "{query}");
        let link = admin
            .get_page(&format!("/audit?{query}"))
            .find_values_after(r#"href="/audit.csv"#)
            .remove(0);
        let table = admin.get_page(&format!("/audit.csv{link}")).html;
        let exported: Vec<_> =
            table.lines().skip(1).map(|it| it.rsplit(',').next().unwrap()).collect();
        assert_eq!(exported, expected, "{query}");
    }
    assert_eq!(admin.get("/audit?from=2024-02-30").status, 400);
    assert_contains(
        &admin.get(&format!("/audit?q={}", "a+".repeat(200))).get_visible_text(),
        "at most 200",
    );
}

#[test]
fn a_search_paginates_through_a_long_log() {
    let filler_text = vec!["hay".to_owned(); 10_050];
    let fixture = start_with_audit_entries(&[
        vec!["first needle".to_owned()],
        filler_text,
        vec!["last needle".to_owned()],
    ]);
    assert_eq!(
        list_notes_of_all_pages(&fixture.sign_in_as_admin(), "q=needle"),
        ["last needle", "first needle"]
    );
    assert_eq!(
        fixture.node.get("/api/v1/audit?q=needle").parse_json()["events"][1]["note"],
        "first needle"
    );
}

#[test]
fn no_exported_cell_can_become_a_formula() {
    let notes = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a,=1", "a\",=1", "a;=1"];
    let fixture = start_with_audit_entries(&[notes.map(str::to_owned).into()]);
    let export = fixture.sign_in_as_admin().get_page("/audit.csv?actor=writer");
    assert_contains(export.get_header("content-disposition"), "attachment");
    let start = ",2024-03-01T00:00:00Z,writer,noted,git.test/acme/shop,1,,,,";
    let cells: Vec<_> =
        export.html.lines().rev().filter_map(|it| Some(it.split_once(start)?.1)).collect();
    let expected =
        ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'\t'=1", "\"a,=1\"", "\"a\"\",=1\"", "a;'=1"];
    assert_eq!(cells, expected);
}
