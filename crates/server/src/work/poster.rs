//! The `comment` and `summary` cards, and the fenced write that every card uses for the forge.

use firstpass_forge::PullId;
use firstpass_pull_request::{
    PendingWrite, PublishOutcome, PullRequestState, ReconcileAction, StepResults, WriteInterceptor,
    has_summary_for_commit, publish_results, render_missed_review_notice,
};
use firstpass_store::{Effect, Kind, NewPost, SupersedeScope};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::cards::Task;
use super::history;
use super::job::{Job, JobResult, LoadedPull, RUN_OPTIONS};
use crate::{Error, chat};

type WriteResult<T> = Result<T, firstpass_forge::Error>;

impl Job<'_> {
    pub async fn post_results(
        &self,
        loaded_pull: &LoadedPull,
        results: &StepResults,
    ) -> Result<JobResult, Error> {
        let (LoadedPull { snapshot, settings, .. }, forge) = (loaded_pull, self.forge);
        match publish_results(self, forge, snapshot, results, settings).await {
            PublishOutcome::Done => {}
            PublishOutcome::Stale => {
                return self
                    .supersede_and_resync(snapshot.pull.id.clone(), "the pull request has changed")
                    .await;
            }
            PublishOutcome::ReadOnly(error) | PublishOutcome::Failed(error) => {
                return Err(error.into());
            }
        }
        let pull_state = loaded_pull.build_state(results);
        let mut job_result = JobResult::done("posted");
        // An up-to-date summary is not rewritten, so its review state was not stored.
        let kept = history::load_review_state(&self.store, &self.pull).await?;
        if kept.is_none() && results.review.is_some() {
            job_result = job_result
                .with_effects([history::build_state_effect(self, pull_state.review_state.clone())]);
        }
        if pull_state.has_pending_steps(RUN_OPTIONS) {
            job_result = job_result.with_next_card(self.build_follow_up_card());
        }
        Ok(job_result.with_effects(self.build_post_publish_effects(&pull_state)))
    }

    /// The history, approval card and chat effects to apply once `pull_state` is published.
    pub fn build_post_publish_effects(&self, pull_state: &PullRequestState<'_>) -> Vec<Effect> {
        let mut effects = history::build_outcome_effects(self, &pull_state.review_state);
        effects.extend(self.build_lesson_recorder().learn_from_outcomes(pull_state));
        let supersede_approval = |note: &str| Effect::Supersede {
            pull: self.pull.clone(),
            scope: SupersedeScope::Kind(Kind::Approve),
            note: note.to_owned(),
        };
        effects.push(match pull_state.is_clean() {
            false => supersede_approval("the review is no longer clean"),
            true if self.config.no_approval.matches(&self.pull.repo) => {
                supersede_approval("the gate is disabled")
            }
            true => Effect::Ensure(self.build_card_factory().build_approval_card()),
        });
        let is_gated = matches!(effects.last(), Some(Effect::Ensure(_)));
        if pull_state.has_approval_despite_findings() {
            effects.push(Effect::Ensure(
                self.build_card_factory().build_triggered_withdrawal_card(&self.format_trigger()),
            ));
        }
        let host = self.forge.host();
        let approval = is_gated.then(|| pull_state.build_approval_notification(host));
        for notification in [pull_state.build_result_notification(host)].into_iter().chain(approval)
        {
            effects.extend(chat::build_notify_cards(
                notification,
                &self.pull,
                Some(&self.revision),
            ));
        }
        effects
    }

    pub async fn post_failure_notice(&self, id: &PullId, task: &Task) -> Result<JobResult, Error> {
        let (forge, head) = (self.forge, &self.revision.head);
        let (me, conversation) =
            (self.fetch_bot_user(id).await?, forge.get_conversation(id).await?);
        if matches!(task, Task::PostPublishFailureNotice)
            && has_summary_for_commit(&conversation, &me, head)
        {
            return Ok(JobResult::done("the summary was already posted"));
        }
        if let Some(body) =
            render_missed_review_notice(&conversation, &me, head, &self.config.settings)
        {
            self.execute_fenced_write("notice", forge.post_comment(id, &body)).await?;
        }
        Ok(JobResult::done("posted").with_next_card(self.build_follow_up_card()))
    }

    pub async fn fetch_bot_user(&self, id: &PullId) -> Result<firstpass_forge::User, Error> {
        let me = self.forge.get_current_user(&id.repository).await?;
        let hint = self.host.settings.format_token_hint();
        me.ok_or_else(|| Error::Failed(format!("there are no credentials to post with; {hint}")))
    }

    /// Renews the lease and times `write` out after half of it, so that it ends before any other
    /// node can post on this pull request.
    pub async fn execute_fenced_write<T>(
        &self,
        kind: &str,
        write: impl Future<Output = WriteResult<T>>,
    ) -> WriteResult<T> {
        let abandoned = |cause: String| firstpass_forge::Error::abandoned(cause);
        let _write_guard = self.write_lock.lock().await;
        let fenced = async {
            self.store
                .renew_card_lease(self.lease)
                .await
                .map_err(|it| abandoned(it.to_string()))?;
            write.await
        };
        let Ok(written) = timeout(self.config.get_lease_duration() / 2, fenced).await else {
            // The write may still be applied. Wait, so that this happens before the retry checks
            // for it.
            tracing::warn!(what = kind, "a forge write timed out");
            sleep(self.config.get_lease_duration() / 4).await;
            let on_timeout = "a forge write timed out (half of `server.lease_secs`)";
            return Err(abandoned(on_timeout.to_owned()));
        };
        let written = written?;
        tracing::info!(what = kind, "posted");
        let detail = json!({"commit": self.revision.head});
        let post = [Effect::Post(NewPost { pull: self.pull.clone(), kind: kind.into(), detail })];
        // Record the post even if the lease has since been lost.
        if self.store.record_effects(self.lease, &post).await.is_err()
            && let Err(error) = self.store.apply_effects(self.server.node(), &post).await
        {
            tracing::warn!("a post is missing from the history: {error}");
        }
        Ok(written)
    }
}

impl WriteInterceptor for Job<'_> {
    fn execute_write<'a>(
        &'a self,
        action: &'a ReconcileAction,
        write: PendingWrite<'a>,
    ) -> PendingWrite<'a> {
        Box::pin(async move {
            // Store the state first, so that the database is never behind the pull request.
            if let Some(review_state) = action.parse_review_state() {
                let kept = self
                    .store
                    .record_effects(self.lease, &[history::build_state_effect(self, review_state)])
                    .await;
                kept.map_err(firstpass_forge::Error::abandoned)?;
            }
            let kind = match action {
                ReconcileAction::PostReview { .. } => "review",
                ReconcileAction::WriteSummary { .. } => "summary",
                ReconcileAction::AddLabel(_) | ReconcileAction::RemoveLabel(_) => "label",
                ReconcileAction::RequestReviewers { .. } => "reviewers",
                ReconcileAction::SetStatus(_) => "status",
                ReconcileAction::Resolve(_) => "resolve",
                ReconcileAction::EditFinding { .. } => "edit",
                ReconcileAction::Reply { .. } => "reply",
            };
            self.execute_fenced_write(kind, write).await
        })
    }
}
