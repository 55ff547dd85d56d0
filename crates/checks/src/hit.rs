//! The result of a check.

use std::cmp::Reverse;

use firstpass_messages::translate;
use firstpass_types::REVIEWER_INSTRUCTION;
use firstpass_types::{Category, Locale, Severity};

pub(crate) const SECRET: &str = "secret";
pub(crate) const CONFLICT_MARKER: &str = "conflict-marker";
pub(crate) const INVISIBLE_CHARACTER: &str = "invisible-character";
pub(crate) const LOCK_SOURCE: &str = "lock-source";
/// This check needs no diff, so the review pipeline runs it directly.
pub const SETTINGS_CHECK: &str = "settings";

pub const CHECK_NAMES: &[&str] = &[
    SECRET,
    CONFLICT_MARKER,
    INVISIBLE_CHARACTER,
    LOCK_SOURCE,
    REVIEWER_INSTRUCTION,
    SETTINGS_CHECK,
];

const MAX_HITS_PER_CHECK: usize = 10;

/// A problem on new-side lines. Its text never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckHit {
    /// One of [`CHECK_NAMES`].
    pub check: &'static str,
    pub start_line: u32,
    pub end_line: u32,
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub explanation: String,
    pub fix: String,
}

/// Keeps the `MAX_HITS_PER_CHECK` most severe hits, and appends the omitted count to the last.
pub(crate) fn limit_hits(mut hits: Vec<CheckHit>, locale: Locale) -> Vec<CheckHit> {
    let more = hits.len().saturating_sub(MAX_HITS_PER_CHECK);
    hits.sort_by_key(|hit| (Reverse(hit.severity), hit.start_line));
    hits.truncate(MAX_HITS_PER_CHECK);
    if let Some(last) = hits.last_mut().filter(|_| more > 0) {
        last.explanation += &translate!(locale, "checks.omitted_hits", more);
    }
    hits
}
