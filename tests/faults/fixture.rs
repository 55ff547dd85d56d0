//! A checked-out pull request with one defect, and helpers that inject host faults.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use firstpass_testkit::github::FakePull;
use firstpass_testkit::load_fixture::LoadFixture;
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::{ServerProcess, WAIT_TIMEOUT};
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use firstpass_testkit::scripted::build_defect_finding;
use firstpass_testkit::shop::DIVISION;
use firstpass_testkit::site::TestForge;
use serde_json::json;

pub struct Fixture {
    pub shop: LoadFixture,
    pub pull: FakePull,
    pub model: FakeModel,
    pub user: Sandbox,
    pause: Arc<Mutex<Option<ResponseBarrier>>>,
}

/// Blocks a model response: one channel signals the request's arrival, the other releases it.
pub struct ResponseBarrier(Sender<()>, Receiver<()>);

impl ResponseBarrier {
    pub fn wait(&self) {
        self.1.recv_timeout(WAIT_TIMEOUT).unwrap();
    }
}

impl Fixture {
    pub fn new() -> Self {
        let shop = LoadFixture::new(env!("CARGO_BIN_EXE_firstpass"));
        let (pull, _) = shop.open_pull(0, true);
        let pause = Arc::<Mutex<Option<ResponseBarrier>>>::default();
        let next_pause = Arc::clone(&pause);
        let model = FakeModel::start(move |seen| {
            if seen.role != "verifier" {
                let findings = [build_defect_finding(&DIVISION, "price.py", 3)];
                return FakeResponse::from_json(
                    json!({"summary": "Adds a price.", "findings": findings}),
                );
            }
            let pause = next_pause.lock().unwrap().take();
            if let Some(ResponseBarrier(arrived, released)) = pause {
                arrived.send(()).ok();
                released.recv().ok();
            }
            FakeResponse::from_json(
                json!({"verdicts": [{"id": 1, "verdict": "confirmed", "reason": "Yes."}]}),
            )
        });
        let user = shop.create_sandbox(&model, "retry_secs = 0.1\ndrain_secs = 0");
        Self { shop, pull, model, user, pause }
    }

    /// Blocks the verifier's next response until the returned barrier is dropped.
    pub fn pause_verifier(&self) -> ResponseBarrier {
        let ((arrive, arrived), (release, released)) = (channel(), channel());
        *self.pause.lock().unwrap() = Some(ResponseBarrier(arrive, released));
        ResponseBarrier(release, arrived)
    }

    pub fn count_calls(&self, role: &str) -> usize {
        self.model.list_requests().iter().filter(|seen| seen.role == role).count()
    }

    /// The arguments are split at spaces.
    pub fn build_command(&self, arguments: &str) -> Command {
        let arguments: Vec<&str> = arguments.split_whitespace().collect();
        self.user.build_command(self.shop.repo.path(), &arguments)
    }

    pub fn build_pull_review_command(&self) -> Command {
        self.build_command(&format!("review {}", self.pull.get_url()))
    }

    /// The CI job for the pull request's `opened` event.
    pub fn build_ci_command(&self) -> Command {
        let job = self.shop.forge.create_job(&self.shop.forge.get_last_event());
        let mut command = self.user.build_command(&job.workspace, &["ci"]);
        command.envs(job.variables);
        command
    }

    pub fn deliver_webhook(&self, node: &ServerProcess) {
        for delivery in self.shop.forge.take_webhooks() {
            assert_eq!(node.send_request(&delivery).status, 202);
        }
    }

    /// Returns a `PATH` whose git runs the shell command `line`, and then the real git.
    pub fn install_git_wrapper(&self, line: &str) -> String {
        let (directory, path) = (self.user.home().join("bin"), std::env::var("PATH").unwrap());
        let script = format!("#!/bin/sh\n{line}\nPATH='{path}' exec git \"$@\"\n");
        // Write from a subprocess: another thread's child could inherit our descriptor (ETXTBSY).
        let write = r#"mkdir -p "$1" && printf %s "$2" >"$1/git" && chmod +x "$1/git""#;
        assert_success(Command::new("sh").args(["-c", write, "sh"]).arg(&directory).arg(script));
        format!("{}:{path}", directory.display())
    }
}

pub fn run_command(command: &mut Command) -> ProcessOutput {
    command.output().unwrap().into()
}

#[track_caller]
pub fn assert_success(command: &mut Command) -> ProcessOutput {
    let outcome = run_command(command);
    assert_eq!(outcome.code, 0, "{command:?}: {outcome:#?}");
    outcome
}

/// Wraps `command` in a shell that runs `line` first.
pub fn prepend_shell_line(line: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{line}\nexec \"$@\""), "sh"])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap())
        .stdin(Stdio::null())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(directory).into_iter().flatten().map(|it| it.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect()
}
