//! The workflow that `init` writes.

use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};

use crate::{assert_contains, assert_not_contains};

fn run_init(repo: &Repo, flags: &[&str]) -> (ProcessOutput, Option<String>) {
    let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"));
    let outcome =
        user.run_command(repo.path(), &[&["init", "--preset", "deepseek"], flags].concat());
    (outcome, std::fs::read_to_string(repo.path().join(".github/workflows/firstpass.yml")).ok())
}

#[test]
fn a_remote_on_github_gets_a_workflow_with_a_placeholder() {
    let repo = Repo::new();
    assert_eq!(run_init(&repo, &[]).1, None);
    // The address is only read, never contacted.
    repo.run_git(&["remote", "add", "origin", "git@github.com:acme/shop.git"]);
    let (outcome, workflow) = run_init(&repo, &[]);
    assert_contains(&outcome.stdout, "Replace YOUR-ORG");
    assert_contains(&workflow.unwrap(), "- uses: YOUR-ORG/firstpass@v");
}

#[test]
fn the_action_is_a_flag_and_an_existing_workflow_is_kept() {
    let repo = Repo::new();
    assert_eq!(run_init(&repo, &["--action", "tools: x"]).0.code, 2);
    let (outcome, workflow) = run_init(&repo, &["--action", "acme/firstpass@v1"]);
    assert_not_contains(&outcome.stdout, "YOUR-ORG");
    assert_eq!(run_init(&repo, &["--github"]).1, workflow);
}

#[test]
fn the_binary_can_come_from_a_mirror() {
    let repo = Repo::new();
    assert_eq!(run_init(&repo, &["--download-url", "https://me:pw@mirror.invalid/a"]).0.code, 2);
    let (_, workflow) =
        run_init(&repo, &["--github", "--download-url", "https://mirror.invalid/a"]);
    assert_contains(
        &workflow.unwrap(),
        "with:\n          download-url: \"https://mirror.invalid/a\"\n",
    );
}

#[test]
fn the_example_is_what_init_writes() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/workflows/firstpass.yml");
    let example = std::fs::read_to_string(example).unwrap().replace("\r\n", "\n");
    assert_eq!(run_init(&Repo::new(), &["--github"]).1.unwrap().replace("\r\n", "\n"), example);
}
