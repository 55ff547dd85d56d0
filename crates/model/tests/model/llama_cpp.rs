//! Against a real server: `scripts/local-model 135m PORT`, named by `LLAMA_CPP_URL`.

use firstpass_model::{ErrorKind, ToolCall, read_json};
use firstpass_types::Provider::*;

use crate::{wire_formats::append_tool_results, *};

fn build_llama_cpp_client(provider: Provider) -> Client {
    let endpoint = build_endpoint(provider, &std::env::var("LLAMA_CPP_URL").unwrap());
    Client::new(Endpoint { max_output_tokens: 24, ..endpoint }).unwrap()
}

#[tokio::test]
#[ignore = "needs llama.cpp at LLAMA_CPP_URL"]
async fn llama_cpp_answers_on_each_wire_that_it_has() {
    for provider in [OpenAiCompatible, Anthropic, OpenAi] {
        let client = build_llama_cpp_client(provider);
        let mut request = build_request_with_tools();
        let reply = client.complete_request(&request).await.unwrap();
        println!("{provider:?}: {reply:?}");
        assert!(!reply.text.is_empty() || !reply.tool_calls.is_empty());

        let call = ToolCall { id: "c1".into(), name: "read_file".into(), arguments: "{}".into() };
        append_tool_results(
            &mut request,
            ModelReply { tool_calls: vec![call], ..ModelReply::default() },
        );
        request.must_answer = true;
        let reply = client.complete_request(&request).await.unwrap();
        println!("{provider:?}: {reply:?}");
        assert!(!reply.text.is_empty() && reply.tool_calls.is_empty());

        request.messages = vec![Message::User("word ".repeat(10_000))];
        let error = client.complete_request(&request).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ContextOverflow, "{error}");
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp at LLAMA_CPP_URL"]
async fn llama_cpp_enforces_the_schema() {
    for mut request in
        [build_request(), ModelRequest { must_answer: true, ..build_request_with_tools() }]
    {
        request.schema.as_mut().unwrap().schema["properties"]["summary"]["enum"] = json!(["fine"]);
        let reply =
            build_llama_cpp_client(OpenAiCompatible).complete_request(&request).await.unwrap();
        let read = read_json(&reply.text).pop().map(|json| json.value);
        assert_eq!(read, Some(json!({ "summary": "fine" })), "{reply:?}");
    }
}
