//! The team's guideline files, read from the base so that a change cannot supply its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use firstpass_change::Blob;
use firstpass_types::Span;
use firstpass_types::path::{get_directory, iter_ancestor_directories};

use super::ContextRequest;
use crate::input::ReviewInput;
use crate::input::classify::kind::{COPILOT_GUIDELINES, GUIDELINE_NAMES};
use crate::input::reader::Document;
use crate::plan::budget;
use crate::plan::unit::estimate_line_tokens;
use crate::plan::{InclusionReason, Snippet};

/// Guidelines may use the model's prompt token limit divided by this value.
const WINDOW_DIVISOR: u32 = 4;

/// The nearest directory first. Also returns the tokens spent beyond what the plan reserved.
pub fn select_for_focus(input: &ReviewInput, focus: &ContextRequest) -> (Vec<Snippet>, u32) {
    let limit = get_token_limit(input);
    let (mut snippets, mut spent) = (Vec::new(), 0);
    for document in
        read_guidelines(input, focus.files.iter().map(|file_focus| file_focus.path.as_str()))
    {
        let fitting = document.lines(document.full_span()).take_while(|(_, line)| {
            let fits = spent + estimate_line_tokens(line) <= limit;
            spent += if fits { estimate_line_tokens(line) } else { 0 };
            fits
        });
        if let Some((last, _)) = fitting.last() {
            let span = Span::new(1, last);
            snippets.push(Snippet {
                path: document.path.clone(),
                span,
                why: InclusionReason::Guideline,
            });
        }
    }
    (snippets, spent.saturating_sub(count_reserved_tokens(input)))
}

/// The tokens that each request keeps free: enough for the guidelines of any one changed file.
pub fn count_reserved_tokens(input: &ReviewInput) -> u32 {
    *input.reader.guideline_tokens.get_or_init(|| {
        let files = input.change.files.iter().zip(&input.kinds);
        let paths = files.filter(|(_, kind)| kind.is_some()).map(|(file, _)| file.path.as_str());
        let path_by_directory: BTreeMap<&str, &str> =
            paths.map(|path| (get_directory(path), path)).collect();
        let tokens_by_guideline: BTreeMap<String, u32> =
            read_guidelines(input, path_by_directory.values().copied())
                .map(|document| {
                    (document.path.clone(), document.text.lines().map(estimate_line_tokens).sum())
                })
                .collect();
        let count_tokens = |path: &str| -> u32 {
            list_guideline_paths([path]).filter_map(|it| tokens_by_guideline.get(&it)).sum()
        };
        path_by_directory
            .into_values()
            .map(count_tokens)
            .max()
            .unwrap_or(0)
            .min(get_token_limit(input))
    })
}

/// The first guideline for `path` that cannot be read, or that `context` does not hold in full.
pub fn find_missing(input: &ReviewInput, path: &str, context: &[Snippet]) -> Option<String> {
    let is_sent = |document: &Document| {
        context.iter().filter(|snippet| snippet.why == InclusionReason::Guideline).any(|snippet| {
            snippet.span == document.full_span()
                && (snippet.path == document.path
                    || input
                        .read_guideline(&snippet.path)
                        .is_some_and(|copy| copy.text == document.text))
        })
    };
    list_guideline_paths([path]).find(|guideline| match input.read_guideline(guideline) {
        Some(document) => !document.text.trim().is_empty() && !is_sent(&document),
        None => {
            matches!(
                input.base_snapshot.read_through_links(guideline),
                Err(_) | Ok(Blob::TooLarge | Blob::Binary)
            )
        }
    })
}

/// The guidelines must fit the context windows of both the reviewer and the verifier.
fn get_token_limit(input: &ReviewInput) -> u32 {
    let (reviewer, verifier) = (input.settings.model.as_ref(), input.settings.verifier.as_ref());
    budget::get_prompt_token_limit(reviewer)
        .min(budget::get_prompt_token_limit(verifier.or(reviewer)))
        / WINDOW_DIVISOR
}

/// Skips files with identical text, since teams often copy one for a different tool.
fn read_guidelines<'a>(
    input: &ReviewInput,
    paths: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = Document> {
    let mut seen = HashSet::new();
    let documents = list_guideline_paths(paths).filter_map(|path| input.read_guideline(&path));
    documents.filter(move |document| seen.insert(document.text.clone()))
}

fn list_guideline_paths<'a>(
    paths: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = String> {
    let directories: BTreeSet<_> = (paths.into_iter().flat_map(iter_ancestor_directories))
        .map(|directory| (Reverse(directory.matches('/').count()), directory))
        .collect();
    let in_directories = directories
        .into_iter()
        .flat_map(|(_, directory)| GUIDELINE_NAMES.map(|name| format!("{directory}{name}")));
    in_directories.chain([COPILOT_GUIDELINES.to_owned()])
}
