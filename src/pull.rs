//! What `review` and `ci` share: opening a pull request, and running its steps.

use std::process::ExitCode;
use std::sync::Arc;

use firstpass_api::v1::CiReport;
use firstpass_forge::{
    CiRun, FetchOptions, Forge, Pull, PullAddress, PullId, PullRequestSource, PullState,
    open_pull_source,
};
use firstpass_pull_request::{
    ForgeHost, MessageCatalog, PublishOutcome, ReviewSkipReason, RunOutcome, StepRunner,
};
use firstpass_report::Report;
use firstpass_review::{Models, PlanPurpose, PullRequestContext, ReviewRequest, prepare_review};
use firstpass_settings::Settings;
use firstpass_tools::findings::LinterFinding;
use firstpass_types::Locale;

use crate::ci_report::create_ci_report;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::output::compute_exit_status;
use crate::remotes::list_remotes;
use crate::run_flags::{RunFlags, show_progress};
use crate::streams::{self, MessageLevel};
use crate::terminal::ProgressBar;

/// A pull request, and how its forge is found.
pub enum PullRequestTarget<'a> {
    Named(PullAddress),
    InCi(&'a CiRun, PullId),
}

pub struct PullJob<'a> {
    pub context: &'a CommandContext,
    pub flags: &'a RunFlags,
    pub target: PullRequestTarget<'a>,
    /// The commit to review, instead of whatever the head is now.
    pub commit: Option<&'a str>,
    pub posts: bool,
}

pub struct OpenedPullRequest {
    forge: Box<dyn Forge>,
    pull: Pull,
    code: PullRequestSource,
    models: Option<Models>,
    linter_findings: Arc<[LinterFinding]>,
    checks_only: bool,
    pub settings: Settings,
    /// False if an older commit was asked for.
    pub is_at_head: bool,
}

pub enum OpenOutcome {
    Ready(Box<OpenedPullRequest>),
    /// The pull request is closed, so its code was not fetched. Holds the notice and the CI report.
    Closed(String, Box<CiReport>),
}

impl PullJob<'_> {
    pub async fn open_pull(&self) -> Result<OpenOutcome, Failure> {
        let Self { context, flags, .. } = self;
        let operator = flags.load_operator_settings(context)?.settings;
        if operator.named_models.is_empty() {
            self.require_model(&operator)?;
        }
        flags.output.check_writable(context)?;
        let (host, id) = self.resolve_host(&operator)?;
        let mut pull = self.fetch_pull(&host, &id).await?;
        if self.posts && pull.state != PullState::Open {
            let notice = get_messages(&operator).format_skip_reason(&ReviewSkipReason::Closed, "");
            return Ok(OpenOutcome::Closed(notice, Box::new(create_ci_report(host.name(), &pull))));
        }
        let older = self.commit.map(str::to_lowercase).filter(|it| !pull.head.starts_with(it));
        let is_at_head = older.is_none();
        if let Some(commit) = older {
            if ![40, 64].contains(&commit.len()) {
                return Err(Failure::usage(format!("{commit} is not the head of {}", pull.id))
                    .hint("give an older commit's id in full, or leave --commit out"));
            }
            pull.head = commit;
        }
        let (forge, fetch_options) = (
            host.forge,
            FetchOptions { clone_directory: Some(context.dir.clone()), ..host.fetch_options },
        );
        let code = open_pull_source(&*forge, &pull, &fetch_options).await?;
        let file = firstpass_pull_request::read_settings_file(&code.base, &pull.base_branch)?;
        let settings = flags.load_settings_for_repository(
            context,
            (forge.host(), &pull.id.repository),
            file.as_ref(),
        )?;
        let linter_findings = flags.read_linter_findings(context)?;
        self.require_model(&settings)?;
        let models = flags.connect_models(&settings)?;
        Ok(OpenOutcome::Ready(Box::new(OpenedPullRequest {
            forge,
            pull,
            code,
            models,
            linter_findings,
            checks_only: flags.checks_only,
            settings,
            is_at_head,
        })))
    }

    fn require_model(&self, settings: &Settings) -> Result<(), Failure> {
        if !self.posts || self.flags.checks_only || self.flags.plan || settings.model.is_some() {
            return Ok(());
        }
        Err(Failure::usage("no model is configured, so there is no review to post").hint(
            "set LLM_BASE_URL, LLM_MODEL and LLM_API_KEY, or post the built-in checks alone with --checks-only",
        ))
    }

    fn resolve_host(&self, settings: &Settings) -> Result<(ForgeHost, PullId), Failure> {
        Ok(match &self.target {
            PullRequestTarget::InCi(job, id) => {
                (ForgeHost::from_ci_job(settings, job)?, id.clone())
            }
            PullRequestTarget::Named(address) if address.site.is_some() => {
                ForgeHost::from_pull_address(settings, address, &[])?
            }
            PullRequestTarget::Named(address) => {
                ForgeHost::from_pull_address(settings, address, &list_remotes(&self.context.dir))?
            }
        })
    }

    /// Fetches the pull request. For an unknown host, or a named one without its token, it replaces
    /// the error's default hint.
    async fn fetch_pull(&self, host: &ForgeHost, id: &PullId) -> Result<Pull, Failure> {
        let section = &host.settings;
        let lacks_own_token = section.section != section.kind.name() && !section.has_credentials();
        let hint = host
            .configuration_hint
            .clone()
            .or_else(|| lacks_own_token.then(|| section.format_token_hint()));
        let Some(hint) = &hint else { return Ok(host.forge.get_pull(id).await?) };
        if self.posts {
            return Err(
                Failure::usage(format!("nothing can be posted on {}", host.name())).hint(hint)
            );
        }
        host.forge.get_pull(id).await.map_err(|error| Failure::from(error).hint(hint))
    }
}

