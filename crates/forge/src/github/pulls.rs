//! Reads a pull request, its history, linked issues, permissions and statuses.

use serde::Deserialize;

use super::api::Api;
use super::wire::{self, Account};
use crate::address::is_repository_path;
use crate::conversation::normalize_line_endings;
use crate::rest::{ApiCall, CallPurpose, CallSender};
use crate::{
    CommitStatus, Error, ErrorKind, Issue, Permission, Pull, PullHistory, PullId, PullState,
    StatusState, User,
};

const READ_PULL: CallPurpose =
    CallPurpose { action: "read the pull request", scope: "pull-requests: read" };
const COMPARE: CallPurpose = CallPurpose { action: "find the merge base", scope: "contents: read" };
const READ_ISSUE: CallPurpose =
    CallPurpose { action: "read a linked issue", scope: "issues: read" };
const READ_ROLE: CallPurpose =
    CallPurpose { action: "read a user's permission", scope: "metadata: read" };
const READ_STATUS: CallPurpose =
    CallPurpose { action: "read the commit status", scope: "statuses: read" };

#[derive(Deserialize)]
pub(super) struct WirePull {
    #[serde(default)]
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<Account>,
    state: String,
    merged: Option<bool>,
    draft: Option<bool>,
    #[serde(default)]
    labels: Vec<Label>,
    requested_reviewers: Option<Vec<Account>>,
    requested_teams: Option<Vec<Team>>,
    pub head: BranchRef,
    base: BranchRef,
    #[serde(default)]
    pub changed_files: usize,
    #[serde(default)]
    comments: usize,
    #[serde(default)]
    review_comments: usize,
    #[serde(default)]
    pub additions: u64,
    #[serde(default)]
    pub deletions: u64,
}

#[derive(Deserialize)]
struct Team {
    slug: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
pub(super) struct BranchRef {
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
struct Comparison {
    base_commit: Option<Commit>,
    merge_base_commit: Commit,
    #[serde(default)]
    commits: Vec<Commit>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
    commit: Option<CommitMessage>,
}

#[derive(Deserialize)]
struct CommitMessage {
    message: String,
}

#[derive(Deserialize)]
struct WireIssue {
    repository_url: String,
    title: String,
    body: Option<String>,
}

#[derive(Deserialize)]
struct PermissionResponse {
    permission: String,
}

#[derive(Deserialize)]
struct CombinedStatus {
    statuses: Vec<WireStatus>,
}

#[derive(Deserialize)]
struct WireStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Api {
    pub fn build_pull_call(&self, id: &PullId) -> Result<ApiCall, Error> {
        self.build_repository_call(READ_PULL, &id.repository, &["pulls", &id.number.to_string()])
    }

    pub async fn get_pull(&self, id: &PullId) -> Result<Pull, Error> {
        let pull: WirePull = self.fetch_json(&self.build_pull_call(id)?).await?;
        let is_fork = pull.head.repo != pull.base.repo;
        // After a rename git needs the new name, since it follows no redirect.
        let name = pull.base.repo.map(|it| it.full_name).filter(|name| is_repository_path(name));
        let reviewers = pull.requested_reviewers.into_iter().flatten();
        let teams = pull.requested_teams.into_iter().flatten();
        Ok(Pull {
            id: PullId::new(name.unwrap_or_else(|| id.repository.clone()), id.number),
            url: pull.html_url,
            title: pull.title,
            body: normalize_line_endings(pull.body.as_deref()),
            author: wire::convert_account(pull.user),
            state: match (pull.state.as_str(), pull.merged) {
                ("open", _) => PullState::Open,
                (_, Some(true)) => PullState::Merged,
                _ => PullState::Closed,
            },
            is_draft: pull.draft.unwrap_or_default(),
            is_fork,
            labels: pull.labels.into_iter().map(|label| label.name).collect(),
            reviewers: reviewers.map(|it| wire::convert_account(Some(it)).to_string()).collect(),
            reviewing_teams: teams.map(|team| team.slug).collect(),
            head: pull.head.sha,
            head_branch: pull.head.branch,
            base_branch: pull.base.branch,
            base: pull.base.sha,
            changed_file_count: pull.changed_files,
            comment_count: pull.comments.saturating_add(pull.review_comments),
        })
    }

    pub async fn get_history(&self, pull: &Pull) -> Result<PullHistory, Error> {
        // After closing, the base branch may be deleted, or contain the head and so yield an empty
        // diff.
        let base = if pull.state == PullState::Open { &pull.base_branch } else { &pull.base };
        let range = format!("compare/{base}...{}", pull.head);
        let call = self.build_repository_call(
            COMPARE,
            &pull.id.repository,
            &range.split('/').collect::<Vec<_>>(),
        )?;
        let comparison: Comparison = self.fetch_json(&call.with_query("per_page", "100")).await?;
        let messages = comparison.commits.into_iter().filter_map(|commit| commit.commit);
        Ok(PullHistory {
            base_tip: comparison.base_commit.map_or_else(|| pull.base.clone(), |tip| tip.sha),
            merge_base: comparison.merge_base_commit.sha,
            messages: messages.map(|it| normalize_line_endings(Some(&it.message))).collect(),
        })
    }

    /// None if it does not exist or the token may not read it. One that was moved to another
    /// repository is left out too: GitHub redirects there, and it may be private.
    pub async fn get_issue(&self, repository: &str, number: u64) -> Result<Option<Issue>, Error> {
        let call =
            self.build_repository_call(READ_ISSUE, repository, &["issues", &number.to_string()])?;
        let issue: Option<WireIssue> = self.fetch_json_if_visible(&call).await?;
        let repository_suffix = format!("/repos/{}", repository.to_ascii_lowercase());
        let issue =
            issue.filter(|it| it.repository_url.to_ascii_lowercase().ends_with(&repository_suffix));
        Ok(issue.map(|it| Issue {
            number,
            title: it.title,
            body: normalize_line_endings(it.body.as_deref()),
        }))
    }

    pub async fn get_permission(&self, repository: &str, user: &User) -> Result<Permission, Error> {
        // A lookup by a bot's name without `[bot]` would return the permission of a user with that
        // name.
        if user.is_bot {
            return Ok(Permission::None);
        }
        let call = self.build_repository_call(
            READ_ROLE,
            repository,
            &["collaborators", &user.name, "permission"],
        )?;
        match self.fetch_json(&call).await {
            Ok(PermissionResponse { permission }) => Ok(match permission.as_str() {
                "admin" => Permission::Admin,
                "write" | "maintain" => Permission::Write,
                "read" | "triage" => Permission::Read,
                _ => Permission::None,
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Permission::None),
            Err(error) => Err(error),
        }
    }

    pub async fn get_status(
        &self,
        repository: &str,
        commit: &str,
        name: &str,
    ) -> Result<Option<CommitStatus>, Error> {
        let call =
            self.build_repository_call(READ_STATUS, repository, &["commits", commit, "status"])?;
        let mut all =
            self.fetch_pages::<CombinedStatus>(call).await?.into_iter().flat_map(|it| it.statuses);
        Ok(all.find(|status| status.context.eq_ignore_ascii_case(name)).map(|status| {
            CommitStatus {
                name: status.context,
                state: match status.state.as_str() {
                    "pending" => StatusState::Pending,
                    "success" => StatusState::Success,
                    "failure" => StatusState::Failure,
                    _ => StatusState::Error,
                },
                description: status.description.unwrap_or_default(),
                url: status.target_url,
            }
        }))
    }
}
