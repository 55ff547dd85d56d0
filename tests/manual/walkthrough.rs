//! Runs the `sh` blocks of the README and the quick start, as a new user would.
//!
//! Each section starts in a new home directory, on a branch with two defects that is pull request 1
//! of a fake GitHub. A command that is not in this table fails the test.
//!
//! | The page says | What happens |
//! |---|---|
//! | `firstpass …` | The binary runs in the repository, if the page has installed it |
//! | `firstpass serve` | The same, on a free port, until the section ends |
//! | `cargo run -- …` | The binary runs in the project's root |
//! | `cargo install --locked --path .` | The binary counts as installed |
//! | `cargo test --workspace` | Nothing, since that is what runs this |
//! | `ollama pull …` | The fake model takes the place of Ollama's address |
//! | `export …` | The variables are set; the model's address and the token become the fakes' |

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use firstpass_testkit::github::{FakeGitHub, FakePull, Token};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::node::ServerProcess;
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use firstpass_testkit::scenario::{commit_to_work_branch, create_sample_repo};
use firstpass_testkit::scripted::{self, Script};
use firstpass_testkit::shop::{DIVISION, TWO_DEFECTS};
use firstpass_testkit::{assert_contains, project};
use serde_json::json;

use crate::pages::MarkdownPage;
use crate::{create_sandbox, shell};

const MODEL_URL: &str = "http://localhost:8000/v1";

#[test]
fn the_readmes_commands_work() {
    run_page_commands(&MarkdownPage::from_file("README.md"));
}

#[test]
fn the_quick_starts_commands_work() {
    run_page_commands(&MarkdownPage::from_file("docs/quick-start.md"));
}

#[test]
#[should_panic(expected = "does not know `make install`")]
fn an_unknown_command_fails() {
    run_page_commands(&MarkdownPage::parse("new.md", "```sh\nmake install\n```"));
}

fn run_page_commands(page: &MarkdownPage) {
    let blocks: Vec<_> = page.blocks.iter().filter(|block| block.language == "sh").collect();
    assert!(!blocks.is_empty(), "{} has no commands", page.path);
    let mut is_installed = false;
    for section in blocks.chunk_by(|one, next| one.section == next.section) {
        let mut session = ShellSession::new();
        for block in section {
            for words in shell::parse_commands(&block.text) {
                match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    ["firstpass", ref arguments @ ..] if is_installed => {
                        session.run_firstpass(arguments)
                    }
                    ["cargo", "run", "--", ref arguments @ ..] => {
                        session.run_in_checkout(arguments)
                    }
                    ["cargo", "install", "--locked", "--path", "."] => is_installed = true,
                    ["cargo", "test", "--workspace"] => {}
                    ["ollama", "pull", _] => {
                        session.export_variable(&format!("LLM_BASE_URL={MODEL_URL}"))
                    }
                    ["export", ref all @ ..] => {
                        all.iter().for_each(|it| session.export_variable(it))
                    }
                    _ => {
                        panic!("{}: this test does not know `{}`", block.location, words.join(" "))
                    }
                }
            }
        }
    }
}

struct ShellSession {
    server: Option<ServerProcess>,
    user: Sandbox,
    variables: BTreeMap<String, String>,
    repo: Repo,
    forge: FakeGitHub,
    pull: FakePull,
    model: FakeModel,
}

impl ShellSession {
    fn new() -> Self {
        let repo = create_sample_repo(&[]);
        let forge = FakeGitHub::start(&repo);
        commit_to_work_branch(&repo, &TWO_DEFECTS);
        let pull = forge.open_pull(&repo);
        let seeded_bug = json!({
            "path": "orders.py", "quote": "for index in range(len(items) - 1):",
            "severity": "warning", "category": "logic", "title": "The last item is left out",
            "explanation": "One item gives a total of 0.", "fix": "Loop over all items.",
        });
        let script = Script { extra_findings: vec![seeded_bug], ..Script::default() };
        let model = scripted::start_scripted_model(&Arc::new(Mutex::new(script)));
        Self {
            server: None,
            user: create_sandbox(),
            variables: BTreeMap::new(),
            repo,
            forge,
            pull,
            model,
        }
    }

    fn export_variable(&mut self, word: &str) {
        let (name, value) = shell::parse_assignment(word).unwrap();
        let value = match (name, value) {
            ("LLM_BASE_URL", MODEL_URL) => self.model.get_url(),
            ("GITHUB_TOKEN", _) => {
                self.variables.insert("GITHUB_API_URL".into(), self.forge.get_api_url());
                self.variables.insert("FIRSTPASS_GITHUB_WRITE_PAUSE_MS".into(), "0".into());
                self.forge.create_token(Token::App)
            }
            _ if name.ends_with("_URL") || name.ends_with("_TOKEN") => panic!("no fake for {word}"),
            _ => value.to_owned(),
        };
        self.variables.insert(name.to_owned(), value);
    }

    fn run_in_checkout(&self, arguments: &[&str]) {
        assert_contains(
            &self.run_command(&project::resolve_project_path(""), arguments).stdout,
            "warning[",
        );
    }

    fn run_firstpass(&mut self, arguments: &[&str]) {
        // Without the fakes, a preset or a pull request's name would lead to a real service.
        let has = |name: &str| self.variables.contains_key(name);
        assert!(has("LLM_BASE_URL") || arguments[0] == "init", "no model for {arguments:?}");
        assert!(has("GITHUB_TOKEN") || !arguments.concat().contains('#'), "no forge");
        if arguments == ["serve"] {
            let server = ServerProcess::spawn_process(self.build_command(self.repo.path(), &[]));
            let token =
                std::fs::read_to_string(self.user.get_data_dir().join("admin-token")).unwrap();
            assert_contains(&server.call_api(token.trim(), "GET", "/setup").body, "Checklist");
            self.server = Some(server);
            return;
        }
        let ProcessOutput { stdout, stderr, .. } = self.run_command(self.repo.path(), arguments);
        match arguments {
            ["doctor"] => assert_contains(&stdout, "found: The last item is left out"),
            ["review", "--plan"] => assert_contains(&stdout, "cart.py"),
            ["review", .., "--post"] => {
                assert_eq!(self.pull.list_threads().len(), 2);
                assert_contains(&stderr, &self.pull.get_url());
            }
            ["review", ..] => {
                assert_contains(&stdout, DIVISION.title);
                assert!(self.pull.list_threads().is_empty());
            }
            _ => assert!(!stdout.is_empty(), "{arguments:?} says nothing"),
        }
    }

    fn run_command(&self, directory: &Path, arguments: &[&str]) -> ProcessOutput {
        assert!(!arguments.concat().contains("://"), "no fake for the address in {arguments:?}");
        let outcome: ProcessOutput =
            self.build_command(directory, arguments).output().unwrap().into();
        assert_eq!(outcome.code, 0, "firstpass {}: {outcome:#?}", arguments.join(" "));
        assert!(!outcome.stderr.contains("warning:"), "{arguments:?}: {}", outcome.stderr);
        outcome
    }

    fn build_command(&self, directory: &Path, arguments: &[&str]) -> Command {
        let mut command = self.user.build_command(directory, arguments);
        command.envs(&self.variables);
        command
    }
}
