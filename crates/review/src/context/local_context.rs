//! Snippet candidates that need no search: the enclosing code, cited locations and changed prose.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use firstpass_syntax::{Symbol, SymbolKind};
use firstpass_types::{Side, Span};

use super::affinity::get_path_weight;
use super::symbol_lookup::is_comment;
use super::terms::is_assigned;
use super::{ContextRequest, FileFocus, SnippetCandidate};
use crate::input::FileKind;
use crate::input::ReviewInput;
use crate::input::reader::Document;
use crate::plan::InclusionReason;
use crate::text::list_positioned_lines;
use crate::text::split_words;

const CHUNK_LINES: u32 = 14;
const MAX_CITED_LINES: u32 = 80;
const MAX_PROSE_FILES: usize = 10;

pub fn collect_candidates(input: &ReviewInput, focus: &ContextRequest) -> Vec<SnippetCandidate> {
    let cited = focus.cited.iter().map(|(path, span)| {
        let span = Span::new(span.first, span.last.min(span.first.saturating_add(MAX_CITED_LINES)));
        SnippetCandidate::new(path, span.widen_range(3, 3), InclusionReason::Cited, 2.0)
    });
    let mut candidates: Vec<SnippetCandidate> = cited.chain(list_changed_prose(input)).collect();
    for file_focus in &focus.files {
        let Some(document) = input.get_document(Side::New, &file_focus.path) else { continue };
        let importance = get_path_weight(&file_focus.path);
        let around = find_enclosing_code(&document, file_focus)
            .into_iter()
            .chain(find_used_imports(&document, file_focus))
            .chain(list_remaining_code(&document, file_focus));
        candidates.extend(around.map(|candidate| SnippetCandidate {
            relevance: candidate.relevance * importance,
            ..candidate
        }));
    }
    candidates
}

fn split_into_chunks(span: Span) -> impl Iterator<Item = Span> {
    span.lines()
        .step_by(CHUNK_LINES as usize)
        .map(move |first| Span::new(first, span.last.min(first + CHUNK_LINES - 1)))
}

/// The distance in lines from `span` to the nearest of `positions`.
fn compute_distance(positions: &BTreeSet<u32>, span: Span) -> f32 {
    let around = positions
        .range(..span.first)
        .next_back()
        .into_iter()
        .chain(positions.range(span.first..).next());
    around.map(|&position| span.distance_to(position)).min().unwrap_or(u32::MAX) as f32
}

fn find_enclosing_code(document: &Document, file_focus: &FileFocus) -> Vec<SnippetCandidate> {
    let outline = document.outline();
    let positions = file_focus.list_code_positions(document);
    let mut candidates = Vec::new();
    let mut seen = HashSet::new();
    for &position in &positions {
        let functions = outline
            .iter_enclosing_symbols(position)
            .filter(|symbol| symbol.kind == SymbolKind::Function);
        let functions: Vec<&Symbol> = functions.collect();
        let enclosing_symbols = if functions.is_empty() {
            outline.iter_enclosing_symbols(position).take(1).collect()
        } else {
            functions
        };
        for (depth, symbol) in enclosing_symbols
            .into_iter()
            .enumerate()
            .filter(|(_, symbol)| seen.insert(Span::from(*symbol)))
        {
            let whole = Span::from(symbol);
            let reason = InclusionReason::Encloses(outline.format_qualified_name(symbol));
            let (peak, decay_lines) = match symbol.kind {
                SymbolKind::Function if depth == 0 && whole.line_count() <= 70 => (1.3, 70.0),
                SymbolKind::Function if depth == 0 => (1.1, 22.0),
                SymbolKind::Function => (0.7, 30.0),
                _ if whole.line_count() <= 60 => (0.9, 50.0),
                _ => (0.3, 20.0),
            };
            for chunk in split_into_chunks(whole) {
                let relevance = peak / (1.0 + compute_distance(&positions, chunk) / decay_lines);
                candidates.push(SnippetCandidate::new(
                    &file_focus.path,
                    chunk,
                    reason.clone(),
                    relevance,
                ));
            }
            if symbol.kind == SymbolKind::Function && whole.line_count() > 70 {
                let flows = find_variable_uses(document, file_focus, whole);
                candidates.extend(flows.map(|(span, relevance)| {
                    SnippetCandidate::new(&file_focus.path, span, reason.clone(), relevance)
                }));
            }
            candidates.push(SnippetCandidate::new(
                &file_focus.path,
                Span::from_line(symbol.name_line).widen_range(0, 4).clamp_to(whole),
                reason,
                peak,
            ));
        }
    }
    let beside = Span::group_consecutive_lines(positions.iter().copied())
        .into_iter()
        .map(|run| run.widen_range(6, 6).clamp_to(document.full_span()));
    candidates.extend(
        beside.map(|span| {
            SnippetCandidate::new(&file_focus.path, span, InclusionReason::Nearby, 0.3)
        }),
    );
    candidates
}

