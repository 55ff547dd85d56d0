//! Reads code through the API. GitLab keeps a version of a merge request's diff for each push.

use firstpass_change::{Blob, Change, Content, FileDiff, FileStatus, check_line_count, parse_diff};
use serde::Deserialize;

use super::api::{Api, build_read_purpose};
use super::wire::Time;
use crate::contents::{MAX_FILE_BYTES, decode_blob, is_file_path, parse_patch};
use crate::rest::{ApiCall, CallPurpose, CallSender};
use crate::{ApiChange, Error, ErrorKind, Pull, PullId};

const READ_FILE: CallPurpose = build_read_purpose("read a file");
const READ_DIFF: CallPurpose = build_read_purpose("read the diff");

/// Its three commits are what the merge request shows as `diff_refs` while it is the newest.
#[derive(Deserialize)]
pub(super) struct DiffVersion {
    id: u64,
    pub base_commit_sha: Option<String>,
    pub start_commit_sha: Option<String>,
    pub head_commit_sha: Option<String>,
    pub created_at: Time,
    /// The number of files, or such as `1000+`.
    real_size: Option<String>,
    state: Option<String>,
}

#[derive(Deserialize)]
struct FileEntries {
    diffs: Vec<FileEntry>,
}

#[derive(Deserialize)]
struct FileEntry {
    old_path: String,
    new_path: String,
    a_mode: Option<String>,
    b_mode: Option<String>,
    new_file: bool,
    renamed_file: bool,
    deleted_file: bool,
    diff: Option<String>,
    collapsed: Option<bool>,
    too_large: Option<bool>,
}

pub(super) struct MergeRequestDiff {
    pub version: DiffVersion,
    pub files: Vec<FileDiff>,
    omitted_paths: Vec<String>,
    unlisted_count: usize,
}

impl Api {
    pub async fn read_file(
        &self,
        repository: &str,
        commit: &str,
        path: &str,
    ) -> Result<Blob, Error> {
        if !is_file_path(path) {
            return Ok(Blob::Missing);
        }
        let call = self.rest.build_repository_call(
            READ_FILE,
            repository,
            &["repository", "files", path, "raw"],
        )?;
        let call = ApiCall { max_response_bytes: MAX_FILE_BYTES, ..call.with_query("ref", commit) };
        match self.rest.send(&call).await {
            Ok(response) => Ok(decode_blob(&response.body)),
            Err(error) if error.to_string().contains("404 File Not Found") => Ok(Blob::Missing),
            Err(error) => Err(error),
        }
    }

    pub async fn get_change(&self, pull: &Pull) -> Result<ApiChange, Error> {
        let mut diff = self.fetch_diff(&pull.id, &pull.head).await?;
        if !diff.is_complete() {
            self.fetch_omitted_files(&pull.id, &mut diff).await?;
        }
        let MergeRequestDiff { files, omitted_paths, unlisted_count, .. } = diff;
        let (title, description) = (pull.title.clone(), pull.body.clone());
        let change =
            Change { base: None, head: Some(pull.head.clone()), title, description, files };
        Ok(ApiChange { change, omitted_paths, unlisted_count })
    }

    /// The newest first.
    pub async fn list_diff_versions(&self, id: &PullId) -> Result<Vec<DiffVersion>, Error> {
        let mut versions: Vec<DiffVersion> = self
            .rest
            .fetch_list(self.build_merge_request_call(READ_DIFF, id, &["versions"])?)
            .await?;
        versions.sort_by_key(|version| std::cmp::Reverse(version.id));
        Ok(versions)
    }

