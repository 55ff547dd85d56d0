//! Errors of a tool call.

/// The message may include tool output, with the tool's secrets masked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Invalid arguments. The tool was not started.
    #[error("{0}")]
    BadCall(String),
    #[error("it did not finish within {0} s (`timeout_secs`)")]
    TimedOut(u64),
    #[error("it printed more than {0} KiB (`max_output_kb`)")]
    TooMuchOutput(u64),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn failed(what: &str, cause: impl std::fmt::Display) -> Self {
        Self::Failed(format!("{what}: {cause}"))
    }
}
