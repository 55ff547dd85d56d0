//! Each provider's request format, and that all replies parse identically.

use firstpass_model::{ErrorKind, ToolResult, Usage};
use firstpass_types::Provider::*;

use crate::*;

#[tokio::test]
async fn every_provider_answers_streamed_or_not() {
    let text = "Grüße, 世界 🦀\n\ndata: not an event";
    for provider in PROVIDERS {
        for answer in
            [FakeResponse::from_text(text), FakeResponse::from_text(text).without_streaming()]
        {
            let model = start_scripted_model([answer.with_thinking("hm")]);
            let reply =
                build_client(provider, &model).complete_request(&build_request()).await.unwrap();
            let seen = &model.list_requests()[0];
            assert_eq!((reply.text.as_str(), reply.cut_off), (text, false), "{provider:?}");
            let input_tokens = seen.estimate_input_tokens() as u64;
            let usage = Usage { calls: 1, input_tokens, cached_input_tokens: 0, output_tokens: 8 };
            assert_eq!(reply.usage, usage, "{provider:?}");
            assert_eq!(
                [&seen.role, &seen.system, &seen.user],
                ["reviewer", "Review it.", "The change."]
            );
            assert_eq!(seen.body["stream"], true);
        }
    }
}

#[tokio::test]
async fn every_provider_gets_its_own_fields() {
    let schema = build_request().schema.unwrap().schema;
    let chat_schema = "/response_format/json_schema/schema";
    for (provider, key, cap, format, effort) in [
        (OpenAiCompatible, "authorization", "/max_tokens", chat_schema, "/reasoning_effort"),
        (Azure, "api-key", "/max_completion_tokens", chat_schema, "/reasoning_effort"),
        (OpenAi, "authorization", "/max_output_tokens", "/text/format/schema", "/reasoning/effort"),
        (
            Anthropic,
            "x-api-key",
            "/max_tokens",
            "/output_config/format/schema",
            "/output_config/effort",
        ),
        (Ollama, "authorization", "/options/num_predict", "/format", "/think"),
    ] {
        let model = start_scripted_model([FakeResponse::from_text("ok")]);
        let mut endpoint = build_endpoint(provider, &model.get_url());
        endpoint.reasoning_effort = Some("high".to_owned());
        endpoint.headers = vec![("X-Team".to_owned(), "payments".to_owned())];
        send_request(endpoint).await.unwrap();
        let seen = &model.list_requests()[0];
        let sent = |pointer| seen.body.pointer(pointer).cloned();
        assert!(seen.headers[key].to_str().unwrap().ends_with(KEY));
        assert_eq!(seen.headers["x-team"], "payments");
        assert_eq!(sent(cap), Some(json!(8000)));
        assert_eq!(sent(format), Some(schema.clone()));
        assert_eq!(sent(effort), Some(json!("high")));
        let temperature = matches!(provider, OpenAiCompatible | Ollama).then_some(json!(0.2));
        assert_eq!(sent("/temperature").or(sent("/options/temperature")), temperature);
        match provider {
            OpenAi => assert_eq!(seen.body["store"], false),
            Anthropic => assert_eq!(seen.body["system"][0]["cache_control"]["type"], "ephemeral"),
            Ollama => {
                assert_eq!(seen.body["options"]["num_ctx"], 128_000);
                assert_eq!(seen.body["truncate"], false);
            }
            OpenAiCompatible | Azure => {}
        }
    }
}

