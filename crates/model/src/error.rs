use crate::Usage;

/// A failed model call, with the suggested fix in its message. Never contains an API key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The prompt exceeds the model's context window; a smaller one may succeed.
    ContextOverflow,
    /// The server answered after silently dropping part of the prompt.
    PromptCut,
    /// A bad key, no credit, an unknown model or bad settings. Later calls fail at once.
    Fatal,
    Failed,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), usage: Usage::default() }
    }

    pub(crate) fn fatal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Fatal, message)
    }

    pub(crate) fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The token usage of the call before it failed.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}
