//! Fuzzes the parsing of a response body in each provider's format.

use std::collections::HashSet;

use firstpass_model::{ModelReply, ModelRequest, ToolDefinition, read_chunks};
use firstpass_types::Provider;

use crate::derive_index;

const PROVIDERS: [Provider; 4] =
    [Provider::OpenAiCompatible, Provider::OpenAi, Provider::Anthropic, Provider::Ollama];

pub fn run_target(input: &[u8]) -> bool {
    // Reasoning is kept only for a request with tools.
    let tool =
        ToolDefinition { name: "read".into(), description: String::new(), parameters: ().into() };
    let request = ModelRequest { tools: vec![tool], ..ModelRequest::default() };
    let mut is_accepted = false;
    for provider in PROVIDERS {
        let whole = read_chunks(provider, &request, [input]);
        let chunks = input.chunks(1 + derive_index(input, 64));
        assert_eq!(read_chunks(provider, &request, chunks), whole, "chunks do not matter");
        if let Ok(reply) = whole {
            assert_valid_reply(&reply);
            is_accepted = true;
        }
    }
    is_accepted
}

fn assert_valid_reply(reply: &ModelReply) {
    let mut ids = HashSet::new();
    for call in &reply.tool_calls {
        assert!(!call.id.is_empty() && ids.insert(&call.id), "a result can name its call");
        assert!(!call.arguments.trim().is_empty());
    }
    assert!(!reply.cut_off || reply.tool_calls.is_empty());
    assert!(reply.usage.cached_input_tokens <= reply.usage.input_tokens);
}
