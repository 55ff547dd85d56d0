//! The lines that context is gathered for.

use std::collections::BTreeSet;

use firstpass_change::{Line, LineKind};

use super::symbol_lookup::is_comment;
use crate::input::ReviewInput;
use crate::input::reader::Document;
use crate::plan::FilePart;
use firstpass_types::Span;

#[derive(Default)]
pub struct ContextRequest {
    pub files: Vec<FileFocus>,
    /// In tokens.
    pub budget: u32,
    /// Locations that a claim cites.
    pub cited: Vec<(String, Span)>,
    /// Names that a claim's text mentions.
    pub mentioned: Vec<String>,
}

/// The lines of interest in one file.
#[derive(Default)]
pub struct FileFocus {
    pub path: String,
    /// New-side lines: those added, or those that a claim is about.
    pub lines: BTreeSet<u32>,
    /// Removed lines, each with the number of the new-side line that follows it.
    pub removed: Vec<(u32, Line)>,
    /// New-side lines that the prompt already contains.
    pub shown: BTreeSet<u32>,
}

impl ContextRequest {
    pub fn from_parts(input: &ReviewInput, parts: &[FilePart], budget: u32) -> Self {
        let mut focus = Self { budget, ..Self::default() };
        for part in parts {
            let file_focus = focus.get_or_insert_file(&input.change.files[part.file].path);
            for (position, line) in part.lines(&input.change) {
                file_focus.shown.extend(line.new);
                match line.kind {
                    LineKind::Added => file_focus.lines.extend(line.new),
                    LineKind::Removed => file_focus.removed.push((position, line.clone())),
                    LineKind::Context => {}
                }
            }
        }
        focus
    }

    pub fn get_file(&self, path: &str) -> Option<&FileFocus> {
        self.files.iter().find(|file_focus| file_focus.path == path)
    }

    pub fn get_or_insert_file(&mut self, path: &str) -> &mut FileFocus {
        let index =
            self.files.iter().position(|file_focus| file_focus.path == path).unwrap_or_else(|| {
                self.files.push(FileFocus { path: path.to_owned(), ..FileFocus::default() });
                self.files.len() - 1
            });
        &mut self.files[index]
    }

    pub fn is_line_shown(&self, path: &str, line: u32) -> bool {
        self.get_file(path).is_some_and(|file_focus| file_focus.shown.contains(&line))
    }
}

impl FileFocus {
    /// Like `list_positions`, but without blank lines and comments, which would mark a whole class
    /// as changed.
    pub fn list_code_positions(&self, document: &Document) -> BTreeSet<u32> {
        let is_code = |text: &str| !text.trim().is_empty() && !is_comment(text);
        let added =
            self.lines.iter().copied().filter(|&line| document.get_line(line).is_some_and(is_code));
        let removed = self
            .removed
            .iter()
            .filter(|(_, line)| is_code(&line.text))
            .map(|(position, _)| *position);
        let positions: BTreeSet<u32> = added.chain(removed).collect();
        if positions.is_empty() { self.list_positions() } else { positions }
    }

    /// The new-side line numbers of `lines` and `removed`.
    pub fn list_positions(&self) -> BTreeSet<u32> {
        self.lines
            .iter()
            .copied()
            .chain(self.removed.iter().map(|(position, _)| *position))
            .collect()
    }
}
