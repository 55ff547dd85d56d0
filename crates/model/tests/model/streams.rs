//! Nonstandard and malformed responses with status 200.

use firstpass_model::{ErrorKind, Usage};
use firstpass_types::Provider::*;
use serde_json::Value;

use crate::{wire_formats::append_tool_results, *};

fn build_event_stream(events: &[Value]) -> FakeResponse {
    FakeResponse::from_status(
        200,
        events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>(),
    )
}

fn build_delta_event(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn build_finish_event(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

async fn fetch_reply(provider: Provider, answer: FakeResponse) -> Result<ModelReply, Error> {
    let model = start_scripted_model([answer]);
    build_client(provider, &model).complete_request(&build_request_with_tools()).await
}

#[tokio::test]
async fn a_200_that_is_no_whole_answer_is_a_failure() {
    let start = || build_delta_event(json!({ "content": "{\"findings\": []}" }));
    let raw = |body: &str| FakeResponse::from_status(200, body);
    let stop = |why| json!({ "type": "message_delta", "delta": { "stop_reason": why } });
    let ended = |response| {
        build_event_stream(&[json!({ "type": "response.failed", "response": response })])
    };
    let incomplete =
        |why: &str| json!({ "status": "incomplete", "incomplete_details": { "reason": why } });
    for (provider, answer, cause) in [
        (Azure, raw(""), "no content"),
        (Azure, raw(r#"{"choices": []}"#), "no content"),
        (Azure, raw("<html>Sign in</html>"), "neither JSON"),
        (Azure, raw(r#"{"error": {"code": null, "message": "upstream died"}}"#), "upstream died"),
        (Azure, raw("error: {\"message\": \"slot lost\"}\n\n"), "slot lost"),
        (
            Azure,
            raw(&format!("data: {{\"choi\n\ndata: {}\n\n", build_finish_event("stop"))),
            "not JSON",
        ),
        (Azure, raw(&format!("data: {}\n\ndata: [DONE]\n\n", start())), "before the model had"),
        (
            Azure,
            build_event_stream(&[start(), json!({ "error": { "code": 502, "message": "gone" } })]),
            "gone",
        ),
        (
            Azure,
            build_event_stream(&[
                start(),
                build_finish_event("content_filter"),
                build_finish_event("stop"),
            ]),
            "declined",
        ),
        (
            Azure,
            build_event_stream(&[start(), build_finish_event("insufficient_system_resource")]),
            "insufficient",
        ),
        (
            Azure,
            build_event_stream(&[
                build_delta_event(json!({ "refusal": "I won't" })),
                build_finish_event("stop"),
            ]),
            "I won't",
        ),
        (
            Anthropic,
            build_event_stream(&[json!({ "type": "error", "error": { "message": "Overloaded" } })]),
            "Overloaded",
        ),
        (Anthropic, build_event_stream(&[stop("refusal")]), "declined"),
        (
            Anthropic,
            raw(r#"{"content":[],"stop_reason":"refusal","stop_details":{"category":"cyber"}}"#),
            "refusal: cyber",
        ),
        (
            Anthropic,
            build_event_stream(&[stop("schema_enforcement_failed")]),
            "schema_enforcement_failed",
        ),
        (Anthropic, build_event_stream(&[stop("model_context_window_exceeded")]), "too big"),
        (
            OpenAi,
            build_event_stream(&[json!({ "type": "error", "message": "bad luck" })]),
            "bad luck",
        ),
        (
            OpenAi,
            build_event_stream(&[json!({ "type": "response.output_text.delta", "delta": "{}" })]),
            "before",
        ),
        (OpenAi, ended(json!({ "status": "failed", "error": { "message": "crash" } })), "crash"),
        (OpenAi, ended(incomplete("content_filter")), "declined"),
        (OpenAi, ended(incomplete("max_messages")), "max_messages"),
        (
            Ollama,
            raw("{\"message\":{\"content\":\"{}\"},\"done\":false}\n"),
            "before the model had",
        ),
        (Ollama, raw("{\"error\":\"runner stopped\"}\n"), "runner stopped"),
    ] {
        let error = fetch_reply(provider, answer).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{cause}: {error}");
        assert_ne!(error.kind(), ErrorKind::Fatal, "{error}");
    }
}

#[tokio::test]
async fn a_broken_stream_is_tried_again_and_its_cost_is_estimated() {
    let model = start_scripted_model([
        build_event_stream(&[build_delta_event(json!({ "content": "123456789" }))]),
        FakeResponse::from_text("1234"),
    ]);
    let reply =
        send_request(Endpoint { tries: 2, ..build_compatible_endpoint(&model) }).await.unwrap();
    let input_tokens = 7 + model.list_requests()[1].estimate_input_tokens() as u64;
    assert_eq!(reply.text, "1234");
    assert_eq!(
        reply.usage,
        Usage { calls: 2, input_tokens, cached_input_tokens: 0, output_tokens: 4 }
    );
}

#[tokio::test]
async fn cached_tokens_count_as_input_everywhere() {
    let chat = |usage| {
        build_event_stream(&[build_finish_event("stop"), json!({ "choices": [], "usage": usage })])
    };
    let details = json!({ "cached_tokens": 60 });
    let responses = json!({ "input_tokens": 100, "input_tokens_details": details });
    let anthropic = json!({ "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30 });
    for (provider, answer) in [
        (Azure, chat(json!({ "prompt_tokens": 100, "prompt_tokens_details": details }))),
        (Azure, chat(json!({ "prompt_tokens": 100, "prompt_cache_hit_tokens": 60 }))),
        (OpenAi, FakeResponse::from_status(200, json!({ "output": [], "usage": responses }))),
        (Anthropic, FakeResponse::from_status(200, json!({ "content": [], "usage": anthropic }))),
    ] {
        let usage = fetch_reply(provider, answer).await.unwrap().usage;
        assert_eq!((usage.input_tokens, usage.cached_input_tokens), (100, 60), "{provider:?}");
    }
}

#[tokio::test]
async fn text_blocks_are_joined_and_others_left_out() {
    let text = |text| json!({ "type": "text", "text": text });
    let blocks = json!([{ "type": "thinking", "thinking": "" }, text("a"), text("b")]);
    let chat = json!({ "choices": [{ "message": { "content": blocks } }] });
    for (provider, body) in [(Anthropic, json!({ "content": blocks })), (Azure, chat)] {
        assert_eq!(
            fetch_reply(provider, FakeResponse::from_status(200, body)).await.unwrap().text,
            "ab"
        );
    }
}

#[tokio::test]
async fn commentary_is_no_part_of_the_answer_and_goes_back_as_commentary() {
    let (aside, answer) = (r#"{"findings":[]}"#, r#"{"findings":[1]}"#);
    let both = [("commentary", aside), ("final_answer", answer)];
    for (said, expected) in [(&both[..], answer), (&both[..1], "")] {
        for repeats_output in [true, false] {
            let (mut stream, mut output) = (Vec::new(), Vec::new());
            for (phase, text) in said {
                let part = json!({ "type": "output_text", "text": text });
                let item = json!({ "type": "message", "phase": phase, "content": [part] });
                stream.push(json!({ "type": "response.output_text.delta", "delta": text }));
                stream.push(json!({ "type": "response.output_item.done", "item": item }));
                output.extend(repeats_output.then_some(item));
            }
            stream.push(json!({ "type": "response.completed", "response": { "output": output } }));
            let model = start_scripted_model([build_event_stream(&stream)]);
            let (client, mut request) = (build_client(OpenAi, &model), build_request_with_tools());
            let reply = client.complete_request(&request).await.unwrap();
            assert_eq!(reply.text, expected);

            request
                .messages
                .extend([Message::Assistant(reply), Message::User("Go on.".to_owned())]);
            client.complete_request(&request).await.unwrap();
            let seen = model.list_requests();
            for (index, (phase, text)) in said.iter().enumerate() {
                let sent = json!({ "role": "assistant", "content": text, "phase": phase });
                assert_eq!(seen[1].body["input"][2 + index], sent);
            }
        }
    }
}

#[tokio::test]
async fn tool_calls_are_put_together_however_they_are_numbered() {
    let piece = |index: Option<u8>, id: &str, name: &str, arguments: Value| {
        let function = json!({ "name": name, "arguments": arguments });
        build_delta_event(
            json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }),
        )
    };
    let (a, b) = (r#"{"n":1}"#, r#"{"n":2}"#);
    let interleaved = vec![
        piece(Some(0), "x", "f", json!("{\"n\"")),
        piece(Some(1), "y", "g", json!("")),
        piece(Some(0), "other", "f", json!(":1}")),
        piece(Some(1), "", "", json!(b)),
    ];
    let one_index = vec![piece(Some(0), "x", "f", json!(a)), piece(Some(0), "y", "g", json!(b))];
    let one_id = vec![piece(Some(0), "x", "f", json!(a)), piece(Some(1), "x", "g", json!(b))];
    let bare = vec![piece(None, "", "f", json!({ "n": 1 })), piece(None, "", "g", json!(b))];
    let our_id = format!("call_{}_1", build_request_with_tools().messages.len());
    let like_ours = vec![piece(Some(0), &our_id, "f", json!(a)), piece(Some(1), "", "g", json!(b))];
    for mut stream in [interleaved, one_index, one_id, bare, like_ours] {
        stream.push(build_finish_event("stop"));
        let calls =
            fetch_reply(OpenAiCompatible, build_event_stream(&stream)).await.unwrap().tool_calls;
        let read: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(read, [("f", a), ("g", b)]);
        assert!(!calls[0].id.is_empty() && calls[0].id != calls[1].id);
    }
}

#[tokio::test]
async fn signatures_of_compatible_servers_are_sent_back() {
    let detail = |text| json!([{ "type": "reasoning.text", "index": 0, "text": text }]);
    let call = json!({ "id": "x", "function": { "name": "f" }, "extra_content": { "sig": "s" } });
    let model = start_scripted_model([build_event_stream(&[
        build_delta_event(json!({ "reasoning_details": detail("one ") })),
        build_delta_event(json!({ "reasoning_details": detail("two"), "tool_calls": [call] })),
        build_finish_event("tool_calls"),
    ])]);
    let (client, mut request) =
        (build_client(OpenAiCompatible, &model), build_request_with_tools());
    let reply = client.complete_request(&request).await.unwrap();
    append_tool_results(&mut request, reply);
    client.complete_request(&request).await.unwrap();
    let sent = &model.list_requests()[1].body["messages"][2];
    assert_eq!(sent["reasoning_details"], detail("one two"));
    assert_eq!(sent["tool_calls"][0]["extra_content"]["sig"], "s");
}

#[tokio::test]
async fn a_reply_over_the_limit_is_refused() {
    let event =
        format!("data: {}\n\n", build_delta_event(json!({ "content": "x".repeat(1 << 20) })));
    for body in [event.repeat(9), "x".repeat(9 << 20)] {
        let error =
            fetch_reply(OpenAiCompatible, FakeResponse::from_status(200, body)).await.unwrap_err();
        assert!(error.to_string().contains("8 MiB"), "{error}");
    }
}
