//! Verifies the open candidates in new conversations that try to refute them.

mod batch;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firstpass_model::{ModelReply, ModelRequest};
use firstpass_report::WithheldReason;
use futures_util::future::{BoxFuture, join_all};

use self::batch::ClaimBatch;
use super::anchor::contains_quote;
use crate::candidate::{Candidate, VerificationStatus};
use crate::draft::ReviewDraft;
use crate::failure::{ModelFailure, ModelRole};
use crate::input::ReviewInput;
use crate::messages::ReviewMessages;
use crate::models::{Conversation, Models, ReplyStatus};
use crate::parallel;
use crate::progress::{self, OnProgress, Progress};
use crate::prompts::{self, lesson_selection};
use crate::reply::{self, VerdictKind, VerifierVerdict};
use crate::tools::external;

pub async fn verify_candidates(
    input: &Arc<ReviewInput>,
    mut draft: ReviewDraft,
    models: &Models,
    on_progress: OnProgress<'_>,
) -> ReviewDraft {
    let open: Vec<usize> = (0..draft.candidates.len())
        .filter(|&it| draft.candidates[it].standing == VerificationStatus::Open)
        .collect();
    if open.is_empty() {
        return draft;
    }
    let (shared, candidates) = (Arc::clone(input), draft.candidates.clone());
    let (mut batches, candidates) = parallel::run_blocking(move || {
        (batch::build_batches(&shared, &candidates, open), candidates)
    })
    .await;
    batches.sort_by_key(|batch| {
        Reverse(batch.claims.iter().map(|&index| candidates[index].finding.severity).max())
    });

    let tool_output = std::mem::take(&mut draft.tool_output);
    let task = VerifierTask { input, models, candidates: &candidates, tool_output: &tool_output };
    let budget = input.limits.max_input_tokens;
    // Verification gets at least a fifth of the budget, even if retries made the reviewer
    // overspend.
    let mut remaining = budget.saturating_sub(draft.spent).max(budget / 5);
    let sizes = batches.into_iter().map(|batch| {
        (u64::from(prompts::estimate_request_tokens(&task.build_request(&batch))), batch)
    });
    let affordable: Vec<_> = sizes
        .filter(|(size, _)| remaining.checked_sub(*size).map(|rest| remaining = rest).is_some())
        .collect();
    let spare_tokens = remaining / affordable.len().max(1) as u64;
    let tasks = affordable
        .into_iter()
        .map(|(size, batch)| task.verify_batch(batch, size + spare_tokens))
        .collect();
    for (verdicts, outcome) in progress::join_with_progress(tasks, |done, total| {
        on_progress(Progress::Verifying { done, total })
    })
    .await
    {
        draft.merge_draft(outcome);
        for (&index, verdict) in &verdicts {
            apply_verdict(input, &mut draft.candidates[index], verdict);
        }
        for (&index, verdict) in &verdicts {
            if let Some(original) = verdict.duplicate_of.flatten() {
                merge_duplicate(&mut draft.candidates, index, original, &verdicts);
            }
        }
    }
    draft
}

/// Verdicts by candidate, with `duplicate_of` a candidate's index too; and the cost and failures of getting them.
type BatchResult = (BTreeMap<usize, VerifierVerdict>, ReviewDraft);

#[derive(Clone, Copy)]
struct VerifierTask<'a> {
    input: &'a Arc<ReviewInput>,
    models: &'a Models,
    candidates: &'a [Candidate],
    tool_output: &'a [String],
}