/// The spans of `function` that use the variables of its changed lines. Rarer variables score
/// higher.
fn find_variable_uses(
    document: &Document,
    file_focus: &FileFocus,
    function: Span,
) -> impl Iterator<Item = (Span, f32)> {
    let added =
        file_focus.lines.range(function.lines()).filter_map(|&line| document.get_line(line));
    let removed = file_focus
        .removed
        .iter()
        .filter(|(at, _)| function.contains(*at))
        .map(|(_, line)| line.text.as_str());
    let changed = added.chain(removed).filter(|line| !is_comment(line));
    let mut positions: BTreeMap<&str, Vec<u32>> = changed
        .flat_map(split_words)
        .filter(|word| word.len() > 1)
        .map(|word| (word, Vec::new()))
        .collect();
    let others = document
        .lines(function)
        .filter(|(line, text)| !file_focus.shown.contains(line) && !is_comment(text));
    let mut assigned = HashSet::new();
    for (line, text) in others.chain(
        file_focus
            .lines
            .range(function.lines())
            .filter_map(|&line| Some((line, document.get_line(line)?))),
    ) {
        for word in split_words(text) {
            let Some(lines) = positions.get_mut(word) else { continue };
            lines.extend(Some(line).filter(|line| !file_focus.shown.contains(line)));
            if is_assigned(text, word) {
                assigned.insert(word);
            }
        }
    }
    let found = positions.into_iter().flat_map(|(word, lines)| {
        let peak = if assigned.contains(word) { 1.0 } else { 0.5 };
        let relevance = peak / (1.0 + lines.len().saturating_sub(1) as f32 / 5.0);
        lines.into_iter().take(12).map(move |line| {
            (Span::from_line(line).widen_range(3, 5).clamp_to(function), relevance)
        })
    });
    found.collect::<Vec<_>>().into_iter()
}

/// The imports of the names that the changed lines use.
fn find_used_imports(document: &Document, file_focus: &FileFocus) -> Vec<SnippetCandidate> {
    let used: HashSet<&str> = file_focus
        .lines
        .iter()
        .filter_map(|&line| document.get_line(line))
        .flat_map(split_words)
        .collect();
    let imports = document.outline().imports.iter().filter_map(|import| {
        let mut names =
            import.names.iter().map(String::as_str).chain(split_words(&import.module).last());
        let name = names.find(|name| used.contains(name))?;
        Some(SnippetCandidate::new(
            &file_focus.path,
            Span::from_line(import.line),
            InclusionReason::Defines(name.to_owned()),
            0.4,
        ))
    });
    imports.collect()
}

/// The rest of the file, at low relevance. Members of a changed type rank higher, since they share
/// its state.
fn list_remaining_code(document: &Document, file_focus: &FileFocus) -> Vec<SnippetCandidate> {
    let positions = file_focus.list_positions();
    let outline = document.outline();
    let owners: HashSet<&String> = positions
        .iter()
        .flat_map(|&line| outline.iter_enclosing_symbols(line))
        .filter_map(|symbol| symbol.owner.as_ref())
        .collect();
    let functions = outline.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let members = functions.flat_map(|symbol| {
        let peak = if symbol.owner.as_ref().is_some_and(|owner| owners.contains(owner)) {
            0.2
        } else {
            0.14
        };
        split_into_chunks(Span::new(symbol.name_line, symbol.end_line))
            .map(move |chunk| (chunk, peak))
    });
    let unparsed_chunks = split_into_chunks(document.full_span())
        .filter(|_| outline.symbols.is_empty())
        .map(|chunk| (chunk, 0.14));
    let candidate = |(span, peak)| {
        SnippetCandidate::new(
            &file_focus.path,
            span,
            InclusionReason::Nearby,
            peak / (1.0 + compute_distance(&positions, span) / 300.0),
        )
    };
    members.chain(unparsed_chunks).map(candidate).collect()
}

fn list_changed_prose(input: &ReviewInput) -> impl Iterator<Item = SnippetCandidate> {
    let prose = input
        .change
        .files
        .iter()
        .zip(&input.kinds)
        .filter(|(_, kind)| **kind == Some(FileKind::Prose));
    prose.take(MAX_PROSE_FILES).flat_map(|(file, _)| {
        let changed = list_positioned_lines(file)
            .filter(|(_, line)| line.is_changed())
            .map(|(position, _)| position);
        let spans = Span::group_consecutive_lines(changed)
            .into_iter()
            .flat_map(|run| split_into_chunks(run.widen_range(1, 1)));
        spans.zip(0u16..20).map(|(span, rank)| {
            SnippetCandidate::new(
                &file.path,
                span,
                InclusionReason::ChangedProse,
                0.8 / (1.0 + f32::from(rank) / 2.0),
            )
        })
    })
}
