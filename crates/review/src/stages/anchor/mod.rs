//! Anchors a claim to lines of code. The quote determines the location; the line number breaks
//! ties.

mod artifacts;
mod quote;
mod suggestion;
#[cfg(test)]
mod tests;

use firstpass_change::{FileDiff, FileStatus};
use firstpass_report::escape::collapse_whitespace;
use firstpass_report::{Withheld, WithheldReason};
use firstpass_types::{Side, Span};

use self::quote::{Haystack, QuoteMatch};
use crate::candidate::{Candidate, FindingDescription, MODEL_SOURCE};
use crate::input::ReviewInput;
use crate::messages::ReviewMessages;
use crate::plan::metadata::render_facts;
use crate::plan::unit::MAX_CONTEXT_LINE_BYTES;
use crate::prompts::metadata;
use crate::reply::Claim;
use crate::text::{list_diff_lines, truncate_text};

/// A longer finding is truncated to its first lines.
const MAX_LINES: u32 = 80;

pub fn anchor_claim(input: &ReviewInput, claim: Claim) -> Result<Candidate, Box<Withheld>> {
    let messages = ReviewMessages(input.locale());
    let Some(path) = resolve_path(input, &claim.path) else {
        return Err(withhold_unanchored(input, claim, messages.describe_missing_file()));
    };
    let location = match &claim.quote {
        Some(quote) => locate_by_quote(input, &path, quote, claim.lines)
            .ok_or(messages.describe_missing_quote()),
        None => locate_by_lines(input.get_file(&path), claim.lines)
            .ok_or(messages.describe_lines_outside_diff()),
    };
    let location =
        location.or_else(|detail| anchor_to_metadata(input.get_file(&path), &claim).ok_or(detail));
    let (side, found) = match location {
        Ok(location) => location,
        Err(detail) => return Err(withhold_unanchored(input, Claim { path, ..claim }, detail)),
    };
    let span = Span::new(
        found.span.first,
        found.span.last.min(found.span.first.saturating_add(MAX_LINES - 1)),
    );
    // If the claimed and quoted line counts differ, the range of the replacement is ambiguous.
    let is_exact = found.whole_lines
        && span == found.span
        && claim.lines.is_none_or(|lines| lines.line_count() == span.line_count());
    let is_quoted = claim.quote.is_some();
    let Claim { severity, category, title, explanation, fix, suggestion, see, .. } = claim;
    let description = FindingDescription {
        source: MODEL_SOURCE.to_owned(),
        severity,
        category,
        title,
        explanation,
        fix,
    };
    let mut candidate = Candidate::new(input, &path, side, span, description);
    candidate.see = see
        .into_iter()
        .filter_map(|(path, span)| Some((resolve_path(input, &path)?, span)))
        .collect();
    // Without a quote, the model may not have seen the end of a line that the prompt truncated.
    let may_be_cut =
        !is_quoted && candidate.lines().iter().any(|line| line.len() > MAX_CONTEXT_LINE_BYTES);
    let suggestion = suggestion.filter(|_| is_exact && side == Side::New && !may_be_cut);
    if let Some((text, line_ending)) =
        suggestion.and_then(|text| suggestion::prepare_suggestion(input, &path, span, &text))
    {
        candidate.finding.suggestion = Some(text);
        candidate.finding.suggestion_line_ending = line_ending;
    }
    Ok(candidate)
}

/// Whether each line of `quote` occurs in `path`, before or after the change. Evidence is not
/// anchored, so it may be short, skip lines and mix the two sides.
pub fn contains_quote(input: &ReviewInput, path: &str, quote: &str) -> bool {
    let Some(path) = resolve_path(input, path) else { return false };
    let mut missing: Vec<&str> = quote.lines().map(str::trim).collect();
    missing.retain(|line| line.contains(char::is_alphabetic) && !line.starts_with("```"));
    [(Side::New, '+'), (Side::Old, '-')].into_iter().any(|(side, marker)| {
        let haystack = input.with_lines(side, &path, Haystack::new);
        missing.retain(|line| !haystack.contains_quote(line, marker));
        missing.is_empty()
    })
}

