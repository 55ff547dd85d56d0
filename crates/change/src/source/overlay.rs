//! Reconstructs both sides of a diff from the local files, which may match either side or neither.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::ChangeSource;
use super::filters::{
    ContentSource, FilteredPaths, Filters, hide_filtered_content, is_attributes_file,
};
use crate::git::Repository;
use crate::parse::{format_path_list, parse_with_notes};
use crate::snapshot::Directory;
use crate::text::{decode_path, is_binary};
use crate::{Blob, Content, Error, FileDiff, FileStatus, Snapshot};
use firstpass_types::Side;

const HEADER_BYTES: usize = 16;

pub(super) fn open_with_overlay(dir: Option<&Path>, diff: &[u8]) -> Result<ChangeSource, Error> {
    let (mut change, mut notes) = parse_with_notes(diff).map_err(|error| {
        // A diff starts with header lines, which hold no NUL in any supported encoding.
        match is_binary(&diff[..diff.len().min(HEADER_BYTES)]) {
            true => {
                Error::new("the diff is binary, or in UTF-32 or UTF-16 without a byte order mark")
                    .with_hint("save it as UTF-8, as `git diff --output=FILE` does")
            }
            false => error,
        }
    })?;
    let (mut trees, mut filtered_paths) = (Vec::new(), FilteredPaths::new());
    if let Some(dir) = dir
        && let Some(Repository { git, root }) = Repository::discover_repository(dir)?
    {
        trees.extend(
            root.iter().map(|root| Snapshot::from_directory(Directory::new(root, Some(&git)))),
        );
        let head = git.find_commit("HEAD")?.map(|head| Snapshot::from_commit(&git, &head));
        trees.extend(head.clone());
        if let Some(root) = &root {
            let dir = Repository::canonicalize_directory(dir)?;
            let subdirectory =
                Directory::to_git_path(dir.strip_prefix(root).unwrap_or(Path::new("")));
            correct_paths(&mut change.files, &trees, &decode_path(&subdirectory))?;
        }
        // `HEAD` may be the diff's new side, whose attributes must not exempt its own files.
        let changes_attributes = change.files.iter().any(|file| is_attributes_file(&file.path));
        let trusted_commit = head.filter(|_| !changes_attributes).unwrap_or_else(Snapshot::empty);
        let filters = Filters::from_commit(&git, &trusted_commit)?.with_configured_drivers()?;
        let paths = change.files.iter().flat_map(|file| [file.path.as_str(), file.base_path()]);
        filtered_paths = filters.find_paths(
            ContentSource::WorkingTree,
            &trees.iter().collect::<Vec<_>>(),
            paths,
        )?;
    }
    // With a textconv driver, `git diff` prints the plaintext of both sides.
    for file in &mut change.files {
        hide_filtered_content(file, &filtered_paths);
    }

    let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
    let (mut unmatched, mut hidden) = (Vec::new(), Vec::new());
    let mut needs_head = false;
    for file in &change.files {
        let sides = match reconstruct_sides_from_diff(file) {
            Some(sides) => sides,
            None => match find_best_match(file, (file.base_path(), &file.path), &trees)? {
                Some(best_match) => {
                    needs_head |= best_match.tree_index > 0;
                    best_match.sides
                }
                None => {
                    unmatched.push(file.path.clone());
                    (Blob::Missing, Blob::Missing)
                }
            },
        };
        if let (Content::Binary, Some(tree)) = (file.content, trees.last())
            && matches!(tree.read_path(file.base_path())?, Blob::Text(_))
        {
            hidden.push(file.path.clone());
        }
        // Another file of the change may be renamed to or from this path, so keep an existing
        // entry.
        old.entry(file.path.clone()).or_insert(Blob::Missing);
        if file.status == FileStatus::Renamed {
            new.entry(file.base_path().to_owned()).or_insert(Blob::Missing);
        }
        if file.status != FileStatus::Added {
            old.insert(file.base_path().to_owned(), sides.0);
        }
        new.insert(file.path.clone(), sides.1);
    }
    if !unmatched.is_empty() && !trees.is_empty() {
        notes.push(format!(
            "the diff does not match {} here, so only the lines that it shows are read",
            format_path_list(&unmatched)
        ));
    }
    if !hidden.is_empty() {
        notes.push(format!(
            "the diff hides the text of {} as binary; make it with `git diff --text`",
            format_path_list(&hidden)
        ));
    }
    let tree = trees.get(usize::from(needs_head));
    let tree = tree.cloned().unwrap_or_else(Snapshot::empty);
    let [old, new] =
        [old, new].map(|side| tree.with_overlay(side).without_paths(filtered_paths.keys()));
    Ok(ChangeSource { change, old, new, notes })
}

