//! The parts of Gitea's JSON that several calls share. An empty list may be null.

use serde::Deserialize;

use crate::conversation::normalize_line_endings;
use crate::{Comment, CommentId, User};

const GHOST_ID: i64 = -1;
const ACTIONS_ID: i64 = -2;

#[derive(Clone, Deserialize)]
pub(super) struct Account {
    id: i64,
    login: String,
}

#[derive(Deserialize)]
pub(super) struct NamedResource {
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
pub(super) struct Note {
    pub id: u64,
    user: Option<Account>,
    /// Who wrote a comment that was migrated from another forge. `user` is then who migrated it.
    #[serde(default)]
    original_author: String,
    body: Option<String>,
    #[serde(default)]
    created_at: String,
    #[serde(default)]
    html_url: String,
}

impl Note {
    pub fn into_comment(self, kind: fn(u64) -> CommentId) -> Comment {
        Comment {
            id: kind(self.id),
            author: build_user(self.user.filter(|_| self.original_author.is_empty())),
            body: normalize_line_endings(self.body.as_deref()),
            created_at: convert_to_utc(&self.created_at),
            url: self.html_url,
            thumbs_down: None,
        }
    }
}

/// The account of Actions jobs is the only one that is known to be a bot.
pub(super) fn build_user(account: Option<Account>) -> User {
    match account.filter(|account| account.id != GHOST_ID) {
        Some(Account { id, login }) => User { name: login, is_bot: id == ACTIONS_ID },
        None => User::from_login("ghost"),
    }
}

/// Gitea uses the server's time zone, where timestamps do not sort as text across a DST change.
pub(super) fn convert_to_utc(time: &str) -> String {
    time.parse::<jiff::Timestamp>().map_or_else(|_| time.to_owned(), |time| format!("{time:.0}"))
}

/// General and inline comments share one id sequence.
pub(super) fn get_comment_number(comment: CommentId) -> u64 {
    let (CommentId::General(number) | CommentId::Inline(number)) = comment;
    number
}

/// Whether `body` has a firstpass marker line, whoever its author is. A quoted marker does not
/// count.
pub(super) fn has_marker(body: &str) -> bool {
    body.lines().any(|line| line.starts_with("<!-- firstpass:"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn times_sort_as_text_across_a_change_of_the_clocks() {
        assert_eq!(convert_to_utc("2026-10-25T02:30:00+02:00"), "2026-10-25T00:30:00Z");
        assert_eq!(convert_to_utc("2026-10-25T02:10:00+01:00"), "2026-10-25T01:10:00Z");
    }

    #[test]
    fn a_migrated_comment_is_not_attributed_to_the_migrating_user() {
        let note =
            json!({"id": 1, "user": {"id": 1, "login": "owner"}, "original_author": "visitor"});
        let comment = Note::deserialize(note).expect("a note").into_comment(CommentId::General);
        assert_eq!(comment.author.name, "ghost");
    }
}
