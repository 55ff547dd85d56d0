//! Validates and compares locations in a change.

use firstpass_change::{Change, FileStatus};
use firstpass_types::{Location, Side};

/// The maximum distance in lines at which a finding matches a label.
const MAX_LINE_DISTANCE: u32 = 3;
/// No file that can be reviewed has more lines.
const MAX_LINE: u32 = 1 << 26;

pub(crate) fn is_valid_location(location: &Location) -> bool {
    (1..=location.end_line).contains(&location.start_line) && location.end_line <= MAX_LINE
}

/// The number of lines between `a` and `b`, if at most `MAX_LINE_DISTANCE`: 0 when they overlap.
/// Without `change`, locations on different sides have no distance.
pub(crate) fn measure_distance(a: &Location, b: &Location, change: Option<&Change>) -> Option<u32> {
    if a.path != b.path {
        return None;
    }
    if a.side != b.side {
        return measure_distance(&map_to_head(a, change?)?, &map_to_head(b, change?)?, None);
    }
    let gap = a.start_line.max(b.start_line).saturating_sub(a.end_line.min(b.end_line));
    (gap <= MAX_LINE_DISTANCE).then_some(gap)
}

/// Maps `location` to the new side. Removed lines map to their replacement, or to the lines around the gap.
pub(crate) fn map_to_head(location: &Location, change: &Change) -> Option<Location> {
    let file = change.find_file(&location.path).filter(|_| location.side == Side::Old);
    let Some(file) = file else { return Some(Location { side: Side::New, ..location.clone() }) };
    if matches!(file.status, FileStatus::Added | FileStatus::Deleted) {
        return None;
    }
    let start_line = (1..=location.start_line).rev().find_map(|line| file.map_to_new_line(line));
    let end_line = (location.end_line..=u32::MAX).find_map(|line| file.map_to_new_line(line))?;
    let start_line = start_line.unwrap_or(1);
    Some(Location { path: location.path.clone(), side: Side::New, start_line, end_line })
}
