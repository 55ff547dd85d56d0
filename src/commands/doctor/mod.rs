//! `firstpass doctor`

mod bindings;
mod forge;
mod machine;
mod tools;

use std::path::Path;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use clap::Args;
use firstpass_probe::{self as probe, ProbeFailure, ProbeResult};
use firstpass_review::Models;
use firstpass_settings::{Origin, REPOSITORY_FILE, SettingRow, Settings};

use crate::binding::{CodeOrigin, ModelUse, announce_binding, apply_binding};
use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::remotes::list_remotes;
use crate::streams;
use crate::terminal::{ProgressBar, plain};

const HEADING: Style = Style::new().bold();

#[derive(Args)]
pub struct DoctorArgs {
    /// Call no model and no forge
    #[arg(long)]
    offline: bool,
    /// Show the settings that are at their defaults too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    review: ReviewFlags,
}

pub async fn run_doctor(context: &CommandContext, args: &DoctorArgs) -> Result<ExitCode, Failure> {
    let mut loaded = context.load_settings(&args.review)?;
    apply_binding(context, &mut loaded, CodeOrigin::WorkingDirectory, ModelUse::SettingsOnly)?;
    announce_binding(context, &loaded);
    streams::write_stdout(&format!(
        "{HEADING}Files{HEADING:#}\n{}{}\n{HEADING}Settings{HEADING:#}\n{}\n{HEADING}Tests{HEADING:#}\n",
        format_file_line("operator", context.get_config_path().as_deref()),
        format_file_line("repository", Some(&context.find_root().join(REPOSITORY_FILE))),
        render_settings_table(&loaded.rows, args.all),
    ))?;

    let settings = &loaded.settings;
    let mut tests = TestReporter::default();
    tests.record_result("git", machine::check_git(&context.dir))?;
    tests.record_result(
        "data directory",
        machine::check_data_directory(&settings.storage.data_dir),
    )?;
    for (name, path) in machine::list_configured_paths(settings) {
        tests.record_result(name, machine::check_readable(path))?;
    }
    if tests.first_failure.is_none() {
        tests.record_result("rules", machine::check_rules(&context.dir, settings))?;
    }
    tools::test_tools(settings, args.offline, &mut tests).await?;
    bindings::run_tests(context, &mut loaded, args.offline, &mut tests).await?;
    let settings = &loaded.settings;
    forge::test_forges(settings, &list_remotes(&context.dir), args.offline, &mut tests).await?;
    if settings.model.is_none() {
        print_skipped(
            "model",
            "none is set, so only the built-in checks run; `firstpass init` sets one",
        )?;
    } else if let Some(problem) = loaded.missing_key {
        tests.record_result("model", Err(problem.into()))?;
    } else if args.offline {
        print_skipped("model", "not called, because of --offline")?;
    } else {
        test_model(context, settings, &mut tests).await?;
    }
    Ok(tests.first_failure.unwrap_or(ExitCode::SUCCESS))
}

async fn test_model(
    context: &CommandContext,
    settings: &Settings,
    tests: &mut TestReporter,
) -> Result<(), Failure> {
    let models = match Models::connect_models(settings) {
        Ok(Some(models)) => models,
        Ok(None) => return Ok(()),
        Err(error) => return tests.record_result("model", Err(error.into())).map(drop),
    };
    let mut is_reachable = true;
    for check in run_with_spinner(
        context,
        "Calling the model",
        probe::check_model_connections(settings, &models),
    )
    .await
    {
        is_reachable &= tests.record_check(check)?;
    }
    if is_reachable {
        let review = probe::check_seeded_bug(settings, models);
        tests.record_check(run_with_spinner(context, "Reviewing a planted bug", review).await)?;
    }
    Ok(())
}

/// Shows a spinner while `work` runs, since a local model can take minutes.
async fn run_with_spinner<T>(
    context: &CommandContext,
    label: &'static str,
    work: impl Future<Output = T>,
) -> T {
    let bar = ProgressBar::new(!context.quiet);
    bar.update_progress(label, 0, 0);
    let outcome = work.await;
    bar.finish_progress();
    outcome
}

#[derive(Default)]
struct TestReporter {
    first_failure: Option<ExitCode>,
}

impl TestReporter {
    /// Prints `outcome`, and returns whether the test passed.
    fn record_result(
        &mut self,
        name: &str,
        outcome: Result<String, Failure>,
    ) -> Result<bool, Failure> {
        match &outcome {
            Ok(detail) => print_test_line(AnsiColor::Green, "ok", name, detail)?,
            Err(failure) => {
                print_test_line(AnsiColor::Red, "FAILED", name, "")?;
                self.first_failure.get_or_insert(failure.print_error());
            }
        }
        Ok(outcome.is_ok())
    }

    /// Like [`TestReporter::record_result`], for a check that is shared with the console.
    fn record_check(&mut self, check: ProbeResult) -> Result<bool, Failure> {
        let failure = |ProbeFailure { message, hint, is_service_failure: is_service }| {
            let failure =
                if is_service { Failure::service(message) } else { Failure::usage(message) };
            hint.into_iter().fold(failure, Failure::hint)
        };
        let has_passed = self.record_result(&check.name, check.result.map_err(failure))?;
        check.notes.iter().try_for_each(|text| print_note(text))?;
        Ok(has_passed)
    }
}

fn print_skipped(name: &str, reason: &str) -> Result<(), Failure> {
    print_test_line(AnsiColor::Yellow, "skipped", name, reason)
}

/// Prints details of the preceding test.
fn print_note(text: &str) -> Result<(), Failure> {
    print_test_line(AnsiColor::Yellow, "note", "", text)
}

fn print_test_line(
    colour: AnsiColor,
    outcome: &str,
    name: &str,
    detail: &str,
) -> Result<(), Failure> {
    let style = colour.on_default().bold();
    let line = format!("  {style}{outcome:<8}{style:#} {name:<14} {}", plain(detail));
    streams::write_stdout(&format!("{}\n", line.trim_end()))
}

fn format_file_line(owner: &str, path: Option<&Path>) -> String {
    let state = match path {
        Some(path) if path.exists() => path.display().to_string(),
        Some(path) => format!("{} (not there)", path.display()),
        None => "none, as there is no home directory".into(),
    };
    format!("  {owner:<11} {}\n", plain(&state))
}

fn render_settings_table(all: &[SettingRow], with_defaults: bool) -> String {
    let rows: Vec<&SettingRow> =
        all.iter().filter(|row| with_defaults || row.origin != Origin::Default).collect();
    let rest = match all.len() - rows.len() {
        0 => String::new(),
        count => format!("  {count} settings are at their defaults; --all shows them.\n"),
    };
    let width = rows.iter().map(|row| row.key.len()).max().unwrap_or_default();
    let line = |row: &SettingRow| {
        let style =
            if row.origin == Origin::Default { Style::new().dimmed() } else { Style::new() };
        let value = plain(row.value.as_deref().unwrap_or("unset"));
        format!(
            "  {style}{:<width$}  {value:<24}  {}{style:#}\n",
            row.key,
            plain(&row.origin.to_string())
        )
    };
    rows.into_iter().map(line).chain([rest]).collect()
}
