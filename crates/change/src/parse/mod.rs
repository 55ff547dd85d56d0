//! Parses unified diffs from any tool, including mailed, coloured and re-encoded ones.

mod cursor;
mod hunks;
mod labels;
mod message;
mod normalize;
mod paths;
mod sections;
mod series;

use crate::limits::{check_line_count, check_size};
use crate::{Change, Error, FileDiff};

pub(crate) use labels::format_path_list;
pub(crate) use message::{CommitMessage, build_title_and_description};

/// Parses a diff or a series of patches. Blank input is an empty change.
pub fn parse_diff(bytes: &[u8]) -> Result<Change, Error> {
    parse_with_notes(bytes).map(|(change, _)| change)
}

/// Also returns notes that list the files that the diff mentions without their content.
pub(crate) fn parse_with_notes(bytes: &[u8]) -> Result<(Change, Vec<String>), Error> {
    check_size(bytes.len())?;
    let bytes = normalize::normalize_diff(bytes);
    check_line_count([&*bytes])?;
    let mut document = sections::parse_sections(&bytes)?;
    if document.sections.is_empty() && !bytes.trim_ascii().is_empty() {
        return Err(Error::new("the input contains no changed file in unified diff format")
            .with_hint("make the diff with `git diff`, `git format-patch` or `diff -ruN`"));
    }
    if series::is_newest_first(&document) {
        document.sections.sort_by_key(|section| std::cmp::Reverse(section.patch_index));
        document.messages.reverse();
    }
    let (title, description) = build_title_and_description(&document.messages, None);
    let files = series::combine_patches(paths::resolve_paths(document.sections)?)?;
    Ok((Change { base: None, head: None, title, description, files }, document.notes))
}

/// Parses the output of our own git command, which needs no normalization.
pub(crate) fn parse_git_output(bytes: &[u8]) -> Result<Vec<FileDiff>, Error> {
    check_line_count([bytes])?;
    series::combine_patches(paths::resolve_paths(sections::parse_sections(bytes)?.sections)?)
}
