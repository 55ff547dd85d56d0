//! `firstpass ci`

mod gitea;
mod gitlab;
mod report;
mod runner;
mod scan;
mod shared_config;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use firstpass_forge::{CiRun, ErrorKind, ForgeEvent, PullId};
use firstpass_pull_request::ForgeHost;
use firstpass_pull_request::PublishOutcome;
use firstpass_report::{Verdict, render};
use firstpass_types::{ForgeKind, Provider};

use self::runner::CiRunner;
use self::shared_config::SharedConfigFile;
use crate::binding::{CodeOrigin, ModelUse, apply_binding};
use crate::ci_report::add_run_results;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::output::compute_incomplete_exit_status;
use crate::pull::{OpenOutcome, PullJob, PullRequestTarget, get_messages};
use crate::run_flags::RunFlags;

#[derive(Args)]
pub struct CiArgs {
    /// Where a scan of the repository writes its SARIF report
    #[arg(long, value_name = "FILE", default_value = "firstpass.sarif")]
    sarif: PathBuf,
    /// Where a GitLab job writes its Code Quality report
    #[arg(long, value_name = "FILE", default_value = "gl-code-quality-report.json")]
    code_quality: PathBuf,
    /// Take the operator's settings from this file on the job's forge
    #[arg(long, value_name = "OWNER/REPO:PATH@REF", value_parser = SharedConfigFile::parse)]
    shared_config: Option<SharedConfigFile>,
    /// On Gitea, review forks' pull requests automatically, so that their authors spend your tokens
    #[arg(long)]
    review_forks: bool,
    #[command(flatten)]
    run: RunFlags,
}

pub async fn run_ci(context: &CommandContext, args: &CiArgs) -> Result<ExitCode, Failure> {
    let job = CiRun::from_environment(&|name| std::env::var(name).ok())?.ok_or_else(|| {
        Failure::usage("this is not a CI job: neither GITHUB_EVENT_NAME nor GITLAB_CI is set")
            .hint("elsewhere, run `firstpass review OWNER/REPO#N --post`")
    })?;
    let context = match &args.shared_config {
        Some(file) => &file.load_into_context(context, &job, &args.run).await?,
        None => context,
    };
    let runner =
        CiRunner { job: &job, context, output: &args.run.output, code_quality: &args.code_quality };
    let id = match &job.event {
        ForgeEvent::Ignored { reason } => {
            return runner.skip_job(&format!("Nothing to do: {reason}."));
        }
        ForgeEvent::Comment { sender, .. } | ForgeEvent::Review { sender, .. } if sender.is_bot => {
            return runner.skip_job("Nothing to do: a bot wrote the comment.");
        }
        ForgeEvent::Pull { pull, .. }
        | ForgeEvent::Comment { pull, .. }
        | ForgeEvent::Review { pull, .. } => pull.clone(),
        ForgeEvent::Manual { inputs } => {
            match inputs.get("pr").map(|it| it.trim()).filter(|it| !it.is_empty()) {
                Some(number) => PullId::new(&job.repository, parse_pull_number(number)?),
                None => return scan::run_ci_scan(runner, args).await,
            }
        }
        ForgeEvent::Schedule => return scan::run_ci_scan(runner, args).await,
    };
    process_pull(runner, args, id).await
}

fn parse_pull_number(text: &str) -> Result<u64, Failure> {
    text.trim_start_matches(['#', '!']).parse().map_err(|_| {
        Failure::usage("the input `pr`, or MERGE_REQUEST, is not a number")
            .hint("give a pull request's number, or nothing to scan the repository")
    })
}

