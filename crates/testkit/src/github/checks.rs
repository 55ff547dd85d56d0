//! Endpoints that only the server uses: required checks, review dismissals and listings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde_json::{Value, json};

use super::FakeGitHub;
use super::auth::{Access, Grant};
use super::http::{HttpCall, HttpReply};
use super::payloads::merge_objects;
use super::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Ruleset,
    Classic,
}

#[derive(Default)]
pub(super) struct Checks {
    required: Vec<(Protection, String)>,
    runs: Vec<CheckRun>,
}

struct CheckRun {
    commit: String,
    name: String,
    conclusion: Option<String>,
    minutes: Range<u32>,
    workflow: Workflow,
}

/// The workflow that a check run belongs to, and the event that triggered it.
#[derive(Clone, Copy, Debug)]
pub struct Workflow {
    pub id: u64,
    pub event: &'static str,
}

impl Default for Workflow {
    fn default() -> Self {
        Self { id: 1, event: "pull_request" }
    }
}

impl FakeGitHub {
    /// The requirement applies to every branch.
    pub fn require_check(&self, by: Protection, name: &str) {
        self.shared.lock_state().checks.required.push((by, name.to_owned()));
    }

    /// Without a conclusion, such as `success` or `failure`, it is in progress.
    pub fn set_check_run(&self, commit: &str, name: &str, conclusion: Option<&str>) {
        self.shared.lock_state().checks.runs.retain(|run| run.commit != commit || run.name != name);
        self.add_check_run(commit, name, conclusion, 0..1, Workflow::default());
    }

    /// A run in a suite of its own, which GitHub lists beside the others of its name. `minutes`
    /// are within one hour.
    pub fn add_check_run(
        &self,
        commit: &str,
        name: &str,
        conclusion: Option<&str>,
        minutes: Range<u32>,
        workflow: Workflow,
    ) {
        let (commit, name) = (commit.to_owned(), name.to_owned());
        let run =
            CheckRun { commit, name, conclusion: conclusion.map(Into::into), minutes, workflow };
        self.shared.lock_state().checks.runs.push(run);
    }
}

