//! Accumulates a reply from streamed events.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value};

use crate::{
    ModelReply, ModelRequest, ToolCall, Usage, failure::AttemptError,
    tokens::estimate_tokens_from_bytes,
};

/// Approximate bytes per empty block or tool call, so that they count towards the size limit.
const PART_OVERHEAD: usize = 256;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum FinishReason {
    Finished,
    OutputCap,
    WindowFull,
    Declined(String),
    Aborted(String),
}

#[derive(Debug, Default)]
pub(crate) struct PartialReply {
    pub end: Option<FinishReason>,
    /// The stream's final event was received.
    pub closed: bool,
    /// Zero where the server reported no count.
    pub reported: Usage,
    text: String,
    refusal: String,
    calls: Vec<ToolCall>,
    /// Maps a stream's tool call index to an index into `calls`.
    call_at: BTreeMap<u64, usize>,
    echo: Map<String, Value>,
    /// Bytes of model output.
    written: usize,
    /// Other buffered bytes.
    overhead: usize,
}

impl PartialReply {
    pub fn count_bytes(&self) -> usize {
        self.written + self.overhead
    }

    pub(super) fn append_text(&mut self, delta: &str) {
        self.written += delta.len();
        self.text.push_str(delta);
    }

    /// Removes `suffix` from the text, once it is known not to be part of the answer.
    pub(super) fn remove_text_suffix(&mut self, suffix: &str) {
        if self.text.ends_with(suffix) {
            self.text.truncate(self.text.len() - suffix.len());
        }
    }

    pub(super) fn append_refusal(&mut self, delta: &str) {
        self.written += delta.len();
        self.refusal.push_str(delta);
    }

    /// Counts reasoning that need not be sent back.
    pub(super) fn count_discarded_text(&mut self, delta: &str) {
        self.written += delta.len();
    }

    pub(super) fn start_call(&mut self, index: Option<u64>, id: &str, name: &str) {
        self.overhead += PART_OVERHEAD + id.len() + name.len();
        self.call_at.insert(index.unwrap_or_default(), self.calls.len());
        self.calls.push(ToolCall { id: id.into(), name: name.into(), arguments: String::new() });
    }

    pub(super) fn get_call_mut(&mut self, index: Option<u64>) -> Option<&mut ToolCall> {
        self.calls.get_mut(*self.call_at.get(&index.unwrap_or_default())?)
    }

    pub(super) fn add_arguments(&mut self, index: Option<u64>, delta: &str) {
        self.written += delta.len();
        if let Some(call) = self.get_call_mut(index) {
            call.arguments.push_str(delta);
        }
    }

    /// Appends to the text that is echoed under `field`.
    pub(super) fn append_echo_text(&mut self, field: &str, delta: &str) {
        self.written += delta.len();
        append_to_field(&mut self.echo, field, delta);
    }

    /// Adds to the list that is echoed under `field`.
    pub(super) fn push_echo_item(&mut self, field: &str, item: Value) {
        self.overhead += PART_OVERHEAD + item.to_string().len();
        if let Value::Array(list) = self.echo.entry(field).or_insert(Value::Array(Vec::new())) {
            list.push(item);
        }
    }

    pub(super) fn get_last_echo_item(&self, field: &str) -> Option<&Value> {
        self.echo.get(field)?.as_array()?.last()
    }

    /// Appends to the text `part` of the last item under `field`.
    pub(super) fn extend_echo_item(&mut self, field: &str, part: &str, delta: &str) {
        self.written += delta.len();
        let last = self.echo.get_mut(field).and_then(|list| list.as_array_mut()?.last_mut());
        if let Some(Value::Object(item)) = last {
            append_to_field(item, part, delta);
        }
    }

    /// Zero if the model produced no output and the server reported no usage.
    pub fn compute_usage(&self, request: &ModelRequest) -> Usage {
        if self.count_bytes() == 0 && self.end.is_none() && self.reported == Usage::default() {
            return Usage::default();
        }
        let or_estimate = |reported, bytes| match reported {
            0 => u64::from(estimate_tokens_from_bytes(bytes)),
            reported => reported,
        };
        let tools = request.tools.iter();
        let tools = tools.map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let sent = request.count_text_bytes() + tools.sum::<usize>();
        let input_tokens = or_estimate(self.reported.input_tokens, sent);
        Usage {
            calls: 1,
            input_tokens,
            cached_input_tokens: self.reported.cached_input_tokens.min(input_tokens),
            output_tokens: or_estimate(self.reported.output_tokens, self.written),
        }
    }

    pub fn into_reply(
        mut self,
        request: &ModelRequest,
        max_output_tokens: u32,
    ) -> Result<ModelReply, AttemptError> {
        if !self.refusal.is_empty() {
            return Err(AttemptError::Declined(self.refusal));
        }
        let cut_off = match self.end {
            // llama.cpp's Responses API reports completion even at the output token limit.
            Some(FinishReason::Finished) => {
                self.reported.output_tokens == u64::from(max_output_tokens)
            }
            Some(FinishReason::OutputCap) => true,
            Some(FinishReason::WindowFull) => return Err(AttemptError::WindowFull),
            Some(FinishReason::Declined(reason)) => {
                return Err(AttemptError::Declined(format!("`{reason}`")));
            }
            Some(FinishReason::Aborted(reason)) => {
                return Err(AttemptError::Broken(format!("it ended in `{reason}`")));
            }
            None if self.count_bytes() == 0 => {
                return Err(AttemptError::Broken("it has no content".into()));
            }
            None => {
                return Err(AttemptError::Broken("it ended before the model had finished".into()));
            }
        };
        if cut_off {
            // The last call may lack the end of its arguments.
            self.calls.clear();
        }
        let (mut ids, mut next_id) = (HashSet::new(), 0);
        for (number, call) in self.calls.iter_mut().enumerate() {
            next_id = number.max(next_id);
            while call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = format!("call_{}_{next_id}", request.messages.len());
                next_id += 1;
            }
            if call.arguments.trim().is_empty() {
                call.arguments = "{}".to_owned();
            }
        }
        let should_echo = !(request.tools.is_empty() || self.echo.is_empty() || cut_off);
        let echo = if should_echo { Value::Object(self.echo) } else { Value::Null };
        Ok(ModelReply {
            text: self.text,
            tool_calls: self.calls,
            cut_off,
            usage: Usage::default(),
            echo,
        })
    }
}

fn append_to_field(fields: &mut Map<String, Value>, name: &str, delta: &str) {
    match fields.get_mut(name) {
        Some(Value::String(text)) => text.push_str(delta),
        _ => drop(fields.insert(name.to_owned(), delta.into())),
    }
}
