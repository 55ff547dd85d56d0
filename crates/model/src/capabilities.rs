//! The features that a server was found to support, and the request options derived from them.
//!
//! A fallback is selected from the rejected request's options, never from the current capabilities,
//! and only removes features. So concurrent calls can safely apply the same one.

use firstpass_types::Provider;

use crate::{Endpoint, Message, ModelRequest, failure::ErrorResponse};

const MIN_OUTPUT_TOKEN_LIMIT: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestFallback {
    NoSchema,
    NoJsonMode,
    NoFormatWithTools,
    NoTools,
    NoToolChoice,
    NoTemperature,
    NoEffort,
    NoReasoningWithTools,
    NoEncryptedReasoning,
    NoReasoningBack,
    ReasoningInEveryTurn,
    TakeTurns,
    NoStream,
    NoStreamOptions,
    NoPromptCache,
    OtherCapName,
    CapAtMost(u32),
    FallbackUrl,
}

#[derive(Debug, Default)]
pub(crate) struct ServerCapabilities {
    fallbacks: Vec<RequestFallback>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ResponseFormat {
    Schema,
    JsonMode,
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ToolMode {
    Absent,
    Callable,
    Forbidden,
}

/// The optional request features of one attempt.
#[derive(Debug)]
pub(crate) struct RequestOptions<'a> {
    pub format: ResponseFormat,
    /// The server rejected the schema, so the system prompt includes it.
    pub schema_in_prompt: bool,
    pub tools: ToolMode,
    pub temperature: Option<f64>,
    pub effort: Option<&'a str>,
    /// The effort is `none` only so that tools can be used.
    pub is_effort_disabled: bool,
    pub encrypted_reasoning: bool,
    /// Earlier turns contain reasoning, and it is sent back.
    pub echoes_reasoning: bool,
    /// Send `reasoning_content` even in turns without reasoning.
    pub reasoning_in_every_turn: bool,
    /// The chat template rejects a user message directly after another, or after tool results.
    pub alternates_roles: bool,
    pub stream: bool,
    pub stream_options: bool,
    pub prompt_cache: bool,
    pub uses_alternate_limit_field: bool,
    pub max_output_tokens: u32,
    pub fallback_url: bool,
}

impl ServerCapabilities {
    /// Returns whether `fallback` was not yet applied.
    pub fn apply_fallback(&mut self, fallback: RequestFallback) -> bool {
        let is_new = !self.fallbacks.contains(&fallback);
        if is_new {
            self.fallbacks.push(fallback);
        }
        is_new
    }

    pub fn build_options<'a>(
        &self,
        endpoint: &'a Endpoint,
        request: &ModelRequest,
        max_output_tokens: u32,
    ) -> RequestOptions<'a> {
        let has_fallback = |fallback| self.fallbacks.contains(&fallback);
        let provider = endpoint.provider;
        let self_hosted = matches!(provider, Provider::OpenAiCompatible | Provider::Ollama);
        let is_chat = matches!(provider, Provider::OpenAiCompatible | Provider::Azure);

