//! Card payloads, and the constructors of each card's successors.
//!
//! ```text
//! review → verify → comment or summary → approve
//!    ↑                 ↑   ↓
//!    └──────────── follow_up
//! ```

use firstpass_pull_request::{DraftedReview, StepResults};
use firstpass_store::{
    Card, CardFilter, Kind, NewCard, Page, PullRequestKey, Revision, State, Store,
};
use serde_json::json;

use crate::Error;

const WITHDRAW_SUFFIX: &str = "withdraw";
const RECHECK_SUFFIX: &str = "judge";

/// Contains no user-written text that the review has not masked.
pub struct CardPayload {
    /// The delivery that triggered the work, to correlate logs across cards.
    pub delivery: String,
    pub task: Task,
}

pub enum Task {
    Review,
    Verify(Box<DraftedReview>),
    /// Runs the pending steps. With `commands_only`, starts a review only for a `review` command.
    FollowUp {
        commands_only: bool,
    },
    /// Rechecks earlier findings against a review that is not posted yet.
    Recheck(Box<StepResults>),
    Publish(Box<StepResults>),
    /// Posts a notice that the review failed.
    PostFailureNotice,
    /// Like `PostFailureNotice`, after a failed publish. Skipped if the summary was posted.
    PostPublishFailureNotice,
    Withdraw,
    Approve,
}

/// Builds the cards of one revision.
#[derive(Clone, Copy)]
pub struct CardFactory<'a> {
    pub pull: &'a PullRequestKey,
    pub revision: &'a Revision,
    pub delivery: &'a str,
}

impl CardFactory<'_> {
    fn build_base_card(self, kind: Kind, task: Task) -> NewCard {
        let payload = CardPayload { delivery: self.delivery.to_owned(), task };
        NewCard::new(kind, self.pull, self.revision).payload(json!(payload))
    }

    pub fn build_card(self, kind: Kind, trigger: String, task: Task) -> NewCard {
        self.build_base_card(kind, task).trigger(trigger)
    }

    /// With `trigger = None`, this is the default review of the revision.
    pub fn build_review_card(self, trigger: Option<String>) -> NewCard {
        self.attach_failure_notice(NewCard {
            trigger,
            ..self.build_base_card(Kind::Review, Task::Review)
        })
    }

    pub fn attach_failure_notice(self, card: NewCard) -> NewCard {
        card.on_failure(self.build_failure_notice_card(Task::PostFailureNotice))
    }

    /// The key is unique per revision, so at most one notice is posted.
    pub fn build_failure_notice_card(self, task: Task) -> NewCard {
        self.build_card(Kind::Comment, "failure".to_owned(), task)
    }

    pub fn build_recheck_card(self, trigger: &str, results: StepResults) -> NewCard {
        let task = Task::Recheck(Box::new(results));
        self.attach_failure_notice(self.build_card(
            Kind::FollowUp,
            format!("{trigger}-{RECHECK_SUFFIX}"),
            task,
        ))
    }

    pub fn build_withdrawal_card(self) -> NewCard {
        self.build_card(Kind::Comment, WITHDRAW_SUFFIX.to_owned(), Task::Withdraw)
    }

    /// For a finding that was reported after this revision was approved.
    pub fn build_triggered_withdrawal_card(self, trigger: &str) -> NewCard {
        self.build_card(Kind::Comment, format!("{trigger}-{WITHDRAW_SUFFIX}"), Task::Withdraw)
    }

    pub fn build_approval_card(self) -> NewCard {
        self.build_base_card(Kind::Approve, Task::Approve)
    }
}

/// The cards of a pull request that are neither archived nor superseded.
pub struct ActiveCards(pub Vec<Card>);

impl ActiveCards {
    pub async fn load_cards(store: &Store, pull: &PullRequestKey) -> Result<Self, Error> {
        let filter = CardFilter {
            repo: Some(pull.repo.clone()),
            number: Some(pull.number),
            superseded: Some(false),
            archived: Some(false),
            ..CardFilter::default()
        };
        Ok(Self(store.list_cards(&filter, Page { cursor: None, limit: 500 }).await?.items))
    }

    /// Whether a card is in progress that will check for pending steps when it ends.
    pub fn has_work_in_progress(&self) -> bool {
        self.iter_pipeline_cards()
            .any(|it| matches!(it.state, State::Ready | State::Running | State::Waiting))
    }

    /// A failed review waits for an operator or a command; otherwise every event would retry it.
    pub fn has_failed_review(&self) -> bool {
        self.iter_pipeline_cards().any(|card| card.state == State::Failed)
    }

    /// The cards on the path from a review to its publication.
    fn iter_pipeline_cards(&self) -> impl Iterator<Item = &Card> {
        self.0.iter().filter(|card| match card.kind {
            Kind::Review | Kind::Verify | Kind::Summary => true,
            Kind::Comment => !card.key.ends_with(WITHDRAW_SUFFIX),
            Kind::FollowUp => card.key.ends_with(RECHECK_SUFFIX),
            Kind::Root | Kind::Approve | Kind::Notify => false,
        })
    }
}
