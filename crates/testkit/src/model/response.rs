use std::time::Duration;

use serde_json::Value;

/// What the fake model does with one request.
#[derive(Clone, Debug)]
pub struct FakeResponse {
    pub(super) content: Content,
    pub(super) delay: Duration,
    pub(super) headers: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Reply(Reply),
    Raw { status: u16, body: String },
    Hang,
    KeepAlive,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reply {
    pub text: String,
    pub thinking: Option<String>,
    pub calls: Vec<(String, Value)>,
    pub cut_off: bool,
    pub unstreamed: bool,
    pub input_tokens: Option<usize>,
}

impl FakeResponse {
    fn from_content(content: Content) -> Self {
        Self { content, delay: Duration::ZERO, headers: Vec::new() }
    }

    pub fn from_text(text: impl Into<String>) -> Self {
        Self::from_content(Content::Reply(Reply { text: text.into(), ..Reply::default() }))
    }

    pub fn from_json(value: Value) -> Self {
        Self::from_text(value.to_string())
    }

    pub fn from_tool_calls(calls: &[(&str, Value)]) -> Self {
        let calls = calls.iter().map(|(name, input)| ((*name).to_owned(), input.clone())).collect();
        Self::from_content(Content::Reply(Reply { calls, ..Reply::default() }))
    }

    /// Text truncated by the output token limit.
    pub fn from_truncated_text(text: impl Into<String>) -> Self {
        Self::from_text(text).update_reply(|reply| reply.cut_off = true)
    }

    /// Exactly this response. With 200 it can be a hand-made stream.
    pub fn from_status(status: u16, body: impl ToString) -> Self {
        Self::from_content(Content::Raw { status, body: body.to_string() })
    }

    /// Never sends a byte.
    pub fn hang() -> Self {
        Self::from_content(Content::Hang)
    }

    /// Sends keep-alive comments for ever.
    pub fn keep_alive() -> Self {
        Self::from_content(Content::KeepAlive)
    }

    pub fn with_delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// Adds `thoughts` in the protocol's reasoning field.
    pub fn with_thinking(self, thoughts: &str) -> Self {
        self.update_reply(|reply| reply.thinking = Some(thoughts.to_owned()))
    }

    /// Answers with one JSON document, even when asked to stream.
    pub fn without_streaming(self) -> Self {
        self.update_reply(|reply| reply.unstreamed = true)
    }

    /// Reports this count instead of the true one.
    pub fn with_input_tokens(self, count: usize) -> Self {
        self.update_reply(|reply| reply.input_tokens = Some(count))
    }

    fn update_reply(mut self, change: impl FnOnce(&mut Reply)) -> Self {
        let Content::Reply(reply) = &mut self.content else { panic!("this answer has no reply") };
        change(reply);
        self
    }
}
