//! Severities and messages for structural rules, which are matched on syntax trees elsewhere.

use firstpass_messages::translate;
use firstpass_types::{Category, Locale, Severity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructuralRuleDescription {
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub explanation: String,
    pub fix: String,
}

/// The description for a match of `rule`, or `None` if `rule` is unknown.
pub fn describe_structural_rule(rule: &str, locale: Locale) -> Option<StructuralRuleDescription> {
    let (severity, category, [title, explanation, fix]) = match rule {
        "sql-from-string" => (
            Severity::Warning,
            Category::Security,
            [
                translate!(locale, "structural.sql_from_string.title"),
                translate!(locale, "structural.sql_from_string.explanation"),
                translate!(locale, "structural.sql_from_string.fix"),
            ],
        ),
        "shell-from-string" => (
            Severity::Warning,
            Category::Security,
            [
                translate!(locale, "structural.shell_from_string.title"),
                translate!(locale, "structural.shell_from_string.explanation"),
                translate!(locale, "structural.shell_from_string.fix"),
            ],
        ),
        "eval" => (
            Severity::Warning,
            Category::Security,
            [
                translate!(locale, "structural.eval.title"),
                translate!(locale, "structural.eval.explanation"),
                translate!(locale, "structural.eval.fix"),
            ],
        ),
        "unsafe-deserialisation" => (
            Severity::Warning,
            Category::Security,
            [
                translate!(locale, "structural.unsafe_deserialisation.title"),
                translate!(locale, "structural.unsafe_deserialisation.explanation"),
                translate!(locale, "structural.unsafe_deserialisation.fix"),
            ],
        ),
        "tls-check-off" => (
            Severity::Warning,
            Category::Security,
            [
                translate!(locale, "structural.tls_check_off.title"),
                translate!(locale, "structural.tls_check_off.explanation"),
                translate!(locale, "structural.tls_check_off.fix"),
            ],
        ),
        "unescaped-html" => (
            Severity::Warning,
            Category::Security,
            [
                translate!(locale, "structural.unescaped_html.title"),
                translate!(locale, "structural.unescaped_html.explanation"),
                translate!(locale, "structural.unescaped_html.fix"),
            ],
        ),
        "unclosed-resource" => (
            Severity::Warning,
            Category::Logic,
            [
                translate!(locale, "structural.unclosed_resource.title"),
                translate!(locale, "structural.unclosed_resource.explanation"),
                translate!(locale, "structural.unclosed_resource.fix"),
            ],
        ),
        "swallowed-error" => (
            Severity::Suggestion,
            Category::Logic,
            [
                translate!(locale, "structural.swallowed_error.title"),
                translate!(locale, "structural.swallowed_error.explanation"),
                translate!(locale, "structural.swallowed_error.fix"),
            ],
        ),
        "query-in-loop" => (
            Severity::Suggestion,
            Category::Performance,
            [
                translate!(locale, "structural.query_in_loop.title"),
                translate!(locale, "structural.query_in_loop.explanation"),
                translate!(locale, "structural.query_in_loop.fix"),
            ],
        ),
        _ => return None,
    };
    let [title, explanation, fix] = [title, explanation, fix].map(String::from);
    Some(StructuralRuleDescription { severity, category, title, explanation, fix })
}
