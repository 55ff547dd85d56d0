//! The APIs of model providers.

/// The API that a model is reached through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    /// Chat completions, as most servers offer them.
    #[default]
    OpenAiCompatible,
    /// OpenAI's Responses API.
    OpenAi,
    Azure,
    Anthropic,
    /// Ollama's own API, which can set the context length.
    Ollama,
}

impl Provider {
    pub const ALL: [Self; 5] =
        [Self::OpenAiCompatible, Self::OpenAi, Self::Azure, Self::Anthropic, Self::Ollama];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiCompatible => "openai_compatible",
            Self::OpenAi => "openai",
            Self::Azure => "azure",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
        }
    }

    /// None for Azure, where each customer has a separate URL.
    pub fn default_url(self) -> Option<&'static str> {
        match self {
            Self::OpenAiCompatible | Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Azure => None,
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Ollama => Some("http://localhost:11434"),
        }
    }
}
