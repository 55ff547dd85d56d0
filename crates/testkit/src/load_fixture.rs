//! Many small pull requests on the fake GitHub, for the chaos test and the server's benchmarks.

use crate::github::{Event, FakeGitHub, FakePull, REPOSITORY};
use crate::model::{FakeModel, FakeResponse, RecordedRequest};
use crate::node::ADMIN_TOKEN;
use crate::repo::Repo;
use crate::sandbox::Sandbox;
use crate::scenario::create_sample_repo;
use crate::scripted::{self, Script};
use crate::shop::DIVISION;
use crate::site::TestForge;

pub struct LoadFixture {
    pub repo: Repo,
    pub forge: FakeGitHub,
    binary: &'static str,
}

impl LoadFixture {
    pub fn new(binary: &'static str) -> Self {
        let repo = create_sample_repo(&[]);
        Self { forge: FakeGitHub::start(&repo), repo, binary }
    }

    /// Leaves the repository checked out at the pull request's head.
    pub fn open_pull(&self, index: usize, has_defect: bool) -> (FakePull, Event) {
        self.commit_price("trunk", index, has_defect);
        (self.forge.open_pull(&self.repo), self.forge.get_last_event())
    }

    /// The code differs for each `index`, so that no model reply comes from the cache.
    pub fn commit_price(&self, parent: &str, index: usize, has_defect: bool) {
        self.repo.run_git(&["checkout", "--quiet", "--detach", parent]);
        let last = if has_defect { DIVISION.line } else { "    return total" };
        let code = format!("def price_{index}(items):\n    total = sum(items)\n{last}\n");
        self.repo.write_file("price.py", code);
        self.repo.create_commit("Add a price");
    }

    /// Polling is disabled, so that it cannot mask a lost delivery.
    pub fn create_sandbox(&self, model: &FakeModel, server_settings: &str) -> Sandbox {
        let variables = self.forge.list_variables().into_iter();
        variables
            .fold(Sandbox::new(self.binary), |user, (name, value)| user.env(name, value))
            .model(model.get_url())
            .env("FIRSTPASS_REPOS", REPOSITORY)
            .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
            .config(format!("[server]\npoll_secs = 0\n{server_settings}"))
    }
}

/// The scripted model's response, without faults.
pub fn answer_with_defaults(seen: &RecordedRequest) -> FakeResponse {
    scripted::answer_from_script(seen, &Script::default())
}
