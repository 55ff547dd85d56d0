//! Data types for comments, reviews and threads.

use firstpass_types::Side;

use crate::User;

/// Everything that is published on a pull request. Each list runs from oldest to newest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    /// Comments on the pull request as a whole.
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    pub threads: Vec<Thread>,
}

/// Identifies a comment within its pull request. The two variants may have separate id sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CommentId {
    /// On the pull request as a whole.
    General(u64),
    /// In a thread.
    Inline(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: CommentId,
    pub author: User,
    /// With `\n` line endings, however it was saved.
    pub body: String,
    /// As `2026-01-31T09:30:00Z`, with a fraction on some forges, so that text order is time order.
    pub created_at: String,
    pub url: String,
    /// The number of 👎 reactions; `None` if the listing omits it.
    /// [`Forge::list_thumbs_down_users`](crate::Forge::list_thumbs_down_users) returns the users.
    pub thumbs_down: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub id: u64,
    pub author: User,
    /// Often empty: on GitHub each lone inline comment or reply makes a review.
    pub body: String,
    pub state: ReviewState,
    pub commit: Option<String>,
    /// Like [`Comment::created_at`].
    pub created_at: String,
    pub url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    Commented,
    Approved,
    ChangesRequested,
    Dismissed,
}

/// An inline comment with its replies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// The forge's thread id. Empty when read without credentials.
    pub id: String,
    /// The position at the head, or at `commit` if outdated. Both lines are 0 for a file-level
    /// thread.
    pub anchor: Anchor,
    /// The head that it was written on.
    pub commit: String,
    /// A later push changed its lines.
    pub is_outdated: bool,
    /// `Some` if the thread is resolved, unless a push resolved it automatically.
    pub resolved_by: Option<User>,
    pub first: Comment,
    pub replies: Vec<Comment>,
}

/// Lines of one file, both ends included. To post there, both must lie in one hunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The path after the change, as in `FileDiff::path`.
    pub path: String,
    pub side: Side,
    pub start_line: u32,
    pub end_line: u32,
}

/// A review that neither approves nor requests changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewReview {
    /// The head that was reviewed.
    pub commit: String,
    /// If it is empty, the review shows only its comments.
    pub body: String,
    pub comments: Vec<NewComment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewComment {
    pub anchor: Anchor,
    pub body: String,
}

/// An inline comment that the forge rejected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RejectedComment {
    /// The index in [`NewReview::comments`].
    pub index: usize,
    pub reason: String,
}

/// Converts CRLF, which web editors save, to LF. `None` becomes the empty string.
pub(crate) fn normalize_line_endings(text: Option<&str>) -> String {
    text.unwrap_or_default().replace("\r\n", "\n")
}