/// Processes the current head and every unanswered command, regardless of the event.
async fn process_pull(
    runner: CiRunner<'_>,
    args: &CiArgs,
    id: PullId,
) -> Result<ExitCode, Failure> {
    let (started, context, flags) = (Instant::now(), runner.context, &args.run);
    if runner.is_on_gitlab() && !gitlab::has_access_token(runner, flags)? {
        return gitlab::handle_missing_token(runner, flags);
    }
    if runner.job.kind == ForgeKind::Gitea {
        let settings = flags.load_operator_settings(context)?.settings;
        let reviews_forks = args.review_forks || flags.checks_only;
        if let Some(reason) = gitea::find_skip_reason(runner.job, &settings, reviews_forks).await? {
            let status = runner.skip_job(reason.get_message())?;
            let is_unreviewed = reason == gitea::SkipReason::Fork;
            return Ok(if is_unreviewed {
                compute_incomplete_exit_status(&settings)
            } else {
                status
            });
        }
    }
    if runner.job.is_restricted && !flags.checks_only {
        let mut loaded = flags.load_operator_settings(context)?;
        let host = ForgeHost::from_ci_job(&loaded.settings, runner.job)?;
        let origin = CodeOrigin::Repository(host.name(), &id.repository);
        apply_binding(context, &mut loaded, origin, ModelUse::SettingsOnly)?;
        let settings = loaded.settings;
        let model = settings.model.as_ref();
        if !model.is_some_and(|it| it.api_key.is_some() || it.provider == Provider::Ollama) {
            let reason =
                get_messages(&settings).format_no_key_for_fork(&settings.pull_request.name);
            return runner.skip_job(&reason).map(|_| compute_incomplete_exit_status(&settings));
        }
    }
    let job = PullJob {
        context,
        flags,
        target: PullRequestTarget::InCi(runner.job, id),
        commit: None,
        posts: true,
    };
    let opened = match job.open_pull().await? {
        OpenOutcome::Ready(opened) => opened,
        OpenOutcome::Closed(notice, closing) => {
            report::send_report(context, flags, &closing).await;
            return runner.skip_job(&notice);
        }
    };
    if flags.plan {
        return opened.print_plan(context, flags).await.map(|()| ExitCode::SUCCESS);
    }
    let mut run_outcome = opened.run_pending_steps(context, false).await?;
    report::send_report(
        context,
        flags,
        &add_run_results(opened.build_ci_report(), &run_outcome, started.elapsed()),
    )
    .await;
    let (report, messages) = (&run_outcome.report, get_messages(&opened.settings));
    let markdown = render::render_markdown(report, messages.0);
    runner.print_report(&opened.settings, report, started.elapsed())?;
    runner.write_code_quality(report)?;
    // A later step may merge based on `verdict`, so it must describe the current head.
    let is_unreviewed = run_outcome.skipped.is_some() && report.verdict == Verdict::Incomplete;
    if is_unreviewed || run_outcome.published == PublishOutcome::Stale {
        runner.set_output("verdict", "skipped")?;
    } else {
        runner.set_outputs(report)?;
    }
    match &run_outcome.published {
        PublishOutcome::Failed(error)
            if runner.job.is_restricted && error.kind() == ErrorKind::Forbidden =>
        {
            runner.emit_notice(messages.format_deferred_publication())?;
            runner.append_summary(&markdown)?;
            run_outcome.published = PublishOutcome::Done;
        }
        PublishOutcome::Stale => runner.append_summary(messages.format_head_moved())?,
        // The token was configured for this job, and GitLab has no annotations as a fallback.
        PublishOutcome::ReadOnly(_) if runner.is_on_gitlab() => {}
        PublishOutcome::ReadOnly(_) => {
            runner.emit_annotations(report)?;
            runner.emit_notice(messages.format_read_only())?;
            runner.append_summary(&format!("> {}\n\n{}", messages.format_read_only(), markdown))?;
            run_outcome.published = PublishOutcome::Done;
        }
        PublishOutcome::Done | PublishOutcome::Failed(_) if run_outcome.skipped.is_some() => {
            runner.emit_notice(&report.summary)?;
            runner.append_summary(&report.summary)?;
        }
        PublishOutcome::Done | PublishOutcome::Failed(_) => runner.append_summary(&markdown)?,
    }
    Ok(opened.report_exit_status(&run_outcome.report, &run_outcome.published))
}
