//! The parts of GitLab's JSON that several calls share. Whatever can be null is optional.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::position::Position;
use crate::conversation::normalize_line_endings;
use crate::{Comment, CommentId, User};

/// The maximum delay between a push auto-resolving a thread and its "outdated" system note.
const MAX_AUTO_RESOLVE_DELAY_SECS: u64 = 5;

#[derive(Clone, Deserialize)]
pub(super) struct Account {
    pub id: u64,
    pub username: String,
}

#[derive(Deserialize)]
pub(super) struct Note {
    id: u64,
    body: Option<String>,
    author: Option<Account>,
    pub created_at: Time,
    /// A system note, such as "added 1 commit".
    pub system: Option<bool>,
    /// Only members see it.
    pub confidential: Option<bool>,
    pub position: Option<Position>,
    pub resolved: Option<bool>,
    pub resolved_by: Option<Account>,
    resolved_at: Option<Time>,
}

/// A self-managed GitLab writes times in its own zone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time(Timestamp);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

impl Time {
    /// Fixed-width UTC, so the strings sort chronologically.
    pub fn to_utc_string(self) -> String {
        format!("{:.3}", self.0)
    }
}

impl Note {
    /// Whether this system note says that a push outdated the thread, within
    /// `MAX_AUTO_RESOLVE_DELAY_SECS` of `first.resolved_at`.
    pub fn is_auto_resolve_note_for(&self, first: &Self) -> bool {
        let is_about_push = self.system == Some(true)
            && self.body.as_ref().is_some_and(|body| body.starts_with("changed this "));
        let seconds_between =
            |Time(time): Time| time.as_second().abs_diff(self.created_at.0.as_second());
        is_about_push
            && first
                .resolved_at
                .is_some_and(|time| seconds_between(time) <= MAX_AUTO_RESOLVE_DELAY_SECS)
    }

    /// `page` is the merge request's URL.
    pub fn into_comment(self, kind: fn(u64) -> CommentId, page: &str) -> Comment {
        Comment {
            id: kind(self.id),
            author: convert_account(self.author.as_ref()),
            body: normalize_line_endings(self.body.as_deref()),
            created_at: self.created_at.to_utc_string(),
            url: format!("{page}#note_{}", self.id),
            thumbs_down: None,
        }
    }
}

pub(super) fn convert_account(account: Option<&Account>) -> User {
    build_user(account.map(|it| it.username.as_str()))
}

/// Only the username distinguishes the account of a project or group token from a user's.
pub(super) fn build_user(name: Option<&str>) -> User {
    let name = name.unwrap_or("ghost");
    let is_bot = match name.split('_').collect::<Vec<_>>()[..] {
        ["project" | "group", id, bot, ..] => id.parse::<u64>().is_ok() && bot.starts_with("bot"),
        ["service", "account", _, ..] => true,
        _ => false,
    };
    User { name: name.to_owned(), is_bot }
}
