//! A range of lines.

use serde::{Deserialize, Serialize};

/// Lines `first..=last`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    #[serde(rename = "first")]
    pub first: u32,
    #[serde(rename = "last")]
    pub last: u32,
}

impl Span {
    pub fn new(first: u32, last: u32) -> Self {
        let first = first.max(1);
        Self { first, last: last.max(first) }
    }

    pub fn from_line(line: u32) -> Self {
        Self::new(line, line)
    }

    pub fn line_count(self) -> u32 {
        self.last - self.first + 1
    }

    pub fn lines(self) -> std::ops::RangeInclusive<u32> {
        self.first..=self.last
    }

    pub fn contains(self, line: u32) -> bool {
        self.lines().contains(&line)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// The distance in lines to `line`; 0 if the span contains it.
    pub fn distance_to(self, line: u32) -> u32 {
        self.first.saturating_sub(line).max(line.saturating_sub(self.last))
    }

    pub fn widen_range(self, before: u32, after: u32) -> Self {
        Self::new(self.first.saturating_sub(before), self.last.saturating_add(after))
    }

    /// The part that lies inside `bounds`, or the nearest line of `bounds`.
    pub fn clamp_to(self, bounds: Self) -> Self {
        Self::new(
            self.first.clamp(bounds.first, bounds.last),
            self.last.clamp(bounds.first, bounds.last),
        )
    }

    /// Groups ascending line numbers into spans of consecutive lines.
    pub fn group_consecutive_lines(lines: impl IntoIterator<Item = u32>) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        for line in lines {
            match runs.last_mut() {
                Some(run) if line <= run.last.saturating_add(1) => run.last = run.last.max(line),
                _ => runs.push(Self::from_line(line)),
            }
        }
        runs
    }
}
