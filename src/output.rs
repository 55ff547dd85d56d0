//! Where a report goes, in which format, and the exit status that follows from it.

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use firstpass_report::{Report, render};
use firstpass_review::preview::Preview;
use firstpass_settings::Settings;
use firstpass_types::Locale;

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::terminal::{self, RenderOptions};
use crate::{files, signals, streams};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
    Sarif,
    /// GitLab Code Quality
    Gitlab,
    Rdjsonl,
}

#[derive(Args, Default)]
pub struct OutputFlags {
    /// The report's format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Write the report to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputFlags {
    pub fn with_json_output(output: Option<PathBuf>) -> Self {
        Self { format: Format::Json, output }
    }

    pub fn is_stdout_machine_readable(&self) -> bool {
        let is_stdout = self.output.as_ref().is_none_or(|path| path.as_os_str() == "-");
        is_stdout && !matches!(self.format, Format::Text | Format::Markdown)
    }

    fn resolve_path(&self, context: &CommandContext) -> Option<PathBuf> {
        self.output
            .as_ref()
            .filter(|path| path.as_os_str() != "-")
            .map(|path| context.dir.join(path))
    }

    /// Returns a predicate that matches the output file, which is excluded from the review because
    /// it holds an earlier report.
    pub fn create_output_matcher(
        &self,
        context: &CommandContext,
    ) -> impl Fn(&Path) -> bool + use<> {
        let file = self.resolve_path(context).and_then(|file| file.canonicalize().ok());
        move |path| file.as_deref() == Some(path)
    }

    /// Checks that the output file is writable before any model call, without modifying it.
    pub fn check_writable(&self, context: &CommandContext) -> Result<(), Failure> {
        let Some(path) = self.resolve_path(context) else { return Ok(()) };
        // Opening and closing a named pipe would signal EOF to its reader.
        if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return Ok(());
        }
        let existed = path.symlink_metadata().is_ok();
        OpenOptions::new().append(true).create(true).open(&path).map_err(|error| {
            Failure::usage(format!("cannot write {}: {error}", path.display()))
                .hint("give --output a file in a directory that exists and that you may write to")
        })?;
        if !existed {
            std::fs::remove_file(&path)?;
        }
        Ok(())
    }

    pub fn write_report(
        &self,
        context: &CommandContext,
        settings: &Settings,
        report: &Report,
        elapsed: Duration,
    ) -> Result<(), Failure> {
        let locale = Locale::from_code(&settings.review.language);
        let text = match self.format {
            Format::Text => {
                let columns =
                    streams::get_terminal_width().filter(|_| self.resolve_path(context).is_none());
                terminal::render_report(
                    report,
                    elapsed,
                    RenderOptions { locale, verbose: context.verbose, columns },
                )
            }
            Format::Markdown => render::render_markdown(report, locale),
            Format::Json => render::render_json(report),
            Format::Sarif => render::render_sarif(report),
            Format::Gitlab => render::render_gitlab(report),
            Format::Rdjsonl => render::render_rdjsonl(report),
        };
        self.write_text(context, &text)?;
        // Repeat failures on standard error, so that they are visible without opening the report.
        if self.format != Format::Text || self.resolve_path(context).is_some() {
            for failure in &report.failures {
                streams::print_diagnostic(streams::MessageLevel::Error, failure, None);
            }
            if !context.quiet {
                streams::write_stderr(&format!("{}\n", terminal::plain(&report.summary)));
            }
        }
        Ok(())
    }

    pub fn write_plan(&self, context: &CommandContext, preview: &Preview) -> Result<(), Failure> {
        let text = match self.format {
            Format::Text => terminal::render_plan(preview, context.verbose),
            Format::Json => terminal::render_json(preview),
            _ => {
                return Err(Failure::usage("a plan has no findings to put in this format")
                    .hint("use --format text or json"));
            }
        };
        self.write_text(context, &text)
    }

    pub fn write_text(&self, context: &CommandContext, text: &str) -> Result<(), Failure> {
        signals::exit_if_stopped();
        let Some(path) = self.resolve_path(context) else { return streams::write_stdout(text) };
        files::write_report_file(&path, &anstream::adapter::strip_str(text).to_string()).or_else(
            |error| {
                streams::write_stdout(text)?;
                Err(Failure::usage(format!("cannot write {}: {error}", path.display()))
                    .hint("the report went to standard output instead"))
            },
        )
    }
}

/// Status 1 takes precedence over 3, so that a job that tolerates outages still fails on a blocker.
/// With `checks_only`, files that no model reviewed do not fail the gate.
pub fn compute_exit_status(settings: &Settings, report: &Report, checks_only: bool) -> ExitCode {
    let reaches = |threshold| report.findings.iter().any(|finding| finding.severity >= threshold);
    if settings.review.fail_on.is_some_and(reaches) {
        ExitCode::from(1)
    } else if !report.failures.is_empty() {
        ExitCode::from(3)
    } else if report.complete || checks_only {
        ExitCode::SUCCESS
    } else {
        compute_incomplete_exit_status(settings)
    }
}

/// The exit status of a review that is incomplete or did not start. It explains a failed gate on
/// standard error.
pub fn compute_incomplete_exit_status(settings: &Settings) -> ExitCode {
    if settings.review.fail_on.is_none() {
        return ExitCode::SUCCESS;
    }
    Failure::service("the review is incomplete, and `fail_on` requires a complete one")
        .hint("resolve the cause given above, or gate on the built-in checks alone with --checks-only")
        .print_error()
}
