//! Allocates the model's context window and the review's token budget.

use firstpass_settings::{ModelSettings, Settings};
use firstpass_types::Effort;

use super::unit::DiffSize;
use crate::error::Error;
use crate::input::Limits;

pub const MAX_UNIT_LINES: u32 = 800;
const DEEP_PASSES: u32 = 3;
/// The window planned for when no model is set, so that `--plan` works without one.
const DEFAULT_WINDOW: u32 = 120_000;
const MIN_DIFF_TOKENS: u32 = 400;

/// The tokens that a prompt may take, leaving room for the answer.
pub fn get_prompt_token_limit(model: Option<&ModelSettings>) -> u32 {
    model.map_or(DEFAULT_WINDOW, |model| {
        model.context_tokens.saturating_sub(model.max_output_tokens)
    })
}

pub fn get_pass_count(limits: Limits) -> u32 {
    if limits.effort == Effort::Deep { DEEP_PASSES } else { 1 }
}

/// What one reviewing pass may spend. A fifth of the budget is kept for verification.
pub fn get_pass_token_budget(limits: Limits) -> u64 {
    limits.max_input_tokens / 5 * 4 / u64::from(get_pass_count(limits))
}

/// The maximum size of a unit's diff, after `overhead` tokens of instructions and a reserve for
/// related code.
pub fn compute_unit_limit(settings: &Settings, overhead: u32) -> Result<DiffSize, Error> {
    let free = get_prompt_token_limit(settings.model.as_ref()).saturating_sub(overhead);
    if free < MIN_DIFF_TOKENS {
        return Err(Error::from_settings_problem(
            format!(
                "the model's context window has no capacity for code after {overhead} \
                 tokens of instructions and output"
            ),
            "raise `model.context_tokens` (8192 is the least that works well) or lower `model.max_output_tokens`",
        ));
    }
    Ok(DiffSize { changed_lines: MAX_UNIT_LINES, tokens: free / 4 * 3 })
}

/// Scales `review.related_tokens` with the unit's changed lines, by a factor of 1 to 3.
pub fn compute_related_tokens(settings: &Settings, unit: DiffSize) -> u32 {
    let base = settings.review.related_tokens;
    (base.saturating_mul(unit.changed_lines + 140) / 200).clamp(base, base.saturating_mul(3))
}
