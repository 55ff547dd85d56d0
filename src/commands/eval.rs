//! `firstpass eval`

use std::cell::Cell;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use firstpass_eval::{
    Case, CaseOrigin, CloneDirectory, Comparison, CoverageGap, Evaluation, Judge, Reviewer, Run,
    RunMetrics, read_cases, select_cases,
};
use firstpass_forge::RemoteAddress;
use firstpass_report::escape;
use firstpass_review::Models;
use firstpass_settings::{CodeSource, RepositoryName};
use serde::Serialize;

use crate::binding::{CodeOrigin, ModelUse, announce_binding, apply_binding, identify_directory};
use crate::cli::ReviewFlags;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::output::OutputFlags;
use crate::run_flags::ADD_MODEL_HINT;
use crate::streams::{self, MessageLevel};
use crate::terminal::ProgressBar;
use crate::terminal::eval::{self as tables, Table};

#[derive(Args)]
#[command(mut_arg("fail_on", |flag| flag.hide(true)))]
pub struct EvalArgs {
    /// A file of cases, one JSON object a line
    #[arg(required_unless_present = "compare")]
    cases: Option<PathBuf>,
    /// Run only the cases with this id, or with ids like this glob; repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Run only the cases of this source; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    source: Vec<String>,
    /// Read the repositories at DIR/owner/name or DIR/owner+name, and fetch nothing
    #[arg(long, value_name = "DIR", conflicts_with = "remote")]
    clones: Option<PathBuf>,
    /// Fetch the commits from this address, followed by owner/name
    #[arg(long, value_name = "URL_PREFIX", default_value = "https://github.com/")]
    remote: String,
    /// How many cases to work on at once; model.concurrency still caps the calls
    #[arg(short, long, value_name = "N", default_value = "16")]
    jobs: NonZeroUsize,
    /// Measure only what the first prompts hold, and call no model
    #[arg(long)]
    plan: bool,
    /// Move each base back until the change has this many lines
    #[arg(long, value_name = "LINES")]
    widen: Option<NonZeroU64>,
    /// Score another tool's findings, from DIR/ID.rdjsonl or DIR/ID.sarif
    #[arg(long, value_name = "DIR", conflicts_with_all = ["plan", "widen"])]
    findings: Option<PathBuf>,
    /// The model that matches by meaning, at the verifier's endpoint [default: the verifier's]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["plan", "no_judge"])]
    judge_model: Option<String>,
    /// Match by place only
    #[arg(long)]
    no_judge: bool,
    #[command(flatten)]
    review: ReviewFlags,
    /// Ask the models again, even where an earlier reply is stored
    #[arg(long)]
    no_cache: bool,
    /// Save the run, with each case's labels, report and matches
    #[arg(short, long, value_name = "RUN.json")]
    output: Option<PathBuf>,
    /// Set two saved runs side by side
    #[arg(long, num_args = 2, value_names = ["A.json", "B.json"], action = clap::ArgAction::Set)]
    #[arg(conflicts_with_all = ["cases", "plan", "widen", "findings", "output", "only", "source"])]
    compare: Vec<PathBuf>,
    /// The format of the figures
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: EvalFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum EvalFormat {
    #[default]
    Text,
    Markdown,
    Json,
}

#[derive(Serialize)]
struct SavedRun<'a> {
    figures: &'a RunMetrics,
    #[serde(flatten)]
    run: &'a Run,
}

pub async fn run_eval(context: &CommandContext, args: &EvalArgs) -> Result<ExitCode, Failure> {
    let Some(path) = &args.cases else { return compare_runs(context, args) };
    let cases = select_cases(read_cases(&context.dir.join(path))?, &args.only, &args.source)?;
    let evaluation = args.build_evaluation(context, &cases)?;
    let output = OutputFlags::with_json_output(args.output.clone());
    output.check_writable(context)?;
    let run = run_with_progress(context, &evaluation, &cases).await;
    let figures = RunMetrics::from_run(&run);
    if args.output.is_some() {
        output.write_text(context, &to_pretty_json(&SavedRun { figures: &figures, run: &run })?)?;
    }
    if args.output.as_deref() != Some(Path::new("-")) {
        args.format
            .print_output(&figures, tables::build_run_tables(&run, &figures, context.verbose))?;
    }
    if args.calls_model() && evaluation.settings.model.is_none() {
        let measured = if args.findings.is_some() { "matches by place" } else { "the prompts" };
        let message = format!("no model is configured, so only {measured} were measured");
        streams::print_diagnostic(MessageLevel::Warning, &message, Some(ADD_MODEL_HINT));
    }
    if figures.gaps.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let mut ids: Vec<&str> = figures.gaps.iter().map(|gap| gap.id.as_str()).collect();
    ids.dedup();
    let (count, all, ids) = (ids.len(), figures.cases, ids.join(", "));
    Err(Failure::service(format!("{count} of {all} cases were not measured in full: {ids}"))
        .hint("mend the cause and run again; finished calls come from the cache"))
}

impl EvalArgs {
    fn calls_model(&self) -> bool {
        !(self.plan || (self.findings.is_some() && self.no_judge))
    }

