//! The parts of GitHub's JSON that several calls share. Whatever can be null is optional.

use serde::Deserialize;

use crate::conversation::normalize_line_endings;
use crate::{Comment, CommentId, User};

#[derive(Deserialize)]
pub(super) struct Account {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Note {
    pub id: u64,
    user: Option<Account>,
    body: Option<String>,
    #[serde(default)]
    created_at: String,
    #[serde(default)]
    html_url: String,
    reactions: Option<Reactions>,
}

#[derive(Deserialize)]
struct Reactions {
    #[serde(rename = "-1")]
    thumbs_down: Option<u32>,
}

impl Note {
    pub fn into_comment(self, kind: fn(u64) -> CommentId) -> Comment {
        Comment {
            id: kind(self.id),
            author: convert_account(self.user),
            body: normalize_line_endings(self.body.as_deref()),
            created_at: self.created_at,
            url: self.html_url,
            thumbs_down: self.reactions.and_then(|it| it.thumbs_down),
        }
    }
}

pub(super) fn convert_account(account: Option<Account>) -> User {
    match account {
        Some(account) => build_user(Some(&account.login), account.kind.as_deref()),
        None => build_user(None, None),
    }
}

/// Some bot logins lack the `[bot]` suffix, and some responses omit `type`.
pub(super) fn build_user(login: Option<&str>, kind: Option<&str>) -> User {
    let user = User::from_login(login.unwrap_or("ghost"));
    User { is_bot: user.is_bot || kind == Some("Bot"), ..user }
}
