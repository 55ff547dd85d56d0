//! The pull request metadata that a review uses besides the diff.

use std::collections::BTreeSet;

use firstpass_rules::ChangeFacts;
use firstpass_types::Location;

use crate::lessons::StoredLessons;

/// All of its text is untrusted, and is masked and quoted before it enters a prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PullRequestContext {
    /// None for a local change.
    pub home: Option<RepositoryRef>,
    /// The values that rule conditions test.
    pub facts: ChangeFacts,
    /// A person asked for this review, so no rule skips it.
    pub is_requested: bool,
    pub commit_messages: Vec<String>,
    pub issues: Vec<LinkedIssue>,
    /// Existing comments on the change, which the reviewer should not repeat.
    pub raised: Vec<DiscussionComment>,
    pub taught: StoredLessons,
    /// Changed files whose current content an earlier review covered. They are not sent to a model.
    pub unchanged: BTreeSet<String>,
}

/// The repository of a pull request, which determines the external tools that may run on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositoryRef {
    pub host: String,
    pub repository: String,
    pub is_fork: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkedIssue {
    pub number: u64,
    pub title: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiscussionComment {
    pub author: String,
    pub place: Option<Location>,
    pub text: String,
}

impl RepositoryRef {
    pub(crate) fn format_full_name(&self) -> String {
        format!("{}/{}", self.host, self.repository)
    }
}
