//! Numbers lines and groups them into hunks.

use crate::{Hunk, Line, LineKind};
use firstpass_types::LineEnding;

impl Hunk {
    pub(crate) fn builder(old_start: u32, new_start: u32) -> HunkBuilder {
        let hunk = Self { old_start, new_start, lines: Vec::new() };
        HunkBuilder { old: old_start, new: new_start, hunk }
    }
}

pub(crate) struct HunkBuilder {
    old: u32,
    new: u32,
    hunk: Hunk,
}

impl HunkBuilder {
    pub fn push(&mut self, kind: LineKind, text: String, ending: LineEnding) {
        let old = (kind != LineKind::Added).then(|| post_increment(&mut self.old));
        let new = (kind != LineKind::Removed).then(|| post_increment(&mut self.new));
        self.hunk.lines.push(Line { kind, old, new, text, ending });
    }

    /// Records that the last pushed line ends the file without a newline.
    pub fn mark_missing_newline(&mut self) {
        if let Some(line) = self.hunk.lines.last_mut() {
            line.ending = LineEnding::Missing;
        }
    }

    /// Returns the current hunk, and starts the next one `lines` unchanged lines later.
    pub fn skip_lines(&mut self, lines: u32) -> Hunk {
        let next = Hunk::builder(self.old.saturating_add(lines), self.new.saturating_add(lines));
        std::mem::replace(self, next).build_hunk()
    }

    pub fn build_hunk(self) -> Hunk {
        self.hunk
    }
}

fn post_increment(number: &mut u32) -> u32 {
    std::mem::replace(number, number.saturating_add(1))
}
