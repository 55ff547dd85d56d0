//! Reads the variables and the event file of an Actions job.

use std::path::PathBuf;

use firstpass_types::ForgeKind;

use crate::ci::CiEnvironment;
use crate::payload::parse_payload_json;
use crate::{CiRun, Error, get_descriptor};

pub(super) fn read_ci_run(environment: CiEnvironment) -> Result<Option<CiRun>, Error> {
    read_actions_run(ForgeKind::GitHub, environment)
}

/// `kind` is the forge that runs the job, since other forges implement Actions too.
pub(crate) fn read_actions_run(
    kind: ForgeKind,
    environment: CiEnvironment,
) -> Result<Option<CiRun>, Error> {
    let Some(event_name) = environment.get_optional("GITHUB_EVENT_NAME") else { return Ok(None) };
    let optional = |name| environment.get_optional(name);
    let path = environment.get_required("GITHUB_EVENT_PATH")?;
    let body = std::fs::read(&path).map_err(|cause| {
        Error::invalid(format!("cannot read {path}, which GITHUB_EVENT_PATH names: {cause}"))
            .with_hint("in a container, mount the event file")
    })?;
    let payload = parse_payload_json(&body)?;
    let repository = match payload["repository"]["full_name"].as_str() {
        Some(repository) => repository.to_owned(),
        None => environment.get_required("GITHUB_REPOSITORY")?,
    };

    let pull = &payload["pull_request"];
    let is_fork = pull["head"]["repo"]["full_name"] != pull["base"]["repo"]["full_name"];
    let is_dependabot = payload["sender"]["login"] == "dependabot[bot]";
    let runs_head_workflow = pull.is_object() && event_name != "pull_request_target";
    let run = optional("GITHUB_SERVER_URL").zip(optional("GITHUB_RUN_ID"));
    Ok(Some(CiRun {
        kind,
        api_url: optional("GITHUB_API_URL"),
        ca_file: None,
        event: (get_descriptor(kind).parse_event)(&event_name, &payload)?,
        commit: optional("GITHUB_SHA"),
        summary_file: optional("GITHUB_STEP_SUMMARY").map(PathBuf::from),
        output_file: optional("GITHUB_OUTPUT").map(PathBuf::from),
        url: run.map(|(site, id)| format!("{site}/{repository}/actions/runs/{id}")),
        is_restricted: runs_head_workflow && (is_fork || is_dependabot),
        repository,
    }))
}
