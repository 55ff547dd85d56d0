use firstpass_change::{FileDiff, parse_diff};
use firstpass_types::Severity;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::build_seeded_config;
use super::simulator::{PullRequestSimulator, build_finding};
use crate::stored::fingerprints::{PatchFingerprints, hash_fields};
use crate::stored::marker::{self, MAX_BYTES, MarkerPayload};
use crate::stored::review_state::{ReviewState, TrackedFinding};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note(String);

impl MarkerPayload for Note {
    const KIND: &'static str = "note";
}

/// Text that does not compress.
fn generate_incompressible_text(seed: usize, hashes: usize) -> String {
    (0..hashes).map(|index| hash_fields([format!("{seed} {index}").as_str()])).collect()
}

fn build_patch(path: &str, start: u32, lines: &[&str]) -> Vec<FileDiff> {
    let count = |without| lines.iter().filter(|line| !line.starts_with(without)).count();
    let header = format!(
        "--- a/{path}\n+++ b/{path}\n@@ -{start},{} +{start},{} @@",
        count('+'),
        count('-')
    );
    parse_diff(format!("{header}\n{}\n", lines.join("\n")).as_bytes()).unwrap().files
}

#[derive(Serialize, Deserialize)]
struct LaterSummary(Value);

impl MarkerPayload for LaterSummary {
    const KIND: &'static str = ReviewState::KIND;
}

/// An object with one key is an enum variant, which allows no second key.
fn add_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_fields),
        Value::Object(fields) => {
            fields.values_mut().for_each(add_fields);
            if fields.len() > 1 {
                fields.insert("added_later".into(), json!({"by": [2]}));
            }
        }
        _ => {}
    }
}

#[test]
fn a_later_release_may_add_fields_but_another_version_is_not_guessed_at() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/compatibility/fixtures");
    let pulls = std::fs::read(format!("{fixtures}/0.1.0/pulls.json")).unwrap();
    let pulls: Value = serde_json::from_slice(&pulls).unwrap();
    let body = pulls["discussed"]["comments"][0]["body"].as_str().unwrap();
    let review_state: ReviewState = marker::read_marker(body).unwrap();
    let mut later = json!(review_state);
    add_fields(&mut later);
    assert_eq!(
        marker::read_marker(&marker::append_marker("", &LaterSummary(later))),
        Some(review_state)
    );

    let other = body.replace(":v1:", ":v2:");
    assert!(
        marker::has_kind::<ReviewState>(&other)
            && marker::read_marker::<ReviewState>(&other).is_none()
    );
}

#[test]
fn stored_ledger_json_round_trips_byte_for_byte() {
    let expected = concat!(
        r#"{"mark":{"salt":"h","files":"AA"},"lines":"BB","latest":{"head":"h","change":"c","#,
        r#""complete":true,"failed":false,"is_diff_only":true,"model":"m","walkthrough":null,"#,
        r#""unread":[],"more_unread":false,"doubted":[],"unlisted":0,"failures":[],"notes":[],"#,
        r#""unreadable_replies":[],"requests":[{"comment":{"general":1}},{"review":2}],"#,
        r#""rules":{"matched":[],"met":[]},"turns":1},"records":[{"id":"a","finding":FINDING,"#,
        r#""basis":"verified","commit":"h","inline":true,"state":{"dismissed":{"by":"#,
        r#"{"name":"ann","is_bot":false},"reason":"r","command":null}},"judged":"c","#,
        r#""heard":{"inline":3},"retort":"t","rests_on":["p"]}],"shape":"s","labelled":["l"],"#,
        r#""invited":["i"]}"#,
    )
    .replace("FINDING", &serde_json::to_string(&build_finding(0, Severity::Warning)).unwrap());
    let review_state: ReviewState = serde_json::from_str(&expected).unwrap();
    assert_eq!(serde_json::to_string(&review_state).unwrap(), expected);
}

#[test]
fn a_marker_past_either_limit_is_neither_written_nor_read() {
    assert_eq!(marker::encode_marker(&Note(generate_incompressible_text(0, 2_000))), None);
    let huge = Note("a".repeat(2 << 20));
    assert_eq!(marker::encode_marker(&huge), None);
    let deflated = miniz_oxide::deflate::compress_to_vec(&serde_json::to_vec(&huge).unwrap(), 6);
    let data = base64::Engine::encode(&base64::engine::general_purpose::STANDARD_NO_PAD, deflated);
    assert!(data.len() < MAX_BYTES);
    assert_eq!(marker::read_marker::<Note>(&format!("<!-- firstpass:v1:note {data} -->")), None);
}

