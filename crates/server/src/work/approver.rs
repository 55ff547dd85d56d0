//! The `approve` card, which the store lets run only after an operator's unblock.

use firstpass_forge::{ErrorKind, PullId, ReviewState};
use firstpass_pull_request::{ApprovalDecision, MessageCatalog, StepResults, UnblockedRevision};
use firstpass_store::RunEnd;
use firstpass_types::Locale;

use super::job::{Job, JobResult, LoadedPull};
use crate::Error;

impl Job<'_> {
    pub async fn approve_pull(&self, loaded_pull: &LoadedPull) -> Result<JobResult, Error> {
        let (forge, pull) = (self.forge, &loaded_pull.snapshot.pull);
        if self.config.no_approval.matches(&self.pull.repo) {
            return Ok(RunEnd::Superseded("the gate is disabled".into()).into());
        }
        let checks = forge.list_required_checks(pull).await?;
        let unblocked =
            UnblockedRevision { head: &self.revision.head, merge_base: &self.revision.merge_base };
        let decision =
            loaded_pull.build_state(&StepResults::default()).decide_approval(unblocked, &checks);
        match decision {
            ApprovalDecision::Hold(unmet) => Ok(RunEnd::Blocked(unmet.join("; ")).into()),
            ApprovalDecision::Moved => {
                self.supersede_and_resync(pull.id.clone(), "the pull request has changed").await
            }
            ApprovalDecision::AlreadyApproved => Ok(JobResult::done("it was approved already")),
            ApprovalDecision::Approve => {
                let body = MessageCatalog(Locale::from_code(&loaded_pull.settings.review.language))
                    .format_approved(unblocked.head);
                self.execute_fenced_write(
                    "approval",
                    forge.approve_commit(&pull.id, unblocked.head, &body),
                )
                .await?;
                Ok(JobResult::done("approved"))
            }
        }
    }

    /// Withdraws the bot's approvals, except one that this revision's `approve` card made.
    pub async fn withdraw_approvals(&self, id: &PullId) -> Result<JobResult, Error> {
        let (forge, me) = (self.forge, self.fetch_bot_user(id).await?);
        let message = MessageCatalog(Locale::from_code(&self.config.settings.review.language))
            .format_approval_withdrawn();
        // With another merge base the same commit is another revision, which needs its own
        // approval.
        let gate = self
            .store
            .find_card_by_key(&self.build_card_factory().build_approval_card().to_key())
            .await?;
        let approved = gate.filter(|gate| gate.runs > 0).and_then(|gate| gate.head);
        for review in forge.get_conversation(id).await?.reviews {
            let is_bot_approval =
                review.state == ReviewState::Approved && review.author.is_same_account(&me);
            if !is_bot_approval || approved.is_some() && review.commit == approved {
                continue;
            }
            match self
                .execute_fenced_write("withdrawal", forge.withdraw_approval(id, review.id, message))
                .await
            {
                Err(error) if matches!(error.kind(), ErrorKind::Forbidden | ErrorKind::Refused) => {
                    tracing::warn!("an earlier approval stays: {error}");
                    return Ok(JobResult::done("the forge does not let the approval be withdrawn"));
                }
                result => result?,
            }
        }
        Ok(JobResult::done("no earlier approval is active"))
    }
}
