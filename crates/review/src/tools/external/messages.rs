//! Localised report messages about tools and other linters' findings.

use firstpass_messages::translate;
use firstpass_types::Locale;

pub fn describe_failure(locale: Locale, tool: &str, cause: &str) -> String {
    translate!(locale, "tools.failed", tool, cause)
}

pub fn describe_required_failure(locale: Locale, tool: &str, cause: &str) -> String {
    translate!(locale, "tools.required", tool, cause)
}

/// Removes the cause from a `note` made by [`describe_failure`], so that it can be published.
pub fn drop_cause(locale: Locale, note: &mut String) {
    let start = describe_failure(locale, note.split('`').nth(1).unwrap_or_default(), "");
    if note.starts_with(&start) {
        start.trim_end_matches([':', '：', ' ']).clone_into(note);
    }
}

pub fn describe_fork_restriction(locale: Locale, tool: &str) -> String {
    translate!(locale, "tools.not_for_forks", tool)
}

pub fn describe_not_allowed(locale: Locale, tool: &str) -> String {
    translate!(locale, "tools.not_allowed", tool)
}

pub fn describe_missing_model(locale: Locale) -> &'static str {
    translate!(locale, "tools.without_model")
}

pub fn describe_omitted_tools(locale: Locale, tools: &str) -> String {
    translate!(locale, "tools.context_exhausted", tools)
}

pub fn describe_reporter(locale: Locale, who: &str) -> String {
    translate!(locale, "tools.reported_by", who)
}

pub fn describe_unverified(locale: Locale) -> &'static str {
    translate!(locale, "tools.unverified")
}

pub fn describe_missing_line(locale: Locale) -> &'static str {
    translate!(locale, "tools.no_line")
}

pub fn describe_withheld(locale: Locale, linter: &str) -> String {
    translate!(locale, "tools.withheld", linter)
}

pub fn describe_surplus(locale: Locale, linter: &str, count: usize) -> String {
    translate!(locale, "tools.too_many", linter, count)
}

pub fn describe_unknown_files(locale: Locale, linter: &str) -> String {
    translate!(locale, "tools.unknown_files", linter)
}

pub fn describe_truncated_output(locale: Locale) -> &'static str {
    translate!(locale, "tools.truncated_output")
}
