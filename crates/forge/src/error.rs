//! The error type of forge operations, with a hint for the user.

use std::time::Duration;

/// Neither its message nor its hint ever holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Invalid user input: an address, key, event or change.
    Invalid,
    /// The credentials are missing, wrong or expired.
    Unauthorized,
    /// The token may not do this, as when it is read-only.
    Forbidden,
    /// It does not exist, or the token cannot see it.
    NotFound,
    /// The forge rejected the content. Nothing was written.
    Refused,
    /// The rate limit lasts longer than `max_rate_limit_wait`. Nothing was written.
    RateLimited { retry_after: Duration },
    /// A write was sent but no response arrived, so it may have been applied. Refetch the pull
    /// request and check for it before retrying.
    ResponseLost,
    /// A read failed on every attempt, or a write could not be sent.
    Unavailable,
    /// The pull request's head is no longer the one that was asked about.
    HeadMoved,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// For a caller that cancels a write or stops waiting for it.
    pub fn abandoned(cause: impl ToString) -> Self {
        Self::invalid(cause.to_string())
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The user's next step, such as the permission that the token likely lacks.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl From<firstpass_change::Error> for Error {
    fn from(error: firstpass_change::Error) -> Self {
        Self { hint: error.hint().map(str::to_owned), ..Self::invalid(error.to_string()) }
    }
}
