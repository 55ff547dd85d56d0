//! Detects whether a finding duplicates an earlier one, possibly reworded or moved.

use firstpass_report::Finding;

const MIN_TEXT_SIMILARITY: f32 = 0.3;
const HIGH_TEXT_SIMILARITY: f32 = 0.6;
const MAX_LINE_DISTANCE: u32 = 10;

pub fn is_identical(earlier: &Finding, new: &Finding) -> bool {
    earlier.id == new.id && !is_more_severe(earlier, new)
}

/// `is_located` means that the code of `earlier` still exists and its line numbers are current.
pub fn is_duplicate(earlier: &Finding, is_located: bool, new: &Finding) -> bool {
    if (&earlier.path, earlier.side) != (&new.path, new.side) || is_more_severe(earlier, new) {
        return false;
    }
    let similarity = earlier.compute_similarity(new);
    let is_same_kind = earlier.category == new.category;
    let distance = (earlier.start_line.saturating_sub(new.end_line))
        .max(new.start_line.saturating_sub(earlier.end_line));
    let is_near =
        earlier.symbol == new.symbol && (new.symbol.is_some() || distance <= MAX_LINE_DISTANCE);
    // A check uses the same text for every match, so text similarity is no evidence.
    let has_distinct_text = !earlier.source.starts_with("check:") || earlier.source != new.source;
    match (is_located, distance) {
        (true, 0) => is_same_kind || similarity >= MIN_TEXT_SIMILARITY,
        // Similar text about identical code on other lines is a second instance of the defect.
        (true, _) => {
            has_distinct_text
                && is_near
                && similarity >= HIGH_TEXT_SIMILARITY
                && !has_same_code(earlier, new)
        }
        (false, _) => has_distinct_text && is_near && similarity >= MIN_TEXT_SIMILARITY,
    }
}

/// A dismissed minor finding must not suppress a more severe one on the same line.
fn is_more_severe(earlier: &Finding, new: &Finding) -> bool {
    new.severity > earlier.severity && earlier.compute_similarity(new) < MIN_TEXT_SIMILARITY
}

fn has_same_code(one: &Finding, other: &Finding) -> bool {
    one.list_flagged_lines()
        .into_iter()
        .map(str::trim)
        .eq(other.list_flagged_lines().into_iter().map(str::trim))
}
