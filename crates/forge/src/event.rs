//! Events that trigger a run. An event is only a hint: refetch the pull request before acting.

use std::collections::BTreeMap;

use crate::{CommentId, PullId, User};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForgeEvent {
    /// The pull request itself changed.
    Pull {
        pull: PullId,
        action: PullAction,
        head: String,
        sender: User,
    },
    /// A comment was written or edited, on the pull request or in a thread.
    Comment {
        pull: PullId,
        comment: CommentId,
        body: String,
        sender: User,
    },
    /// A review was submitted, edited or dismissed, or a thread was resolved or reopened.
    Review {
        pull: PullId,
        sender: User,
    },
    /// The job was triggered manually.
    Manual {
        inputs: BTreeMap<String, String>,
    },
    Schedule,
    /// Nothing for firstpass to do. The reason is a phrase for the log.
    Ignored {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullAction {
    Opened,
    Reopened,
    Pushed,
    /// It has another base branch.
    Retargeted,
    /// Its title or description changed.
    Edited,
    MarkedReady,
    MarkedDraft,
    /// A label was added or removed.
    Labelled,
    ReviewRequested,
    /// Merged or not.
    Closed,
}

impl ForgeEvent {
    pub fn pull(&self) -> Option<&PullId> {
        match self {
            Self::Pull { pull, .. } | Self::Comment { pull, .. } | Self::Review { pull, .. } => {
                Some(pull)
            }
            Self::Manual { .. } | Self::Schedule | Self::Ignored { .. } => None,
        }
    }

    /// The user who caused the event, used to ignore events from the bot account.
    pub fn sender(&self) -> Option<&User> {
        match self {
            Self::Pull { sender, .. }
            | Self::Comment { sender, .. }
            | Self::Review { sender, .. } => Some(sender),
            Self::Manual { .. } | Self::Schedule | Self::Ignored { .. } => None,
        }
    }
}
