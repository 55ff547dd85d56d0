//! Splits a diff into commit messages and one section per file. Names keep their prefixes.

use std::collections::HashSet;

use super::cursor::Cursor;
use super::message::{self, CommitMessage};
use super::{hunks, labels};
use crate::limits::check_file_count;
use crate::text::decode_path;
use crate::{Content, Error, FileMetadata, FileStatus, Hunk, SUBMODULE_MODE, SYMLINK_MODE};

#[derive(Default)]
pub(super) struct ParsedDiff {
    pub sections: Vec<FileSection>,
    pub messages: Vec<CommitMessage>,
    /// Whether the messages have the form that `git log` prints.
    pub is_log: bool,
    pub notes: Vec<String>,
}

pub(super) struct FileSection {
    /// The index of its patch in a series.
    pub patch_index: usize,
    pub is_git: bool,
    /// The names with their prefixes.
    pub old_name: Option<String>,
    pub new_name: Option<String>,
    /// The source and destination of a rename or copy, which have no prefix.
    pub from: Option<String>,
    pub to: Option<String>,
    /// The abbreviated old and new blob ids.
    pub blob_ids: Option<(String, String)>,
    pub status: FileStatus,
    pub content: Content,
    pub metadata: FileMetadata,
    pub hunks: Vec<Hunk>,
}

impl FileSection {
    fn new(content: Content, names: Option<(String, String)>) -> Self {
        let (old_name, new_name) = names.unzip();
        Self {
            patch_index: 0,
            is_git: false,
            old_name,
            new_name,
            from: None,
            to: None,
            blob_ids: None,
            status: FileStatus::Modified,
            content,
            metadata: FileMetadata::default(),
            hunks: Vec::new(),
        }
    }
}

pub(super) fn parse_sections(bytes: &[u8]) -> Result<ParsedDiff, Error> {
    let mut document = ParsedDiff::default();
    let mut cursor = Cursor::new(bytes);
    let mut names_seen = HashSet::new();
    let mut svn_name = None;
    let mut omitted_paths = Vec::new();
    // A message may quote a plain diff, so if there are git headers, only they end a message.
    let has_git_headers = memchr::memmem::find(bytes, b"\ndiff --git ").is_some();
    let is_at_patch = |cursor: &Cursor| {
        cursor.is_at("diff --git ")
            || is_at_combined(cursor)
            || (!has_git_headers && is_at_names(cursor))
    };
    while let Some(line) = cursor.peek_line() {
        let section = if is_at_combined(&cursor) {
            return Err(Error::new(
                "this is the combined diff of a merge, which has no single old side",
            )
            .with_hint("review the merge commit itself, or use `git show --first-parent`"));
        } else if let Some(header) = cursor.consume_prefixed_line("diff --git ") {
            Some(read_git_section(header, &mut cursor)?)
        } else if is_at_names(&cursor) {
            let mut section = FileSection::new(Content::Text, None);
            read_names_and_hunks(&mut section, &mut cursor)?;
            Some(section)
        } else if cursor.is_at("@@ -") {
            return Err(
                cursor.build_syntax_error("a hunk has no `---` and `+++` lines to name its file")
            );
        } else if message::is_at_mail(&cursor) {
            document.messages.push(message::read_mail(&mut cursor, is_at_patch)?);
            None
        } else if message::is_at_commit(&cursor) {
            document.messages.push(message::read_commit(&mut cursor, is_at_patch));
            document.is_log = true;
            None
        } else {
            cursor.next();
            let is_header = line.starts_with(b"--- ") || line.starts_with(b"diff -");
            if is_header && cursor.is_at_end() {
                return Err(cursor.build_truncation_error());
            }
            svn_name = line.strip_prefix(b"Index: ").or(svn_name);
            omitted_paths.extend(parse_only_in_line(line));
            parse_one_line_section(line, svn_name)
        };
        if let Some(section) = section {
            names_seen.insert(section.new_name.clone().or_else(|| section.old_name.clone()));
            check_file_count(names_seen.len())?;
            document.sections.push(FileSection { patch_index: document.messages.len(), ..section });
        }
    }
    if !omitted_paths.is_empty() {
        document.notes.push(format!(
            "the diff leaves out the contents of {}; make it with `diff -ruN` to have them reviewed",
            labels::format_path_list(&omitted_paths)
        ));
    }
    Ok(document)
}

fn is_at_combined(cursor: &Cursor) -> bool {
    ["diff --cc ", "diff --combined ", "@@@ -"].iter().any(|start| cursor.is_at(start))
}

fn is_at_names(cursor: &Cursor) -> bool {
    let mut ahead = cursor.clone();
    ahead.consume_prefixed_line("--- ").is_some() && ahead.is_at("+++ ")
}

fn read_git_section<'a>(header: &'a [u8], cursor: &mut Cursor<'a>) -> Result<FileSection, Error> {
    // The line after the header names no file, so a space at its end was added in copying.
    let is_padded = cursor.peek_line().is_some_and(|line| line.ends_with(b" "));
    let unpadded = |line: &'a [u8]| if is_padded { line.trim_ascii_end() } else { line };
    let mut section = FileSection::new(Content::Text, labels::split_pair(unpadded(header), " "));
    section.is_git = true;
    while let Some(line) = cursor.peek_line() {
        if !read_extended_header(&mut section, unpadded(line)) {
            break;
        }
        cursor.next();
    }
    section.content = match section.metadata.new.mode.or(section.metadata.old.mode) {
        Some(SYMLINK_MODE) => Content::Symlink,
        Some(SUBMODULE_MODE) => Content::Submodule,
        _ => Content::Text,
    };
    if cursor.is_at("--- ") {
        read_names_and_hunks(&mut section, cursor)?;
    } else if cursor.consume_prefixed_line("Binary file").is_some()
        || cursor.is_at("GIT binary patch")
    {
        section.content = Content::Binary;
    } else if cursor.is_at_end() && !is_complete_without_hunks(&section) {
        return Err(cursor.build_truncation_error());
    }
    Ok(section)
}