impl State {
    /// `None` if another handler serves `path`.
    pub fn handle_server_call(
        &mut self,
        call: &HttpCall,
        grant: &Grant,
        path: &[&str],
    ) -> Option<Result<HttpReply, HttpReply>> {
        let named = |owner: &str, name: &str| format!("{owner}/{name}");
        Some(match (call.method.as_str(), path) {
            ("GET", ["user", "repos"]) => Ok(HttpReply::from_json(200, self.render_repositories())),
            ("GET", ["installation", "repositories"]) => {
                let (count, all) = (self.repositories.len(), self.render_repositories());
                Ok(HttpReply::from_json(200, json!({"total_count": count, "repositories": all})))
            }
            (method, ["repos", owner, name, rest @ ..])
                if self.is_visible_to(owner, name, &grant.login) =>
            {
                match (method, rest) {
                    (_, ["pulls" | "issues", number, ..])
                        if self.find_pull_index(number).is_ok_and(|index| {
                            !self.pulls[index].repository.eq_ignore_ascii_case(&named(owner, name))
                        }) =>
                    {
                        Err(HttpReply::not_found())
                    }
                    ("GET", ["pulls"]) => Ok(self.list_open_pulls(call, &named(owner, name))),
                    ("GET", ["rules", "branches", _]) => Ok(self.list_branch_rules()),
                    ("GET", ["branches", branch]) => self.get_branch(branch),
                    ("GET", ["commits", commit, "check-runs"]) => Ok(self.list_check_runs(commit)),
                    ("GET", ["actions", "runs"]) => Ok(self.list_workflow_runs(call)),
                    ("PUT", ["pulls", number, "reviews", id, "dismissals"]) => {
                        self.dismiss_review(call, grant, number, id)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn render_repositories(&self) -> Value {
        self.repositories.iter().map(|name| self.render_named_repository(name)).collect()
    }

    /// All repositories share the first one's git objects, branches and numbers.
    pub fn render_named_repository(&self, full_name: &str) -> Value {
        let name = full_name.rsplit('/').next();
        merge_objects(self.render_repository("acme"), json!({"full_name": full_name, "name": name}))
    }

    fn list_open_pulls(&self, call: &HttpCall, repository: &str) -> HttpReply {
        let is_listed = |&index: &usize| {
            let pull = &self.pulls[index];
            !pull.is_closed && pull.repository.eq_ignore_ascii_case(repository)
        };
        let open: Vec<usize> = (0..self.pulls.len()).rev().filter(is_listed).collect();
        let reply = call.build_page_reply(&self.site, &open, |page| {
            page.iter().map(|it| self.render_pull(*it)).collect()
        });
        let mut hasher = DefaultHasher::new();
        reply.body.hash(&mut hasher);
        let tag = format!("W/\"{:x}\"", hasher.finish());
        let is_same = call.get_header("if-none-match") == tag;
        if is_same { HttpReply::from_bytes(304, "text/plain", "") } else { reply }
            .header("etag", tag)
    }

    fn list_required_checks(&self, by: Protection) -> impl Iterator<Item = &str> {
        self.checks.required.iter().filter(move |it| it.0 == by).map(|it| it.1.as_str())
    }

    fn list_branch_rules(&self) -> HttpReply {
        let rule = |name| {
            let parameters = json!({
                "required_status_checks": [{"context": name}],
                "strict_required_status_checks_policy": false,
            });
            json!({"type": "required_status_checks", "parameters": parameters, "ruleset_id": 1})
        };
        HttpReply::from_json(
            200,
            self.list_required_checks(Protection::Ruleset).map(rule).collect(),
        )
    }

    fn get_branch(&self, name: &str) -> Result<HttpReply, HttpReply> {
        let tip =
            self.git.get_tip(name).ok_or_else(|| HttpReply::from_error(404, "Branch not found"))?;
        let names: Vec<&str> = self.list_required_checks(Protection::Classic).collect();
        let checks: Value = names.iter().map(|it| json!({"context": it, "app_id": null})).collect();
        let url = format!("{}/branches/{name}", self.get_repository_api_url());
        Ok(HttpReply::from_json(
            200,
            json!({
                "name": name, "commit": self.render_commit(&tip, ""), "protected": !names.is_empty(),
                "protection": {"required_status_checks": {"contexts": names, "checks": checks}},
                "protection_url": url, "_links": {"html": url, "self": url},
            }),
        ))
    }

    fn list_check_runs(&self, commit: &str) -> HttpReply {
        let url = format!("{}/check-runs/1", self.get_repository_api_url());
        let time = |minute: u32| format!("2020-01-01T00:{minute:02}:00Z");
        let runs = self.checks.runs.iter().zip(1_u64..).filter(|(run, _)| run.commit == commit);
        let runs = runs.map(|(CheckRun { name, conclusion: end, minutes, .. }, id)| {
            json!({
                "id": id, "node_id": "CR", "head_sha": commit, "name": name, "conclusion": end,
                "status": if end.is_some() { "completed" } else { "in_progress" },
                "url": url, "html_url": url, "details_url": url, "external_id": "", "app": null,
                "started_at": time(minutes.start),
                "completed_at": end.as_ref().map(|_| time(minutes.end)),
                "check_suite": {"id": id}, "pull_requests": [],
                "output": {
                    "title": null, "summary": null, "text": null, "annotations_count": 0,
                    "annotations_url": url,
                },
            })
        });
        let runs: Vec<Value> = runs.collect();
        HttpReply::from_json(200, json!({"total_count": runs.len(), "check_runs": runs}))
    }

    /// One for each check run, with the id of its check suite.
    fn list_workflow_runs(&self, call: &HttpCall) -> HttpReply {
        let (url, time) =
            (format!("{}/actions/runs/1", self.get_repository_api_url()), "2020-01-01T00:00:00Z");
        let runs = self.checks.runs.iter().zip(1_u64..);
        let runs =
            runs.filter(|(run, _)| call.target.contains(&format!("head_sha={}", run.commit)));
        let runs = runs.map(|(CheckRun { commit, conclusion, workflow, .. }, id)| {
            let links = json!({
                "url": url, "html_url": url, "jobs_url": url, "logs_url": url, "cancel_url": url,
                "check_suite_url": url, "rerun_url": url, "artifacts_url": url, "workflow_url": url,
            });
            let fields = json!({
                "id": id, "node_id": "WR", "check_suite_id": id, "run_number": id,
                "workflow_id": workflow.id, "event": workflow.event, "display_title": "CI",
                "path": format!(".github/workflows/{}.yml", workflow.id),
                "head_sha": commit, "head_branch": "work", "head_commit": null,
                "status": if conclusion.is_some() { "completed" } else { "in_progress" },
                "conclusion": conclusion, "pull_requests": [], "created_at": time, "updated_at": time,
                "repository": self.render_repository("acme"), "head_repository": self.render_repository("acme"),
            });
            merge_objects(links, fields)
        });
        let runs: Vec<Value> = runs.collect();
        HttpReply::from_json(200, json!({"total_count": runs.len(), "workflow_runs": runs}))
    }

    fn dismiss_review(
        &mut self,
        call: &HttpCall,
        grant: &Grant,
        number: &str,
        id: &str,
    ) -> Result<HttpReply, HttpReply> {
        grant.require_access(grant.scopes.pulls, Access::Write)?;
        let index = self.find_pull_index(number)?;
        let review = self.pulls[index].reviews.iter_mut().find(|it| id.parse() == Ok(it.id));
        let review = review.ok_or_else(HttpReply::not_found)?;
        if call.get_text_field("message").is_empty()
            || !["APPROVED", "CHANGES_REQUESTED"].contains(&&*review.state)
        {
            return Err(HttpReply::from_review_error("Can not dismiss this pull request review"));
        }
        "DISMISSED".clone_into(&mut review.state);
        let review = review.clone();
        Ok(HttpReply::from_json(200, self.render_review(&self.pulls[index], &review)))
    }
}
