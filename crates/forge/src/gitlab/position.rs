//! The position of a note in a diff. No I/O.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use firstpass_change::{FileDiff, Hunk, Line, LineKind};
use firstpass_types::Side;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::diffs::DiffVersion;
use crate::Anchor;

/// An added line has only a new number, a removed one only an old number, and an unchanged one
/// must have both.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Position {
    position_type: Option<String>,
    base_sha: Option<String>,
    start_sha: Option<String>,
    pub head_sha: Option<String>,
    old_path: Option<String>,
    new_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line_range: Option<LineRange>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
struct LineRange {
    start: RangeEndpoint,
    end: RangeEndpoint,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
struct RangeEndpoint {
    line_code: Option<String>,
    #[serde(rename = "type")]
    side: Option<String>,
    /// Display-only line numbers. Other clients may omit them or send strings.
    #[serde(skip_serializing_if = "Option::is_none")]
    old_line: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_line: Option<Value>,
}

impl Position {
    /// None unless the version's diff shows both ends in one hunk.
    pub fn from_anchor(anchor: &Anchor, version: &DiffVersion, files: &[FileDiff]) -> Option<Self> {
        let file = files.iter().find(|file| file.path == anchor.path)?;
        let (hunk, first, last) = file.hunks.iter().find_map(|hunk| {
            let index =
                |line| hunk.lines.iter().position(|it| it.get_number(anchor.side) == Some(line));
            Some((hunk, index(anchor.start_line)?, index(anchor.end_line)?))
        })?;
        let end = |index| RangeEndpoint::from_hunk_line(&file.path, hunk, index);
        Some(Self {
            position_type: Some("text".to_owned()),
            base_sha: version.base_commit_sha.clone(),
            start_sha: version.start_commit_sha.clone(),
            head_sha: version.head_commit_sha.clone(),
            old_path: Some(file.old_path.as_ref().unwrap_or(&file.path).clone()),
            new_path: Some(file.path.clone()),
            old_line: hunk.lines[last].old,
            new_line: hunk.lines[last].new,
            line_range: (first < last).then(|| LineRange { start: end(first), end: end(last) }),
        })
    }

    /// Removes the range's display-only line numbers. Returns false if there were none.
    pub fn clear_range_line_numbers(&mut self) -> bool {
        let ends = self.line_range.iter_mut().flat_map(|it| [&mut it.start, &mut it.end]);
        let numbers = ends.flat_map(|end| [end.old_line.take(), end.new_line.take()]);
        numbers.flatten().count() > 0
    }

    pub fn to_anchor(&self) -> Anchor {
        let start = self.line_range.as_ref().map(|range| &range.start);
        let starts_removed = start.is_some_and(|it| it.old_line.is_some() && it.new_line.is_none());
        let side = match (self.old_line, self.new_line) {
            (Some(_), new) if new.is_none() || starts_removed => Side::Old,
            _ => Side::New,
        };
        let end_line = if side == Side::Old { self.old_line } else { self.new_line }.unwrap_or(0);
        // A push can move the line and leave the range as it was, so only its length counts.
        let above = self.line_range.as_ref().and_then(|LineRange { start, end }| {
            end.get_line_counter(side)?.checked_sub(start.get_line_counter(side)?)
        });
        let start_line = end_line.saturating_sub(above.unwrap_or(0)).max(1).min(end_line);
        let path = self.new_path.clone().or_else(|| self.old_path.clone()).unwrap_or_default();
        Anchor { path, side, start_line, end_line }
    }
}

impl RangeEndpoint {
    fn from_hunk_line(path: &str, hunk: &Hunk, index: usize) -> Self {
        let line = &hunk.lines[index];
        let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, path.as_bytes());
        let hash = hex::encode(hash);
        let (old, new) =
            (get_line_counter(hunk, index, Side::Old), get_line_counter(hunk, index, Side::New));
        Self {
            line_code: Some(format!("{hash}_{old}_{new}")),
            side: Some(if line.kind == LineKind::Added { "new" } else { "old" }.to_owned()),
            old_line: line.old.map(Value::from),
            new_line: line.new.map(Value::from),
        }
    }

    fn get_line_counter(&self, side: Side) -> Option<u32> {
        self.line_code.as_ref()?.split('_').nth(if side == Side::Old { 1 } else { 2 })?.parse().ok()
    }
}

/// The `side` number in a `line_code`: GitLab's line counter, starting from the hunk header, at
/// `hunk.lines[index]`.
fn get_line_counter(hunk: &Hunk, index: usize, side: Side) -> usize {
    let is_on_side = |line: &&Line| line.get_number(side).is_some();
    let start = if side == Side::Old { hunk.old_start } else { hunk.new_start } as usize;
    match hunk.lines.iter().find(is_on_side) {
        Some(_) => start + hunk.lines[..index].iter().filter(is_on_side).count(),
        // The header of a side with no lines names the line before.
        None => start.saturating_sub(1),
    }
}
