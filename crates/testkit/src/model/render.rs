//! Renders a scripted reply in each protocol, as one document and as a stream.

use serde_json::{Value, json};

use super::{Protocol, RecordedRequest, request::get_messages, response::Reply, signature};

struct Turn<'a> {
    reply: &'a Reply,
    /// Id, name and arguments.
    calls: Vec<(String, &'a str, &'a Value)>,
    input_tokens: usize,
    output_tokens: usize,
}

pub(super) fn render_error(protocol: Protocol, message: &str) -> Value {
    let error = json!({ "type": "invalid_request_error", "message": message });
    match protocol {
        Protocol::Chat | Protocol::Responses => json!({ "error": error }),
        Protocol::Anthropic => json!({ "type": "error", "error": error }),
        Protocol::Ollama => json!({ "error": message }),
    }
}

/// The content type and the body.
pub(super) fn render_reply(
    protocol: Protocol,
    request: &RecordedRequest,
    reply: &Reply,
) -> (&'static str, String) {
    let calls = reply.calls.iter().enumerate();
    let written = reply.calls.iter().map(|(name, input)| name.len() + input.to_string().len());
    let turn = Turn {
        reply,
        calls: calls
            .map(|(n, call)| (format!("c{}_{n}", request.turn), &*call.0, &call.1))
            .collect(),
        input_tokens: reply.input_tokens.unwrap_or_else(|| request.estimate_input_tokens()),
        output_tokens: (reply.text.chars().count() + written.sum::<usize>()).div_ceil(4),
    };
    let (whole, events) = match protocol {
        Protocol::Chat => turn.render_chat(request.body["stream_options"]["include_usage"] == true),
        Protocol::Responses => turn.render_responses(request.body["include"].is_array()),
        Protocol::Anthropic => turn.render_anthropic(&request.body),
        Protocol::Ollama => turn.render_ollama(),
    };
    let asked_to_stream = request.body["stream"].as_bool().unwrap_or(protocol == Protocol::Ollama);
    if reply.unstreamed || !asked_to_stream {
        return ("application/json", format!("{whole:#}"));
    }
    let framed = events.iter().map(|event| match (protocol, event["type"].as_str()) {
        (Protocol::Ollama, _) => format!("{event}\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        (_, None) => format!("data: {event}\n\n"),
    });
    let body: String = framed.collect();
    match protocol {
        Protocol::Ollama => ("application/x-ndjson", body),
        Protocol::Chat => ("text/event-stream", body + "data: [DONE]\n\n"),
        Protocol::Responses | Protocol::Anthropic => ("text/event-stream", body),
    }
}

fn split_chunks(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(characters.len() / 3 + 1).map(|piece| piece.iter().collect()).collect()
}

impl Turn<'_> {
    fn select_finish_reason(&self, [finished, called, cut_off]: [&'static str; 3]) -> &'static str {
        match (self.reply.cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (false, true) => finished,
            (false, false) => called,
        }
    }

    fn split_thinking(&self) -> Vec<String> {
        split_chunks(self.reply.thinking.as_deref().unwrap_or_default())
    }

    fn render_chat(&self, streams_usage: bool) -> (Value, Vec<Value>) {
        let reason = self.select_finish_reason(["stop", "tool_calls", "length"]);
        let usage =
            json!({ "prompt_tokens": self.input_tokens, "completion_tokens": self.output_tokens });
        let mut deltas = vec![json!({ "role": "assistant", "content": null })];
        deltas.extend(
            self.split_thinking().iter().map(|piece| json!({ "reasoning_content": piece })),
        );
        deltas
            .extend(split_chunks(&self.reply.text).iter().map(|piece| json!({ "content": piece })));
        let mut calls = Vec::new();
        for (index, (id, name, input)) in self.calls.iter().enumerate() {
            let input = input.to_string();
            calls.push(json!({ "id": id, "function": { "name": name, "arguments": input } }));
            let opening = json!({ "index": index, "id": id, "function": { "name": name } });
            let rest = split_chunks(&input).into_iter();
            let rest = rest.map(|p| json!({ "index": index, "function": { "arguments": p } }));
            deltas.extend([opening].into_iter().chain(rest).map(|c| json!({ "tool_calls": [c] })));
        }
        let chunk = |delta| json!({ "choices": [{ "delta": delta, "finish_reason": null }] });
        let mut events = vec![json!({ "choices": [] })];
        events.extend(deltas.iter().map(chunk));
        events.push(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }));
        events.extend(streams_usage.then(|| json!({ "choices": [], "usage": usage })));
        let message = json!({
            "role": "assistant",
            "content": Some(&self.reply.text).filter(|text| !text.is_empty()),
            "reasoning_content": self.reply.thinking,
            "tool_calls": calls,
        });
        let choice = json!({ "message": message, "finish_reason": reason });
        (json!({ "choices": [choice], "usage": usage }), events)
    }

    fn render_responses(&self, includes_reasoning: bool) -> (Value, Vec<Value>) {
        let mut output = Vec::new();
        if let Some(thoughts) = &self.reply.thinking {
            let content = includes_reasoning.then_some(thoughts);
            output.push(json!({
                "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": content,
            }));
        }
        if !self.reply.text.is_empty() {
            let part = json!({ "type": "output_text", "text": self.reply.text });
            output.push(json!({
                "type": "message", "role": "assistant", "phase": "final_answer", "content": [part],
            }));
        }
        output.extend(self.calls.iter().map(|(id, name, input)| {
            let input = input.to_string();
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input })
        }));
        let status = self.select_finish_reason(["completed", "completed", "incomplete"]);
        let whole = json!({
            "status": status,
            "error": null,
            "incomplete_details": self.reply.cut_off.then(|| json!({ "reason": "max_output_tokens" })),
            "output": output,
            "usage": { "input_tokens": self.input_tokens, "output_tokens": self.output_tokens },
        });
        let started = json!({ "status": "in_progress", "output": [] });
        let mut events = vec![json!({ "type": "response.created", "response": started })];
        for piece in split_chunks(&self.reply.text) {
            events.push(json!({ "type": "response.output_text.delta", "delta": piece }));
        }
        for item in output {
            events.push(json!({ "type": "response.output_item.done", "item": item }));
        }
        events.push(json!({ "type": format!("response.{status}"), "response": whole }));
        (whole, events)
    }

    fn render_anthropic(&self, request_body: &Value) -> (Value, Vec<Value>) {
        let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
            split_chunks(text).iter().map(|piece| json!({ "type": kind, field: piece })).collect()
        };
        // Each entry is the complete block, its initial form in a stream, and its deltas.
        let thought = |thoughts: &str, calls_before: usize| {
            let signature = signature::compute_signature(
                request_body,
                get_messages(request_body).len(),
                calls_before,
            );
            let mut filling = deltas("thinking_delta", "thinking", thoughts);
            filling.push(json!({ "type": "signature_delta", "signature": signature }));
            (
                json!({ "type": "thinking", "thinking": thoughts, "signature": signature }),
                json!({ "type": "thinking", "thinking": "" }),
                filling,
            )
        };
        let mut blocks = Vec::new();
        blocks.extend(self.reply.thinking.as_deref().map(|thoughts| thought(thoughts, 0)));
        if !self.reply.text.is_empty() {
            let block = |text: &str| json!({ "type": "text", "text": text });
            let text = &self.reply.text;
            blocks.push((block(text), block(""), deltas("text_delta", "text", text)));
        }
        for (number, (id, name, input)) in self.calls.iter().enumerate() {
            // A thinking model emits an empty thinking block between two tool calls.
            if number > 0 && self.reply.thinking.is_some() {
                blocks.push(thought("", number));
            }
            let block = |input: &Value| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
            let filling = deltas("input_json_delta", "partial_json", &input.to_string());
            blocks.push((block(input), block(&json!({})), filling));
        }
        let reason = self.select_finish_reason(["end_turn", "tool_use", "max_tokens"]);
        let usage = json!({ "input_tokens": self.input_tokens, "output_tokens": 1 });
        let mut events = vec![
            json!({ "type": "message_start", "message": { "content": [], "usage": usage } }),
            json!({ "type": "ping" }),
        ];
        for (index, (_, opening, filling)) in blocks.iter().enumerate() {
            let event = |kind: &str, field: &str, value: &Value| json!({ "type": format!("content_block_{kind}"), "index": index, field: value });
            events.push(event("start", "content_block", opening));
            events.extend(filling.iter().map(|delta| event("delta", "delta", delta)));
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        events.push(json!({
            "type": "message_delta",
            "delta": { "stop_reason": reason },
            "usage": { "output_tokens": self.output_tokens },
        }));
        events.push(json!({ "type": "message_stop" }));
        let whole = json!({
            "type": "message",
            "content": blocks.iter().map(|block| &block.0).collect::<Vec<_>>(),
            "stop_reason": reason,
            "usage": { "input_tokens": self.input_tokens, "output_tokens": self.output_tokens },
        });
        (whole, events)
    }

    fn render_ollama(&self) -> (Value, Vec<Value>) {
        let calls = self.calls.iter();
        let calls: Vec<_> = calls
            .map(|call| json!({ "function": { "name": call.1, "arguments": call.2 } }))
            .collect();
        let last = |message: Value| {
            json!({
                "message": message,
                "done": true,
                "done_reason": self.select_finish_reason(["stop", "stop", "length"]),
                "prompt_eval_count": self.input_tokens,
                "eval_count": self.output_tokens,
            })
        };
        let mut messages: Vec<_> =
            self.split_thinking().iter().map(|p| json!({ "thinking": p })).collect();
        messages
            .extend(split_chunks(&self.reply.text).iter().map(|piece| json!({ "content": piece })));
        messages.extend(calls.iter().map(|call| json!({ "tool_calls": [call] })));
        let events = messages.iter().map(|message| json!({ "message": message, "done": false }));
        let Reply { text, thinking, .. } = self.reply;
        let whole = last(json!({ "content": text, "thinking": thinking, "tool_calls": calls }));
        (whole, events.chain([last(json!({ "content": "" }))]).collect())
    }
}
