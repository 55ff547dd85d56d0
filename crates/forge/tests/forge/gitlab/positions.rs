use firstpass_change::parse_diff;
use firstpass_forge::{Anchor, PullId};
use firstpass_testkit::gitlab::{BOT, FakeGitLab, PROJECT};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::site::{NewPull, Pull, TRUNK, TestForge};
use firstpass_types::Side;
use proptest::prelude::*;
use proptest::test_runner::Config;
use serde_json::json;

use super::{GitLabFixture, connect_client};
use crate::fixture::{
    build_anchor, build_seeded_config, build_token_credentials, create_http_builder,
};

#[derive(Clone, Copy, Debug)]
enum FileChangeKind {
    Edited,
    Renamed,
    Added,
    Deleted,
}

#[derive(Clone, Copy, Debug)]
enum LineEdit {
    Keep,
    Remove,
    Insert,
    Replace,
}

/// A file's change kind, its per-line edits, and whether it ends with a newline.
type FileSpec = (FileChangeKind, Vec<LineEdit>, bool);

fn generate_file_spec() -> impl Strategy<Value = FileSpec> {
    let change_kind = prop::sample::select(vec![
        FileChangeKind::Edited,
        FileChangeKind::Renamed,
        FileChangeKind::Added,
        FileChangeKind::Deleted,
    ]);
    let change = prop::sample::select(vec![LineEdit::Remove, LineEdit::Insert, LineEdit::Replace]);
    let edit = prop_oneof![5 => Just(LineEdit::Keep), 1 => change];
    (change_kind, prop::collection::vec(edit, 1..30), any::<bool>())
}

fn build_fixture(files: &[FileSpec]) -> GitLabFixture {
    let repo = Repo::new();
    let name = |index: usize| format!("dir {index}/fïle {index}.txt");
    // Such lines look like the headers of a diff.
    let line = |index: usize, line_index: usize| format!("-- line {line_index} of file {index}\n");
    repo.write_file("kept.txt", "kept\n");
    for (index, (_, edits, _)) in
        files.iter().enumerate().filter(|it| !matches!(it.1.0, FileChangeKind::Added))
    {
        repo.write_file(
            &name(index),
            (0..edits.len()).map(|line_index| line(index, line_index)).collect::<String>(),
        );
    }
    repo.create_commit("Begin");
    let gitlab = FakeGitLab::start(&repo);
    repo.create_branch("change");
    repo.write_file("kept.txt", "kept\nand more\n");
    for (index, (change_kind, edits, has_last_break)) in files.iter().enumerate() {
        let edited = |(line_index, edit): (usize, &LineEdit)| match edit {
            LineEdit::Keep => line(index, line_index),
            LineEdit::Remove => String::new(),
            LineEdit::Insert => format!("++ new {line_index}\n{}", line(index, line_index)),
            LineEdit::Replace => format!("other {line_index}\r\n"),
        };
        let text: String = edits.iter().enumerate().map(edited).collect();
        let text = if *has_last_break { &text } else { text.trim_end() };
        if matches!(change_kind, FileChangeKind::Renamed | FileChangeKind::Deleted) {
            std::fs::remove_file(repo.path().join(name(index))).unwrap();
        }
        match change_kind {
            FileChangeKind::Edited | FileChangeKind::Added => repo.write_file(&name(index), text),
            FileChangeKind::Renamed => repo.write_file(&format!("moved/{index}.txt"), text),
            FileChangeKind::Deleted => {}
        }
    }
    repo.create_commit("Change");
    let pull = gitlab.open_merge_request(&repo, NewPull::default());
    let forge = connect_client(&gitlab, build_token_credentials(&gitlab.create_token(BOT, "api")));
    GitLabFixture { id: PullId::new(PROJECT, 1), repo, gitlab, pull, forge }
}

