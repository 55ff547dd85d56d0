#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod content;
mod diff_forms;
mod diff_target;
mod encodings;
mod filters;
mod parsing;
mod properties;
mod settings;
mod snapshots;
mod targets;

use firstpass_change::{
    Blob, Change, ChangeSource, Content, LineKind, Target, open_change, parse_diff,
};
use firstpass_testkit::repo::Repo;

/// One line per file, such as `Renamed a > b +1 -0`.
fn summarize_change(change: &Change) -> Vec<String> {
    let lines = change.files.iter().map(|file| {
        let from = file.old_path.as_ref().map(|path| format!("{path} > ")).unwrap_or_default();
        let (added, removed) =
            (file.count_lines(LineKind::Added), file.count_lines(LineKind::Removed));
        let body = match file.content {
            Content::Text => format!("+{added} -{removed}"),
            other => format!("{other:?}"),
        };
        format!("{:?} {from}{} {body}", file.status, file.path)
    });
    lines.collect()
}

fn open_target(repo: &Repo, target: Target) -> ChangeSource {
    open_change(repo.path(), target).unwrap()
}

fn open_last_commit(repo: &Repo) -> ChangeSource {
    open_target(repo, Target::Commit("HEAD".into()))
}

fn parse_valid_diff(diff: impl AsRef<[u8]>) -> Change {
    parse_diff(diff.as_ref()).unwrap()
}

fn create_text_blob(text: &str) -> Blob {
    Blob::Text(text.to_owned())
}

fn generate_lines(lines: u32) -> String {
    (1..=lines).map(|number| format!("line {number}\n")).collect()
}

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn create_repo_with_files(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new();
    for (path, contents) in files {
        repo.write_file(path, contents);
    }
    repo.create_commit("Start");
    repo
}

const PNG_BYTES: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe\x01";