fn is_complete_without_hunks(section: &FileSection) -> bool {
    // The empty blob, under SHA-1 and SHA-256.
    let is_empty = |id: &str| id.starts_with("e69d") || id.starts_with("473a");
    match (section.status, &section.blob_ids) {
        (FileStatus::Added, Some((_, new))) => is_empty(new),
        (FileStatus::Added | FileStatus::Deleted, _) => true,
        (_, Some(_)) => false,
        (FileStatus::Modified, None) => section.metadata.new.mode.is_some(),
        (FileStatus::Renamed | FileStatus::Copied, None) => section.to.is_some(),
    }
}

/// Returns false if `line` is not an extended header.
fn read_extended_header(section: &mut FileSection, line: &[u8]) -> bool {
    let after = |start: &str| line.strip_prefix(start.as_bytes());
    if let Some(name) = after("rename from ") {
        (section.status, section.from) = (FileStatus::Renamed, Some(labels::unquote_path(name)));
    } else if let Some(name) = after("copy from ") {
        (section.status, section.from) = (FileStatus::Copied, Some(labels::unquote_path(name)));
    } else if let Some(name) = after("rename to ").or(after("copy to ")) {
        section.to = Some(labels::unquote_path(name));
    } else if let Some(mode) = after("new file mode ") {
        (section.status, section.metadata.new.mode) = (FileStatus::Added, parse_mode(mode));
    } else if let Some(mode) = after("deleted file mode ") {
        (section.status, section.metadata.old.mode) = (FileStatus::Deleted, parse_mode(mode));
    } else if let Some(mode) = after("old mode ") {
        section.metadata.old.mode = parse_mode(mode);
    } else if let Some(mode) = after("new mode ") {
        section.metadata.new.mode = parse_mode(mode);
    } else if let Some(index) = after("index ") {
        let index = String::from_utf8_lossy(index);
        let (ids, mode) = index.split_once(' ').unwrap_or((&index, ""));
        section.blob_ids = ids.split_once("..").map(|(old, new)| (old.to_owned(), new.to_owned()));
        if let Some(mode) = parse_mode(mode.as_bytes()) {
            (section.metadata.old.mode, section.metadata.new.mode) = (Some(mode), Some(mode));
        }
    } else {
        let ignored = ["similarity index ", "dissimilarity index "];
        return ignored.iter().any(|start| after(start).is_some());
    }
    true
}

fn parse_mode(octal: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(octal.trim_ascii()).ok()?, 8).ok()
}

fn read_names_and_hunks(section: &mut FileSection, cursor: &mut Cursor) -> Result<(), Error> {
    let labels = cursor.consume_prefixed_line("--- ").zip(cursor.consume_prefixed_line("+++ "));
    // Subversion names a file before changes to its properties too.
    let has_properties = cursor.clone().take(2).any(|line| line.starts_with(b"Property changes"));
    let Some((old, new)) = labels.filter(|_| cursor.is_at("@@ ") || has_properties) else {
        return Err(if cursor.is_at_end() {
            cursor.build_truncation_error()
        } else {
            cursor
                .build_syntax_error("a file's `---` and `+++` lines and first hunk should be here")
        });
    };
    let (old, new) =
        (labels::parse_label(old, section.is_git), labels::parse_label(new, section.is_git));
    section.hunks = hunks::read_hunks(cursor, &mut section.metadata)?;
    let lines = || section.hunks.iter().flat_map(|hunk| &hunk.lines);
    if old.is_absent && lines().all(|line| line.old.is_none()) {
        section.status = FileStatus::Added;
    } else if new.is_absent && lines().all(|line| line.new.is_none()) {
        section.status = FileStatus::Deleted;
    }
    section.old_name = old.name.or(section.old_name.take());
    section.new_name = new.name.or(section.new_name.take());
    Ok(())
}

/// Parses a change that is reported in one line, such as `Binary files a and b differ`.
fn parse_one_line_section(line: &[u8], svn_name: Option<&[u8]>) -> Option<FileSection> {
    let between = |start: &str, end: &str| {
        line.strip_prefix(start.as_bytes()).and_then(|rest| rest.strip_suffix(end.as_bytes()))
    };
    let named =
        |content, name| FileSection::new(content, Some((decode_path(name), decode_path(name))));
    if let Some(pair) = between("Binary files ", " differ") {
        Some(FileSection::new(Content::Binary, Some(labels::split_pair(pair, " and ")?)))
    } else if let Some(name) = between("Binary file ", " has changed") {
        Some(named(Content::Binary, name))
    } else if line.starts_with(b"Cannot display: ") {
        Some(named(Content::Binary, svn_name?))
    } else {
        let rest = line.strip_prefix(b"Submodule ")?;
        let range = memchr::memmem::rfind(rest, b"..")?;
        Some(named(Content::Submodule, &rest[..memchr::memrchr(b' ', &rest[..range])?]))
    }
}

fn parse_only_in_line(line: &[u8]) -> Option<String> {
    let rest = decode_path(line.strip_prefix(b"Only in ")?);
    let (directory, name) = rest.split_once(": ")?;
    Some(format!("{}/{name}", directory.trim_end_matches('/')))
}