impl<'a> VerifierTask<'a> {
    fn get_claims(self, batch: &ClaimBatch) -> Vec<&'a Candidate> {
        batch.claims.iter().map(|&index| &self.candidates[index]).collect()
    }

    fn build_request(self, batch: &ClaimBatch) -> ModelRequest {
        let claims = self.get_claims(batch);
        let mut request =
            prompts::verifier::build_request(self.input, &claims, &batch.shown, &batch.context);
        external::output::prepend_outputs(self.input, &mut request, self.tool_output);
        request
    }

    fn verify_batch(self, batch: ClaimBatch, token_budget: u64) -> BoxFuture<'a, BatchResult> {
        Box::pin(async move {
            let (mut verdicts, mut outcome) = BatchResult::default();
            let mut conversation =
                Conversation::new(self.input, self.models, ModelRole::Verifier, token_budget);
            let request = self.build_request(&batch);
            let instructions = request.system.clone();
            let read = |reply: &ModelReply| {
                read_verdicts(reply, &instructions, &batch.claims, &mut verdicts)
            };
            let answer = conversation.run_to_completion(request, read).await;
            outcome.add_conversation_usage(conversation);
            let shown = lesson_selection::select_for_claims(self.input, &self.get_claims(&batch));
            outcome.lessons.extend(shown.iter().map(|lesson| lesson.id.clone()));
            self.reject_fabricated_evidence(&batch, &mut verdicts);
            let Err(failure) = answer else { return (verdicts, outcome) };
            let may_split = matches!(failure, ModelFailure::TooLong(_));
            let smaller = if may_split {
                batch.split_in_half(self.input, self.candidates)
            } else {
                Vec::new()
            };
            if smaller.is_empty() {
                let unjudged = batch.claims.iter().filter(|index| !verdicts.contains_key(index));
                let paths =
                    unjudged.map(|&index| self.candidates[index].finding.path.clone()).collect();
                outcome.record_failure(self.input, ModelRole::Verifier, paths, failure);
            }
            for (more, cost) in
                join_all(smaller.into_iter().map(|half| self.verify_batch(half, 0))).await
            {
                verdicts.extend(more);
                outcome.merge_draft(cost);
            }
            (verdicts, outcome)
        })
    }

    fn reject_fabricated_evidence(
        self,
        batch: &ClaimBatch,
        verdicts: &mut BTreeMap<usize, VerifierVerdict>,
    ) {
        let context = batch.context.iter().map(|snippet| &snippet.path);
        let shown: BTreeSet<&String> =
            batch.shown.iter().map(|(path, _)| path).chain(context).collect();
        let is_real = |(path, quote): &(String, String)| match path.as_str() {
            "" => shown.iter().any(|path| contains_quote(self.input, path, quote)),
            path => contains_quote(self.input, path, quote),
        };
        for verdict in verdicts.values_mut().filter(|it| !it.evidence.iter().all(is_real)) {
            verdict.ruling = VerdictKind::Uncertain;
            verdict.reason =
                ReviewMessages(self.input.locale()).describe_fabricated_evidence().to_owned();
        }
    }
}

fn read_verdicts(
    reply: &ModelReply,
    instructions: &str,
    claims: &[usize],
    verdicts: &mut BTreeMap<usize, VerifierVerdict>,
) -> ReplyStatus {
    let candidate = |id: usize| claims.get(id.checked_sub(1)?).copied();
    let given = reply::parse_verdicts(&reply.text).into_iter();
    for mut verdict in
        given.filter(|verdict| !reply::is_copied_from_prompt(&verdict.reason, instructions))
    {
        verdict.duplicate_of = verdict.duplicate_of.map(|id| id.and_then(candidate));
        if let Some(index) = candidate(verdict.id) {
            verdicts.entry(index).or_insert(verdict);
        }
    }
    let missing = (1..).zip(claims).filter(|(_, index)| !verdicts.contains_key(index));
    let missing: Vec<String> = missing.map(|(id, _): (u32, _)| id.to_string()).collect();
    if missing.is_empty() {
        return ReplyStatus::Complete;
    }
    ReplyStatus::Incomplete(format!(
        "No verdict could be read for these ids: {}. Answer with only the JSON object: {{\"verdicts\": […]}}",
        missing.join(", ")
    ))
}

fn apply_verdict(input: &ReviewInput, candidate: &mut Candidate, verdict: &VerifierVerdict) {
    let is_confirmed = verdict.ruling == VerdictKind::Confirmed;
    candidate.standing = match verdict.ruling {
        VerdictKind::Confirmed => VerificationStatus::Confirmed,
        VerdictKind::Refuted => VerificationStatus::Withheld(WithheldReason::Refuted),
        VerdictKind::Uncertain => VerificationStatus::Withheld(WithheldReason::Uncertain),
    };
    candidate.distinct = verdict.duplicate_of == Some(None);
    if let Some(severity) = verdict.severity.filter(|_| is_confirmed) {
        candidate.update_severity(severity);
    }
    let finding = &mut candidate.finding;
    finding.verification =
        Some(input.reader.mask_text(&verdict.reason)).filter(|reason| !reason.is_empty());
    finding.suggestion.take_if(|_| !is_confirmed || !verdict.suggestion_ok);
}

/// Withholds `duplicate` only if the original is confirmed and can be raised to its severity.
fn merge_duplicate(
    candidates: &mut [Candidate],
    duplicate: usize,
    named: usize,
    verdicts: &BTreeMap<usize, VerifierVerdict>,
) {
    let next = |index: &usize| verdicts.get(index)?.duplicate_of.flatten();
    let mut chain = std::iter::successors(Some(named), next).take(verdicts.len());
    let is_confirmed_index =
        |&index: &usize| candidates[index].standing == VerificationStatus::Confirmed;
    let Some(original) = chain.find(is_confirmed_index).filter(|&original| original != duplicate)
    else {
        return;
    };
    if is_confirmed_index(&duplicate) {
        let worst =
            candidates[duplicate].finding.severity.max(candidates[original].finding.severity);
        candidates[original].update_severity(worst);
        if candidates[original].finding.severity < worst {
            return;
        }
    } else if candidates[duplicate].standing
        == VerificationStatus::Withheld(WithheldReason::Uncertain)
        && candidates[duplicate].finding.severity > candidates[original].finding.severity
    {
        return;
    }
    candidates[duplicate].standing = VerificationStatus::Withheld(WithheldReason::Duplicate);
}
