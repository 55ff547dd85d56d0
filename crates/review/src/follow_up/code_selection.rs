//! Selects the code to include in a follow-up request.

use firstpass_types::{Location, Side, Span};

use crate::input::ReviewInput;
use crate::plan::budget;
use crate::plan::unit::estimate_line_tokens;
use crate::text::list_positioned_lines;

const CONTEXT_LINES: u32 = 12;
const MAX_FUNCTION_LINES: u32 = 120;
const MAX_TOKENS: u32 = 24_000;

/// The new-side span of `location`. Removed lines map to the position of their removal.
pub fn get_new_side_span(input: &ReviewInput, location: &Location) -> Span {
    let own = Span::new(location.start_line, location.end_line);
    let file = input.get_file(&location.path).filter(|_| location.side == Side::Old);
    let rows = file.into_iter().flat_map(list_positioned_lines);
    let mut at =
        rows.filter(|(_, line)| line.old.is_some_and(|it| own.contains(it))).map(|it| it.0);
    at.next().map_or(own, |first| Span::new(first, at.last().unwrap_or(first)))
}

/// Expands `location` to its enclosing function and the nearby lines.
pub fn expand_location(input: &ReviewInput, location: &Location) -> Span {
    let own = get_new_side_span(input, location);
    let near = own.widen_range(CONTEXT_LINES, CONTEXT_LINES);
    let function = input
        .get_document(Side::New, &location.path)
        .and_then(|document| {
            document.outline().iter_enclosing_symbols(own.first).next().map(Span::from)
        })
        .filter(|function| function.line_count() <= MAX_FUNCTION_LINES);
    function.map_or(near, |it| Span::new(it.first.min(near.first), it.last.max(near.last)))
}

/// The span around each of `locations`, then the hunks that fit the token limit, unreviewed files
/// first.
pub fn select_spans(input: &ReviewInput, locations: &[Location]) -> Vec<(String, Span)> {
    let mut shown: Vec<_> =
        locations.iter().map(|it| (it.path.clone(), expand_location(input, it))).collect();
    let mut remaining =
        MAX_TOKENS.min(budget::get_prompt_token_limit(input.settings.model.as_ref()) / 4);
    let mut files: Vec<_> = input.change.files.iter().zip(&input.kinds).collect();
    files.sort_by_key(|(file, kind)| {
        let is_known = input.is_unchanged(&file.path);
        let is_asked = locations.iter().any(|location| location.path == file.path);
        (!kind.is_some_and(|kind| kind.is_sent_to_model()), is_known, !is_asked)
    });
    for (file, _) in files {
        let rows: Vec<_> = list_positioned_lines(file).collect();
        for hunk in rows.chunk_by(|one, next| next.0 <= one.0.saturating_add(1)) {
            let tokens = hunk.iter().map(|(_, line)| estimate_line_tokens(&line.text)).sum();
            if let Some(rest) = remaining.checked_sub(tokens) {
                remaining = rest;
                shown.push((file.path.clone(), Span::new(hunk[0].0, hunk[hunk.len() - 1].0)));
            }
        }
    }
    shown
}
