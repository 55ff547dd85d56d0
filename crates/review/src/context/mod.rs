//! Selects the related code to include with a diff.
//!
//! `terms` extracts names from the changed lines, and `word_index` finds the files that contain
//! them. `symbol_lookup`, `transitive_lookup`, `similar_code` and `local_context` produce scored
//! snippet candidates, and `selection` keeps the best that fit the token budget.

mod affinity;
mod focus;
pub(crate) mod guidelines;
mod local_context;
mod selection;
mod similar_code;
mod symbol_lookup;
mod term_matcher;
mod terms;
mod transitive_lookup;
pub(crate) mod word_index;

use std::collections::BTreeSet;

use firstpass_types::{Side, Span};

pub(crate) use self::focus::{ContextRequest, FileFocus};
use self::similar_code::SimilarityQuery;
use self::word_index::WordIndex;
use crate::input::ReviewInput;
use crate::parallel;
use crate::plan::{InclusionReason, Snippet};

/// A scored snippet. `relevance` ranges from 0 to about 1.
struct SnippetCandidate {
    snippet: Snippet,
    relevance: f32,
}

impl SnippetCandidate {
    fn new(path: &str, span: Span, reason: InclusionReason, relevance: f32) -> Self {
        Self { snippet: Snippet { path: path.to_owned(), span, why: reason }, relevance }
    }
}

/// The snippets for each request, most relevant first. All requests share one `WordIndex`.
pub(crate) fn gather_context(input: &ReviewInput, focuses: &[ContextRequest]) -> Vec<Vec<Snippet>> {
    let extract_focus_terms = |focus: &ContextRequest| {
        if focus.budget == 0 { Vec::new() } else { terms::extract_terms(input, focus) }
    };
    let terms = parallel::map_in_parallel(focuses, extract_focus_terms);
    let queries =
        parallel::map_in_parallel(focuses, |focus| SimilarityQuery::from_request(input, focus));
    let (all_terms, all_queries) = (|| terms.iter().flatten(), || queries.iter().flatten());
    let origins = all_terms()
        .map(|term| term.origin.as_str())
        .chain(all_queries().map(SimilarityQuery::get_origin))
        .collect();
    let names = all_terms().map(|term| term.word.as_str());
    let other_words = all_terms()
        .flat_map(|term| term.list_hint_words())
        .chain(all_queries().flat_map(SimilarityQuery::words));
    let word_index = WordIndex::build_index(&input.reader, &origins, names, other_words);

    let shortlists = parallel::map_in_parallel(0..focuses.len(), |it| {
        (
            symbol_lookup::select_lookups(input, &word_index, &focuses[it], &terms[it]),
            similar_code::select_files(&word_index, &queries[it]),
        )
    });
    let to_open = shortlists.iter().flat_map(|(lookups, similar_files)| {
        lookups.iter().map(|lookup| lookup.path).chain(similar_files.iter().map(|(_, path)| *path))
    });
    parallel::map_in_parallel(to_open.collect::<BTreeSet<_>>(), |path| {
        input.reader.get_document(Side::New, path).map(|document| document.outline().symbols.len())
    });

    parallel::map_in_parallel(0..focuses.len(), |index| {
        let (focus, (lookups, similar_files)) = (&focuses[index], &shortlists[index]);
        let mut candidates = symbol_lookup::collect_candidates(input, focus, lookups);
        let first_step = transitive_lookup::expand_candidates(input, &candidates);
        candidates.extend(
            transitive_lookup::expand_candidates(input, &first_step).into_iter().chain(first_step),
        );
        let similar = parallel::map_in_parallel(similar_files, |(query, path)| {
            similar_code::find_similar_spans(input, &word_index, focus, query, path)
        });
        candidates.extend(similar.into_iter().flatten());
        candidates.extend(local_context::collect_candidates(input, focus));
        let (mut snippets, spent) = guidelines::select_for_focus(input, focus);
        snippets.extend(selection::select_snippets(
            input,
            focus,
            candidates,
            focus.budget.saturating_sub(spent),
        ));
        snippets
    })
}
