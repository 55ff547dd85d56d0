//! Looks up the definitions and other uses of terms.

use std::collections::{BTreeMap, HashMap, HashSet};

use firstpass_syntax::{Symbol, SymbolKind};
use firstpass_types::{Side, Span};

use super::affinity::AffinityIndex;
use super::terms::{Term, TermRole, is_assigned};
use super::word_index::WordIndex;
use super::{ContextRequest, SnippetCandidate};
use crate::input::ReviewInput;
use crate::input::reader::Document;
use crate::plan::InclusionReason;
use crate::text::split_words;

const FILES_PER_DEFINITION: usize = 5;
const FILES_PER_USE: usize = 8;
/// Parsing is the slowest step, so the bytes parsed are limited in proportion to the token budget.
const PARSED_BYTES_PER_TOKEN: u32 = 60;
const MAX_PARSED_BYTES: u32 = 600_000;
const MIN_RELEVANCE: f32 = 0.06;
/// A function up to this long is shown whole for a use in it.
const MAX_WHOLE_FUNCTION_LINES: u32 = 24;

/// A file to open for one term, and how relevant a definition or a use found there would be.
pub struct FileLookup<'a> {
    pub path: &'a str,
    file: u32,
    term: &'a Term,
    definition: f32,
    uses: f32,
}

/// Ranks files before parsing any, and keeps the best lookups within the parsing limit.
pub fn select_lookups<'a>(
    input: &'a ReviewInput,
    word_index: &'a WordIndex,
    focus: &'a ContextRequest,
    terms: &'a [Term],
) -> Vec<FileLookup<'a>> {
    let affinity = AffinityIndex::new(input, word_index, focus);
    let mut lookups: Vec<FileLookup> =
        terms.iter().flat_map(|term| list_term_lookups(word_index, &affinity, term)).collect();
    let mut scores_by_file: BTreeMap<u32, (f32, f32)> = BTreeMap::new();
    for lookup in &lookups {
        let (best, sum) = scores_by_file.entry(lookup.file).or_default();
        *best = best.max(lookup.definition.max(lookup.uses));
        *sum += lookup.definition.max(lookup.uses);
    }
    let mut files: Vec<_> =
        scores_by_file.into_iter().map(|(file, (best, sum))| (file, best + sum / 8.0)).collect();
    files.sort_by(|one, other| other.1.total_cmp(&one.1));
    let mut remaining = focus.budget.saturating_mul(PARSED_BYTES_PER_TOKEN).min(MAX_PARSED_BYTES);
    let affordable = files.into_iter().map(|(file, _)| file).filter(|&file| {
        let cost = if input.get_file(word_index.get_path(file)).is_some() {
            0
        } else {
            word_index.get_byte_count(file)
        };
        remaining.checked_sub(cost).map(|rest| remaining = rest).is_some()
    });
    let affordable: HashSet<u32> = affordable.collect();
    lookups.retain(|lookup| affordable.contains(&lookup.file));
    lookups
}

fn list_term_lookups<'a>(
    word_index: &'a WordIndex,
    affinity: &AffinityIndex,
    term: &'a Term,
) -> Vec<FileLookup<'a>> {
    let occurrences = word_index.get_occurrences(&term.word);
    let definers = occurrences.iter().filter(|occurrence| occurrence.defines).count();
    let is_origin = |file| word_index.get_path(file) == term.origin;
    let defined_at_origin =
        occurrences.iter().any(|occurrence| occurrence.defines && is_origin(occurrence.file));
    // Discount a word that occurs in many files.
    let weighted_file_count: f32 =
        occurrences.iter().map(|occurrence| word_index.get_weight(occurrence.file)).take(400).sum();
    let is_exact = term.role == TermRole::Changed && definers <= 2;
    let rarity = 1.0 / (1.0 + (weighted_file_count / if is_exact { 60.0 } else { 12.0 }).ln_1p());
    let term_affinity = affinity.for_term(term);
    let mut lookups: Vec<FileLookup> = (occurrences.iter())
        .map(|occurrence| {
            let is_origin_file = is_origin(occurrence.file);
            let affinity = term_affinity.score_file(occurrence.file, definers > 2);
            let likelihood = match (occurrence.defines, term.role) {
                _ if is_origin_file => 1.0,
                (true, TermRole::Used) if defined_at_origin && affinity < 0.85 => 0.35,
                (true, _) if affinity > 0.8 => 1.0,
                (true, _) => 1.0 / (1.0 + definers as f32 / 16.0),
                (false, _) if definers == 0 && occurrences.len() <= 8 => 0.6,
                (false, _) => 0.0,
            };
            let use_probability =
                if occurrence.count > u16::from(occurrence.defines) { 1.0 } else { 0.7 };
            let uses = term.uses
                * affinity
                * use_probability
                * if is_origin_file { rarity.max(0.8) } else { rarity };
            let definition = term.definition * affinity * likelihood;
            FileLookup {
                path: word_index.get_path(occurrence.file),
                file: occurrence.file,
                term,
                definition,
                uses,
            }
        })
        .filter(|lookup| lookup.definition.max(lookup.uses) >= MIN_RELEVANCE)
        .collect();
    lookups.sort_by(|one, other| other.definition.total_cmp(&one.definition));
    lookups.iter_mut().skip(FILES_PER_DEFINITION).for_each(|lookup| lookup.definition = 0.0);
    lookups.sort_by(|one, other| other.uses.total_cmp(&one.uses));
    lookups.iter_mut().skip(FILES_PER_USE).for_each(|lookup| lookup.uses = 0.0);
    lookups.retain(|lookup| lookup.definition.max(lookup.uses) >= MIN_RELEVANCE);
    lookups
}

