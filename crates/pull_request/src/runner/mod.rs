//! Runs the steps that need code and a model. None of them writes to the forge.

mod remarks;
mod review;

use std::sync::Arc;

use firstpass_forge::{Forge, Pull, PullRequestSource};
use firstpass_report::{Report, Usage};
use firstpass_review::follow_up::{self, EarlierFinding, ModelResult};
use firstpass_review::lessons::StoredLessons;
use firstpass_review::{
    DiscussionComment, LinkedIssue, LinterFinding, Models, OnProgress, PullRequestContext,
    ReviewInput, ReviewRequest, run_blocking,
};
use firstpass_rules::ChangeFacts;
use firstpass_settings::Settings;

pub use self::review::DraftOutcome;
use crate::error::Error;
use crate::publish::{DirectWriter, PublishOutcome, publish_results};
use crate::rules::build_rule_facts;
use crate::skip::ReviewSkipReason;
use crate::snapshot::PullRequestSnapshot;
use crate::state::{PullRequestState, RunOptions, Step};
use crate::stored::receipts::MessageId;
use crate::stored::results::{RecheckResult, RequestAnswer, StepResults};
use crate::stored::review_state::{ReviewState, TrackedFinding};

/// The dependencies for running steps on one head commit of a pull request.
#[derive(Clone, Copy)]
pub struct StepRunner<'a> {
    pub forge: &'a dyn Forge,
    pub pull: &'a Pull,
    pub code: &'a PullRequestSource,
    /// Includes the base branch's settings file.
    pub settings: &'a Settings,
    pub models: Option<&'a Models>,
    /// The lessons in a server's database, in addition to the repository's lessons file.
    pub learned_lessons: Option<&'a StoredLessons>,
    /// The findings that `--findings` supplies.
    pub linter_findings: &'a [LinterFinding],
    pub on_progress: OnProgress<'a>,
}

/// The outcome of a run.
pub struct RunOutcome {
    pub report: Report,
    pub skipped: Option<ReviewSkipReason>,
    pub published: PublishOutcome,
    /// Whether this run made a review, and not only a follow-up.
    pub has_reviewed: bool,
    pub ledger: ReviewState,
}

