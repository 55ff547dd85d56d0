//! A forge-independent interface for the story tests.
//!
//! A [`TestForge`] has one private repository, whose default branch is [`TRUNK`], and the users in
//! [`WRITERS`] and [`READERS`]. User actions have taken full effect when the call returns, and are
//! not in the [`Traffic`], which records only the program under test. An action that the forge
//! rejects panics.

mod traffic;
mod types;

use std::sync::Arc;

pub use traffic::{Fault, Request, RequestKind, Traffic};
pub use types::{Comment, CommentLocation, CommitStatus, Review, Thread};

use crate::repo::Repo;

pub const TRUNK: &str = "trunk";
pub const WRITERS: [&str; 2] = ["author", "maintainer"];
/// They can read, comment and open a pull request from a fork.
pub const READERS: [&str; 2] = ["stranger", "visitor"];
pub const WEBHOOK_SECRET: &str = "the-webhook-secret";

/// The differences between forges. Tests branch on these, never on the forge's kind.
#[derive(Clone, Copy, Debug)]
pub struct ForgeCapabilities {
    /// The bot can resolve a thread.
    pub bot_resolves: bool,
    /// A thread of the bot can span lines. Otherwise it is on the last of them.
    pub ranges: bool,
    /// The forge validates comment locations, so [`TestForge::reject_comments_with`] works.
    pub rejects_comments: bool,
    /// Others can tell a bot's account from a person's. Any name that ends in `[bot]` is then a bot
    /// that can comment, and the bot's own name without that ending is a person who can.
    pub marks_bots: bool,
    /// The most requests that a first review of twenty files, each with a finding, may take.
    pub requests_for_twenty_files: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub author: &'a str,
    pub is_draft: bool,
    pub is_fork: bool,
}

impl Default for NewPull<'_> {
    fn default() -> Self {
        let (title, author) = ("Change the shop", "author");
        Self { title, body: "", author, is_draft: false, is_fork: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Running,
    Failed,
    Passed,
}

/// A kind of bot write that a test can inject a fault into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// The first request that carries inline comments.
    InlineComments,
    /// A new comment on the pull request as a whole.
    Comment,
    Approval,
    Withdrawal,
}

pub trait TestForge: Send + Sync {
    /// Makes the repository, with a copy of `repo`'s trunk.
    fn start(repo: &Repo) -> Self
    where
        Self: Sized;

    fn get_capabilities(&self) -> ForgeCapabilities;

    /// Where the web pages are, as the product's links give it, with no final slash.
    fn get_url(&self) -> String;

    /// The repository's full path, such as `acme/shop`.
    fn get_repository(&self) -> String;

    /// The login of the account that posts the product's comments.
    fn get_bot_login(&self) -> String;

    /// The product's environment for this forge: its address, the bot's token,
    /// [`WEBHOOK_SECRET`], and no pauses between writes or tries.
    fn list_variables(&self) -> Vec<(String, String)>;

    /// The product's request log and fault injection.
    fn get_traffic(&self) -> &Traffic;

    /// The [`Traffic::fail_matching`] pattern that matches `write`, such as `POST /reviews`.
    fn get_request_pattern(&self, write: Write) -> &'static str;

    /// The webhooks of all that has happened since the last call, in order, signed, and with the
    /// path of the product's route. A forge that sends them later must be waited for here.
    fn take_webhooks(&self) -> Vec<crate::http::Request>;

    /// Pushes a branch that pull requests can target, by force if need be.
    fn push_branch(&self, repo: &Repo, branch: &str);

    /// Opens a pull request from `repo`'s `HEAD` into the trunk.
    fn open_pull(&self, repo: &Repo, new: NewPull) -> Arc<dyn Pull>;

    /// Returns the issue's number.
    fn open_issue(&self, title: &str, body: &str) -> u64;

    /// Makes one of the [`READERS`] a writer.
    fn grant_write_access(&self, person: &str);

    /// Nothing may be merged into the trunk until the check of this name has passed. Where the
    /// forge can only require the whole pipeline, it does that.
    fn require_check(&self, name: &str);

    fn report_check(&self, commit: &str, name: &str, check: Check);

    /// Rejects the bot's inline comments that contain `text`, as if their lines were not in the
    /// diff. Requires [`ForgeCapabilities::rejects_comments`].
    fn reject_comments_with(&self, text: &str);
}

/// Usable from a hook of the [`Traffic`] or of the model. Actions without a `person` parameter are
/// the author's. A thread's id is that of its first comment.
pub trait Pull: Send + Sync {
    /// Makes `repo`'s `HEAD` the head, by force if need be, and returns it.
    fn push_head(&self, repo: &Repo) -> String;
    fn set_base_branch(&self, branch: &str);
    fn set_draft(&self, is_draft: bool);
    /// Creates the label if the repository lacks it.
    fn add_label(&self, name: &str);
    fn remove_label(&self, name: &str);
    fn remove_reviewer(&self, person: &str);
    fn close(&self);
    fn merge(&self);

    /// Returns the comment's id. The bot may be the person.
    fn post_comment(&self, person: &str, body: &str) -> u64;
    /// Starts a thread on a new line that is in the diff, and returns its id.
    fn comment_on_line(&self, person: &str, path: &str, line: u32, body: &str) -> u64;
    /// Returns the comment's id.
    fn post_reply(&self, person: &str, thread: u64, body: &str) -> u64;
    /// Submits a review that has only this text; a plain comment where reviews have none.
    fn post_review(&self, person: &str, body: &str);
    /// Edits a general or inline comment, including the bot's, as an authorized user.
    fn edit_comment(&self, id: u64, body: &str);
    fn delete_comment(&self, id: u64);
    fn resolve_thread(&self, person: &str, thread: u64);
    fn unresolve_thread(&self, person: &str, thread: u64);
    /// Reacts to a comment of either kind.
    fn add_thumbs_down(&self, person: &str, comment: u64);

    fn get_number(&self) -> u64;
    /// Its web address, which `firstpass review` takes.
    fn get_url(&self) -> String;
    fn get_head(&self) -> String;
    /// What was written on the pull request as a whole, oldest first, without the forge's own notes.
    fn list_comments(&self) -> Vec<Comment>;
    /// Oldest first, without unpublished ones.
    fn list_threads(&self) -> Vec<Thread>;
    /// The published reviews that have a text of their own, oldest first.
    fn list_reviews(&self) -> Vec<Review>;
    /// The commits of the bot's approvals that have not been withdrawn or dismissed.
    fn list_approvals(&self) -> Vec<String>;
    fn list_labels(&self) -> Vec<String>;
    /// The users and teams whose review is requested.
    fn list_requested_reviewers(&self) -> Vec<String>;
    /// The newest status of each name on the head.
    fn list_statuses(&self) -> Vec<CommitStatus>;
}
