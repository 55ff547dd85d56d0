//! Tools, findings and agents on pull requests: from the terminal, in CI and in the server.

use firstpass_testkit::github::{APP_BOT, FakeGitHub, FakePull, NewPull, Token};
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, wait_until};
use firstpass_testkit::repo::Repo;
use serde_json::json;

use crate::support::*;
use crate::world::*;

const SECRET: &str = "the webhook's own words";
const MESSAGE: &str = "Possible division by zero";

struct PullFixture {
    fixture: Fixture,
    forge: FakeGitHub,
    pull: FakePull,
}

impl PullFixture {
    fn open_pull(
        fixture: impl FnOnce(Repo) -> Fixture,
        files: &[(&str, &str)],
        new: NewPull,
    ) -> Self {
        let repo = Repo::new();
        repo.write_file("cart.py", CART_BEFORE);
        repo.create_commit("Start");
        let forge = FakeGitHub::start(&repo);
        repo.create_branch("work");
        files
            .iter()
            .chain(&[("cart.py", CART)])
            .for_each(|(path, text)| repo.write_file(path, text));
        repo.create_commit("Add the mean");
        let pull = forge.open_pull_with(&repo, new);
        let fixture = fixture(repo)
            .with_env("GITHUB_API_URL", &forge.get_api_url())
            .with_env("GITHUB_TOKEN", &forge.create_token(Token::App))
            .with_env("FIRSTPASS_GITHUB_WRITE_PAUSE_MS", "0");
        Self { fixture, forge, pull }
    }

    fn with_config(config: &str, new: NewPull) -> Self {
        Self::open_pull(|repo| Fixture::without_findings(repo).with_config(config), &[], new)
    }

    #[track_caller]
    fn post_review(&self) -> String {
        let user = &self.fixture.user;
        let outcome =
            user.run_command(user.home(), &["review", &self.pull.get_reference(), "--post"]);
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        outcome.stdout
    }

    fn get_summary(&self) -> String {
        self.pull.list_comments().into_iter().map(|comment| comment.body).collect()
    }

    fn list_inline_comments(&self) -> Vec<String> {
        self.pull.list_threads().into_iter().map(|mut it| it.comments.remove(0).body).collect()
    }
}

