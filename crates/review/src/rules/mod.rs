//! Connects `firstpass_rules` to a review: the model calls that rules need, and their outcome.

mod ask;
mod translate;

use firstpass_rules::{Explanation, FileOutcome, MatchedRule, ReviewOutcome};

pub(crate) use self::ask::{evaluate_ask_conditions, has_unsafe_answer};
pub use self::translate::{Translation, UntranslatedText, translate_to_rules};
use crate::input::ReviewInput;
use crate::plan::{FileAction, Plan, SkipReason};

/// The team's rules that hold so far, and the built-in ones that narrowed the review.
pub fn list_matched_rules(input: &ReviewInput, plan: &Plan) -> Vec<MatchedRule> {
    firstpass_rules::list_matched_rules(
        &input.rule_input,
        &input.decision,
        &list_file_outcomes(plan),
    )
}

pub(crate) fn list_notes(input: &ReviewInput, plan: &Plan) -> Vec<String> {
    firstpass_rules::list_notes(&input.rule_input, &input.decision, &list_file_outcomes(plan))
}

/// The status of every rule, with secrets masked in the details of its conditions.
pub fn explain_review_rules(
    input: &ReviewInput,
    plan: &Plan,
    review_outcome: Option<&ReviewOutcome>,
) -> Explanation {
    let outcomes = list_file_outcomes(plan);
    let mut explanation = firstpass_rules::explain_rules(
        &input.rule_input,
        &input.decision,
        &outcomes,
        review_outcome,
    );
    for check in explanation.rules.iter_mut().flat_map(|rule| &mut rule.conditions) {
        check.detail = input.reader.mask_text(&check.detail);
    }
    explanation
}

fn list_file_outcomes(plan: &Plan) -> Vec<FileOutcome<'_>> {
    let outcomes = plan.files.iter().map(|file| FileOutcome {
        skipped_by: file.skipped_by.as_deref(),
        is_read: matches!(
            file.treatment,
            FileAction::Review(_) | FileAction::Unread(SkipReason::Unchanged)
        ),
        dimensions: file.get_dimensions(),
    });
    outcomes.collect()
}
