//! A self-managed GitLab on loopback, below the sub-path `/gitlab`, with the private project
//! [`PROJECT`] in a subgroup.
//!
//! It is stateful, serves real git over HTTP, rejects what GitLab rejects, and runs quick actions.
//! Tests simulate users through [`TestForge`](crate::site::TestForge) and
//! [`Pull`](crate::site::Pull).

mod diffs;
mod hooks;
mod merge_request;
mod notes;
mod payloads;
mod reads;
mod serve;
mod site;
mod state;
mod writes;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::Runtime;

pub use merge_request::FakeMergeRequest;
pub use state::Quirks;

use crate::repo::Repo;
use crate::site::{NewPull, TRUNK, Traffic};
use state::State;

pub const PROJECT: &str = "acme/retail/shop";
/// The account of the project's access token.
pub const BOT: &str = "project_1_bot_5f3a";
const SUB_PATH: &str = "/gitlab";

pub struct FakeGitLab {
    shared: Arc<SharedState>,
    runtime: Option<Runtime>,
}

struct SharedState {
    state: Mutex<State>,
    traffic: Traffic,
}

impl SharedState {
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FakeGitLab {
    /// Serves a copy of the repository's trunk until dropped.
    pub fn start(repo: &Repo) -> Self {
        let (listener, origin) = crate::fake::bind_listener();
        let mut state = State::new(format!("{origin}{SUB_PATH}"));
        state.push_branch(repo, TRUNK);
        let shared =
            Arc::new(SharedState { state: Mutex::new(state), traffic: Traffic::default() });
        let runtime = crate::fake::start_server(listener, shared.clone());
        Self { shared, runtime: Some(runtime) }
    }

    /// The value for `GITLAB_API_URL`.
    pub fn get_api_url(&self) -> String {
        format!("{}/api/v4", self.shared.lock_state().site)
    }

    /// A new access token with one scope, `api` or `read_api`.
    pub fn create_token(&self, user: &str, scope: &'static str) -> String {
        let mut state = self.shared.lock_state();
        let token = format!("{}pat-{}abcdefghijklmnopqrst", "gl", state.advance_clock().0);
        state.tokens.insert(token.clone(), state::Grant { user: user.to_owned(), scope });
        token
    }

    /// Opens a merge request from the repository's `HEAD` into the trunk.
    pub fn open_merge_request(&self, repo: &Repo, new: NewPull) -> FakeMergeRequest {
        FakeMergeRequest::open(self.shared.clone(), repo, new)
    }

    pub fn set_quirks(&self, quirks: Quirks) {
        self.shared.lock_state().quirks = quirks;
    }

    /// Every quick action that a note has run, such as `merge`.
    pub fn list_quick_actions(&self) -> Vec<String> {
        self.shared.lock_state().quick_actions.clone()
    }

    /// How many emails each participant was sent about new notes.
    pub fn get_notification_count(&self) -> usize {
        self.shared.lock_state().notifications
    }

    /// Gives every pipeline a job of this name.
    pub fn add_job(&self, name: &str) {
        self.shared.lock_state().jobs.push(name.to_owned());
    }

    /// Adds a merged results pipeline with `status` for the head of `merge_request`.
    pub fn run_merged_results(&self, merge_request: &FakeMergeRequest, status: &'static str) {
        let head = crate::site::Pull::get_head(merge_request);
        self.shared
            .lock_state()
            .pipelines
            .insert(head, state::Pipeline { status, is_on_merge: true });
    }

    /// The variables of a job in a pipeline that `source` started, with no access token. For a
    /// merge request's pipeline, use [`FakeMergeRequest::list_pipeline_variables`].
    pub fn list_pipeline_variables(&self, source: &str) -> Vec<(String, String)> {
        let state = self.shared.lock_state();
        state.list_job_variables(source, &state.git.get_tip(TRUNK).unwrap())
    }
}

impl Drop for FakeGitLab {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
        self.shared.traffic.drop_hooks();
        let panic = self.shared.lock_state().panic.take();
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            panic!("the fake GitLab, or a hook, failed: {panic}");
        }
    }
}
