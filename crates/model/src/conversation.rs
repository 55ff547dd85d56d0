//! Provider-independent request and reply types.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Usage;

#[derive(Clone, Debug, Default)]
pub struct ModelRequest {
    /// Sent as `X-Firstpass-Role`, so that a gateway can route and bill by role.
    pub role: &'static str,
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolDefinition>,
    /// The tools stay declared, which keeps a provider's prompt cache, but may not be called.
    pub must_answer: bool,
    /// Enforced only where the server can, so the prompt must describe the format as well.
    pub schema: Option<Schema>,
}

#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Assistant(ModelReply),
    ToolResults(Vec<ToolResult>),
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolDefinition {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "description")]
    pub description: String,
    #[serde(rename = "parameters")]
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "name")]
    pub name: String,
    /// The model's raw output, so not always valid JSON.
    #[serde(rename = "arguments")]
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ToolResult {
    #[serde(rename = "call_id")]
    pub call_id: String,
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "content")]
    pub content: String,
}

/// A JSON schema in which every property is required and no other is allowed.
#[derive(Clone, Debug, Serialize)]
pub struct Schema {
    #[serde(rename = "name")]
    pub name: &'static str,
    #[serde(rename = "schema")]
    pub schema: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelReply {
    #[serde(rename = "text")]
    pub text: String,
    #[serde(rename = "tool_calls")]
    pub tool_calls: Vec<ToolCall>,
    /// The reply was truncated at the output token limit, which could not be raised further.
    #[serde(rename = "cut_off")]
    pub cut_off: bool,
    #[serde(rename = "usage")]
    pub usage: Usage,
    /// Reasoning that the provider requires back unchanged in a tool loop. Opaque to callers.
    #[serde(rename = "echo", default, skip_serializing_if = "Value::is_null")]
    pub echo: Value,
}

impl ModelRequest {
    /// The system prompt and the message texts, which every server must count as input.
    pub(crate) fn iter_texts(&self) -> impl Iterator<Item = &str> {
        let messages = self.messages.iter().flat_map(|message| match message {
            Message::User(text) => vec![text.as_str()],
            Message::Assistant(reply) => vec![reply.text.as_str()],
            Message::ToolResults(results) => results.iter().map(|r| r.content.as_str()).collect(),
        });
        std::iter::once(self.system.as_str()).chain(messages)
    }

    pub(crate) fn count_text_bytes(&self) -> usize {
        self.iter_texts().map(str::len).sum()
    }
}
