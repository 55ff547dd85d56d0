//! Records each model call for the console, without blocking the review.

use std::time::Duration;

use firstpass_model::{Message, ModelRequest, ToolCall};
use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_review::{ModelCall, run_blocking};
use firstpass_store::PullRequestKey;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Config, Server};

const MAX_TEXT_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: usize = 500;

/// The messages that one call added to its conversation. Earlier calls record the earlier ones.
#[derive(Default, Serialize, Deserialize)]
pub struct Transcript {
    #[serde(rename = "sent")]
    pub sent: Vec<TranscriptMessage>,
    #[serde(rename = "received")]
    pub received: Vec<TranscriptMessage>,
}

#[derive(Serialize, Deserialize)]
pub struct TranscriptMessage {
    /// The tool that is called, or whose result this is.
    #[serde(rename = "tool")]
    pub tool: Option<String>,
    #[serde(rename = "text")]
    pub text: String,
}

pub fn get_retention(config: &Config) -> Duration {
    Duration::from_secs_f64(config.settings.server.keep_exchanges_days * 86_400.0)
}

pub fn record_exchange(server: &Server, pull: &PullRequestKey, call: &ModelCall<'_>) {
    let (config, store, pull) = (server.config(), server.store(), pull.clone());
    if get_retention(&config).is_zero() {
        return;
    }
    let mut transcript =
        Transcript { sent: collect_new_messages(call.request), received: Vec::new() };
    let mut stored_call = firstpass_store::ModelCallRecord {
        role: call.request.role.to_owned(),
        model: call.model.to_owned(),
        took: call.duration.as_millis().try_into().unwrap_or(i64::MAX),
        input_tokens: call.usage.input_tokens,
        output_tokens: call.usage.output_tokens,
        prompt: call.request.system.clone(),
        error: call.result.err().map(ToString::to_string),
        ..Default::default()
    };
    if let Ok(reply) = call.result {
        let text = TranscriptMessage { tool: None, text: reply.text.clone() };
        transcript.received.extend((!reply.text.is_empty()).then_some(text));
        let called = |it: &ToolCall| TranscriptMessage {
            tool: Some(it.name.clone()),
            text: it.arguments.clone(),
        };
        transcript.received.extend(reply.tool_calls.iter().map(called));
        stored_call.tools =
            reply.tool_calls.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ");
        stored_call.error =
            reply.cut_off.then(|| "the output token limit truncated the reply".to_owned());
    }
    tokio::spawn(async move {
        let stored_call = run_blocking(move || mask_call(&config, stored_call, transcript)).await;
        if let Err(error) = store.add_exchange(&pull, &stored_call).await {
            tracing::warn!("a model exchange was not stored: {error}");
        }
    });
}

/// The messages after the last assistant message.
fn collect_new_messages(request: &ModelRequest) -> Vec<TranscriptMessage> {
    let (mut new_messages, mut calls) = (Vec::new(), &[][..]);
    for message in &request.messages {
        match message {
            Message::Assistant(reply) => {
                (new_messages, calls) = (Vec::new(), &reply.tool_calls[..])
            }
            Message::User(text) => {
                new_messages.push(TranscriptMessage { tool: None, text: text.clone() })
            }
            Message::ToolResults(results) => new_messages.extend(results.iter().map(|result| {
                let call = calls.iter().find(|call: &&ToolCall| call.id == result.call_id);
                let tool = format!("{} {}", result.name, call.map_or("", |it| &it.arguments));
                TranscriptMessage { tool: Some(tool), text: result.content.clone() }
            })),
        }
    }
    new_messages
}

/// The review has masked repository content. This also masks the server's secrets, which an
/// endpoint's error can echo. It truncates last, since masking would miss a truncated secret.
fn mask_call(
    config: &Config,
    mut call: firstpass_store::ModelCallRecord,
    mut transcript: Transcript,
) -> firstpass_store::ModelCallRecord {
    let mask_and_truncate = |text: &mut String, limit| {
        *text = truncate_with_ellipsis(&config.mask(text), limit).into_owned()
    };
    for message in transcript.sent.iter_mut().chain(&mut transcript.received) {
        mask_and_truncate(&mut message.text, MAX_TEXT_BYTES);
        message.tool.iter_mut().for_each(|tool| mask_and_truncate(tool, MAX_LINE_BYTES));
    }
    mask_and_truncate(&mut call.prompt, MAX_TEXT_BYTES);
    mask_and_truncate(&mut call.tools, MAX_LINE_BYTES);
    call.error.iter_mut().for_each(|error| mask_and_truncate(error, 4 * MAX_LINE_BYTES));
    firstpass_store::ModelCallRecord { detail: json!(transcript), ..call }
}
