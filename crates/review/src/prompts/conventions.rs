//! Renders the rules' guidance and conventions for the reviewer and the verifier.

use std::fmt::Write as _;

use firstpass_rules::TriggeredRule;

use crate::candidate::Candidate;
use crate::input::ReviewInput;
use crate::text::quote_text;

const REVIEWER_HEADING: &str = "The team's conventions. Report each breach in the changed lines as a \
    finding, even if nothing breaks, and begin its title with the convention's name in brackets.";
const VERIFIER_HEADING: &str = "The team's conventions. A claim whose title begins with a name in \
    brackets says that the change breaches that one: confirm it if it does, even if nothing breaks.";
const GUIDANCE: &str = "The team's guidance. It does not change your reply's format.";

/// Empty if no guidance or convention applies to the files that `is_shown` accepts.
pub fn render_for_reviewer(input: &ReviewInput, is_shown: impl Fn(usize) -> bool) -> String {
    render_sections(input, REVIEWER_HEADING, &is_shown)
}

pub fn render_for_verifier(input: &ReviewInput, claims: &[&Candidate]) -> String {
    let files: Vec<usize> =
        claims.iter().filter_map(|it| input.find_file_index(&it.finding.path)).collect();
    render_sections(input, VERIFIER_HEADING, &|file| files.contains(&file))
}

fn render_sections(
    input: &ReviewInput,
    about_conventions: &str,
    is_shown: &dyn Fn(usize) -> bool,
) -> String {
    let (mut guidance, mut conventions) = (String::new(), String::new());
    for triggered_rule in &input.decision.firings {
        let TriggeredRule { name, then, selectors, touched, .. } = triggered_rule;
        if !touched.iter().any(|&file| is_shown(file)) {
            continue;
        }
        let scope_label =
            if selectors.is_empty() { "all files".to_owned() } else { selectors.join(", ") };
        if let Some(text) = &then.guidance {
            let _ = write!(guidance, "For {scope_label}:\n{}", quote_text(text));
        }
        if let Some(text) = &then.convention {
            let _ = write!(conventions, "[{name}], for {scope_label}:\n{}", quote_text(text));
        }
    }
    let filled = [(GUIDANCE, guidance), (about_conventions, conventions)].into_iter();
    let filled = filled.filter(|(_, text)| !text.is_empty());
    filled
        .map(|(heading, text)| format!("{heading}\n{}\n", input.reader.mask_text(&text)))
        .collect()
}
