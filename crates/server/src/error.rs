//! Errors from starting the server or running a task.

use std::time::Duration;

use firstpass_forge::ErrorKind;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    PullRequest(#[from] firstpass_pull_request::Error),
    #[error(transparent)]
    Store(#[from] firstpass_store::Error),
    #[error("{problem}")]
    Usage { problem: String, hint: &'static str },
    /// An operator's request was rejected. The message ends with a hint.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn usage(problem: impl ToString, hint: &'static str) -> Self {
        Self::Usage { problem: problem.to_string(), hint }
    }

    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::PullRequest(error) => error.hint(),
            Self::Usage { hint, .. } => Some(hint),
            Self::Store(_) | Self::Refused(_) | Self::Failed(_) => None,
        }
    }

    /// Whether the database failed, as opposed to the settings being wrong.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Store(firstpass_store::Error::Database(_)))
    }

    /// The delay that the forge's rate limit requires, if this is a rate limit error.
    pub(crate) fn get_retry_after(&self) -> Option<Duration> {
        let Self::PullRequest(firstpass_pull_request::Error::Forge(error)) = self else {
            return None;
        };
        match error.kind() {
            ErrorKind::RateLimited { retry_after } => Some(retry_after),
            _ => None,
        }
    }
}

impl From<firstpass_forge::Error> for Error {
    fn from(error: firstpass_forge::Error) -> Self {
        Self::PullRequest(error.into())
    }
}

impl From<firstpass_review::Error> for Error {
    fn from(error: firstpass_review::Error) -> Self {
        Self::PullRequest(error.into())
    }
}

impl From<firstpass_settings::Problem> for Error {
    fn from(problem: firstpass_settings::Problem) -> Self {
        Self::PullRequest(problem.into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Failed(format!("a stored record cannot be read by this version: {cause}"))
    }
}