        let tools = if request.tools.is_empty() || has_fallback(RequestFallback::NoTools) {
            ToolMode::Absent
        } else if !request.must_answer {
            ToolMode::Callable
        } else if provider == Provider::Ollama || has_fallback(RequestFallback::NoToolChoice) {
            ToolMode::Absent
        } else {
            ToolMode::Forbidden
        };
        // llama.cpp, Ollama and vLLM enforce a format from the first token, which leaves the
        // model no way to call a tool.
        let conflicts_with_tools = (tools == ToolMode::Callable && self_hosted)
            || (tools != ToolMode::Absent && has_fallback(RequestFallback::NoFormatWithTools));
        let format = if request.schema.is_none() || conflicts_with_tools {
            ResponseFormat::Plain
        } else if !has_fallback(RequestFallback::NoSchema) {
            ResponseFormat::Schema
        } else if has_fallback(RequestFallback::NoJsonMode) || provider == Provider::Anthropic {
            ResponseFormat::Plain
        } else {
            ResponseFormat::JsonMode
        };
        let is_effort_disabled =
            tools != ToolMode::Absent && has_fallback(RequestFallback::NoReasoningWithTools);
        let effort = if is_effort_disabled {
            Some("none")
        } else {
            endpoint
                .reasoning_effort
                .as_deref()
                .filter(|_| !has_fallback(RequestFallback::NoEffort))
        };
        let has_echo =
            |it: &Message| matches!(it, Message::Assistant(reply) if !reply.echo.is_null());
        let limits = self.fallbacks.iter().filter_map(|fallback| match fallback {
            RequestFallback::CapAtMost(limit) => Some(*limit),
            _ => None,
        });
        let stream = !has_fallback(RequestFallback::NoStream);
        RequestOptions {
            format,
            schema_in_prompt: has_fallback(RequestFallback::NoSchema) && !conflicts_with_tools,
            tools,
            temperature: (endpoint.temperature.or(self_hosted.then_some(0.2)))
                .filter(|_| !has_fallback(RequestFallback::NoTemperature)),
            effort,
            is_effort_disabled,
            encrypted_reasoning: provider == Provider::OpenAi
                && tools != ToolMode::Absent
                && !has_fallback(RequestFallback::NoEncryptedReasoning),
            echoes_reasoning: request.messages.iter().any(has_echo)
                && !has_fallback(RequestFallback::NoReasoningBack),
            reasoning_in_every_turn: has_fallback(RequestFallback::ReasoningInEveryTurn),
            alternates_roles: has_fallback(RequestFallback::TakeTurns),
            stream,
            stream_options: is_chat && stream && !has_fallback(RequestFallback::NoStreamOptions),
            prompt_cache: provider == Provider::Anthropic
                && !has_fallback(RequestFallback::NoPromptCache),
            uses_alternate_limit_field: has_fallback(RequestFallback::OtherCapName),
            max_output_tokens: limits.fold(max_output_tokens, u32::min),
            fallback_url: has_fallback(RequestFallback::FallbackUrl),
        }
    }
}

const OUTPUT_LIMIT_FIELDS: &[&str] = &["max_tokens", "max_completion_tokens", "max_output_tokens"];
const SIZE_WORDS: &[&str] =
    &["too large", "too high", "exceed", "range", "at most", "less than", "greater than"];
const FORMAT_WORDS: &[&str] = &[
    "response_format",
    "response format",
    "json_schema",
    "json schema",
    "json_object",
    "json mode",
    "structured output",
    "output_config.format",
    "output format",
    "text.format",
    "invalid format",
    "mime type",
    "grammar",
];
const TOOL_WORDS: &[&str] =
    &["tools", "tool use", "tool call", "tool choice", "tool_choice", "function call"];
/// Signed reasoning is invalid once a gateway changes the conversation or switches accounts.
const INVALID_REASONING_PHRASES: &[&str] =
    &["`signature`", "invalid signature", "blocks in the latest assistant", "encrypted", "'rs_"];
const UNSUPPORTED_PHRASES: &[&str] = &[
    "support",
    "unknown",
    "unrecognized",
    "unexpected",
    "not allowed",
    "not permitted",
    "not enabled",
    "not implemented",
    "not available",
    "unavailable",
    "invalid param",
    "requires --",
    "cannot",
];

