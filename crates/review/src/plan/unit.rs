//! A `ReviewUnit` is the code of one request; a `FilePart` is its row range in one file.

use std::ops::Range;

use firstpass_change::{Change, FileDiff, Line};

use super::metadata;
use super::snippet::Snippet;
use crate::text::list_positioned_lines;

/// Unchanged lines are truncated to this length; changed lines are never truncated.
pub const MAX_CONTEXT_LINE_BYTES: usize = 300;
/// A line's number and marker in a listing.
const GUTTER_TOKENS: u32 = 2;
const BYTES_PER_TOKEN: usize = 3;

/// The estimate for one listed line.
pub fn estimate_line_tokens(text: &str) -> u32 {
    firstpass_model::estimate_tokens(text) + GUTTER_TOKENS
}

pub fn estimate_bytes(tokens: u32) -> usize {
    tokens as usize * BYTES_PER_TOKEN
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiffSize {
    pub changed_lines: u32,
    pub tokens: u32,
}

impl DiffSize {
    pub fn from_line(line: &Line) -> Self {
        let listed = if line.is_changed() { line.text.len() } else { MAX_CONTEXT_LINE_BYTES };
        let text = &line.text[..line.text.floor_char_boundary(listed)];
        Self { changed_lines: u32::from(line.is_changed()), tokens: estimate_line_tokens(text) }
    }

    pub fn fits_within(self, limit: Self) -> bool {
        self.changed_lines <= limit.changed_lines && self.tokens <= limit.tokens
    }

    /// The heading that a file's lines are listed under.
    pub fn from_heading(file: &FileDiff) -> Self {
        let path_tokens = estimate_line_tokens(&file.path)
            + file.old_path.as_deref().map_or(0, estimate_line_tokens);
        let preview_tokens = metadata::count_preview_lines(file)
            * ((MAX_CONTEXT_LINE_BYTES / BYTES_PER_TOKEN) as u32 + GUTTER_TOKENS);
        let metadata_tokens = firstpass_model::estimate_tokens(&metadata::render_facts(file));
        Self { changed_lines: 0, tokens: 20 + path_tokens + metadata_tokens + preview_tokens }
    }
}

impl std::ops::Add for DiffSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            changed_lines: self.changed_lines + other.changed_lines,
            tokens: self.tokens + other.tokens,
        }
    }
}

impl std::iter::Sum for DiffSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |total, size| total + size)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePart {
    /// An index into the change's files.
    pub file: usize,
    /// Indices into that file's diff lines, counted across its hunks.
    pub rows: Range<usize>,
}

impl FilePart {
    pub fn from_whole_file(change: &Change, file: usize) -> Self {
        Self { file, rows: 0..change.files[file].lines().count() }
    }

    pub fn lines<'a>(&self, change: &'a Change) -> impl Iterator<Item = (u32, &'a Line)> + use<'a> {
        list_positioned_lines(&change.files[self.file]).skip(self.rows.start).take(self.rows.len())
    }

    pub fn compute_size(&self, change: &Change) -> DiffSize {
        DiffSize::from_heading(&change.files[self.file])
            + self.lines(change).map(|(_, line)| DiffSize::from_line(line)).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReviewUnit {
    pub parts: Vec<FilePart>,
    /// Related code, the most relevant first.
    pub context: Vec<Snippet>,
    /// The estimated tokens of its first prompt.
    pub tokens: u32,
}

impl ReviewUnit {
    pub fn compute_size(&self, change: &Change) -> DiffSize {
        self.parts.iter().map(|part| part.compute_size(change)).sum()
    }

    /// Smaller units to retry after a context overflow; empty if this one cannot be reduced.
    pub fn split_in_half(&self, change: &Change) -> Vec<Self> {
        let halves = match self.parts.as_slice() {
            [part] => {
                let changed = part
                    .rows
                    .clone()
                    .zip(part.lines(change))
                    .filter(|(_, (_, line))| line.is_changed());
                let changed: Vec<usize> = changed.map(|(row, _)| row).collect();
                let with_rows = |rows| vec![FilePart { file: part.file, rows }];
                match changed.len() {
                    0 | 1 if self.context.is_empty() => vec![],
                    0 | 1 => return vec![Self { context: Vec::new(), ..self.clone() }],
                    count => {
                        let middle = changed[count / 2];
                        vec![with_rows(part.rows.start..middle), with_rows(middle..part.rows.end)]
                    }
                }
            }
            parts => {
                parts.chunks(parts.len().div_ceil(2).max(1)).map(<[FilePart]>::to_vec).collect()
            }
        };
        let context = &self.context[..self.context.len() / 3];
        halves
            .into_iter()
            .map(|parts| Self { parts, context: context.to_vec(), tokens: self.tokens / 2 })
            .collect()
    }
}
