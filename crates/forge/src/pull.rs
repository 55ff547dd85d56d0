//! Data types for pull requests, users, issues and commit statuses.

use std::fmt;

use firstpass_change::Change;

use firstpass_types::Secret;

/// A pull request on a forge's own host. It prints as `OWNER/REPO#N`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PullId {
    /// The full path, such as `owner/repo`.
    pub repository: String,
    pub number: u64,
}

impl PullId {
    pub fn new(repository: impl Into<String>, number: u64) -> Self {
        Self { repository: repository.into(), number }
    }
}

impl fmt::Display for PullId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}#{}", self.repository, self.number)
    }
}

/// An account. Compare two with [`User::is_same_account`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct User {
    /// Without a `[bot]` suffix. A deleted account is `ghost`.
    pub name: String,
    pub is_bot: bool,
}

impl User {
    /// Reads a login as people write it: `name` for a person, `name[bot]` for a bot.
    pub fn from_login(login: &str) -> Self {
        let bot = login.strip_suffix("[bot]");
        Self { name: bot.unwrap_or(login).to_owned(), is_bot: bot.is_some() }
    }

    /// Compares `is_bot` too, since a user can register a bot's name. Names are case-insensitive.
    pub fn is_same_account(&self, other: &Self) -> bool {
        self.is_bot == other.is_bot && self.name.eq_ignore_ascii_case(&other.name)
    }
}

/// Prints the login that [`User::from_login`] reads.
impl fmt::Display for User {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.name, if self.is_bot { "[bot]" } else { "" })
    }
}

/// Ordered: test with `>= Permission::Write`. On a public repository, non-members have `Read`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    None,
    Read,
    Write,
    Admin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub id: PullId,
    /// Its web page.
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: User,
    pub state: PullState,
    pub is_draft: bool,
    /// The head is in another repository, which may have been deleted.
    pub is_fork: bool,
    pub labels: Vec<String>,
    /// The logins of those who are asked for a review.
    pub reviewers: Vec<String>,
    /// Likewise for teams, without their organization.
    pub reviewing_teams: Vec<String>,
    /// The newest commit's id.
    pub head: String,
    pub head_branch: String,
    pub base_branch: String,
    /// The base commit that the forge last recorded, which may be neither the tip nor the merge
    /// base. [`PullHistory`] has both.
    pub base: String,
    pub changed_file_count: usize,
    /// General plus inline comments. While it is unchanged, the conversation need not be refetched.
    pub comment_count: usize,
}

impl Pull {
    /// The deduplicated `users` who are neither the author nor already requested.
    pub(crate) fn filter_new_reviewers<'a>(&self, users: &'a [String]) -> Vec<&'a str> {
        let mut new_reviewers: Vec<&str> = Vec::new();
        for name in users {
            let mut known = self.reviewers.iter().map(String::as_str).chain(new_reviewers.clone());
            let is_author = User::from_login(name).is_same_account(&self.author);
            if !is_author && !known.any(|it| it.eq_ignore_ascii_case(name)) {
                new_reviewers.push(name);
            }
        }
        new_reviewers
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// How a pull request's head relates to its base branch now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullHistory {
    pub base_tip: String,
    pub merge_base: String,
    /// Whole commit messages, oldest first; at most 100.
    pub messages: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
}

/// A change as returned by a forge's API, which may be incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiChange {
    pub change: Change,
    /// Changed files whose patches the forge omitted. They are not in `change`.
    pub omitted_paths: Vec<String>,
    /// The number of further changed files that the API did not list.
    pub unlisted_count: usize,
}

/// A repository's git URL and the `Authorization` header to fetch it with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitAccess {
    pub url: String,
    pub authorization: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitStatus {
    /// The context name that branch protection rules refer to.
    pub name: String,
    pub state: StatusState,
    /// Cut to the forge's limit when it is set (140 characters on GitHub).
    pub description: String,
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum StatusState {
    #[serde(rename = "pending")]
    Pending,
    #[serde(rename = "success")]
    Success,
    #[serde(rename = "failure")]
    Failure,
    #[serde(rename = "error")]
    Error,
}
