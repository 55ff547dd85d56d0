//! The interface that every forge client implements.

use async_trait::async_trait;
use firstpass_change::Blob;
use firstpass_types::ForgeKind;

use crate::{
    Anchor, ApiChange, Comment, CommentId, CommitStatus, Conversation, CredentialReport, Error,
    ForgeCapabilities, GitAccess, Issue, NewReview, OpenPulls, Permission, Pull, PullHistory,
    PullId, RejectedComment, RequiredCheck, Thread, User,
};

/// One host, with one set of credentials. A `repository` is its full path, such as `owner/repo`.
///
/// Reads are retried, lists are fully paginated, and rate limits are waited out up to
/// `max_rate_limit_wait`. Writes are serialized and never retried if the outcome is unknown: see
/// [`ErrorKind::ResponseLost`](crate::ErrorKind::ResponseLost). On GitHub a call costs one request
/// (per page) unless documented otherwise.
#[async_trait]
pub trait Forge: Send + Sync {
    /// For display names and routes only. Test for features with [`Self::get_capabilities`].
    fn kind(&self) -> ForgeKind;

    /// The host of the web pages, in lower case, with its port if that is unusual.
    fn host(&self) -> &str;

    /// A pull request's web page.
    fn build_pull_url(&self, id: &PullId) -> String;

    fn get_capabilities(&self) -> ForgeCapabilities;

    /// The most characters that a comment may have. A longer one is refused.
    fn get_body_limit(&self) -> usize;

    /// The Markdown block that offers `replacement` for the anchor's lines in one click; none
    /// where the forge cannot, as on removed lines. An empty replacement deletes the lines.
    fn render_suggestion(&self, anchor: &Anchor, replacement: &str) -> Option<String>;

    /// The web address of lines at a commit, safe inside a Markdown link. For the old side, pass
    /// the merge base and the old path.
    fn build_permalink(&self, repository: &str, commit: &str, anchor: &Anchor) -> String;

    /// The authenticated user; `None` without credentials. Cached after the first call.
    async fn get_current_user(&self, repository: &str) -> Result<Option<User>, Error>;

    /// Reports the authenticated user and missing permissions, without writing. More can be checked
    /// with a `repository`. Fails if the forge is unreachable or rejects the credentials or
    /// `repository`.
    async fn check_credentials(&self, repository: Option<&str>) -> Result<CredentialReport, Error>;

    /// An unknown user has [`Permission::None`], and so has a bot.
    async fn get_permission(&self, repository: &str, user: &User) -> Result<Permission, Error>;

    /// Never cached.
    async fn get_pull(&self, id: &PullId) -> Result<Pull, Error>;

    /// [`open_pull_source`](crate::open_pull_source) calls this and includes it in its result.
    async fn get_history(&self, pull: &Pull) -> Result<PullHistory, Error>;

    /// The first three issues of the same repository that the description says it closes, at a
    /// request each. Those that the token cannot read are left out.
    async fn list_linked_issues(&self, pull: &Pull) -> Result<Vec<Issue>, Error>;

    /// Three requests, and a fourth if there is a thread.
    async fn get_conversation(&self, id: &PullId) -> Result<Conversation, Error>;

    /// The newest status of this name on the head, so that a rerun need not write it again.
    async fn get_status(&self, pull: &Pull, name: &str) -> Result<Option<CommitStatus>, Error>;

    async fn read_file(&self, repository: &str, commit: &str, path: &str) -> Result<Blob, Error>;

    /// The change at `pull.head`, for when git cannot be reached.
    async fn get_change(&self, pull: &Pull) -> Result<ApiChange, Error>;

    async fn get_git_access(&self, repository: &str) -> Result<GitAccess, Error>;

    /// Posts `review.comments` as one review and returns those that the forge rejected. The others
    /// are still posted, in as few reviews as isolating the rejected ones takes. `review.body` is
    /// posted at most once, and on GitLab only if there are no comments. After an error, some
    /// comments may have been posted.
    async fn post_review(
        &self,
        id: &PullId,
        review: &NewReview,
    ) -> Result<Vec<RejectedComment>, Error>;

    /// Comments on the pull request as a whole.
    async fn post_comment(&self, id: &PullId, body: &str) -> Result<Comment, Error>;

    /// Replaces the text of a comment of either kind.
    async fn edit_comment(&self, id: &PullId, comment: CommentId, body: &str) -> Result<(), Error>;

    async fn post_reply(&self, id: &PullId, thread: &Thread, body: &str) -> Result<Comment, Error>;

    /// GitHub forbids this to a token without `contents: write`, whatever else it may write.
    async fn resolve_thread(&self, id: &PullId, thread: &Thread) -> Result<(), Error>;

    /// Keeps the other labels, and creates this one if the repository lacks it.
    async fn add_label(&self, id: &PullId, label: &str) -> Result<(), Error>;

    /// Succeeds if `label` is absent.
    async fn remove_label(&self, id: &PullId, label: &str) -> Result<(), Error>;

    /// Requests reviews and returns the names that the forge rejected. Keeps existing requests and
    /// skips the author. `users` are logins; `teams` are `ORGANIZATION/TEAM`.
    async fn request_reviewers(
        &self,
        pull: &Pull,
        users: &[String],
        teams: &[String],
    ) -> Result<Vec<String>, Error>;

    /// The users who reacted with 👎. Skip the call if [`Comment::thumbs_down`] is `Some(0)`.
    async fn list_thumbs_down_users(
        &self,
        id: &PullId,
        comment: CommentId,
    ) -> Result<Vec<User>, Error>;

    /// The checks that the base branch requires, with their states on `pull.head`. Up to four
    /// requests.
    async fn list_required_checks(&self, pull: &Pull) -> Result<Vec<RequiredCheck>, Error>;

    /// Approves exactly this commit. If the head has moved, a forge may refuse.
    async fn approve_commit(&self, id: &PullId, commit: &str, body: &str) -> Result<(), Error>;

    /// Withdraws the bot's approval `review`. Branch protection may forbid this.
    async fn withdraw_approval(&self, id: &PullId, review: u64, message: &str)
    -> Result<(), Error>;

    /// Returns `None` if the list is unchanged since `version`.
    async fn list_open_pulls(
        &self,
        repository: &str,
        version: Option<&str>,
    ) -> Result<Option<OpenPulls>, Error>;

    /// All repositories that the credentials can access; for an App, across all installations.
    async fn list_repositories(&self) -> Result<Vec<String>, Error>;

    /// Sets `status` on `pull.head`.
    async fn set_status(&self, pull: &Pull, status: &CommitStatus) -> Result<(), Error>;
}