    fn identify_case(&self, case: &Case) -> CodeSource {
        let names = match &case.origin {
            CaseOrigin::Commits { repo, .. } => {
                // With --clones, or a local --remote, the host is unknown.
                let prefix = if self.clones.is_some() { "" } else { &self.remote };
                let remote = RemoteAddress::parse(&format!("{prefix}{repo}"));
                let name = remote.map(|it| RepositoryName::new(&it.host, &it.repository));
                Vec::from_iter(name.or_else(|| RepositoryName::parse(repo)))
            }
            CaseOrigin::Directories { head, .. } => identify_directory(head).names,
        };
        CodeSource { description: format!("the case {}", case.id), names }
    }

    fn build_evaluation(
        &self,
        context: &CommandContext,
        cases: &[Case],
    ) -> Result<Evaluation, Failure> {
        if self.review.list_overrides().iter().any(|(key, _)| *key == "fail_on") {
            return Err(Failure::usage("--fail-on has no meaning for an evaluation"));
        }
        let mut loaded = context.load_without_repository(&self.review)?;
        let calls_model = self.calls_model();
        if !loaded.settings.named_models.is_empty() || !context.binding_overrides.is_empty() {
            let sources = Vec::from_iter(cases.iter().map(|case| self.identify_case(case)));
            let model_use = if calls_model { ModelUse::SendsCode } else { ModelUse::SettingsOnly };
            apply_binding(context, &mut loaded, CodeOrigin::Sources(&sources), model_use)?;
            announce_binding(context, &loaded);
        }
        if let Some(problem) = loaded.missing_key.filter(|_| calls_model) {
            return Err(problem.into());
        }
        let settings = loaded.settings;
        let models = if calls_model { Models::connect_models(&settings)? } else { None };
        let models = models.map(|it| if self.no_cache { it.without_cache() } else { it });
        let judge = match &models {
            None if self.judge_model.is_some() => {
                return Err(Failure::usage("--judge-model needs a configured model's endpoint")
                    .hint(ADD_MODEL_HINT));
            }
            Some(models) if !self.no_judge => {
                Some(Judge::new(models, self.judge_model.as_deref())?)
            }
            _ => None,
        };
        let reviewer = match (&self.findings, models) {
            (Some(path), _) => Reviewer::External(resolve_directory(context, path)?),
            (None, Some(models)) => Reviewer::Models(Box::new(models)),
            (None, None) => Reviewer::PromptsOnly,
        };
        let local = context.dir.join(&self.remote);
        let remote = if local.is_dir() { local.to_string_lossy() } else { (&self.remote).into() };
        let clones = Arc::new(match &self.clones {
            Some(path) => CloneDirectory::from_existing(resolve_directory(context, path)?),
            None => CloneDirectory::from_remote(settings.storage.data_dir.join("cases"), &remote),
        });
        let (widen, jobs) = (self.widen.map(NonZeroU64::get), self.jobs.get());
        Ok(Evaluation { settings, clones, reviewer, judge, widen, jobs })
    }
}

fn resolve_directory(context: &CommandContext, path: &Path) -> Result<PathBuf, Failure> {
    let directory = context.dir.join(path).canonicalize().ok().filter(|path| path.is_dir());
    directory.ok_or_else(|| Failure::usage(format!("{} is not a directory", path.display())))
}

async fn run_with_progress(
    context: &CommandContext,
    evaluation: &Evaluation,
    cases: &[Case],
) -> Run {
    let (bar, done) = (ProgressBar::new(!context.quiet), Cell::new(0));
    bar.update_progress("Evaluating", 0, cases.len() as u64);
    let run = evaluation.run(cases, |outcome| {
        done.set(done.get() + 1);
        bar.update_progress("Evaluating", done.get(), cases.len() as u64);
        let gaps = CoverageGap::list_from_outcome(outcome).len();
        tracing::info!(case = outcome.id, gaps, "{} of {} done", done.get(), cases.len());
    });
    run.await
}

fn compare_runs(context: &CommandContext, args: &EvalArgs) -> Result<ExitCode, Failure> {
    let [a, b] = args.compare.as_slice() else {
        return Err(Failure::usage("--compare takes two saved runs"));
    };
    let (a, b) = (Run::read_file(&context.dir.join(a))?, Run::read_file(&context.dir.join(b))?);
    let comparison = Comparison::from_runs(&a, &b)?;
    args.format.print_output(&comparison, tables::build_comparison_tables(&comparison))?;
    Ok(ExitCode::SUCCESS)
}

impl EvalFormat {
    fn print_output(self, value: &impl Serialize, tables: Vec<Table>) -> Result<(), Failure> {
        let render = match self {
            Self::Text => Table::render_text,
            Self::Markdown => Table::render_markdown,
            Self::Json => return streams::write_stdout(&to_pretty_json(value)?),
        };
        let tables: Vec<String> = tables.iter().filter(|it| !it.is_empty()).map(render).collect();
        streams::write_stdout(&tables.join("\n"))
    }
}

fn to_pretty_json(value: &impl Serialize) -> Result<String, Failure> {
    Ok(escape::escape_json(&serde_json::to_string_pretty(value).map_err(Failure::usage)?) + "\n")
}

impl From<firstpass_eval::Error> for Failure {
    fn from(error: firstpass_eval::Error) -> Self {
        match error.hint() {
            Some(hint) => Self::usage(&error).hint(hint),
            None => Self::usage(&error),
        }
    }
}
