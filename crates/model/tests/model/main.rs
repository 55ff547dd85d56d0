#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod caching;
mod failures;
mod fallbacks;
mod llama_cpp;
mod network;
mod reading_json;
mod streams;
mod wire_formats;

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use firstpass_model::{
    Client, Endpoint, Error, Message, ModelReply, ModelRequest, Schema, ToolDefinition,
};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_types::Provider;
use serde_json::json;

const PROVIDERS: [Provider; 5] = [
    Provider::OpenAiCompatible,
    Provider::OpenAi,
    Provider::Azure,
    Provider::Anthropic,
    Provider::Ollama,
];
const KEY: &str = "open-sesame";

fn build_endpoint(provider: Provider, base_url: &str) -> Endpoint {
    Endpoint {
        provider,
        base_url: base_url.to_owned(),
        api_key: Some(KEY.to_owned()),
        model: "tiny".to_owned(),
        headers: Vec::new(),
        reasoning_effort: None,
        temperature: None,
        context_tokens: 128_000,
        max_output_tokens: 8000,
        silence_timeout: Duration::from_secs(60),
        call_timeout: Duration::from_secs(120),
        tries: 1,
        concurrency: 16,
        ca_file: None,
        proxy: None,
    }
}

fn build_compatible_endpoint(model: &FakeModel) -> Endpoint {
    build_endpoint(Provider::OpenAiCompatible, &model.get_url())
}

fn build_client(provider: Provider, model: &FakeModel) -> Client {
    Client::new(build_endpoint(provider, &model.get_url())).unwrap()
}

async fn send_request(endpoint: Endpoint) -> Result<ModelReply, Error> {
    Client::new(endpoint)?.complete_request(&build_request()).await
}

fn build_request() -> ModelRequest {
    let schema = json!({
        "type": "object",
        "properties": { "summary": { "type": "string" } },
        "required": ["summary"],
        "additionalProperties": false,
    });
    ModelRequest {
        role: "reviewer",
        system: "Review it.".to_owned(),
        messages: vec![Message::User("The change.".to_owned())],
        schema: Some(Schema { name: "review", schema }),
        ..ModelRequest::default()
    }
}

fn build_request_with_tools() -> ModelRequest {
    let parameters = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
    let tool = ToolDefinition {
        name: "read_file".to_owned(),
        description: "Reads a file.".to_owned(),
        parameters,
    };
    ModelRequest { tools: vec![tool], ..build_request() }
}

/// Starts a fake model that returns `answers` in order, then repeats the last.
fn start_scripted_model(answers: impl Into<Vec<FakeResponse>>) -> FakeModel {
    let (answers, next) = (answers.into(), AtomicUsize::new(0));
    FakeModel::start(move |_| {
        answers[next.fetch_add(1, Ordering::SeqCst).min(answers.len() - 1)].clone()
    })
}

fn build_error_response(status: u16, message: &str) -> FakeResponse {
    FakeResponse::from_status(status, json!({ "error": { "message": message } }))
}

fn build_seeded_config() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
