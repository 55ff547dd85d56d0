//! Counting and estimating tokens.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Token usage summed over answered attempts; estimated where the server reports none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(rename = "calls")]
    pub calls: u64,
    /// Includes `cached_input_tokens`.
    #[serde(rename = "input_tokens")]
    pub input_tokens: u64,
    #[serde(rename = "cached_input_tokens")]
    pub cached_input_tokens: u64,
    #[serde(rename = "output_tokens")]
    pub output_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_input_tokens =
            self.cached_input_tokens.saturating_add(other.cached_input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

/// Estimates the token count, erring high for code. Tokenizers merge a run of spaces.
pub fn estimate_tokens(text: &str) -> u32 {
    let saved: usize = text
        .as_bytes()
        .split(|&byte| byte != b' ')
        .map(<[u8]>::len)
        .filter(|&run| run > 3)
        .map(|run| run - 3 - run / 16)
        .sum();
    estimate_tokens_from_bytes(text.len() - saved)
}

pub(crate) fn estimate_tokens_from_bytes(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(3)).unwrap_or(u32::MAX)
}