impl OpenedPullRequest {
    pub async fn print_plan(
        &self,
        context: &CommandContext,
        flags: &RunFlags,
    ) -> Result<(), Failure> {
        let prepared = prepare_review(self.build_request(), None, PlanPurpose::Preview).await?;
        flags.output.write_plan(context, &prepared.build_preview())
    }

    pub fn build_request(&self) -> ReviewRequest {
        self.create_step_runner(&|_| ()).build_request(PullRequestContext::default())
    }

    pub async fn review_without_posting(
        &self,
        context: &CommandContext,
    ) -> Result<Report, Failure> {
        let bar = ProgressBar::new(!context.quiet);
        let report = self
            .create_step_runner(&|progress| show_progress(&bar, progress))
            .review_without_posting()
            .await;
        bar.finish_progress();
        Ok(report?)
    }

    /// The report of the findings that earlier reviews left open.
    pub async fn load_current_report(&self) -> Result<Report, Failure> {
        use firstpass_pull_request::{PullRequestSnapshot, PullRequestState, StepResults};
        let snapshot =
            PullRequestSnapshot::fetch(&*self.forge, &self.pull, &self.code, &self.settings)
                .await?;
        Ok(PullRequestState::new(&snapshot, &StepResults::default(), &self.settings).build_report())
    }

    pub async fn run_pending_steps(
        &self,
        context: &CommandContext,
        full: bool,
    ) -> Result<RunOutcome, Failure> {
        let bar = ProgressBar::new(!context.quiet);
        let run_outcome = self
            .create_step_runner(&|progress| show_progress(&bar, progress))
            .run_pending_steps(full)
            .await;
        bar.finish_progress();
        Ok(run_outcome?)
    }

    pub fn get_url(&self) -> String {
        self.forge.build_pull_url(&self.pull.id)
    }

    pub fn build_ci_report(&self) -> CiReport {
        create_ci_report(self.forge.host(), &self.pull)
    }

    /// Prints why publishing failed, if it did, and returns the exit status. Status 1 takes
    /// precedence over 3.
    pub fn report_exit_status(&self, report: &Report, published: &PublishOutcome) -> ExitCode {
        let status = compute_exit_status(&self.settings, report, self.checks_only);
        match published {
            PublishOutcome::Done => status,
            PublishOutcome::Stale => {
                streams::print_diagnostic(
                    MessageLevel::Warning,
                    get_messages(&self.settings).format_head_moved(),
                    None,
                );
                status
            }
            PublishOutcome::ReadOnly(error) | PublishOutcome::Failed(error) => {
                let message = format!("not everything was posted on {}: {error}", self.pull.id);
                let hint = error.hint().unwrap_or("run this again; nothing is posted twice");
                let failed = Failure::service(message).hint(hint).print_error();
                if status == ExitCode::SUCCESS { failed } else { status }
            }
        }
    }

    fn create_step_runner<'a>(
        &'a self,
        on_progress: firstpass_review::OnProgress<'a>,
    ) -> StepRunner<'a> {
        let Self { pull, code, settings, .. } = self;
        StepRunner {
            forge: &*self.forge,
            pull,
            code,
            settings,
            models: self.models.as_ref(),
            learned_lessons: None,
            linter_findings: &self.linter_findings,
            on_progress,
        }
    }
}

pub fn get_messages(settings: &Settings) -> MessageCatalog {
    MessageCatalog(Locale::from_code(&settings.review.language))
}
