//! A test scenario: the sample repository with a pull request on a forge, the scripted model, and a
//! sandbox for the binary.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::model::{FakeModel, RecordedRequest};
use crate::repo::Repo;
use crate::sandbox::Sandbox;
use crate::scripted::{self, Script};
use crate::shop::CART;
use crate::site::{Pull, TRUNK, TestForge, Thread};

/// The label of a pull request with a blocker.
pub const LABEL: &str = "request-changes";
/// The branch that the author works on.
pub const BRANCH: &str = "work";
pub type Files<'a> = &'a [(&'a str, &'a str)];

const INTERNAL_WORDS: [&str; 8] =
    ["dry run", "card", "ledger", "marker", "prompt", "closer", "verifier", "withheld"];

pub struct Scenario<S: ?Sized, P: ?Sized> {
    pub repo: Arc<Repo>,
    pub forge: Box<S>,
    pub pull: Arc<P>,
    /// With the variables of the forge and the model.
    pub user: Sandbox,
    pub model: FakeModel,
    script: Arc<Mutex<Script>>,
    calls_before: Cell<usize>,
}

/// The sample repository, with `files` also committed to its trunk.
pub fn create_sample_repo(files: Files) -> Repo {
    let repo = Repo::new();
    repo.write_file("cart.py", CART);
    write_and_commit(&repo, files, "Start the shop");
    repo
}

/// Commits the files to a new [`BRANCH`].
pub fn commit_to_work_branch(repo: &Repo, files: Files) {
    repo.create_branch(BRANCH);
    write_and_commit(repo, files, "Add the mean price");
}

pub fn write_and_commit(repo: &Repo, files: Files, message: &str) -> String {
    files.iter().for_each(|(path, text)| repo.write_file(path, text));
    repo.create_commit(message)
}

impl<S: TestForge + ?Sized, P: Pull + ?Sized> Scenario<S, P> {
    pub fn new(binary: &str, repo: Repo, forge: Box<S>, pull: Arc<P>) -> Self {
        let script = Arc::default();
        let model = scripted::start_scripted_model(&script);
        let user = Sandbox::new(binary).model(model.get_url()).env("LLM_API_KEY", "test-model-key");
        let variables = forge.list_variables().into_iter();
        let user = variables.fold(user, |user, (name, value)| user.env(name, value));
        Self { repo: Arc::new(repo), forge, pull, user, model, script, calls_before: Cell::new(0) }
    }

    pub fn lock_script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn push_files(&self, files: Files) -> String {
        write_and_commit(&self.repo, files, "Go on");
        self.pull.push_head(&self.repo)
    }

    pub fn push_to_base(&self, files: Files) {
        self.repo.run_git(&["checkout", "--quiet", TRUNK]);
        write_and_commit(&self.repo, files, "Move the base on");
        self.forge.push_branch(&self.repo, TRUNK);
        self.repo.run_git(&["checkout", "--quiet", BRANCH]);
    }
}

/// The bot's activity since the last `reset_request_logs`.
impl<S: TestForge + ?Sized, P: Pull + ?Sized> Scenario<S, P> {
    /// Clears the forge's request log, and excludes earlier model calls from later queries.
    pub fn reset_request_logs(&self) {
        self.forge.get_traffic().clear_requests();
        self.calls_before.set(self.model.list_requests().len());
    }

    /// The model calls with `role`, or all of them if `role` is empty.
    pub fn list_model_calls(&self, role: &str) -> Vec<RecordedRequest> {
        let calls = self.model.list_requests().split_off(self.calls_before.get());
        calls.into_iter().filter(|request| role.is_empty() || request.role == role).collect()
    }

    pub fn list_called_roles(&self) -> Vec<String> {
        self.list_model_calls("").into_iter().map(|request| request.role).collect()
    }

    /// The files that the reviewer was given to read.
    pub fn list_reviewed_paths(&self) -> Vec<String> {
        let calls = self.list_model_calls("reviewer");
        let files = calls.iter().flat_map(scripted::parse_files_to_review);
        let mut paths: Vec<String> = files.map(|(path, _)| path.to_owned()).collect();
        paths.sort();
        paths
    }

    /// Asserts no model calls, no forge writes, and none of `INTERNAL_WORDS` on the page.
    #[track_caller]
    pub fn assert_no_calls_or_writes(&self) {
        assert_eq!(self.list_called_roles(), [""; 0], "the model was called");
        let writes = self.forge.get_traffic().list_writes();
        assert!(writes.is_empty(), "{writes:#?}");
        let page = self.render_page().to_lowercase();
        for word in INTERNAL_WORDS {
            assert!(!page.contains(word), "the internal word {word:?} is on the page:\n{page}");
        }
    }
}

/// The visible state of the pull request.
impl<S: TestForge + ?Sized, P: Pull + ?Sized> Scenario<S, P> {
    /// The ids and whole bodies of the bots' summaries.
    pub fn list_summaries(&self) -> Vec<(u64, String)> {
        let bot = self.forge.get_bot_login();
        let mut comments = self.pull.list_comments();
        comments.retain(|it| it.author == bot || it.author.ends_with("[bot]"));
        comments.retain(|it| it.body.contains(":summary "));
        comments.into_iter().map(|it| (it.id, it.body)).collect()
    }

    #[track_caller]
    pub fn get_summary(&self) -> String {
        let summaries = self.list_summaries();
        assert_eq!(summaries.len(), 1, "{summaries:#?}");
        self.normalize_body(&summaries[0].1)
    }

    /// The newest thread on `path`.
    #[track_caller]
    pub fn find_thread(&self, path: &str) -> Thread {
        self.pull.list_threads().into_iter().rfind(|thread| thread.location.path == path).unwrap()
    }

    /// The current text of the first comment in the newest thread on `path`.
    #[track_caller]
    pub fn get_finding_text(&self, path: &str) -> String {
        self.normalize_body(&self.find_thread(path).comments[0].body)
    }

    pub fn has_label(&self) -> bool {
        self.pull.list_labels().iter().any(|label| label == LABEL)
    }

    /// Renders the reviews, threads, comments, labels and statuses as text.
    pub fn render_page(&self) -> String {
        let mut page = Vec::new();
        for review in self.pull.list_reviews().iter().filter(|it| !it.body.starts_with("<!--")) {
            page.push(format!(
                "=== review by {}\n{}",
                review.author,
                self.normalize_body(&review.body)
            ));
        }
        for Thread { location: place, is_resolved, comments } in self.pull.list_threads() {
            let state = if is_resolved { ", resolved" } else { "" };
            page.push(format!("=== thread on {}:{:?}{state}", place.path, place.lines));
            page.extend(
                comments
                    .iter()
                    .map(|it| format!("--- {}\n{}", it.author, self.normalize_body(&it.body))),
            );
        }
        for comment in self.pull.list_comments() {
            let text = self.normalize_body(&comment.body);
            page.push(format!("=== comment by {}\n{text}", comment.author));
        }
        page.push(format!("=== labels {:?}", self.pull.list_labels()));
        page.extend(
            self.pull
                .list_statuses()
                .iter()
                .map(|it| format!("=== {}: {}", it.state, it.description)),
        );
        page.join("\n")
    }

    /// `body` without its marker, and with a fixed repository URL.
    pub fn normalize_body(&self, body: &str) -> String {
        let text = body.split("\n\n<!-- firstpass:").next().unwrap();
        let repository = format!("{}/{}", self.forge.get_url(), self.forge.get_repository());
        text.replace(&repository, "https://forge.test/acme/shop")
    }
}