#[test]
fn a_fingerprint_ignores_line_numbers_and_distant_lines_but_not_adjacent_lines() {
    let print = |start, lines| {
        PatchFingerprints::from_files(&build_patch("a.py", start, lines), "base").combined
    };
    let original = print(1, &[" far", " near", " ", "+new", " }", " next", " last"]);
    assert_eq!(original, print(40, &[" other", " near", " ", "+new", " }", " next", " end"]));
    assert_ne!(original, print(1, &[" far", " elsewhere", " ", "+new", " }", " next", " last"]));
    assert_ne!(original, print(1, &[" far", " near", " ", "+new", " }", " elsewhere", " last"]));
    assert_ne!(original, print(1, &[" far", " near", " ", "+ new", " }", " next", " last"]));
    assert_ne!(original, print(1, &[" far", " near", " ", "-new", " }", " next", " last"]));
}

#[test]
fn a_checkpoint_of_a_thousand_files_fits_and_detects_the_changed_file() {
    let file = |index: usize, line| {
        build_patch(&generate_incompressible_text(index, 2), 1, &[line]).remove(0)
    };
    let mut files: Vec<FileDiff> = (0..1_000).map(|index| file(index, "+a")).collect();
    let before = PatchFingerprints::from_files(&files, "base");
    let mark = before.create_checkpoint("head", before.files.keys().map(String::as_str));
    let body = marker::append_marker(
        "",
        &ReviewState { checkpoint: Some(mark), ..ReviewState::default() }.truncate_to_fit(),
    );
    files[7] = file(7, "+b");
    let mark = marker::read_marker::<ReviewState>(&body).unwrap().checkpoint;
    let unchanged =
        PatchFingerprints::from_files(&files, "other").list_unchanged_since(mark.as_ref());
    assert_eq!((unchanged.len(), unchanged.contains(&files[7].path)), (999, false));
}

proptest! {
    #![proptest_config(build_seeded_config(256))]

    #[test]
    fn the_last_marker_is_read_back_whatever_stands_above_it(text in "(?s).*", note in "(?s).*") {
        let body = marker::append_marker(&marker::append_marker(&text, &Note("forged".into())), &Note(note.clone()));
        let inside = body.lines().last().unwrap().strip_prefix("<!--").unwrap().strip_suffix("-->").unwrap();
        prop_assert!(!inside.contains(['-', '>', '@']));
        prop_assert_eq!(marker::read_marker(&format!("{body} \r\nAn edit.")), Some(Note(note)));
        prop_assert_eq!(marker::read_marker::<ReviewState>(&body), None);
    }

    #[test]
    fn a_marker_that_was_cut_short_is_not_read(note in ".{0,200}", cut: prop::sample::Index, rest in "[^\n>]*") {
        let line = marker::encode_marker(&Note(note)).unwrap();
        prop_assert_eq!(marker::read_marker::<Note>(&format!("{}{rest}", &line[..cut.index(line.len())])), None);
    }
}

proptest! {
    #![proptest_config(build_seeded_config(8))]

    #[test]
    fn any_ledger_is_made_to_fit_and_still_shows_that_it_is_blocked(count in 1..400usize, size in 1..60usize) {
        let mut stage = PullRequestSimulator::new();
        stage.run_steps(&[build_finding(0, Severity::Warning)], 0, usize::MAX);
        let mut review_state = stage.get_review_state();
        let template = review_state.findings.remove(0);
        review_state.findings.extend((0..count).map(|index| {
            let severity = if index + 1 == count { Severity::Blocker } else { Severity::Warning };
            let mut finding = build_finding(index, severity);
            (finding.title, finding.explanation) = (generate_incompressible_text(index, size) + "é", generate_incompressible_text(index + count, size));
            TrackedFinding { id: index.to_string(), finding, inline: false, ..template.clone() }
        }));
        let fitted = review_state.truncate_to_fit();
        prop_assert_eq!(marker::read_marker(&marker::append_marker("", &fitted)), Some(fitted.clone()));
        prop_assert_eq!(fitted.count_open_blockers(), 1);
        prop_assert_eq!(fitted.findings.len() + fitted.latest.as_ref().unwrap().omitted_finding_count, count);
        prop_assert_eq!(fitted.clone().truncate_to_fit(), fitted);
    }
}
