//! Combines several diffs of one file into one, for a patch series or a change of file type.

use std::collections::{HashMap, VecDeque};

use super::paths::PatchFileDiff;
use super::sections::ParsedDiff;
use crate::{
    Content, Error, FileDiff, FileMetadata, FileStatus, Hunk, Line, LineKind, SideMetadata,
};
use firstpass_types::Side;

/// `git log` prints the newest commit first, unless the blob ids show the reverse order.
pub(super) fn is_newest_first(document: &ParsedDiff) -> bool {
    if !document.is_log {
        return false;
    }
    let mut earlier = HashMap::new();
    for section in &document.sections {
        let Some((old, new)) = &section.blob_ids else { continue };
        if let Some((patch, old_before, new_before)) =
            earlier.insert(&section.new_name, (section.patch_index, old, new))
            && patch != section.patch_index
            && (new_before == old) != (old_before == new)
        {
            return old_before == new;
        }
    }
    true
}

pub(super) fn combine_patches(steps: Vec<PatchFileDiff>) -> Result<Vec<FileDiff>, Error> {
    let mut slots: Vec<Option<PatchFileDiff>> = Vec::with_capacity(steps.len());
    let mut slot_of: HashMap<String, usize> = HashMap::new();
    for PatchFileDiff { patch_index: patch, mut file } in steps {
        if let Some(&source) = file.old_path.as_ref().and_then(|path| slot_of.get(path)) {
            // Within one patch, a rename or copy starts from the file as it was before the patch.
            let is_earlier = |step: &PatchFileDiff| step.patch_index != patch;
            let earlier = match file.status {
                FileStatus::Copied => {
                    slots[source].as_ref().filter(|step| is_earlier(step)).map(|s| s.file.clone())
                }
                _ => slots[source].take_if(|step| is_earlier(step)).map(|step| step.file),
            };
            if let Some(earlier) = earlier {
                let Some(joined) = join_file_diffs(earlier, file)? else { continue };
                file = joined;
            }
        }
        let slot = *slot_of.entry(file.path.clone()).or_insert(slots.len());
        slots.resize_with(slots.len().max(slot + 1), || None);
        let joined = match slots[slot].take() {
            Some(earlier) if file.old_path.is_none() => join_file_diffs(earlier.file, file)?,
            _ => Some(file),
        };
        slots[slot] = joined.map(|file| PatchFileDiff { patch_index: patch, file });
    }
    Ok(slots.into_iter().flatten().map(|step| step.file).collect())
}

/// None if `first` creates the file and `second` deletes it.
fn join_file_diffs(first: FileDiff, second: FileDiff) -> Result<Option<FileDiff>, Error> {
    use FileStatus::{Added, Copied, Deleted, Modified, Renamed};
    let origin = first.base_path().to_owned();
    let (status, path) = match (first.status, second.status) {
        (Added | Copied, Deleted) => return Ok(None),
        (_, Deleted) => (Deleted, origin.clone()),
        (Added, _) => (Added, second.path),
        _ if origin == second.path => (Modified, second.path),
        (Copied, _) | (_, Copied) => (Copied, second.path),
        _ => (Renamed, second.path),
    };
    let content = match (first.content, second.content) {
        (Content::Binary, _) | (_, Content::Binary) => Content::Binary,
        (Content::Text, _) => Content::Text,
        (_, content) => content,
    };
    let metadata = join_metadata(first.metadata, second.metadata, status);
    let hunks = match content {
        Content::Binary => Vec::new(),
        _ => compose_hunks(first.hunks, second.hunks).ok_or_else(|| {
            Error::new(format!(
                "the diff changes `{path}` twice, in ways that contradict each other"
            ))
            .with_hint("give patches in the order in which they apply, or review their commits")
        })?,
    };
    let old_path = matches!(status, Renamed | Copied).then_some(origin);
    Ok(Some(FileDiff { path, old_path, status, content, metadata, hunks }))
}

