//! The real Gitea as a [`TestForge`].

use std::sync::Arc;

use serde_json::json;

use super::pull::GiteaPull;
use super::{
    ADMIN, BOT, RealGitea, RepoOptions, expect_number, expect_string, generate_unique_name,
    parse_payload,
};
use crate::http::Request;
use crate::repo::Repo;
use crate::site::{
    Check, ForgeCapabilities, NewPull, Pull, TRUNK, TestForge, Traffic, WEBHOOK_SECRET, Write,
};

/// The name prefix of a status that only marks a position in the sequence of webhooks.
const SENTINEL_PREFIX: &str = "bookmark";

impl TestForge for RealGitea {
    fn start(repo: &Repo) -> Self {
        Self::start_with(repo, RepoOptions::default())
    }

    fn get_capabilities(&self) -> ForgeCapabilities {
        ForgeCapabilities {
            bot_resolves: false,
            ranges: false,
            rejects_comments: false,
            marks_bots: false,
            requests_for_twenty_files: 20,
        }
    }

    fn get_url(&self) -> String {
        self.0.proxy.url.clone()
    }

    fn get_repository(&self) -> String {
        self.0.repository.clone()
    }

    fn get_bot_login(&self) -> String {
        BOT.to_owned()
    }

    fn list_variables(&self) -> Vec<(String, String)> {
        let variables = [
            ("GITEA_API_URL", self.get_api_url()),
            ("GITEA_TOKEN", self.get_token()),
            ("GITEA_WEBHOOK_SECRET", WEBHOOK_SECRET.to_owned()),
            ("FIRSTPASS_GITEA_WRITE_PAUSE_MS", "0".to_owned()),
            ("FIRSTPASS_GITEA_RETRY_PAUSE_MS", "0".to_owned()),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn get_traffic(&self) -> &Traffic {
        self.0.get_traffic()
    }

    fn get_request_pattern(&self, write: Write) -> &'static str {
        match write {
            Write::InlineComments | Write::Approval => "POST /reviews",
            Write::Comment => "POST /issues/ /comments",
            Write::Withdrawal => "DELETE /reviews/",
        }
    }

    /// Gitea sends webhooks in order, so all earlier ones have arrived once the sentinel's has.
    fn take_webhooks(&self) -> Vec<Request> {
        let mut taken = self.0.taken_webhook_count.lock().unwrap();
        let name = generate_unique_name(SENTINEL_PREFIX);
        let status = json!({"context": name, "state": "success"});
        let set = || _ = self.call_api(ADMIN, "POST", &format!("statuses/{TRUNK}"), status);
        self.0.wait_for_webhook("the webhooks", set, |payload| payload["context"] == *name);

        let new = self.0.proxy.shared.inbox.lock().unwrap()[*taken..].to_vec();
        *taken += new.len();
        let is_sentinel = |webhook: &Request| {
            parse_payload(webhook)["context"]
                .as_str()
                .is_some_and(|it| it.starts_with(SENTINEL_PREFIX))
        };
        let real = new.into_iter().filter(|webhook| !is_sentinel(webhook));
        real.map(|webhook| Request { path: "/webhook/gitea".to_owned(), ..webhook }).collect()
    }

    fn push_branch(&self, repo: &Repo, branch: &str) {
        self.0.push_refspec(
            repo,
            ADMIN,
            &self.0.repository,
            &format!("{branch}:refs/heads/{branch}"),
        );
        let pushed = expect_string(&self.0.get(&format!("branches/{branch}"))["commit"]["id"]);
        assert_eq!(pushed, repo.run_git(&["rev-parse", branch]));
    }

    fn open_pull(&self, repo: &Repo, new: NewPull) -> Arc<dyn Pull> {
        Arc::new(GiteaPull::open(self.0.clone(), repo, new))
    }

    fn open_issue(&self, title: &str, body: &str) -> u64 {
        let issue = json!({"title": title, "body": body});
        expect_number(&self.call_api("maintainer", "POST", "issues", issue)["number"])
    }

    fn grant_write_access(&self, person: &str) {
        self.set_access(person, "write");
    }

    fn require_check(&self, name: &str) {
        let branch = self.0.get(&format!("branches/{TRUNK}"));
        let mut names = super::get_items(&branch["status_check_contexts"]).to_vec();
        names.push(name.into());
        let rule = json!({
            "rule_name": TRUNK, "enable_push": true,
            "enable_status_check": true, "status_check_contexts": names,
        });
        match branch["protected"] == true {
            true => self.call_api(ADMIN, "PATCH", &format!("branch_protections/{TRUNK}"), rule),
            false => self.call_api(ADMIN, "POST", "branch_protections", rule),
        };
    }

    fn report_check(&self, commit: &str, name: &str, check: Check) {
        let state = match check {
            Check::Running => "pending",
            Check::Failed => "failure",
            Check::Passed => "success",
        };
        let status = json!({"context": name, "state": state});
        self.call_api(ADMIN, "POST", &format!("statuses/{commit}"), status);
    }

    fn reject_comments_with(&self, _: &str) {
        panic!("Gitea takes a comment on any line");
    }
}
