//! Writes output for the CI runner. Actions has annotations, a job summary and outputs; GitLab has
//! a log and a Code Quality report.

use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use firstpass_forge::CiRun;
use firstpass_report::render;
use firstpass_report::{Finding, Report, escape};
use firstpass_settings::Settings;
use firstpass_types::{ForgeKind, Severity, Side};

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::output::OutputFlags;
use crate::streams;

/// The runner discards a summary that exceeds 1 MiB.
const MAX_SUMMARY_BYTES: usize = 1_000_000;

#[derive(Clone, Copy)]
pub struct CiRunner<'a> {
    pub job: &'a CiRun,
    pub context: &'a CommandContext,
    pub output: &'a OutputFlags,
    pub code_quality: &'a Path,
}

impl CiRunner<'_> {
    pub fn is_on_gitlab(self) -> bool {
        self.job.kind == ForgeKind::GitLab
    }

    /// Reports `reason`, sets `verdict` to `skipped`, and returns success.
    pub fn skip_job(self, reason: &str) -> Result<ExitCode, Failure> {
        self.emit_notice(reason)?;
        self.append_summary(reason)?;
        self.set_output("verdict", "skipped")?;
        Ok(ExitCode::SUCCESS)
    }

    /// Prints `report` with workflow commands disabled, because it quotes untrusted code.
    pub fn print_report(
        self,
        settings: &Settings,
        report: &Report,
        elapsed: Duration,
    ) -> Result<(), Failure> {
        let resume_token = format!("{:016x}", RandomState::new().hash_one(0));
        self.emit_command(&format!("stop-commands::{resume_token}"))?;
        let printed = self.output.write_report(self.context, settings, report, elapsed);
        self.emit_command(&format!("{resume_token}::"))?;
        printed
    }

    pub fn emit_notice(self, text: &str) -> Result<(), Failure> {
        if self.is_on_gitlab() {
            streams::write_stderr(&format!("{}\n", escape::escape_hidden(text)));
        }
        self.emit_command(&format!("notice title=firstpass::{}", escape_message(text)))
    }

    pub fn emit_annotations(self, report: &Report) -> Result<(), Failure> {
        report
            .findings
            .iter()
            .try_for_each(|finding| self.emit_command(&format_annotation(finding)))
    }

    pub fn append_summary(self, markdown: &str) -> Result<(), Failure> {
        append_line(
            self.job.summary_file.as_deref(),
            &escape::truncate_with_ellipsis(markdown, MAX_SUMMARY_BYTES),
        )
    }

    pub fn write_code_quality(self, report: &Report) -> Result<(), Failure> {
        if self.is_on_gitlab() {
            self.write_report(self.code_quality, "--code-quality", &render::render_gitlab(report))?;
        }
        Ok(())
    }

    /// Returns the absolute path of `file`. `flag` is the option to name in the error hint.
    pub fn write_report(self, file: &Path, flag: &str, text: &str) -> Result<PathBuf, Failure> {
        let path = self.context.dir.join(file);
        crate::files::write_report_file(&path, text).map_err(|error| {
            Failure::usage(format!("cannot write {}: {error}", path.display()))
                .hint(format!("give {flag} a file in a directory that exists"))
        })?;
        Ok(path)
    }

    pub fn set_outputs(self, report: &Report) -> Result<(), Failure> {
        self.set_output("verdict", &format!("{:?}", report.verdict).to_lowercase())?;
        self.set_output("findings", &report.findings.len().to_string())
    }

    pub fn set_output(self, name: &str, value: &str) -> Result<(), Failure> {
        append_line(
            self.job.output_file.as_deref(),
            &format!("{name}={}", escape::escape_name(value)),
        )
    }

    /// Emits a workflow command. The runner reads both streams, so it goes to standard error when
    /// standard output carries a machine-readable report.
    fn emit_command(self, line: &str) -> Result<(), Failure> {
        if self.is_on_gitlab() {
            return Ok(());
        }
        let line = format!("::{line}\n");
        if self.output.is_stdout_machine_readable() {
            streams::write_stderr(&line);
            return Ok(());
        }
        streams::write_stdout(&line)
    }
}

fn format_annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Blocker => "error",
        Severity::Warning => "warning",
        Severity::Suggestion => "notice",
    };
    // Removed code has no line in the file that the annotation is shown on.
    let lines = match finding.side {
        Side::New => format!("line={},endLine={},", finding.start_line, finding.end_line),
        Side::Old => String::new(),
    };
    let (file, title) = (escape_property(&finding.path), escape_property(&finding.title));
    let text = escape_message(format!("{}\n\n{}", finding.explanation, finding.fix).trim());
    if finding.is_in_message() {
        return format!("{level} title={title} {file}::{text}");
    }
    format!("{level} file={file},{lines}title={title}::{text}")
}

fn escape_message(text: &str) -> String {
    escape::escape_hidden(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

fn append_line(path: Option<&Path>, text: &str) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let file = OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| writeln!(file, "{}", text.trim_end()))
        .map_err(|error| Failure::usage(format!("cannot write {}: {error}", path.display())))
}
