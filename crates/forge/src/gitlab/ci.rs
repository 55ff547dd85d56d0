//! Reads the variables of a GitLab pipeline.

use std::collections::BTreeMap;
use std::path::PathBuf;

use firstpass_types::ForgeKind;

use crate::address::is_repository_path;
use crate::ci::CiEnvironment;
use crate::{CiRun, Error, ForgeEvent, PullAction, PullId, User};

/// The variable that selects the merge request in a manual pipeline.
const MERGE_REQUEST_VARIABLE: &str = "MERGE_REQUEST";
/// The variable that requests a repository scan instead.
const SCAN_VARIABLE: &str = "SCAN_REPOSITORY";

pub(super) fn read_ci_run(environment: CiEnvironment) -> Result<Option<CiRun>, Error> {
    if !environment.is_true("GITLAB_CI") {
        return Ok(None);
    }
    let optional = |name| environment.get_optional(name);
    // A fork's pipeline runs in the fork, and the merge request is the parent's.
    let job_project = environment.get_required("CI_PROJECT_PATH")?;
    let merge_request = find_merge_request(environment, &job_project)?;
    let repository = merge_request.as_ref().map_or(&job_project, |it| &it.repository).clone();
    Ok(Some(CiRun {
        kind: ForgeKind::GitLab,
        api_url: Some(environment.get_required("CI_API_V4_URL")?),
        ca_file: optional("CI_SERVER_TLS_CA_FILE").map(PathBuf::from),
        event: read_pipeline_event(environment, merge_request)?,
        commit: optional("CI_COMMIT_SHA"),
        summary_file: None,
        output_file: None,
        url: optional("CI_JOB_URL"),
        is_restricted: job_project != repository,
        repository,
    }))
}

/// The merge request of a merge request pipeline, or the one whose source a branch pipeline builds.
fn find_merge_request(environment: CiEnvironment, project: &str) -> Result<Option<PullId>, Error> {
    let optional = |name| environment.get_optional(name);
    if let Some(number) = optional("CI_MERGE_REQUEST_IID") {
        let number =
            number.parse().map_err(|_| Error::invalid("CI_MERGE_REQUEST_IID is not a number"))?;
        let target_project = optional("CI_MERGE_REQUEST_PROJECT_PATH");
        return Ok(Some(PullId::new(target_project.as_deref().unwrap_or(project), number)));
    }
    let has_other_task = optional(MERGE_REQUEST_VARIABLE).or(optional(SCAN_VARIABLE)).is_some();
    let Some(references) = optional("CI_OPEN_MERGE_REQUESTS").filter(|_| !has_other_task) else {
        return Ok(None);
    };
    let parse_reference = |reference: &str| {
        let (project, number) = reference.trim().split_once('!')?;
        is_repository_path(project).then_some(PullId::new(project, number.parse().ok()?))
    };
    let open: Vec<PullId> = (references.split(',').map(parse_reference).collect::<Option<_>>())
        .ok_or_else(|| Error::invalid("CI_OPEN_MERGE_REQUESTS is not a list of PROJECT!NUMBER"))?;
    // The job's token is for its own project.
    Ok(open.into_iter().min_by_key(|it| it.repository != project))
}

fn read_pipeline_event(
    environment: CiEnvironment,
    merge_request: Option<PullId>,
) -> Result<ForgeEvent, Error> {
    let optional = |name| environment.get_optional(name);
    if let Some(pull) = merge_request {
        // The first variable is set only in merged results pipelines, where `CI_COMMIT_SHA` is a
        // merge.
        let head = optional("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or(optional("CI_COMMIT_SHA"));
        return Ok(ForgeEvent::Pull {
            pull,
            action: PullAction::Pushed,
            head: head.unwrap_or_default(),
            sender: User::from_login(optional("GITLAB_USER_LOGIN").as_deref().unwrap_or("ghost")),
        });
    }
    let chosen = optional(MERGE_REQUEST_VARIABLE).map(|number| ("pr".to_owned(), number));
    Ok(match environment.get_required("CI_PIPELINE_SOURCE")?.as_str() {
        source if chosen.is_some() || matches!(source, "web" | "api" | "trigger") => {
            ForgeEvent::Manual { inputs: BTreeMap::from_iter(chosen) }
        }
        "schedule" => ForgeEvent::Schedule,
        source => ForgeEvent::Ignored {
            reason: format!(
                "this {source:?} pipeline has no open merge request; give the job the rules \
                 `if: $CI_PIPELINE_SOURCE == \"merge_request_event\"` and `if: $CI_OPEN_MERGE_REQUESTS`"
            ),
        },
    })
}
