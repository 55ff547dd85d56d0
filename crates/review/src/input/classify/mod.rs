//! Decides a changed file's kind, and how much of a renamed file the model is shown.

mod attributes;
mod content;
pub(crate) mod exemption;
pub(crate) mod kind;
mod vendor;

use firstpass_change::{Blob, Content, FileDiff, FileStatus, Hunk, Line, LineKind};
use firstpass_types::Side;
use firstpass_types::path::{get_directory, get_extension};

use self::exemption::Exemptions;
use self::kind::{FileKind, is_listed, is_review_configuration};
use crate::text::{get_text, list_positioned_lines};

/// Directories whose files are executed because of where they are; likewise any named `*.d`.
const AUTORUN_DIRECTORIES: &str = "migrations migration migrate versions hooks .githooks .husky initializers \
    plugins cron.hourly cron.daily cron.weekly cron.monthly";

/// An exemption must hold at the base, which the change cannot edit, and still hold after it.
/// `was_excluded` says that the settings exclude the file's old path.
pub fn classify_file(
    file: &mut FileDiff,
    old_blob: &Blob,
    new_blob: &Blob,
    exemptions: &Exemptions,
    was_excluded: bool,
) -> FileKind {
    if matches!(file.content, Content::Encrypted | Content::Filtered) {
        return FileKind::Binary;
    }
    let old_exemption = (file.status != FileStatus::Added)
        .then(|| exemptions.find_exempt_kind(file, Side::Old, old_blob));
    let new_exemption = (file.status != FileStatus::Deleted)
        .then(|| exemptions.find_exempt_kind(file, Side::New, new_blob));
    let exemption = match (old_exemption, new_exemption) {
        (Some(old), Some(new)) => old.and(new),
        (old, new) => old.or(new).flatten(),
    };
    if let Some(kind) = exemption {
        return kind;
    }
    let was_unreviewed = was_excluded || old_exemption.flatten().is_some();
    if file.old_path.is_some()
        && (was_unreviewed || changes_execution(file))
        && let Some(text) = get_text(new_blob).filter(|text| !text.is_empty())
    {
        show_as_added(file, text);
    }
    match file.content {
        Content::Submodule => FileKind::Submodule,
        Content::Binary => FileKind::from_reviewed_path(&file.path),
        _ if file.count_changed_lines() == 0 && file.old_path.is_some() => FileKind::Rename,
        _ if file.count_changed_lines() == 0 => FileKind::NoLines,
        _ => FileKind::from_reviewed_path(&file.path),
    }
}

/// Whether a rename is likely to change if or how the file's content is interpreted.
fn changes_execution(file: &FileDiff) -> bool {
    let (old_path, new_path) = (file.base_path(), file.path.as_str());
    let is_autorun = |path: &str| {
        get_directory(path)
            .split('/')
            .any(|name| is_listed(AUTORUN_DIRECTORIES, name) || name.ends_with(".d"))
    };
    get_extension(old_path) != get_extension(new_path)
        || is_review_configuration(old_path) != is_review_configuration(new_path)
        || (is_autorun(new_path) && !is_autorun(old_path))
}

/// Replaces the hunks with one that adds every line of `text` and keeps the removed lines.
fn show_as_added(file: &mut FileDiff, text: &str) {
    let mut removed_rows =
        list_positioned_lines(file).filter(|(_, line)| line.kind == LineKind::Removed).peekable();
    let mut lines = Vec::new();
    // `text` has normalised line endings, so lines outside the hunks take those of the first line.
    let default_ending = file.lines().find(|line| line.new.is_some()).map(|line| line.ending);
    for (number, text) in (1..).zip(text.lines()) {
        while let Some((_, line)) = removed_rows.next_if(|(position, _)| *position <= number) {
            lines.push(line.clone());
        }
        let shown_ending = file.find_line(Side::New, number).map(|line| line.ending);
        lines.push(Line {
            kind: LineKind::Added,
            old: None,
            new: Some(number),
            text: text.to_owned(),
            ending: shown_ending.or(default_ending).unwrap_or_default(),
        });
    }
    lines.extend(removed_rows.map(|(_, line)| line.clone()));
    file.hunks = vec![Hunk { old_start: 1, new_start: 1, lines }];
}
