//! Fixtures shared by the unit tests of several stages.

use std::sync::Arc;

use firstpass_change::{
    Change, ChangeSource, Content, FileDiff, FileStatus, Hunk, Line, LineKind, Snapshot,
};
use firstpass_settings::Settings;
use firstpass_types::Side;
use proptest::test_runner::{Config, RngSeed};

use crate::input::{ReviewInput, ReviewRequest};
use crate::text::list_diff_lines;

pub fn build_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A modified file, from lines that start with `+`, `-` or a space. Ten unknown lines lie between hunks.
pub fn build_file_diff(path: &str, hunks: &[Vec<String>]) -> FileDiff {
    let (mut old, mut new) = (0, 0);
    let hunks = hunks.iter().map(|marked| {
        let (old_start, new_start) = (old + 1, new + 1);
        let lines = marked.iter().map(|line| {
            let kind = match &line[..1] {
                "+" => LineKind::Added,
                "-" => LineKind::Removed,
                _ => LineKind::Context,
            };
            let (is_old, is_new) = (kind != LineKind::Added, kind != LineKind::Removed);
            (old, new) = (old + u32::from(is_old), new + u32::from(is_new));
            let text = line[1..].to_owned();
            Line {
                kind,
                old: is_old.then_some(old),
                new: is_new.then_some(new),
                text,
                ending: Default::default(),
            }
        });
        let hunk = Hunk { old_start, new_start, lines: lines.collect() };
        (old, new) = (old + 10, new + 10);
        hunk
    });
    FileDiff {
        path: path.to_owned(),
        old_path: None,
        status: FileStatus::Modified,
        content: Content::Text,
        metadata: Default::default(),
        hunks: hunks.collect(),
    }
}

/// Files with one hunk are known in full; the others only by their diff.
pub fn build_input(files: Vec<FileDiff>, settings: &Settings) -> Arc<ReviewInput> {
    let snapshot = |side| {
        Snapshot::from_files(files.iter().filter(|file| file.hunks.len() == 1).map(|file| {
            let text = list_diff_lines(file, side).into_iter().flat_map(|(_, line)| [line, "\n"]);
            (file.path.clone(), text.collect())
        }))
    };
    let (old, new) = (snapshot(Side::Old), snapshot(Side::New));
    let source =
        ChangeSource { change: Change { files, ..Change::default() }, old, new, notes: Vec::new() };
    ReviewInput::load(ReviewRequest::new(source, settings)).unwrap()
}
