//! Finds quoted code in a file, ignoring whitespace.

use std::ops::Range;
use std::sync::LazyLock;

use firstpass_checks::MASK;
use regex::Regex;

use crate::text::remove_whitespace;
use firstpass_types::Span;

/// A shorter part of a line could match by chance.
const MIN_FRAGMENT_BYTES: usize = 6;
/// How far apart the two sides of an ellipsis may be.
const MAX_ELIDED_LINES: u32 = 60;
const MAX_ELIDED_BYTES: usize = 10_000;
const MAX_OCCURRENCES: usize = 50_000;
const MAX_MATCHES: usize = 2_000;

static GUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[ \t]*[0-9]+(?:[:|] ?| |$)").expect("the pattern is a constant")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuoteMatch {
    pub span: Span,
    /// The quote covers these lines completely, so a suggestion may replace them.
    pub whole_lines: bool,
}

/// A file's text without whitespace, with a map from byte offsets to line numbers.
pub struct Haystack {
    text: String,
    /// For each line that is not blank: where it ends in `text`, and its number.
    ends: Vec<(usize, u32)>,
}

impl Haystack {
    pub fn new(lines: &[(u32, &str)]) -> Self {
        let (mut text, mut ends) = (String::new(), Vec::new());
        let mut previous: Option<u32> = None;
        for &(number, line) in lines {
            if previous.is_some_and(|previous| previous.saturating_add(1) != number) {
                // Quotes are stripped of whitespace, so this stops a match across lines that are
                // missing.
                text.push('\n');
                ends.push((text.len(), number));
            }
            previous = Some(number);
            let length = text.len();
            text.extend(line.chars().filter(|character| !character.is_whitespace()));
            if text.len() > length {
                ends.push((text.len(), number));
            }
        }
        Self { text, ends }
    }

    /// All matches of the first variant of `quote` that has any.
    pub fn find_quote(&self, quote: &str, diff_marker: char) -> Vec<QuoteMatch> {
        self.search_variants(quote, diff_marker, MIN_FRAGMENT_BYTES)
    }

    /// Whether `quote` occurs, even if it is shorter than `MIN_FRAGMENT_BYTES`.
    pub fn contains_quote(&self, quote: &str, diff_marker: char) -> bool {
        !self.search_variants(quote, diff_marker, 1).is_empty()
    }

    fn search_variants(&self, quote: &str, diff_marker: char, min_bytes: usize) -> Vec<QuoteMatch> {
        let find_variant = |variant: &String| {
            let whole = self.find_pieces(&[remove_whitespace(variant)], min_bytes);
            if !whole.is_empty() {
                return whole;
            }
            let elided = self.find_pieces(&split_at_elisions(variant), min_bytes);
            elided.into_iter().map(|found| QuoteMatch { whole_lines: false, ..found }).collect()
        };
        let variants = list_quote_variants(quote, diff_marker);
        variants.iter().map(find_variant).find(|matches| !matches.is_empty()).unwrap_or_default()
    }

    /// The matches of `pieces` in sequence, where one piece is whole lines or has `min_bytes`
    /// bytes.
    fn find_pieces(&self, pieces: &[String], min_bytes: usize) -> Vec<QuoteMatch> {
        let Some((first, rest)) = pieces.split_first().filter(|(first, _)| !first.is_empty())
        else {
            return Vec::new();
        };
        let is_distinctive = |bytes: Range<usize>| {
            bytes.len() >= min_bytes || self.map_bytes_to_lines(bytes).whole_lines
        };
        let follow = |start: usize| {
            let mut end = start + first.len();
            let mut has_distinctive_piece = is_distinctive(start..end);
            for piece in rest {
                let next = self.find_after_elision(end, piece)?;
                end = next + piece.len();
                has_distinctive_piece |= is_distinctive(next..end);
            }
            has_distinctive_piece.then(|| self.map_bytes_to_lines(start..end))
        };
        self.find_occurrences(first)
            .take(MAX_OCCURRENCES)
            .filter_map(follow)
            .take(MAX_MATCHES)
            .collect()
    }

    /// Overlapping ones too, as in a run of equal lines.
    fn find_occurrences(&self, piece: &str) -> impl Iterator<Item = usize> {
        let from = move |at: usize| Some(at + self.text[at..].find(piece)?);
        std::iter::successors(from(0), move |&at| from(self.text.ceil_char_boundary(at + 1)))
    }

    fn find_after_elision(&self, end: usize, piece: &str) -> Option<usize> {
        let search_end = self.text.floor_char_boundary(end + MAX_ELIDED_BYTES + piece.len());
        let start = end + self.text[end..search_end].find(piece)?;
        (self.map_bytes_to_lines(end - 1..start + 1).span.line_count() <= MAX_ELIDED_LINES)
            .then_some(start)
    }

    fn map_bytes_to_lines(&self, bytes: Range<usize>) -> QuoteMatch {
        let first = self.ends.partition_point(|(line_end, _)| *line_end <= bytes.start);
        let last = self.ends.partition_point(|(line_end, _)| *line_end < bytes.end);
        let line_start = first.checked_sub(1).map_or(0, |previous| self.ends[previous].0);
        QuoteMatch {
            span: Span::new(self.ends[first].1, self.ends[last].1),
            whole_lines: bytes == (line_start..self.ends[last].0),
        }
    }
}

/// Splits `quote` at each gap: an ellipsis, perhaps in a comment, a character that the listing
/// replaced, or a value that was masked in the reply but not in the file.
fn split_at_elisions(quote: &str) -> Vec<String> {
    let pieces = quote.split(['…', '⋮', '\u{fffd}']).flat_map(|piece| piece.split("..."));
    let bare = |piece| remove_whitespace(piece).trim_end_matches(['/', '#']).to_owned();
    pieces.flat_map(|piece| piece.split(MASK)).map(bare).filter(|it| !it.is_empty()).collect()
}

/// The quote as given, then without what a model copies along from a listing: a fence, line numbers, diff markers.
/// Of a quote that shows both sides, only the lines that are unmarked or marked `kept` remain.
fn list_quote_variants(quote: &str, kept: char) -> Vec<String> {
    let unfenced: Vec<&str> =
        quote.trim().lines().filter(|line| !line.trim_start().starts_with("```")).collect();
    let unnumbered: Vec<_> = unfenced.iter().map(|line| GUTTER.replace(line, "")).collect();
    let dropped = if kept == '+' { '-' } else { '+' };
    let of_side =
        unnumbered.iter().map(|line| line.trim_start()).filter(|line| !line.starts_with(dropped));
    let unmarked: Vec<&str> = of_side.map(|line| line.strip_prefix(kept).unwrap_or(line)).collect();
    let mut variants = vec![
        quote.to_owned(),
        unfenced.join("\n").trim_matches('`').to_owned(),
        unnumbered.join("\n"),
        unmarked.join("\n"),
    ];
    variants.dedup();
    variants
}