#[tokio::test]
async fn a_base_url_may_be_written_in_any_of_the_usual_ways() {
    let model = start_scripted_model([FakeResponse::from_text("ok")]);
    let host = model.get_url().replace("/v1", "");
    for (provider, full) in [
        (OpenAiCompatible, "/v1/chat/completions"),
        (OpenAi, "/v1/responses"),
        (Azure, "/openai/deployments/d/chat/completions?api-version=1"),
        (Anthropic, "/v1/messages"),
        (Ollama, "/api/chat"),
    ] {
        for path in ["", "/", "/v1", "/v1/", full] {
            let reply = send_request(build_endpoint(provider, &format!("{host}{path}"))).await;
            assert_eq!(reply.unwrap().text, "ok", "{provider:?} at {path}");
        }
        assert_eq!(model.list_requests().last().unwrap().path, full);
    }
    send_request(build_endpoint(OpenAiCompatible, &format!("{host}/openai"))).await.unwrap();
    assert_eq!(model.list_requests().last().unwrap().path, "/openai/v1/chat/completions");

    let error =
        send_request(build_endpoint(OpenAiCompatible, &format!("{host}/wrong"))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fatal);
    assert!(error.to_string().contains(&format!("{host}/wrong/chat/completions")), "{error}");
}

pub fn append_tool_results(request: &mut ModelRequest, reply: ModelReply) {
    let results = reply.tool_calls.iter().map(|call| ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content: format!("contents for {}", call.arguments),
    });
    let results = Message::ToolResults(results.collect());
    request.messages.extend([Message::Assistant(reply), results]);
}

