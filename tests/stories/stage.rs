//! The forge and mode that a story runs on. A story can only use it to open pull requests.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use firstpass_testkit::repo::Repo;
use firstpass_testkit::scenario::{Files, Scenario, commit_to_work_branch, create_sample_repo};
use firstpass_testkit::site::{NewPull, TestForge};

use crate::fixture::Fixture;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Stateless,
    Server,
}

#[derive(Clone, Copy)]
pub struct TestTarget {
    pub name: &'static str,
    mode: Mode,
    start: fn(&Repo) -> Box<dyn TestForge>,
}

/// A repository on its forge, with no pull request yet.
pub struct HostedRepo {
    pub forge: Box<dyn TestForge>,
    repo: Repo,
    mode: Mode,
}

impl TestTarget {
    pub const fn new<S: TestForge + 'static>(name: &'static str, mode: Mode) -> Self {
        Self { name, mode, start: |repo| Box::new(S::start(repo)) }
    }

    /// Opens a pull request that writes `files`.
    pub fn open_pull(self, files: Files) -> Fixture {
        self.open_pull_with(&[], files, NewPull::default())
    }

    /// Like `open_pull`, with `toml` in the base branch's settings.
    pub fn open_pull_with_settings(self, toml: &str, files: Files) -> Fixture {
        self.open_pull_with(&[(".firstpass.toml", toml)], files, NewPull::default())
    }

    pub fn open_pull_with(self, base: Files, files: Files, new: NewPull) -> Fixture {
        self.create_hosted_repo(base).open_pull(files, new)
    }

    pub fn create_hosted_repo(self, base: Files) -> HostedRepo {
        let repo = create_sample_repo(base);
        HostedRepo { forge: (self.start)(&repo), repo, mode: self.mode }
    }

    /// Selects `count` of `items` deterministically from the seed, the stage name and `purpose`.
    /// Returns all with `FIRSTPASS_FULL=1`.
    pub fn sample_items<T>(self, count: usize, purpose: &str, items: Vec<T>) -> Vec<T> {
        if std::env::var("FIRSTPASS_FULL").is_ok_and(|value| value == "1") {
            return items;
        }
        let seed = std::env::var("STORIES_SEED").unwrap_or_default();
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut keyed_items: Vec<(u64, T)> = (0..).zip(items).collect();
        keyed_items.sort_by_key(|(index, _)| hasher.hash_one((&seed, self.name, purpose, index)));
        keyed_items.into_iter().take(count).map(|(_, item)| item).collect()
    }
}

impl HostedRepo {
    pub fn open_pull(self, files: Files, new: NewPull) -> Fixture {
        commit_to_work_branch(&self.repo, files);
        let pull = self.forge.open_pull(&self.repo, new);
        let scene = Scenario::new(env!("CARGO_BIN_EXE_firstpass"), self.repo, self.forge, pull);
        Fixture::new(scene, self.mode)
    }
}
