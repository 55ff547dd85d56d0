//! GitLab CI on a fake GitLab, through the real binary, real git and a scripted model.
//!
//! What holds on every forge and in both modes is in `tests/stories`.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod pipelines;
mod template;

use std::path::Path;

use firstpass_testkit::gitlab::{BOT, FakeGitLab, FakeMergeRequest};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::scenario::{commit_to_work_branch, create_sample_repo};
use firstpass_testkit::scripted::{self, Script};
use firstpass_testkit::shop::TWO_DEFECTS;
use firstpass_testkit::site::NewPull;
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_firstpass");

/// A merge request with two defects, and a runner configured with only the model.
struct Fixture {
    gitlab: FakeGitLab,
    pull: FakeMergeRequest,
    runner: Sandbox,
    script: std::sync::Arc<std::sync::Mutex<Script>>,
    model: FakeModel,
}

impl Fixture {
    fn open_merge_request(program: &str, new: NewPull) -> Self {
        let repo = create_sample_repo(&[]);
        let gitlab = FakeGitLab::start(&repo);
        commit_to_work_branch(&repo, &TWO_DEFECTS);
        let pull = gitlab.open_merge_request(&repo, new);
        let script = Default::default();
        let model = scripted::start_scripted_model(&script);
        let runner = Sandbox::new(program)
            .model(model.get_url())
            .env("LLM_API_KEY", "test-model-key")
            .env("FIRSTPASS_GITLAB_WRITE_PAUSE_MS", "0");
        Self { gitlab, pull, runner, script, model }
    }

    fn create_token(&self) -> String {
        self.gitlab.create_token(BOT, "api")
    }
}

/// The entries of the Code Quality report in a job's directory.
fn read_code_quality_report(directory: &Path) -> Option<Vec<Value>> {
    let bytes = std::fs::read(directory.join("gl-code-quality-report.json")).ok()?;
    Some(serde_json::from_slice(&bytes).unwrap())
}