impl StepRunner<'_> {
    /// Runs all pending steps in sequence, then publishes.
    pub async fn run_pending_steps(self, full: bool) -> Result<RunOutcome, Error> {
        let snapshot =
            PullRequestSnapshot::fetch(self.forge, self.pull, self.code, self.settings).await?;
        let run_options = RunOptions { has_model: self.models.is_some(), full };
        let mut results = StepResults::default();
        let select_step = |pull_state: &PullRequestState<'_>| {
            let step = pull_state.select_next_step(run_options);
            tracing::info!(pull = %self.pull.id, ?step, "next step");
            step
        };
        self.run_steps(&snapshot, &mut results, select_step).await?;
        let published =
            publish_results(&DirectWriter, self.forge, &snapshot, &results, self.settings).await;
        let pull_state = PullRequestState::new(&snapshot, &results, self.settings);
        if pull_state.has_new_result() && matches!(published, PublishOutcome::Done) {
            pull_state.build_result_notification(self.forge.host()).send_with_retry().await;
        }
        Ok(RunOutcome {
            report: pull_state.build_report(),
            skipped: pull_state.get_skip_reason(),
            published,
            has_reviewed: results.review.is_some(),
            ledger: pull_state.review_state,
        })
    }

    /// Runs each step that `select_step` returns and adds its result to `results`, until it
    /// returns [`Step::Publish`].
    pub async fn run_steps(
        self,
        snapshot: &PullRequestSnapshot,
        results: &mut StepResults,
        select_step: impl Fn(&PullRequestState<'_>) -> Step,
    ) -> Result<(), Error> {
        loop {
            let pull_state = PullRequestState::new(snapshot, results, self.settings);
            match select_step(&pull_state) {
                Step::Review { full } => {
                    results.review = Some(self.run_review(&pull_state, full).await?)
                }
                Step::FollowUp => {
                    results.follow_up = Some(self.recheck_findings(&pull_state).await?)
                }
                Step::Answer(id) => {
                    let answer = self.answer_request(&pull_state, id).await?;
                    results.answers.push((id, answer));
                }
                Step::Publish => return Ok(()),
            }
        }
    }

    async fn recheck_findings(
        self,
        pull_state: &PullRequestState<'_>,
    ) -> Result<ModelResult<Vec<RecheckResult>>, Error> {
        let Some(models) = self.models else { return Ok(wrap_without_usage(Vec::new())) };
        // Closing the last finding would give LGTM, which the diff alone does not support.
        if self.code.is_diff_only() {
            let cause = pull_state.get_catalog().describe_git_failure().to_owned();
            return Ok(ModelResult { result: Err(cause), usage: Usage::default() });
        }
        // Files that this run's review skipped as unchanged are the least likely to contain a fix.
        let unchanged = pull_state.results.review.as_ref().map(|it| it.unchanged.clone());
        let context = PullRequestContext {
            unchanged: unchanged.unwrap_or_default(),
            ..PullRequestContext::default()
        };
        let input = self.load_input(context).await?;
        let records = pull_state.list_findings_to_recheck();
        let earlier = records.iter().map(|record| EarlierFinding {
            finding: record.finding.clone(),
            replies: pull_state
                .list_authorized_replies(record)
                .map(remarks::convert_comment)
                .collect(),
        });
        let ModelResult { result, usage } =
            follow_up::reassess_findings(&input, models, &earlier.collect::<Vec<_>>()).await;
        let ruling = |(record, judgement): (&&TrackedFinding, _)| {
            pull_state.build_recheck_result(record, judgement)
        };
        Ok(ModelResult {
            result: result.map(|all| records.iter().zip(all).map(ruling).collect()),
            usage,
        })
    }

    async fn answer_request(
        self,
        pull_state: &PullRequestState<'_>,
        id: MessageId,
    ) -> Result<ModelResult<RequestAnswer>, Error> {
        let Some(models) = self.models else {
            return Ok(wrap_without_usage(RequestAnswer::NoModel));
        };
        let Some(request) = pull_state.authorized_requests.iter().find(|request| request.id == id)
        else {
            return Ok(wrap_without_usage(RequestAnswer::NoCode));
        };
        let input = self.load_input(self.fetch_context(Vec::new()).await?).await?;
        let discussion = remarks::collect_discussion(request);
        let location = request.thread.map(|thread| remarks::convert_anchor(&thread.anchor));
        let Some(location) = location.as_ref().filter(|_| request.command().is_none()) else {
            let ModelResult { result, usage } =
                follow_up::answer_question(&input, models, &discussion, location.as_ref()).await;
            return Ok(ModelResult { result: result.map(RequestAnswer::Text), usage });
        };
        let Some(report) = follow_up::review_location(&input, models, location, &discussion).await
        else {
            return Ok(wrap_without_usage(RequestAnswer::NoCode));
        };
        let usage = report.usage.clone();
        let failure = report.failures.first().cloned();
        Ok(ModelResult {
            result: failure.map_or(Ok(RequestAnswer::Focused(Box::new(report))), Err),
            usage,
        })
    }

    /// Loads the review input for a follow-up call, which needs no plan.
    async fn load_input(self, context: PullRequestContext) -> Result<Arc<ReviewInput>, Error> {
        let request = self.build_request(context);
        Ok(run_blocking(move || ReviewInput::load(request)).await?)
    }

    pub fn build_request(self, context: PullRequestContext) -> ReviewRequest {
        let facts = ChangeFacts { dialect: Some(self.forge.kind()), ..build_rule_facts(self.pull) };
        ReviewRequest {
            base_snapshot: self.code.base.clone(),
            background: PullRequestContext { facts, ..context },
            linter_findings: self.linter_findings.into(),
            ..ReviewRequest::new(self.code.source.clone(), self.settings)
        }
    }

    async fn fetch_context(
        self,
        existing_comments: Vec<DiscussionComment>,
    ) -> Result<PullRequestContext, Error> {
        let issues = match self.models {
            Some(_) => self.forge.list_linked_issues(self.pull).await?,
            None => Vec::new(),
        };
        let issues = issues.into_iter().map(|it| LinkedIssue {
            number: it.number,
            title: it.title,
            body: it.body,
        });
        let commit_messages = self.code.history.messages.clone();
        let repository_ref = firstpass_review::RepositoryRef {
            host: self.forge.host().to_owned(),
            repository: self.pull.id.repository.clone(),
            is_fork: self.pull.is_fork,
        };
        Ok(PullRequestContext {
            home: Some(repository_ref),
            commit_messages,
            issues: issues.collect(),
            raised: existing_comments,
            taught: self.learned_lessons.cloned().unwrap_or_default(),
            ..PullRequestContext::default()
        })
    }
}

fn wrap_without_usage<T>(value: T) -> ModelResult<T> {
    ModelResult { result: Ok(value), usage: Usage::default() }
}
