//! The visible state of a pull request. Bodies include their hidden markers.

use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub author: String,
    pub body: String,
}

/// Lines of a file, on the new side unless `is_old_side`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommentLocation {
    pub path: String,
    pub lines: RangeInclusive<u32>,
    pub is_old_side: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// Where it was written.
    pub location: CommentLocation,
    pub is_resolved: bool,
    /// The first comment, then the replies.
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitStatus {
    pub name: String,
    /// `pending`, `success`, `failure` or `error`, whatever the forge calls them.
    pub state: String,
    pub description: String,
    pub url: Option<String>,
    pub commit: String,
}

impl CommentLocation {
    pub fn new(path: &str, lines: RangeInclusive<u32>) -> Self {
        Self { path: path.to_owned(), lines, is_old_side: false }
    }
}

impl Thread {
    pub fn id(&self) -> u64 {
        self.comments[0].id
    }
}
