//! Reads code through the API, for when git cannot be reached.

use base64::prelude::{BASE64_STANDARD, Engine};
use firstpass_change::{Blob, Change, Content, FileDiff, FileStatus, check_line_count, parse_diff};
use serde::Deserialize;
use serde_json::Value;

use super::api::Api;
use super::pulls::WirePull;
use crate::contents::{
    MAX_FILE_BYTES, build_head_moved_error, decode_blob, is_file_path, parse_patch,
};
use crate::rest::{ApiCall, CallPurpose, CallSender};
use crate::{ApiChange, Error, ErrorKind, Pull, PullId};

const READ_FILE: CallPurpose = CallPurpose { action: "read a file", scope: "contents: read" };
const READ_DIFF: CallPurpose = CallPurpose { action: "read the diff", scope: "contents: read" };
const LIST_FILES: CallPurpose =
    CallPurpose { action: "list the changed files", scope: "pull-requests: read" };

#[derive(Deserialize)]
struct FileEntry {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    #[serde(default)]
    changes: u64,
    patch: Option<String>,
}

enum ChangeListing {
    Diff(Vec<FileDiff>),
    Entries(Vec<FileEntry>),
}

impl Api {
    pub async fn read_file(
        &self,
        repository: &str,
        commit: &str,
        path: &str,
    ) -> Result<Blob, Error> {
        let parts: Vec<&str> = ["contents"].into_iter().chain(path.split('/')).collect();
        if !is_file_path(path) {
            return Ok(Blob::Missing);
        }
        let call =
            self.build_repository_call(READ_FILE, repository, &parts)?.with_query("ref", commit);
        let accept = "application/vnd.github.raw+json";
        let response = match self
            .send(&ApiCall { accept, max_response_bytes: MAX_FILE_BYTES, ..call })
            .await
        {
            Ok(response) if response.body.len() > MAX_FILE_BYTES => return Ok(Blob::TooLarge),
            Ok(response) => response,
            Err(error) => {
                let is_absent = error.kind() == ErrorKind::NotFound
                    && !error.to_string().contains("No commit found");
                return if is_absent { Ok(Blob::Missing) } else { Err(error) };
            }
        };
        let is_json = response
            .get_header("content-type")
            .is_some_and(|it| it.starts_with("application/json"));
        let bytes = if is_json { decode_file_content(&response.body) } else { Some(response.body) };
        Ok(bytes.map_or(Blob::Missing, |bytes| decode_blob(&bytes)))
    }

    pub async fn get_change(&self, pull: &Pull) -> Result<ApiChange, Error> {
        let listing = self.fetch_change_listing(&pull.id).await?;
        // Neither endpoint takes a commit, so a concurrent push could mix the results of two heads.
        let current_pull: WirePull = self.fetch_json(&self.build_pull_call(&pull.id)?).await?;
        if current_pull.head.sha != pull.head {
            return Err(build_head_moved_error(pull));
        }
        let (files, omitted_paths) = match listing {
            ChangeListing::Diff(files) => (files, Vec::new()),
            ChangeListing::Entries(entries) => {
                check_line_count(entries.iter().filter_map(|entry| entry.patch.as_deref()))?;
                parse_file_entries(
                    entries,
                    current_pull.additions.saturating_add(current_pull.deletions),
                )
            }
        };
        let unlisted_count =
            current_pull.changed_files.saturating_sub(files.len() + omitted_paths.len());
        let (title, description) = (pull.title.clone(), pull.body.clone());
        let change =
            Change { base: None, head: Some(current_pull.head.sha), title, description, files };
        Ok(ApiChange { change, omitted_paths, unlisted_count })
    }

    async fn fetch_change_listing(&self, id: &PullId) -> Result<ChangeListing, Error> {
        let accept = "application/vnd.github.diff";
        match self.send(&ApiCall { purpose: READ_DIFF, accept, ..self.build_pull_call(id)? }).await
        {
            Ok(response) => Ok(ChangeListing::Diff(parse_diff(&response.body)?.files)),
            // GitHub rejects an oversized diff or times out on it.
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Unavailable) => {
                let path = ["pulls", &id.number.to_string(), "files"];
                self.fetch_list(self.build_repository_call(LIST_FILES, &id.repository, &path)?)
                    .await
                    .map(ChangeListing::Entries)
            }
            Err(error) => Err(error),
        }
    }
}

/// Decodes the `content` of a JSON contents response. A directory or submodule has none.
fn decode_file_content(json: &[u8]) -> Option<Vec<u8>> {
    let description: Value = serde_json::from_slice(json).ok()?;
    BASE64_STANDARD.decode(description["content"].as_str()?.replace('\n', "")).ok()
}

/// Returns the parsed diffs and the paths whose patches are missing or invalid.
fn parse_file_entries(entries: Vec<FileEntry>, changed_lines: u64) -> (Vec<FileDiff>, Vec<String>) {
    // If the sum is below `changed_lines`, an entry with 0 changes may be an omitted text patch.
    let counted_lines = entries.iter().fold(0, |sum: u64, entry| sum.saturating_add(entry.changes));
    let (mut files, mut omitted_paths) = (Vec::new(), Vec::new());
    for entry in entries {
        let status = match entry.status.as_str() {
            "added" => FileStatus::Added,
            "removed" => FileStatus::Deleted,
            "renamed" => FileStatus::Renamed,
            "copied" => FileStatus::Copied,
            _ => FileStatus::Modified,
        };
        // The file list states no modes.
        let parsed_patch = match entry.patch.as_deref().filter(|patch| !patch.is_empty()) {
            Some(patch) => {
                parse_patch(patch).map(|file| (Content::Text, file.metadata, file.hunks))
            }
            None if entry.changes > 0 || counted_lines < changed_lines => None,
            None if entry.previous_filename.is_some() => {
                Some((Content::Text, Default::default(), Vec::new()))
            }
            None => Some((Content::Binary, Default::default(), Vec::new())),
        };
        let (path, old_path) = (entry.filename, entry.previous_filename);
        match parsed_patch {
            Some((content, metadata, hunks)) => {
                files.push(FileDiff { path, old_path, status, content, metadata, hunks })
            }
            None => omitted_paths.push(path),
        }
    }
    (files, omitted_paths)
}
