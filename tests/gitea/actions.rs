//! The workflow that `init` writes. Gitea parses it and dispatches jobs with real events, secrets
//! and tokens; the test acts as the runner. It needs curl and tar.

use std::fs;

use firstpass_testkit::gitea::{Job, RealGitea, Runner};
use firstpass_testkit::model::FakeModel;
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use firstpass_testkit::scenario::{
    LABEL, commit_to_work_branch, create_sample_repo, write_and_commit,
};
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{NewPull, TestForge};
use firstpass_testkit::{assert_contains, assert_not_contains, scripted};
use serde_json::json;

const BINARY: &str = env!("CARGO_BIN_EXE_firstpass");
const WORKFLOW: &str = ".gitea/workflows/firstpass.yml";

fn run_init(repo: &Repo, flags: &[&str]) -> ProcessOutput {
    Sandbox::new(BINARY)
        .run_command(repo.path(), &[&["init", "--preset", "deepseek"], flags].concat())
}

struct CiFixture {
    repo: Repo,
    gitea: RealGitea,
    runner: Runner,
    model: FakeModel,
    /// Its home directory serves as the release mirror.
    shell: Sandbox,
}

impl CiFixture {
    fn start() -> Self {
        let repo = create_sample_repo(&[]);
        run_init(&repo, &["--gitea", "--download-url", "https://mirror.invalid/firstpass"]);
        repo.create_commit("Add the workflow");
        let (gitea, shell) = (RealGitea::start(&repo), Sandbox::new("sh"));
        gitea.call_api(
            "operator",
            "PUT",
            "actions/secrets/LLM_API_KEY",
            json!({"data": "the-key"}),
        );
        // The archive holds a wrapper script, because the real binary is slow to compress.
        let binary = format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n");
        fs::write(shell.home().join("firstpass"), binary).unwrap();
        let pack = "a=firstpass-$(uname -m)-unknown-linux-musl.tar.gz
            chmod +x firstpass && tar -czf $a firstpass && sha256sum $a >SHA256SUMS";
        assert_eq!(shell.run_command(shell.home(), &["-c", pack]).code, 0);
        commit_to_work_branch(&repo, &TWO_DEFECTS);
        let (runner, model) =
            (gitea.add_runner(), scripted::start_scripted_model(&Default::default()));
        Self { repo, gitea, runner, model, shell }
    }

    /// Runs the step of the next job, with our model and mirror in place of the workflow's.
    fn run_next_job(&self, event: &str) -> ProcessOutput {
        let Job { variables, secrets, workspace, .. } = &self.runner.wait_for_job(event);
        let workflow = fs::read_to_string(self.repo.path().join(WORKFLOW)).unwrap();
        let step = workflow.split_once("run: |\n").unwrap().1;
        let (script, env) = step.split_once("        env:\n").unwrap();
        let mut shell = self.shell.build_command(workspace, &["-ec", script]);
        for (name, value) in env.lines().filter_map(|line| line.trim().split_once(": ")) {
            let names = value.strip_prefix("${{ ").and_then(|it| it.strip_suffix(" }}"));
            let secret = |name: &str| secrets[name.strip_prefix("secrets.")?].as_str();
            let value = match names {
                Some(names) => names.split(" || ").find_map(secret).unwrap_or_default(),
                None => value.trim_matches('"'),
            };
            shell.env(name, value);
        }
        let mirror = format!("file://{}", self.shell.home().display());
        shell.envs(variables.clone()).env("DOWNLOAD_URL", mirror).env("TMPDIR", workspace);
        let outcome: ProcessOutput =
            shell.env("LLM_BASE_URL", self.model.get_url()).output().unwrap().into();
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        outcome
    }
}

#[test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
fn jobs_review_answer_and_follow_up_with_their_own_token() {
    let ci = CiFixture::start();
    let pull = ci.gitea.open_pull(&ci.repo, NewPull { is_draft: true, ..NewPull::default() });
    ci.run_next_job("pull_request_target");
    assert!(pull.list_threads().is_empty());
    pull.set_draft(false);
    ci.run_next_job("pull_request_target");
    assert_eq!((pull.list_threads().len(), pull.list_labels()), (2, vec![LABEL.to_owned()]));
    assert_eq!(pull.list_comments()[0].author, "gitea-actions");

    pull.post_reply("maintainer", pull.list_threads()[1].id(), "@firstpass dismiss Few keys.");
    ci.run_next_job("issue_comment");
    assert_contains(&pull.list_threads()[1].comments[0].body, "Dismissed by");
    pull.comment_on_line("stranger", "cart.py", 7, "@firstpass dismiss It is fine.");
    // A review triggers no job, so the next job answers it.
    pull.post_comment("maintainer", "Any news?");
    ci.run_next_job("issue_comment");
    assert_contains(&pull.list_threads()[0].comments[1].body, "write access");

    pull.add_label("bug");
    write_and_commit(&ci.repo, &[("cart.py", FIXED_CART)], "Mend it");
    pull.push_head(&ci.repo);
    ci.run_next_job("pull_request_target");
    assert_contains(&pull.list_comments()[0].body, "LGTM");
    assert_eq!(pull.list_labels(), ["bug"]);

    let by_hand = json!({"ref": "trunk", "inputs": {"pr": "1"}});
    ci.gitea.call_api("maintainer", "POST", "actions/workflows/firstpass.yml/dispatches", by_hand);
    assert_contains(&ci.run_next_job("workflow_dispatch").stdout, "LGTM");
}

