//! Required checks and open pull request lists, used by the server for approval and polling.

/// A check that the base branch requires, with its state on one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequiredCheck {
    pub name: String,
    pub state: CheckState,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckState {
    Passed,
    Running,
    NotStarted,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenPulls {
    pub pulls: Vec<ListedPull>,
    /// The list's ETag. Pass it to the next call to make that a conditional request.
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedPull {
    pub number: u64,
    pub head: String,
    /// Changes with a push, a comment or a label.
    pub updated_at: String,
}
