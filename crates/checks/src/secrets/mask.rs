//! Replaces secrets, preserving line numbers.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use firstpass_change::FileDiff;
use firstpass_types::Side;

use super::{Confidence, MASK, SecretScanner, value};
use crate::side_view;

/// Masking one secret can create a word boundary that exposes another, so masking repeats. A line
/// that still changes after this many passes is masked entirely.
const MAX_PASSES: usize = 6;

impl SecretScanner {
    /// `text` with each secret replaced by [`MASK`]. `path` is empty for free text.
    pub fn mask<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        let lines = side_view::split_lines(text);
        let masked = self.mask_lines(path, &lines, true);
        if masked.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut result = String::with_capacity(text.len());
        for (index, (full, bare)) in text.split_inclusive('\n').zip(lines).enumerate() {
            result.push_str(masked.get(&index).map_or(bare, String::as_str));
            result.push_str(&full[bare.len()..]);
        }
        Cow::Owned(result)
    }

    /// Masks every line of a diff as [`Self::mask`] would mask it in the whole file.
    ///
    /// Without the whole texts, a hunk that could be the middle of a private key is masked too.
    pub fn mask_diff(&self, file: &mut FileDiff, old: Option<&str>, new: Option<&str>) {
        let (mut old, old_is_whole) = self.mask_side(file, Side::Old, old);
        let (mut new, new_is_whole) = self.mask_side(file, Side::New, new);
        for line in file.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            // A heuristic match in an old-side hunk does not override a scan of the whole new file.
            let trust_old = old_is_whole || !new_is_whole || line.new.is_none();
            let as_new = line.new.and_then(|number| new.remove(&number));
            let as_old = line.old.filter(|_| trust_old).and_then(|number| old.remove(&number));
            if let Some(masked) = as_new.or(as_old) {
                line.text = masked;
            }
        }
    }

    /// The secrets on any line of a diff that are distinctive enough to be masked elsewhere too.
    pub fn collect_secret_values(&self, file: &FileDiff) -> Vec<String> {
        let mut values = BTreeSet::new();
        for side in [Side::Old, Side::New] {
            for block in side_view::collect_line_blocks(file, side, None) {
                for found in self.scan_secrets(get_side_path(file, side), &block.lines, true) {
                    let secret = &block.lines[found.line][found.range];
                    if found.confidence > Confidence::Possible || value::is_distinctive(secret) {
                        values.insert(secret.to_owned());
                    }
                }
            }
        }
        values.into_iter().collect()
    }

    /// The masked lines by line number, and whether the whole file was scanned.
    fn mask_side(
        &self,
        file: &FileDiff,
        side: Side,
        text: Option<&str>,
    ) -> (HashMap<u32, String>, bool) {
        let blocks = side_view::collect_line_blocks(file, side, text);
        let mut by_number = HashMap::new();
        for block in &blocks {
            let masked =
                self.mask_lines(get_side_path(file, side), &block.lines, block.is_whole_file);
            by_number.extend(
                masked.into_iter().map(|(index, line)| (block.get_line_number(index), line)),
            );
        }
        (by_number, blocks.iter().all(|block| block.is_whole_file))
    }

    /// The lines that masking changes, by index.
    fn mask_lines(
        &self,
        path: &str,
        lines: &[&str],
        is_whole_file: bool,
    ) -> HashMap<usize, String> {
        let mut masked: HashMap<usize, String> = HashMap::new();
        for pass in 1.. {
            let mut current = lines.to_vec();
            masked.iter().for_each(|(index, line)| current[*index] = line);
            let mut spans: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
            for found in self.scan_secrets(path, &current, is_whole_file) {
                spans.entry(found.line).or_default().push(found.range);
            }
            for (index, line) in current.iter().enumerate() {
                self.known.find_matches(line, |range| spans.entry(index).or_default().push(range));
            }
            let changed: Vec<(usize, String)> = (spans.into_iter())
                .map(|(index, spans)| (index, replace_spans(current[index], spans)))
                .filter(|(index, line)| line != current[*index])
                .map(|(index, line)| (index, if pass < MAX_PASSES { line } else { MASK.into() }))
                .collect();
            if changed.is_empty() {
                break;
            }
            masked.extend(changed);
        }
        masked
    }
}

fn get_side_path(file: &FileDiff, side: Side) -> &str {
    match side {
        Side::Old => file.base_path(),
        Side::New => &file.path,
    }
}

/// Spans that overlap each other or an earlier mask become one mask.
fn replace_spans(line: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.extend(line.match_indices(MASK).map(|(at, _)| at..at + MASK.len()));
    spans.sort_by_key(|span| span.start);
    let mut result = String::with_capacity(line.len());
    let mut masked_end = 0;
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        if span.start >= masked_end {
            result.push_str(&line[masked_end..span.start]);
            result.push_str(MASK);
        }
        masked_end = masked_end.max(span.end);
    }
    result + &line[masked_end..]
}