pub fn collect_candidates(
    input: &ReviewInput,
    focus: &ContextRequest,
    lookups: &[FileLookup],
) -> Vec<SnippetCandidate> {
    let mut candidates = Vec::new();
    let mut uses_so_far: HashMap<&str, f32> = HashMap::new();
    for lookup in lookups {
        let Some(document) = input.reader.get_document(Side::New, lookup.path) else { continue };
        if lookup.definition >= MIN_RELEVANCE {
            candidates.extend(find_definitions(&document, focus, lookup));
        }
        if lookup.uses >= MIN_RELEVANCE {
            // Discount each further file that uses the same term.
            let earlier = uses_so_far.entry(&lookup.term.word).or_default();
            let spans = find_uses(&document, focus, lookup.term);
            let use_count_penalty = 1.0 + spans.len().saturating_sub(1) as f32 * 0.07;
            for (rank, (span, interest)) in spans.into_iter().take(6).enumerate() {
                let word = lookup.term.word.clone();
                let reason = if lookup.term.role == TermRole::Neighbour {
                    InclusionReason::UsesNeighbour(word)
                } else {
                    InclusionReason::Uses(word)
                };
                candidates.push(SnippetCandidate::new(
                    lookup.path,
                    span,
                    reason,
                    lookup.uses * interest / (use_count_penalty + *earlier + rank as f32 * 0.15),
                ));
            }
            *earlier += if lookup.term.role == TermRole::Changed { 0.12 } else { 0.2 };
        }
    }
    candidates
}

fn find_definitions(
    document: &Document,
    focus: &ContextRequest,
    lookup: &FileLookup,
) -> Vec<SnippetCandidate> {
    let term = lookup.term;
    let symbols = &document.outline().symbols;
    let is_edited = |symbol: &Symbol| {
        focus.get_file(lookup.path).is_some_and(|file_focus| {
            file_focus.lines.range(Span::from(symbol).lines()).next().is_some()
        })
    };
    let named: Vec<&Symbol> =
        symbols.iter().filter(|symbol| symbol.name == term.word && !is_edited(symbol)).collect();
    let owned_as_used = |symbol: &Symbol| symbol.owner.is_some() && symbol.owner == term.qualifier;
    let exact = term.role != TermRole::Changed && named.iter().any(|symbol| owned_as_used(symbol));
    let overloads = 1.0 + named.len().saturating_sub(1) as f32 * 0.15;
    let candidate = |symbol: &&Symbol| {
        let fit = match (exact, owned_as_used(symbol)) {
            (true, true) => 1.0,
            (true, false) => 0.3,
            (false, _) => 1.0 / overloads,
        };
        let body = match (
            symbol.kind == SymbolKind::Function && !symbol.has_body,
            symbol.start_line + 1 < symbol.name_line,
        ) {
            // The documented declaration of a changed function is the contract that it must keep.
            (true, true) if term.role == TermRole::Changed => 2.2,
            (true, true) | (false, _) => 1.0,
            (true, false) => 0.5,
        };
        let (span, kept) = get_definition_span(symbols, symbol);
        let reason = if term.role == TermRole::Changed {
            InclusionReason::Sibling
        } else {
            InclusionReason::Defines
        };
        let length_factor = (25.0 / span.line_count() as f32).powf(0.25).min(1.0);
        SnippetCandidate::new(
            lookup.path,
            span,
            reason(term.word.clone()),
            lookup.definition * fit * body * length_factor * kept,
        )
    };
    named.iter().filter(|symbol| symbol.kind != SymbolKind::Module).take(4).map(candidate).collect()
}