/// Each line on each side that it has, and each side of each hunk as a range.
fn list_anchors(repo: &Repo) -> Vec<Anchor> {
    let diff = repo.build_command().args(["diff", "-M", TRUNK, "HEAD"]).output().unwrap().stdout;
    let mut anchors = Vec::new();
    for file in parse_diff(&diff).unwrap().files {
        for (hunk, side) in file.hunks.iter().flat_map(|it| [(it, Side::Old), (it, Side::New)]) {
            let lines: Vec<u32> = hunk.lines.iter().filter_map(|it| it.get_number(side)).collect();
            let whole = lines.first().copied().zip(lines.last().copied());
            for (start_line, end_line) in lines.iter().map(|&line| (line, line)).chain(whole) {
                anchors.push(Anchor { path: file.path.clone(), side, start_line, end_line });
            }
        }
    }
    anchors
}

proptest! {
    #![proptest_config(Config { cases: 12, ..build_seeded_config() })]

    #[test]
    fn every_line_of_a_diff_gets_a_position_that_is_accepted(files in prop::collection::vec(generate_file_spec(), 2..5)) {
        let fixture = build_fixture(&files);
        let anchors = list_anchors(&fixture.repo);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        prop_assert_eq!(runtime.block_on(fixture.post_review(&anchors)), [0; 0]);
        let threads = fixture.pull.list_threads();
        prop_assert_eq!(threads.len(), anchors.len());
        for (thread, anchor) in threads.iter().zip(&anchors) {
            prop_assert_eq!(&thread.location.path, &anchor.path);
            // An unchanged line is shown once, with the new side's number.
            if thread.location.is_old_side || anchor.side == Side::New {
                prop_assert_eq!(&thread.location.lines, &(anchor.start_line..=anchor.end_line));
                prop_assert_eq!(thread.location.is_old_side, anchor.side == Side::Old);
            }
        }
    }
}

#[tokio::test]
async fn the_fake_rejects_invalid_positions() {
    let fixture = GitLabFixture::new();
    assert_eq!(fixture.post_review(&[build_anchor(4..=4)]).await, [0; 0]);
    let good = fixture.gitlab.get_traffic().list_writes()[0].body["position"].clone();
    let url = format!(
        "{}/projects/acme%2Fretail%2Fshop/merge_requests/1/discussions",
        fixture.gitlab.get_api_url()
    );
    let (client, token) =
        (create_http_builder().build().unwrap(), fixture.gitlab.create_token(BOT, "api"));
    for (field, value, status) in [
        ("new_line", json!(4), 201),
        ("old_line", json!(null), 400),
        ("new_line", json!(15), 400),
        ("old_path", json!(null), 400),
        ("base_sha", json!(fixture.pull.get_head()), 400),
        ("line_range", json!({"start": {"new_line": 3}, "end": {"new_line": 4}}), 400),
    ] {
        let mut position = good.clone();
        position[field] = value;
        let request = client
            .post(&url)
            .bearer_auth(&token)
            .json(&json!({"body": "Here", "position": position}));
        assert_eq!(request.send().await.unwrap().status(), status, "{field}");
    }
}

#[tokio::test]
async fn a_range_that_another_program_wrote_with_text_for_numbers_is_read() {
    let fixture = GitLabFixture::new();
    fixture.post_review(&[build_anchor(3..=4)]).await;
    let mut position = fixture.gitlab.get_traffic().list_writes()[0].body["position"].clone();
    position["line_range"]["start"]["new_line"] = "3".into();
    let url = format!(
        "{}/projects/acme%2Fretail%2Fshop/merge_requests/1/discussions",
        fixture.gitlab.get_api_url()
    );
    let request = create_http_builder()
        .build()
        .unwrap()
        .post(url)
        .bearer_auth(fixture.gitlab.create_token("author", "api"));
    request.json(&json!({"body": "Here", "position": position})).send().await.unwrap();
    let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
    assert_eq!(threads[1].anchor, build_anchor(3..=4));
}
