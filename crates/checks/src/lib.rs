//! Checks that need no model, and the masking of secrets. Nothing here does I/O.

mod conflict;
mod hit;
mod instruction;
mod invisible;
mod leak;
mod lock;
mod path_classification;
mod secrets;
mod side_view;
mod structural;

use firstpass_change::{Content, FileDiff, LineKind};
use firstpass_types::Locale;

pub use hit::{CHECK_NAMES, CheckHit, SETTINGS_CHECK};
pub use instruction::{check_message, is_instruction_file};
pub use secrets::{MASK, RuleError, SecretScanner};
pub use structural::{StructuralRuleDescription, describe_structural_rule};

/// Runs every check on the added lines of an unmasked diff.
///
/// `old` and `new` are the file's whole texts, where they are known.
pub fn check_file(
    secrets: &SecretScanner,
    file: &FileDiff,
    old: Option<&str>,
    new: Option<&str>,
    locale: Locale,
) -> Vec<CheckHit> {
    if file.content != Content::Text || file.count_lines(LineKind::Added) == 0 {
        return Vec::new();
    }
    let mut hits: Vec<CheckHit> = [
        leak::check_secrets(secrets, file, old, new, locale),
        conflict::check_conflict_markers(file, new, locale),
        invisible::check_invisible_characters(file, locale),
        instruction::check_reviewer_instructions(file, locale),
        lock::check_lock_sources(secrets, file, old, new, locale),
    ]
    .into_iter()
    .flat_map(|hits| hit::limit_hits(hits, locale))
    .collect();
    hits.sort_by_key(|hit| hit.start_line);
    hits
}
