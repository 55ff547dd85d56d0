//! Runs the reviewer on each unit, and anchors its claims.

use std::sync::Arc;

use firstpass_model::ModelReply;

use super::anchor::anchor_claim;
use crate::draft::ReviewDraft;
use crate::failure::{ModelFailure, ModelRole};
use crate::formatting::pull_request::list_truncation_notes;
use crate::input::{ReviewInput, ReviewScope};
use crate::messages::ReviewMessages;
use crate::models::{Conversation, Models, ReplyStatus};
use crate::parallel;
use crate::plan::{InclusionReason, Plan, ReviewUnit, Snippet, budget};
use crate::progress::{self, OnProgress, Progress};
use crate::prompts::{self, lesson_selection};
use crate::reply::{self, ParsedReview};
use crate::tools::external::ToolRegistry;

/// Halving a unit more often than this means that the model's window is set far too high.
const MAX_SPLITS: u32 = 7;
const NOT_A_REVIEW: &str = "That is no review of this code. Answer with only the JSON object, whole: \
    {\"summary\": \"…\", \"findings\": […]}";
const MALFORMED_FINDINGS: &str = "Each finding must be an object with a `path`, a `quote` and a \
    `title`. Answer again with only the JSON object, with all the findings.";

pub async fn run_reviewer(
    input: &Arc<ReviewInput>,
    plan: &Plan,
    models: &Models,
    tool_registry: &ToolRegistry,
    on_progress: OnProgress<'_>,
) -> ReviewDraft {
    let first_prompts: u64 = plan.units.iter().map(|unit| u64::from(unit.tokens)).sum();
    // Each unit gets a fixed share of the budget, so that its limit does not depend on the order of
    // replies.
    let get_unit_budget = |unit: &ReviewUnit| {
        (budget::get_pass_token_budget(input.limits) / 16).saturating_mul(unit.tokens.into())
            / first_prompts.max(1)
            * 16
    };
    let passes = (0..budget::get_pass_count(input.limits))
        .flat_map(|pass| plan.units.iter().map(move |unit| (pass, unit)));
    let tasks = passes.map(|(pass, unit)| {
        ReviewerTask { input, plan, models, tool_registry, pass }.review_unit(
            unit.clone(),
            get_unit_budget(unit),
            0,
        )
    });
    let reviews = progress::join_with_progress(tasks.collect(), |done, total| {
        on_progress(Progress::Reviewing { done, total })
    });
    let (reviews, mut draft) = tokio::join!(reviews, summarise_change(input, plan, models));
    draft.model = Some(models.reviewer.endpoint().model.clone());
    for review in reviews {
        draft.merge_draft(review);
    }
    draft.notes.extend(list_truncation_notes(input));
    // On a server, another process may conclude the review, with a reader of its own.
    draft.record_reader_gaps(input);
    draft
}

/// Runs concurrently with the units. A failure only loses the walkthrough of the whole change.
async fn summarise_change(input: &Arc<ReviewInput>, plan: &Plan, models: &Models) -> ReviewDraft {
    let mut draft = ReviewDraft::default();
    if plan.units.len() > 1 && input.scope == ReviewScope::Change {
        let mut conversation = Conversation::new(input, models, ModelRole::Reviewer, 0);
        let read = |reply: &ModelReply| {
            draft.walkthrough =
                reply::parse_summary(&reply.text).map(|summary| input.reader.mask_text(&summary));
            if draft.walkthrough.is_some() {
                ReplyStatus::Complete
            } else {
                ReplyStatus::Incomplete("Answer in JSON.".to_owned())
            }
        };
        if let Err(failure) = conversation
            .run_to_completion(prompts::summarizer::build_request(input, plan), read)
            .await
        {
            tracing::debug!(?failure, "no summary of the whole change");
        }
        draft.add_conversation_usage(conversation);
    }
    draft
}

#[derive(Clone, Copy)]
struct ReviewerTask<'a> {
    input: &'a Arc<ReviewInput>,
    plan: &'a Plan,
    models: &'a Models,
    tool_registry: &'a ToolRegistry,
    pass: u32,
}

