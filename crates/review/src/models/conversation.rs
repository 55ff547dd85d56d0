//! Runs one model request through its tool calls and retry to a parsable reply.

use std::sync::Arc;
use std::time::Instant;

use firstpass_model::{
    ErrorKind, Message, ModelReply, ModelRequest, ToolCall, ToolResult, scan_json,
};
use firstpass_report::Usage;
use serde_json::Value;

use super::{ModelCall, Models, samples};
use crate::draft::ReviewDraft;
use crate::failure::{ModelFailure, ModelRole};
use crate::input::ReviewInput;
use crate::input::reader::RepositoryReader;
use crate::plan::unit::estimate_bytes;
use crate::text::truncate_text;
use crate::tools::external::ToolRegistry;
use crate::tools::repository;
use crate::{parallel, prompts};

const MAX_CALLS_PER_ROUND: usize = 8;
const MAX_ROUND_TOKENS: u32 = 10_000;
/// No tool round starts if fewer tokens than this remain for its results.
const MIN_ROUND_TOKENS: u32 = 400;
const MAX_ECHOED_BYTES: usize = 2_000;
const ANSWER_NOW: &str =
    "No more tool calls are possible. Answer now, in JSON, from what you have seen.";

/// The caller's result of parsing a final reply.
pub enum ReplyStatus {
    Complete,
    /// Holds the correction to send to the model.
    Incomplete(String),
}

pub struct Conversation<'a> {
    input: &'a Arc<ReviewInput>,
    models: &'a Models,
    role: ModelRole,
    /// Estimated input tokens. Cached replies count too, so that a rerun takes the same path.
    token_budget: u64,
    pub spent_tokens: u64,
    pub usage: Usage,
    /// The operator's tools, which only the reviewer may call.
    pub tool_registry: Option<&'a ToolRegistry>,
    pub tool_output: Vec<String>,
}

impl<'a> Conversation<'a> {
    pub fn new(
        input: &'a Arc<ReviewInput>,
        models: &'a Models,
        model_role: ModelRole,
        token_budget: u64,
    ) -> Self {
        let (usage, tool_output) = (Usage::default(), Vec::new());
        Self {
            input,
            models,
            role: model_role,
            token_budget,
            spent_tokens: 0,
            usage,
            tool_registry: None,
            tool_output,
        }
    }

    /// Passes each final reply to `read`, and retries once if the first is `Incomplete`.
    pub async fn run_to_completion(
        &mut self,
        mut request: ModelRequest,
        mut read: impl FnMut(&ModelReply) -> ReplyStatus,
    ) -> Result<(), ModelFailure> {
        let (mut rounds, mut has_retried) = (0, false);
        let mut replies_to_cache = Vec::new();
        loop {
            let tool_token_budget = self
                .compute_tool_token_budget(&request)
                .filter(|_| rounds < self.input.settings.review.max_tool_rounds);
            if !request.tools.is_empty()
                && !request.must_answer
                && (tool_token_budget.is_none() || has_retried)
            {
                request.must_answer = true;
                if !has_retried {
                    request.messages.push(Message::User(ANSWER_NOW.to_owned()));
                }
            }
            let (key, mut reply) = match self.send_request(&request).await {
                Err(ModelFailure::TooLong(_)) if remove_last_tool_round(&mut request) => {
                    rounds = u32::MAX;
                    continue;
                }
                sent => sent?,
            };
            let may_call = !request.tools.is_empty() && !request.must_answer;
            if let Some(tool_token_budget) = tool_token_budget
                .filter(|_| may_call && !reply.tool_calls.is_empty() && !reply.cut_off)
            {
                self.cache_reply(key, &reply).await;
                let results = self.run_tools(&reply, tool_token_budget).await;
                request.messages.extend([Message::Assistant(reply), Message::ToolResults(results)]);
                rounds += 1;
                continue;
            }
            match read(&reply) {
                _ if reply.cut_off => return Err(ModelFailure::CutOff),
                ReplyStatus::Complete => {
                    // Cache an incomplete first reply too, now that its retry has succeeded.
                    for (key, reply) in replies_to_cache.into_iter().chain([(key, reply)]) {
                        self.cache_reply(key, &reply).await;
                    }
                    return Ok(());
                }
                ReplyStatus::Incomplete(_) if has_retried => {
                    return Err(self.record_unreadable_reply(request.role, reply.text).await);
                }
                ReplyStatus::Incomplete(correction) => {
                    replies_to_cache.push((key, reply.clone()));
                    if reply.tool_calls.is_empty() && !reply.text.trim().is_empty() {
                        reply.text = truncate_text(&reply.text, MAX_ECHOED_BYTES);
                        request.messages.push(Message::Assistant(reply));
                    }
                    request.messages.push(Message::User(correction));
                    has_retried = true;
                }
            }
        }
    }

    /// The tokens available for tool results, such that one more request still fits the context
    /// window and `token_budget`.
    fn compute_tool_token_budget(&self, request: &ModelRequest) -> Option<u32> {
        let endpoint = self.models.get_client(self.role).endpoint();
        let size = prompts::estimate_request_tokens(request);
        let in_window = endpoint
            .context_tokens
            .checked_sub(endpoint.max_output_tokens + size + MIN_ROUND_TOKENS)?;
        let in_budget = self.token_budget.checked_sub(self.spent_tokens + 2 * u64::from(size))?;
        let tool_token_budget = in_budget.min(in_window.min(MAX_ROUND_TOKENS).into()) as u32;
        (tool_token_budget >= MIN_ROUND_TOKENS).then_some(tool_token_budget)
    }

