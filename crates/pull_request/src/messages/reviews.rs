//! Localized text of the summary, inline comments and CI jobs.

use firstpass_forge::StatusState;
use firstpass_messages::translate;
use firstpass_report::escape;
use firstpass_report::wording::Headline;
use firstpass_settings::{DRAFTS_RULE, SKIP_LABEL_RULE};

use super::{MessageCatalog, format_command};
use crate::skip::ReviewSkipReason;

impl MessageCatalog {
    pub(crate) fn format_review_body(self, commit: &str) -> String {
        translate!(self.0, "reviews.review_body", commit)
    }

    pub(crate) fn format_intent_warning(self) -> &'static str {
        translate!(self.0, "reviews.check_the_intent")
    }

    pub(crate) fn format_dispute_hint(self, dismiss: &str) -> String {
        translate!(self.0, "reviews.how_to_object", dismiss)
    }

    pub(crate) fn format_fixed_in(self, commit: &str) -> String {
        translate!(self.0, "reviews.fixed_in", commit)
    }

    pub(crate) fn format_withdrawn(self, by_author: bool) -> &'static str {
        match by_author {
            true => translate!(self.0, "reviews.withdrawn_after_reply"),
            false => translate!(self.0, "reviews.withdrawn"),
        }
    }

    pub(crate) fn format_false_alarm(self) -> &'static str {
        translate!(self.0, "reviews.false_alarm")
    }

    pub(crate) fn format_dismissed_by(self, name: &str, is_author: bool) -> String {
        if is_author {
            translate!(self.0, "reviews.dismissed_by_author", name)
        } else {
            translate!(self.0, "reviews.dismissed_by", name)
        }
    }

    pub(crate) fn format_all_closed(self, fixed: usize, others: usize) -> String {
        let parts = [
            (fixed, translate!(self.0, "reviews.fixed", fixed)),
            (others, translate!(self.0, "reviews.dismissed_or_withdrawn", others)),
        ];
        let parts: Vec<String> = parts.into_iter().filter(|it| it.0 > 0).map(|it| it.1).collect();
        let parts = parts.join(translate!(self.0, "reviews.list_separator"));
        translate!(self.0, "reviews.no_finding_left_open", parts)
    }

    pub(crate) fn format_last_reviewed(self, commit: &str) -> String {
        translate!(self.0, "reviews.last_reviewed", commit)
    }

    pub(crate) fn format_awaiting_review(self) -> &'static str {
        translate!(self.0, "reviews.awaiting_review")
    }

    pub(crate) fn format_not_reviewed_yet(self) -> &'static str {
        translate!(self.0, "reviews.not_reviewed_yet")
    }

    pub(crate) fn format_new_commits(self) -> &'static str {
        translate!(self.0, "reviews.new_commits")
    }

    pub fn format_skip_reason(self, skip: &ReviewSkipReason, name: &str) -> String {
        let reason = match skip {
            ReviewSkipReason::Closed => {
                return translate!(self.0, "reviews.skipped.closed").to_owned();
            }
            ReviewSkipReason::Paused => translate!(self.0, "reviews.skipped.paused").to_owned(),
            ReviewSkipReason::Draft => translate!(self.0, "reviews.skipped.draft").to_owned(),
            ReviewSkipReason::Label(label) => {
                let label = escape::format_code_span(label);
                translate!(self.0, "reviews.skipped.label", label)
            }
            ReviewSkipReason::Rules(names) => {
                let names: Vec<String> =
                    names.iter().map(|name| escape::format_code_span(name)).collect();
                let names = names.join(", ");
                translate!(self.0, "reviews.skipped.rules", names)
            }
            ReviewSkipReason::OnlyOnce => {
                translate!(self.0, "reviews.skipped.only_once").to_owned()
            }
            ReviewSkipReason::OnlyOnRequest => {
                translate!(self.0, "reviews.skipped.only_on_request").to_owned()
            }
        };
        let built_in = match skip {
            ReviewSkipReason::Draft => Some(DRAFTS_RULE),
            ReviewSkipReason::Label(_) => Some(SKIP_LABEL_RULE),
            _ => None,
        };
        let rule = built_in.map(|rule| translate!(self.0, "reviews.skipped.rule_suffix", rule));
        let reason = reason + &rule.unwrap_or_default();
        let review = format_command(name, "review");
        translate!(self.0, "reviews.skipped.notice", reason, review)
    }

    pub(crate) fn format_retry_hint(self, review: &str) -> String {
        translate!(self.0, "reviews.try_again", review)
    }

    pub(crate) fn format_not_rechecked(self) -> &'static str {
        translate!(self.0, "reviews.not_rechecked")
    }

    pub(crate) fn format_needs_human_review(self) -> &'static str {
        translate!(self.0, "reviews.needs_human_review")
    }

    pub(crate) fn format_uncertain_paths(self, paths: &str) -> String {
        translate!(self.0, "reviews.doubts_in", paths)
    }

    pub(crate) fn format_unlisted_count(self, count: usize) -> String {
        translate!(self.0, "reviews.unlisted", count)
    }

    pub(crate) fn format_outside_the_diff(self) -> &'static str {
        translate!(self.0, "reviews.outside_the_diff")
    }

    pub(crate) fn format_more_findings(self, count: usize) -> String {
        translate!(self.0, "reviews.more_findings", count)
    }

    pub(crate) fn format_status(self, state: StatusState, outcome: Headline) -> &'static str {
        match (state, outcome) {
            (StatusState::Pending, _) => self.format_awaiting_review(),
            (StatusState::Success, Headline::Incomplete) => {
                translate!(self.0, "reviews.checks_only_status")
            }
            _ => outcome.get_text(self.0),
        }
    }

    pub(crate) fn format_diff_unavailable(self) -> &'static str {
        translate!(self.0, "reviews.diff_unavailable")
    }

    pub(crate) fn describe_git_failure(self) -> &'static str {
        translate!(self.0, "reviews.git_failure")
    }

    pub(crate) fn format_omitted_files(self, count: usize) -> String {
        translate!(self.0, "reviews.omitted_files", count)
    }

    pub fn format_head_moved(self) -> &'static str {
        translate!(self.0, "reviews.head_moved")
    }

    pub fn format_read_only(self) -> &'static str {
        translate!(self.0, "reviews.read_only")
    }

    pub fn format_deferred_publication(self) -> &'static str {
        translate!(self.0, "reviews.deferred_publication")
    }

    pub fn format_no_key_for_fork(self, name: &str) -> String {
        let review = format_command(name, "review");
        translate!(self.0, "reviews.no_key_for_fork", review)
    }
}
