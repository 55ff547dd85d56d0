//! A server with no workers, so that cards keep the state that a test sets.

use firstpass_store::{
    DatabaseLocation, Effect, Kind, NewCard, PullRequestKey, Revision, Store, StoreOptions,
};
use firstpass_testkit::closed_port;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess};
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};

pub const HEAD: &str = "1234567890123456789012345678901234567890";
pub const SECRET: &str = "the-webhook-secret";

pub struct Fixture {
    pub node: ServerProcess,
    pub user: Sandbox,
}

/// The configured forge address has no listener; these tests must not need it.
pub fn create_user() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
        .model(closed_port::get_url("/v1"))
        .env("GITHUB_API_URL", closed_port::get_url("/api/v3"))
        .env("GITHUB_TOKEN", "the-forge-token")
        .env("GITHUB_WEBHOOK_SECRET", SECRET)
        .env("FIRSTPASS_REPOS", "acme/*")
        .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
        .config("[server]\nworkers = 0\npoll_secs = 0\n")
}

/// Prefixes `name` with the forge host that `create_user` configures.
pub fn qualify_repo_name(name: &str) -> String {
    format!("{}/acme/{name}", closed_port::get_address())
}

pub fn build_card(kind: Kind, repo: &str, number: u64) -> NewCard {
    NewCard::new(kind, &PullRequestKey::new(repo, number), &Revision::new(HEAD, "base"))
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

impl Fixture {
    pub fn start() -> Self {
        let user = create_user();
        Self { node: ServerProcess::start(&user), user }
    }

    pub fn with_store<T>(&self, work: impl AsyncFnOnce(&Store) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let location = DatabaseLocation::Sqlite(self.user.get_data_dir());
            let store = Store::attach_database(&location, StoreOptions::default()).await.unwrap();
            let outcome = work(&store).await;
            store.close_database().await;
            outcome
        })
    }

    /// Card ids start at 1.
    pub fn add_cards(&self, cards: impl IntoIterator<Item = NewCard>) {
        let effects: Vec<_> = cards.into_iter().map(Effect::Ensure).collect();
        self.with_store(async |store| store.apply_effects("intake", &effects).await.unwrap());
    }

    pub fn run_command(&self, args: &[&str]) -> ProcessOutput {
        self.user.run_command(self.user.home(), args)
    }

    pub fn run_board_command(&self, args: &[&str]) -> ProcessOutput {
        self.run_command(&[&["board", "--url", &self.node.get_url()], args].concat())
    }

    /// Runs `operator add`.
    pub fn create_token(&self, args: &[&str]) -> String {
        let outcome = self.run_command(&[&["operator", "add"], args].concat());
        assert_eq!(outcome.code, 0, "{outcome:?}");
        outcome.stdout.trim().to_owned()
    }

    pub fn get_card_state(&self, id: i64) -> String {
        self.node.get(&format!("/api/v1/cards/{id}")).parse_json()["state"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}