#[tokio::test]
async fn every_provider_runs_a_tool_loop_to_a_forced_answer() {
    let calls = [("read_file", json!({ "path": "ä.py" })), ("read_file", json!({}))];
    for provider in PROVIDERS {
        for answer in [
            FakeResponse::from_tool_calls(&calls),
            FakeResponse::from_tool_calls(&calls).without_streaming(),
        ] {
            let model = FakeModel::start(move |seen| match seen.may_call_tools {
                true => answer.clone().with_thinking("private thoughts"),
                false => FakeResponse::from_text("done"),
            });
            let client = build_client(provider, &model);
            let mut request = build_request_with_tools();
            for _ in 0..2 {
                let reply = client.complete_request(&request).await.unwrap();
                let arguments: Vec<_> = reply.tool_calls.iter().map(|c| &c.arguments).collect();
                assert_eq!(arguments, [r#"{"path":"ä.py"}"#, "{}"], "{provider:?}");
                // As if it had come from the cache.
                append_tool_results(&mut request, serde_json::from_value(json!(reply)).unwrap());
            }
            request.messages.push(Message::User("Answer now.".to_owned()));
            request.must_answer = true;
            assert_eq!(client.complete_request(&request).await.unwrap().text, "done");

            let seen = model.list_requests();
            assert_eq!(seen.iter().map(|seen| seen.turn).collect::<Vec<_>>(), [0, 1, 2]);
            assert!(seen[1].body.to_string().contains("private thoughts"), "{provider:?}");
            assert!(seen[2].last.contains("ä.py") && seen[2].last.ends_with("Answer now."));
            assert_eq!(seen[2].body["tools"].is_array(), provider != Ollama);
            let has_schema = |n: usize| seen[n].body.to_string().contains("additionalProperties");
            assert_eq!(has_schema(0), !matches!(provider, OpenAiCompatible | Ollama));
            assert!(has_schema(2));
        }
    }
}

#[tokio::test]
async fn any_valid_schema_of_a_tool_is_declared_in_a_form_that_is_taken() {
    let loose = json!({ "any": true, "list": { "type": "array" } });
    for provider in PROVIDERS {
        for parameters in [
            json!({}),
            json!({ "type": "object" }),
            json!({ "type": "object", "properties": loose, "anyOf": [{ "required": ["any"] }] }),
        ] {
            let model = start_scripted_model([FakeResponse::from_text("ok")]);
            let mut request = build_request_with_tools();
            request.tools[0].parameters = parameters;
            build_client(provider, &model).complete_request(&request).await.unwrap();
            assert!(model.list_requests().last().unwrap().may_call_tools, "{provider:?}");
        }
    }
}

#[tokio::test]
async fn an_effort_that_a_provider_lacks_is_left_out() {
    for provider in [Anthropic, Ollama] {
        let model = start_scripted_model([FakeResponse::from_text("ok")]);
        let reasoning_effort = Some("minimal".to_owned());
        send_request(Endpoint { reasoning_effort, ..build_endpoint(provider, &model.get_url()) })
            .await
            .unwrap();
        assert!(!model.list_requests()[1].body.to_string().contains("minimal"));
    }
}

#[tokio::test]
async fn an_empty_reply_or_malformed_arguments_can_be_sent_back() {
    for provider in PROVIDERS {
        let model = start_scripted_model([
            FakeResponse::from_text(""),
            FakeResponse::from_tool_calls(&[("read_file", json!({}))]),
        ]);
        let client = build_client(provider, &model);
        let mut request = build_request_with_tools();
        let empty = client.complete_request(&request).await.unwrap();
        request.messages.extend([Message::Assistant(empty), Message::User("Again.".to_owned())]);
        let mut reply = client.complete_request(&request).await.unwrap();
        reply.tool_calls[0].arguments = "{\"path\": ".to_owned();
        append_tool_results(&mut request, reply);
        assert_eq!(client.complete_request(&request).await.unwrap().tool_calls.len(), 1);
    }
}

#[tokio::test]
async fn a_truncated_reply_is_retried_once_with_a_higher_limit() {
    for provider in PROVIDERS {
        let model = start_scripted_model([
            FakeResponse::from_truncated_text(""),
            FakeResponse::from_text("whole"),
            FakeResponse::from_truncated_text("part"),
        ]);
        let client = build_client(provider, &model);
        let reply = client.complete_request(&build_request()).await.unwrap();
        assert_eq!((reply.text.as_str(), reply.cut_off, reply.usage.calls), ("whole", false, 2));
        assert!(model.list_requests()[1].body.to_string().contains("16000"));

        let reply = client.complete_request(&build_request()).await.unwrap();
        assert_eq!((reply.text.as_str(), reply.cut_off, reply.usage.calls), ("part", true, 2));
    }
}

#[tokio::test]
async fn a_reply_that_fills_its_cap_is_cut_off_whatever_the_server_says() {
    let model = start_scripted_model([
        FakeResponse::from_text("four".repeat(8000)),
        FakeResponse::from_text("whole"),
    ]);
    assert_eq!(
        build_client(OpenAi, &model).complete_request(&build_request()).await.unwrap().text,
        "whole"
    );
}

#[tokio::test]
async fn a_truncated_reply_is_returned_if_the_limit_cannot_be_raised() {
    let model = start_scripted_model([FakeResponse::from_truncated_text("part")]);
    let reply =
        send_request(Endpoint { context_tokens: 8000, ..build_compatible_endpoint(&model) })
            .await
            .unwrap();
    assert_eq!((reply.cut_off, model.list_requests().len()), (true, 1));

    for second in [
        build_error_response(400, "max_tokens must be at most 8000"),
        build_error_response(500, "oops"),
    ] {
        let model = start_scripted_model([FakeResponse::from_truncated_text("part"), second]);
        let reply = send_request(build_compatible_endpoint(&model)).await.unwrap();
        assert_eq!(
            (reply.text.as_str(), reply.cut_off, model.list_requests().len()),
            ("part", true, 2)
        );
    }
}

#[tokio::test]
async fn the_fake_refuses_what_real_servers_refuse() {
    for provider in PROVIDERS {
        let model =
            start_scripted_model([FakeResponse::from_tool_calls(&[("read_file", json!({}))])]);
        let client = build_client(provider, &model);
        let mut request = build_request_with_tools();
        let reply = client.complete_request(&request).await.unwrap();
        request.messages.extend([Message::Assistant(reply), Message::User("Well?".to_owned())]);
        let error = client.complete_request(&request).await.unwrap_err();
        assert!(error.to_string().contains("a call has no result"), "{error}");

        let mut request = build_request();
        request.schema.as_mut().unwrap().schema["required"] = json!([]);
        let result = client.complete_request(&request).await;
        let refused = result.is_err_and(|error| error.to_string().contains("must be required"));
        assert_eq!(refused, provider != Ollama);
    }
}
