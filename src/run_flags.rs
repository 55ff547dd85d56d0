//! The flags of every command that reviews something, and the settings and models that follow from them.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use firstpass_change::Target;
use firstpass_review::{Models, Progress};
use firstpass_settings::{LoadedSettings, Settings, SettingsFile};
use firstpass_tools::findings::LinterFinding;

use crate::binding::{CodeOrigin, ModelUse, announce_binding, apply_binding};
use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::output::OutputFlags;
use crate::terminal::ProgressBar;
use crate::{linter_findings, streams};

pub const ADD_MODEL_HINT: &str =
    "to add a model, run `firstpass init`, or set LLM_BASE_URL, LLM_MODEL and LLM_API_KEY";

#[derive(Args, Default)]
pub struct RunFlags {
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    review: ReviewFlags,
    /// Verify and report another linter's findings too: a SARIF or rdjsonl file, or - (repeatable)
    #[arg(long, value_name = "FILE")]
    pub findings: Vec<PathBuf>,
    /// Show the files, units, tokens and cost, and call no model
    #[arg(long, conflicts_with = "checks_only")]
    pub plan: bool,
    /// Run only the built-in checks
    #[arg(long)]
    pub checks_only: bool,
    /// Ask the model again, even where an earlier reply is stored
    #[arg(long)]
    pub no_cache: bool,
    /// The caller sends code to the model itself, although `plan` is set.
    #[arg(skip)]
    caller_sends_code: bool,
}

impl RunFlags {
    /// For opening a change without a review. `caller_sends_code` enforces the model bindings.
    pub fn for_planning(caller_sends_code: bool) -> Self {
        Self { plan: true, caller_sends_code, ..Self::default() }
    }

    fn calls_model(&self) -> bool {
        !self.plan && !self.checks_only
    }

    /// For the clone around the working directory.
    pub fn load_settings(&self, context: &CommandContext) -> Result<Settings, Failure> {
        self.finalize_settings(
            context,
            context.load_settings(&self.review)?,
            CodeOrigin::WorkingDirectory,
        )
    }

    /// For a local change, which may be a diff from another repository.
    pub fn load_settings_for_target(
        &self,
        context: &CommandContext,
        target: &Target,
    ) -> Result<Settings, Failure> {
        let Target::Diff(diff) = target else { return self.load_settings(context) };
        self.finalize_settings(
            context,
            context.load_settings(&self.review)?,
            CodeOrigin::Diff(diff),
        )
    }

    /// For files that may lie in other clones.
    pub fn load_settings_for_paths(
        &self,
        context: &CommandContext,
        paths: &[PathBuf],
    ) -> Result<Settings, Failure> {
        self.finalize_settings(
            context,
            context.load_settings(&self.review)?,
            CodeOrigin::Paths(paths),
        )
    }

    fn finalize_settings(
        &self,
        context: &CommandContext,
        mut loaded: LoadedSettings,
        origin: CodeOrigin<'_>,
    ) -> Result<Settings, Failure> {
        let sends_code = self.calls_model() || self.caller_sends_code;
        let model_use = if sends_code { ModelUse::SendsCode } else { ModelUse::SettingsOnly };
        apply_binding(context, &mut loaded, origin, model_use)?;
        announce_binding(context, &loaded);
        let missing_key = loaded.missing_key.filter(|_| self.calls_model());
        missing_key.map_or(Ok(()), Err)?;
        Ok(loaded.settings)
    }

    /// Reads the files that `--findings` names. Call it once, since one may be standard input.
    pub fn read_linter_findings(
        &self,
        context: &CommandContext,
    ) -> Result<Arc<[LinterFinding]>, Failure> {
        Ok(linter_findings::read_reports(context, &self.findings)?.into())
    }

    /// The operator's settings only, which suffice to fetch the repository's file from a forge.
    pub fn load_operator_settings(
        &self,
        context: &CommandContext,
    ) -> Result<LoadedSettings, Failure> {
        context.load_silently(None, &self.review)
    }

    /// For the repository with this host and path, and its own file.
    pub fn load_settings_for_repository(
        &self,
        context: &CommandContext,
        (host, path): (&str, &str),
        file: Option<&SettingsFile>,
    ) -> Result<Settings, Failure> {
        let mut loaded = context.load_with_repository(file, &self.review)?;
        loaded.settings.pull_request.restrict_accounts_to_host(host);
        self.finalize_settings(context, loaded, CodeOrigin::Repository(host, path))
    }

    /// The settings with this repository `file`, without warnings or model bindings.
    pub fn load_unbound_settings(
        &self,
        context: &CommandContext,
        file: Option<&SettingsFile>,
    ) -> Result<Settings, Failure> {
        Ok(context.load_silently(file, &self.review)?.settings)
    }

    pub fn connect_models(&self, settings: &Settings) -> Result<Option<Models>, Failure> {
        let models = if self.calls_model() { Models::connect_models(settings)? } else { None };
        Ok(models.map(|models| if self.no_cache { models.without_cache() } else { models }))
    }

    pub fn print_hint_if_no_model(&self, settings: &Settings) {
        if self.calls_model() && settings.model.is_none() {
            streams::print_hint(ADD_MODEL_HINT);
        }
    }
}

pub fn show_progress(bar: &ProgressBar, progress: Progress) {
    match progress {
        Progress::Planning => bar.update_progress("Reading the change", 0, 0),
        Progress::Reviewing { done, total } => bar.update_progress("Reviewing", done, total),
        Progress::Verifying { done, total } => bar.update_progress("Verifying", done, total),
    }
}
