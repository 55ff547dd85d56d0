//! Localised messages that the pipeline puts in a report. The output formats have theirs in
//! `render`.

use firstpass_messages::translate;
use firstpass_types::Locale;

use crate::failure::{ModelFailure, ModelRole};
use crate::input::FileKind;
use crate::plan::{FilePlan, SkipReason};
use firstpass_report::wording::format_remaining_count;
use firstpass_rules::RuleMessages;

#[derive(Clone, Copy)]
pub struct ReviewMessages(pub Locale);

impl ReviewMessages {
    pub fn describe_skip_reason(self, reason: SkipReason) -> &'static str {
        match reason {
            SkipReason::Excluded => translate!(self.0, "review.unread.excluded"),
            SkipReason::Unchanged => {
                translate!(self.0, "review.unread.unchanged")
            }
            SkipReason::ByRule { .. } => translate!(self.0, "review.unread.by_rule"),
            SkipReason::Encrypted => translate!(self.0, "review.unread.encrypted"),
            SkipReason::Filtered => translate!(self.0, "review.unread.filtered"),
            SkipReason::NestedRepository => translate!(self.0, "review.unread.nested_repository"),
            SkipReason::Undecodable => translate!(self.0, "review.unread.undecodable"),
            SkipReason::NoModel => translate!(self.0, "review.unread.no_model"),
            SkipReason::OverMaxFiles => translate!(self.0, "review.unread.over_max_files"),
            SkipReason::OverMaxFileLines => {
                translate!(self.0, "review.unread.over_max_file_lines")
            }
            SkipReason::LineTooLong => translate!(self.0, "review.unread.line_too_long"),
            SkipReason::OverBudget => translate!(self.0, "review.unread.over_budget"),
            SkipReason::OfKind(FileKind::Lock) => translate!(self.0, "review.unread.lock"),
            SkipReason::OfKind(FileKind::Minified) => translate!(self.0, "review.unread.minified"),
            SkipReason::OfKind(FileKind::Generated) => {
                translate!(self.0, "review.unread.generated")
            }
            SkipReason::OfKind(FileKind::Vendored) => translate!(self.0, "review.unread.vendored"),
            SkipReason::OfKind(FileKind::Binary) => translate!(self.0, "review.unread.binary"),
            SkipReason::OfKind(FileKind::Submodule) => {
                translate!(self.0, "review.unread.submodule")
            }
            SkipReason::OfKind(FileKind::Rename) => translate!(self.0, "review.unread.rename"),
            SkipReason::OfKind(FileKind::NoLines) => translate!(self.0, "review.unread.no_lines"),
            SkipReason::OfKind(_) => translate!(self.0, "review.unread.prose"),
        }
    }

    pub(crate) fn describe_skipped_file(self, file: &FilePlan, reason: SkipReason) -> String {
        match &file.skipped_by {
            Some(rule) => RuleMessages(self.0).describe_skip_reason(rule),
            None => self.describe_skip_reason(reason).to_owned(),
        }
    }

    pub(crate) fn describe_failure(self, model_role: ModelRole, failure: &ModelFailure) -> String {
        let cause = match failure {
            ModelFailure::TooLong(error) | ModelFailure::Model(error) => &error.to_string(),
            ModelFailure::CutOff => translate!(self.0, "review.failure.cut_off"),
            ModelFailure::Refused => translate!(self.0, "review.failure.refused"),
            ModelFailure::Unreadable { .. } => translate!(self.0, "review.failure.unreadable"),
        };
        match model_role {
            ModelRole::Reviewer => cause.to_owned(),
            ModelRole::Verifier => {
                translate!(self.0, "review.verification_failure_prefix").to_owned() + cause
            }
        }
    }

    pub(crate) fn describe_unverified_for_budget(self) -> &'static str {
        translate!(self.0, "review.unverified_for_budget")
    }

    pub(crate) fn describe_missing_file(self) -> &'static str {
        translate!(self.0, "review.no_such_file")
    }

    pub(crate) fn describe_missing_quote(self) -> &'static str {
        translate!(self.0, "review.quote_not_found")
    }

    pub(crate) fn describe_lines_outside_diff(self) -> &'static str {
        translate!(self.0, "review.lines_not_in_diff")
    }

    pub(crate) fn describe_fabricated_evidence(self) -> &'static str {
        translate!(self.0, "review.invented_evidence")
    }

    pub(crate) fn describe_team_rule(self) -> &'static str {
        translate!(self.0, "review.team_rule")
    }

    pub(crate) fn describe_unknown_check(self, name: &str, meant: Option<&str>) -> String {
        let guess = meant.map(|meant| translate!(self.0, "review.name_suggestion", meant));
        translate!(self.0, "review.unknown_check", name) + &guess.unwrap_or_default()
    }

    pub(crate) fn describe_structural_limit(self, path: &str) -> String {
        translate!(self.0, "review.structural_limit_exceeded", path)
    }

    pub(crate) fn describe_unparsed_files(self, paths: &[&str]) -> String {
        const MAX_NAMED: usize = 10;
        let named = paths.iter().take(MAX_NAMED).map(|path| format!("`{path}`"));
        let more = (paths.len() > MAX_NAMED)
            .then(|| format_remaining_count(paths.len() - MAX_NAMED, self.0));
        let paths = named.chain(more).collect::<Vec<_>>().join(", ");
        translate!(self.0, "review.structure_unknown", paths)
    }

    pub(crate) fn describe_dropped_entries(self, count: usize) -> String {
        translate!(self.0, "review.dropped_entries", count)
    }

    pub(crate) fn describe_malformed_findings(self, count: usize) -> String {
        translate!(self.0, "review.malformed_findings", count)
    }

    pub(crate) fn describe_missing_guideline(self, path: &str) -> String {
        translate!(self.0, "review.missing_guideline", path)
    }

    pub(crate) fn describe_search_limit(self, file_count: usize) -> String {
        translate!(self.0, "review.search_limit", file_count)
    }

    pub(crate) fn describe_truncated_description(self) -> &'static str {
        translate!(self.0, "review.truncated_description")
    }

    pub(crate) fn describe_truncated_issues(self) -> &'static str {
        translate!(self.0, "review.truncated_issues")
    }

    pub(crate) fn describe_partial_question(self) -> &'static str {
        translate!(self.0, "review.partial_question")
    }

    pub(crate) fn describe_unfinished_checks(self) -> &'static str {
        translate!(self.0, "review.unfinished_checks")
    }

    pub(crate) fn describe_surplus_matches(self, rule: &str, path: &str, count: usize) -> String {
        translate!(self.0, "review.surplus_matches", rule, path, count)
    }

    pub(crate) fn describe_unverified_surplus(self, source: &str) -> String {
        translate!(self.0, "review.unverified_surplus", source)
    }

    pub(crate) fn describe_unanchored_blockers(self, count: usize) -> Option<String> {
        (count > 0).then(|| translate!(self.0, "review.unanchored_blockers", count))
    }

    pub(crate) fn describe_lost_context(self, cause: &str) -> String {
        translate!(self.0, "review.context_lost").to_owned() + cause
    }
}
