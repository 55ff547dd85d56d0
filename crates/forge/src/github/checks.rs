//! Required checks, approvals, and the lists that a poller reads.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use crate::rest::{ApiCall, CallPurpose, CallSender};
use crate::{CheckState, Error, ErrorKind, ListedPull, OpenPulls, Pull, PullId, RequiredCheck};

const READ_RULES: CallPurpose =
    CallPurpose { action: "read the branch's rules", scope: "contents: read" };
const READ_RUNS: CallPurpose = CallPurpose { action: "read the check runs", scope: "checks: read" };
const READ_WORKFLOWS: CallPurpose =
    CallPurpose { action: "read the workflow runs", scope: "actions: read" };
const READ_STATUSES: CallPurpose =
    CallPurpose { action: "read the statuses", scope: "statuses: read" };
const APPROVE: CallPurpose = CallPurpose { action: "approve", scope: "pull-requests: write" };
const WITHDRAW: CallPurpose =
    CallPurpose { action: "withdraw an approval", scope: "pull-requests: write" };
const LIST_PULLS: CallPurpose =
    CallPurpose { action: "list pull requests", scope: "pull-requests: read" };
const LIST_REPOSITORIES: CallPurpose =
    CallPurpose { action: "list repositories", scope: "metadata: read" };

/// A check's name, and the App that must have run it, if the rule names one.
type CheckRequirement = (String, Option<u64>);

#[derive(Deserialize)]
struct CheckRunPage {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    name: String,
    conclusion: Option<String>,
    /// Both are in UTC, so text order is time order.
    started_at: Option<String>,
    completed_at: Option<String>,
    #[serde(default)]
    app: Value,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    check_suite_id: Option<u64>,
    #[serde(flatten)]
    trigger: WorkflowTrigger,
}

/// Two workflow runs of one commit do the same work only if all of these are equal.
#[derive(Deserialize, PartialEq)]
struct WorkflowTrigger {
    workflow_id: u64,
    event: String,
    head_branch: Option<String>,
}

impl CheckRun {
    fn get_state(&self) -> CheckState {
        match self.conclusion.as_deref() {
            None => CheckState::Running,
            Some("success" | "neutral" | "skipped") => CheckState::Passed,
            Some(_) => CheckState::Failed,
        }
    }

    /// A workflow that is triggered again on the same commit leaves its earlier runs in the list,
    /// in another check suite. Runs that overlap or share a suite are different jobs with one name,
    /// and a skipped run proves nothing.
    fn may_replace(&self, earlier: &Self) -> bool {
        let times = self.started_at.as_ref().zip(earlier.completed_at.as_ref());
        self.name == earlier.name
            && earlier.get_state() == CheckState::Failed
            && times.is_some_and(|(start, end)| start >= end)
            && self.started_at > earlier.started_at
            && self.check_suite["id"] != earlier.check_suite["id"]
            && matches!(self.conclusion.as_deref(), None | Some("success"))
    }

    fn is_replacement_for(&self, earlier: &Self, workflow_runs: &[WorkflowRun]) -> bool {
        let find_trigger = |run: &Self| {
            let suite_id = run.check_suite["id"].as_u64()?;
            workflow_runs
                .iter()
                .find(|it| it.check_suite_id == Some(suite_id))
                .map(|it| &it.trigger)
        };
        self.may_replace(earlier)
            && find_trigger(self).is_some_and(|trigger| find_trigger(earlier) == Some(trigger))
    }
}

#[derive(Deserialize)]
struct WireListedPull {
    number: u64,
    head: super::pulls::BranchRef,
    updated_at: String,
}

impl Api {
    pub async fn list_required_checks(&self, pull: &Pull) -> Result<Vec<RequiredCheck>, Error> {
        let repository = &pull.id.repository;
        let required = self.list_check_requirements(repository, &pull.base_branch).await?;
        if required.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.build_repository_call(
            READ_RUNS,
            repository,
            &["commits", &pull.head, "check-runs"],
        )?;
        let pages = self.fetch_pages::<CheckRunPage>(call).await?;
        let mut runs: Vec<CheckRun> = pages.into_iter().flat_map(|page| page.check_runs).collect();
        runs.retain(|run| required.iter().any(|(name, _)| *name == run.name));
        let workflow_runs = if runs.iter().any(|run| runs.iter().any(|it| it.may_replace(run))) {
            self.list_workflow_runs(repository, &pull.head).await?
        } else {
            Vec::new()
        };
        let call = self.build_repository_call(
            READ_STATUSES,
            repository,
            &["commits", &pull.head, "status"],
        )?;
        let statuses = self.fetch_pages::<Value>(call).await?;
        let check = |(name, app): CheckRequirement| {
            let runs = runs.iter().filter(|run| {
                run.name == name && app.is_none_or(|app| run.app["id"].as_u64() == Some(app))
            });
            let named: Vec<&CheckRun> = runs.collect();
            let is_replaced =
                |run: &CheckRun| named.iter().any(|it| it.is_replacement_for(run, &workflow_runs));
            let runs = named.iter().filter(|run| !is_replaced(run)).map(|run| run.get_state());
            let statuses = statuses.iter().flat_map(|page| get_array_items(&page["statuses"]));
            let is_named = |it: &str| it.eq_ignore_ascii_case(&name);
            let statuses = statuses.filter(|it| it["context"].as_str().is_some_and(is_named));
            let statuses = statuses.map(|status| match status["state"].as_str() {
                Some("success") => CheckState::Passed,
                Some("pending") => CheckState::Running,
                _ => CheckState::Failed,
            });
            let state = runs.chain(statuses).max().unwrap_or(CheckState::NotStarted);
            RequiredCheck { name, state }
        };
        Ok(required.into_iter().map(check).collect())
    }