/// The span to show for `symbol`, and a relevance factor that is below 1 for a truncated type.
pub fn get_definition_span(symbols: &[Symbol], symbol: &Symbol) -> (Span, f32) {
    let span = Span::from(symbol);
    match symbol.kind {
        // Include the adjacent constants, which are usually members of the same enumeration.
        SymbolKind::Value
            if span.line_count() <= 8 && symbol.name.starts_with(char::is_uppercase) =>
        {
            let peers = symbols
                .iter()
                .filter(|peer| (peer.kind, peer.parent) == (symbol.kind, symbol.parent));
            let lines = peers.flat_map(|peer| {
                Span::from(peer).widen_range(1, 1).clamp_to(span.widen_range(14, 14)).lines()
            });
            let mut lines: Vec<u32> = lines.collect();
            lines.sort_unstable();
            (
                Span::group_consecutive_lines(lines)
                    .into_iter()
                    .find(|run| run.contains(symbol.name_line))
                    .unwrap_or(span),
                1.0,
            )
        }
        SymbolKind::Type if span.line_count() > 50 => {
            (Span::new(symbol.name_line, symbol.name_line + 20), 0.6)
        }
        _ => (
            Span::new(
                span.first.max(symbol.name_line.saturating_sub(if symbol.has_body {
                    8
                } else {
                    20
                })),
                span.last.min(span.first + 220),
            ),
            1.0,
        ),
    }
}

/// The spans that use `term` and are not in the prompt yet, with their scores, highest first.
fn find_uses(document: &Document, focus: &ContextRequest, term: &Term) -> Vec<(Span, f32)> {
    let outline = document.outline();
    let mut lines: Vec<u32> = if term.role == TermRole::Literal {
        let quoted = ['"', '\''].map(|quote| format!("{quote}{}{quote}", term.word));
        let holding = document
            .lines(document.full_span())
            .filter(|(_, line)| quoted.iter().any(|it| line.contains(it)));
        holding.map(|(number, _)| number).collect()
    } else {
        outline
            .references
            .iter()
            .filter(|reference| reference.name == term.word)
            .map(|it| it.line)
            .collect()
    };
    lines.retain(|&line| {
        !focus.is_line_shown(&document.path, line)
            && outline.imports.iter().all(|it| it.line != line)
    });
    if let Some(positions) = focus.get_file(&document.path).map(super::FileFocus::list_positions) {
        lines.sort_by_cached_key(|&line| positions.iter().map(|place| place.abs_diff(line)).min());
    }
    let mut lines: Vec<_> = lines
        .into_iter()
        .map(|line| (line, score_use(document.get_line(line).unwrap_or_default(), term)))
        .collect();
    lines.sort_by(|one, other| other.1.total_cmp(&one.1));
    let (before, after) = if term.role == TermRole::Changed { (8, 12) } else { (5, 7) };
    let mut spans: Vec<(Span, f32)> = Vec::new();
    for (line, interest) in lines {
        if spans.iter().all(|(span, _)| !span.contains(line)) {
            spans.push((expand_span(document, Span::from_line(line), before, after), interest));
        }
    }
    spans
}

/// Scores a use higher if it reads a variable that the change writes, writes one that the change
/// reads, or has the same receiver.
fn score_use(line: &str, term: &Term) -> f32 {
    if term.role != TermRole::Used {
        return 1.0;
    }
    let access = match (term.is_written, is_assigned(line, &term.word)) {
        (true, false) => 1.15,
        (false, true) => 1.4,
        _ => 0.85,
    };
    let receiver = term.qualifier.as_deref().filter(|name| name.len() > 4);
    access
        * if receiver.is_some_and(|name| split_words(line).any(|word| word == name)) {
            1.2
        } else {
            1.0
        }
}

/// Expands `lines` to the enclosing function if that is short, else by `before` and `after` lines
/// within it.
pub fn expand_span(document: &Document, lines: Span, before: u32, after: u32) -> Span {
    let window = lines.widen_range(before, after).clamp_to(document.full_span());
    let enclosing_spans = document.outline().iter_enclosing_symbols(lines.first);
    let mut enclosing_spans =
        enclosing_spans.map(|symbol| (symbol.kind, Span::new(symbol.name_line, symbol.end_line)));
    let enclosing_span = enclosing_spans
        .find(|(kind, span)| *kind == SymbolKind::Function || span.line_count() > 1)
        .map(|(_, span)| span);
    let span = match enclosing_span.filter(|enclosing_span| {
        enclosing_span.contains(lines.first) && enclosing_span.contains(lines.last)
    }) {
        Some(enclosing_span) if enclosing_span.line_count() <= MAX_WHOLE_FUNCTION_LINES => {
            enclosing_span
        }
        Some(enclosing_span) => window.clamp_to(enclosing_span),
        None => window,
    };
    let is_code = |&line: &u32| {
        lines.contains(line)
            || document
                .get_line(line)
                .is_some_and(|text| !text.trim().is_empty() && !is_comment(text))
    };
    Span::new(
        span.lines().find(is_code).unwrap_or(span.first),
        span.lines().rfind(is_code).unwrap_or(span.last),
    )
}

/// A language-independent heuristic on the line's prefix.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim();
    matches!(line, "*" | "#")
        || ["//", "/*", "* ", "*/", "# "].iter().any(|mark| line.starts_with(mark))
}
