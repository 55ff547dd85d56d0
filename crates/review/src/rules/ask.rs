//! Evaluates all `ask` conditions in one model call.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firstpass_model::{ModelReply, read_json};
use firstpass_rules::ModelAnswers;
use serde_json::Value;

use crate::failure::ModelRole;
use crate::input::ReviewInput;
use crate::messages::ReviewMessages;
use crate::models::{Conversation, Models, ReplyStatus};
use crate::{prompts, reply};

/// Only rules whose other conditions hold are asked about. One that gets no answer does not fire.
/// `None` if no question was asked.
pub async fn evaluate_ask_conditions(
    input: &Arc<ReviewInput>,
    models: &Models,
) -> Option<ModelAnswers> {
    let questions: BTreeSet<&str> = input.decision.waiting.iter().map(|it| it.1.as_str()).collect();
    let questions: Vec<&str> = questions.into_iter().collect();
    if questions.is_empty() || input.change.files.is_empty() {
        return None;
    }
    let mut conversation = Conversation::new(input, models, ModelRole::Reviewer, 0);
    let (mut answers_by_id, mut failed) = (BTreeMap::new(), None);
    let request = prompts::asker::build_request(input, &questions);
    if let Err(failure) = conversation
        .run_to_completion(request, |it| read_answers(it, questions.len(), &mut answers_by_id))
        .await
    {
        let cause = ReviewMessages(input.locale()).describe_failure(ModelRole::Reviewer, &failure);
        let cause = input.reader.mask_text(&cause).to_string();
        tracing::warn!("a rule's question was not answered: {cause}");
        failed = Some(cause);
        answers_by_id.clear();
    }
    let answered = answers_by_id
        .into_iter()
        .filter_map(|(id, yes)| Some((questions[id - 1].to_owned(), yes?)));
    Some(ModelAnswers {
        by_question: answered.collect(),
        failure: failed,
        usage: conversation.usage,
        spent: conversation.spent_tokens,
    })
}

/// `answers_by_id` gets `None` for a question that the model answered with `unknown`.
fn read_answers(
    reply: &ModelReply,
    count: usize,
    answers_by_id: &mut BTreeMap<usize, Option<bool>>,
) -> ReplyStatus {
    for json in read_json(&reply.text) {
        let list = json.value.get("answers").unwrap_or(&json.value);
        let entries = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
        for (id, yes) in entries.iter().filter_map(parse_answer).filter(|it| it.0 <= count) {
            answers_by_id.entry(id).or_insert(yes);
        }
    }
    if answers_by_id.len() == count {
        return ReplyStatus::Complete;
    }
    ReplyStatus::Incomplete(
        "Answer every question, with only the JSON object: {\"answers\": […]}".into(),
    )
}

fn parse_answer(entry: &Value) -> Option<(usize, Option<bool>)> {
    let word = reply::get_string(entry, &["answer"]).unwrap_or_else(|| entry["answer"].to_string());
    let yes = match word.trim().to_lowercase().as_str() {
        "yes" | "true" => Some(true),
        "no" | "false" => Some(false),
        "unknown" => None,
        _ => return None,
    };
    Some((reply::get_number(entry, &["id"])? as usize, yes))
}

/// Whether the review is less thorough because of an answer, or the lack of one, from a model that
/// saw only part of the change.
pub fn has_unsafe_answer(input: &ReviewInput) -> bool {
    input.decision.is_weakened_by_answers(&input.rule_input) && prompts::asker::is_partial(input)
}
