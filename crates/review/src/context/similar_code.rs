//! Finds code that shares rare words with the change, such as a duplicate that must stay
//! consistent, or the parser of a format that it writes.
//!
//! Symbol lookup misses such code, since no reference links it to the change.

use std::collections::{BTreeMap, HashMap, HashSet};

use firstpass_syntax::{SymbolKind, get_language_family};
use firstpass_types::{Side, Span};

use super::affinity::get_path_weight;
use super::symbol_lookup::{expand_span, is_comment};
use super::terms::get_module_name;
use super::word_index::WordIndex;
use super::{ContextRequest, FileFocus, SnippetCandidate};
use crate::input::ReviewInput;
use crate::input::reader::Document;
use crate::plan::InclusionReason;
use crate::text::split_words;

const MAX_WORDS: usize = 250;
const MAX_OTHER_FILES: usize = 8;
const MAX_OTHER_FILE_BYTES: u32 = 150_000;
const WINDOW_LINES: u32 = 14;
const WINDOWS_IN_OWN_FILE: usize = 8;
const WINDOWS_IN_OTHER_FILE: usize = 2;
/// The score at which a window gets half of `MAX_RELEVANCE`.
const HALF_SCORE: f32 = 1.0;
const MAX_RELEVANCE: f32 = 0.8;

/// The words in and around one file's changed lines, each with a weight.
pub struct SimilarityQuery<'a> {
    spot: &'a FileFocus,
    words: BTreeMap<String, f32>,
}

impl<'a> SimilarityQuery<'a> {
    pub fn from_request(input: &ReviewInput, focus: &'a ContextRequest) -> Vec<Self> {
        let file_focuses = focus
            .files
            .iter()
            .filter(|file_focus| focus.budget > 0 && get_path_weight(&file_focus.path) >= 1.0);
        file_focuses
            .filter_map(|file_focus| {
                Some(Self::from_file_focus(
                    &*input.get_document(Side::New, &file_focus.path)?,
                    file_focus,
                ))
            })
            .collect()
    }

    fn from_file_focus(document: &Document, file_focus: &'a FileFocus) -> Self {
        let positions = file_focus.list_positions();
        let find_enclosing_function = |&line: &u32| {
            document
                .outline()
                .iter_enclosing_symbols(line)
                .find(|it| it.kind == SymbolKind::Function)
        };
        let near = positions.iter().flat_map(|line| {
            let window = Span::from_line(*line).widen_range(12, 12);
            find_enclosing_function(line)
                .map_or(Span::from_line(*line).widen_range(2, 2), |function| {
                    window.clamp_to(Span::from(function))
                })
                .lines()
        });
        let near: std::collections::BTreeSet<u32> = near.collect();
        let changed = file_focus.lines.iter().filter_map(|&line| document.get_line(line));
        let changed = changed
            .chain(file_focus.removed.iter().map(|(_, line)| line.text.as_str()))
            .map(|text| (text, 1.0));
        let around = near
            .iter()
            .filter_map(|&line| document.get_line(line))
            .chain([get_module_name(&file_focus.path)]);
        let mut found = BTreeMap::new();
        let (comments, code): (Vec<_>, Vec<_>) =
            changed.chain(around.map(|text| (text, 0.6))).partition(|(text, _)| is_comment(text));
        for (text, weight) in
            code.into_iter().chain(comments.into_iter().map(|(text, weight)| (text, weight * 0.3)))
        {
            for word in split_words(text).filter(|word| word.len() > 3) {
                if found.len() < MAX_WORDS && !found.contains_key(word) {
                    found.insert(word.to_owned(), weight);
                }
            }
        }
        Self { spot: file_focus, words: found }
    }

    pub fn get_origin(&self) -> &str {
        &self.spot.path
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.keys().map(String::as_str)
    }

