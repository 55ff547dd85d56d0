//! Localized chat messages. They are plain text, so nothing here is escaped.

use firstpass_messages::translate;
use firstpass_report::Verdict;

use super::MessageCatalog;

impl MessageCatalog {
    pub(crate) fn format_chat_verdict(self, verdict: Verdict) -> &'static str {
        match verdict {
            Verdict::Blocked => translate!(self.0, "chat.verdict.blocked"),
            Verdict::Incomplete => translate!(self.0, "chat.verdict.incomplete"),
            Verdict::Comments => translate!(self.0, "chat.verdict.comments"),
            Verdict::Clean => translate!(self.0, "chat.verdict.clean"),
        }
    }

    pub(crate) fn format_chat_more(self, count: usize) -> String {
        translate!(self.0, "chat.more", count)
    }

    pub(crate) fn format_chat_approval(self) -> &'static str {
        translate!(self.0, "chat.approval")
    }

    pub(crate) fn format_chat_unblock(self, commit: &str) -> String {
        translate!(self.0, "chat.unblock", commit)
    }

    pub fn format_chat_failure(self, kind: &str, pull: &str) -> String {
        translate!(self.0, "chat.failure", kind, pull)
    }

    pub fn format_chat_retry(self, card: i64) -> String {
        let command = format!("firstpass board retry {card}");
        translate!(self.0, "chat.retry", command)
    }

    pub fn format_chat_test(self) -> &'static str {
        translate!(self.0, "chat.test")
    }

    pub fn format_digest_title(self) -> &'static str {
        translate!(self.0, "chat.digest_title")
    }

    pub fn format_digest_reviews(self, all: u64, incomplete: u64) -> String {
        translate!(self.0, "chat.digest_reviews", all, incomplete)
    }

    pub fn format_digest_findings(self, all: u64, blockers: u64, fixed: u64) -> String {
        translate!(self.0, "chat.digest_findings", all, blockers, fixed)
    }

    pub fn format_digest_modules(self) -> &'static str {
        translate!(self.0, "chat.digest_modules")
    }

    pub fn format_digest_kinds(self) -> &'static str {
        translate!(self.0, "chat.digest_kinds")
    }

    pub fn format_digest_tokens(self) -> &'static str {
        translate!(self.0, "chat.digest_tokens")
    }
}
