//! Request validation that matches real servers.

use serde_json::Value;

use super::{
    Protocol, RecordedRequest,
    request::{get_items, get_messages},
    schemas, signature,
};

pub(super) type ValidationResult = Result<(), String>;

pub(super) fn require_condition(condition: bool, fault: &str) -> ValidationResult {
    if condition { Ok(()) } else { Err(fault.to_owned()) }
}

pub(super) fn validate_request(protocol: Protocol, request: &RecordedRequest) -> ValidationResult {
    let body = &request.body;
    let known = match protocol {
        Protocol::Chat => {
            "messages max_tokens max_completion_tokens temperature reasoning_effort \
             response_format stream_options tool_choice"
        }
        Protocol::Responses => {
            "input max_output_tokens temperature reasoning text store include tool_choice"
        }
        Protocol::Anthropic => "messages system max_tokens temperature output_config tool_choice",
        Protocol::Ollama => "messages options format think truncate shift",
    };
    for (name, value) in body.as_object().ok_or("the body is not a JSON object")? {
        let mut known = known.split(' ').chain(["model", "stream", "tools"]);
        require_condition(known.any(|field| field == name), &format!("stray field `{name}`"))?;
        require_condition(!value.is_null(), &format!("`{name}` is null"))?;
    }
    require_condition(body["model"].as_str().is_some_and(|name| !name.is_empty()), "no `model`")?;
    require_condition(!get_messages(body).is_empty(), "the conversation is empty")?;
    require_condition(
        body.get("tools").is_none_or(|tools| !get_items(tools).is_empty()),
        "`tools` is empty",
    )?;
    require_condition(
        body["tool_choice"].is_null() || body["tools"].is_array(),
        "a choice of nothing",
    )?;
    require_condition(
        body["stream_options"].is_null() || body["stream"] == true,
        "options of no stream",
    )?;
    let is_dated = !request.path.contains("/deployments/") || request.path.contains("api-version=");
    require_condition(is_dated, "no `api-version`")?;
    let is_v1 = request.path.starts_with("/openai/v1/");
    require_condition(
        !(is_v1 && request.path.contains("api-version=20")),
        "`v1` takes no dated version",
    )?;

    for format in
        [&body["response_format"], &body["text"]["format"], &body["output_config"]["format"]]
    {
        let names_json = || request.prompt.to_lowercase().contains("json");
        require_condition(format["type"] != "json_object" || names_json(), "no message says JSON")?;
        schemas::check_format(protocol, format)?;
    }
    get_items(&body["tools"]).iter().try_for_each(|tool| schemas::check_tool(protocol, tool))?;
    match protocol {
        Protocol::Responses => check_responses(body)?,
        Protocol::Anthropic => check_anthropic(request)?,
        Protocol::Ollama => {
            let think = &body["think"];
            require_condition(think.is_boolean() || is_level(think, "max"), "invalid think value")?;
        }
        Protocol::Chat => {}
    }
    check_calls(protocol, body)
}

/// Absent, one of the three usual efforts, or one of `others`.
fn is_level(effort: &Value, others: &str) -> bool {
    let mut levels = ["low", "medium", "high"].into_iter().chain(others.split(' '));
    effort.is_null() || levels.any(|level| effort == level)
}

fn check_responses(body: &Value) -> ValidationResult {
    for item in get_messages(body).iter().filter(|item| item["type"] == "reasoning") {
        require_condition(
            item["id"].is_string() && item["summary"].is_array(),
            "an item lacks a field",
        )?;
        let is_available = item["encrypted_content"].is_string() || body["store"] != false;
        require_condition(is_available, "an item was not stored")?;
    }
    Ok(())
}

fn check_anthropic(request: &RecordedRequest) -> ValidationResult {
    let body = &request.body;
    require_condition(
        request.headers.contains_key("anthropic-version"),
        "no `anthropic-version` header",
    )?;
    require_condition(body["max_tokens"].is_u64(), "no output cap")?;
    let forced = matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool"));
    require_condition(!forced, "a call is forced")?;
    require_condition(is_level(&body["output_config"]["effort"], "xhigh max"), "invalid effort")?;
    let turns = get_messages(body);
    require_condition(
        turns.last().is_some_and(|turn| turn["role"] == "user"),
        "the last turn is a prefill",
    )?;
    for turn in turns {
        require_condition(
            turn["role"] == "user" || turn["role"] == "assistant",
            "a turn has a wrong role",
        )?;
        require_condition(
            turn["content"].is_string() || turn["content"][0].is_object(),
            "a turn is empty",
        )?;
    }
    for block in
        turns.iter().flat_map(|turn| get_items(&turn["content"])).chain(get_items(&body["system"]))
    {
        let is_blank = block["text"].as_str().is_none_or(|text| text.trim().is_empty());
        require_condition(block["type"] != "text" || !is_blank, "a text block is blank")?;
        require_condition(
            block["type"] != "tool_use" || body["tools"].is_array(),
            "a call of nothing",
        )?;
    }
    require_condition(signature::are_all_valid(body), "invalid `signature` in a `thinking` block")
}

/// Checks that every tool call is well formed and has a result before the next message.
fn check_calls(protocol: Protocol, body: &Value) -> ValidationResult {
    let arguments_fit = |arguments: &Value| match protocol {
        Protocol::Anthropic | Protocol::Ollama => arguments.is_object(),
        Protocol::Chat | Protocol::Responses => {
            arguments.as_str().is_some_and(|text| serde_json::from_str::<Value>(text).is_ok())
        }
    };
    let parts = get_messages(body).iter().flat_map(|message| match message["content"].as_array() {
        Some(blocks) if protocol == Protocol::Anthropic => blocks.iter().collect::<Vec<_>>(),
        _ => [message].into_iter().chain(get_items(&message["tool_calls"])).collect(),
    });
    let mut open = Vec::new();
    for part in parts.filter(|part| part["type"] != "reasoning" && part["type"] != "thinking") {
        let id = ["call_id", "tool_call_id", "tool_use_id", "id"].iter().find_map(|f| part.get(f));
        let call = part.get("function").unwrap_or(part);
        if let Some(arguments) = call.get("arguments").or(call.get("input")) {
            require_condition(arguments_fit(arguments), "a call's arguments are malformed")?;
            require_condition(
                id.is_some() && !open.contains(&id),
                "a call lacks an id of its own",
            )?;
            open.push(id);
        } else if id.is_some() {
            let index = open.iter().position(|call| *call == id);
            open.remove(index.ok_or("a result answers no call")?);
        } else {
            require_condition(open.is_empty(), "a call has no result")?;
        }
    }
    require_condition(open.is_empty(), "a call has no result")
}