    /// The diff version whose head is `commit`, regardless of later pushes.
    pub async fn fetch_diff(&self, id: &PullId, commit: &str) -> Result<MergeRequestDiff, Error> {
        let version = self.poll_until_ready(|| async {
            let mut versions = self.list_diff_versions(id).await?.into_iter();
            Ok(versions.find(|it| it.head_commit_sha.as_deref() == Some(commit)))
        });
        let version = version.await?.ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, format!("GitLab has no diff of {id} at {commit}"))
                .with_hint(
                    "after a push, run it again; for an older commit, use a clone that has it",
                )
        })?;
        let call =
            self.build_merge_request_call(READ_DIFF, id, &["versions", &version.id.to_string()])?;
        let FileEntries { diffs } = self.rest.fetch_json(&call).await?;
        check_line_count(diffs.iter().filter_map(|entry| entry.diff.as_deref()))?;

        let size = version.real_size.as_deref().unwrap_or_default();
        let overflows = size.ends_with('+') || version.state.as_deref() == Some("overflow");
        let unlisted_count =
            parse_file_count(size).saturating_sub(diffs.len()).max(overflows.into());
        let (mut files, mut omitted_paths) = (Vec::new(), Vec::new());
        for entry in diffs {
            match entry.to_file_diff() {
                Some(file) => files.push(file),
                None => omitted_paths.push(entry.new_path),
            }
        }
        Ok(MergeRequestDiff { version, files, omitted_paths, unlisted_count })
    }

    /// Fetches collapsed or truncated files from `raw_diffs`. Leaves `diff` unchanged on GitLab
    /// versions without that endpoint.
    pub async fn fetch_omitted_files(
        &self,
        id: &PullId,
        diff: &mut MergeRequestDiff,
    ) -> Result<(), Error> {
        let call = ApiCall {
            accept: "text/plain",
            ..self.build_merge_request_call(READ_DIFF, id, &["raw_diffs"])?
        };
        let text = match self.rest.send(&call).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            response => response?.body,
        };
        // `raw_diffs` always serves the newest version, which must still be `diff.version`.
        if self
            .list_diff_versions(id)
            .await?
            .first()
            .is_none_or(|newest| newest.id != diff.version.id)
        {
            return Ok(());
        }
        let files = parse_diff(&text)?.files;
        let is_present = |path: &String| files.iter().any(|file| file.path == *path);
        let listed = diff.files.len() + diff.omitted_paths.len();
        if diff.omitted_paths.iter().all(is_present) && files.len() >= listed {
            (diff.files, diff.omitted_paths, diff.unlisted_count) = (files, Vec::new(), 0);
        }
        Ok(())
    }
}

impl MergeRequestDiff {
    pub fn is_complete(&self) -> bool {
        self.omitted_paths.is_empty() && self.unlisted_count == 0
    }
}

impl FileEntry {
    /// Returns `None` if GitLab omitted the patch.
    fn to_file_diff(&self) -> Option<FileDiff> {
        let (content, mut metadata, hunks) = match self.diff.as_deref().unwrap_or_default() {
            // Before 18.4, an oversized file is indistinguishable from one with no changed lines.
            "" if (self.collapsed, self.too_large) != (Some(false), Some(false)) => return None,
            "" => (Content::Text, firstpass_change::FileMetadata::default(), Vec::new()),
            text if text.starts_with("Binary files ") => {
                (Content::Binary, Default::default(), Vec::new())
            }
            text => {
                let file = parse_patch(text.strip_suffix('\n').unwrap_or(text))?;
                (Content::Text, file.metadata, file.hunks)
            }
        };
        let status = match self {
            Self { new_file: true, .. } => FileStatus::Added,
            Self { deleted_file: true, .. } => FileStatus::Deleted,
            Self { renamed_file: true, .. } => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let parse_mode = |mode: &Option<String>| {
            u32::from_str_radix(mode.as_deref()?, 8).ok().filter(|mode| *mode != 0)
        };
        (metadata.old.mode, metadata.new.mode) =
            (parse_mode(&self.a_mode), parse_mode(&self.b_mode));
        let old_path = self.renamed_file.then(|| self.old_path.clone());
        Some(FileDiff { path: self.new_path.clone(), old_path, status, content, metadata, hunks })
    }
}

/// Parses a count such as `12` or `1000+`.
pub(super) fn parse_file_count(text: &str) -> usize {
    text.trim_end_matches('+').parse().unwrap_or(0)
}