    /// Empty if the token may not read them, so that every failed check run counts.
    async fn list_workflow_runs(
        &self,
        repository: &str,
        commit: &str,
    ) -> Result<Vec<WorkflowRun>, Error> {
        let call = self.build_repository_call(READ_WORKFLOWS, repository, &["actions", "runs"])?;
        match self.fetch_pages::<WorkflowRuns>(call.with_query("head_sha", commit)).await {
            Ok(pages) => Ok(pages.into_iter().flat_map(|page| page.workflow_runs).collect()),
            Err(error) if matches!(error.kind(), ErrorKind::Forbidden | ErrorKind::NotFound) => {
                tracing::warn!(
                    hint = "re-run the failed job, or grant the token `actions: read`",
                    "a failed check on {commit} counts despite a later run of its name: {error}"
                );
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }

    /// Rulesets and classic protection each have a list of their own.
    async fn list_check_requirements(
        &self,
        repository: &str,
        branch: &str,
    ) -> Result<Vec<CheckRequirement>, Error> {
        let call =
            self.build_repository_call(READ_RULES, repository, &["rules", "branches", branch])?;
        let rules = match self.fetch_list::<Value>(call).await {
            // An old server has no rulesets, nor has a private repository on the free plan.
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Err(error) if error.to_string().contains("Upgrade to GitHub") => Vec::new(),
            rules => rules?,
        };
        let call = self.build_repository_call(READ_RULES, repository, &["branches", branch])?;
        let branch: Value = self.fetch_json(&call).await?;
        let classic = &branch["protection"]["required_status_checks"];
        let entries = rules
            .iter()
            .flat_map(|it| get_array_items(&it["parameters"]["required_status_checks"]));
        let entries = entries
            .chain(get_array_items(&classic["checks"]))
            .chain(get_array_items(&classic["contexts"]));
        let mut required: Vec<CheckRequirement> = Vec::new();
        for entry in entries {
            let Some(name) = entry["context"].as_str().or(entry.as_str()) else { continue };
            let app = entry["integration_id"].as_u64().or(entry["app_id"].as_u64());
            if !required.iter().any(|known| known.0 == name && (app.is_none() || app == known.1)) {
                required.push((name.to_owned(), app));
            }
        }
        Ok(required)
    }

    pub async fn approve_commit(&self, id: &PullId, commit: &str, body: &str) -> Result<(), Error> {
        let call = self.build_repository_call(
            APPROVE,
            &id.repository,
            &["pulls", &id.number.to_string(), "reviews"],
        )?;
        let fields = json!({"commit_id": commit, "event": "APPROVE", "body": body});
        self.send(&call.into_write(Method::POST, Some(fields))).await.map(drop)
    }

    pub async fn withdraw_approval(
        &self,
        id: &PullId,
        review: u64,
        message: &str,
    ) -> Result<(), Error> {
        let path = ["pulls", &id.number.to_string(), "reviews", &review.to_string(), "dismissals"];
        let call = self.build_repository_call(WITHDRAW, &id.repository, &path)?;
        self.send(&call.into_write(Method::PUT, Some(json!({"message": message})))).await.map(drop)
    }

    pub async fn list_open_pulls(
        &self,
        repository: &str,
        version: Option<&str>,
    ) -> Result<Option<OpenPulls>, Error> {
        let call = self
            .build_repository_call(LIST_PULLS, repository, &["pulls"])?
            .with_query("state", "open");
        let first = ApiCall { if_none_match: version.map(Into::into), ..call.clone() };
        let response = self.send(&first.with_query("per_page", "100")).await?;
        if response.status == 304 {
            return Ok(None);
        }
        // The first page's ETag does not cover later pages.
        let (listed, version): (Vec<WireListedPull>, _) = match response.find_next_link() {
            Some(_) => (self.fetch_list(call).await?, None),
            None => (call.decode_response(&response)?, response.get_header("etag").map(Into::into)),
        };
        let pull = |it: WireListedPull| ListedPull {
            number: it.number,
            head: it.head.sha,
            updated_at: it.updated_at,
        };
        Ok(Some(OpenPulls { pulls: listed.into_iter().map(pull).collect(), version }))
    }

    pub async fn list_repositories(&self) -> Result<Vec<String>, Error> {
        let of_installation =
            self.rest.build_root_call(LIST_REPOSITORIES, "", &["installation", "repositories"])?;
        let pages = match &self.app {
            Some(app) => app.fetch_pages_per_installation(&self.rest, &of_installation).await?,
            None if self
                .get_current_user("")
                .await?
                .is_some_and(|current_user| current_user.is_bot) =>
            {
                self.fetch_pages(of_installation).await?
            }
            None => {
                self.fetch_pages(self.rest.build_root_call(
                    LIST_REPOSITORIES,
                    "",
                    &["user", "repos"],
                )?)
                .await?
            }
        };
        let listed = pages.iter().flat_map(|page| {
            get_array_items(page).iter().chain(get_array_items(&page["repositories"]))
        });
        let unarchived = listed.filter(|it| it["archived"] != true);
        Ok(unarchived.filter_map(|it| it["full_name"].as_str().map(Into::into)).collect())
    }
}

fn get_array_items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
