//! Detects a server that silently drops part of a prompt, from the token count that it reports.
//!
//! A count alone proves nothing: tokenizers differ, and some servers omit cached tokens or report a
//! constant. A suspicious count is therefore tested with probes. A server that read the whole prompt
//! reports more tokens for a padded copy of it, and one that truncates does not.

use crate::{Message, ModelRequest, Usage};

/// No server has a smaller context window.
const MIN_WINDOW_TOKENS: u64 = 512;
/// Servers keep a few tokens more or fewer than their window.
const WINDOW_TOLERANCE: u64 = 8;
/// Up to this, a count that matches no window is a placeholder rather than a limit.
const MAX_PLACEHOLDER_TOKENS: u64 = 2_000;
const PADDING_WORDS: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TruncationLikelihood {
    /// The count is the size of a context window, and too low for the prompt.
    Strong,
    /// Truncation would explain the count, but so would a server that does not count.
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProbeResult {
    Truncated,
    Complete,
    /// The prompt was complete, and the server's counts leave out cached tokens.
    OmitsCachedTokens,
}

/// The count that a server reported for one request.
pub(crate) struct PromptTokenCount<'a> {
    pub request: &'a ModelRequest,
    pub reported: Usage,
}

impl PromptTokenCount<'_> {
    pub fn estimate_truncation_likelihood(
        &self,
        context_tokens: u32,
        output_cap: u32,
    ) -> Option<TruncationLikelihood> {
        let count = self.reported.input_tokens;
        if count + WINDOW_TOLERANCE < MIN_WINDOW_TOKENS {
            return None;
        }
        let (context, cap) = (u64::from(context_tokens), u64::from(output_cap));
        let is_window = |size: u64| {
            size >= MIN_WINDOW_TOKENS
                && (size == MIN_WINDOW_TOKENS
                    || size.is_multiple_of(1024)
                    || (size + cap).is_power_of_two()
                    || [context, context / 2, context.saturating_sub(cap)].contains(&size))
        };
        // Tokenizers average 3 to 5 characters per token; this is more than 5.5.
        let is_low = sum_input_tokens(self.reported) * 11 < self.count_characters() * 2;
        if is_low && (count - WINDOW_TOLERANCE..=count + WINDOW_TOLERANCE).any(is_window) {
            return Some(TruncationLikelihood::Strong);
        }
        let is_round = count > MAX_PLACEHOLDER_TOKENS && count.is_multiple_of(1000);
        let fills_window = (is_window(count) || is_window(count + 1) || is_round)
            && count * 2 < self.request.count_text_bytes() as u64;
        let has_shrunk = self
            .find_previous_count()
            .is_some_and(|previous| sum_input_tokens(self.reported) < previous);
        (fills_window || has_shrunk || (is_low && count > MAX_PLACEHOLDER_TOKENS))
            .then_some(TruncationLikelihood::Weak)
    }

    /// A request of a few tokens, to see whether the server's count depends on the prompt.
    pub fn build_minimal_probe(&self) -> ModelRequest {
        let messages = vec![Message::User("Reply with an empty JSON object.".to_owned())];
        ModelRequest { role: self.request.role, messages, ..ModelRequest::default() }
    }

    /// `probe` is what the server reported for the minimal probe.
    pub fn is_placeholder(&self, probe: Usage) -> bool {
        probe.input_tokens * 2 >= self.reported.input_tokens
    }

    /// The padding is in the first message, which a server that drops whole messages drops first.
    pub fn build_padded_probe(&self) -> ModelRequest {
        let mut probe = self.request.clone();
        // A new prefix misses the server's prompt cache, so that every token is counted.
        probe.system = format!("{}\n{}", self.request.count_text_bytes(), probe.system);
        if let Some(Message::User(text)) = probe.messages.first_mut() {
            text.extend((0..PADDING_WORDS).map(|number| format!(" {number}")));
        }
        probe
    }

    /// `probe` is what the server reported for the padded probe.
    pub fn compare_padded_probe(&self, probe: Usage) -> ProbeResult {
        let growth = probe.input_tokens.saturating_sub(self.reported.input_tokens);
        let total_growth = sum_input_tokens(probe).saturating_sub(sum_input_tokens(self.reported));
        // A server that erases whole blocks does count the padding, but at least half is missing.
        let is_impossible = sum_input_tokens(probe) * 8 < self.count_characters();
        if growth.max(total_growth) < PADDING_WORDS / 4 || is_impossible {
            ProbeResult::Truncated
        } else if growth > PADDING_WORDS * 4 {
            ProbeResult::OmitsCachedTokens
        } else {
            ProbeResult::Complete
        }
    }

    /// The count of the conversation's previous request, which was a prefix of this one.
    fn find_previous_count(&self) -> Option<u64> {
        let usage = self.request.messages.iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(reply.usage),
            _ => None,
        })?;
        // A request that must answer may be sent without the tools' definitions.
        (usage.calls == 1 && !self.request.must_answer).then_some(usage.input_tokens)
    }

    /// A run of one character, such as indentation, counts as at most three: it is few tokens.
    fn count_characters(&self) -> u64 {
        let count_in_run = |run: &[u8]| match run[0] {
            0x80..0xc0 => 0, // UTF-8 continuation bytes
            _ => run.len().min(3) as u64,
        };
        let runs = self.request.iter_texts().flat_map(|text| text.as_bytes().chunk_by(u8::eq));
        runs.map(count_in_run).sum()
    }
}

/// An upper bound: some servers report cached tokens beside the input tokens, not among them.
fn sum_input_tokens(usage: Usage) -> u64 {
    usage.input_tokens + usage.cached_input_tokens
}
