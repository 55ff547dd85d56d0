//! Localized messages that only a server posts.

use firstpass_messages::translate;
use firstpass_report::escape;

use super::{MessageCatalog, format_command};

impl MessageCatalog {
    pub(crate) fn format_missed_review(self, commit: &str, name: &str) -> String {
        let (commit, retry) = (abbreviate_commit(commit), format_command(name, "review"));
        translate!(self.0, "server.missed", commit, retry)
    }

    pub fn format_approved(self, commit: &str) -> String {
        let commit = abbreviate_commit(commit);
        translate!(self.0, "server.approved", commit)
    }

    pub fn format_approval_withdrawn(self) -> &'static str {
        translate!(self.0, "server.approval_withdrawn")
    }
}

fn abbreviate_commit(commit: &str) -> String {
    escape::format_code_span(commit.get(..7).unwrap_or(commit))
}
