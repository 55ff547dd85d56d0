//! GitHub and GitHub Enterprise Server.

mod api;
mod api_profile;
mod app;
mod checks;
mod ci;
mod contents;
mod conversation;
mod credential_check;
mod descriptor;
mod events;
mod hook;
mod pulls;
mod users;
mod wire;
mod writes;

use async_trait::async_trait;
use firstpass_change::Blob;
use firstpass_types::{ForgeKind, Side};

pub(crate) use ci::read_actions_run;
pub(crate) use descriptor::DESCRIPTOR;
pub(crate) use events::parse_event_payload;

use crate::linked_issues::parse_closed_issues;
use crate::markup::{FileLinkFormat, render_code_block};
use crate::{
    Anchor, ApiChange, Comment, CommentId, CommitStatus, Conversation, CredentialReport, Error,
    Forge, ForgeCapabilities, ForgeConfig, GitAccess, Issue, NewReview, OpenPulls, Permission,
    Pull, PullHistory, PullId, RejectedComment, RequiredCheck, Thread, User,
};
use api::Api;

const FILE_LINKS: FileLinkFormat =
    FileLinkFormat { route: "blob", source_query: "?plain=1", range_separator: "-L" };

pub(crate) struct GitHub {
    api: Api,
}

impl GitHub {
    pub fn new(config: ForgeConfig, http: reqwest::ClientBuilder) -> Result<Self, Error> {
        Ok(Self { api: Api::new(config, http)? })
    }
}

#[async_trait]
impl Forge for GitHub {
    fn kind(&self) -> ForgeKind {
        ForgeKind::GitHub
    }

    fn host(&self) -> &str {
        &self.api.rest.site.host
    }

    fn build_pull_url(&self, id: &PullId) -> String {
        self.api.rest.site.build_pull_url(id)
    }

    fn get_capabilities(&self) -> ForgeCapabilities {
        ForgeCapabilities::ALL
    }

    fn get_body_limit(&self) -> usize {
        65_536
    }

    fn render_suggestion(&self, anchor: &Anchor, replacement: &str) -> Option<String> {
        (anchor.side == Side::New).then(|| render_code_block("suggestion", replacement))
    }

    fn build_permalink(&self, repository: &str, commit: &str, anchor: &Anchor) -> String {
        FILE_LINKS.build_url(&self.api.rest.site.web, repository, commit, anchor)
    }

    async fn get_current_user(&self, repository: &str) -> Result<Option<User>, Error> {
        self.api.get_current_user(repository).await
    }

    async fn check_credentials(&self, repository: Option<&str>) -> Result<CredentialReport, Error> {
        self.api.check_credentials(repository).await
    }

    async fn get_permission(&self, repository: &str, user: &User) -> Result<Permission, Error> {
        self.api.get_permission(repository, user).await
    }

    async fn get_pull(&self, id: &PullId) -> Result<Pull, Error> {
        self.api.get_pull(id).await
    }

    async fn get_history(&self, pull: &Pull) -> Result<PullHistory, Error> {
        self.api.get_history(pull).await
    }

    async fn list_linked_issues(&self, pull: &Pull) -> Result<Vec<Issue>, Error> {
        let mut issues = Vec::new();
        for number in parse_closed_issues(pull, &self.api.rest.site) {
            issues.extend(self.api.get_issue(&pull.id.repository, number).await?);
        }
        Ok(issues)
    }

    async fn get_conversation(&self, id: &PullId) -> Result<Conversation, Error> {
        self.api.get_conversation(id).await
    }

    async fn get_status(&self, pull: &Pull, name: &str) -> Result<Option<CommitStatus>, Error> {
        self.api.get_status(&pull.id.repository, &pull.head, name).await
    }

    async fn read_file(&self, repository: &str, commit: &str, path: &str) -> Result<Blob, Error> {
        self.api.read_file(repository, commit, path).await
    }

    async fn get_change(&self, pull: &Pull) -> Result<ApiChange, Error> {
        self.api.get_change(pull).await
    }

    async fn get_git_access(&self, repository: &str) -> Result<GitAccess, Error> {
        let token = self.api.get_token(repository).await?;
        Ok(self.api.rest.build_git_access(repository, "x-access-token", token.as_ref()))
    }

    async fn post_review(
        &self,
        id: &PullId,
        review: &NewReview,
    ) -> Result<Vec<RejectedComment>, Error> {
        self.api.post_review(id, review).await
    }

    async fn post_comment(&self, id: &PullId, body: &str) -> Result<Comment, Error> {
        self.api.post_comment(id, body).await
    }

    async fn edit_comment(&self, id: &PullId, comment: CommentId, body: &str) -> Result<(), Error> {
        self.api.edit_comment(id, comment, body).await
    }

    async fn post_reply(&self, id: &PullId, thread: &Thread, body: &str) -> Result<Comment, Error> {
        self.api.post_reply(id, thread, body).await
    }

    async fn resolve_thread(&self, id: &PullId, thread: &Thread) -> Result<(), Error> {
        self.api.resolve_thread(id, thread).await
    }

    async fn add_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        self.api.add_label(id, label).await
    }

    async fn remove_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        self.api.remove_label(id, label).await
    }

    async fn request_reviewers(
        &self,
        pull: &Pull,
        users: &[String],
        teams: &[String],
    ) -> Result<Vec<String>, Error> {
        self.api.request_reviewers(pull, users, teams).await
    }

    async fn list_thumbs_down_users(
        &self,
        id: &PullId,
        comment: CommentId,
    ) -> Result<Vec<User>, Error> {
        self.api.list_thumbs_down_users(id, comment).await
    }

    async fn list_required_checks(&self, pull: &Pull) -> Result<Vec<RequiredCheck>, Error> {
        self.api.list_required_checks(pull).await
    }

    async fn approve_commit(&self, id: &PullId, commit: &str, body: &str) -> Result<(), Error> {
        self.api.approve_commit(id, commit, body).await
    }

    async fn withdraw_approval(
        &self,
        id: &PullId,
        review: u64,
        message: &str,
    ) -> Result<(), Error> {
        self.api.withdraw_approval(id, review, message).await
    }

    async fn list_open_pulls(
        &self,
        repository: &str,
        version: Option<&str>,
    ) -> Result<Option<OpenPulls>, Error> {
        self.api.list_open_pulls(repository, version).await
    }

    async fn list_repositories(&self) -> Result<Vec<String>, Error> {
        self.api.list_repositories().await
    }

    async fn set_status(&self, pull: &Pull, status: &CommitStatus) -> Result<(), Error> {
        self.api.set_status(&pull.id.repository, &pull.head, status).await
    }
}
