//! Reads files and patches as the APIs serve them.

use firstpass_change::{Blob, FileDiff, decode_text, parse_diff};

use crate::{Error, ErrorKind, Pull};

pub(crate) const MAX_FILE_BYTES: usize = 2 << 20;

/// Whether a path could name a file in a commit.
pub(crate) fn is_file_path(path: &str) -> bool {
    !path.split('/').any(|part| matches!(part, "" | "." | ".."))
}

pub(crate) fn decode_blob(bytes: &[u8]) -> Blob {
    if bytes.len() > MAX_FILE_BYTES {
        return Blob::TooLarge;
    }
    let text = decode_text(bytes);
    if text.contains('\0') { Blob::Binary } else { Blob::Text(text) }
}

/// The error for a stale `pull.head`: APIs serve only the diff of the current head.
pub(crate) fn build_head_moved_error(pull: &Pull) -> Error {
    let Pull { id, head, .. } = pull;
    let message = format!("without git only the head of {id} can be read, and that is not {head}");
    Error::new(ErrorKind::HeadMoved, message)
        .with_hint("after a push, run it again; for an older commit, use a clone that has it")
}

/// A patch starts at its first hunk, so it is given a header whose name needs no quoting.
pub(crate) fn parse_patch(patch: &str) -> Option<FileDiff> {
    let diff = format!("diff --git a/f b/f\n--- a/f\n+++ b/f\n{patch}\n");
    let [file] = <[FileDiff; 1]>::try_from(parse_diff(diff.as_bytes()).ok()?.files).ok()?;
    Some(file).filter(|file| !file.hunks.is_empty())
}
