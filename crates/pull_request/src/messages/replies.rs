//! Localized replies.

use firstpass_messages::translate;

use super::MessageCatalog;

impl MessageCatalog {
    pub(crate) fn format_help_opening(self) -> &'static str {
        translate!(self.0, "replies.help_opening")
    }

    pub(crate) fn format_unknown_command(self) -> &'static str {
        translate!(self.0, "replies.unknown_command")
    }

    pub(crate) fn list_commands(self) -> [(&'static str, &'static str); 7] {
        [
            ("review", translate!(self.0, "replies.help.review")),
            ("review full", translate!(self.0, "replies.help.review_full")),
            ("ask QUESTION", translate!(self.0, "replies.help.ask")),
            ("dismiss [ID] REASON", translate!(self.0, "replies.help.dismiss")),
            ("pause", translate!(self.0, "replies.help.pause")),
            ("resume", translate!(self.0, "replies.help.resume")),
            ("help", translate!(self.0, "replies.help.help")),
        ]
    }

    pub(crate) fn format_help_closing(self) -> &'static str {
        translate!(self.0, "replies.help_closing")
    }

    pub(crate) fn format_write_access_required(self) -> &'static str {
        translate!(self.0, "replies.needs_write_access")
    }

    pub(crate) fn format_reviewed(self, commit: &str, verdict: &str) -> String {
        translate!(self.0, "replies.reviewed", verdict, commit)
    }

    pub(crate) fn format_already_reviewed(self, commit: &str, full: &str) -> String {
        translate!(self.0, "replies.already_reviewed", commit, full)
    }

    pub(crate) fn format_paused(self, resume: &str) -> String {
        translate!(self.0, "replies.paused", resume)
    }

    pub(crate) fn format_resumed(self) -> &'static str {
        translate!(self.0, "replies.resumed")
    }

    pub(crate) fn format_dismissed(self, title: &str) -> String {
        translate!(self.0, "replies.dismissed", title)
    }

    pub(crate) fn format_already_closed(self) -> &'static str {
        translate!(self.0, "replies.already_closed")
    }

    pub(crate) fn format_unknown_id(self) -> &'static str {
        translate!(self.0, "replies.unknown_id")
    }

    pub(crate) fn format_id_required(self, usage: &str) -> String {
        translate!(self.0, "replies.needs_id", usage)
    }

    pub(crate) fn format_finding_withdrawn(self) -> &'static str {
        translate!(self.0, "replies.finding_withdrawn")
    }

    pub(crate) fn format_finding_upheld(self) -> &'static str {
        translate!(self.0, "replies.finding_upheld")
    }

    pub(crate) fn format_dismiss_hint(self, dismiss: &str) -> String {
        translate!(self.0, "replies.may_dismiss", dismiss)
    }

    pub(crate) fn format_no_new_findings(self) -> &'static str {
        translate!(self.0, "replies.no_new_findings")
    }

    pub(crate) fn format_lines_unavailable(self) -> &'static str {
        translate!(self.0, "replies.lines_unavailable")
    }

    pub(crate) fn format_no_model(self) -> &'static str {
        translate!(self.0, "replies.no_model")
    }

    pub(crate) fn format_answer_failure(self) -> &'static str {
        translate!(self.0, "replies.could_not_answer")
    }
}
