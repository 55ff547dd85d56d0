//! Gitea and Forgejo.

mod api;
mod ci;
mod conversation;
mod descriptor;
mod dialect;
mod events;
mod examine;
mod gate;
mod hook;
mod people;
mod pulls;
mod reviews;
mod threads;
mod wire;
mod writes;

use std::sync::atomic::Ordering;

use async_trait::async_trait;
use firstpass_change::Blob;
use firstpass_types::ForgeKind;

pub(crate) use descriptor::DESCRIPTOR;

use crate::linked::closed_issues;
use crate::markup::FileLinks;
use crate::{
    Abilities, Anchor, ApiChange, Comment, CommentId, Conversation, Error, Examination, Forge,
    ForgeConfig, GitAccess, History, Issue, NewReview, OpenPulls, Permission, Pull, PullId,
    Refusal, RequiredCheck, Status, Thread, User,
};
use api::Api;

const LINKS: FileLinks = FileLinks { route: "src/commit", source: "?display=source", range: "-L" };

pub(crate) struct Gitea {
    api: Api,
}

impl Gitea {
    pub fn new(config: &ForgeConfig, http: reqwest::ClientBuilder) -> Result<Self, Error> {
        Ok(Self { api: Api::new(config, http)? })
    }
}

#[async_trait]
impl Forge for Gitea {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn host(&self) -> &str {
        &self.api.rest.site.host
    }

    fn pull_url(&self, id: &PullId) -> String {
        self.api.public_site().pull_url(id)
    }

    fn abilities(&self) -> Abilities {
        let resolves = !self.api.cannot_resolve.load(Ordering::Relaxed);
        Abilities { resolves, ranges: false }
    }

    /// Gitea has no limit; this keeps comments readable.
    fn body_limit(&self) -> usize {
        65_536
    }

    fn suggestion(&self, _: &Anchor, _: &str) -> Option<String> {
        None
    }

    fn permalink(&self, repository: &str, commit: &str, anchor: &Anchor) -> String {
        LINKS.to(&self.api.public_site().web, repository, commit, anchor)
    }

    async fn me(&self, _: &str) -> Result<Option<User>, Error> {
        self.api.me().await
    }

    async fn examine(&self, repository: Option<&str>) -> Result<Examination, Error> {
        self.api.examine(repository).await
    }

    async fn permission(&self, repository: &str, user: &User) -> Result<Permission, Error> {
        self.api.permission(repository, user).await
    }

    async fn pull(&self, id: &PullId) -> Result<Pull, Error> {
        self.api.pull(id).await
    }

    async fn history(&self, pull: &Pull) -> Result<History, Error> {
        self.api.history(pull).await
    }

    async fn linked_issues(&self, pull: &Pull) -> Result<Vec<Issue>, Error> {
        let mut issues = Vec::new();
        for number in closed_issues(pull, self.api.public_site()) {
            issues.extend(self.api.issue(&pull.id.repository, number).await?);
        }
        Ok(issues)
    }

    async fn conversation(&self, id: &PullId) -> Result<Conversation, Error> {
        self.api.conversation(id).await
    }

    async fn status(&self, pull: &Pull, name: &str) -> Result<Option<Status>, Error> {
        self.api.status(&pull.id.repository, &pull.head, name).await
    }

    async fn file(&self, repository: &str, commit: &str, path: &str) -> Result<Blob, Error> {
        self.api.file(repository, commit, path).await
    }

    async fn change(&self, pull: &Pull) -> Result<ApiChange, Error> {
        self.api.change(pull).await
    }

    async fn git_access(&self, repository: &str) -> Result<GitAccess, Error> {
        Ok(self.api.rest.git_access(repository, "token", self.api.rest.token.as_ref()))
    }

    async fn post_review(&self, id: &PullId, review: &NewReview) -> Result<Vec<Refusal>, Error> {
        self.api.post_review(id, review).await
    }

    async fn comment(&self, id: &PullId, body: &str) -> Result<Comment, Error> {
        self.api.comment(id, body).await
    }

    async fn edit_comment(&self, id: &PullId, comment: CommentId, body: &str) -> Result<(), Error> {
        self.api.edit_comment(id, comment, body).await
    }

    async fn reply(&self, id: &PullId, thread: &Thread, body: &str) -> Result<Comment, Error> {
        self.api.reply(id, thread, body).await
    }

    async fn resolve(&self, id: &PullId, thread: &Thread) -> Result<(), Error> {
        self.api.resolve(id, thread).await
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

    async fn thumbs_down(&self, id: &PullId, comment: CommentId) -> Result<Vec<User>, Error> {
        self.api.thumbs_down(id, comment).await
    }

    async fn required_checks(&self, pull: &Pull) -> Result<Vec<RequiredCheck>, Error> {
        self.api.required_checks(pull).await
    }

    async fn approve(&self, id: &PullId, commit: &str, body: &str) -> Result<(), Error> {
        self.api.approve(id, commit, body).await
    }

    async fn withdraw(&self, id: &PullId, review: u64, message: &str) -> Result<(), Error> {
        self.api.withdraw(id, review, message).await
    }

    async fn open_pulls(
        &self,
        repository: &str,
        _: Option<&str>,
    ) -> Result<Option<OpenPulls>, Error> {
        self.api.open_pulls(repository).await.map(Some)
    }

    async fn repositories(&self) -> Result<Vec<String>, Error> {
        self.api.repositories().await
    }

    async fn set_status(&self, pull: &Pull, status: &Status) -> Result<(), Error> {
        self.api.set_status(&pull.id.repository, &pull.head, status).await
    }
}
