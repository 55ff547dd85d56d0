//! The data types of a change.

use firstpass_types::{LineEnding, Side};
use serde::{Deserialize, Serialize};

use crate::FileMetadata;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The commit that the old side comes from, if there is one.
    pub base: Option<String>,
    /// The commit that the new side comes from; none for uncommitted work or a bare diff.
    pub head: Option<String>,
    pub title: String,
    pub description: String,
    /// One entry per path.
    pub files: Vec<FileDiff>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    /// The path after the change; for a deleted file, the path it had.
    pub path: String,
    /// Where a renamed or copied file came from.
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub content: Content,
    #[serde(default)]
    pub metadata: FileMetadata,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
    Copied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Text,
    Binary,
    Symlink,
    Submodule,
    /// Git stores it through a filter that encrypts, such as git-crypt. It has no hunks.
    Encrypted,
    /// The working tree's content of a file whose filter may encrypt. It has no hunks.
    Filtered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// The number of the hunk's first old line, or of the old line that follows a hunk with none.
    pub old_start: u32,
    /// The same as `old_start`, for the new side.
    pub new_start: u32,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub kind: LineKind,
    /// The line's number on the old side, unless it was added.
    pub old: Option<u32>,
    /// The line's number on the new side, unless it was removed.
    pub new: Option<u32>,
    /// Without the line ending or a byte order mark.
    pub text: String,
    #[serde(default)]
    pub ending: LineEnding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

impl Line {
    pub fn get_number(&self, side: Side) -> Option<u32> {
        match side {
            Side::New => self.new,
            Side::Old => self.old,
        }
    }

    pub fn is_changed(&self) -> bool {
        self.kind != LineKind::Context
    }
}

impl FileDiff {
    /// The file's path on the old side.
    pub fn base_path(&self) -> &str {
        self.old_path.as_deref().unwrap_or(&self.path)
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines)
    }

    pub fn count_lines(&self, kind: LineKind) -> usize {
        self.lines().filter(|line| line.kind == kind).count()
    }

    pub fn count_changed_lines(&self) -> usize {
        self.lines().filter(|line| line.is_changed()).count()
    }
}

impl Change {
    pub fn find_file(&self, path: &str) -> Option<&FileDiff> {
        self.files.iter().find(|file| file.path == path)
    }
}
