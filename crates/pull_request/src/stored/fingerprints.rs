//! Fingerprints of a change that survive a rebase: they hold no line number and no commit.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write as _;

use aws_lc_rs::digest::{Context, Digest, SHA256};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use firstpass_change::{Content, FileDiff, FileStatus, Hunk, Line, LineKind};
use firstpass_forge::PullRequestSource;
use firstpass_review::fingerprint_instructions;

const FINGERPRINT_BYTES: usize = 8;
/// Further files are simply read again after each push.
const MAX_CHECKPOINT_FILES: usize = 1_500;
const MAX_SHORT_FINGERPRINTS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PatchFingerprints {
    pub merge_base: String,
    /// The fingerprint of the whole change.
    pub combined: String,
    /// The fingerprint of each file's patch, by path.
    pub files: BTreeMap<String, String>,
    /// The old path of each renamed file, by new path.
    pub old_paths: BTreeMap<String, String>,
}

/// Fingerprints of the patches that the last complete review covered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewCheckpoint {
    /// The reviewed commit. Prevents precomputing two patches with the same truncated fingerprint.
    pub(crate) salt: String,
    pub(crate) files: String,
}

impl PatchFingerprints {
    pub fn from_source(code: &PullRequestSource, head: &str) -> Self {
        let mut fingerprints =
            Self::from_files(&code.source.change.files, &code.history.merge_base);
        if !code.omitted_paths.is_empty() || code.unlisted_count > 0 {
            // Files that the forge omitted may change with any commit.
            fingerprints.combined = hash_fields([fingerprints.combined.as_str(), head]);
        }
        // Adding or deleting an instruction to the reviewer changes the verdict without a push.
        for instruction in fingerprint_instructions(&code.source.change, &code.history.messages) {
            fingerprints.combined = hash_fields([fingerprints.combined.as_str(), &instruction]);
        }
        fingerprints
    }

    pub fn from_files(files: &[FileDiff], merge_base: &str) -> Self {
        let renames = files.iter().filter_map(|it| Some((it.path.clone(), it.old_path.clone()?)));
        let old_paths = renames.collect();
        let files: BTreeMap<_, _> =
            files.iter().map(|it| (it.path.clone(), fingerprint_patch(it))).collect();
        let whole = hash_fields(files.values().map(String::as_str));
        Self { merge_base: merge_base.to_owned(), combined: whole, files, old_paths }
    }

    pub fn create_checkpoint<'a>(
        &self,
        head: &str,
        read: impl Iterator<Item = &'a str>,
    ) -> ReviewCheckpoint {
        let fingerprints = read.filter_map(|path| self.files.get(path)).take(MAX_CHECKPOINT_FILES);
        let bytes: Vec<u8> =
            fingerprints.flat_map(|fingerprint| hash_with_salt(head, fingerprint)).collect();
        ReviewCheckpoint { salt: head.to_owned(), files: STANDARD_NO_PAD.encode(bytes) }
    }

    /// Fingerprint prefixes of the files that pass `is_included`, or that of the whole change if
    /// there are more than `MAX_SHORT_FINGERPRINTS`.
    pub(crate) fn list_short_fingerprints(
        &self,
        is_included: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut fingerprints: Vec<_> =
            self.files.iter().filter(|it| is_included(it.0)).map(|it| it.1).collect();
        if fingerprints.len() > MAX_SHORT_FINGERPRINTS {
            fingerprints = vec![&self.combined];
        }
        fingerprints
            .into_iter()
            .map(|fingerprint| fingerprint.chars().take(2 * FINGERPRINT_BYTES).collect())
            .collect()
    }

    pub(crate) fn contains_prefix(&self, prefix: &str) -> bool {
        self.files
            .values()
            .chain([&self.combined])
            .any(|fingerprint| fingerprint.starts_with(prefix))
    }

    pub fn list_unchanged_since(&self, checkpoint: Option<&ReviewCheckpoint>) -> BTreeSet<String> {
        let Some(checkpoint) = checkpoint else { return BTreeSet::new() };
        let bytes = STANDARD_NO_PAD.decode(&checkpoint.files).unwrap_or_default();
        let known: HashSet<&[u8]> = bytes.chunks(FINGERPRINT_BYTES).collect();
        let same = self
            .files
            .iter()
            .filter(|(_, it)| known.contains(&hash_with_salt(&checkpoint.salt, it)[..]));
        same.map(|(path, _)| path.clone()).collect()
    }
}

