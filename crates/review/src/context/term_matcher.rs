//! Finds a set of words in a file's bytes, and guesses whether the file defines them.

use std::collections::BTreeMap;

use super::word_index::Occurrence;
use crate::text::is_word_byte;

pub const MAX_LITERAL_BYTES: usize = 60;
const DEFINING_WORDS: [&str; 21] = [
    "def",
    "fn",
    "func",
    "function",
    "class",
    "struct",
    "enum",
    "interface",
    "trait",
    "type",
    "typedef",
    "const",
    "static",
    "let",
    "var",
    "val",
    "define",
    "module",
    "record",
    "fun",
    "union",
];

pub struct TermMatcher<'a> {
    /// Each word, with whether to detect its definitions.
    pub words: Vec<(&'a str, bool)>,
    /// A hash table with chaining and a cheap hash, because every word of the commit is looked up.
    bucket_heads: Vec<u32>,
    next_in_bucket: Vec<u32>,
}

const NO_INDEX: u32 = u32::MAX;

impl<'a> TermMatcher<'a> {
    pub fn new(
        names: impl Iterator<Item = &'a str>,
        other_words: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut words = BTreeMap::new();
        words.extend(other_words.map(|word| (word, false)).chain(names.map(|name| (name, true))));
        let words: Vec<_> = words.into_iter().filter(|(word, _)| !word.is_empty()).collect();
        let mut bucket_heads = vec![NO_INDEX; 1 << 16];
        let chain = |((word, _), index): (&(&str, bool), u32)| {
            std::mem::replace(&mut bucket_heads[compute_bucket(word.as_bytes())], index)
        };
        let next_in_bucket = words.iter().zip(0..).map(chain).collect();
        Self { words, bucket_heads, next_in_bucket }
    }

    #[inline(always)]
    fn find_index(&self, word: &[u8]) -> Option<usize> {
        let mut index = self.bucket_heads[compute_bucket(word)] as usize;
        while self.words.get(index)?.0.as_bytes() != word {
            index = self.next_in_bucket[index] as usize;
        }
        Some(index)
    }

    pub fn find_occurrences(&self, text: &[u8], file: u32) -> Vec<(usize, Occurrence)> {
        let mut seen: Vec<(usize, Occurrence)> = Vec::new();
        let mut index_in_seen = vec![NO_INDEX; self.words.len()];
        let mut record_occurrence = |word: usize, start: usize, end: usize| {
            if index_in_seen[word] == NO_INDEX {
                index_in_seen[word] = seen.len() as u32;
                seen.push((word, Occurrence { file, count: 0, defines: false }));
            }
            let (_, occurrence) = &mut seen[index_in_seen[word] as usize];
            occurrence.count = occurrence.count.saturating_add(1);
            occurrence.defines = occurrence.defines
                || (self.words[word].1 && is_likely_definition(text, start, end));
        };
        for_each_word(text, |start, end| {
            if let Some(word) = self.find_index(&text[start..end]) {
                record_occurrence(word, start, end);
            }
        });
        for quote in memchr::memchr2_iter(b'"', b'\'', text) {
            let start = quote + 1;
            let reach = &text[start..text.len().min(start + MAX_LITERAL_BYTES)];
            let literal = &reach[..memchr::memchr2(text[quote], b' ', reach).unwrap_or(0)];
            // `for_each_word` has already counted a literal that is a single word.
            if !literal.iter().all(|&byte| is_word_byte(byte))
                && let Some(word) = self.find_index(literal)
            {
                record_occurrence(word, start, start + literal.len());
            }
        }
        seen
    }
}

/// Calls `callback` with each word's start and end offset. Boundaries come from a bit mask, since a
/// branch per byte is mispredicted at each boundary.
fn for_each_word(text: &[u8], mut callback: impl FnMut(usize, usize)) {
    static IN_WORD: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < table.len() {
            table[byte] = is_word_byte(byte as u8) as u8;
            byte += 1;
        }
        table
    };
    let mut start = None;
    for (block, bytes) in text.chunks(64).enumerate() {
        let mut inside = 0_u64;
        for &byte in bytes.iter().rev() {
            inside = inside << 1 | u64::from(IN_WORD[usize::from(byte)]);
        }
        let mut edges = inside ^ (inside << 1 | u64::from(start.is_some()));
        while edges != 0 {
            let at = block * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match start.take() {
                Some(start) => callback(start, at),
                None => start = Some(at),
            }
        }
    }
    if let Some(start) = start {
        callback(start, text.len());
    }
}

#[inline(always)]
fn compute_bucket(word: &[u8]) -> usize {
    let (length, at) = (word.len(), |index: usize| usize::from(word[index]));
    (length * 7919 + at(0) * 257 + at(length / 2) * 1031 + at(length - 1) * 31) & 0xffff
}

/// A language-independent heuristic on the line that contains `text[start..end]`.
fn is_likely_definition(text: &[u8], start: usize, end: usize) -> bool {
    const MAX_CONTEXT_BYTES: usize = 160;
    let before = &text[start.saturating_sub(MAX_CONTEXT_BYTES)..start];
    let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    let after = &text[end..text.len().min(end + MAX_CONTEXT_BYTES)];
    let after = after.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    if [b"//".as_slice(), b"/*", b"* ", b"# ", b"import ", b"from ", b"use "]
        .iter()
        .any(|mark| before.starts_with(mark))
    {
        return false;
    }
    let previous = before.rsplit(|&byte| !is_word_byte(byte)).next().unwrap_or_default();
    if DEFINING_WORDS.iter().any(|word| word.as_bytes() == previous) {
        return !after.starts_with(b"*") && after.first().is_none_or(|&next| next != b';');
    }
    let is_path = before.ends_with(b"::") && !before.contains(&b' ') && after.ends_with(b")");
    let follows_type = !is_path
        && !before.iter().any(|byte| b"=(.,".contains(byte))
        && !matches!(
            previous,
            b"return" | b"new" | b"await" | b"else" | b"throw" | b"case" | b"in" | b"if" | b"go"
        );
    let is_method = before.starts_with(b"func (") && before.ends_with(b")");
    match after.first() {
        Some(b'(') if before.is_empty() => !after.ends_with(b";") && !after.ends_with(b")"),
        Some(b'(') => {
            is_method
                || (follows_type
                    && (!after.ends_with(b";") || !previous.is_empty() || before.ends_with(b"*")))
        }
        Some(b'=') => follows_type && !after.starts_with(b"=="),
        Some(b';') => {
            before == b"}" || (follows_type && !before.is_empty() && !before.ends_with(b">"))
        }
        None | Some(b',') => before.is_empty() && text[start].is_ascii_uppercase(),
        Some(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::build_seeded_config;
    use crate::text::split_words_with_offsets;

    proptest! {
        #![proptest_config(build_seeded_config(500))]

        #[test]
        fn words_are_found_across_blocks(text in "([a-z_é]{0,70}[ .\"]{0,2}){0,6}") {
            let mut found = Vec::new();
            for_each_word(text.as_bytes(), |start, end| found.push((start, &text[start..end])));
            prop_assert_eq!(found, split_words_with_offsets(&text).collect::<Vec<_>>());
        }
    }
}
