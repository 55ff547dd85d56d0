//! Calls the model to answer a user's question about the change.

use std::sync::Arc;

use firstpass_model::{ModelReply, read_json};
use firstpass_types::Location;

use super::{code_selection, describe_failure, prompts};
use crate::failure::ModelRole;
use crate::input::ReviewInput;
use crate::input::pull_request::DiscussionComment;
use crate::models::{Conversation, ModelResult, Models, ReplyStatus};
use crate::reply;
use crate::text::truncate_text;

const MAX_ANSWER_BYTES: usize = 6_000;

/// The question is the last comment of `discussion`, which is attached to `location`.
pub async fn answer_question(
    input: &Arc<ReviewInput>,
    models: &Models,
    discussion: &[DiscussionComment],
    location: Option<&Location>,
) -> ModelResult<String> {
    let shown = code_selection::select_spans(input, location.map_or(&[], std::slice::from_ref));
    let token_budget = input.limits.max_input_tokens / 2;
    let mut conversation = Conversation::new(input, models, ModelRole::Reviewer, token_budget);
    let mut answer = None;
    let read = |reply: &ModelReply| {
        let field = |value| reply::get_string(value, &["answer", "reply", "response", "summary"]);
        answer = read_json(&reply.text).iter().find_map(|json| field(&json.value));
        match answer {
            Some(_) => ReplyStatus::Complete,
            None => ReplyStatus::Incomplete(
                "Answer with only the JSON object: {\"answer\": \"…\"}".into(),
            ),
        }
    };
    let result = conversation
        .run_to_completion(prompts::build_answerer_request(input, discussion, &shown), read)
        .await;
    let text =
        truncate_text(&input.reader.mask_text(&answer.unwrap_or_default()), MAX_ANSWER_BYTES);
    let result = result.map(|()| text).map_err(|failure| describe_failure(input, &failure));
    ModelResult { result, usage: conversation.usage }
}
