//! The `follow_up` card: runs the pending steps after a comment, a push or a tick.

use firstpass_forge::CommentId;
use firstpass_pull_request::{MessageId, PullRequestState, Step, StepResults};
use firstpass_store::{NewCard, RunEnd};

use super::job::{Job, JobResult, LoadedPull, RUN_OPTIONS};
use crate::Error;

impl Job<'_> {
    pub async fn run_follow_up(
        &self,
        loaded_pull: &LoadedPull,
        commands_only: bool,
    ) -> Result<JobResult, Error> {
        let empty_results = StepResults::default();
        let pull_state = loaded_pull.build_state(&empty_results);
        let job_result = match self.find_review_to_start(&pull_state, commands_only).await? {
            Some(review) => JobResult::done("a review is due").with_next_card(review),
            None if self.is_shadow() => JobResult::done("no review is due"),
            None => self.run_non_review_steps(loaded_pull, StepResults::default()).await?,
        };
        // Reactions send no event of their own.
        Ok(job_result.with_effects(
            self.build_lesson_recorder().learn_from_reactions(self.forge, &pull_state).await,
        ))
    }

    /// Runs every pending step that needs a model, except a review.
    pub async fn run_non_review_steps(
        &self,
        loaded_pull: &LoadedPull,
        mut results: StepResults,
    ) -> Result<JobResult, Error> {
        let select_step =
            |pull_state: &PullRequestState<'_>| pull_state.select_non_review_step(RUN_OPTIONS);
        if select_step(&loaded_pull.build_state(&results)) != Step::Publish {
            let models = match self.connect_models(&loaded_pull.settings).await? {
                Ok(models) => models,
                Err(wait) => return Ok(wait.into()),
            };
            self.build_step_runner(loaded_pull, &models)
                .run_steps(&loaded_pull.snapshot, &mut results, select_step)
                .await?;
        }

        let cause = self.config.mask(&results.collect_failures().join("; "));
        let job_result = match cause.is_empty() {
            true => JobResult::done("followed up"),
            // Publish the finished review anyway. The failed steps are retried after it is posted.
            false if results.review.is_some() => {
                results = StepResults { review: results.review, ..StepResults::default() };
                JobResult::done(&format!("the review continues without the follow-up: {cause}"))
            }
            false if self.is_last_try() => RunEnd::GaveUp(cause).into(),
            false => return Ok(RunEnd::Failed(cause).into()),
        };
        let pull_state = loaded_pull.build_state(&results);
        if results.review.is_none() && pull_state.plan_actions(self.forge).is_empty() {
            return Ok(job_result.with_effects(self.build_post_publish_effects(&pull_state)));
        }
        Ok(job_result.with_next_card(self.build_publish_card(loaded_pull, results)))
    }

    async fn find_review_to_start(
        &self,
        pull_state: &PullRequestState<'_>,
        commands_only: bool,
    ) -> Result<Option<NewCard>, Error> {
        if !matches!(pull_state.select_next_step(RUN_OPTIONS), Step::Review { .. }) {
            return Ok(None);
        }
        // The push event may still arrive. Use the default key, so that it creates no duplicate
        // card.
        let default_review = self.build_card_factory().build_review_card(None);
        let is_required = !commands_only || pull_state.find_review_command().is_some();
        if self.store.find_card_by_key(&default_review.to_key()).await?.is_none() {
            return Ok(is_required.then_some(default_review));
        }
        if self.load_active_cards().await?.has_work_in_progress() {
            return Ok(Some(default_review));
        }
        let Some(command) = pull_state.find_review_command() else {
            let may_start = !commands_only && !self.load_active_cards().await?.has_failed_review();
            return Ok(may_start.then(|| {
                self.build_card_factory().build_review_card(Some(self.format_trigger()))
            }));
        };
        // A command gets one card, however often it is seen.
        let review = self.build_card_factory().build_review_card(Some(match command {
            MessageId::Comment(CommentId::General(id)) => format!("comment-{id}"),
            MessageId::Comment(CommentId::Inline(id)) => format!("reply-{id}"),
            MessageId::Review(id) => format!("review-{id}"),
        }));
        Ok(self.store.find_card_by_key(&review.to_key()).await?.is_none().then_some(review))
    }
}
