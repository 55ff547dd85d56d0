//! Masks comments and strings, so that code can be scanned without a grammar.

use std::ops::Range;

/// Replaces each byte of a string except the last, which becomes `"`.
pub(crate) const STRING: u8 = 1;
/// Replaces each byte of a comment. It counts as ASCII whitespace.
pub(crate) const COMMENT: u8 = 0x0c;

/// A language's comment and string delimiters.
#[derive(Clone, Copy)]
pub(crate) struct LexicalRules {
    line_comment: Option<&'static str>,
    block_comment: Option<(&'static str, &'static str)>,
    /// Otherwise `'` only quotes one character, and may also be a lifetime or a prime.
    single_quoted_strings: bool,
    /// In a shell, `$#` and `a#b` start no comment.
    comment_needs_space: bool,
}

impl LexicalRules {
    pub const C: Self = Self::new(Some("//"), Some(("/*", "*/")), false);
    pub const JAVASCRIPT: Self = Self { single_quoted_strings: true, ..Self::C };
    pub const PYTHON: Self = Self::new(Some("#"), None, true);
    pub const SHELL: Self = Self { comment_needs_space: true, ..Self::PYTHON };
    pub const JULIA: Self = Self { single_quoted_strings: false, ..Self::SHELL };
    pub const LUA: Self = Self::new(Some("--"), Some(("--[[", "]]")), true);
    pub const SQL: Self = Self::new(Some("--"), Some(("/*", "*/")), true);
    pub const HASKELL: Self = Self::new(Some("--"), Some(("{-", "-}")), false);
    pub const OCAML: Self = Self::new(None, Some(("(*", "*)")), false);
    pub const LISP: Self = Self::new(Some(";"), None, false);
    pub const ERLANG: Self = Self::new(Some("%"), None, false);
    pub const MARKUP: Self = Self::new(None, Some(("<!--", "-->")), false);
    pub const CSS: Self = Self::new(None, Some(("/*", "*/")), true);

    const fn new(
        line_comment: Option<&'static str>,
        block_comment: Option<(&'static str, &'static str)>,
        single_quoted_strings: bool,
    ) -> Self {
        Self { line_comment, block_comment, single_quoted_strings, comment_needs_space: false }
    }

    fn find_comment_end(self, bytes: &[u8], offset: usize) -> Option<usize> {
        let rest = &bytes[offset..];
        if let Some((open, close)) = self.block_comment
            && rest.starts_with(open.as_bytes())
        {
            let close_at = find_bytes(bytes, offset + open.len(), close.as_bytes());
            return Some(close_at.map_or(bytes.len(), |close_at| close_at + close.len()));
        }
        let lacks_leading_space =
            self.comment_needs_space && offset > 0 && !bytes[offset - 1].is_ascii_whitespace();
        (!lacks_leading_space && rest.starts_with(self.line_comment?.as_bytes()))
            .then(|| find_line_end(bytes, offset))
    }

    fn find_string_end(self, bytes: &[u8], offset: usize) -> Option<usize> {
        let quote = bytes[offset];
        if quote == b'\'' && !self.single_quoted_strings {
            let escaped =
                bytes.get(offset + 1).is_some_and(|next| *next == b'\\' || !next.is_ascii());
            let max_length = if escaped { 12 } else { 3 };
            return find_closing_quote(
                &bytes[..bytes.len().min(offset + max_length)],
                offset + 1,
                b"'",
                false,
            );
        }
        match quote {
            b'"' | b'\'' if bytes[offset..].starts_with(&[quote; 3]) => Some(
                find_closing_quote(bytes, offset + 3, &[quote; 3], true).unwrap_or(bytes.len()),
            ),
            b'"' | b'\'' | b'`' => find_closing_quote(bytes, offset + 1, &[quote], quote == b'`'),
            _ => None,
        }
    }
}

/// A copy of `text` with comments and strings masked. Byte offsets and line breaks are preserved.
pub(crate) fn mask_comments_and_strings(text: &str, lexicon: LexicalRules) -> Vec<u8> {
    let bytes = text.as_bytes();
    let mut masked = bytes.to_vec();
    let mut offset = 0;
    while offset < bytes.len() {
        if !bytes[offset].is_ascii_punctuation() {
            offset += 1;
        } else if bytes[offset] == b'\\' {
            offset += 2;
        } else if let Some(end) = lexicon.find_comment_end(bytes, offset) {
            fill_except_newlines(&mut masked[offset..end], COMMENT);
            offset = end;
        } else if let Some(end) = lexicon.find_string_end(bytes, offset) {
            fill_except_newlines(&mut masked[offset..end], STRING);
            if masked[end - 1] == STRING {
                masked[end - 1] = b'"';
            }
            offset = end;
        } else {
            offset += 1;
        }
    }
    masked
}

fn find_closing_quote(
    bytes: &[u8],
    mut offset: usize,
    quote: &[u8],
    multiline: bool,
) -> Option<usize> {
    loop {
        match *bytes.get(offset)? {
            b'\\' if bytes[offset + 1..].starts_with(b"\r\n") => offset += 3,
            b'\\' => offset += 2,
            b'\n' if !multiline => return None,
            _ if bytes[offset..].starts_with(quote) => return Some(offset + quote.len()),
            _ => offset += 1,
        }
    }
}

pub(crate) fn fill_except_newlines(bytes: &mut [u8], filler: u8) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = filler);
}

pub(crate) fn find_bytes(bytes: &[u8], from: usize, needle: &[u8]) -> Option<usize> {
    let mut windows = bytes.get(from..)?.windows(needle.len());
    windows
        .position(|window| window[0] == needle[0] && window == needle)
        .map(|offset| from + offset)
}

pub(crate) fn find_line_end(bytes: &[u8], from: usize) -> usize {
    find_bytes(bytes, from, b"\n").unwrap_or(bytes.len())
}

/// Each line's range, without its newline.
pub(crate) fn iter_line_ranges(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    bytes.split(|byte| *byte == b'\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end + 1;
        Some(range)
    })
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The words in a part of a masked text. Numbers are not words.
pub(crate) fn iter_word_ranges(
    masked: &[u8],
    within: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let mut offset = within.start;
    std::iter::from_fn(move || {
        let start = (offset..within.end).find(|index| is_word_byte(masked[*index]))?;
        offset =
            (start..within.end).find(|index| !is_word_byte(masked[*index])).unwrap_or(within.end);
        Some(start..offset)
    })
    .filter(|word| !masked[word.start].is_ascii_digit())
}

/// Whether a word is written like a macro or a constant.
pub(crate) fn is_upper_case(word: &[u8]) -> bool {
    word.len() > 1
        && word.iter().any(u8::is_ascii_uppercase)
        && !word.iter().any(u8::is_ascii_lowercase)
}

/// Opening brackets minus closing ones.
pub(crate) fn compute_bracket_balance(masked: &[u8]) -> isize {
    masked
        .iter()
        .map(|byte| isize::from(b"([{".contains(byte)) - isize::from(b")]}".contains(byte)))
        .sum()
}
