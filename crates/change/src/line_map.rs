//! Finds lines in a diff by number, and maps line numbers between the two sides.

use crate::{FileDiff, FileStatus, Hunk, Line};
use firstpass_types::Side;

impl Hunk {
    pub(crate) fn get_start_line(&self, side: Side) -> u32 {
        match side {
            Side::New => self.new_start,
            Side::Old => self.old_start,
        }
    }

    /// The number of the first line after the hunk.
    pub(crate) fn get_end_line(&self, side: Side) -> u32 {
        let last = self.lines.iter().rev().find_map(|line| line.get_number(side));
        last.map_or(self.get_start_line(side), |last| last.saturating_add(1))
    }

    fn find_line(&self, side: Side, number: u32) -> Option<&Line> {
        // Lines of the other side can only increase the index, so this is a lower bound.
        let earliest = number.checked_sub(self.get_start_line(side))? as usize;
        self.lines.get(earliest..)?.iter().find(|line| line.get_number(side) == Some(number))
    }
}

impl FileDiff {
    /// The index of the hunk that shows this line, changed or as context.
    pub fn find_hunk_index(&self, side: Side, line: u32) -> Option<usize> {
        let index = self.find_preceding_hunk_index(side, line)?;
        (line < self.hunks[index].get_end_line(side)).then_some(index)
    }

    pub fn find_line(&self, side: Side, line: u32) -> Option<&Line> {
        self.hunks[self.find_preceding_hunk_index(side, line)?].find_line(side, line)
    }

    /// The new number of `old_line`, inside or outside a hunk; none if it was removed.
    pub fn map_to_new_line(&self, old_line: u32) -> Option<u32> {
        self.map_to_opposite_side(Side::Old, old_line)
    }

    /// The new number of `old_line`. For a removed line, that of the next line, else the previous.
    pub fn find_nearest_new_line(&self, old_line: u32) -> Option<u32> {
        if matches!(self.status, FileStatus::Added | FileStatus::Deleted) {
            return None;
        }
        self.map_to_new_line(old_line).or_else(|| {
            let hunk = &self.hunks[self.find_hunk_index(Side::Old, old_line)?];
            let mut remaining_lines =
                hunk.lines.iter().skip_while(|line| line.old != Some(old_line));
            let before = || hunk.get_end_line(Side::New).saturating_sub(1).max(1);
            Some(remaining_lines.find_map(|line| line.new).unwrap_or_else(before))
        })
    }

    /// The old number of `new_line`, inside or outside a hunk; none if it was added.
    pub fn map_to_old_line(&self, new_line: u32) -> Option<u32> {
        self.map_to_opposite_side(Side::New, new_line)
    }

    fn map_to_opposite_side(&self, side: Side, number: u32) -> Option<u32> {
        if number == 0 || matches!(self.status, FileStatus::Added | FileStatus::Deleted) {
            return None;
        }
        let Some(index) = self.find_preceding_hunk_index(side, number) else {
            return Some(number);
        };
        let hunk = &self.hunks[index];
        match hunk.find_line(side, number) {
            Some(line) => line.get_number(side.opposite()),
            None => hunk
                .get_end_line(side.opposite())
                .checked_add(number.checked_sub(hunk.get_end_line(side))?),
        }
    }

    fn find_preceding_hunk_index(&self, side: Side, number: u32) -> Option<usize> {
        self.hunks.partition_point(|hunk| hunk.get_start_line(side) <= number).checked_sub(1)
    }
}
