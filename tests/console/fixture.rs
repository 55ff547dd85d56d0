//! A server with a fake GitHub and a model.

use std::sync::{Arc, Mutex, MutexGuard};

use firstpass_store::{DatabaseLocation, Store, StoreOptions};
use firstpass_testkit::github::{FakeGitHub, FakePull, NewPull, Token};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, wait_for_value, wait_until};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::scripted::{self, Script};
use firstpass_testkit::shop::CART;
use serde_json::Value;

use crate::client::ConsoleClient;

const SECRET: &str = "the webhook's own words";
pub const MODEL_KEY: &str = "the-key-of-the-test-model";
/// A failed review is not retried, and all work is triggered by the test.
pub const DEFAULT_SETTINGS: &str = "repos = ['acme/*']\ncard_rounds = 1";

pub struct Fixture {
    pub node: ServerProcess,
    pub services: Services,
}

/// Everything in a `Fixture` except the server.
pub struct Services {
    pub repo: Repo,
    pub forge: FakeGitHub,
    pub user: Sandbox,
    script: Arc<Mutex<Script>>,
    pub model: FakeModel,
}

impl Services {
    pub fn new() -> Self {
        let script = Arc::default();
        Self::with_model(scripted::start_scripted_model(&script), script)
    }

    pub fn with_model(model: FakeModel, script: Arc<Mutex<Script>>) -> Self {
        let repo = Repo::new();
        repo.write_file("cart.py", CART);
        repo.create_commit("Start the shop");
        let forge = FakeGitHub::start(&repo);
        let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
            .model(model.get_url())
            .env("LLM_API_KEY", MODEL_KEY)
            .env("GITHUB_API_URL", forge.get_api_url())
            .env("GITHUB_TOKEN", forge.create_token(Token::App))
            .env("GITHUB_WEBHOOK_SECRET", SECRET)
            .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("FIRSTPASS_GITHUB_WRITE_PAUSE_MS", "0")
            .env("FIRSTPASS_GITHUB_RETRY_PAUSE_MS", "0");
        Self { repo, forge, user, script, model }
    }

    #[must_use]
    pub fn with_env(self, name: &str, value: &str) -> Self {
        Self { user: self.user.env(name, value), ..self }
    }

    /// `settings` is appended to the `[server]` section.
    pub fn start_server(self, settings: &str) -> Fixture {
        let user = self.user.config(format!("[server]\npoll_secs = 0\n{settings}"));
        Fixture { node: ServerProcess::start(&user), services: Self { user, ..self } }
    }

    pub fn with_store<T>(&self, options: StoreOptions, work: impl AsyncFnOnce(&Store) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let location = DatabaseLocation::Sqlite(self.user.get_data_dir());
            let store = Store::attach_database(&location, options).await.unwrap();
            let outcome = work(&store).await;
            store.close_database().await;
            outcome
        })
    }
}

impl Fixture {
    pub fn start() -> Self {
        Services::new().start_server(DEFAULT_SETTINGS)
    }

    /// Stops the server, so that it can be restarted with other settings.
    pub fn stop_server(self) -> Services {
        self.services
    }

    pub fn lock_script(&self) -> MutexGuard<'_, Script> {
        self.services.script.lock().unwrap()
    }

    pub fn create_anonymous_client(&self) -> ConsoleClient {
        ConsoleClient::new(&self.node)
    }

    pub fn sign_in_as_admin(&self) -> ConsoleClient {
        self.create_anonymous_client().sign_in(ADMIN_TOKEN)
    }

    /// Runs `firstpass operator`, and returns what it printed.
    pub fn run_operator_command(&self, args: &[&str]) -> String {
        let outcome = self
            .services
            .user
            .run_command(self.services.user.home(), &[&["operator"], args].concat());
        assert_eq!(outcome.code, 0, "{outcome:?}");
        outcome.stdout.trim().to_owned()
    }

    /// Opens a pull request, and delivers its webhook.
    pub fn open_pull(&self, new: NewPull, files: &[(&str, &str)]) -> FakePull {
        self.services.repo.run_git(&["checkout", "--quiet", "--detach", "trunk"]);
        self.commit_files(files, new.title);
        let pull = self.services.forge.open_pull_with(&self.services.repo, new);
        self.deliver_last_event();
        pull
    }

    pub fn open_reviewed_pull(&self, title: &str, files: &[(&str, &str)]) -> FakePull {
        let pull = self.open_pull(NewPull { title, ..NewPull::default() }, files);
        self.wait_until_idle();
        pull
    }

    /// `pull` must be the most recently opened pull request. No webhook is delivered.
    pub fn push_files(&self, pull: &FakePull, files: &[(&str, &str)]) -> String {
        self.commit_files(files, "Go on");
        pull.push_head(&self.services.repo)
    }

    fn commit_files(&self, files: &[(&str, &str)], message: &str) {
        files.iter().for_each(|(path, text)| self.services.repo.write_file(path, text));
        self.services.repo.create_commit(message);
    }

    /// Delivers the webhook of the most recent user action.
    pub fn deliver_last_event(&self) {
        let response =
            self.node.send_request(&self.services.forge.get_last_event().to_delivery(SECRET));
        assert_eq!(response.status, 202, "{response:?}");
    }

    /// Waits until the server has no pending work.
    pub fn wait_until_idle(&self) {
        // Deliveries and cards create each other, so a single check could miss pending work.
        wait_until("the board to settle", || {
            (0..2).all(|_| self.node.count_unfinished() == Some(0))
        });
    }

    /// Waits for a card of `kind` in `state`, and returns the newest.
    #[track_caller]
    pub fn wait_for_card(&self, kind: &str, state: &str) -> Value {
        let path = format!("/api/v1/cards?kind={kind}&state={state}");
        wait_for_value(&path, || self.node.get(&path).parse_json()["cards"].get(0).cloned())
    }

    /// The console path of `pull`, which the server must already have stored.
    pub fn get_pull_page_path(&self, pull: &FakePull) -> String {
        let path = format!("/api/v1/cards?number={}", pull.get_number());
        let card =
            wait_for_value(&path, || self.node.get(&path).parse_json()["cards"].get(0).cloned());
        format!("/pulls/{}/{}", card["repo"].as_str().unwrap(), pull.get_number())
    }
}

/// The commits with an active approval.
pub fn list_approved_commits(pull: &FakePull) -> Vec<String> {
    pull.list_reviews()
        .into_iter()
        .filter(|it| it.state == "APPROVED")
        .map(|it| it.commit)
        .collect()
}

/// Every route of the API and the console, with `1` for an id and `pull` for a pull request's page.
pub fn list_routes(pull: &str) -> Vec<(String, String)> {
    let filled = |pattern: &str| match pattern {
        "/pulls/{*name}" => pull.to_owned(),
        _ => {
            let parts = pattern.split('/').map(|it| if it.starts_with('{') { "1" } else { it });
            parts.collect::<Vec<_>>().join("/")
        }
    };
    let routes = firstpass_console::list_all_routes().into_iter();
    routes.map(|(method, pattern)| (method.to_string(), filled(pattern))).collect()
}
