//! OpenAI's Responses API, with nothing stored on the provider's side.

use serde_json::{Value, json};

use super::{
    PartialReply, Prompt, get_array, get_assistant_text, get_json_text, get_string,
    get_token_count, parse_arguments, partial_reply::FinishReason,
};
use crate::{
    ModelReply, ToolResult,
    capabilities::ResponseFormat,
    failure::{AttemptError, ErrorResponse},
};

/// The echo field for reasoning and commentary items that precede the answer or tool calls.
const REASONING: &str = "reasoning_items";
const PHASES: &str = "phases";

pub(super) fn build_body(prompt: &Prompt<'_>) -> Value {
    let shape = prompt.shape;
    let format = match (shape.format, &prompt.request.schema) {
        (ResponseFormat::Schema, Some(schema)) => Some(json!({
            "type": "json_schema", "name": schema.name, "strict": true, "schema": schema.schema,
        })),
        (ResponseFormat::JsonMode, _) => Some(json!({ "type": "json_object" })),
        _ => None,
    };
    let mut body = json!({
        "store": false,
        "max_output_tokens": shape.max_output_tokens,
        // Strict is the default here, and would make every optional parameter required.
        "tools": prompt.build_tools(|tool| json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "strict": false,
        })),
        "tool_choice": prompt.is_tool_use_forbidden().then_some("none"),
        "text": format.map(|format| json!({ "format": format })),
        "temperature": shape.temperature,
        "reasoning": shape.effort.map(|effort| json!({ "effort": effort })),
        "include": shape.encrypted_reasoning.then_some(["reasoning.encrypted_content"]),
    });
    // The system prompt is not `instructions`: JSON mode looks for the word "JSON" in the input alone.
    body["input"] = prompt.build_messages(encode_assistant_turn, encode_tool_result);
    body
}

fn encode_assistant_turn(reply: &ModelReply) -> Vec<Value> {
    let mut turn = get_array(&reply.echo[REASONING]).to_vec();
    if let Some(text) = get_assistant_text(reply) {
        let mut message = json!({ "role": "assistant", "content": text });
        if let Some(phase) = get_array(&reply.echo[PHASES]).last() {
            message["phase"] = phase.clone();
        }
        turn.push(message);
    }
    turn.extend(reply.tool_calls.iter().map(|call| {
        json!({
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": parse_arguments(call).to_string(),
        })
    }));
    turn
}

fn encode_tool_result(result: &ToolResult) -> Value {
    json!({ "type": "function_call_output", "call_id": result.call_id, "output": result.content })
}

pub(super) fn parse_event(event: &Value, draft: &mut PartialReply) -> Result<(), AttemptError> {
    match get_string(&event["type"]) {
        "response.output_text.delta" => draft.append_text(get_string(&event["delta"])),
        "response.reasoning_text.delta" => draft.count_discarded_text(get_string(&event["delta"])),
        "response.output_item.done" => read_item(&event["item"], draft),
        "response.completed" | "response.incomplete" | "response.failed" => {
            return read_response(&event["response"], draft);
        }
        _ if event["output"].is_array() => return read_response(event, draft),
        _ => {}
    }
    Ok(())
}

fn read_response(response: &Value, draft: &mut PartialReply) -> Result<(), AttemptError> {
    // The last event repeats all that was streamed, except on some gateways.
    let output = get_array(&response["output"]);
    if !output.is_empty() {
        *draft = PartialReply::default();
        for item in output {
            draft.append_text(&extract_output_text(item));
            read_item(item, draft);
        }
    }
    let usage = &response["usage"];
    draft.reported.input_tokens = get_token_count(&usage["input_tokens"]);
    draft.reported.cached_input_tokens =
        get_token_count(&usage["input_tokens_details"]["cached_tokens"]);
    draft.reported.output_tokens = get_token_count(&usage["output_tokens"]);
    if response["error"].is_object() {
        return Err(AttemptError::Refused(ErrorResponse::from_json(response)));
    }
    draft.closed = true;
    draft.end = Some(match get_string(&response["status"]) {
        "completed" | "" => FinishReason::Finished,
        "incomplete" => match get_string(&response["incomplete_details"]["reason"]) {
            reason @ "content_filter" => FinishReason::Declined(reason.to_owned()),
            "max_output_tokens" | "max_tokens" | "" => FinishReason::OutputCap,
            reason => FinishReason::Aborted(reason.to_owned()),
        },
        status => FinishReason::Aborted(status.to_owned()),
    });
    Ok(())
}

/// Reads all of a finished item but its text.
fn read_item(item: &Value, draft: &mut PartialReply) {
    match get_string(&item["type"]) {
        "function_call" => {
            draft.start_call(None, get_string(&item["call_id"]), get_string(&item["name"]));
            draft.add_arguments(None, &get_json_text(&item["arguments"]));
        }
        // Nothing is stored, so an item without its content could not be looked up by its id.
        "reasoning" if item["encrypted_content"].is_string() => {
            let (summary, content) = (get_array(&item["summary"]), &item["encrypted_content"]);
            let mut echo =
                json!({ "type": "reasoning", "summary": summary, "encrypted_content": content });
            if item["id"].is_string() {
                echo["id"] = item["id"].clone();
            }
            draft.push_echo_item(REASONING, echo);
        }
        _ => read_message(item, draft),
    }
}

fn read_message(item: &Value, draft: &mut PartialReply) {
    get_array(&item["content"])
        .iter()
        .for_each(|part| draft.append_refusal(get_string(&part["refusal"])));
    match get_string(&item["phase"]) {
        "" => {}
        // Under a schema, commentary would parse as an answer with no findings.
        phase @ "commentary" => {
            let output_text = extract_output_text(item);
            draft.remove_text_suffix(&output_text);
            let echo = json!({ "role": "assistant", "content": output_text, "phase": phase });
            draft.push_echo_item(REASONING, echo);
        }
        phase => draft.push_echo_item(PHASES, json!(phase)),
    }
}

fn extract_output_text(item: &Value) -> String {
    let parts = get_array(&item["content"]).iter().filter(|part| part["type"] == "output_text");
    parts.map(|part| get_string(&part["text"])).collect()
}
