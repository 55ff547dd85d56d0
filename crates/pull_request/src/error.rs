//! Errors of the pull request workflow.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Forge(#[from] firstpass_forge::Error),
    #[error(transparent)]
    Review(#[from] firstpass_review::Error),
    #[error(transparent)]
    Settings(#[from] firstpass_settings::Problem),
    #[error("{problem}")]
    Usage { problem: String, hint: String },
}

impl Error {
    pub(crate) fn usage(problem: impl ToString, hint: impl Into<String>) -> Self {
        Self::Usage { problem: problem.to_string(), hint: hint.into() }
    }

    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Forge(error) => error.hint(),
            Self::Review(error) => error.hint(),
            Self::Settings(problem) => problem.hint(),
            Self::Usage { hint, .. } => Some(hint),
        }
    }
}
