//! Checks for an access token, since GitLab's `CI_JOB_TOKEN` cannot post comments.

use std::process::ExitCode;

use firstpass_pull_request::ForgeHost;

use super::runner::CiRunner;
use crate::failure::Failure;
use crate::output::compute_incomplete_exit_status;
use crate::run_flags::RunFlags;

pub fn has_access_token(runner: CiRunner<'_>, flags: &RunFlags) -> Result<bool, Failure> {
    let settings = flags.load_operator_settings(runner.context)?.settings;
    let host = ForgeHost::from_ci_job(&settings, runner.job)?;
    if let Some(hint) = host.configuration_hint {
        return Err(
            Failure::usage("the settings are for another GitLab than this job's").hint(hint)
        );
    }
    let job_token = std::env::var("CI_JOB_TOKEN").unwrap_or_default();
    Ok(host.settings.token.is_some_and(|token| token.expose_secret() != job_token))
}

/// A fork cannot be given the token, so its job fails only with `fail_on`.
pub fn handle_missing_token(runner: CiRunner<'_>, flags: &RunFlags) -> Result<ExitCode, Failure> {
    if runner.job.is_restricted {
        let settings = flags.load_operator_settings(runner.context)?.settings;
        return runner.skip_job(
            "Not reviewed: a fork's pipeline has no GITLAB_TOKEN. A maintainer can run a pipeline \
             in the parent project with MERGE_REQUEST set to this one's number.",
        ).map(|_| compute_incomplete_exit_status(&settings));
    }
    Err(Failure::usage("the job's own token, CI_JOB_TOKEN, cannot comment on a merge request").hint(
        "set the CI/CD variable GITLAB_TOKEN to an access token with the scope `api` and the role \
         Developer; do not mark it protected, or merge request pipelines will not get it",
    ))
}
