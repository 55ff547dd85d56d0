//! Lists one file for a model: diff lines and related lines together, in order, with new-side numbers.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write as _;

use firstpass_change::{FileStatus, Line, LineKind};
use firstpass_types::{Side, Span};

use crate::input::ReviewInput;
use crate::plan::unit::MAX_CONTEXT_LINE_BYTES;
use crate::text::{list_positioned_lines, truncate_text};

const REMOVAL_CONTEXT_LINES: u32 = 60;

#[derive(Default)]
pub struct Listing {
    /// By new-side position; removed lines come first there, in their old order.
    rows: BTreeMap<(u32, u32), (Option<u32>, char, String)>,
}

impl Listing {
    pub fn add_diff<'a>(
        &mut self,
        lines: impl Iterator<Item = (u32, &'a Line)>,
        status: FileStatus,
    ) {
        for (position, line) in lines {
            let (order, number, marker) = match line.kind {
                LineKind::Added => (u32::MAX, line.new, '+'),
                LineKind::Context => (u32::MAX, line.new, ' '),
                // Only a deleted file shows old line numbers, so that no listing mixes both sides'
                // numbers.
                LineKind::Removed => {
                    (line.old.unwrap_or(0), line.old.filter(|_| status == FileStatus::Deleted), '-')
                }
            };
            let text = if line.is_changed() {
                line.text.clone()
            } else {
                truncate_text(&line.text, MAX_CONTEXT_LINE_BYTES)
            };
            self.rows.insert((position, order), (number, marker, text));
        }
    }

    /// Adds new-side lines as context rows, without change markers.
    pub fn add_lines<'a>(&mut self, lines: impl Iterator<Item = (u32, &'a str)>) {
        for (number, text) in lines {
            self.rows.entry((number, u32::MAX)).or_insert_with(|| {
                (Some(number), ' ', truncate_text(text, MAX_CONTEXT_LINE_BYTES))
            });
        }
    }

    pub fn add_span(&mut self, input: &ReviewInput, path: &str, span: Span) {
        if let Some(document) = input.get_document(Side::New, path) {
            self.add_lines(document.lines(span));
        }
    }

    /// Adds the diff lines within `span`.
    pub fn add_changes(&mut self, input: &ReviewInput, path: &str, span: Span) {
        if let Some(file) = input.get_file(path) {
            self.add_diff(
                list_positioned_lines(file).filter(|(position, _)| span.contains(*position)),
                file.status,
            );
        }
    }

    /// Truncates long runs of removed lines, keeping their start and the lines near `kept_spans`.
    pub fn shorten_removals(&mut self, kept_spans: &[Span]) {
        let mut run = 0;
        self.rows.retain(|&(_, old), _| {
            run = if old == u32::MAX { 0 } else { run + 1 };
            run <= REMOVAL_CONTEXT_LINES
                || kept_spans.iter().any(|span| span.distance_to(old) <= REMOVAL_CONTEXT_LINES)
        });
    }

    pub fn render_listing(&self) -> String {
        let mut text = String::new();
        let (mut next, mut last_removed) = (None, u32::MAX);
        for (&(position, order), (number, marker, line)) in &self.rows {
            let skips_removed = order != u32::MAX && order > last_removed.saturating_add(1);
            last_removed = order;
            if skips_removed || next.is_some_and(|next| position > next) {
                text.push_str("⋮\n");
            }
            next = Some(position.saturating_add(u32::from(order == u32::MAX)));
            // Every row starts with a number or a marker, so code cannot imitate a heading or a
            // closing tag.
            let line = replace_line_breaks(line);
            let _ = match number {
                Some(number) if line.is_empty() && *marker == ' ' => writeln!(text, "{number}"),
                Some(number) => writeln!(text, "{number} {marker}{line}"),
                None => writeln!(
                    text,
                    "{:width$} {marker}{line}",
                    "",
                    width = position.to_string().len()
                ),
            };
        }
        text
    }
}

fn replace_line_breaks(line: &str) -> Cow<'_, str> {
    if line.is_ascii() && memchr::memchr2(b'\r', 0, line.as_bytes()).is_none() {
        return line.into();
    }
    line.replace(['\r', '\u{85}', '\u{2028}', '\u{2029}', '\0'], "\u{fffd}").into()
}
