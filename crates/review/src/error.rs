//! Why a review could not start. Once it has, failures go in the report.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Change(#[from] firstpass_change::Error),
    #[error(transparent)]
    Model(#[from] firstpass_model::Error),
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: std::io::Error },
    #[error("{problem}")]
    Settings { problem: String, hint: String },
}

impl Error {
    pub(crate) fn from_settings_problem(problem: impl ToString, hint: impl Into<String>) -> Self {
        Self::Settings { problem: problem.to_string(), hint: hint.into() }
    }

    /// A suggested fix, unless the error message already includes one.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Change(error) => error.hint(),
            Self::Model(_) => None,
            Self::Unreadable { .. } => {
                Some("correct the path in the settings; `firstpass doctor` shows where it is set")
            }
            Self::Settings { hint, .. } => Some(hint),
        }
    }
}