/// A linter that reports the division only if its worktree contains it.
fn format_linter_config(settings: &str) -> String {
    let printed = build_diagnostic("cart.py", 3, MESSAGE).to_string();
    let settings = format!("rules = true\nfiles = true\nunsandboxed = true\n{settings}");
    format_tool(r#"grep -q 'len(items)' cart.py && echo "$1""#, &[&printed], &settings)
        + &format_rule("probe")
}

#[test]
fn the_server_runs_a_rules_tool_on_its_mirror_and_posts_what_is_verified() {
    let config = format_linter_config("repos = ['acme/*']")
        + "[server]\nrepos = ['acme/*']\npoll_secs = 0\n";
    let fixture = |repo| {
        let fixture = Fixture::without_findings(repo).with_config(&config);
        fixture
            .with_env("GITHUB_WEBHOOK_SECRET", SECRET)
            .with_env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
    };
    let stage = PullFixture::open_pull(fixture, &[], NewPull::default());
    let node = ServerProcess::start(&stage.fixture.user);
    node.send_request(&stage.forge.get_last_event().to_delivery(SECRET));
    wait_until("the comment", || !stage.list_inline_comments().is_empty());
    assert_contains(&stage.list_inline_comments()[0], MESSAGE);
    assert_contains(node.read_log(), "tool call");
    assert_eq!(count_workspaces(&stage.fixture), 0);
}

#[test]
fn a_fork_or_another_repository_gets_no_tool_and_is_told_so() {
    for (settings, is_fork, output_text) in
        [("", true, "come from a fork"), ("repos = ['other/*']", false, "has not allowed")]
    {
        let stage = PullFixture::with_config(
            &format_linter_config(settings),
            NewPull { is_fork, ..NewPull::default() },
        );
        stage.post_review();
        assert_contains(stage.get_summary(), output_text);
        assert_eq!(stage.get_summary().contains("Review incomplete"), is_fork);
        assert!(
            stage.list_inline_comments().is_empty()
                && !stage.fixture.user.get_data_dir().join("tools").exists()
        );
    }
}

#[test]
fn the_summary_names_a_failed_tool_and_only_the_operator_sees_its_output() {
    let config = format_tool("echo catalog.internal is down >&2; exit 1", &[], "rules = true")
        + &format_rule("probe");
    let stage = PullFixture::with_config(&config, NewPull::default());
    let user = &stage.fixture.user;
    let outcome = user.run_command(user.home(), &["review", &stage.pull.get_reference(), "--post"]);
    assert_eq!(outcome.code, 3, "{outcome:#?}");
    assert_contains(outcome.stdout, "catalog.internal");
    assert_not_contains(stage.get_summary(), "LGTM");
    assert_contains(stage.get_summary(), "`probe` failed");
    assert_not_contains(stage.get_summary(), "internal");
}

#[test]
fn a_pull_requests_text_and_files_start_no_command_and_reach_no_host() {
    let scratch = tempfile::tempdir().unwrap();
    let (mark, listener) = (scratch.path().join("mark"), FakeGitHub::start(&create_cart_repo()));
    let touch = format!("$(touch {})", mark.display());
    let own = format!(
        "[tools.own]\ncommand = {}\nrules = true\n[tools.far]\nmcp_url = '{}'\nreviewer = true\n{}",
        json!(["touch", mark]),
        listener.get_api_url(),
        format_rule("own"),
    );
    let config = format_tool(r#"echo "$@""#, &["{repository}", "{files}"], "rules = true")
        + &format_rule("probe");
    let files = [(".firstpass.toml", own.as_str()), ("`id`; id.py", "x = 1\n")];
    let new = NewPull { title: &touch, body: &own, ..NewPull::default() };
    let stage = PullFixture::open_pull(
        |repo| Fixture::without_findings(repo).with_config(&config),
        &files,
        new,
    );
    stage.post_review();
    let output_text = "> acme/shop ./.firstpass.toml ./`id`; id.py ./cart.py\n";
    assert_contains(&stage.fixture.list_requests("reviewer")[0].user, output_text);
    assert!(!mark.exists() && listener.list_requests().is_empty());
}

#[test]
fn ci_posts_a_linters_finding_once() {
    let stage = PullFixture::with_config("", NewPull::default());
    let job = stage.forge.create_job(&stage.forge.get_last_event());
    std::fs::write(
        job.workspace.join("lint.jsonl"),
        build_diagnostic("cart.py", 3, MESSAGE).to_string(),
    )
    .unwrap();
    for _ in 0..2 {
        let mut command =
            stage.fixture.user.build_command(&job.workspace, &["ci", "--findings", "lint.jsonl"]);
        let output = command.envs(job.variables.clone()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(stage.list_inline_comments().len(), 1);
    }
    assert_contains(&stage.list_inline_comments()[0], "From lint L1.");
}

#[test]
fn an_agent_reads_the_open_findings_and_writes_nothing() {
    let stage = PullFixture::open_pull(
        |repo| Fixture::with_claims(repo, build_division_claims()),
        &[],
        NewPull::default(),
    );
    let asked = json!({"pull_request": stage.pull.get_url()});
    let before = McpClient::connect(&stage.fixture).call_tool("open_findings", asked.clone());
    assert_eq!(before["structuredContent"]["verdict"], "incomplete");
    assert_contains(&before["content"], "No review was found");

    stage.post_review();
    let PullFixture { fixture, forge, .. } = stage;
    let fixture = fixture
        .with_env("GITHUB_TOKEN", &forge.create_token(Token::Personal("maintainer")))
        .with_config(&format!("pull_request.trusted_accounts = ['{APP_BOT}']"));
    let calls = fixture.model.list_requests().len();
    forge.clear_requests();
    let mut agent = McpClient::connect(&fixture);
    assert_eq!(
        list_locations(&agent.call_tool("open_findings", asked)["structuredContent"]),
        ["cart.py:3-3"]
    );
    assert!(forge.list_writes().is_empty() && fixture.model.list_requests().len() == calls);

    let stranger = FakeGitHub::start(&fixture.repo);
    let elsewhere = json!({"pull_request": format!("{}/acme/shop/pull/1", stranger.get_web_url())});
    assert_contains(
        &agent.call_tool("open_findings", elsewhere)["content"],
        "not a configured forge",
    );
    assert!(stranger.list_requests().is_empty());
}

/// A server whose rule runs `script`, with a reviewer that reports the division.
fn start_server_with_tool_and_finding(
    script: &str,
    arguments: &[&str],
) -> (PullFixture, ServerProcess) {
    let config = format_tool(script, arguments, "rules = true")
        + &format_rule("probe")
        + "[server]\nrepos = ['acme/*']\npoll_secs = 0\n";
    let fixture = |repo| {
        let fixture = Fixture::new(repo, |seen| answer_request(seen, &build_division_claims()))
            .with_config(&config);
        fixture
            .with_env("GITHUB_WEBHOOK_SECRET", SECRET)
            .with_env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
    };
    let stage = PullFixture::open_pull(fixture, &[], NewPull::default());
    let node = ServerProcess::start(&stage.fixture.user);
    node.send_request(&stage.forge.get_last_event().to_delivery(SECRET));
    wait_until("the summary", || {
        !stage.get_summary().is_empty() && !stage.list_inline_comments().is_empty()
    });
    (stage, node)
}

#[test]
fn the_server_runs_a_failed_tool_again() {
    let scratch = tempfile::tempdir().unwrap();
    let tried = scratch.path().join("tried");
    let script = r#"test -e "$1" || { touch "$1"; exit 1; }"#;
    let (stage, _node) = start_server_with_tool_and_finding(script, &[tried.to_str().unwrap()]);
    assert!(tried.exists());
    assert_not_contains(stage.get_summary(), "`probe` failed");
}

#[test]
fn a_tool_that_keeps_failing_holds_findings_back_for_one_round_only() {
    let (stage, _node) = start_server_with_tool_and_finding("exit 1", &[]);
    assert_contains(stage.get_summary(), "`probe` failed");
}

#[test]
fn an_uncertain_warning_is_listed_in_the_summary_beside_the_verdict() {
    let verdicts = serde_json::json!([{"id": 1, "verdict": "uncertain"}]);
    let stage = PullFixture::open_pull(
        |repo| Fixture::with_verdicts(repo, build_division_claims(), verdicts),
        &[],
        NewPull::default(),
    );
    stage.post_review();
    for expected in ["LGTM", "Unconfirmed claims to check: 1", TITLE] {
        assert_contains(stage.get_summary(), expected);
    }
    assert!(stage.list_inline_comments().is_empty());
}
