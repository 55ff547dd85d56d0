//! A GitHub Enterprise Server on loopback, with the repository [`REPOSITORY`] and any that are added.
//!
//! It is stateful, serves real git over HTTP, and rejects what GitHub rejects. Tests simulate users
//! through [`FakeGitHub`] and [`FakePull`], which make no requests, so the request log contains
//! only those of the program under test.
//!
//! The repository is private. `author` and `maintainer` may write to it, any other name may only
//! read, and a name that ends in `[bot]` is a bot.
//!
//! If `FIRSTPASS_RECORD_GITHUB` names a directory, exchanges and events are saved there for
//! `.ci/check-github-schemas`.

mod app;
mod auth;
mod checks;
mod events;
mod faults;
mod graphql;
mod http;
mod payloads;
mod pull;
mod reads;
mod serve;
mod site;
mod state;
mod webhook;
mod writes;

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;
use tokio::runtime::Runtime;

pub use app::{APP_ID, KeyFormat, encode_app_key};
pub use auth::{Access, Scopes, Token};
pub use checks::{Protection, Workflow};
pub use events::{Event, Job};
pub use pull::{FakePull, NewPull};
pub use state::{Comment, Review, Thread};
pub use webhook::build_delivery;

use crate::bare_repo::BareRepo;
use crate::repo::Repo;
use crate::site::Traffic;
pub use crate::site::{CommentLocation, CommitStatus, Fault, Request, RequestKind};
use state::State;

pub const REPOSITORY: &str = "acme/shop";
/// Who the tokens of CI jobs post as.
pub const JOB_BOT: &str = "github-actions[bot]";
/// Who the App posts as.
pub const APP_BOT: &str = "firstpass[bot]";

pub struct FakeGitHub {
    shared: Arc<SharedState>,
    runtime: Option<Runtime>,
}

struct SharedState {
    state: Mutex<State>,
    traffic: Traffic,
    directory: TempDir,
}

impl SharedState {
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FakeGitHub {
    /// Serves a copy of the repository's `trunk` until dropped.
    pub fn start(repo: &Repo) -> Self {
        let (listener, site) = crate::fake::bind_listener();
        let directory = TempDir::new().unwrap();
        let state = Mutex::new(State::new(site, BareRepo::create()));
        let shared = Arc::new(SharedState { state, traffic: Traffic::default(), directory });
        let runtime = crate::fake::start_server(listener, shared.clone());
        let github = Self { shared, runtime: Some(runtime) };
        github.push_branch(repo, "trunk");
        github
    }

    /// The value for `GITHUB_API_URL`.
    pub fn get_api_url(&self) -> String {
        self.shared.lock_state().get_api_url()
    }

    /// The base URL of the web pages and of git.
    pub fn get_web_url(&self) -> String {
        self.shared.lock_state().site.clone()
    }

    /// Pushes a branch that pull requests can target, by force if need be. Returns its commit.
    pub fn push_branch(&self, repo: &Repo, branch: &str) -> String {
        let mut state = self.shared.lock_state();
        let commit = state.git.import_commit(repo, branch);
        state.git.set_ref(&format!("refs/heads/{branch}"), &commit);
        (0..state.pulls.len()).for_each(|index| state.remap_threads(index));
        commit
    }

    /// Adds a repository that has the branches and members of the first.
    pub fn add_repository(&self, full_name: &str) {
        self.shared.lock_state().repositories.push(full_name.to_owned());
    }

    pub fn make_public(&self) {
        self.shared.lock_state().is_public = true;
    }

    pub fn set_access(&self, user: &str, access: Access) {
        self.shared.lock_state().members.insert(user.to_owned(), access);
    }

    /// A new token with the default scopes of `kind`.
    pub fn create_token(&self, kind: Token) -> String {
        self.create_scoped_token(kind, kind.get_default_scopes())
    }

    pub fn create_scoped_token(&self, kind: Token, scopes: Scopes) -> String {
        self.shared.lock_state().issue_token(kind, scopes)
    }

    /// The next comment or review gets this id, and the time that goes with it.
    pub fn set_next_id(&self, id: u64) {
        self.shared.lock_state().set_next_id(id);
    }

    /// Invalidates every token issued so far.
    pub fn expire_tokens(&self) {
        self.shared.lock_state().grants.clear();
    }

    /// Opens an issue and returns its number.
    pub fn open_issue(&self, title: &str, body: &str) -> u64 {
        let mut state = self.shared.lock_state();
        let number = state.get_next_number();
        state.issues.insert(number, (title.to_owned(), body.to_owned()));
        number
    }

    /// Moves an issue to a new repository that every token can read. It keeps its number.
    pub fn transfer_issue(&self, number: u64, repository: &str) {
        let mut state = self.shared.lock_state();
        state.repositories.push(repository.to_owned());
        state.transfers.insert(number, repository.to_owned());
    }

    /// Rejects inline comments that contain `text`, as if their lines were not in the diff.
    pub fn reject_comments_with(&self, text: &str) {
        self.shared.lock_state().rejected_texts.push(text.to_owned());
    }

    /// While git is off, fetches get 503 and the API works.
    pub fn set_git_enabled(&self, is_on: bool) {
        self.shared.lock_state().is_git_off = !is_on;
    }
}

/// Exposes the request log and fault injection on the fake, as in `forge.list_writes()`.
impl Deref for FakeGitHub {
    type Target = Traffic;

    fn deref(&self) -> &Traffic {
        &self.shared.traffic
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
        self.drop_hooks();
        let panic = self.shared.lock_state().panic.take();
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            panic!("the fake GitHub, or a hook, failed: {panic}");
        }
    }
}
