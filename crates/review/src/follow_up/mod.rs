//! Operations after a review: locating and reassessing findings, and answering comments.

mod answer;
mod close;
mod code_selection;
mod focus;
mod locate;
mod prompts;
mod redaction;

pub use self::answer::answer_question;
pub use self::close::{CloserVerdict, EarlierFinding, FindingResolution, reassess_findings};
pub use self::focus::review_location;
pub use self::locate::locate_finding;
pub use self::redaction::redact_causes;
use crate::failure::{ModelFailure, ModelRole};
use crate::input::ReviewInput;
use crate::messages::ReviewMessages;
pub use crate::models::ModelResult;

fn describe_failure(input: &ReviewInput, failure: &ModelFailure) -> String {
    input
        .reader
        .mask_text(&ReviewMessages(input.locale()).describe_failure(ModelRole::Reviewer, failure))
}