fn fingerprint_patch(file: &FileDiff) -> String {
    let file_kind = encode_file_kind(file.status, file.content);
    let lines = file.hunks.iter().flat_map(list_significant_lines).flat_map(|line| {
        let sign = match line.kind {
            LineKind::Added => "+",
            LineKind::Removed => "-",
            LineKind::Context => " ",
        };
        [sign, line.text.as_str()]
    });
    // Empty for an ordinary edit, whose stored fingerprint therefore stays valid.
    let metadata = file.describe_metadata();
    let fields = [file.path.as_str(), file.base_path(), &file_kind].into_iter().chain(lines);
    hash_fields(fields.chain(metadata.iter().map(String::as_str)))
}

/// Stored fingerprints hash these strings, so they must never change.
fn encode_file_kind(status: FileStatus, content: Content) -> String {
    let status = match status {
        FileStatus::Added => "Added",
        FileStatus::Modified => "Modified",
        FileStatus::Deleted => "Deleted",
        FileStatus::Renamed => "Renamed",
        FileStatus::Copied => "Copied",
    };
    let content = match content {
        Content::Text => "Text",
        Content::Binary => "Binary",
        Content::Symlink => "Symlink",
        Content::Submodule => "Submodule",
        Content::Encrypted => "Encrypted",
        Content::Filtered => "Filtered",
    };
    format!("{status} {content}")
}

/// The changed lines, plus context on each side up to the first line with an alphanumeric
/// character. That detects a moved line; more context would make edits to the base count.
fn list_significant_lines(hunk: &Hunk) -> impl Iterator<Item = &Line> {
    let has_word = |line: &Line| line.text.contains(char::is_alphanumeric);
    let runs: Vec<_> =
        hunk.lines.chunk_by(|one, next| one.is_changed() == next.is_changed()).collect();
    let last = runs.len().saturating_sub(1);
    runs.into_iter().enumerate().flat_map(move |(index, run)| {
        let after_change = run.iter().position(has_word).unwrap_or(run.len());
        let before_change = run.iter().rposition(has_word).unwrap_or(0);
        let is_near =
            move |at| (index > 0 && at <= after_change) || (index < last && at >= before_change);
        run.iter()
            .enumerate()
            .filter(move |(at, it)| it.is_changed() || is_near(*at))
            .map(|it| it.1)
    })
}

pub fn digest_fields<'a>(fields: impl IntoIterator<Item = &'a str>) -> Digest {
    let mut context = Context::new(&SHA256);
    for field in fields {
        context.update(&(field.len() as u64).to_le_bytes());
        context.update(field.as_bytes());
    }
    context.finish()
}

/// 40 hexadecimal digits.
pub fn hash_fields<'a>(fields: impl IntoIterator<Item = &'a str>) -> String {
    digest_fields(fields).as_ref()[..20].iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

fn hash_with_salt(salt: &str, fingerprint: &str) -> Vec<u8> {
    digest_fields([salt, fingerprint]).as_ref()[..FINGERPRINT_BYTES].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    // The expected hashes were computed with Python's `hashlib`.
    #[test]
    fn patch_fingerprint_matches_the_stored_value() {
        let diff = b"--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n near\n-old\n+new\n";
        let files = firstpass_change::parse_diff(diff).unwrap().files;
        assert_eq!(fingerprint_patch(&files[0]), "0f9b9098f404aecc5d840635d5e514b3b99c6802");
    }

    #[test]
    fn every_file_kind_keeps_its_stored_encoding() {
        use Content::*;
        use FileStatus::*;
        let contents = [Text, Binary, Symlink, Submodule, Encrypted, Filtered];
        let encoded = [Added, Modified, Deleted, Renamed, Copied]
            .map(|status| contents.map(|content| encode_file_kind(status, content)));
        let actual = hash_fields(encoded.iter().flatten().map(String::as_str));
        assert_eq!(actual, "3befce429f62be43b0ba4e9d9d9b8bb89807ef95");
    }
}
