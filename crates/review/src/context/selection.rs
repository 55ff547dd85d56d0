//! Selects the most relevant snippet candidates that fit the token budget.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use firstpass_syntax::SymbolKind;
use firstpass_types::{Side, Span};

use super::{ContextRequest, SnippetCandidate};
use crate::input::ReviewInput;
use crate::plan::unit::MAX_CONTEXT_LINE_BYTES;
use crate::plan::unit::estimate_line_tokens;
use crate::plan::{InclusionReason, Snippet};
use crate::text::list_positioned_lines;

/// A longer candidate is split into chunks, so that its start can fit when the whole does not.
const MAX_CHUNK_LINES: u32 = 40;
/// The weight of overlapping candidates' relevance in a candidate's score.
const OVERLAP_WEIGHT: f32 = 0.35;
/// Only candidates with at least this relevance may use a large unit's extra budget.
const HIGH_RELEVANCE: f32 = 0.3;
/// Candidates below this relevance are dropped even if budget remains.
const MIN_RELEVANCE: f32 = 0.08;
const FULL_VALUE_LINES: f32 = 60.0;
const HEADING_TOKENS: u32 = 25;

pub fn select_snippets(
    input: &ReviewInput,
    focus: &ContextRequest,
    candidates: Vec<SnippetCandidate>,
    budget: u32,
) -> Vec<Snippet> {
    let mut shown: HashMap<String, BTreeSet<u32>> = focus
        .files
        .iter()
        .map(|file_focus| (file_focus.path.clone(), file_focus.shown.clone()))
        .collect();
    let (mut chosen, mut spent) = (Vec::new(), 0);
    for SnippetCandidate { snippet, relevance } in rank_candidates(candidates) {
        let limit = if relevance < HIGH_RELEVANCE {
            budget.min(input.settings.review.related_tokens)
        } else {
            budget
        };
        if spent + HEADING_TOKENS * 4 >= limit || relevance < MIN_RELEVANCE {
            break;
        }
        let known = shown.get(&snippet.path);
        let mut lines = list_line_costs(input, &snippet);
        lines.retain(|(line, _)| known.is_none_or(|known| !known.contains(line)));
        let heading =
            if known.is_none() { HEADING_TOKENS + estimate_line_tokens(&snippet.path) } else { 1 };
        let cost = heading + lines.iter().map(|(_, cost)| cost).sum::<u32>();
        if lines.is_empty() || spent + cost > limit {
            continue;
        }
        spent += cost;
        let lines: BTreeSet<u32> = lines.into_iter().map(|(line, _)| line).collect();
        chosen.extend(
            Span::group_consecutive_lines(lines.iter().copied())
                .into_iter()
                .map(|span| Snippet { span, ..snippet.clone() }),
        );
        shown.entry(snippet.path).or_default().extend(lines);
    }
    chosen
}

/// Sorts by relevance, with a bonus for lines that several candidates cover.
fn rank_candidates(candidates: Vec<SnippetCandidate>) -> Vec<SnippetCandidate> {
    let mut by_path: BTreeMap<String, Vec<SnippetCandidate>> = BTreeMap::new();
    for candidate in candidates {
        by_path.entry(candidate.snippet.path.clone()).or_default().push(candidate);
    }
    let mut chunks = Vec::new();
    for candidates in by_path.into_values() {
        let get_contribution = |candidate: &SnippetCandidate| {
            if matches!(
                candidate.snippet.why,
                InclusionReason::Encloses(_) | InclusionReason::Nearby
            ) {
                0.0
            } else {
                candidate.relevance
            }
        };
        let mut relevance_by_line: HashMap<u32, f32> = HashMap::new();
        for (candidate, line) in candidates
            .iter()
            .flat_map(|candidate| candidate.snippet.span.lines().map(move |line| (candidate, line)))
        {
            *relevance_by_line.entry(line).or_default() += get_contribution(candidate);
        }
        for candidate in &candidates {
            let whole = candidate.snippet.span;
            let length = whole.line_count().div_ceil(whole.line_count().div_ceil(MAX_CHUNK_LINES));
            for (index, first) in whole.lines().step_by(length as usize).enumerate() {
                let span = Span::new(first, whole.last.min(first.saturating_add(length - 1)));
                let mean = span.lines().map(|line| relevance_by_line[&line]).sum::<f32>()
                    / span.line_count() as f32;
                let overlap_bonus = (OVERLAP_WEIGHT * (mean - get_contribution(candidate)))
                    .min(candidate.relevance);
                // Prefer short candidates to long ones of equal relevance.
                let length_factor = (16.0 / span.line_count().max(8) as f32).powf(0.2);
                let relevance = (candidate.relevance / (1.0 + index as f32 * 0.08) + overlap_bonus)
                    * length_factor;
                chunks.push(SnippetCandidate {
                    snippet: Snippet { span, ..candidate.snippet.clone() },
                    relevance,
                });
            }
        }
    }
    let by_relevance = |one: &SnippetCandidate, other: &SnippetCandidate| {
        other.relevance.total_cmp(&one.relevance)
    };
    chunks.sort_by(by_relevance);
    // Discount each further chunk with the same path and reason, so that one long function cannot
    // use the whole budget.
    let mut covered: HashMap<(String, InclusionReason), BTreeSet<u32>> = HashMap::new();
    for SnippetCandidate { snippet, relevance } in &mut chunks {
        let reason = if matches!(snippet.why, InclusionReason::Resembles(_)) {
            InclusionReason::Resembles(String::new())
        } else {
            snippet.why.clone()
        };
        let lines = covered.entry((snippet.path.clone(), reason)).or_default();
        *relevance /= 1.0 + (lines.len() as f32 - FULL_VALUE_LINES).max(0.0) / 130.0;
        lines.extend(snippet.span.lines());
    }
    chunks.sort_by(by_relevance);
    chunks
}

/// The line number and token cost of each line of `snippet`, and of the declaration line of its
/// enclosing symbol.
fn list_line_costs(input: &ReviewInput, snippet: &Snippet) -> Vec<(u32, u32)> {
    let cost = |text: &str| {
        estimate_line_tokens(&text[..text.floor_char_boundary(MAX_CONTEXT_LINE_BYTES)])
    };
    if snippet.why == InclusionReason::ChangedProse {
        let rows = input.get_file(&snippet.path).into_iter().flat_map(list_positioned_lines);
        return rows
            .filter(|(at, _)| snippet.span.contains(*at))
            .map(|(at, line)| (at, estimate_line_tokens(&line.text)))
            .collect();
    }
    let Some(document) = input.get_document(Side::New, &snippet.path) else { return Vec::new() };
    let holder = document
        .outline()
        .iter_enclosing_symbols(snippet.span.first)
        .find(|symbol| symbol.kind != SymbolKind::Module);
    let head = holder
        .map(|symbol| symbol.name_line)
        .filter(|&line| line < snippet.span.first)
        .map(Span::from_line);
    head.into_iter()
        .chain([snippet.span])
        .flat_map(|span| document.lines(span))
        .map(|(at, text)| (at, cost(text)))
        .collect()
}