    /// Returns the reply with its cache key, which is `None` on a cache hit.
    async fn send_request(
        &mut self,
        request: &ModelRequest,
    ) -> Result<(Option<String>, ModelReply), ModelFailure> {
        let client = self.models.get_client(self.role);
        let key = client.compute_cache_key(request);
        self.spent_tokens += u64::from(prompts::estimate_request_tokens(request));
        if let Some(cache) = &self.models.cache
            && let Some(reply) = cache.get(&key).await
        {
            let free = self.models.price_usage(self.role, firstpass_model::Usage::default());
            self.usage += Usage { cached_calls: 1, ..free };
            return Ok((None, reply));
        }
        let permit = match &self.models.hooks {
            Some(hooks) => Some(hooks.acquire_permit(client.endpoint()).await),
            None => None,
        };
        let started = Instant::now();
        let mut result = client.complete_request(request).await;
        let duration = started.elapsed();
        drop(permit);
        if let Ok(reply) = &mut result {
            let calls = reply.tool_calls.iter_mut().map(|call| &mut call.arguments);
            for text in calls.chain([&mut reply.text]) {
                *text = mask_reply(&self.input.reader, text);
            }
        }
        let usage = self.models.price_usage(
            self.role,
            result.as_ref().map_or_else(|error| error.usage(), |it| it.usage),
        );
        if let Some(hooks) = &self.models.hooks {
            let model = &client.endpoint().model;
            hooks.record_call(&ModelCall {
                model,
                request,
                result: result.as_ref(),
                usage: &usage,
                duration,
            });
            hooks.record_usage(model, request.role, &usage).await;
        }
        self.usage += usage;
        match result {
            Ok(reply) => Ok((Some(key), reply)),
            Err(error) if error.kind() == ErrorKind::ContextOverflow => {
                self.spent_tokens -= u64::from(prompts::estimate_request_tokens(request));
                Err(ModelFailure::TooLong(error))
            }
            Err(error) => Err(ModelFailure::Model(error)),
        }
    }

    async fn cache_reply(&self, key: Option<String>, reply: &ModelReply) {
        if let (Some(cache), Some(key)) = (&self.models.cache, key) {
            cache.put(&key, reply).await;
        }
    }

    async fn run_tools(&mut self, reply: &ModelReply, tool_token_budget: u32) -> Vec<ToolResult> {
        let (mut remaining, mut results) = (estimate_bytes(tool_token_budget), Vec::new());
        let answerable = reply.tool_calls.len().min(MAX_CALLS_PER_ROUND);
        for (index, call) in reply.tool_calls.iter().enumerate() {
            tracing::info!(tool = truncate_text(&call.name, 40), "tool call");
            let content = match answerable.saturating_sub(index) {
                0 => format!("Error: at most {MAX_CALLS_PER_ROUND} calls are answered in a turn"),
                waiting => self.run_tool(call, remaining / waiting).await,
            };
            remaining = remaining.saturating_sub(content.len());
            results.push(ToolResult { call_id: call.id.clone(), name: call.name.clone(), content });
        }
        results
    }

    async fn run_tool(&mut self, call: &ToolCall, max_bytes: usize) -> String {
        if let Some(tool_registry) = self.tool_registry
            && let Some(answer) = tool_registry.handle_call(call, max_bytes).await
        {
            return answer.inspect(|it| self.tool_output.push(it.clone())).unwrap_or_else(|it| it);
        }
        let (input, call) = (Arc::clone(self.input), call.clone());
        parallel::run_blocking(move || repository::run_tool(&input, &call, max_bytes)).await
    }

    async fn record_unreadable_reply(&self, role: &str, text: String) -> ModelFailure {
        if let Some(hooks) = &self.models.hooks {
            let model = &self.models.get_client(self.role).endpoint().model;
            hooks
                .save_unreadable_reply(
                    model,
                    role,
                    &truncate_text(&text, samples::MAX_SAMPLE_BYTES),
                )
                .await;
        }
        let kept = samples::save_sample(&self.models.samples_directory, role, &text);
        let sample = kept
            .inspect_err(|error| tracing::warn!("cannot keep an unreadable reply: {error}"))
            .ok();
        ModelFailure::Unreadable { text, sample }
    }
}

/// Removes the latest tool calls and results, which restores a request known to fit the context
/// window. Returns false if there are none.
fn remove_last_tool_round(request: &mut ModelRequest) -> bool {
    let results = request.messages.iter().rposition(|it| matches!(it, Message::ToolResults(_)));
    let Some(results) = results else { return false };
    request.messages.truncate(results - 1);
    request.must_answer = false;
    true
}

/// Masking JSON as text can remove its quotes, so valid JSON is masked one string at a time.
fn mask_reply(reader: &RepositoryReader, text: &str) -> String {
    fn mask_strings(reader: &RepositoryReader, value: &mut Value) {
        match value {
            Value::String(text) => *text = reader.mask_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(reader, item)),
            Value::Object(fields) => fields.values_mut().for_each(|it| mask_strings(reader, it)),
            _ => {}
        }
    }
    let as_text = reader.mask_text(text);
    if as_text == text {
        return as_text;
    }
    let mut scan = scan_json(text);
    match scan.values.as_mut_slice() {
        [json] if !json.repaired && !json.truncated && scan.unread.is_empty() => {
            mask_strings(reader, &mut json.value);
            json.value.to_string()
        }
        _ => as_text,
    }
}

impl ReviewDraft {
    pub(crate) fn add_conversation_usage(&mut self, conversation: Conversation) {
        self.usage += conversation.usage;
        self.spent += conversation.spent_tokens;
        self.tool_output.extend(conversation.tool_output);
    }
}
