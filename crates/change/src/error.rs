//! The error type of this crate: a message and an optional hint.

use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    hint: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None }
    }

    pub(crate) fn from_read_failure(subject: impl Display, cause: impl Display) -> Self {
        Self::new(format!("cannot read {subject}: {cause}"))
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// A suggested fix to show to the user.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}
