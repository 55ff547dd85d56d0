//! Groups claims for the verifier and gathers the code that each group is judged against.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_change::LineKind;
use firstpass_syntax::SymbolKind;
use firstpass_types::{Side, Span};

use crate::candidate::Candidate;
use crate::context::{self, ContextRequest};
use crate::input::ReviewInput;
use crate::plan::budget;
use crate::plan::unit::estimate_line_tokens;
use crate::plan::{InclusionReason, Snippet};
use crate::text::list_positioned_lines;
use crate::text::split_words;

const MAX_CLAIMS: usize = 8;
/// How much of a hunk on either side of a claim is always shown.
const CONTEXT_LINES: u32 = 25;
/// A change within this size is shown in full, since one hunk often refutes a claim about another.
const SMALL_CHANGE_TOKENS: u32 = 1_800;
/// The estimated tokens of a claim and its hunk. It only limits batches in a small window.
const CLAIM_TOKENS: u32 = 2_000;
const MAX_FUNCTION_TOKENS: u32 = 6_000;

#[derive(Clone)]
pub struct ClaimBatch {
    /// Indices into the draft's candidates.
    pub claims: Vec<usize>,
    pub shown: Vec<(String, Span)>,
    pub context: Vec<Snippet>,
}

impl ClaimBatch {
    /// Smaller batches to retry after a context overflow; empty if this one cannot be reduced.
    pub fn split_in_half(&self, input: &ReviewInput, candidates: &[Candidate]) -> Vec<Self> {
        let (guidelines, related): (Vec<&Snippet>, Vec<&Snippet>) =
            self.context.iter().partition(|snippet| snippet.why == InclusionReason::Guideline);
        if self.claims.len() == 1 && related.is_empty() && self.shown.len() == 1 {
            return Vec::new();
        }
        let halves = self.claims.chunks(self.claims.len().div_ceil(2));
        let half = |claims: &[usize]| Self {
            claims: claims.to_vec(),
            shown: claims
                .iter()
                .map(|&index| select_nearby_lines(input, &candidates[index], CONTEXT_LINES / 2))
                .collect(),
            context: guidelines
                .iter()
                .chain(&related[..related.len() / 3])
                .copied()
                .cloned()
                .collect(),
        };
        halves.map(half).collect()
    }
}

/// Claims about one file stay together, so that the verifier can tell which are the same defect.
pub fn build_batches(
    input: &ReviewInput,
    candidates: &[Candidate],
    mut open: Vec<usize>,
) -> Vec<ClaimBatch> {
    let settings = &input.settings;
    let window =
        budget::get_prompt_token_limit(settings.verifier.as_ref().or(settings.model.as_ref()));
    let per_batch = ((window / 2 / CLAIM_TOKENS) as usize).clamp(1, MAX_CLAIMS);
    let grouping_locations: BTreeMap<usize, _> = open
        .iter()
        .map(|&index| (index, get_grouping_location(candidates, &open, index)))
        .collect();
    let path = |index: usize| grouping_locations[&index].0;
    open.sort_by_key(|index| grouping_locations[index]);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for file_claims in open
        .chunk_by(|&one, &next| path(one) == path(next))
        .flat_map(|claims| claims.chunks(per_batch))
    {
        match groups.last_mut().filter(|group| group.len() + file_claims.len() <= per_batch) {
            Some(group) => group.extend(file_claims),
            None => groups.push(file_claims.to_vec()),
        }
    }
    let small_change = select_small_change(input, window / 8);
    let (mut batches, mut focuses) = (Vec::new(), Vec::new());
    for claims in groups {
        let batch_claims: Vec<&Candidate> =
            claims.iter().map(|&index| &candidates[index]).collect();
        let mut shown: Vec<_> = batch_claims
            .iter()
            .map(|claim| select_nearby_lines(input, claim, CONTEXT_LINES))
            .collect();
        let max_tokens = (window / 5 / claims.len() as u32).min(MAX_FUNCTION_TOKENS);
        shown.extend(
            batch_claims.iter().flat_map(|claim| select_function_lines(input, claim, max_tokens)),
        );
        shown.extend(small_change.iter().cloned());
        let requested_tokens =
            (settings.review.related_tokens / 4).saturating_mul(claims.len() as u32 + 1);
        focuses.push(build_context_request(
            input,
            &batch_claims,
            &shown,
            requested_tokens.min(window / 5),
        ));
        batches.push(ClaimBatch { claims, shown, context: Vec::new() });
    }
    for (batch, context) in batches.iter_mut().zip(context::gather_context(input, &focuses)) {
        batch.context = context;
    }
    batches
}

/// The location that a claim is grouped by: its own, or that of an earlier claim if either cites
/// the other. Two units may report the same defect at different locations.
fn get_grouping_location<'a>(
    candidates: &'a [Candidate],
    open: &[usize],
    index: usize,
) -> (&'a str, Span) {
    let cites = |one: &Candidate, other: &Candidate| {
        one.see
            .iter()
            .any(|(path, span)| *path == other.finding.path && span.overlaps(other.span()))
    };
    let own = &candidates[index];
    let mut earlier =
        open.iter().take_while(|&&other| other != index).map(|&other| &candidates[other]);
    let host = earlier.find(|other| cites(own, other) || cites(other, own)).unwrap_or(own);
    (&host.finding.path, host.span())
}