/// Resolves `given` as an exact path, a path with a diff prefix or line number, an old path or a
/// unique suffix.
fn resolve_path(input: &ReviewInput, given: &str) -> Option<String> {
    let is_known = |path: &&str| match input.find_file_index(path) {
        Some(index) => input.kinds[index].is_some(),
        None => input.reader.get_document(Side::New, path).is_some(),
    };
    let slashed = given.trim_matches(['`', ' ']).replace('\\', "/");
    let bare = slashed
        .trim_end_matches(|it: char| it.is_ascii_digit() || it == '-')
        .strip_suffix(':')
        .unwrap_or(&slashed);
    let unprefixed =
        ["./", "a/", "b/", "/"].iter().find_map(|prefix| bare.strip_prefix(prefix)).unwrap_or(bare);
    if let Some(path) = [given, bare, unprefixed].into_iter().find(is_known) {
        return Some(path.to_owned());
    }
    let ending = format!("/{unprefixed}");
    let is_match = |file: &&FileDiff| {
        file.base_path() == unprefixed
            || collapse_whitespace(&file.path) == unprefixed
            || file.path.ends_with(&ending)
    };
    let matching_paths: Vec<&str> = input
        .change
        .files
        .iter()
        .filter(is_match)
        .map(|file| file.path.as_str())
        .filter(is_known)
        .collect();
    match matching_paths.as_slice() {
        [path] => Some((*path).to_owned()),
        _ => None,
    }
}

fn locate_by_quote(
    input: &ReviewInput,
    path: &str,
    quote: &str,
    claimed: Option<Span>,
) -> Option<(Side, QuoteMatch)> {
    let file = input.get_file(path);
    let new =
        input.with_lines(Side::New, path, |lines| Haystack::new(lines).find_quote(quote, '+'));
    let old = file
        .map(|file| Haystack::new(&list_diff_lines(file, Side::Old)).find_quote(quote, '-'))
        .unwrap_or_default();
    let in_diff = |side, span: Span, changed_only: bool| {
        let mut lines = file
            .into_iter()
            .flat_map(FileDiff::lines)
            .filter(|line| !changed_only || line.is_changed());
        lines.any(|line| line.get_number(side).is_some_and(|number| span.contains(number)))
    };
    let removed = old
        .into_iter()
        .filter(|found| in_diff(Side::Old, found.span, true))
        .map(|found| (Side::Old, found));
    new.into_iter().map(|found| (Side::New, found)).chain(removed).min_by_key(
        |&(side, QuoteMatch { span, whole_lines })| {
            let named = side == Side::New && claimed.is_some_and(|claimed| claimed.overlaps(span));
            let distance = claimed.map(|claimed| span.first.abs_diff(claimed.first));
            (
                !named,
                !in_diff(side, span, true),
                side,
                !in_diff(side, span, false),
                !whole_lines && !named,
                distance,
            )
        },
    )
}

/// Without a quote, `claimed` must be in the diff.
fn locate_by_lines(file: Option<&FileDiff>, claimed: Option<Span>) -> Option<(Side, QuoteMatch)> {
    let (file, span) = (file?, claimed?);
    let side = if file.lines().any(|line| line.new.is_some()) { Side::New } else { Side::Old };
    let hunk = file.find_hunk_index(side, span.first)?;
    file.find_hunk_index(side, span.last)?;
    let last = file.hunks[hunk]
        .lines
        .iter()
        .filter_map(|line| line.get_number(side))
        .max()?
        .min(span.last);
    Some((side, QuoteMatch { span: Span::new(span.first, last), whole_lines: last == span.last }))
}

/// A claim about a file's metadata or name has no code to quote, so it is anchored at line 1.
fn anchor_to_metadata(file: Option<&FileDiff>, claim: &Claim) -> Option<(Side, QuoteMatch)> {
    let file = file.filter(|file| file.old_path.is_some() || !render_facts(file).is_empty())?;
    let is_about_metadata = match &claim.quote {
        Some(quote) => metadata::render_heading(file).contains(quote.trim()),
        None => file.hunks.is_empty() || claim.lines.is_none_or(|lines| lines.first == 1),
    };
    let side = if file.status == FileStatus::Deleted { Side::Old } else { Side::New };
    is_about_metadata.then(|| (side, QuoteMatch { span: Span::new(1, 1), whole_lines: false }))
}

fn withhold_unanchored(input: &ReviewInput, claim: Claim, detail: &str) -> Box<Withheld> {
    Box::new(Withheld {
        path: truncate_text(&input.reader.mask_text(&claim.path), 300),
        title: input.reader.mask_text(&claim.title),
        reason: WithheldReason::Unanchored,
        severity: claim.severity,
        category: claim.category,
        explanation: input.reader.mask_text(&claim.explanation),
        side: None,
        start_line: None,
        end_line: None,
        detail: Some(detail.to_owned()),
    })
}
