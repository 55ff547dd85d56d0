//! Strips prefixes from file names. A prefix is inferred from where a file's two names differ.

use std::collections::BTreeMap;

use super::sections::FileSection;
use crate::{Error, FileDiff, FileStatus};

/// One file's diff within one patch of a series.
pub(super) struct PatchFileDiff {
    pub patch_index: usize,
    pub file: FileDiff,
}

pub(super) fn resolve_paths(sections: Vec<FileSection>) -> Result<Vec<PatchFileDiff>, Error> {
    let common_prefixes = find_most_common_prefixes(&sections);
    let common_prefixes = common_prefixes.as_ref().map(|(old, new)| (old.as_str(), new.as_str()));
    let step = |section: FileSection| {
        let (path, old_path) =
            resolve_section_paths(&section, common_prefixes).ok_or_else(|| {
                Error::new("the diff has a file without a name")
                    .with_hint("regenerate the diff, and pass it unedited")
            })?;
        let FileSection { patch_index: patch, status, content, metadata, hunks, .. } = section;
        Ok(PatchFileDiff {
            patch_index: patch,
            file: FileDiff { path, old_path, status, content, metadata, hunks },
        })
    };
    sections.into_iter().map(step).collect()
}

/// The most common pair of old and new prefixes, for files whose own names do not determine them.
fn find_most_common_prefixes(sections: &[FileSection]) -> Option<(String, String)> {
    let mut prefix_counts = BTreeMap::new();
    for section in sections.iter().filter(|section| section.status == FileStatus::Modified) {
        if let (Some(old), Some(new)) = (&section.old_name, &section.new_name)
            && let Some(path) = find_common_suffix(old, new)
        {
            let prefixes = (&old[..old.len() - path.len()], &new[..new.len() - path.len()]);
            *prefix_counts.entry(prefixes).or_insert(0_usize) += 1;
        }
    }
    let ((old, new), _) = prefix_counts.into_iter().max_by_key(|&(_, count)| count)?;
    Some((old.to_owned(), new.to_owned()))
}

fn resolve_section_paths(
    section: &FileSection,
    common_prefixes: Option<(&str, &str)>,
) -> Option<(String, Option<String>)> {
    // `git diff --no-index old new` keeps both directories in the names of added and deleted files.
    let (old_directory, new_directory) = common_prefixes
        .and_then(|(old, new)| old.strip_prefix("a/").zip(new.strip_prefix("b/")))
        .filter(|_| section.is_git)
        .unwrap_or_default();
    if matches!(section.status, FileStatus::Renamed | FileStatus::Copied) {
        let from = normalize_path(strip_optional_prefix(section.from.as_ref()?, old_directory))?;
        return Some((
            normalize_path(strip_optional_prefix(section.to.as_ref()?, new_directory))?,
            Some(from),
        ));
    }
    let (old_prefix, new_prefix) = common_prefixes.unwrap_or(("a/", "b/"));
    let path = match (section.old_name.as_deref(), section.new_name.as_deref()) {
        (Some(old), Some(new)) => match section.status {
            FileStatus::Added => {
                strip_optional_prefix(select_path(old, new, section.is_git), new_directory)
            }
            FileStatus::Deleted => {
                strip_optional_prefix(select_path(old, new, section.is_git), old_directory)
            }
            _ => select_path(old, new, section.is_git),
        },
        (Some(old), None) => strip_optional_prefix(old, old_prefix),
        (None, Some(new)) => strip_optional_prefix(new, new_prefix),
        (None, None) => return None,
    };
    Some((normalize_path(path)?, None))
}

fn select_path<'a>(old: &'a str, new: &'a str, is_git: bool) -> &'a str {
    let plain = old.strip_prefix("a/").zip(new.strip_prefix("b/"));
    if let Some(path) = find_common_suffix(old, new).filter(|_| is_git || plain.is_none()) {
        return path;
    }
    // Of `x.c` and `x.c.orig` or `x.c.new`, the shorter is the file.
    let (old, new) = plain.unwrap_or((old, new));
    if new.starts_with(old) { old } else { new }
}

/// The longest common suffix of `old` and `new` that consists of whole path components.
fn find_common_suffix<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let common_length =
        old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    let starts_component = |name: &str, length: usize| {
        matches!(name.as_bytes()[..name.len() - length].last(), None | Some(b'/' | b':'))
    };
    let length = (1..=common_length)
        .rev()
        .find(|&n| starts_component(old, n) && starts_component(new, n))?;
    new.get(new.len() - length..)
}

fn strip_optional_prefix<'a>(name: &'a str, prefix: &str) -> &'a str {
    name.strip_prefix(prefix).unwrap_or(name)
}

fn normalize_path(path: &str) -> Option<String> {
    Some(path.trim_start_matches("./").to_owned()).filter(|path| !path.is_empty())
}