impl<'a> ReviewerTask<'a> {
    fn review_unit(
        self,
        unit: ReviewUnit,
        token_budget: u64,
        splits: u32,
    ) -> futures_util::future::BoxFuture<'a, ReviewDraft> {
        Box::pin(async move {
            let Self { input, plan, models, tool_registry, pass } = self;
            let mut conversation =
                Conversation::new(input, models, ModelRole::Reviewer, token_budget);
            let mut best = ParsedReview::default();
            let mut request = prompts::reviewer::build_request(input, &plan.files, &unit, pass);
            tool_registry.add_to_request(&mut request);
            conversation.tool_registry = Some(tool_registry);
            let instructions = request.system.clone();
            let outcome = conversation
                .run_to_completion(request, |reply| read_review(reply, &instructions, &mut best))
                .await;
            let is_refusal = best.is_refusal;
            let mut draft = anchor_review(input, best).await;
            let paths: Vec<String> =
                unit.parts.iter().map(|part| plan.files[part.file].path.clone()).collect();
            draft.record_missing_guidelines(input, &paths, &unit.context);
            let shown = lesson_selection::select_for_unit(input, &plan.files, &unit);
            draft.lessons.extend(shown.iter().map(|lesson| lesson.id.clone()));
            draft.add_conversation_usage(conversation);
            let failure = match outcome {
                Ok(()) => return draft,
                Err(ModelFailure::Unreadable { .. }) if is_refusal => ModelFailure::Refused,
                Err(failure) => failure,
            };
            let may_split = matches!(failure, ModelFailure::TooLong(_)) && splits < MAX_SPLITS;
            let smaller = if may_split { split_unit(input, unit) } else { Vec::new() };
            if smaller.is_empty() {
                draft.record_failure(input, ModelRole::Reviewer, paths, failure);
            }
            // The context window is smaller than configured, so the halves get no budget for tool
            // results.
            let halves = smaller.into_iter().map(|half| self.review_unit(half, 0, splits + 1));
            for half in futures_util::future::join_all(halves).await {
                draft.merge_draft(half);
            }
            draft
        })
    }
}

/// Each half loses related code, but keeps all the guidelines.
fn split_unit(input: &ReviewInput, mut unit: ReviewUnit) -> Vec<ReviewUnit> {
    let guidelines: Vec<Snippet> =
        unit.context.extract_if(.., |snippet| snippet.why == InclusionReason::Guideline).collect();
    let mut halves = unit.split_in_half(&input.change);
    for half in &mut halves {
        half.context.extend_from_slice(&guidelines);
    }
    halves
}

/// The claims of an earlier reply are kept, and its malformed entries must come back as claims.
fn read_review(reply: &ModelReply, instructions: &str, best: &mut ParsedReview) -> ReplyStatus {
    let Some(mut review) = reply::parse_review(&reply.text) else {
        return ReplyStatus::Incomplete(NOT_A_REVIEW.to_owned());
    };
    let is_copied = |text: &str| reply::is_copied_from_prompt(text, instructions);
    if review.summary.take_if(|it| is_copied(it)).is_some() {
        review.partial = true;
        review.claims.retain(|claim| !is_copied(&claim.explanation));
    }
    let mut earlier = std::mem::take(&mut best.claims);
    let earlier_count = earlier.len();
    earlier.retain(|old| {
        !review
            .claims
            .iter()
            .any(|new| (&new.path, &new.title, &new.quote) == (&old.path, &old.title, &old.quote))
    });
    review.claims.append(&mut earlier);
    let recovered_count = review.claims.len().saturating_sub(earlier_count);
    review.dropped = review.dropped.max(best.dropped.saturating_sub(recovered_count));
    *best = review;
    if best.dropped > 0 {
        ReplyStatus::Incomplete(MALFORMED_FINDINGS.to_owned())
    } else if best.partial {
        ReplyStatus::Incomplete(NOT_A_REVIEW.to_owned())
    } else {
        ReplyStatus::Complete
    }
}

async fn anchor_review(input: &Arc<ReviewInput>, review: ParsedReview) -> ReviewDraft {
    let input = Arc::clone(input);
    parallel::run_blocking(move || {
        let mut draft = ReviewDraft {
            walkthrough: review.summary.map(|text| input.reader.mask_text(&text)),
            ..ReviewDraft::default()
        };
        if review.dropped > 0 {
            draft
                .notes
                .push(ReviewMessages(input.locale()).describe_malformed_findings(review.dropped));
        }
        if review.empty_count > 0 {
            draft
                .notes
                .push(ReviewMessages(input.locale()).describe_dropped_entries(review.empty_count));
        }
        for claim in review.claims {
            match anchor_claim(&input, claim) {
                Ok(candidate) => draft.candidates.push(candidate),
                Err(withheld) => draft.unanchored.push(*withheld),
            }
        }
        draft
    })
    .await
}
