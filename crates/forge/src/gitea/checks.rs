//! Statuses, required checks, and the lists that a poller reads.

use globset::Glob;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::pulls::BranchRef;
use super::wire::convert_to_utc;
use crate::rest::{CallPurpose, CallSender};
use crate::{
    CheckState, CommitStatus, Error, ListedPull, OpenPulls, Pull, RequiredCheck, StatusState,
};

const READ_RULES: CallPurpose =
    CallPurpose { action: "read the branch's rules", scope: "read:repository" };
const READ_STATUSES: CallPurpose =
    CallPurpose { action: "read the statuses", scope: "read:repository" };
const SET_STATUS: CallPurpose =
    CallPurpose { action: "set the commit status", scope: "write:repository" };
const LIST_PULLS: CallPurpose =
    CallPurpose { action: "list pull requests", scope: "read:repository" };
const LIST_REPOSITORIES: CallPurpose =
    CallPurpose { action: "list repositories", scope: "read:user" };

#[derive(Deserialize)]
struct CombinedStatus {
    statuses: Option<Vec<WireStatus>>,
}

#[derive(Deserialize)]
struct WireStatus {
    context: String,
    status: String,
    #[serde(default)]
    description: String,
    target_url: Option<String>,
}

/// Only administrators can read protection rules, but a branch exposes these fields of its
/// effective rule.
#[derive(Deserialize)]
struct Branch {
    #[serde(default)]
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct WireListedPull {
    number: u64,
    head: BranchRef,
    updated_at: String,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
    #[serde(default)]
    archived: bool,
}

impl Api {
    /// The latest status of each context on `commit`.
    async fn list_statuses(
        &self,
        repository: &str,
        commit: &str,
    ) -> Result<Vec<WireStatus>, Error> {
        let call =
            self.build_repository_call(READ_STATUSES, repository, &["commits", commit, "status"])?;
        let pages: Vec<CombinedStatus> = self.fetch_pages(call.with_query("page", "1")).await?;
        Ok(pages.into_iter().filter_map(|page| page.statuses).flatten().collect())
    }

    pub async fn get_status(
        &self,
        repository: &str,
        commit: &str,
        name: &str,
    ) -> Result<Option<CommitStatus>, Error> {
        let found =
            self.list_statuses(repository, commit).await?.into_iter().find(|it| it.context == name);
        Ok(found.map(|status| CommitStatus {
            name: status.context,
            state: match status.status.as_str() {
                "pending" => StatusState::Pending,
                "success" => StatusState::Success,
                "failure" => StatusState::Failure,
                _ => StatusState::Error,
            },
            description: status.description,
            url: status.target_url.filter(|url| !url.is_empty()),
        }))
    }

    pub async fn set_status(
        &self,
        repository: &str,
        commit: &str,
        status: &CommitStatus,
    ) -> Result<(), Error> {
        let fields = json!({
            "context": status.name, "state": status.state,
            "description": status.description, "target_url": status.url,
        });
        let call = self.build_repository_call(SET_STATUS, repository, &["statuses", commit])?;
        self.post_json::<IgnoredAny>(call, fields).await.map(drop)
    }

    pub async fn list_required_checks(&self, pull: &Pull) -> Result<Vec<RequiredCheck>, Error> {
        let path: Vec<&str> = ["branches"].into_iter().chain(pull.base_branch.split('/')).collect();
        let branch: Branch = self
            .fetch_json(&self.build_repository_call(READ_RULES, &pull.id.repository, &path)?)
            .await?;
        if !branch.enable_status_check {
            return Ok(Vec::new());
        }
        let statuses = self.list_statuses(&pull.id.repository, &pull.head).await?;
        // A rule with no patterns requires all statuses.
        let patterns = branch.status_check_contexts.filter(|patterns| !patterns.is_empty());
        let patterns = patterns.unwrap_or_else(|| vec!["*".to_owned()]);
        Ok(patterns
            .into_iter()
            .flat_map(|pattern| match_required_checks(pattern, &statuses))
            .collect())
    }

    /// Gitea has no entity tags, so the list is always read.
    pub async fn list_open_pulls(&self, repository: &str) -> Result<OpenPulls, Error> {
        let call = self
            .build_repository_call(LIST_PULLS, repository, &["pulls"])?
            .with_query("state", "open");
        let pull = |it: WireListedPull| ListedPull {
            number: it.number,
            head: it.head.sha,
            updated_at: convert_to_utc(&it.updated_at),
        };
        Ok(OpenPulls {
            pulls: self.fetch_paginated_list(call).await?.into_iter().map(pull).collect(),
            version: None,
        })
    }

    pub async fn list_repositories(&self) -> Result<Vec<String>, Error> {
        let all: Vec<Repository> = self
            .fetch_paginated_list(self.rest.build_root_call(
                LIST_REPOSITORIES,
                "",
                &["user", "repos"],
            )?)
            .await?;
        Ok(all.into_iter().filter(|it| !it.archived).map(|it| it.full_name).collect())
    }
}

/// `pattern` requires every status that it matches, and at least one match.
fn match_required_checks(pattern: String, statuses: &[WireStatus]) -> Vec<RequiredCheck> {
    let glob = Glob::new(&pattern).ok().map(|glob| glob.compile_matcher());
    let matches =
        |name: &String| *name == pattern || glob.as_ref().is_some_and(|it| it.is_match(name));
    let check = |status: &WireStatus| RequiredCheck {
        name: status.context.clone(),
        state: match status.status.as_str() {
            "success" | "skipped" => CheckState::Passed,
            "pending" => CheckState::Running,
            _ => CheckState::Failed,
        },
    };
    let checks: Vec<_> = statuses.iter().filter(|it| matches(&it.context)).map(check).collect();
    if checks.is_empty() {
        return vec![RequiredCheck { name: pattern, state: CheckState::NotStarted }];
    }
    checks
}
