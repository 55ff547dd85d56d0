//! Packs files into units, so that every changed line is in exactly one.

use std::collections::HashSet;

use firstpass_change::Change;

use crate::plan::unit::{DiffSize, FilePart};
use crate::text::list_positioned_lines;

/// Cuts a file that exceeds `limit` at the best boundary: between hunks, else before a symbol, else after a blank line.
pub fn split_file(
    change: &Change,
    file: usize,
    limit: DiffSize,
    symbol_starts: &HashSet<u32>,
) -> Vec<FilePart> {
    let diff = &change.files[file];
    let lines: Vec<_> = list_positioned_lines(diff).collect();
    if diff.count_changed_lines() == 0 {
        return vec![FilePart { file, rows: 0..0 }];
    }
    let hunk_lengths = diff.hunks.iter().map(|hunk| hunk.lines.len());
    let hunk_ends: HashSet<usize> = hunk_lengths
        .scan(0, |end, length| {
            *end += length;
            Some(*end)
        })
        .collect();
    let score_boundary = |row: usize| {
        let (position, _) = lines[row];
        let (previous_position, previous) = lines[row - 1];
        let starts_symbol = symbol_starts.contains(&position) && previous_position != position;
        (hunk_ends.contains(&row), starts_symbol, previous.text.trim().is_empty())
    };
    let heading_size = DiffSize::from_heading(diff);
    let mut parts = Vec::new();
    let mut start = 0;
    while start < lines.len() {
        let mut size = heading_size;
        let fitting = lines[start..].iter().take_while(|(_, line)| {
            size = size + DiffSize::from_line(line);
            size.fits_within(limit)
        });
        let mut end = start + fitting.count().max(1);
        if end < lines.len() {
            end = (start + (end - start).div_ceil(3)..=end)
                .max_by_key(|&row| score_boundary(row))
                .unwrap_or(end);
        }
        if lines[start..end].iter().any(|(_, line)| line.is_changed()) {
            parts.push(FilePart { file, rows: start..end });
        }
        start = end;
    }
    parts
}

/// Joins related files first, the strongest relations before the others, then fills units in path order.
pub fn pack_parts(
    change: &Change,
    parts: Vec<FilePart>,
    related: &[(usize, usize)],
    limit: DiffSize,
) -> Vec<Vec<FilePart>> {
    let mut group_of = vec![None; change.files.len()];
    let mut groups: Vec<(DiffSize, Vec<FilePart>)> = Vec::new();
    for part in parts {
        group_of[part.file] = Some(groups.len());
        groups.push((part.compute_size(change), vec![part]));
    }
    for &(one, other) in related {
        let (Some(one), Some(other)) = (group_of[one], group_of[other]) else { continue };
        if one != other && (groups[one].0 + groups[other].0).fits_within(limit) {
            let (size, moved) = std::mem::take(&mut groups[other]);
            for part in &moved {
                group_of[part.file] = Some(one);
            }
            groups[one].0 = groups[one].0 + size;
            groups[one].1.extend(moved);
        }
    }
    groups.retain(|(_, parts)| !parts.is_empty());
    groups.sort_by_key(|(_, parts)| &change.files[parts[0].file].path);
    let mut units: Vec<(DiffSize, Vec<FilePart>)> = Vec::new();
    for (size, parts) in groups {
        match units.iter_mut().find(|(taken, _)| (*taken + size).fits_within(limit)) {
            Some(unit) => {
                unit.0 = unit.0 + size;
                unit.1.extend(parts);
            }
            None => units.push((size, parts)),
        }
    }
    units.into_iter().map(|(_, parts)| parts).collect()
}
