//! Parses file names in diff headers: quoted, in pairs, or followed by a date.

use memchr::memmem;

use crate::text::decode_path;

/// A parsed `---` or `+++` line.
pub(super) struct FileLabel {
    pub name: Option<String>,
    /// Whether the file is marked as not existing on this side.
    pub is_absent: bool,
}

pub(super) fn parse_label(text: &[u8], is_git: bool) -> FileLabel {
    let end =
        memchr::memchr(b'\t', text).or_else(|| if is_git { None } else { find_date_start(text) });
    // A name that really ends in a space is followed by a tab.
    let (name, suffix) = text.split_at(end.unwrap_or(text.trim_ascii_end().len()));
    let name = Some(unquote_path(name)).filter(|name| name != "/dev/null");
    // `diff -N` dates a missing file at the epoch, in local time.
    let marks =
        ["1970-01-01", "1969-12-31", "Jan  1 00:00:00 1970", "(nonexistent)", "(revision 0)"];
    let is_marked = marks.iter().any(|mark| memmem::find(suffix, mark.as_bytes()).is_some());
    FileLabel { is_absent: name.is_none() || is_marked, name }
}

/// Finds a date whose tab was turned into spaces.
fn find_date_start(text: &[u8]) -> Option<usize> {
    const DATE_PATTERN: &[u8] = b" 0000-00-00 00:00";
    let matches_pattern =
        |(byte, shape): (&u8, &u8)| byte == shape || (*shape == b'0' && byte.is_ascii_digit());
    let start = text
        .windows(DATE_PATTERN.len())
        .position(|window| window.iter().zip(DATE_PATTERN).all(matches_pattern))?;
    Some(text[..start].trim_ascii_end().len())
}

pub(super) fn unquote_path(name: &[u8]) -> String {
    let [b'"', quoted @ .., b'"'] = name else {
        return decode_path(name);
    };
    let mut bytes = Vec::with_capacity(quoted.len());
    let mut rest = quoted;
    loop {
        let (byte, after) = match rest {
            [] => return decode_path(&bytes),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), after)
            }
            [b'\\', letter, after @ ..] => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (control.map_or(*letter, |index| 7 + index as u8), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

/// Splits two names that may contain `separator`, at the occurrence that gives them the longest
/// common suffix.
pub(super) fn split_pair(text: &[u8], separator: &str) -> Option<(String, String)> {
    const MAX_SEPARATORS: usize = 512;
    const MAX_PATH_BYTES: usize = 4096;
    let similarity = |(old, new): &(&[u8], &[u8])| {
        let ends = old.iter().rev().zip(new.iter().rev()).take(MAX_PATH_BYTES);
        (ends.take_while(|(old, new)| old == new).count(), new.starts_with(b"b/"))
    };
    memmem::find_iter(text, separator)
        .take(MAX_SEPARATORS)
        .map(|at| (&text[..at], &text[at + separator.len()..]))
        .max_by_key(similarity)
        .map(|(old, new)| (unquote_path(old), unquote_path(new)))
}

/// Formats the first `MAX_LISTED_PATHS` of `paths`, followed by the count of the rest.
pub(crate) fn format_path_list(paths: &[String]) -> String {
    const MAX_LISTED_PATHS: usize = 5;
    let shown: Vec<String> =
        paths.iter().take(MAX_LISTED_PATHS).map(|path| format!("`{path}`")).collect();
    match paths.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