    fn compute_weights(&self, word_index: &WordIndex) -> HashMap<&str, f32> {
        let weigh =
            |(word, weight): (&'_ String, &f32)| weight * word_index.compute_rarity(word).powi(2);
        self.words
            .iter()
            .map(|entry| (entry.0.as_str(), weigh(entry)))
            .filter(|(_, weight)| *weight > 0.02)
            .collect()
    }
}

/// For each query its own file, and the other files that share the most with any query.
pub fn select_files<'a>(
    word_index: &'a WordIndex,
    queries: &'a [SimilarityQuery],
) -> Vec<(&'a SimilarityQuery<'a>, &'a str)> {
    let mut scored = Vec::new();
    for query in queries {
        let weights = query.compute_weights(word_index);
        let mut scores: BTreeMap<u32, f32> = BTreeMap::new();
        for (word, weight) in query.words().filter_map(|word| Some((word, weights.get(word)?))) {
            for occurrence in word_index.get_occurrences(word) {
                *scores.entry(occurrence.file).or_default() += weight;
            }
        }
        let own_family = get_language_family(query.get_origin());
        for (file, score) in scores.into_iter().filter(|(file, score)| {
            *score > 0.5 && word_index.get_byte_count(*file) <= MAX_OTHER_FILE_BYTES
        }) {
            let path = word_index.get_path(file);
            if path != query.get_origin() && word_index.get_file(file).family == own_family {
                // Normalise by size, since a long file matches many words by chance.
                scored.push((
                    score * word_index.get_weight(file)
                        / (1.0 + word_index.get_byte_count(file) as f32 / 20_000.0).powf(0.35),
                    query,
                    path,
                ));
            }
        }
    }
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    let others = scored.into_iter().take(MAX_OTHER_FILES).map(|(_, query, path)| (query, path));
    queries.iter().map(|query| (query, query.get_origin())).chain(others).collect()
}

pub fn find_similar_spans(
    input: &ReviewInput,
    word_index: &WordIndex,
    focus: &ContextRequest,
    query: &SimilarityQuery,
    path: &str,
) -> Vec<SnippetCandidate> {
    let Some(document) = input.reader.get_document(Side::New, path) else { return Vec::new() };
    let weights = query.compute_weights(word_index);
    let is_import = |line: u32| document.outline().imports.iter().any(|import| import.line == line);
    let lines = document.lines(document.full_span()).filter(|(_, text)| !is_comment(text));
    let hits = lines.flat_map(|(line, text)| {
        split_words(text).filter(|word| weights.contains_key(word)).map(move |word| (line, word))
    });
    let hits: Vec<(u32, &str)> =
        hits.filter(|&(line, _)| !focus.is_line_shown(path, line) && !is_import(line)).collect();
    let mut counts: HashMap<&str, f32> = HashMap::new();
    for (_, word) in &hits {
        *counts.entry(word).or_default() += 1.0;
    }
    // Discount a word that is frequent in this file.
    let weight = |word: &str| weights[word] / (1.0 + counts[word].ln() / 2.0);
    let starts = (0..hits.len()).filter(|&index| index == 0 || hits[index - 1].0 != hits[index].0);
    let mut windows: Vec<(f32, Span, &str)> = starts
        .map(|start| {
            let mut seen = HashSet::new();
            let inside =
                hits[start..].iter().take_while(|(line, _)| *line < hits[start].0 + WINDOW_LINES);
            let inside: Vec<_> = inside.filter(|(_, word)| seen.insert(*word)).collect();
            let best = inside
                .iter()
                .map(|(_, word)| *word)
                .max_by(|one, other| weight(one).total_cmp(&weight(other)));
            let span = Span::new(hits[start].0, inside.last().map_or(0, |(line, _)| *line));
            (inside.iter().map(|(_, word)| weight(word)).sum(), span, best.unwrap_or_default())
        })
        .collect();
    windows.sort_by(|one, other| other.0.total_cmp(&one.0));
    let is_own = path == query.get_origin();
    let (max_windows, half) = if is_own {
        (WINDOWS_IN_OWN_FILE, HALF_SCORE * 0.7)
    } else {
        (WINDOWS_IN_OTHER_FILE, HALF_SCORE * 1.8)
    };
    let mut candidates: Vec<SnippetCandidate> = Vec::new();
    for (score, span, word) in windows {
        if candidates.len() < max_windows
            && candidates.iter().all(|candidate| !candidate.snippet.span.overlaps(span))
        {
            let relevance = get_path_weight(path) * MAX_RELEVANCE * score
                / (score + half)
                / (1.0 + candidates.len() as f32 * 0.1);
            candidates.push(SnippetCandidate::new(
                path,
                expand_span(&document, span, 3, 5),
                InclusionReason::Resembles(word.to_owned()),
                relevance,
            ));
        }
    }
    candidates
}
