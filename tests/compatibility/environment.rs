//! A repository on a fake GitHub, a scripted model, and a sandbox that runs firstpass.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use firstpass_testkit::github::{FakeGitHub, Fault};
use firstpass_testkit::http::{Request, Response};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, wait_until};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::scripted::{self, Script};
use firstpass_testkit::site::TestForge;
use serde_json::Value;

/// Disables the scheduler, so that old records in the database are not archived or pruned.
pub const NO_SCHEDULES: &str = "tick_secs = 0\ngc_secs = 0\npoll_secs = 0";

const SETTINGS: &str = "\
[tools.version]
command = ['git', '--version']
rules = true

[model]
input_price = 2
output_price = 8

[pull_request]
commit_status = true

[server]
report_repos = ['forge.test/acme/*']
card_rounds = 1
keep_exchanges_days = 3650
delivery_days = 3650";

pub struct TestEnvironment {
    pub repo: Repo,
    pub forge: FakeGitHub,
    pub model: FakeModel,
    pub user: Sandbox,
    script: Arc<Mutex<Script>>,
}

impl TestEnvironment {
    pub fn new() -> Self {
        let repo = Repo::new();
        repo.write_file("README.md", "An example shop.\n");
        repo.create_commit("Start the shop");
        let (forge, script) = (FakeGitHub::start(&repo), Arc::default());
        let model = scripted::start_scripted_model(&script);
        let user =
            crate::create_user().model(model.get_url()).env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN);
        let user = user.env("FIRSTPASS_REPOS", "acme/*");
        let variables = forge.list_variables().into_iter();
        let user = variables.fold(user, |user, (name, value)| user.env(name, value));
        Self { repo, forge, model, user, script }
    }

    /// The host as it appears in repository names and links.
    pub fn get_host(&self) -> String {
        self.forge.get_web_url().trim_start_matches("http://").to_owned()
    }

    pub fn set_failing_role(&self, role: Option<&'static str>) {
        self.script.lock().unwrap().fails_on = role;
    }

    /// `settings` is appended to the `[server]` section.
    pub fn start_server(&self, settings: &str) -> ServerProcess {
        self.user.write_config(format!("{SETTINGS}\n{settings}\n"));
        ServerProcess::start(&self.user)
    }

    /// The forge rejects summaries, then recovers so that the bot can post a failure notice.
    pub fn run_with_rejected_summary(&self, node: &ServerProcess) {
        let refusal = Fault::Answer { status: 422, headers: Vec::new(), body: "{}".to_owned() };
        (0..100).for_each(|_| {
            self.forge.fail_matching_request("POST /issues/ /comments", refusal.clone())
        });
        self.deliver_until_idle(node);
        self.forge.clear_faults();
        for card in list_failure_notice_cards(node, "failed") {
            let path = format!("/api/v1/cards/{}/retry", card["id"]);
            assert_eq!(node.call_api(ADMIN_TOKEN, "POST", &path).status, 200);
        }
        self.deliver_until_idle(node);
    }

    /// Delivers pending webhooks, including those that the bot causes, until none remain.
    pub fn deliver_until_idle(&self, node: &ServerProcess) {
        static DELIVERY_COUNT: AtomicU32 = AtomicU32::new(0);
        loop {
            wait_until("the board to be idle", || node.is_idle());
            let webhooks = self.forge.take_webhooks();
            if webhooks.is_empty() {
                return;
            }
            for webhook in webhooks {
                // The fake's delivery ids restart at 0, and would collide with ids in a stored
                // database.
                let id =
                    format!("{}-{}", node.pid(), DELIVERY_COUNT.fetch_add(1, Ordering::Relaxed));
                let webhook =
                    webhook.without_header("x-github-delivery").header("x-github-delivery", id);
                assert_eq!(node.send_request(&webhook).status, 202);
            }
        }
    }
}

/// The cards in `state` that post a failure notice.
pub fn list_failure_notice_cards(node: &ServerProcess, state: &str) -> Vec<Value> {
    let mut cards = node.list_items(&format!("/api/v1/cards?kind=comment&state={state}"), "cards");
    cards.retain(|card| card["key"].as_str().unwrap().contains("failure"));
    cards
}

/// Posts as the operator `admin`, and asserts that the request is accepted.
#[track_caller]
pub fn post_as_admin(
    node: &ServerProcess,
    path: &str,
    content_type: &str,
    body: String,
) -> Response {
    let request = Request { body: body.into_bytes(), ..Request::new("POST", path) };
    let request = request.header("authorization", format!("Bearer {ADMIN_TOKEN}"));
    let response = node.send_request(&request.header("content-type", content_type));
    assert!(response.status < 400, "{path}: {response:?}");
    response
}
