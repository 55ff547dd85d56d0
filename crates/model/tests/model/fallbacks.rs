//! Servers that reject part of a request. Every client here has `tries: 1`.

use std::sync::Barrier;

use firstpass_model::ErrorKind;
use firstpass_testkit::model::RecordedRequest;
use firstpass_types::Provider::*;
use futures_util::future::join_all;

use crate::{wire_formats::append_tool_results, *};

fn start_rejecting_model(
    status: u16,
    message: &'static str,
    when: fn(&RecordedRequest) -> bool,
) -> FakeModel {
    FakeModel::start(move |seen| match when(seen) {
        true => build_error_response(status, message),
        false => FakeResponse::from_text("ok"),
    })
}

#[tokio::test]
async fn a_refused_field_is_dropped_and_that_is_remembered() {
    for (provider, field, status, message) in [
        (OpenAiCompatible, "/temperature", 400, "'temperature' does not support 0.2"),
        (
            OpenAiCompatible,
            "/max_tokens",
            400,
            "'max_tokens' is unsupported; use 'max_completion_tokens'",
        ),
        (OpenAiCompatible, "/stream_options", 422, "extra field: stream_options"),
        (OpenAiCompatible, "/reasoning_effort", 400, "Unrecognized argument: reasoning_effort"),
        (OpenAiCompatible, "/tools", 400, "tiny does not support tools"),
        (OpenAiCompatible, "/tools", 404, "No endpoints found that support tool use"),
        (OpenAiCompatible, "/tools", 500, "tools param requires --jinja flag"),
        (
            OpenAiCompatible,
            "/tools",
            400,
            "\"auto\" tool choice requires --enable-auto-tool-choice",
        ),
        (Azure, "/max_completion_tokens", 400, "Unrecognized argument: max_completion_tokens"),
        (OpenAi, "/include", 400, "Encrypted content is not supported with this model"),
        (OpenAi, "/reasoning", 400, "Unsupported parameter: 'reasoning.effort'"),
        (Anthropic, "/temperature", 400, "`temperature` is deprecated for this model"),
        (Anthropic, "/output_config/format", 400, "tiny does not support output format"),
        (Anthropic, "/output_config/effort", 400, "This model has no effort parameter"),
        (Anthropic, "/system/0/cache_control", 400, "cache_control: extra input"),
        (Ollama, "/think", 400, "\"tiny\" does not support thinking"),
    ] {
        let model = FakeModel::start(move |seen| match seen.body.pointer(field) {
            Some(_) => build_error_response(status, message),
            None => FakeResponse::from_text("ok"),
        });
        let mut endpoint = build_endpoint(provider, &model.get_url());
        (endpoint.temperature, endpoint.reasoning_effort) = (Some(0.2), Some("low".to_owned()));
        let client = Client::new(endpoint).unwrap();
        for _ in 0..2 {
            assert_eq!(
                client.complete_request(&build_request_with_tools()).await.unwrap().usage.calls,
                1
            );
        }
        assert_eq!(model.list_requests().len(), 3, "{message}");
    }
}

#[tokio::test]
async fn concurrent_rejections_apply_one_fallback() {
    let all_arrived = Barrier::new(16);
    let model = FakeModel::start(move |seen| {
        if seen.body["response_format"]["type"] != "json_schema" {
            return FakeResponse::from_text("ok");
        }
        all_arrived.wait();
        build_error_response(400, "This response_format type is unavailable now")
    });
    let (client, request) = (build_client(OpenAiCompatible, &model), build_request());
    let replies = join_all((0..16).map(|_| client.complete_request(&request))).await;
    assert!(replies.iter().all(Result::is_ok));
    let seen = model.list_requests();
    assert_eq!(seen.len(), 32);
    assert!(seen[16..].iter().all(|seen| seen.body["response_format"]["type"] == "json_object"));
}

