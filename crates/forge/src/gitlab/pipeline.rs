//! A merge request's pipeline, and the commit statuses that are jobs in it.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, build_read_purpose, build_write_purpose};
use super::pulls::Commit;
use crate::rest::{CallPurpose, CallSender};
use crate::{CheckState, CommitStatus, Error, Pull, RequiredCheck, StatusState};

const READ_PIPELINE: CallPurpose = build_read_purpose("read the pipeline");
const READ_STATUS: CallPurpose = build_read_purpose("read the commit status");
const SET_STATUS: CallPurpose = build_write_purpose("set the commit status");

const MAX_DESCRIPTION_CHARS: usize = 255;

#[derive(Deserialize)]
pub(super) struct Pipeline {
    id: u64,
    project_id: Option<u64>,
    sha: String,
    #[serde(rename = "ref")]
    reference: String,
    status: String,
}

#[derive(Deserialize)]
struct WireStatus {
    id: u64,
    name: String,
    status: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Api {
    /// GitLab can only require the whole pipeline. An existing pipeline must pass even if the
    /// project does not require it.
    pub async fn list_required_checks(&self, pull: &Pull) -> Result<Vec<RequiredCheck>, Error> {
        let state = match self.get_merge_request(&pull.id).await?.head_pipeline {
            Some(pipeline) if self.is_pipeline_for_head(&pipeline, pull).await? => {
                match pipeline.status.as_str() {
                    "success" => CheckState::Passed,
                    "failed" | "canceling" | "canceled" => CheckState::Failed,
                    "skipped" | "manual" => CheckState::NotStarted,
                    _ => CheckState::Running,
                }
            }
            Some(_) => CheckState::NotStarted,
            None => {
                let call =
                    self.rest.build_repository_call(READ_PIPELINE, &pull.id.repository, &[])?;
                let project: Value = self.rest.fetch_json(&call).await?;
                if project["only_allow_merge_if_pipeline_succeeds"] != true {
                    return Ok(Vec::new());
                }
                CheckState::NotStarted
            }
        };
        Ok(vec![RequiredCheck { name: "pipeline".to_owned(), state }])
    }

    /// A merged results pipeline runs on a trial merge, which has the head as a parent.
    async fn is_pipeline_for_head(&self, pipeline: &Pipeline, pull: &Pull) -> Result<bool, Error> {
        if pipeline.sha == pull.head || !pipeline.reference.starts_with("refs/merge-requests/") {
            return Ok(pipeline.sha == pull.head);
        }
        let path = ["repository", "commits", &pipeline.sha];
        let call = self.rest.build_repository_call(READ_PIPELINE, &pull.id.repository, &path)?;
        let parents = self.rest.fetch_json::<Commit>(&call).await?.parent_ids.unwrap_or_default();
        Ok(parents.get(1) == Some(&pull.head))
    }

    /// The pipeline that the merge request shows for this head, unless it is in a fork.
    async fn find_status_pipeline(&self, pull: &Pull) -> Result<Option<Pipeline>, Error> {
        let request = self.get_merge_request(&pull.id).await?;
        let project = Some(request.target_project_id);
        match request.head_pipeline.filter(|it| it.project_id == project) {
            Some(pipeline) if self.is_pipeline_for_head(&pipeline, pull).await? => {
                Ok(Some(pipeline))
            }
            _ => Ok(None),
        }
    }

    pub async fn get_status(&self, pull: &Pull, name: &str) -> Result<Option<CommitStatus>, Error> {
        let pipeline = self.find_status_pipeline(pull).await?;
        let commit = pipeline.as_ref().map_or(&pull.head, |it| &it.sha);
        let path = ["repository", "commits", commit, "statuses"];
        let mut call = self
            .rest
            .build_repository_call(READ_STATUS, &pull.id.repository, &path)?
            .with_query("name", name);
        if let Some(pipeline) = &pipeline {
            call = call.with_query("pipeline_id", &pipeline.id.to_string());
        }
        let all: Vec<WireStatus> = self.rest.fetch_list(call).await?;
        let newest = all.into_iter().filter(|it| it.name == name).max_by_key(|it| it.id);
        Ok(newest.map(|status| CommitStatus {
            name: status.name,
            state: match status.status.as_str() {
                "success" => StatusState::Success,
                "failed" => StatusState::Failure,
                "canceled" => StatusState::Error,
                _ => StatusState::Pending,
            },
            description: status.description.unwrap_or_default(),
            url: status.target_url,
        }))
    }

    /// A status without `pipeline_id` can create a new pipeline. The merge request then either
    /// hides it or uses it instead of the pipeline with the tests.
    pub async fn set_status(&self, pull: &Pull, status: &CommitStatus) -> Result<(), Error> {
        let state = match status.state {
            StatusState::Pending => "pending",
            StatusState::Success => "success",
            StatusState::Failure => "failed",
            // GitLab has no error state; `canceled` does not pass either.
            StatusState::Error => "canceled",
        };
        let description: String = status.description.chars().take(MAX_DESCRIPTION_CHARS).collect();
        let mut fields = json!({
            "name": status.name, "state": state, "description": description, "target_url": status.url,
        });
        let pipeline = self.find_status_pipeline(pull).await?;
        match &pipeline {
            Some(pipeline) => fields["pipeline_id"] = pipeline.id.into(),
            // A fork's commit is on no branch of this project.
            None if pull.is_fork => {
                fields["ref"] = format!("refs/merge-requests/{}/head", pull.id.number).into();
            }
            None => fields["ref"] = pull.head_branch.as_str().into(),
        }
        let commit = pipeline.as_ref().map_or(&pull.head, |it| &it.sha);
        let call = self.rest.build_repository_call(
            SET_STATUS,
            &pull.id.repository,
            &["statuses", commit],
        )?;
        match self.rest.send(&call.into_write(Method::POST, Some(fields))).await {
            // It is pending already.
            Err(error) if error.to_string().contains("Cannot transition status via :enqueue") => {
                Ok(())
            }
            Err(error) if error.to_string().contains("has already been taken") => {
                Err(error.with_hint(format!("rename the pipeline's job `{}`", status.name)))
            }
            result => result.map(drop),
        }
    }
}
