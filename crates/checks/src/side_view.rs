//! One side of a changed file, as runs of consecutive lines.

use firstpass_change::{FileDiff, FileStatus, LineKind};
use firstpass_types::Side;

pub(crate) struct LineBlock<'a> {
    pub first_line: u32,
    pub lines: Vec<&'a str>,
    /// Whether this is the whole file, and not just a hunk of it.
    pub is_whole_file: bool,
}

impl LineBlock<'_> {
    pub fn get_line_number(&self, index: usize) -> u32 {
        self.first_line.saturating_add(u32::try_from(index).unwrap_or(u32::MAX))
    }
}

/// One block for all of `text` if it matches the diff; otherwise one block per hunk of `side`.
pub(crate) fn collect_line_blocks<'a>(
    file: &'a FileDiff,
    side: Side,
    text: Option<&'a str>,
) -> Vec<LineBlock<'a>> {
    if let Some(text) = text {
        let lines = split_lines(text);
        let matches_diff = file.lines().all(|line| {
            line.get_number(side).is_none_or(|number| {
                let index = (number as usize).checked_sub(1);
                index.and_then(|index| lines.get(index)) == Some(&line.text.as_str())
            })
        });
        if matches_diff {
            return vec![LineBlock { first_line: 1, lines, is_whole_file: true }];
        }
    }
    let is_whole_file = matches!(file.status, FileStatus::Added | FileStatus::Deleted);
    let blocks = file.hunks.iter().filter_map(|hunk| {
        let first_line = hunk.lines.iter().find_map(|line| line.get_number(side))?;
        let on_side = hunk.lines.iter().filter(|line| line.get_number(side).is_some());
        Some(LineBlock {
            first_line,
            lines: on_side.map(|line| line.text.as_str()).collect(),
            is_whole_file,
        })
    });
    blocks.collect()
}

/// The lines without their endings, one for each piece of `split_inclusive('\n')`.
pub(crate) fn split_lines(text: &str) -> Vec<&str> {
    let stripped = text.split_inclusive('\n').map(|line| line.strip_suffix('\n').unwrap_or(line));
    stripped.map(|line| line.strip_suffix('\r').unwrap_or(line)).collect()
}

/// The numbers of a file's added lines.
pub(crate) struct AddedLines(Vec<u32>);

impl AddedLines {
    pub fn from_diff(file: &FileDiff) -> Self {
        let added = file.lines().filter(|line| line.kind == LineKind::Added);
        let mut numbers: Vec<u32> = added.filter_map(|line| line.new).collect();
        numbers.sort_unstable();
        Self(numbers)
    }

    pub fn contains(&self, number: u32) -> bool {
        self.0.binary_search(&number).is_ok()
    }
}