impl RequestOptions<'_> {
    /// The fallback that avoids `response`'s error, if it names a feature that was sent.
    pub fn select_fallback(
        &self,
        provider: Provider,
        response: &ErrorResponse,
    ) -> Option<RequestFallback> {
        if self.echoes_reasoning
            && matches!(response.status, 400 | 404)
            && response.contains_any(INVALID_REASONING_PHRASES)
        {
            return Some(RequestFallback::NoReasoningBack);
        }
        if !self.alternates_roles && response.contains_any(&["must alternate", "'user' after role"])
        {
            return Some(RequestFallback::TakeTurns);
        }
        let is_unsupported = response.contains_any(UNSUPPORTED_PHRASES);
        // Routers return 404, and llama.cpp 500, for features that the model lacks.
        let about_the_request = matches!(response.status, 400 | 422)
            || (matches!(response.status, 404 | 500 | 501) && is_unsupported);
        if !about_the_request {
            return None;
        }
        let is_chat = matches!(provider, Provider::OpenAiCompatible | Provider::Azure);
        let mentions = |field: &str| response.contains_any(&[field]);
        let tools = self.tools != ToolMode::Absent && response.contains_any(TOOL_WORDS);
        let format = self.format != ResponseFormat::Plain && response.contains_any(FORMAT_WORDS);
        let fallback = if is_chat && mentions("reasoning_content") && mentions("passed back") {
            return (!self.reasoning_in_every_turn)
                .then_some(RequestFallback::ReasoningInEveryTurn);
        } else if self.is_effort_disabled && mentions("reasoning_effort") {
            RequestFallback::NoTools
        } else if tools && is_chat && mentions("reasoning_effort") && self.effort != Some("none") {
            RequestFallback::NoReasoningWithTools
        } else if tools && format {
            RequestFallback::NoFormatWithTools
        } else if self.temperature.is_some() && mentions("temperature") {
            RequestFallback::NoTemperature
        } else if self.stream_options && response.contains_any(&["stream_options", "include_usage"])
        {
            RequestFallback::NoStreamOptions
        } else if response.contains_any(OUTPUT_LIMIT_FIELDS) {
            return self.select_output_limit_fallback(is_chat, response);
        } else if self.encrypted_reasoning && mentions("encrypted") {
            RequestFallback::NoEncryptedReasoning
        } else if self.effort.is_some() && response.contains_any(&["effort", "reasoning", "think"])
        {
            RequestFallback::NoEffort
        } else if format || (self.format == ResponseFormat::Schema && mentions("output_config")) {
            if self.format == ResponseFormat::Schema {
                RequestFallback::NoSchema
            } else {
                RequestFallback::NoJsonMode
            }
        } else if self.effort.is_some() && mentions("output_config") {
            RequestFallback::NoEffort
        } else if self.tools == ToolMode::Forbidden && mentions("tool_choice") {
            RequestFallback::NoToolChoice
        } else if tools && (is_unsupported || response.param == "tools") {
            RequestFallback::NoTools
        } else if self.prompt_cache && mentions("cache_control") {
            RequestFallback::NoPromptCache
        } else if self.stream && response.param == "stream" {
            RequestFallback::NoStream
        } else {
            return None;
        };
        Some(fallback)
    }

    fn select_output_limit_fallback(
        &self,
        is_chat: bool,
        response: &ErrorResponse,
    ) -> Option<RequestFallback> {
        let about_size = response.contains_any(SIZE_WORDS);
        let limit = response
            .extract_numbers()
            .filter(|n| (MIN_OUTPUT_TOKEN_LIMIT..self.max_output_tokens).contains(n))
            .max();
        match limit {
            Some(limit) if about_size || !response.contains_any(UNSUPPORTED_PHRASES) => {
                Some(RequestFallback::CapAtMost(limit))
            }
            _ if about_size => self.halve_output_limit().map(RequestFallback::CapAtMost),
            _ => (is_chat && !self.uses_alternate_limit_field)
                .then_some(RequestFallback::OtherCapName),
        }
    }

    /// Some servers count the output token limit against the context window. Halving the limit can
    /// then make the prompt fit, where splitting the prompt might not.
    pub fn reduce_output_limit(&self, overflow: &ErrorResponse) -> Option<u32> {
        let mentions_limit = overflow.contains_any(&["completion", "output", "max_tokens"])
            && overflow.extract_numbers().any(|number| number == self.max_output_tokens);
        self.halve_output_limit().filter(|_| mentions_limit)
    }

    fn halve_output_limit(&self) -> Option<u32> {
        Some(self.max_output_tokens / 2).filter(|half| *half >= MIN_OUTPUT_TOKEN_LIMIT)
    }
}
