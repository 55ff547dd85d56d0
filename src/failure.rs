//! A command's error, with an optional hint.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use firstpass_settings::Problem;

use crate::streams::{self, MessageLevel};

#[derive(Debug)]
pub struct Failure {
    kind: FailureKind,
    message: String,
    hint: Option<String>,
}

#[derive(Clone, Copy, Debug)]
enum FailureKind {
    Usage,
    Service,
}

impl Failure {
    /// Wrong usage, settings or input: exit status 2.
    pub fn usage(message: impl Display) -> Self {
        Self { kind: FailureKind::Usage, message: message.to_string(), hint: None }
    }

    /// The model or the forge failed: exit status 3.
    pub fn service(message: impl Display) -> Self {
        Self { kind: FailureKind::Service, ..Self::usage(message) }
    }

    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// The message and the hint as one string, for programmatic clients.
    pub fn format_with_hint(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |text, hint| format!("{text}; {hint}"))
    }

    /// Prints the error to standard error, and returns the exit status.
    pub fn print_error(&self) -> ExitCode {
        let status = match self.kind {
            FailureKind::Usage => 2,
            FailureKind::Service => 3,
        };
        streams::print_diagnostic(MessageLevel::Error, &self.message, self.hint.as_deref());
        ExitCode::from(status)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { hint: problem.hint().map(Into::into), ..Self::usage(&problem) }
    }
}

impl From<firstpass_change::Error> for Failure {
    fn from(error: firstpass_change::Error) -> Self {
        Self { hint: error.hint().map(Into::into), ..Self::usage(&error) }
    }
}

impl From<firstpass_review::Error> for Failure {
    fn from(error: firstpass_review::Error) -> Self {
        Self { hint: error.hint().map(Into::into), ..Self::usage(&error) }
    }
}

impl From<firstpass_forge::Error> for Failure {
    fn from(error: firstpass_forge::Error) -> Self {
        let is_input = error.kind() == firstpass_forge::ErrorKind::Invalid;
        let failure = if is_input { Self::usage(&error) } else { Self::service(&error) };
        Self { hint: error.hint().map(Into::into), ..failure }
    }
}

impl From<firstpass_pull_request::Error> for Failure {
    fn from(error: firstpass_pull_request::Error) -> Self {
        match error {
            firstpass_pull_request::Error::Forge(error) => error.into(),
            _ => Self { hint: error.hint().map(Into::into), ..Self::usage(&error) },
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::usage(error)
    }
}
