//! A repository, its forge, a model and a database, for servers to run against.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard};

use firstpass_store::{Card, CardFilter, Delivery, DeliveryFilter, Kind, Operator, Page, State};
use firstpass_testkit::github::{APP_BOT, FakeGitHub, FakePull, NewPull, REPOSITORY, Token};
use firstpass_testkit::model::FakeModel;
pub use firstpass_testkit::node::ADMIN_TOKEN;
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ChildGuard, Sandbox};

use crate::database::TestDatabase;
use crate::model::{self, Script};
use crate::node::ServerProcess;
use crate::shop::{BROKEN_CART, CART, TAX};
use crate::{wait_for, wait_until};

pub const SECRET: &str = "the webhook's own words";
pub const MODEL_KEY: &str = "the-key-of-the-test-model";
pub type Files<'a> = &'a [(&'a str, &'a str)];
pub const CLEAN_FILES: Files = &[("tax.py", TAX)];
pub const DEFECTIVE_FILES: Files = &[("cart.py", BROKEN_CART)];

pub struct Fixture {
    pub repo: Repo,
    pub forge: FakeGitHub,
    pub model: FakeModel,
    pub token: String,
    pub database: TestDatabase,
    pub user: Sandbox,
    script: Arc<Mutex<Script>>,
    branch_count: Cell<u32>,
}

/// Blocks the model's next response until dropped.
pub struct ResponseBarrier {
    reached: Receiver<()>,
    _release: Sender<()>,
}

impl ResponseBarrier {
    pub fn wait(&self) {
        self.reached.recv_timeout(crate::WAIT_TIMEOUT).unwrap();
    }
}

impl Fixture {
    pub fn new() -> Self {
        let repo = Repo::new();
        repo.write_file("cart.py", CART);
        repo.create_commit("Start the shop");
        let (forge, script) = (FakeGitHub::start(&repo), Arc::default());
        let (model, token) = (model::start_scripted_model(&script), forge.create_token(Token::App));
        let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"));
        let database = TestDatabase::create(user.get_data_dir(), ADMIN_TOKEN);
        let user = user
            .model(model.get_url())
            .env("LLM_API_KEY", MODEL_KEY)
            .env("GITHUB_API_URL", forge.get_api_url())
            .env("GITHUB_TOKEN", &token)
            .env("GITHUB_WEBHOOK_SECRET", SECRET)
            .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("FIRSTPASS_GITHUB_WRITE_PAUSE_MS", "0")
            .env("FIRSTPASS_GITHUB_RETRY_PAUSE_MS", "0")
            .env("DATABASE_URL", database.get_url().unwrap_or_default());
        let fixture =
            Self { repo, forge, model, token, database, user, script, branch_count: Cell::new(0) };
        fixture.write_config("");
        fixture
    }

    #[must_use]
    pub fn with_env(self, name: &str, value: &str) -> Self {
        Self { user: self.user.env(name, value), ..self }
    }

    /// Writes the operator's file. `toml` is appended to `[server]`, and overrides the defaults.
    pub fn write_config(&self, toml: &str) {
        let defaults =
            ["repos = ['acme/*']", "poll_secs = 0", "retry_secs = 0.05", "reload_secs = 0.02"];
        let own = toml.split("\n[").next().unwrap();
        let is_given =
            |line: &str| own.lines().any(|it| it.split(' ').next() == line.split(' ').next());
        let defaults: Vec<_> = defaults.into_iter().filter(|line| !is_given(line)).collect();
        let file = self.user.get_config_path();
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(
            file.with_extension("new"),
            format!("[server]\n{}\n{toml}", defaults.join("\n")),
        )
        .unwrap();
        std::fs::rename(file.with_extension("new"), file).unwrap();
    }

    pub fn start_server(&self) -> ServerProcess {
        ServerProcess::start(&self.user)
    }

    /// The standard error of a server that must refuse to start, with exit status 2.
    #[track_caller]
    pub fn get_start_error(&self) -> String {
        let log = self.user.home().join("start.log");
        let mut command =
            self.user.build_command(self.user.home(), &["serve", "--listen", "127.0.0.1:0"]);
        command.stderr(std::fs::File::create(&log).unwrap());
        let exit_code = ChildGuard(command.spawn().unwrap()).wait_for_exit();
        let stderr = std::fs::read_to_string(log).unwrap();
        assert_eq!(exit_code, Some(2), "{stderr}");
        stderr
    }

    pub fn start_server_with(&self, toml: &str) -> ServerProcess {
        self.write_config(toml);
        self.start_server()
    }

    pub fn reload_config(&self, node: &ServerProcess, toml: &str) {
        let reloads = || node.read_log().matches("settings reloaded").count();
        let before = reloads();
        self.write_config(toml);
        wait_until("the reload", || reloads() > before);
    }

    pub fn lock_script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn pause_model(&self) -> ResponseBarrier {
        let ((arrive, reached), (_release, released)) = (channel(), channel());
        self.lock_script().before_review = Some(Box::new(move || {
            arrive.send(()).ok();
            released.recv().ok();
        }));
        ResponseBarrier { reached, _release }
    }

