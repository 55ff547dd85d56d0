//! The plain values that rules are evaluated against.

use std::sync::Arc;

use firstpass_settings::Settings;
use firstpass_types::Category;

use crate::facts::ChangeFacts;

/// The rules, and everything that their conditions can test except a model's answers.
pub struct RuleInput {
    pub settings: Arc<Settings>,
    /// In the order of the change. A decision refers to files by their index here.
    pub files: Vec<ChangedFile>,
    pub facts: ChangeFacts,
    /// The changed lines of the included files.
    pub line_count: usize,
    /// Whole files are reviewed, so only rules about individual files apply.
    pub is_scan: bool,
    /// A person requested the review, so no rule may leave it incomplete.
    pub is_requested: bool,
}

pub struct ChangedFile {
    /// Its path, then its path before a rename or else its path again.
    pub paths: [String; 2],
    /// Its kind, as `file_kinds` names it.
    pub kind: &'static str,
    /// False if `review.include` or `review.exclude` leaves it out.
    pub is_included: bool,
    /// It is included, and has content that a model could read.
    pub is_readable: bool,
    /// It is included, and classified as generated or vendored.
    pub is_generated_or_vendored: bool,
    /// One of `paths` configures later reviews or builds.
    pub is_review_configuration: bool,
}

/// What the plan of a review does with one [`ChangedFile`].
pub struct FileOutcome<'a> {
    /// The name of the rule that skips it.
    pub skipped_by: Option<&'a str>,
    /// A model reads it in this review, or read the same content in an earlier one.
    pub is_read: bool,
    pub dimensions: &'a [Category],
}
