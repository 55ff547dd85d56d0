//! The pull request workflow: publishing, follow-ups and commands.
//!
//! [`PullRequestSnapshot`] is the state fetched from the forge and [`StepResults`] the output of a
//! run; both are plain values. From the two, a [`PullRequestState`] selects the next [`Step`] and
//! finally plans the pending [`Action`]s. A [`StepRunner`] runs the steps, and [`publish_results`]
//! executes the actions.
//!
//! Imports go one way: `stored`, `snapshot`, `state`, `text`, `reconcile`, `publish`, `runner`.

mod connect;
mod error;
mod fetch;
mod messages;
mod notification;
mod publish;
mod reconcile;
mod rules;
mod runner;
mod skip;
mod snapshot;
mod state;
mod stored;
#[cfg(test)]
mod tests;
mod text;

pub use connect::{ForgeHost, get_mirrors_directory};
pub use error::Error;
pub use fetch::{fetch_settings_file, read_settings_file};
pub use messages::MessageCatalog;
pub use notification::{Notification, send_message};
pub use publish::{PendingWrite, PublishOutcome, WriteInterceptor, publish_results};
pub use reconcile::ReconcileAction;
pub use runner::{DraftOutcome, RunOutcome, StepRunner};
pub use skip::ReviewSkipReason;
pub use snapshot::PullRequestSnapshot;
pub use snapshot::command::Command;
pub use state::approve::{ApprovalCondition, ApprovalDecision, UnblockedRevision};
pub use state::lessons::{Feedback, FeedbackSource};
pub use state::{PullRequestState, RunOptions, Step};
pub use stored::marker;
pub use stored::receipts::MessageId;
pub use stored::results::{
    CompletedReview, DraftedReview, RecheckResult, RequestAnswer, StepResults,
};
pub use stored::review_state::{FindingBasis, FindingState, ReviewState, TrackedFinding};
pub use text::notice::{has_summary_for_commit, render_missed_review_notice};
