//! Anthropic's Messages API.

use serde_json::{Map, Value, json};

use super::{
    PartialReply, Prompt, get_array, get_assistant_text, get_json_text, get_string,
    get_token_count, parse_arguments, partial_reply::FinishReason,
};
use crate::{Message, ModelReply, capabilities::ResponseFormat, failure::AttemptError};

const THINKING: &str = "thinking_blocks";
/// The type of each block of a turn.
const ORDER: &str = "block_order";

pub(super) fn build_body(prompt: &Prompt<'_>) -> Value {
    let shape = prompt.shape;
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in prompt.messages.iter() {
        let (role, blocks) = encode_turn(message);
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    let mut system = build_text_block(&prompt.system);
    if shape.prompt_cache {
        system["cache_control"] = json!({ "type": "ephemeral" });
        // Cache writes cost extra, so add this breakpoint only inside a tool loop.
        let in_loop = matches!(prompt.messages.last(), Some(Message::ToolResults(_)));
        let last = turns.last_mut().and_then(|(_, blocks)| blocks.last_mut());
        if let Some(block) = last.filter(|_| in_loop && !prompt.is_tool_use_forbidden()) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    let mut output = Map::new();
    if let Some(schema) =
        prompt.request.schema.as_ref().filter(|_| shape.format == ResponseFormat::Schema)
    {
        output.insert("format".into(), json!({ "type": "json_schema", "schema": schema.schema }));
    }
    if let Some(effort) = shape.effort {
        output.insert("effort".into(), json!(effort));
    }
    let mut body = json!({
        "max_tokens": shape.max_output_tokens,
        "system": (!prompt.system.is_empty()).then_some([system]),
        "tools": prompt.build_tools(|tool| json!({
            "name": tool.name, "description": tool.description, "input_schema": tool.parameters,
        })),
        "tool_choice": prompt.is_tool_use_forbidden().then(|| json!({ "type": "none" })),
        "output_config": (!output.is_empty()).then_some(output),
        "temperature": shape.temperature,
    });
    let turns = turns.into_iter().map(|(role, blocks)| json!({ "role": role, "content": blocks }));
    body["messages"] = turns.collect();
    body
}

fn encode_turn(message: &Message) -> (&'static str, Vec<Value>) {
    match message {
        Message::User(text) => ("user", vec![build_text_block(text)]),
        Message::ToolResults(results) => {
            let blocks = results.iter().map(|r| {
                json!({ "type": "tool_result", "tool_use_id": r.call_id, "content": r.content })
            });
            ("user", blocks.collect())
        }
        Message::Assistant(reply) => ("assistant", encode_assistant_turn(reply)),
    }
}

/// Preserves block order: a thinking block's signature is valid only at its original index.
fn encode_assistant_turn(reply: &ModelReply) -> Vec<Value> {
    let mut thinking_blocks = get_array(&reply.echo[THINKING]).iter().cloned();
    let mut text_content = get_assistant_text(reply).map(build_text_block);
    let mut calls = reply.tool_calls.iter().map(|call| {
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": parse_arguments(call) })
    });
    let mut blocks = Vec::new();
    for kind in get_array(&reply.echo[ORDER]) {
        blocks.extend(match get_string(kind) {
            "text" => text_content.take(),
            "tool_use" => calls.next(),
            _ => thinking_blocks.next(),
        });
    }
    blocks.extend(thinking_blocks.chain(text_content).chain(calls));
    blocks
}

fn build_text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) fn parse_event(event: &Value, draft: &mut PartialReply) -> Result<(), AttemptError> {
    let (index, delta) = (event["index"].as_u64(), &event["delta"]);
    match get_string(&event["type"]) {
        "message_start" => read_input_usage(&event["message"]["usage"], draft),
        "content_block_start" => read_block(&event["content_block"], index, draft),
        "content_block_delta" => match get_string(&delta["type"]) {
            "text_delta" => draft.append_text(get_string(&delta["text"])),
            "input_json_delta" => draft.add_arguments(index, get_string(&delta["partial_json"])),
            kind @ ("thinking_delta" | "signature_delta") => {
                let part = kind.trim_end_matches("_delta");
                draft.extend_echo_item(THINKING, part, get_string(&delta[part]));
            }
            _ => {}
        },
        "message_delta" => read_end(delta, &event["usage"], draft),
        "message_stop" => draft.closed = true,
        _ if event["content"].is_array() => {
            get_array(&event["content"]).iter().for_each(|block| read_block(block, None, draft));
            draft.end = Some(FinishReason::Finished);
            read_end(event, &event["usage"], draft);
        }
        _ => {}
    }
    Ok(())
}

fn read_block(block: &Value, index: Option<u64>, draft: &mut PartialReply) {
    match get_string(&block["type"]) {
        "text" => draft.append_text(get_string(&block["text"])),
        "thinking" | "redacted_thinking" => draft.push_echo_item(THINKING, block.clone()),
        "tool_use" => {
            draft.start_call(index, get_string(&block["id"]), get_string(&block["name"]));
            // A stream opens the block with an empty `input`, and sends the content as deltas.
            if block["input"] != json!({}) {
                draft.add_arguments(index, &get_json_text(&block["input"]));
            }
        }
        _ => return,
    }
    draft.push_echo_item(ORDER, block["type"].clone());
}

fn read_input_usage(usage: &Value, draft: &mut PartialReply) {
    let cached = get_token_count(&usage["cache_read_input_tokens"]);
    let all = get_token_count(&usage["input_tokens"])
        + get_token_count(&usage["cache_creation_input_tokens"])
        + cached;
    draft.reported.input_tokens = draft.reported.input_tokens.max(all);
    draft.reported.cached_input_tokens = draft.reported.cached_input_tokens.max(cached);
}

fn read_end(message: &Value, usage: &Value, draft: &mut PartialReply) {
    read_input_usage(usage, draft);
    draft.reported.output_tokens = get_token_count(&usage["output_tokens"]);
    let Some(reason) = message["stop_reason"].as_str() else { return };
    draft.end = Some(match reason {
        "max_tokens" => FinishReason::OutputCap,
        "model_context_window_exceeded" => FinishReason::WindowFull,
        "refusal" => {
            FinishReason::Declined(match get_string(&message["stop_details"]["category"]) {
                "" => reason.to_owned(),
                category => format!("{reason}: {category}"),
            })
        }
        "schema_enforcement_failed" | "pause_turn" => FinishReason::Aborted(reason.to_owned()),
        _ => FinishReason::Finished,
    });
}
