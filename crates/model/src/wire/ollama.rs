//! Ollama's native API, the only one of its APIs that can set the context size.

use serde_json::{Value, json};

use super::{
    PartialReply, Prompt, chat, get_array, get_assistant_text, get_json_text, get_string,
    get_token_count, parse_arguments, partial_reply::FinishReason,
};
use crate::{ModelReply, ToolResult, capabilities::ResponseFormat, failure::AttemptError};

const THINKING: &str = "thinking";

pub(super) fn build_body(prompt: &Prompt<'_>) -> Value {
    let shape = prompt.shape;
    let mut body = json!({
        "tools": prompt.build_tools(chat::encode_tool),
        "format": match (shape.format, &prompt.request.schema) {
            (ResponseFormat::Schema, Some(schema)) => schema.schema.clone(),
            (ResponseFormat::JsonMode, _) => json!("json"),
            _ => Value::Null,
        },
        "think": shape.effort.map(|level| if level == "none" { json!(false) } else { json!(level) }),
        // By default, Ollama silently truncates a prompt that exceeds the context size.
        "truncate": false,
        "shift": false,
        "options": { "num_ctx": prompt.endpoint.context_tokens, "num_predict": shape.max_output_tokens },
    });
    if let Some(temperature) = shape.temperature {
        body["options"]["temperature"] = json!(temperature);
    }
    body["messages"] =
        prompt.build_messages(|reply| [encode_assistant_turn(reply)], encode_tool_result);
    body
}

fn encode_tool_result(result: &ToolResult) -> Value {
    json!({
        "role": "tool",
        "tool_call_id": result.call_id,
        "tool_name": result.name,
        "content": result.content,
    })
}

fn encode_assistant_turn(reply: &ModelReply) -> Value {
    let mut message =
        json!({ "role": "assistant", "content": get_assistant_text(reply).unwrap_or_default() });
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|call| {
            json!({ "id": call.id, "function": { "name": call.name, "arguments": parse_arguments(call) } })
        });
        message["tool_calls"] = calls.collect();
    }
    if let Some(thinking) = reply.echo.get(THINKING) {
        message[THINKING] = thinking.clone();
    }
    message
}

pub(super) fn parse_event(event: &Value, draft: &mut PartialReply) -> Result<(), AttemptError> {
    let message = &event["message"];
    draft.append_text(get_string(&message["content"]));
    if let Some(piece) = message[THINKING].as_str() {
        draft.append_echo_text(THINKING, piece);
    }
    for call in get_array(&message["tool_calls"]) {
        draft.start_call(None, get_string(&call["id"]), get_string(&call["function"]["name"]));
        draft.add_arguments(None, &get_json_text(&call["function"]["arguments"]));
    }
    if event["done"] == true {
        draft.reported.input_tokens = get_token_count(&event["prompt_eval_count"]);
        draft.reported.output_tokens = get_token_count(&event["eval_count"]);
        draft.closed = true;
        draft.end = Some(match get_string(&event["done_reason"]) {
            "stop" | "" => FinishReason::Finished,
            "length" => FinishReason::OutputCap,
            reason => FinishReason::Aborted(reason.to_owned()),
        });
    }
    Ok(())
}
