use std::time::Instant;

use axum::http::{HeaderMap, Uri};
use serde_json::Value;

/// One request, parsed into a protocol-independent form.
#[derive(Clone, Debug)]
pub struct RecordedRequest {
    /// The header `X-Firstpass-Role`.
    pub role: String,
    pub system: String,
    /// The first user message.
    pub user: String,
    /// The text after the last assistant turn: tool results, a user message, or both.
    pub last: String,
    /// All the text of the conversation.
    pub prompt: String,
    /// The number of assistant turns so far.
    pub turn: usize,
    pub may_call_tools: bool,
    pub body: Value,
    pub headers: HeaderMap,
    /// With its query, if any.
    pub path: String,
    pub arrived: Instant,
}

impl RecordedRequest {
    pub(super) fn parse(uri: &Uri, headers: HeaderMap, body: Value) -> Self {
        let mut turns: Vec<(&str, String)> = Vec::new();
        if !body["system"].is_null() {
            turns.push(("system", extract_text(&body["system"])));
        }
        for message in get_messages(&body) {
            let side = match (message["role"].as_str(), message["type"].as_str()) {
                (Some("system" | "developer"), _) => "system",
                (Some("assistant"), _) | (_, Some("function_call" | "reasoning")) => "assistant",
                _ => "user",
            };
            match turns.last_mut() {
                Some((last, text)) if *last == side => {
                    *text += &format!("\n{}", extract_text(message))
                }
                _ => turns.push((side, extract_text(message))),
            }
        }
        let by = |side| turns.iter().filter(move |turn| turn.0 == side).map(|turn| turn.1.clone());
        let choice = &body["tool_choice"];
        let role = headers.get("x-firstpass-role").and_then(|role| role.to_str().ok());
        Self {
            role: role.unwrap_or_default().to_owned(),
            system: by("system").next().unwrap_or_default(),
            user: by("user").next().unwrap_or_default(),
            last: turns.last().map(|turn| turn.1.clone()).unwrap_or_default(),
            prompt: turns.iter().map(|turn| turn.1.as_str()).collect::<Vec<_>>().join("\n"),
            turn: by("assistant").count(),
            may_call_tools: !get_items(&body["tools"]).is_empty()
                && choice != "none"
                && choice["type"] != "none",
            path: uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            arrived: Instant::now(),
            headers,
            body,
        }
    }

    /// What the fake reports: a quarter of the characters sent, tools and schema included.
    pub fn estimate_input_tokens(&self) -> usize {
        let fields = ["tools", "response_format", "text", "output_config", "format"];
        let extras = fields.iter().filter_map(|field| self.body.get(field));
        let extras: usize = extras.map(|value| value.to_string().chars().count()).sum();
        (self.prompt.chars().count() + extras).div_ceil(4)
    }
}

pub(super) fn get_messages(body: &Value) -> &[Value] {
    get_items(body.get("input").unwrap_or(&body["messages"]))
}

pub(super) fn get_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn extract_text(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(extract_text).collect(),
        Value::Object(fields) => {
            let nested = ["text", "content", "output", "tool_calls", "function"];
            let nested = nested.iter().filter_map(|name| fields.get(*name)).map(extract_text);
            let arguments = fields.get("arguments").or(fields.get("input"));
            nested.chain(arguments.map(|a| a.as_str().map_or(a.to_string(), Into::into))).collect()
        }
        _ => Vec::new(),
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}
