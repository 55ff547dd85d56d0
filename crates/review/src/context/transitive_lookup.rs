//! Expands the best candidates by one step within their files: a definition's dependencies, and a
//! caller's callers.

use std::collections::{BTreeSet, HashSet};

use firstpass_syntax::{ReferenceKind, Symbol, SymbolKind};
use firstpass_types::{Side, Span};

use super::SnippetCandidate;
use super::symbol_lookup::{expand_span, get_definition_span};
use crate::input::ReviewInput;
use crate::input::reader::Document;
use crate::plan::InclusionReason;

const MAX_SEEDS: usize = 12;
const MIN_SEED_RELEVANCE: f32 = 0.28;
const MAX_USES: usize = 3;

pub fn expand_candidates(
    input: &ReviewInput,
    candidates: &[SnippetCandidate],
) -> Vec<SnippetCandidate> {
    let mut seeds: Vec<&SnippetCandidate> =
        candidates.iter().filter(|candidate| candidate.relevance >= MIN_SEED_RELEVANCE).collect();
    seeds.sort_by(|one, other| other.relevance.total_cmp(&one.relevance));
    let mut seen = HashSet::new();
    let mut expanded = Vec::new();
    for seed in seeds.into_iter().take(MAX_SEEDS) {
        let Some(document) = input.reader.get_document(Side::New, &seed.snippet.path) else {
            continue;
        };
        let span = seed.snippet.span;
        let outline = document.outline();
        let enclosing_symbol = outline
            .iter_enclosing_symbols(span.last)
            .chain(outline.iter_enclosing_symbols(span.first))
            .find(|it| it.kind != SymbolKind::Module);
        let Some(enclosing_symbol) = enclosing_symbol.filter(|enclosing_symbol| {
            seen.insert((&seed.snippet.path, enclosing_symbol.name_line))
        }) else {
            continue;
        };
        let mut found = match seed.snippet.why {
            InclusionReason::Defines(_) if enclosing_symbol.kind == SymbolKind::Function => [
                find_dependencies(&document, enclosing_symbol, 0.6),
                find_references(&document, &enclosing_symbol.name, span, 0.4),
            ]
            .into_iter()
            .flatten()
            .collect(),
            InclusionReason::Uses(_) | InclusionReason::UsesNeighbour(_)
                if enclosing_symbol.kind != SymbolKind::Type =>
            {
                let mut found = find_references(
                    &document,
                    &enclosing_symbol.name,
                    Span::from(enclosing_symbol),
                    0.62,
                );
                let rest = span
                    .widen_range(20, 45)
                    .clamp_to(Span::new(enclosing_symbol.name_line, enclosing_symbol.end_line));
                found.push(SnippetCandidate::new(
                    &document.path,
                    rest,
                    seed.snippet.why.clone(),
                    if rest.line_count() <= 60 { 0.7 } else { 0.55 },
                ));
                found
            }
            _ => Vec::new(),
        };
        // Code next to a short function is often related: its type, its variants or the function
        // that it wraps.
        if span.line_count() <= 12 && span.line_count() > 1 && seed.relevance >= 0.5 {
            found.push(SnippetCandidate::new(
                &document.path,
                span.widen_range(12, 12).clamp_to(document.full_span()),
                seed.snippet.why.clone(),
                0.42,
            ));
        }
        expanded.extend(found.into_iter().map(|candidate| SnippetCandidate {
            relevance: candidate.relevance * seed.relevance.min(1.0),
            ..candidate
        }));
    }
    expanded
}

/// The functions and values of `document` that `function` uses, and other references to those
/// values.
fn find_dependencies(document: &Document, function: &Symbol, weight: f32) -> Vec<SnippetCandidate> {
    let outline = document.outline();
    let own = Span::from(function);
    let used = outline
        .references
        .iter()
        .filter(|it| own.contains(it.line) && it.kind != ReferenceKind::Type);
    let names: BTreeSet<&str> = used.map(|reference| reference.name.as_str()).collect();
    let is_used = |symbol: &&Symbol| {
        matches!(symbol.kind, SymbolKind::Function | SymbolKind::Value)
            && names.contains(symbol.name.as_str())
            && !own.contains(symbol.name_line)
    };
    let symbols: Vec<&Symbol> = outline.symbols.iter().filter(is_used).collect();
    let weight = weight / (1.0 + symbols.len() as f32 * 0.06);
    let candidates = symbols.into_iter().flat_map(|symbol| {
        let (span, kept) = get_definition_span(&outline.symbols, symbol);
        let other_references = if symbol.kind == SymbolKind::Value {
            find_references(document, &symbol.name, own, weight * 0.8)
        } else {
            Vec::new()
        };
        [SnippetCandidate::new(
            &document.path,
            span,
            InclusionReason::Defines(symbol.name.clone()),
            weight * kept,
        )]
        .into_iter()
        .chain(other_references)
    });
    candidates.collect()
}

fn find_references(
    document: &Document,
    name: &str,
    except: Span,
    weight: f32,
) -> Vec<SnippetCandidate> {
    let references = document.outline().references.iter();
    let mut spans: Vec<Span> = Vec::new();
    for reference in
        references.filter(|reference| reference.name == name && !except.contains(reference.line))
    {
        if spans.iter().all(|span| !span.contains(reference.line)) {
            spans.push(expand_span(document, Span::from_line(reference.line), 6, 8));
        }
    }
    let weight = weight / (1.0 + spans.len().saturating_sub(1) as f32 * 0.12);
    spans
        .into_iter()
        .take(MAX_USES)
        .map(|span| {
            SnippetCandidate::new(
                &document.path,
                span,
                InclusionReason::Uses(name.to_owned()),
                weight,
            )
        })
        .collect()
}
