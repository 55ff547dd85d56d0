//! The marker contents that record which messages and failures have had a comment.

use firstpass_forge::{CommentId, User};

/// Identifies a comment or review that can contain a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MessageId {
    Comment(CommentId),
    Review(u64),
}

/// The marker of a reply. A message is answered exactly when a receipt has its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplyReceipt {
    pub message_id: MessageId,
    /// The timestamp of a `pause` (`true`) or `resume` (`false`) command.
    pub pause: Option<(String, bool)>,
    /// The user who was told that they lack write access.
    pub denied_user: Option<User>,
}

/// The marker of the notice that the commit `head` was not reviewed.
#[derive(PartialEq)]
pub struct MissedReviewMarker {
    pub head: String,
}
