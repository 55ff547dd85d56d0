//! The review pipeline, from a change to a report.
//!
//! [`prepare_review`] turns a [`ReviewRequest`] into an immutable [`ReviewInput`] and a plan, and
//! [`run_review`] takes them through the stages to a report.

mod candidate;
mod context;
mod draft;
mod error;
mod failure;
#[cfg(test)]
mod fixtures;
pub mod follow_up;
mod formatting;
mod input;
pub mod lessons;
mod messages;
mod models;
mod parallel;
mod pipeline;
pub mod plan;
mod progress;
mod prompts;
pub mod reply;
mod retention;
pub mod rules;
pub mod scan;
mod stages;
mod text;
mod tools;
#[rustfmt::skip]
mod v1;

pub use draft::ReviewDraft;
pub use error::Error;
pub use firstpass_checks::CHECK_NAMES;
pub use firstpass_tools::findings::LinterFinding;
pub use input::classify::kind::GUIDELINE_NAMES;
pub use input::pull_request::{DiscussionComment, LinkedIssue, PullRequestContext, RepositoryRef};
pub use input::{FileKind, Limits, LoadedChange, ReviewInput, ReviewRequest, ReviewScope};
pub use messages::ReviewMessages;
pub use models::{ModelCall, ModelCallHooks, Models};
pub use parallel::run_blocking;
pub use pipeline::{
    PlanPurpose, PreparedReview, draft_findings, prepare_review, run_review, verify_findings,
};
pub use progress::{OnProgress, Progress};
pub use stages::checks::messages::fingerprint_instructions;
pub use stages::plan::preview;
