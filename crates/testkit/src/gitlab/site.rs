//! The fake GitLab as a [`TestForge`].

use std::sync::Arc;

use super::state::{DEVELOPER, Pipeline};
use super::{BOT, FakeGitLab, PROJECT};
use crate::repo::Repo;
use crate::site::{
    Check, ForgeCapabilities, NewPull, Pull, TestForge, Traffic, WEBHOOK_SECRET, Write,
};

impl TestForge for FakeGitLab {
    fn start(repo: &Repo) -> Self {
        Self::start(repo)
    }

    fn get_capabilities(&self) -> ForgeCapabilities {
        ForgeCapabilities {
            bot_resolves: true,
            ranges: true,
            rejects_comments: true,
            marks_bots: false,
            // Each comment is a request of its own.
            requests_for_twenty_files: 42,
        }
    }

    fn get_url(&self) -> String {
        self.shared.lock_state().site.clone()
    }

    fn get_repository(&self) -> String {
        PROJECT.to_owned()
    }

    fn get_bot_login(&self) -> String {
        BOT.to_owned()
    }

    fn list_variables(&self) -> Vec<(String, String)> {
        let variables = [
            ("GITLAB_API_URL", self.get_api_url()),
            ("GITLAB_TOKEN", self.create_token(BOT, "api")),
            ("GITLAB_WEBHOOK_SECRET", WEBHOOK_SECRET.to_owned()),
            ("FIRSTPASS_GITLAB_WRITE_PAUSE_MS", "0".to_owned()),
            ("FIRSTPASS_GITLAB_RETRY_PAUSE_MS", "0".to_owned()),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn get_traffic(&self) -> &Traffic {
        &self.shared.traffic
    }

    fn get_request_pattern(&self, write: Write) -> &'static str {
        match write {
            Write::InlineComments => "POST /draft_notes",
            Write::Comment => "POST /notes",
            Write::Approval => "POST /approve",
            Write::Withdrawal => "POST /unapprove",
        }
    }

    fn take_webhooks(&self) -> Vec<crate::http::Request> {
        self.shared.lock_state().take_webhooks(WEBHOOK_SECRET)
    }

    fn push_branch(&self, repo: &Repo, branch: &str) {
        self.shared.lock_state().push_branch(repo, branch);
    }

    fn open_pull(&self, repo: &Repo, new: NewPull) -> Arc<dyn Pull> {
        Arc::new(self.open_merge_request(repo, new))
    }

    /// One whose title starts with `Secret` is confidential.
    fn open_issue(&self, title: &str, body: &str) -> u64 {
        let issues = &mut self.shared.lock_state().issues;
        issues.push((title.to_owned(), body.to_owned()));
        issues.len() as u64
    }

    fn grant_write_access(&self, person: &str) {
        self.shared.lock_state().members.insert(person.to_owned(), DEVELOPER);
    }

    fn require_check(&self, _: &str) {
        self.shared.lock_state().must_pipeline_pass = true;
    }

    fn report_check(&self, commit: &str, _: &str, check: Check) {
        let status = match check {
            Check::Running => "running",
            Check::Failed => "failed",
            Check::Passed => "success",
        };
        self.shared
            .lock_state()
            .pipelines
            .insert(commit.to_owned(), Pipeline { status, is_on_merge: false });
    }

    fn reject_comments_with(&self, text: &str) {
        self.shared.lock_state().rejected_texts.push(text.to_owned());
    }
}
