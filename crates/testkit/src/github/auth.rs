//! Tokens, and what each may do.

use super::http::HttpReply;
use super::state::State;
use super::{APP_BOT, JOB_BOT};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
    Admin,
}

#[derive(Clone, Copy, Debug)]
pub enum Token<'a> {
    /// A personal access token with every scope, limited by the user's own access.
    Personal(&'a str),
    /// A CI job's token: write access except to `contents`, so it cannot resolve threads.
    Job,
    /// The token of a CI job for a fork.
    ReadOnlyJob,
    /// An installation's, with every scope.
    App,
}

#[derive(Clone, Copy, Debug)]
pub struct Scopes {
    pub contents: Access,
    pub pulls: Access,
    pub issues: Access,
    pub statuses: Access,
}

/// The identity and scopes of a request. `login` is empty without a token.
#[derive(Clone)]
pub(super) struct Grant {
    pub login: String,
    pub scopes: Scopes,
}

impl Scopes {
    pub const fn all(access: Access) -> Self {
        Self { contents: access, pulls: access, issues: access, statuses: access }
    }
}

impl Token<'_> {
    pub fn get_default_scopes(self) -> Scopes {
        match self {
            Self::Personal(_) | Self::App => Scopes::all(Access::Write),
            Self::Job => Scopes { contents: Access::Read, ..Scopes::all(Access::Write) },
            Self::ReadOnlyJob => Scopes::all(Access::Read),
        }
    }
}

pub(super) fn is_bot(login: &str) -> bool {
    login.ends_with("[bot]")
}

impl Grant {
    pub fn require_access(&self, actual: Access, required: Access) -> Result<(), HttpReply> {
        match self.login.as_str() {
            _ if actual >= required => Ok(()),
            "" => Err(HttpReply::from_error(401, "Requires authentication")),
            bot if is_bot(bot) => {
                Err(HttpReply::from_error(403, "Resource not accessible by integration"))
            }
            _ => {
                Err(HttpReply::from_error(403, "Resource not accessible by personal access token"))
            }
        }
    }
}

impl State {
    pub fn issue_token(&mut self, kind: Token, scopes: Scopes) -> String {
        let (id, _) = self.advance_clock();
        let installation = format!("{}s_77_fake.{id}-abcdefghijklmnopqrstuvwxyz", "gh");
        let (login, token) = match kind {
            Token::Personal(login) => (login, format!("{}p_{id}abcdefghijklmnopqrstuvwxyz", "gh")),
            Token::Job | Token::ReadOnlyJob => (JOB_BOT, installation),
            Token::App => (APP_BOT, installation),
        };
        self.grants.insert(token.clone(), Grant { login: login.to_owned(), scopes });
        token
    }

    pub fn find_grant(&self, token: Option<&str>) -> Result<Grant, HttpReply> {
        let Some(token) = token else {
            return Ok(Grant { login: String::new(), scopes: Scopes::all(Access::Read) });
        };
        self.grants.get(token).cloned().ok_or_else(|| HttpReply::from_error(401, "Bad credentials"))
    }

    pub fn get_access(&self, login: &str) -> Access {
        let given = self.members.get(login).copied();
        let default_access = if login.is_empty() { Access::None } else { Access::Read };
        given.unwrap_or(default_access).max(if self.is_public {
            Access::Read
        } else {
            Access::None
        })
    }

    /// Required for every write except commenting, which needs only read access.
    pub fn require_member(&self, grant: &Grant) -> Result<(), HttpReply> {
        let is_member = is_bot(&grant.login) || self.get_access(&grant.login) >= Access::Write;
        is_member.then_some(()).ok_or_else(|| HttpReply::from_error(403, "Must have push access"))
    }
}
