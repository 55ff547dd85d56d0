//! The plan of a review: what happens to each file, and the units that the model reads.

pub(crate) mod budget;
pub(crate) mod metadata;
mod snippet;
pub(crate) mod unit;

use firstpass_types::Category;

pub use self::snippet::{InclusionReason, Snippet};
pub use self::unit::{FilePart, ReviewUnit};
use crate::input::FileKind;
use crate::input::pull_request::DiscussionComment;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// One for each file of the change, in its order.
    pub files: Vec<FilePlan>,
    /// The riskiest first.
    pub units: Vec<ReviewUnit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FilePlan {
    pub path: String,
    pub kind: Option<FileKind>,
    pub risk: u32,
    pub treatment: FileAction,
    /// The name of the team's rule that skips the file.
    pub skipped_by: Option<String>,
    /// The user comments that requested a review of this file.
    pub concern: Vec<DiscussionComment>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileAction {
    Review(Vec<Category>),
    Unread(SkipReason),
}

/// Why no model reads a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkipReason {
    Excluded,
    /// An earlier review covered the same content.
    Unchanged,
    OfKind(FileKind),
    /// The repository stores it encrypted, as with git-crypt.
    Encrypted,
    /// Its git filter may encrypt, so the working tree's content stays local.
    Filtered,
    /// An untracked repository inside the working tree, which has neither lines nor a commit.
    NestedRepository,
    /// A source file whose bytes are not text.
    Undecodable,
    ByRule {
        is_gap: bool,
    },
    NoModel,
    OverMaxFiles,
    OverMaxFileLines,
    LineTooLong,
    OverBudget,
}

impl SkipReason {
    /// Whether a model should have read the file, so that the review is incomplete without it.
    pub fn is_coverage_gap(self) -> bool {
        !matches!(
            self,
            Self::Excluded
                | Self::Unchanged
                | Self::OfKind(_)
                | Self::Encrypted
                | Self::ByRule { is_gap: false }
        )
    }
}

impl FilePlan {
    pub fn get_dimensions(&self) -> &[Category] {
        match &self.treatment {
            FileAction::Review(dimensions) => dimensions,
            FileAction::Unread(_) => &[],
        }
    }
}
