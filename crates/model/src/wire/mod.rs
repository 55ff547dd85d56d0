//! Each provider's format for requests and replies. Nothing here does I/O.
//!
//! Replies are parsed as untyped JSON, because compatible servers deviate from the field types.

mod anthropic;
mod chat;
mod ollama;
mod parameters;
mod partial_reply;
mod responses;

use std::borrow::Cow;

use firstpass_types::Provider;
use serde_json::{Value, json};

pub(crate) use partial_reply::PartialReply;

use crate::{
    Endpoint, Message, ModelReply, ModelRequest, ToolCall, ToolDefinition, ToolResult,
    capabilities::{RequestOptions, ToolMode},
    failure::{AttemptError, ErrorResponse},
};

/// A prepared request, before it is encoded in a provider's format.
struct Prompt<'a> {
    endpoint: &'a Endpoint,
    request: &'a ModelRequest,
    shape: &'a RequestOptions<'a>,
    system: Cow<'a, str>,
    messages: Cow<'a, [Message]>,
}

pub(crate) fn build_body(
    endpoint: &Endpoint,
    request: &ModelRequest,
    shape: &RequestOptions<'_>,
) -> Value {
    let system = match request.schema.as_ref().filter(|_| shape.schema_in_prompt) {
        Some(schema) => Cow::Owned(format!(
            "{}\n\nThe final answer is JSON that fits this schema:\n{}",
            request.system, schema.schema
        )),
        None => Cow::Borrowed(request.system.as_str()),
    };
    let has_tool_turns = request.messages.iter().any(|m| matches!(m, Message::ToolResults(_)));
    let has_consecutive_user_turns = request
        .messages
        .windows(2)
        .any(|pair| matches!(pair, [Message::User(_) | Message::ToolResults(_), Message::User(_)]));
    let needs_plain_text = (has_tool_turns && shape.tools == ToolMode::Absent)
        || (has_consecutive_user_turns && shape.alternates_roles);
    let messages = if needs_plain_text {
        Cow::Owned(convert_to_plain_text(&request.messages))
    } else if shape.echoes_reasoning {
        Cow::Borrowed(request.messages.as_slice())
    } else {
        strip_reasoning(&request.messages)
    };
    let prompt = Prompt { endpoint, request, shape, system, messages };
    let mut body = match endpoint.provider {
        Provider::OpenAiCompatible | Provider::Azure => chat::build_body(&prompt),
        Provider::OpenAi => responses::build_body(&prompt),
        Provider::Anthropic => anthropic::build_body(&prompt),
        Provider::Ollama => ollama::build_body(&prompt),
    };
    body["model"] = json!(endpoint.model);
    body["stream"] = json!(shape.stream);
    // Servers reject a null where they accept an absent field.
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}

/// Adds one event of a stream, or a whole reply, to the draft.
pub(crate) fn parse_event(
    provider: Provider,
    event: &Value,
    draft: &mut PartialReply,
) -> Result<(), AttemptError> {
    let has_error = event["error"].is_object() || !get_string(&event["error"]).is_empty();
    if has_error || event["type"] == "error" || event["object"] == "error" {
        return Err(AttemptError::Refused(ErrorResponse::from_json(event)));
    }
    match provider {
        Provider::OpenAiCompatible | Provider::Azure => chat::parse_event(event, draft),
        Provider::OpenAi => responses::parse_event(event, draft),
        Provider::Anthropic => anthropic::parse_event(event, draft),
        Provider::Ollama => ollama::parse_event(event, draft),
    }
}

impl Prompt<'_> {
    /// The messages as one array that starts with the system prompt, for all providers but
    /// Anthropic.
    fn build_messages<Turn: IntoIterator<Item = Value>>(
        &self,
        assistant: impl Fn(&ModelReply) -> Turn,
        result: impl Fn(&ToolResult) -> Value,
    ) -> Value {
        let mut list = Vec::new();
        if !self.system.is_empty() {
            list.push(json!({ "role": "system", "content": self.system }));
        }
        for message in self.messages.iter() {
            match message {
                Message::User(text) => list.push(json!({ "role": "user", "content": text })),
                Message::Assistant(reply) => list.extend(assistant(reply)),
                Message::ToolResults(results) => list.extend(results.iter().map(&result)),
            }
        }
        Value::Array(list)
    }

    /// The tools in a provider's form, or null if none are declared.
    fn build_tools(&self, form: impl Fn(&ToolDefinition) -> Value) -> Value {
        let declare = |tool: &ToolDefinition| {
            form(&ToolDefinition {
                parameters: parameters::to_portable_schema(&tool.parameters),
                ..tool.clone()
            })
        };
        match self.shape.tools {
            ToolMode::Absent => Value::Null,
            ToolMode::Callable | ToolMode::Forbidden => {
                self.request.tools.iter().map(declare).collect()
            }
        }
    }

    fn is_tool_use_forbidden(&self) -> bool {
        self.shape.tools == ToolMode::Forbidden
    }
}

fn strip_reasoning(messages: &[Message]) -> Cow<'_, [Message]> {
    let mut stripped = Cow::Borrowed(messages);
    for (index, message) in messages.iter().enumerate() {
        if let Message::Assistant(reply) = message
            && !reply.echo.is_null()
        {
            stripped.to_mut()[index] =
                Message::Assistant(ModelReply { echo: Value::Null, ..reply.clone() });
        }
    }
    stripped
}

/// Converts tool calls and results to text, with alternating user and assistant roles.
fn convert_to_plain_text(messages: &[Message]) -> Vec<Message> {
    let mut plain = Vec::new();
    for message in messages {
        let content = match message {
            Message::Assistant(reply) => {
                let calls = reply.tool_calls.iter();
                let calls = calls.map(|call| format!("\nI used {} {}", call.name, call.arguments));
                let text = format!("{}{}", reply.text, calls.collect::<String>());
                plain.push(Message::Assistant(ModelReply { text, ..ModelReply::default() }));
                continue;
            }
            Message::User(text) => text.clone(),
            Message::ToolResults(results) => {
                let result_texts =
                    results.iter().map(|r| format!("Result of {}:\n{}", r.name, r.content));
                result_texts.collect::<Vec<_>>().join("\n\n")
            }
        };
        match plain.last_mut() {
            Some(Message::User(earlier)) => *earlier += &format!("\n\n{content}"),
            _ => plain.push(Message::User(content)),
        }
    }
    plain
}

/// The text of an earlier assistant turn. Servers reject an empty turn.
fn get_assistant_text(reply: &ModelReply) -> Option<&str> {
    match reply.text.trim() {
        "" if reply.tool_calls.is_empty() => Some("(no answer)"),
        "" => None,
        _ => Some(&reply.text),
    }
}

/// The arguments of an earlier tool call, or `{}` if not an object, which servers reject.
fn parse_arguments(call: &ToolCall) -> Value {
    serde_json::from_str(&call.arguments).ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
}

fn get_string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Tool arguments, which come as a string or as the object itself.
fn get_json_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => Cow::Borrowed(""),
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

fn get_array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn get_token_count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}
