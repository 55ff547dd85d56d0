//! Evaluates rules against the facts of a change. It does no I/O and calls no model.
//!
//! `conditions` determines which rules hold for a [`RuleInput`], `decision` combines their effects,
//! and `outcome` reports what those effects did to a review.

mod codeowners;
mod conditions;
mod decision;
mod explain;
mod facts;
mod input;
mod messages;
mod outcome;
#[rustfmt::skip]
mod v1;

pub use codeowners::{CODEOWNERS_PATHS, CodeOwners};
pub use conditions::ConditionResult;
pub use decision::{ModelAnswers, RuleDecision, TriggeredRule};
pub use explain::{Explanation, RuleExplanation, RuleStatus, explain_rules};
pub use facts::ChangeFacts;
pub use input::{ChangedFile, FileOutcome, RuleInput};
pub use messages::RuleMessages;
pub use outcome::{MatchedRule, ReviewOutcome, list_matched_rules, list_notes, record_fired_rules};
