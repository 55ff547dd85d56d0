//! Rejects a rule whose fields are individually valid but inconsistent with each other.

use super::{Rule, RuleActions, write};

pub(super) struct RuleInconsistency {
    /// The key to underline, such as `then.skip`.
    pub key: &'static str,
    pub message: &'static str,
    pub hint: &'static str,
}

pub(super) fn find_inconsistency(rule: &Rule) -> Option<RuleInconsistency> {
    let Rule { when, then, .. } = rule;
    let is_empty =
        |min: Option<usize>, max: Option<usize>| min.zip(max).is_some_and(|it| it.0 > it.1);
    let (key, message, hint) = if rule.enabled && *then == RuleActions::default() {
        (
            "name",
            "this rule does nothing",
            "give it an action in `then`, or switch a rule of this name off with `enabled = false`",
        )
    } else if when.needs_review_result() && then.affects_review() {
        (
            "then",
            "a verdict or a finding is known only after the review, so it cannot skip or shape that review",
            "such a rule can add labels, request reviewers and notify",
        )
    } else if when.needs_review_result() && !then.tool.is_empty() {
        (
            "then.tool",
            "a tool is called during the review, before there is a verdict or a finding",
            "such a rule can add labels, request reviewers and notify",
        )
    } else if then.skip && then.has_reviewer_instructions() {
        (
            "then.skip",
            "no model reads what is skipped, so this rule's other directions would have no effect",
            "leave `skip` out, or write two rules with different conditions",
        )
    } else if then.severity.is_some() && then.convention.is_none() {
        (
            "then.severity",
            "`severity` is that of a breach of `convention`, which this rule lacks",
            "add a `convention`, or write `min_severity` for the threshold",
        )
    } else if is_empty(when.min_lines, when.max_lines) {
        ("when.min_lines", "`min_lines` is above `max_lines`", "swap them")
    } else if is_empty(when.min_files, when.max_files) {
        ("when.min_files", "`min_files` is above `max_files`", "swap them")
    } else if when.is_about_findings()
        && !when.verdict.is_empty()
        && when.verdict.iter().all(|verdict| verdict == "clean")
    {
        ("when.verdict", "a clean review has no findings", "leave one of the conditions out")
    } else if when.is_about_findings() && !when.file_kinds.is_empty() {
        (
            "when.file_kinds",
            "`file_kinds` cannot say where a finding lies",
            "name those files with `paths`",
        )
    } else if when.beyond_riskiest.is_some()
        && write::collect_set_fields(then).keys().any(|it| it != "dimensions")
    {
        (
            "when.beyond_riskiest",
            "`beyond_riskiest` goes only with the action `dimensions`",
            "use `min_files` for a rule about large changes",
        )
    } else {
        return None;
    };
    Some(RuleInconsistency { key, message, hint })
}
