//! Literal values to mask wherever they appear.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;

use super::value;

/// A shorter value occurs inside other words by chance, so it is masked only as a whole word.
const MIN_SUBSTRING_LENGTH: usize = 8;
const MIN_WORD_LENGTH: usize = 4;

#[derive(Default)]
pub(super) struct KnownSecrets {
    values: BTreeSet<String>,
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl KnownSecrets {
    pub fn add_secret(&mut self, value: &str) {
        for line in value.lines().map(str::trim) {
            let is_mixed =
                value::has_letter(line) && (value::has_digit(line) || value::has_symbol(line));
            let min_length = if is_mixed { MIN_WORD_LENGTH } else { MIN_SUBSTRING_LENGTH };
            if line.len() >= min_length && !line.starts_with("-----") {
                self.values.insert(line.to_owned());
                self.searcher.take();
            }
        }
    }

    pub fn find_matches(&self, line: &str, mut on_match: impl FnMut(Range<usize>)) {
        if self.values.is_empty() {
            return;
        }
        let mut on_match = |range: Range<usize>| {
            let is_inside_word = line[..range.start].ends_with(|c: char| c.is_ascii_alphanumeric())
                || line[range.end..].starts_with(|c: char| c.is_ascii_alphanumeric());
            if range.len() >= MIN_SUBSTRING_LENGTH || !is_inside_word {
                on_match(range);
            }
        };
        match self.searcher.get_or_init(|| AhoCorasick::new(&self.values).ok()) {
            Some(searcher) => {
                searcher.find_overlapping_iter(line).for_each(|at| on_match(at.range()))
            }
            // The automaton could not be built, so fall back to a linear search per value.
            None => (self.values.iter())
                .flat_map(|value| line.match_indices(value.as_str()))
                .for_each(|(at, value)| on_match(at..at + value.len())),
        }
    }
}
