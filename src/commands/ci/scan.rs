//! A scheduled or manual scan of the whole repository.

use std::process::ExitCode;
use std::time::Instant;

use firstpass_forge::{FetchOptions, open_tree};
use firstpass_pull_request::ForgeHost;
use firstpass_report::render;
use firstpass_review::scan;
use firstpass_types::Locale;

use super::CiArgs;
use super::runner::CiRunner;
use crate::failure::Failure;
use crate::output::compute_exit_status;

pub async fn run_ci_scan(runner: CiRunner<'_>, args: &CiArgs) -> Result<ExitCode, Failure> {
    let (started, CiRunner { job, context, output, .. }) = (Instant::now(), runner);
    let commit = job.commit.as_deref().ok_or_else(|| {
        Failure::usage("the job names no commit in GITHUB_SHA or CI_COMMIT_SHA")
            .hint("in a container, pass the job's variables on")
    })?;
    let operator = args.run.load_operator_settings(context)?.settings;
    let host = ForgeHost::from_ci_job(&operator, job)?;
    let fetch_options =
        FetchOptions { clone_directory: Some(context.dir.clone()), ..host.fetch_options };
    let files = open_tree(&*host.forge, &job.repository, commit, &fetch_options).await?;
    let file = firstpass_pull_request::read_settings_file(&files.snapshot, commit)?;
    let settings = args.run.load_settings_for_repository(
        context,
        (host.forge.host(), &job.repository),
        file.as_ref(),
    )?;
    let linter_findings = args.run.read_linter_findings(context)?;
    output.check_writable(context)?;
    let target = scan::ScanTarget { files, linter_findings };
    if args.run.plan {
        output.write_plan(
            context,
            &scan::preview_scan(target, &settings, args.run.no_cache).await?,
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let models = args.run.connect_models(&settings)?;
    let report =
        scan::run_scan(target, &settings, models.as_ref(), &|_| ()).await?.with_head(commit);

    runner.print_report(&settings, &report, started.elapsed())?;
    runner.append_summary(&render::render_markdown(
        &report,
        Locale::from_code(&settings.review.language),
    ))?;
    runner.set_outputs(&report)?;
    runner.write_code_quality(&report)?;
    let sarif = runner.write_report(&args.sarif, "--sarif", &render::render_sarif(&report))?;
    runner.set_output("sarif", &sarif.display().to_string())?;
    args.run.print_hint_if_no_model(&settings);
    Ok(compute_exit_status(&settings, &report, args.run.checks_only))
}
