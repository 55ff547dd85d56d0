//! Reads a pull request, its history and its code.

use std::collections::HashSet;

use firstpass_change::{Blob, Change, parse_diff};
use serde::Deserialize;
use serde_json::Value;

use super::api::Api;
use super::wire::{self, Account, NamedResource};
use crate::address::is_repository_path;
use crate::contents::{MAX_FILE_BYTES, build_head_moved_error, decode_blob, is_file_path};
use crate::conversation::normalize_line_endings;
use crate::rest::{ApiCall, CallPurpose, CallSender};
use crate::{ApiChange, Error, ErrorKind, Issue, Pull, PullHistory, PullId, PullState};

const MAX_COMMIT_MESSAGES: usize = 100;
const READ_PULL: CallPurpose =
    CallPurpose { action: "read the pull request", scope: "read:repository" };
const READ_COMMITS: CallPurpose =
    CallPurpose { action: "find the merge base", scope: "read:repository" };
const READ_DIFF: CallPurpose = CallPurpose { action: "read the diff", scope: "read:repository" };
const READ_FILE: CallPurpose = CallPurpose { action: "read a file", scope: "read:repository" };
const READ_ISSUE: CallPurpose = CallPurpose { action: "read a linked issue", scope: "read:issue" };

#[derive(Deserialize)]
struct WirePull {
    #[serde(default)]
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<Account>,
    state: String,
    #[serde(default)]
    merged: bool,
    #[serde(default)]
    draft: bool,
    labels: Option<Vec<NamedResource>>,
    requested_reviewers: Option<Vec<Option<Account>>>,
    requested_reviewers_teams: Option<Vec<NamedResource>>,
    head: BranchRef,
    base: BranchRef,
    merge_base: String,
    changed_files: Option<usize>,
    #[serde(default)]
    comments: usize,
    #[serde(default)]
    review_comments: usize,
}

#[derive(Deserialize)]
pub(super) struct BranchRef {
    /// Empty if the branch is gone.
    pub sha: String,
    #[serde(rename = "ref")]
    branch: String,
    /// None for a deleted fork.
    repo: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
    commit: CommitMessage,
    parents: Option<Vec<Parent>>,
}

#[derive(Deserialize)]
struct CommitMessage {
    message: String,
}

#[derive(Deserialize)]
struct Parent {
    sha: String,
}

#[derive(Deserialize)]
struct WireIssue {
    title: String,
    body: Option<String>,
}

impl Api {
    pub async fn get_pull(&self, id: &PullId) -> Result<Pull, Error> {
        let wire: WirePull = self.fetch_json(&self.build_pull_call(READ_PULL, id, &[])?).await?;
        let state = match (wire.state.as_str(), wire.merged) {
            ("open", _) => PullState::Open,
            (_, true) => PullState::Merged,
            _ => PullState::Closed,
        };
        // After closing, the base branch may be deleted, or contain the head and so yield an empty
        // diff.
        let has_tip = state == PullState::Open && !wire.base.sha.is_empty();
        let is_fork = wire.head.repo != wire.base.repo;
        // After a rename git needs the new name, since it follows no redirect.
        let name = wire.base.repo.map(|it| it.full_name).filter(|name| is_repository_path(name));
        let names = |list: Option<Vec<NamedResource>>| {
            list.into_iter().flatten().map(|it| it.name).collect()
        };
        let reviewers = wire.requested_reviewers.into_iter().flatten().flatten();
        let pull = Pull {
            id: PullId::new(name.unwrap_or_else(|| id.repository.clone()), id.number),
            url: wire.html_url,
            title: wire.title,
            body: normalize_line_endings(wire.body.as_deref()),
            author: wire::build_user(wire.user),
            state,
            is_draft: wire.draft,
            is_fork,
            labels: names(wire.labels),
            reviewers: reviewers.map(|account| wire::build_user(Some(account)).name).collect(),
            reviewing_teams: names(wire.requested_reviewers_teams),
            head: wire.head.sha,
            head_branch: wire.head.branch,
            base_branch: wire.base.branch,
            base: if has_tip { wire.base.sha } else { wire.merge_base },
            changed_file_count: wire.changed_files.unwrap_or_default(),
            comment_count: wire.comments.saturating_add(wire.review_comments),
        };
        self.detect_public_site(&pull);
        Ok(pull)
    }

