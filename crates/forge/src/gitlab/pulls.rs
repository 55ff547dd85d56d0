//! Reads merge requests, their history, linked issues and projects.

use serde::Deserialize;

use super::api::{Api, build_read_purpose};
use super::diffs::parse_file_count;
use super::pipeline::Pipeline;
use super::wire::{self, Account, Time};
use crate::address::is_repository_path;
use crate::conversation::normalize_line_endings;
use crate::rest::{CallPurpose, CallSender};
use crate::{Error, ErrorKind, Issue, ListedPull, OpenPulls, Pull, PullHistory, PullId, PullState};

const READ_PULL: CallPurpose = build_read_purpose("read the merge request");
const COMPARE: CallPurpose = build_read_purpose("find the merge base");
const READ_ISSUE: CallPurpose = build_read_purpose("read a linked issue");
const LIST_PULLS: CallPurpose = build_read_purpose("list merge requests");
const LIST_PROJECTS: CallPurpose = build_read_purpose("list projects");

#[derive(Deserialize)]
pub(super) struct MergeRequest {
    title: String,
    description: Option<String>,
    author: Option<Account>,
    state: String,
    draft: Option<bool>,
    #[serde(default)]
    labels: Vec<String>,
    pub reviewers: Option<Vec<Account>>,
    sha: Option<String>,
    #[serde(default)]
    source_branch: String,
    target_branch: String,
    /// None for a deleted fork.
    source_project_id: Option<u64>,
    pub target_project_id: u64,
    diff_refs: Option<DiffRefs>,
    changes_count: Option<String>,
    #[serde(default)]
    user_notes_count: usize,
    #[serde(default)]
    web_url: String,
    references: Option<References>,
    pub head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct DiffRefs {
    start_sha: Option<String>,
}

#[derive(Deserialize)]
struct References {
    /// Such as `group/project!7`.
    full: String,
}

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
}

#[derive(Deserialize)]
pub(super) struct Commit {
    id: String,
    message: Option<String>,
    pub parent_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct WireIssue {
    title: String,
    description: Option<String>,
    confidential: Option<bool>,
}

#[derive(Deserialize)]
struct WireListedPull {
    iid: u64,
    sha: Option<String>,
    updated_at: Time,
}

#[derive(Deserialize)]
struct Project {
    path_with_namespace: String,
}

impl Api {
    pub async fn get_merge_request(&self, id: &PullId) -> Result<MergeRequest, Error> {
        self.rest.fetch_json(&self.build_merge_request_call(READ_PULL, id, &[])?).await
    }

    pub async fn get_pull(&self, id: &PullId) -> Result<Pull, Error> {
        let pull =
            self.poll_until_ready(|| async { Ok(self.get_merge_request(id).await?.into_pull(id)) });
        pull.await?.ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, format!("GitLab has no diff of {id} yet"))
                .with_hint("check that both of its branches exist, and try again")
        })
    }

    pub async fn get_history(&self, pull: &Pull) -> Result<PullHistory, Error> {
        let repository = &pull.id.repository;
        // After closing, the base branch may be deleted, or contain the head and so yield an empty
        // diff.
        let base_tip = if pull.state == PullState::Open {
            let path = ["repository", "branches", &pull.base_branch];
            self.rest
                .fetch_json::<Branch>(&self.rest.build_repository_call(COMPARE, repository, &path)?)
                .await?
                .commit
                .id
        } else {
            pull.base.clone()
        };
        let call =
            self.rest.build_repository_call(COMPARE, repository, &["repository", "merge_base"])?;
        let call = call.with_query("refs[]", &base_tip).with_query("refs[]", &pull.head);
        let merge_base = self.rest.fetch_json::<Commit>(&call).await?.id;
        let call = self
            .build_merge_request_call(COMPARE, &pull.id, &["commits"])?
            .with_query("per_page", "100");
        let newest_first: Vec<Commit> = self.rest.fetch_json(&call).await?;
        let message =
            |commit: &Commit| normalize_line_endings(commit.message.as_deref().map(str::trim_end));
        Ok(PullHistory {
            base_tip,
            merge_base,
            messages: newest_first.iter().rev().map(message).collect(),
        })
    }

    /// None if it does not exist or the token may not read it. A confidential one is left out
    /// too, since a review could repeat it in public.
    pub async fn get_issue(&self, repository: &str, number: u64) -> Result<Option<Issue>, Error> {
        let call = self.rest.build_repository_call(
            READ_ISSUE,
            repository,
            &["issues", &number.to_string()],
        )?;
        let issue: Option<WireIssue> = self.rest.fetch_json_if_visible(&call).await?;
        Ok(issue.filter(|it| it.confidential != Some(true)).map(|it| Issue {
            number,
            title: it.title,
            body: normalize_line_endings(it.description.as_deref()),
        }))
    }

    pub async fn list_open_pulls(&self, repository: &str) -> Result<OpenPulls, Error> {
        let call = self.rest.build_repository_call(LIST_PULLS, repository, &["merge_requests"])?;
        let listed: Vec<WireListedPull> =
            self.rest.fetch_list(call.with_query("state", "opened")).await?;
        let pull = |it: WireListedPull| {
            Some(ListedPull {
                number: it.iid,
                head: it.sha?,
                updated_at: it.updated_at.to_utc_string(),
            })
        };
        Ok(OpenPulls { pulls: listed.into_iter().filter_map(pull).collect(), version: None })
    }

    /// Only projects that the account is a member of; the token can also see every public project.
    pub async fn list_repositories(&self) -> Result<Vec<String>, Error> {
        let call = self
            .rest
            .build_root_call(LIST_PROJECTS, "", &["projects"])?
            .with_query("membership", "true");
        let call = call.with_query("archived", "false").with_query("simple", "true");
        let projects: Vec<Project> = self.rest.fetch_list(call).await?;
        Ok(projects.into_iter().map(|project| project.path_with_namespace).collect())
    }
}

impl MergeRequest {
    /// Returns `None` until GitLab has computed the diff.
    fn into_pull(self, id: &PullId) -> Option<Pull> {
        // After a move git needs the new path, since it follows no redirect.
        let path = self.references.as_ref().and_then(|it| it.full.rsplit_once('!')).map(|it| it.0);
        let repository = path.filter(|path| is_repository_path(path)).unwrap_or(&id.repository);
        Some(Pull {
            id: PullId::new(repository, id.number),
            url: self.web_url,
            title: self.title,
            body: normalize_line_endings(self.description.as_deref()),
            author: wire::convert_account(self.author.as_ref()),
            state: match self.state.as_str() {
                // A locked one is being merged, which may yet fail.
                "opened" | "locked" => PullState::Open,
                "merged" => PullState::Merged,
                _ => PullState::Closed,
            },
            is_draft: self.draft.unwrap_or_default(),
            is_fork: self.source_project_id != Some(self.target_project_id),
            labels: self.labels,
            reviewers: self.reviewers.into_iter().flatten().map(|it| it.username).collect(),
            reviewing_teams: Vec::new(),
            head: self.sha?,
            head_branch: self.source_branch,
            base_branch: self.target_branch,
            base: self.diff_refs?.start_sha?,
            changed_file_count: parse_file_count(self.changes_count.as_deref().unwrap_or_default()),
            comment_count: self.user_notes_count,
        })
    }
}
