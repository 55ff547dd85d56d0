//! Embeds a change in a larger one by moving its base to an ancestor.

use std::path::Path;

use firstpass_change::{Change, ChangeSource};
use firstpass_types::{Location, Side};

use super::{git, open_range};
use crate::error::Error;
use crate::location::map_to_head;
use crate::schema_v1::Label;

/// A neutral title that identifies none of the commits.
const TITLE: &str = "Several changes";
const MAX_COMMITS: u32 = 5_000;

/// Widens `narrow` to at least `lines` changed lines, and remaps `labels` to the result in place.
pub fn widen_change(
    dir: &Path,
    narrow: &Change,
    [base, head]: [&str; 2],
    lines: u64,
    labels: &mut [Label],
) -> Result<ChangeSource, Error> {
    let wide_base = find_wide_base(dir, base, head, lines)?;
    if labels.iter().any(|label| label.place.side == Side::Old) {
        let earlier = open_range(dir, &wide_base, base)?.change;
        for label in labels.iter_mut().filter(|label| label.place.side == Side::Old) {
            label.place = remap_location(&label.place, &earlier, narrow).ok_or_else(|| {
                Error::new(format!("{} is on neither side of the widened change", label.place))
            })?;
        }
    }
    let mut source = open_range(dir, &wide_base, head)?;
    (source.change.title, source.change.description) = (TITLE.to_owned(), String::new());
    Ok(source)
}

fn find_wide_base(dir: &Path, base: &str, head: &str, lines: u64) -> Result<String, Error> {
    let max_count_option = format!("--max-count={MAX_COMMITS}");
    let ancestors = git::run_command(git::build_command(dir).args([
        "rev-list",
        "--first-parent",
        &max_count_option,
        base,
    ]))?;
    let mut biggest = 0;
    for ancestor in ancestors.lines() {
        let options = ["diff-tree", "-r", "-M", "--numstat", ancestor, head];
        let files = git::run_command(git::build_command(dir).args(options))?;
        let counts = files.lines().flat_map(|file| file.split('\t').take(2));
        biggest = counts.filter_map(|count| count.parse::<u64>().ok()).sum::<u64>().max(biggest);
        if biggest >= lines {
            return Ok(ancestor.to_owned());
        }
    }
    Err(Error::new(format!("its history widens the change to only {biggest} lines"))
        .with_hint("lower --widen, or deepen the clone"))
}

/// Maps `location` to the wide change. Lines both added and removed within it map to their position
/// at the head.
fn remap_location(location: &Location, earlier: &Change, narrow: &Change) -> Option<Location> {
    let path_at_base =
        narrow.find_file(&location.path).map_or(location.path.as_str(), |it| it.base_path());
    let Some(file) = earlier.find_file(path_at_base) else { return Some(location.clone()) };
    let mut kept = location.lines().filter_map(|line| file.map_to_old_line(line));
    match kept.next() {
        Some(start_line) => {
            let end_line = kept.next_back().unwrap_or(start_line);
            Some(Location { start_line, end_line, ..location.clone() })
        }
        None => map_to_head(location, narrow),
    }
}
