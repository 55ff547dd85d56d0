//! Calls the model to reassess earlier findings after a push or a reply.

use std::collections::BTreeMap;
use std::sync::Arc;

use firstpass_model::{ModelReply, read_json};
use firstpass_report::escape::collapse_whitespace;
use firstpass_report::{Finding, Usage};
use firstpass_types::Location;
use serde_json::Value;

use super::{code_selection, describe_failure, prompts};
use crate::failure::ModelRole;
use crate::input::ReviewInput;
use crate::input::pull_request::DiscussionComment;
use crate::models::{Conversation, ModelResult, Models, ReplyStatus};
use crate::plan::budget;
use crate::reply;
use crate::text::truncate_text;

/// The estimated tokens of a finding and its context. It only limits batches in a small window.
const FINDING_TOKENS: u32 = 1_500;
const MAX_REASON_BYTES: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub struct EarlierFinding {
    pub finding: Finding,
    pub replies: Vec<DiscussionComment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingResolution {
    Resolved,
    Open,
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloserVerdict {
    pub closure: FindingResolution,
    pub reason: String,
    /// Whether the last reply needs a response.
    pub disputed: bool,
}

/// One verdict for each of `findings`, in order. Uses one call unless the context window is too
/// small.
pub async fn reassess_findings(
    input: &Arc<ReviewInput>,
    models: &Models,
    findings: &[EarlierFinding],
) -> ModelResult<Vec<CloserVerdict>> {
    let per_call =
        (budget::get_prompt_token_limit(input.settings.model.as_ref()) / 2 / FINDING_TOKENS).max(1);
    let calls = findings.len().div_ceil(per_call as usize).max(1) as u64;
    let token_budget = input.limits.max_input_tokens / 2 / calls;
    let (mut all, mut usage) = (Vec::new(), Usage::default());
    for batch in findings.chunks(per_call as usize) {
        let locations: Vec<Location> = batch.iter().map(|it| it.finding.to_location()).collect();
        let request = prompts::build_closer_request(
            input,
            batch,
            &code_selection::select_spans(input, &locations),
        );
        let mut conversation = Conversation::new(input, models, ModelRole::Reviewer, token_budget);
        let mut judged = BTreeMap::new();
        let outcome = conversation
            .run_to_completion(request, |it| read_verdicts(it, batch.len(), &mut judged))
            .await;
        usage += conversation.usage;
        if let Err(failure) = outcome {
            return ModelResult { result: Err(describe_failure(input, &failure)), usage };
        }
        all.extend(judged.into_values().map(|it| CloserVerdict {
            reason: truncate_text(
                &collapse_whitespace(&input.reader.mask_text(&it.reason)),
                MAX_REASON_BYTES,
            ),
            ..it
        }));
    }
    ModelResult { result: Ok(all), usage }
}

fn read_verdicts(
    reply: &ModelReply,
    count: usize,
    judged: &mut BTreeMap<usize, CloserVerdict>,
) -> ReplyStatus {
    for json in read_json(&reply.text) {
        let list = json.value.get("verdicts").unwrap_or(&json.value);
        let entries = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
        for (id, judgement) in entries.iter().filter_map(parse_verdict).filter(|it| it.0 <= count) {
            judged.entry(id).or_insert(judgement);
        }
    }
    let missing = (1..=count).filter(|id| !judged.contains_key(id)).map(|id| id.to_string());
    match missing.collect::<Vec<_>>().join(", ").as_str() {
        "" => ReplyStatus::Complete,
        ids => ReplyStatus::Incomplete(format!(
            "No verdict could be read for these ids: {ids}. Answer with only the JSON object: {{\"verdicts\": […]}}"
        )),
    }
}

fn parse_verdict(entry: &Value) -> Option<(usize, CloserVerdict)> {
    let word = reply::get_string(entry, &["verdict", "status"])?.trim().to_lowercase();
    let closure = match word.as_str() {
        "resolved" | "fixed" | "addressed" => FindingResolution::Resolved,
        "open" | "unresolved" | "stands" => FindingResolution::Open,
        "withdrawn" | "withdraw" | "invalid" => FindingResolution::Withdrawn,
        _ => return None,
    };
    let reason = reply::get_string(entry, &["reason", "explanation"]).unwrap_or_default();
    let id = reply::get_number(entry, &["id", "finding"])? as usize;
    Some((id, CloserVerdict { closure, reason, disputed: entry["disputed"] != false }))
}
