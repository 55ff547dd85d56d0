//! The `review` and `verify` cards.

use firstpass_pull_request::{CompletedReview, DraftOutcome, DraftedReview, Step, StepResults};
use firstpass_report::Coverage;
use firstpass_store::{Effect, Kind, RunEnd};

use super::cards::Task;
use super::history;
use super::job::{Job, JobResult, LoadedPull, RUN_OPTIONS};
use crate::Error;

impl Job<'_> {
    pub async fn run_review(&self, loaded_pull: &LoadedPull) -> Result<JobResult, Error> {
        let empty_results = StepResults::default();
        let pull_state = loaded_pull.build_state(&empty_results);
        let Step::Review { full } = pull_state.select_next_step(RUN_OPTIONS) else {
            let reason = match pull_state.get_skip_reason() {
                Some(_) => pull_state.build_report().summary.clone(),
                None => "This change has had its review.".to_owned(),
            };
            tracing::info!(reason, "review skipped");
            // An event that ends the skip may have arrived meanwhile and deferred to this card.
            let next =
                self.build_next_card(Kind::FollowUp, Task::FollowUp { commands_only: false });
            return Ok(JobResult::done(&reason).with_next_card(next));
        };
        let models = match self.connect_models(&loaded_pull.settings).await? {
            Ok(models) => models,
            Err(wait) => return Ok(wait.into()),
        };
        match self.build_step_runner(loaded_pull, &models).draft_review(&pull_state, full).await? {
            DraftOutcome::Finished(reviewed) => self.complete_review(loaded_pull, *reviewed).await,
            DraftOutcome::Unverified(drafted) => {
                let verify = self.build_next_card(Kind::Verify, Task::Verify(drafted));
                Ok(JobResult::done("drafted")
                    .with_next_card(self.build_card_factory().attach_failure_notice(verify)))
            }
        }
    }

    pub async fn run_verification(
        &self,
        loaded_pull: &LoadedPull,
        drafted: DraftedReview,
    ) -> Result<JobResult, Error> {
        let models = match self.connect_models(&loaded_pull.settings).await? {
            Ok(models) => models,
            Err(wait) => return Ok(wait.into()),
        };
        let empty_results = StepResults::default();
        let reviewed = self
            .build_step_runner(loaded_pull, &models)
            .verify_draft(&loaded_pull.build_state(&empty_results), drafted)
            .await?;
        self.complete_review(loaded_pull, reviewed).await
    }

    async fn complete_review(
        &self,
        loaded_pull: &LoadedPull,
        reviewed: CompletedReview,
    ) -> Result<JobResult, Error> {
        let failure =
            reviewed.failed.then(|| self.config.mask(&reviewed.report.failures.join("; ")));
        // If every file was reviewed, only a tool failed: post the findings after one retry round.
        let is_all_read = reviewed.report.files.iter().all(|it| it.status != Coverage::Failed);
        let has_findings = is_all_read && !reviewed.report.findings.is_empty();
        let gives_up = self.is_last_try() || has_findings && self.is_last_try_of_round();
        if let Some(cause) = failure.clone().filter(|_| !gives_up) {
            return Ok(RunEnd::Failed(cause).into());
        }
        let is_shadow = self.is_shadow();
        let results = StepResults { review: Some(reviewed), ..StepResults::default() };
        let record = history::build_review_effect(
            self,
            &loaded_pull.build_state(&results).build_report(),
            is_shadow,
        );
        let Some(cause) = failure else {
            let job_result = JobResult::done("reviewed").with_effects([record]);
            return Ok(match loaded_pull.build_state(&results).select_next_step(RUN_OPTIONS) {
                _ if is_shadow => job_result,
                Step::FollowUp => job_result.with_next_card(
                    self.build_card_factory().build_recheck_card(&self.format_trigger(), results),
                ),
                _ => job_result.with_next_card(self.build_publish_card(loaded_pull, results)),
            });
        };
        // Post the confirmed findings in a summary that lists the unreviewed files. It uses the
        // failure notice's key, so that the card's failure does not post that notice too.
        let partial =
            self.build_card_factory().build_failure_notice_card(Task::Publish(Box::new(results)));
        self.store.record_effects(self.lease, &[record, Effect::Ensure(partial)]).await?;
        Ok(RunEnd::GaveUp(cause).into())
    }
}
