//! A pull request on the fake GitHub, and helpers that run the binary against it.

use std::ops::Deref;
use std::sync::Arc;

use firstpass_testkit::github::{APP_BOT, Event, FakeGitHub, FakePull, Job, Token};
pub use firstpass_testkit::github::{Fault, NewPull};
use firstpass_testkit::sandbox::ProcessOutput;
pub use firstpass_testkit::scenario::BRANCH;
use firstpass_testkit::scenario::{Files, Scenario, commit_to_work_branch, create_sample_repo};

pub const BOT: &str = APP_BOT;

pub struct Fixture {
    scene: Scenario<FakeGitHub, FakePull>,
    pub token: String,
    /// Overrides for the environment of each run.
    pub variables: Vec<(&'static str, String)>,
}

impl Deref for Fixture {
    type Target = Scenario<FakeGitHub, FakePull>;

    fn deref(&self) -> &Self::Target {
        &self.scene
    }
}

impl Fixture {
    /// Opens a pull request that writes `files`.
    pub fn open_pull(files: Files) -> Self {
        Self::open_pull_with(&[], files, NewPull::default())
    }

    /// Like `open_pull`, with `toml` in the base branch's settings.
    pub fn with_settings(toml: &str, files: Files) -> Self {
        Self::open_pull_with(&[(".firstpass.toml", toml)], files, NewPull::default())
    }

    pub fn open_pull_with(base: Files, files: Files, new: NewPull) -> Self {
        let repo = create_sample_repo(base);
        let forge = Box::new(FakeGitHub::start(&repo));
        commit_to_work_branch(&repo, files);
        let (pull, token) =
            (Arc::new(forge.open_pull_with(&repo, new)), forge.create_token(Token::App));
        let scene = Scenario::new(env!("CARGO_BIN_EXE_firstpass"), repo, forge, pull);
        Self { scene, token, variables: Vec::new() }
    }

    /// Runs the bot on the pull request, and asserts success.
    #[track_caller]
    pub fn run_bot(&self) -> ProcessOutput {
        let outcome = self.post_review(&[]);
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        outcome
    }

    /// Asserts that another run has nothing to do.
    #[track_caller]
    pub fn assert_idempotent(&self) {
        self.run_bot();
        self.assert_no_calls_or_writes();
    }

    /// Disables the reply cache, which would hide unexpected model calls.
    pub fn post_review(&self, flags: &[&str]) -> ProcessOutput {
        self.run_command(
            &[&["review", &self.pull.get_reference(), "--post", "--no-cache"], flags].concat(),
        )
    }

    pub fn run_command(&self, args: &[&str]) -> ProcessOutput {
        self.execute_command(
            self.user.build_command(self.user.home(), args).env("GITHUB_TOKEN", &self.token),
        )
    }

    /// Runs the CI job that `event` triggers.
    pub fn run_ci(&self, event: &Event, flags: &[&str]) -> (ProcessOutput, Job) {
        let job = self.forge.create_job(event);
        (self.run_in_job(&job, flags), job)
    }

    pub fn run_in_job(&self, job: &Job, flags: &[&str]) -> ProcessOutput {
        let args = [&["ci", "--no-cache"], flags].concat();
        self.execute_command(
            self.user.build_command(&job.workspace, &args).envs(job.variables.clone()),
        )
    }

    fn execute_command(&self, command: &mut std::process::Command) -> ProcessOutput {
        self.reset_request_logs();
        command.envs(self.variables.clone()).output().unwrap().into()
    }
}