#[test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
fn a_fork_is_reviewed_only_by_hand_and_the_bots_own_comments_start_no_second_review() {
    let ci = CiFixture::start();
    let token = json!({"data": ci.gitea.get_token()});
    ci.gitea.call_api("operator", "PUT", "actions/secrets/FIRSTPASS_TOKEN", token);
    let fork = NewPull { author: "visitor", is_fork: true, ..NewPull::default() };
    let pull = ci.gitea.open_pull(&ci.repo, fork);
    assert_contains(&ci.run_next_job("pull_request_target").stdout, "is from a fork");
    assert!(ci.model.list_requests().is_empty() && pull.list_comments().is_empty());

    let by_hand = json!({"ref": "trunk", "inputs": {"pr": "1"}});
    ci.gitea.call_api("maintainer", "POST", "actions/workflows/firstpass.yml/dispatches", by_hand);
    ci.run_next_job("workflow_dispatch");
    assert_eq!((pull.list_threads().len(), pull.list_labels()), (2, vec![LABEL.to_owned()]));
    assert_eq!(pull.list_comments()[0].author, ci.gitea.get_bot_login());
    ci.gitea.get_traffic().clear_requests();
    // The bot's review starts no job, so the next one is for its summary.
    assert_contains(&ci.run_next_job("issue_comment").stdout, "Nothing to do");
    pull.post_comment("maintainer", "@firstpass help");
    assert_contains(&ci.run_next_job("issue_comment").stdout, "gets no secrets");
    assert!(ci.gitea.get_traffic().list_writes().is_empty());
}

#[test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
fn the_flag_review_forks_reviews_a_fork_automatically() {
    let ci = CiFixture::start();
    let path = ci.repo.path().join(WORKFLOW);
    let workflow = fs::read_to_string(&path).unwrap();
    let fork = NewPull { author: "visitor", is_fork: true, ..NewPull::default() };
    let token = json!({"data": ci.gitea.get_token()});
    ci.gitea.call_api("operator", "PUT", "actions/secrets/FIRSTPASS_TOKEN", token);
    let pull = ci.gitea.open_pull(&ci.repo, fork);
    fs::write(path, workflow.replace("/firstpass\" ci", "/firstpass\" ci --review-forks")).unwrap();
    ci.run_next_job("pull_request_target");
    assert_eq!(pull.list_threads().len(), 2);
}

#[test]
fn the_workflow_subscribes_to_no_event_that_runs_at_a_forks_commit() {
    let repo = Repo::new();
    run_init(&repo, &["--gitea"]);
    let workflow = fs::read_to_string(repo.path().join(WORKFLOW)).unwrap();
    let triggers = workflow.split_once("\non:\n").unwrap().1.split_once("\n\n").unwrap().0;
    let events = triggers.lines().filter_map(|line| line.strip_prefix("  ")?.strip_suffix(':'));
    let events = Vec::from_iter(events.filter(|event| !event.starts_with([' ', '#'])));
    assert_eq!(events, ["pull_request_target", "issue_comment", "workflow_dispatch"]);
}

#[test]
fn the_workflow_goes_in_the_one_directory_that_the_server_reads() {
    let repo = Repo::new();
    assert_not_contains(&run_init(&repo, &[]).stdout, "workflows");
    let first = run_init(&repo, &["--gitea"]).stdout;
    assert_contains(&first, WORKFLOW);
    assert_contains(&first, "Set DOWNLOAD_URL");

    for (existing, written) in [
        (".forgejo/workflows/test.yml", ".forgejo/workflows/firstpass.yml"),
        (".github/workflows/test.yml", ".github/workflows/firstpass-gitea.yml"),
    ] {
        let repo = Repo::new();
        repo.write_file(existing, "");
        // The address is only read, never contacted.
        repo.run_git(&["remote", "add", "origin", "git@gitea.example.invalid:acme/shop.git"]);
        assert_contains(&run_init(&repo, &[]).stdout, written);
        assert!(!repo.path().join(".gitea").exists());
    }
}