/// Corrects paths that match only relative to `subdirectory`, as with `git diff --relative`, or
/// without their first component, as when both sides have the same prefix.
fn correct_paths(
    files: &mut [FileDiff],
    trees: &[Snapshot],
    subdirectory: &str,
) -> Result<(), Error> {
    const SAMPLE_FILE_COUNT: usize = 20;
    let as_written = |path: &str| path.to_owned();
    let in_subdirectory = |path: &str| format!("{subdirectory}/{path}");
    let shortened = |path: &str| path.split_once('/').map_or(path, |(_, rest)| rest).to_owned();
    let path_mappings: [&dyn Fn(&str) -> String; 3] = [&as_written, &in_subdirectory, &shortened];
    let is_edit =
        |file: &&FileDiff| !file.hunks.is_empty() && reconstruct_sides_from_diff(file).is_none();
    for (index, read) in path_mappings.into_iter().enumerate() {
        let mut found = false;
        for file in files.iter().filter(is_edit).take(SAMPLE_FILE_COUNT) {
            let paths = (read(file.base_path()), read(&file.path));
            found = match find_best_match(file, (&paths.0, &paths.1), trees)? {
                Some(best_match) => index == 0 || best_match.lines_checked > 0,
                None => false,
            };
            if found {
                break;
            }
        }
        let moved: HashSet<String> = files.iter().map(|it| read(&it.path)).collect();
        if found && moved.len() == files.len() {
            for file in files {
                (file.path, file.old_path) = (read(&file.path), file.old_path.as_deref().map(read));
            }
            break;
        }
    }
    Ok(())
}

/// The old and the new blob, if the diff alone determines them.
fn reconstruct_sides_from_diff(file: &FileDiff) -> Option<(Blob, Blob)> {
    let whole = || match file.content {
        Content::Text => {
            Blob::from_text(file.lines().flat_map(|line| [&line.text, "\n"]).collect())
        }
        Content::Binary => Blob::Binary,
        Content::Symlink | Content::Submodule | Content::Encrypted | Content::Filtered => {
            Blob::Missing
        }
    };
    match file.status {
        FileStatus::Added => Some((Blob::Missing, whole())),
        FileStatus::Deleted => Some((whole(), Blob::Missing)),
        _ if file.content == Content::Text => None,
        _ => Some((whole(), whole())),
    }
}

struct SnapshotMatch {
    /// The old and the new file.
    sides: (Blob, Blob),
    tree_index: usize,
    lines_checked: usize,
}

fn find_best_match(
    file: &FileDiff,
    (old_path, new_path): (&str, &str),
    trees: &[Snapshot],
) -> Result<Option<SnapshotMatch>, Error> {
    let mut candidates = Vec::new();
    for (side, path) in [(Side::New, new_path), (Side::Old, old_path)] {
        let shown = file.lines().filter(|line| line.get_number(side).is_some()).count();
        candidates.extend((0..trees.len()).map(|tree| (tree, side, path, shown)));
    }
    // A side without lines matches any file, so it is tried last. A file can also match both sides,
    // as when lines are appended; then the side with more lines is correct.
    candidates.sort_by_key(|&(tree, _, _, shown)| (shown == 0, tree, Reverse(shown)));
    for (tree, side, path, shown) in candidates {
        let existing_blob = trees[tree].read_path(path)?;
        let (opposite, lines_checked) = match &existing_blob {
            Blob::Text(text) if !file.hunks.is_empty() => {
                match reconstruct_opposite_side(file, side, text) {
                    Some(opposite) => (Blob::from_text(opposite), shown),
                    None => continue,
                }
            }
            Blob::Missing => continue,
            Blob::Binary if !file.hunks.is_empty() => continue,
            same => (same.clone(), 0),
        };
        let sides =
            if side == Side::Old { (existing_blob, opposite) } else { (opposite, existing_blob) };
        return Ok(Some(SnapshotMatch { sides, tree_index: tree, lines_checked }));
    }
    Ok(None)
}

/// Applies or reverses the hunks; none unless `text` has their lines at the exact line numbers.
fn reconstruct_opposite_side(file: &FileDiff, side: Side, text: &str) -> Option<String> {
    let mut rest = text.lines();
    let mut opposite = Vec::new();
    let mut next = 1;
    for hunk in &file.hunks {
        for _ in next..hunk.get_start_line(side) {
            opposite.push(rest.next()?);
        }
        if opposite.len() + 1 != hunk.get_start_line(side.opposite()) as usize {
            return None;
        }
        for line in &hunk.lines {
            if line.get_number(side).is_some() && rest.next()? != line.text {
                return None;
            }
            opposite.extend(line.get_number(side.opposite()).map(|_| line.text.as_str()));
        }
        next = hunk.get_end_line(side);
    }
    Some(opposite.into_iter().chain(rest).flat_map(|line| [line, "\n"]).collect())
}
