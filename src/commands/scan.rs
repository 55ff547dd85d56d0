//! `firstpass scan`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use firstpass_change::open_whole_files;
use firstpass_review::{Progress, scan};

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::output::compute_exit_status;
use crate::run_flags::{RunFlags, show_progress};
use crate::terminal::ProgressBar;

#[derive(Args)]
pub struct ScanArgs {
    /// Files or directories [default: the working directory]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
}

pub async fn run_scan_command(
    context: &CommandContext,
    args: &ScanArgs,
) -> Result<ExitCode, Failure> {
    let started = Instant::now();
    let mut files = open_whole_files(&context.dir, &args.paths)?;
    let paths = Vec::from_iter(files.paths.iter().map(|path| files.root.join(path)));
    let settings = args.run.load_settings_for_paths(context, &paths)?;
    let linter_findings = args.run.read_linter_findings(context)?;
    let is_report = args.run.output.create_output_matcher(context);
    files.paths.retain(|path| !is_report(&files.root.join(path)));
    args.run.output.check_writable(context)?;
    let target = scan::ScanTarget { files, linter_findings };
    if args.run.plan {
        args.run.output.write_plan(
            context,
            &scan::preview_scan(target, &settings, args.run.no_cache).await?,
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let models = args.run.connect_models(&settings)?;
    let bar = ProgressBar::new(!context.quiet);
    let on_progress = |progress| match progress {
        Progress::Planning => bar.update_progress("Reading the files", 0, 0),
        _ => show_progress(&bar, progress),
    };
    let report = scan::run_scan(target, &settings, models.as_ref(), &on_progress).await;
    bar.finish_progress();
    let report = report?;
    args.run.output.write_report(context, &settings, &report, started.elapsed())?;
    args.run.print_hint_if_no_model(&settings);
    Ok(compute_exit_status(&settings, &report, args.run.checks_only))
}