#[tokio::test]
async fn with_no_structured_output_the_schema_goes_in_the_prompt() {
    let model = start_rejecting_model(400, "no response_format here", |s| {
        s.body["response_format"].is_object()
    });
    send_request(build_compatible_endpoint(&model)).await.unwrap();
    let seen = model.list_requests();
    let formats: Vec<_> = seen.iter().map(|s| s.body["response_format"]["type"].as_str()).collect();
    assert_eq!(formats, [Some("json_schema"), Some("json_object"), None]);
    assert_eq!(seen[0].system, "Review it.");
    assert!(seen[2].system.contains(r#""required":["summary"]"#));
}

#[tokio::test]
async fn tools_outrank_a_format_that_cannot_go_with_them() {
    let model =
        start_rejecting_model(400, "response_format cannot be combined with tools", |seen| {
            seen.body["tools"].is_array() && seen.body["response_format"].is_object()
        });
    let client = build_client(Azure, &model);
    client.complete_request(&build_request_with_tools()).await.unwrap();
    client.complete_request(&build_request()).await.unwrap();
    let seen = model.list_requests();
    assert!(seen[1].may_call_tools);
    assert_eq!(seen[2].body["response_format"]["type"], "json_schema");
}

#[tokio::test]
async fn reasoning_is_turned_off_where_it_rules_out_tools() {
    let model = start_rejecting_model(
        400,
        "Function tools with reasoning_effort are not supported",
        |seen| seen.may_call_tools && seen.body["reasoning_effort"] != "none",
    );
    build_client(Azure, &model).complete_request(&build_request_with_tools()).await.unwrap();
    assert!(model.list_requests()[1].may_call_tools);
}

#[tokio::test]
async fn a_model_that_cannot_stop_reasoning_keeps_its_effort_and_loses_the_tools() {
    let model = FakeModel::start(|seen| match seen.body["reasoning_effort"].as_str() {
        Some("none") => {
            build_error_response(400, "'reasoning_effort' does not support 'none' with this model")
        }
        _ if seen.may_call_tools => {
            build_error_response(400, "Function tools with reasoning_effort: no")
        }
        _ => FakeResponse::from_text("ok"),
    });
    let reasoning_effort = Some("high".to_owned());
    let client =
        Client::new(Endpoint { reasoning_effort, ..build_endpoint(Azure, &model.get_url()) });
    assert_eq!(
        client.unwrap().complete_request(&build_request_with_tools()).await.unwrap().text,
        "ok"
    );
    let seen = model.list_requests();
    assert_eq!((seen.len(), &seen[2].body["reasoning_effort"]), (3, &json!("high")));
}

/// A client with an effort, and a request that holds one round of calls.
async fn run_one_tool_round(provider: Provider, model: &FakeModel) -> (Client, ModelRequest) {
    let reasoning_effort = Some("high".to_owned());
    let client =
        Client::new(Endpoint { reasoning_effort, ..build_endpoint(provider, &model.get_url()) });
    let (client, mut request) = (client.unwrap(), build_request_with_tools());
    let reply = client.complete_request(&request).await.unwrap();
    append_tool_results(&mut request, reply);
    (client, request)
}

#[tokio::test]
async fn reasoning_that_the_server_will_not_take_back_is_left_out() {
    let call = FakeResponse::from_tool_calls(&[("read_file", json!({}))])
        .with_thinking("private thoughts");
    for (provider, second) in [
        // The fake server itself rejects this one, since the system prompt changed.
        (Anthropic, None),
        (OpenAi, Some(build_error_response(400, "The encrypted content could not be verified"))),
        (OpenAi, Some(build_error_response(404, "Item with id 'rs_1' not found"))),
    ] {
        let answers = [Some(call.clone()), second, Some(FakeResponse::from_text("ok"))];
        let model = start_scripted_model(answers.into_iter().flatten().collect::<Vec<_>>());
        let (client, mut request) = run_one_tool_round(provider, &model).await;
        request.system += " Be brief.";
        assert_eq!(client.complete_request(&request).await.unwrap().text, "ok");
        let sent: Vec<String> =
            model.list_requests().iter().map(|seen| seen.body.to_string()).collect();
        assert!(sent[1].contains("private thoughts") && !sent[2].contains("private thoughts"));
        assert!(sent[2].contains(r#""effort":"high""#) && sent[2].contains("contents for"));
    }
}

#[tokio::test]
async fn deepseek_gets_its_reasoning_field_even_for_a_turn_without_thought() {
    let model = FakeModel::start(|seen| match seen.turn {
        0 => FakeResponse::from_tool_calls(&[("read_file", json!({}))]),
        _ if seen.body["messages"][2]["reasoning_content"].is_string() => {
            FakeResponse::from_text("ok")
        }
        _ => build_error_response(
            400,
            "`reasoning_content` in the thinking mode must be passed back",
        ),
    });
    let (client, request) = run_one_tool_round(OpenAiCompatible, &model).await;
    assert_eq!(client.complete_request(&request).await.unwrap().text, "ok");
    assert_eq!(model.list_requests()[2].body["reasoning_effort"], "high");
}

#[tokio::test]
async fn a_server_that_ignores_or_refuses_tool_choice_is_offered_no_tools_for_the_answer() {
    let call = FakeResponse::from_tool_calls(&[("read_file", json!({ "path": "a.py" }))]);
    for second in [call.clone(), build_error_response(400, "tool_choice is not supported")] {
        let model = start_scripted_model([call.clone(), second, FakeResponse::from_text("done")]);
        let client = build_client(OpenAiCompatible, &model);
        let mut request = build_request_with_tools();
        let reply = client.complete_request(&request).await.unwrap();
        append_tool_results(&mut request, reply);
        request.must_answer = true;
        assert_eq!(client.complete_request(&request).await.unwrap().text, "done");
        client.complete_request(&build_request_with_tools()).await.unwrap();
        let seen = model.list_requests();
        assert!(seen[2].body["tools"].is_null() && seen[2].last.contains("contents for"));
        assert!(seen[3].may_call_tools);
    }
}

#[tokio::test]
async fn messages_are_merged_for_a_template_that_requires_alternating_roles() {
    for (status, message, has_round) in [
        (500, "Conversation roles must alternate user/assistant", false),
        (400, "Unexpected role 'user' after role 'tool'", true),
    ] {
        let model = FakeModel::start(move |seen| {
            let turns = seen.body["messages"].as_array().unwrap();
            match turns[turns.len() - 2]["role"].as_str() {
                _ if seen.may_call_tools => {
                    FakeResponse::from_tool_calls(&[("read_file", json!({}))])
                }
                Some("user" | "tool") => build_error_response(status, message),
                _ => FakeResponse::from_text("ok"),
            }
        });
        let (client, mut request) = run_one_tool_round(OpenAiCompatible, &model).await;
        request.messages.truncate(if has_round { 3 } else { 1 });
        request.messages.push(Message::User("Answer now.".to_owned()));
        request.must_answer = true;
        assert_eq!(client.complete_request(&request).await.unwrap().text, "ok");
        let seen = model.list_requests();
        assert!(seen[2].last.ends_with("Answer now."));
        assert_eq!(seen[2].last.contains("contents for"), has_round);
    }
}

#[tokio::test]
async fn a_cap_above_the_models_limit_is_lowered() {
    for (message, expected) in [
        ("max_tokens is too large: 8000. This model supports at most 4096 completion tokens", 4096),
        ("max_tokens: 8000 > 4096, which is the maximum for tiny-2024-05", 4096),
        ("Range of max_tokens should be [1, 2048]", 2048),
        ("max_tokens is too large", 4000),
        ("max_tokens=8000 cannot be greater than max_model_len=4096", 4096),
        ("maximum context length is 6000 tokens; you asked for 8000 in the completion", 4000),
    ] {
        let model = start_rejecting_model(400, message, |seen| {
            seen.body["max_tokens"].as_u64() > Some(4096)
        });
        send_request(build_compatible_endpoint(&model)).await.unwrap();
        assert_eq!(model.list_requests()[1].body["max_tokens"], expected, "{message}");
    }
}

#[tokio::test]
async fn a_server_that_will_not_stream_is_asked_for_one_document() {
    let error = json!({ "error": { "message": "You must be verified", "param": "stream" } });
    let model = start_scripted_model([
        FakeResponse::from_status(400, error),
        FakeResponse::from_text("ok"),
    ]);
    assert_eq!(send_request(build_compatible_endpoint(&model)).await.unwrap().text, "ok");
    assert_eq!(model.list_requests()[1].body["stream"], false);
}

#[tokio::test]
async fn a_request_echoed_in_an_error_triggers_no_fallback() {
    let model = FakeModel::start(|seen| {
        let problem = json!({ "loc": ["body", "messages"], "msg": "bad", "input": seen.body });
        FakeResponse::from_status(422, json!({ "detail": [problem] }))
    });
    assert_eq!(
        send_request(build_compatible_endpoint(&model)).await.unwrap_err().kind(),
        ErrorKind::Failed
    );
    assert_eq!(model.list_requests().len(), 1);
}

#[tokio::test]
async fn adapting_ends_when_a_server_refuses_everything() {
    let message = "unsupported: temperature, stream_options, tools, response_format, max_tokens";
    let model = start_rejecting_model(400, message, |_| true);
    let error = build_client(Azure, &model)
        .complete_request(&build_request_with_tools())
        .await
        .unwrap_err();
    assert!(error.to_string().contains(message), "{error}");
    assert_eq!(model.list_requests().len(), 4);
}
