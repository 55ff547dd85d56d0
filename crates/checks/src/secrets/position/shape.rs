//! A generated-looking value with no name nearby: a word in a script or a settings file, or a
//! string argument in code. No table can list every program and function that takes a password.

use std::ops::RangeInclusive;

use super::proximity;
use crate::path_classification::{self, Syntax};
use crate::secrets::line::QUOTES;
use crate::secrets::source::SourceScan;
use crate::secrets::value;

/// A longer value is usually encoded data.
const VALUE_LENGTHS: RangeInclusive<usize> = 10..=48;

pub(super) fn find_secrets(source: &mut SourceScan, index: usize) {
    let text = source.lines[index];
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return;
    }
    let is_delimiter = |byte: &u8| {
        !byte.is_ascii_graphic()
            || matches!(
                byte,
                b'"' | b'\'' | b'`' | b'=' | b':' | b',' | b';' | b'<' | b'>' | b'(' | b')' | b'\\'
            )
    };
    let (mut line, mut next_start) = (None, 0);
    for word in text.as_bytes().split(is_delimiter) {
        let range = next_start..next_start + word.len();
        next_start = range.end + 1;
        let classes = [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase];
        if !VALUE_LENGTHS.contains(&word.len())
            || !classes.iter().all(|class| word.iter().any(class))
        {
            continue;
        }
        let (before, after) = (&text[..range.start], &text[range.end..]);
        let is_candidate = match source.syntax {
            Syntax::Code => before.strip_suffix(QUOTES).is_some_and(|before| {
                // A word with a symbol is no ID, so it counts as a map's value too.
                let is_map_value =
                    before.ends_with(": ") && value::has_symbol(&text[range.clone()]);
                (before.trim_end().ends_with(['(', ',']) || is_map_value)
                    && after.starts_with(QUOTES)
            }),
            Syntax::Text
                if source.path.is_empty() || path_classification::is_prose(source.path) =>
            {
                false
            }
            // A line of its own is the end of an encoded block, and `h1:` starts a Go checksum.
            _ => !before.trim_start().is_empty() && !before.ends_with("h1:"),
        };
        if is_candidate && let Some(line) = line.get_or_insert_with(|| source.parse_line(index)) {
            proximity::add_unless_public(source, line, range);
        }
    }
}