/// A diff that does not state a mode or change an encoding leaves the other diff's value.
fn join_metadata(first: FileMetadata, second: FileMetadata, status: FileStatus) -> FileMetadata {
    let select_encodings = |one: FileMetadata| {
        Some((one.old.encoding, one.new.encoding)).filter(|(old, new)| old != new)
    };
    let (first_encodings, second_encodings) = (select_encodings(first), select_encodings(second));
    let old = SideMetadata {
        mode: first.old.mode.or(second.old.mode).filter(|_| status != FileStatus::Added),
        encoding: first_encodings.or(second_encodings).unwrap_or_default().0,
    };
    let new = SideMetadata {
        mode: second.new.mode.or(first.new.mode).filter(|_| status != FileStatus::Deleted),
        encoding: second_encodings.or(first_encodings).unwrap_or_default().1,
    };
    FileMetadata { old, new }
}

/// A part of the intermediate version of the file: a line of a hunk, or a gap between hunks.
enum SeriesSegment {
    Line(Line),
    Gap(u32),
}

fn split_into_segments(hunks: Vec<Hunk>, middle: Side) -> VecDeque<SeriesSegment> {
    let mut segments = VecDeque::new();
    let mut next = 1;
    for hunk in hunks {
        if hunk.get_start_line(middle) > next {
            segments.push_back(SeriesSegment::Gap(hunk.get_start_line(middle) - next));
        }
        next = hunk.get_end_line(middle);
        segments.extend(hunk.lines.into_iter().map(SeriesSegment::Line));
    }
    segments
}

fn peek_gap_length(segments: &VecDeque<SeriesSegment>) -> u32 {
    match segments.front() {
        Some(SeriesSegment::Line(_)) => 0,
        Some(SeriesSegment::Gap(lines)) => *lines,
        None => u32::MAX,
    }
}

/// Consumes and returns one hunk line, or consumes `lines` lines of a gap.
fn consume_segment(segments: &mut VecDeque<SeriesSegment>, lines: u32) -> Option<Line> {
    match segments.pop_front()? {
        SeriesSegment::Line(line) => return Some(line),
        SeriesSegment::Gap(left) if left > lines => {
            segments.push_front(SeriesSegment::Gap(left - lines))
        }
        SeriesSegment::Gap(_) => {}
    }
    None
}

fn consume_line_of_kind(segments: &mut VecDeque<SeriesSegment>, kind: LineKind) -> Option<Line> {
    let is_next = matches!(segments.front(), Some(SeriesSegment::Line(line)) if line.kind == kind);
    if is_next { consume_segment(segments, 1) } else { None }
}

/// The hunks of applying `first` and then `second`; none if they conflict on a line.
fn compose_hunks(first: Vec<Hunk>, second: Vec<Hunk>) -> Option<Vec<Hunk>> {
    let (mut first, mut second) =
        (split_into_segments(first, Side::New), split_into_segments(second, Side::Old));
    let mut hunks = Vec::new();
    let mut hunk = Hunk::builder(1, 1);
    while !first.is_empty() || !second.is_empty() {
        let one_sided = consume_line_of_kind(&mut first, LineKind::Removed)
            .or_else(|| consume_line_of_kind(&mut second, LineKind::Added));
        if let Some(line) = one_sided {
            hunk.push(line.kind, line.text, line.ending);
            continue;
        }
        let lines = peek_gap_length(&first).min(peek_gap_length(&second)).max(1);
        match (consume_segment(&mut first, lines), consume_segment(&mut second, lines)) {
            (None, None) => hunks.push(hunk.skip_lines(lines)),
            (Some(line), None) | (None, Some(line)) => hunk.push(line.kind, line.text, line.ending),
            (Some(before), Some(after)) if before.text != after.text => return None,
            (Some(before), Some(after)) => match (before.kind, after.kind) {
                (LineKind::Added, LineKind::Removed) => {}
                (LineKind::Context, kind) | (kind, _) => hunk.push(kind, after.text, after.ending),
            },
        }
    }
    hunks.push(hunk.build_hunk());
    hunks.retain(|hunk| hunk.lines.iter().any(Line::is_changed));
    Some(hunks)
}
