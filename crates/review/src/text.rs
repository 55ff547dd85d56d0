//! Small operations on text that several stages share.

use firstpass_change::{Blob, FileDiff, Line};
use firstpass_types::Side;

#[inline]
pub const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// The identifier-like words of a text, each with its byte offset.
pub fn split_words_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(|&byte| is_word_byte(byte))?;
        at = start + bytes[start..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        Some((start, &text[start..at]))
    })
}

pub fn split_words(text: &str) -> impl Iterator<Item = &str> {
    split_words_with_offsets(text).map(|(_, word)| word)
}

pub fn get_indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub fn remove_whitespace(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace()).collect()
}

pub fn truncate_text(text: &str, bytes: usize) -> String {
    firstpass_report::escape::truncate_with_ellipsis(text, bytes).into_owned()
}

/// A short, stable hash of some fields.
pub fn compute_fingerprint(fields: &[&str]) -> String {
    let mut hash = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
    for field in fields {
        hash.update(field.as_bytes());
        hash.update(&[0]);
    }
    hex::encode(&hash.finish().as_ref()[..6])
}

pub fn list_diff_lines(file: &FileDiff, side: Side) -> Vec<(u32, &str)> {
    file.lines().filter_map(|line| Some((line.get_number(side)?, line.text.as_str()))).collect()
}

pub fn get_text(blob: &Blob) -> Option<&str> {
    match blob {
        Blob::Text(text) => Some(text),
        _ => None,
    }
}

/// A file's diff lines, each with its new-side line number or, if removed, that of the next line.
pub fn list_positioned_lines(file: &FileDiff) -> impl Iterator<Item = (u32, &Line)> {
    file.hunks.iter().flat_map(|hunk| {
        hunk.lines.iter().scan(hunk.new_start, |next, line| {
            let position = line.new.unwrap_or(*next);
            *next = position.saturating_add(u32::from(line.new.is_some()));
            Some((position, line))
        })
    })
}

/// Prefixes each line of untrusted `text` with `> `, so that it cannot imitate the prompt.
pub fn quote_text(text: &str) -> String {
    quote_code(text.trim())
}

pub fn quote_code(text: &str) -> String {
    text.split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty())
        .flat_map(|line| ["> ", line, "\n"])
        .collect()
}
