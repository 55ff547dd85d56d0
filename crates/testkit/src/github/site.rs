//! The fake GitHub as a [`TestForge`].

use std::sync::Arc;

use super::{APP_BOT, Access, FakeGitHub, FakePull, Protection, REPOSITORY, Token};
use crate::repo::Repo;
use crate::site::{
    Check, Comment, CommitStatus, ForgeCapabilities, NewPull, Pull, Review, TestForge, Thread,
    Traffic, WEBHOOK_SECRET, Write,
};

impl TestForge for FakeGitHub {
    fn start(repo: &Repo) -> Self {
        Self::start(repo)
    }

    fn get_capabilities(&self) -> ForgeCapabilities {
        ForgeCapabilities {
            bot_resolves: true,
            ranges: true,
            rejects_comments: true,
            marks_bots: true,
            requests_for_twenty_files: 15,
        }
    }

    fn get_url(&self) -> String {
        self.get_web_url()
    }

    fn get_repository(&self) -> String {
        REPOSITORY.to_owned()
    }

    fn get_bot_login(&self) -> String {
        APP_BOT.to_owned()
    }

    fn list_variables(&self) -> Vec<(String, String)> {
        let variables = [
            ("GITHUB_API_URL", self.get_api_url()),
            ("GITHUB_TOKEN", self.create_token(Token::App)),
            ("GITHUB_WEBHOOK_SECRET", WEBHOOK_SECRET.to_owned()),
            ("FIRSTPASS_GITHUB_WRITE_PAUSE_MS", "0".to_owned()),
            ("FIRSTPASS_GITHUB_RETRY_PAUSE_MS", "0".to_owned()),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn get_traffic(&self) -> &Traffic {
        self
    }

    fn get_request_pattern(&self, write: Write) -> &'static str {
        match write {
            Write::InlineComments | Write::Approval => "POST /reviews",
            Write::Comment => "POST /issues/ /comments",
            Write::Withdrawal => "PUT /dismissals",
        }
    }

    fn take_webhooks(&self) -> Vec<crate::http::Request> {
        let events = std::mem::take(&mut self.shared.lock_state().unsent_events);
        events.iter().map(|event| event.to_delivery(WEBHOOK_SECRET)).collect()
    }

    fn push_branch(&self, repo: &Repo, branch: &str) {
        self.push_branch(repo, branch);
    }

    fn open_pull(&self, repo: &Repo, new: NewPull) -> Arc<dyn Pull> {
        let NewPull { title, body, author, is_draft, is_fork } = new;
        let new = super::NewPull { title, body, author, is_draft, is_fork, ..Default::default() };
        Arc::new(self.open_pull_with(repo, new))
    }

    fn open_issue(&self, title: &str, body: &str) -> u64 {
        self.open_issue(title, body)
    }

    fn grant_write_access(&self, person: &str) {
        self.set_access(person, Access::Write);
    }

    fn require_check(&self, name: &str) {
        self.require_check(Protection::Ruleset, name);
    }

    fn report_check(&self, commit: &str, name: &str, check: Check) {
        let conclusion = match check {
            Check::Running => None,
            Check::Failed => Some("failure"),
            Check::Passed => Some("success"),
        };
        self.set_check_run(commit, name, conclusion);
    }

    fn reject_comments_with(&self, text: &str) {
        self.reject_comments_with(text);
    }
}

fn convert_comment(comment: super::Comment) -> Comment {
    Comment { id: comment.id, author: comment.author, body: comment.body }
}

impl Pull for FakePull {
    fn push_head(&self, repo: &Repo) -> String {
        self.push_head(repo)
    }

    fn set_base_branch(&self, branch: &str) {
        self.set_base_branch(branch);
    }

    fn set_draft(&self, is_draft: bool) {
        self.set_draft(is_draft);
    }

    fn add_label(&self, name: &str) {
        self.add_label(name);
    }

    fn remove_label(&self, name: &str) {
        self.remove_label(name);
    }

    fn remove_reviewer(&self, person: &str) {
        self.remove_reviewer(person);
    }

    fn close(&self) {
        self.close();
    }

    fn merge(&self) {
        self.merge();
    }

    fn post_comment(&self, person: &str, body: &str) -> u64 {
        self.post_comment(person, body)
    }

    fn comment_on_line(&self, person: &str, path: &str, line: u32, body: &str) -> u64 {
        self.comment_on_line(person, path, line, body)
    }

    fn post_reply(&self, person: &str, thread: u64, body: &str) -> u64 {
        self.post_reply(person, thread, body)
    }

    fn post_review(&self, person: &str, body: &str) {
        self.post_review(person, body);
    }

    fn edit_comment(&self, id: u64, body: &str) {
        self.edit_comment("maintainer", id, body);
    }

    fn delete_comment(&self, id: u64) {
        self.delete_comment(id);
    }

    fn resolve_thread(&self, person: &str, thread: u64) {
        self.resolve_thread(person, thread);
    }

    fn unresolve_thread(&self, person: &str, thread: u64) {
        self.unresolve_thread(person, thread);
    }

    fn add_thumbs_down(&self, person: &str, comment: u64) {
        self.add_reaction(person, comment, "-1");
    }

    fn get_number(&self) -> u64 {
        self.get_number()
    }

    fn get_url(&self) -> String {
        self.get_url()
    }

    fn get_head(&self) -> String {
        self.get_head()
    }

    fn list_comments(&self) -> Vec<Comment> {
        self.list_comments().into_iter().map(convert_comment).collect()
    }

    fn list_threads(&self) -> Vec<Thread> {
        let seen = |thread: super::Thread| Thread {
            location: thread.location,
            is_resolved: thread.resolved_by.is_some(),
            comments: thread.comments.into_iter().map(convert_comment).collect(),
        };
        self.list_threads().into_iter().map(seen).collect()
    }

    fn list_reviews(&self) -> Vec<Review> {
        let reviews = self.list_reviews().into_iter();
        let shown = reviews.filter(|it| it.state != "PENDING" && !it.body.is_empty());
        shown.map(|it| Review { author: it.author, body: it.body }).collect()
    }

    fn list_approvals(&self) -> Vec<String> {
        let ours = self.list_reviews().into_iter().filter(|it| it.author == APP_BOT);
        ours.filter(|it| it.state == "APPROVED").map(|it| it.commit).collect()
    }

    fn list_labels(&self) -> Vec<String> {
        self.list_labels()
    }

    fn list_requested_reviewers(&self) -> Vec<String> {
        self.list_requested_reviewers()
    }

    fn list_statuses(&self) -> Vec<CommitStatus> {
        self.list_statuses()
    }
}
