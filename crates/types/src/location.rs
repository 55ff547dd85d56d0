//! A line range on one side of a change.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::Side;

/// Lines of one file, both ends included. Evaluation cases and runs store it with these field names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    #[serde(rename = "path")]
    pub path: String,
    #[serde(rename = "side", default = "default_side")]
    pub side: Side,
    #[serde(rename = "start_line")]
    pub start_line: u32,
    #[serde(rename = "end_line")]
    pub end_line: u32,
}

fn default_side() -> Side {
    Side::New
}

impl Location {
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.start_line..=self.end_line
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.path, self.start_line)?;
        if self.end_line != self.start_line {
            write!(formatter, "-{}", self.end_line)?;
        }
        formatter.write_str(if self.side == Side::Old { " (before the change)" } else { "" })
    }
}
