//! Builds model requests. The prompt text is in the crate's `prompts` directory.

pub(crate) mod asker;
pub(crate) mod conventions;
pub(crate) mod lesson_selection;
pub(crate) mod lessons;
pub(crate) mod metadata;
pub(crate) mod reviewer;
pub(crate) mod schema;
pub(crate) mod summarizer;
pub(crate) mod verifier;

use firstpass_model::{Message, ModelRequest, estimate_tokens};

/// The estimated input tokens of `request`.
pub fn estimate_request_tokens(request: &ModelRequest) -> u32 {
    let messages = request.messages.iter().map(|message| match message {
        Message::User(text) => estimate_tokens(text),
        Message::Assistant(reply) => {
            estimate_tokens(&reply.text)
                + reply.tool_calls.iter().map(|call| estimate_tokens(&call.arguments)).sum::<u32>()
        }
        Message::ToolResults(results) => {
            results.iter().map(|result| estimate_tokens(&result.content)).sum()
        }
    });
    let tools = request
        .tools
        .iter()
        .map(|tool| estimate_tokens(&format!("{}{}", tool.description, tool.parameters)));
    let schema = request.schema.iter().map(|schema| estimate_tokens(&schema.schema.to_string()));
    messages.chain(tools).chain(schema).sum::<u32>() + estimate_tokens(&request.system)
}
