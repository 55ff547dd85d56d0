//! The chat completions API of OpenAI-compatible servers and Azure.

use firstpass_types::Provider;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{
    PartialReply, Prompt, get_array, get_assistant_text, get_json_text, get_string,
    get_token_count, parse_arguments, partial_reply::FinishReason,
};
use crate::{
    ModelReply, ToolDefinition,
    capabilities::{RequestOptions, ResponseFormat},
    failure::{AttemptError, ErrorResponse},
};

/// DeepSeek, vLLM and OpenRouter each require reasoning back in the field that they sent it in.
const REASONING_TEXTS: [&str; 2] = ["reasoning_content", "reasoning"];
const REASONING_DETAILS: &str = "reasoning_details";
/// Gemini signs its calls in this field.
const CALL_EXTRA: &str = "extra_content";

pub(super) fn build_body(prompt: &Prompt<'_>) -> Value {
    let shape = prompt.shape;
    let format = match (shape.format, &prompt.request.schema) {
        (ResponseFormat::Schema, Some(schema)) => json!({
            "type": "json_schema",
            "json_schema": { "name": schema.name, "strict": true, "schema": schema.schema },
        }),
        (ResponseFormat::JsonMode, _) => json!({ "type": "json_object" }),
        _ => Value::Null,
    };
    let mut body = json!({
        "tools": prompt.build_tools(encode_tool),
        "tool_choice": prompt.is_tool_use_forbidden().then_some("none"),
        "response_format": format,
        "temperature": shape.temperature,
        "reasoning_effort": shape.effort,
        "stream_options": shape.stream_options.then(|| json!({ "include_usage": true })),
    });
    let newer_name =
        (prompt.endpoint.provider == Provider::Azure) != shape.uses_alternate_limit_field;
    body[if newer_name { "max_completion_tokens" } else { "max_tokens" }] =
        json!(shape.max_output_tokens);
    body["messages"] = prompt.build_messages(
        |reply| [encode_assistant_turn(reply, shape)],
        |result| json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.content }),
    );
    body
}

pub(super) fn encode_tool(tool: &ToolDefinition) -> Value {
    json!({ "type": "function", "function": tool })
}

fn encode_assistant_turn(reply: &ModelReply, shape: &RequestOptions<'_>) -> Value {
    let mut message =
        json!({ "role": "assistant", "content": get_assistant_text(reply).unwrap_or_default() });
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|call| {
            let function =
                json!({ "name": call.name, "arguments": parse_arguments(call).to_string() });
            let mut sent = json!({ "id": call.id, "type": "function", "function": function });
            if let Some(extra) = get_array(&reply.echo[CALL_EXTRA]).iter().find(|e| e[0] == call.id)
            {
                sent[CALL_EXTRA] = extra[1].clone();
            }
            sent
        });
        message["tool_calls"] = calls.collect();
    }
    if shape.reasoning_in_every_turn {
        message["reasoning_content"] = json!("");
    }
    for field in REASONING_TEXTS.into_iter().chain([REASONING_DETAILS]) {
        if let Some(reasoning) = reply.echo.get(field) {
            message[field] = reasoning.clone();
        }
    }
    message
}

pub(super) fn parse_event(event: &Value, draft: &mut PartialReply) -> Result<(), AttemptError> {
    let usage = &event["usage"];
    if usage.is_object() {
        draft.reported.input_tokens = get_token_count(&usage["prompt_tokens"]);
        draft.reported.output_tokens = get_token_count(&usage["completion_tokens"]);
        draft.reported.cached_input_tokens = get_token_count(&usage["prompt_cache_hit_tokens"])
            .max(get_token_count(&usage["prompt_tokens_details"]["cached_tokens"]));
    }
    let choice = &event["choices"][0];
    if choice["error"].is_object() {
        return Err(AttemptError::Refused(ErrorResponse::from_json(choice)));
    }
    let is_whole = !choice["delta"].is_object() && choice["message"].is_object();
    let message = &choice[if is_whole { "message" } else { "delta" }];
    draft.append_text(get_string(&message["content"]));
    for part in get_array(&message["content"]).iter().filter(|part| part["type"] == "text") {
        draft.append_text(get_string(&part["text"]));
    }
    draft.append_refusal(get_string(&message["refusal"]));
    read_reasoning(message, draft);
    for (position, piece) in (0..).zip(get_array(&message["tool_calls"])) {
        read_call(piece, if is_whole { Some(position) } else { piece["index"].as_u64() }, draft);
    }
    let end = match get_string(&choice["finish_reason"]) {
        "" if !is_whole => return Ok(()),
        "length" | "max_tokens" => FinishReason::OutputCap,
        "model_length" | "model_context_window_exceeded" => FinishReason::WindowFull,
        reason @ ("content_filter" | "sensitive" | "refusal") => {
            FinishReason::Declined(reason.to_owned())
        }
        reason @ ("error" | "abort" | "insufficient_system_resource") => {
            FinishReason::Aborted(reason.to_owned())
        }
        _ => FinishReason::Finished,
    };
    // A gateway may send a default `stop` after the actual finish reason.
    if draft.end.as_ref().is_none_or(|earlier| *earlier == FinishReason::Finished) {
        draft.end = Some(end);
    }
    Ok(())
}

fn read_reasoning(message: &Value, draft: &mut PartialReply) {
    for field in REASONING_TEXTS {
        if let Some(piece) = message[field].as_str() {
            draft.append_echo_text(field, piece);
        }
    }
    for detail in get_array(&message[REASONING_DETAILS]) {
        let continues = detail["data"].is_null()
            && draft.get_last_echo_item(REASONING_DETAILS).is_some_and(|last| {
                last["type"] == detail["type"] && last["index"] == detail["index"]
            });
        if !continues {
            draft.push_echo_item(REASONING_DETAILS, detail.clone());
            continue;
        }
        for part in ["text", "summary", "signature"] {
            if let Some(piece) = detail[part].as_str() {
                draft.extend_echo_item(REASONING_DETAILS, part, piece);
            }
        }
    }
}

fn read_call(piece: &Value, index: Option<u64>, draft: &mut PartialReply) {
    let (id, name) = (get_string(&piece["id"]), get_string(&piece["function"]["name"]));
    let arguments = get_json_text(&piece["function"]["arguments"]);
    // Some servers give every call the same index, or none.
    let continued = draft.get_call_mut(index).filter(|call| {
        name.is_empty()
            || (call.id == id && (!id.is_empty() || arguments.is_empty()))
            || serde_json::from_str::<IgnoredAny>(&call.arguments).is_err()
    });
    match continued {
        Some(call) => {
            for (current, incoming) in [(&mut call.id, id), (&mut call.name, name)] {
                if current.is_empty() {
                    current.push_str(incoming);
                }
            }
        }
        None => draft.start_call(index, id, name),
    }
    draft.add_arguments(index, &arguments);
    if piece[CALL_EXTRA].is_object() {
        let id = draft.get_call_mut(index).map(|call| call.id.clone());
        draft.push_echo_item(CALL_EXTRA, json!([id, piece[CALL_EXTRA]]));
    }
}