    /// Opens a pull request without delivering its webhook.
    pub fn open_pull(&self, files: Files) -> FakePull {
        self.open_pull_with(files, NewPull::default())
    }

    pub fn open_pull_in(&self, repository: &str, files: Files) -> FakePull {
        if repository != REPOSITORY {
            self.forge.add_repository(repository);
        }
        self.open_pull_with(files, NewPull { repository, ..NewPull::default() })
    }

    pub fn open_pull_with(&self, files: Files, new: NewPull) -> FakePull {
        let branch = format!("work-{}", self.branch_count.replace(self.branch_count.get() + 1));
        self.repo.run_git(&["checkout", "--quiet", "-b", &branch, "trunk"]);
        self.commit_files(files, &branch);
        self.forge.open_pull_with(&self.repo, new)
    }

    /// `pull` must be the most recently opened pull request.
    pub fn push_files(&self, pull: &FakePull, files: Files) -> String {
        self.commit_files(files, "Go on");
        pull.push_head(&self.repo)
    }

    pub fn commit_files(&self, files: Files, message: &str) {
        files.iter().for_each(|(path, text)| self.repo.write_file(path, text));
        self.repo.create_commit(message);
    }

    /// Delivers the webhook of the most recent user action.
    #[track_caller]
    pub fn deliver_last_event(&self, node: &ServerProcess) {
        let response = node.send_request(&self.forge.get_last_event().to_delivery(SECRET));
        assert_eq!(response.status, 202, "{response:?}");
    }

    #[track_caller]
    pub fn deliver_and_wait(&self, node: &ServerProcess) {
        self.deliver_last_event(node);
        self.wait_until_idle();
    }

    /// Waits until the server has no pending work.
    #[track_caller]
    pub fn wait_until_idle(&self) {
        let is_busy =
            |it: &Card| matches!(it.state, State::Ready | State::Running | State::Waiting);
        let backlog =
            || self.database.run_query(async |store| store.count_delivery_backlog().await);
        wait_until("the board to settle", || {
            // Deliveries and cards create each other, so both must be unchanged.
            let before = self.list_cards();
            backlog() == 0 && !before.iter().any(is_busy) && self.list_cards() == before
        });
    }

    /// All cards, oldest first.
    pub fn list_cards(&self) -> Vec<Card> {
        let page = Page { cursor: None, limit: 500 };
        let cards = self
            .database
            .run_query(async |store| store.list_cards(&CardFilter::default(), page).await);
        cards.items.into_iter().rev().collect()
    }

    /// Formats the cards like `root done, review ready`.
    pub fn describe_board(&self) -> String {
        let cards =
            self.list_cards().into_iter().map(|card| format!("{} {}", card.kind, card.state));
        cards.collect::<Vec<_>>().join(", ")
    }

    #[track_caller]
    pub fn wait_for_card(&self, kind: Kind, state: State) -> Card {
        let newest =
            || self.list_cards().into_iter().rfind(|it| (it.kind, it.state) == (kind, state));
        wait_for(&format!("a {state} {kind} card"), newest)
    }

    /// All deliveries, oldest first.
    pub fn list_deliveries(&self) -> Vec<Delivery> {
        let all = DeliveryFilter::default();
        let found = self
            .database
            .run_query(async |store| store.list_deliveries(&all, Page::default()).await);
        found.items.into_iter().rev().collect()
    }

    pub fn get_admin(&self) -> Operator {
        self.database.run_query(async |store| store.authenticate_token(ADMIN_TOKEN).await).unwrap()
    }

    /// Unblocks the approve card, and returns it after its run.
    #[track_caller]
    pub fn unblock_approval(&self) -> Card {
        let (id, admin) = (self.wait_for_card(Kind::Approve, State::Blocked).id, self.get_admin());
        self.database.run_query(async |store| store.unblock_card(&admin, id, None).await);
        self.wait_until_idle();
        self.database.run_query(async |store| store.get_card(id).await).unwrap()
    }

    /// The role of each model call so far.
    pub fn list_called_roles(&self) -> Vec<String> {
        self.model.list_requests().into_iter().map(|seen| seen.role).collect()
    }
}

/// The bot's top-level comments.
pub fn list_bot_comments(pull: &FakePull) -> Vec<String> {
    pull.list_comments().into_iter().filter(|it| it.author == APP_BOT).map(|it| it.body).collect()
}

#[track_caller]
pub fn get_summary(pull: &FakePull) -> String {
    let mut summaries = list_bot_comments(pull);
    summaries.retain(|body| body.contains(":summary "));
    assert_eq!(summaries.len(), 1, "{summaries:#?}");
    summaries.remove(0)
}

/// The commits with an active approval.
pub fn list_approved_commits(pull: &FakePull) -> Vec<String> {
    pull.list_reviews()
        .into_iter()
        .filter(|it| it.state == "APPROVED")
        .map(|it| it.commit)
        .collect()
}