/// The new-side span of `claim`. Removed lines map to the position of their removal.
fn get_new_side_span(input: &ReviewInput, claim: &Candidate) -> Span {
    let finding = &claim.finding;
    let rows = input
        .get_file(&finding.path)
        .filter(|_| finding.side == Side::Old)
        .into_iter()
        .flat_map(list_positioned_lines);
    let positions: Vec<u32> = rows
        .filter(|(_, line)| line.old.is_some_and(|it| claim.span().contains(it)))
        .map(|it| it.0)
        .collect();
    match (positions.first(), positions.last()) {
        (Some(&first), Some(&last)) => Span { first, last },
        _ => claim.span(),
    }
}

fn select_nearby_lines(
    input: &ReviewInput,
    claim: &Candidate,
    context_lines: u32,
) -> (String, Span) {
    let own = get_new_side_span(input, claim);
    let positions = input
        .get_file(&claim.finding.path)
        .into_iter()
        .flat_map(list_positioned_lines)
        .map(|(position, _)| position);
    let hunks = Span::group_consecutive_lines(positions)
        .into_iter()
        .filter(|hunk| hunk.overlaps(own.widen_range(3, 3)));
    let joined = hunks.fold(own.widen_range(3, 3), |all, hunk| {
        Span::new(all.first.min(hunk.first), all.last.max(hunk.last))
    });
    (claim.finding.path.clone(), joined.clamp_to(own.widen_range(context_lines, context_lines)))
}

/// The function that encloses `claim`. Of one over `max_tokens`, only its first and last lines, so
/// that the listing marks whatever the context does not add between them as left out.
fn select_function_lines(
    input: &ReviewInput,
    claim: &Candidate,
    max_tokens: u32,
) -> Vec<(String, Span)> {
    let path = &claim.finding.path;
    let Some(document) = input.get_document(Side::New, path) else { return Vec::new() };
    let mut symbols =
        document.outline().iter_enclosing_symbols(get_new_side_span(input, claim).first);
    let Some(function) = symbols.find(|symbol| symbol.kind == SymbolKind::Function).map(Span::from)
    else {
        return Vec::new();
    };
    let tokens: u32 = document.lines(function).map(|(_, line)| estimate_line_tokens(line)).sum();
    if tokens <= max_tokens {
        vec![(path.clone(), function)]
    } else {
        [function.first, function.last].map(|line| (path.clone(), Span::from_line(line))).into()
    }
}

/// The hunks of every file that is not a test or exempt; empty if they exceed the token limit.
fn select_small_change(input: &ReviewInput, token_limit: u32) -> Vec<(String, Span)> {
    let is_eligible = |kind: &Option<crate::input::FileKind>| {
        kind.is_some_and(|it| it.is_sent_to_model() && it != crate::input::FileKind::Test)
    };
    let files = || {
        input
            .change
            .files
            .iter()
            .zip(&input.kinds)
            .filter(|(_, kind)| is_eligible(kind))
            .map(|it| it.0)
    };
    let tokens: u64 = files()
        .flat_map(|file| file.lines())
        .map(|line| u64::from(estimate_line_tokens(&line.text)))
        .sum();
    if tokens > SMALL_CHANGE_TOKENS.min(token_limit).into() {
        return Vec::new();
    }
    let hunks = |file| {
        Span::group_consecutive_lines(list_positioned_lines(file).map(|(position, _)| position))
    };
    files().flat_map(|file| hunks(file).into_iter().map(|span| (file.path.clone(), span))).collect()
}

fn build_context_request(
    input: &ReviewInput,
    claims: &[&Candidate],
    shown: &[(String, Span)],
    budget: u32,
) -> ContextRequest {
    let mut focus = ContextRequest { budget, ..ContextRequest::default() };
    for claim in claims {
        let (finding, claim_span) = (&claim.finding, get_new_side_span(input, claim));
        let file_focus = focus.get_or_insert_file(&finding.path);
        if finding.side == Side::New {
            file_focus.lines.extend(claim_span.lines());
        }
        let rows = input.get_file(&finding.path).into_iter().flat_map(list_positioned_lines);
        let removed = rows.filter(|(at, line)| {
            line.kind == LineKind::Removed && claim_span.widen_range(1, 1).contains(*at)
        });
        file_focus.removed.extend(removed.map(|(at, line)| (at, line.clone())));
        focus.cited.extend(claim.see.iter().cloned());
        let in_backticks = finding.explanation.split('`').skip(1).step_by(2).flat_map(split_words);
        focus.mentioned.extend(in_backticks.map(str::to_owned).collect::<BTreeSet<_>>());
    }
    for (path, span) in shown {
        focus.get_or_insert_file(path).shown.extend(span.lines());
    }
    focus
}