    /// Gitea's `merge_base` lags behind a push, and after a rebase would include the base's
    /// changes. So it is computed here: the newest parent of a `base..head` commit that is outside
    /// that range.
    pub async fn get_history(&self, pull: &Pull) -> Result<PullHistory, Error> {
        let repository = &pull.id.repository;
        let call = self.build_commit_list_call(repository, &pull.head, &pull.base)?;
        let commits: Vec<Commit> = self.fetch_paginated_list(call.clone()).await?;
        let mut seen: HashSet<&str> = commits.iter().map(|commit| commit.sha.as_str()).collect();
        let parents = commits.iter().flat_map(|commit| commit.parents.iter().flatten());
        let shared: Vec<&Parent> = parents.filter(|parent| seen.insert(&parent.sha)).collect();
        let mut merge_base = match shared.first() {
            Some(first) => &first.sha,
            None if commits.is_empty() => &pull.head,
            None => {
                return Err(call.build_error(ErrorKind::Invalid, "the branches share no history"));
            }
        };
        for other in shared.iter().skip(1) {
            let call = self
                .build_commit_list_call(repository, merge_base, &other.sha)?
                .with_query("limit", "1");
            if self.fetch_unpaginated_list::<Commit>(&call).await?.is_empty() {
                merge_base = &other.sha;
            }
        }
        let messages = commits.iter().rev().take(MAX_COMMIT_MESSAGES);
        Ok(PullHistory {
            base_tip: pull.base.clone(),
            merge_base: merge_base.clone(),
            messages: messages
                .map(|it| normalize_line_endings(Some(it.commit.message.trim_end())))
                .collect(),
        })
    }

    /// Builds a call that lists the commits in `other..tip`, newest first.
    fn build_commit_list_call(
        &self,
        repository: &str,
        tip: &str,
        other: &str,
    ) -> Result<ApiCall, Error> {
        let call = self.build_repository_call(READ_COMMITS, repository, &["commits"])?;
        let call = call.with_query("sha", tip).with_query("not", other);
        Ok(["stat", "files", "verification"]
            .iter()
            .fold(call, |call, it| call.with_query(it, "false")))
    }

    /// None if it does not exist or the token may not read it.
    pub async fn get_issue(&self, repository: &str, number: u64) -> Result<Option<Issue>, Error> {
        let call = self.build_issue_call(READ_ISSUE, &PullId::new(repository, number), &[])?;
        let issue: Option<WireIssue> = self.fetch_json_if_visible(&call).await?;
        Ok(issue.map(|it| Issue {
            number,
            title: it.title,
            body: normalize_line_endings(it.body.as_deref()),
        }))
    }

    pub async fn read_file(
        &self,
        repository: &str,
        commit: &str,
        path: &str,
    ) -> Result<Blob, Error> {
        if !is_file_path(path) {
            return Ok(Blob::Missing);
        }
        let parts: Vec<&str> = ["raw"].into_iter().chain(path.split('/')).collect();
        let call =
            self.build_repository_call(READ_FILE, repository, &parts)?.with_query("ref", commit);
        match self.send(&ApiCall { max_response_bytes: MAX_FILE_BYTES, ..call }).await {
            Ok(response) => Ok(decode_blob(&response.body)),
            Err(error) => {
                let is_absent =
                    error.kind() == ErrorKind::NotFound && !error.to_string().contains("git ref");
                if is_absent { Ok(Blob::Missing) } else { Err(error) }
            }
        }
    }

    /// The diff that the web UI displays, which is briefly stale after a push.
    pub async fn fetch_displayed_change(&self, id: &PullId) -> Result<Change, Error> {
        let call = self.build_repository_call(
            READ_DIFF,
            &id.repository,
            &["pulls", &format!("{}.diff", id.number)],
        )?;
        Ok(parse_diff(&self.send(&call).await?.body)?)
    }

    pub async fn get_change(&self, pull: &Pull) -> Result<ApiChange, Error> {
        let (id, merge_base) = (&pull.id, self.get_history(pull).await?.merge_base);
        let path = ["git", "refs", "pull", &id.number.to_string(), "head"];
        let call = self.build_repository_call(READ_DIFF, &id.repository, &path)?;
        let head_ref: Value = self.fetch_json(&call).await?;
        let before: WirePull = self.fetch_json(&self.build_pull_call(READ_PULL, id, &[])?).await?;
        let files = self.fetch_displayed_change(id).await?.files;
        if self.get_pull(id).await?.head != pull.head {
            return Err(build_head_moved_error(pull));
        }
        let head_ref = &head_ref.get(0).unwrap_or(&head_ref)["object"]["sha"];
        if *head_ref != *pull.head || before.merge_base != merge_base {
            return Err(call.build_no_response_error("Gitea has not yet processed the last push"));
        }
        let unlisted_count = pull.changed_file_count.saturating_sub(files.len());
        let (title, description) = (pull.title.clone(), pull.body.clone());
        let change =
            Change { base: None, head: Some(pull.head.clone()), title, description, files };
        Ok(ApiChange { change, omitted_paths: Vec::new(), unlisted_count })
    }
}
