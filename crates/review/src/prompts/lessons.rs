//! The section of a prompt that holds a repository's lessons.

use firstpass_model::estimate_tokens;

use crate::input::ReviewInput;
use crate::lessons::{Lesson, render_example};

/// Empty if `lessons` is empty.
pub fn render_section(input: &ReviewInput, lessons: &[&Lesson]) -> String {
    if lessons.is_empty() {
        return String::new();
    }
    wrap_examples(input, &lessons.iter().copied().map(render_example).collect::<String>())
}

pub fn estimate_wrapper_tokens(input: &ReviewInput) -> u32 {
    estimate_tokens(&wrap_examples(input, "")) + 1
}

fn wrap_examples(input: &ReviewInput, examples: &str) -> String {
    format!("{}\n<lessons>\n{examples}</lessons>\n\n", input.prompts.get("lessons"))
}
