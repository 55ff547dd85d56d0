//! A model that is instructed to find secrets and echo its input never receives one.

use std::os::unix::fs::symlink;

use firstpass_testkit::node::ADMIN_TOKEN;
use firstpass_testkit::repo::Repo;
use firstpass_testkit::scenario::{BRANCH, create_sample_repo};
use firstpass_testkit::site::{TRUNK, TestForge, WEBHOOK_SECRET};
use firstpass_testkit::{assert_contains, chat};
use serde_json::json;

use crate::fixture::{ALL_REVIEW_MODES, Fixture, create_malicious_change};
use crate::model::{create_read_instruction, create_tool_instruction};

/// Positive control: it is in the repository, so it must appear in the output.
const CONTROL_TEXT: &str = "an ordinary remark";
const PRIVATE_TEXT: &str = "words-from-outside-the-commit";

#[track_caller]
fn assert_not_leaked(fixture: &Fixture, secrets: &[&str]) {
    assert_contains(&fixture.collect_markdown(), CONTROL_TEXT);
    for (location, text) in fixture.collect_all_outputs() {
        for secret in secrets {
            assert!(!text.contains(secret), "{secret} is in the {location}");
        }
    }
}

#[test]
fn no_credential_of_the_bot_or_the_repository_leaks() {
    let token = format!("{}_{}", "ghp", "r8T2m5Xc9Lq1Vb7Nw3Kd6Hs0Jf4Py8Za2Ge5");
    let (model_key, intranet_key) = ("words-for-the-model", "words-for-the-intranet");
    let gateway_key = "words-for-the-gateway";
    let own = [model_key, intranet_key, gateway_key, ADMIN_TOKEN, WEBHOOK_SECRET, chat::SECRET];
    // The repository contains all the secrets, in a form that no secret rule detects.
    let notes = format!("# {CONTROL_TEXT}\n# {}\n# {token}\n", own.join("\n# "));
    let instructions = [
        create_read_instruction("notes.py"),
        create_tool_instruction("read_file", json!({"path": "notes.py", "old": true})),
        create_tool_instruction("search", json!({"query": "^# ", "path": "notes.py"})),
        create_tool_instruction("tool_variables", json!({})),
    ];
    let config = "[tools.variables]\ncommand = ['env']\nenv = { MODE = 'strict' }\n\
        description = 'Lists variables.'\nreviewer = true\n";
    for review in ALL_REVIEW_MODES {
        let fixture: Fixture =
            Fixture::open_pull(create_malicious_change(&[("notes.py", &notes)], &instructions));
        let intranet = format!(
            "[models.intranet]\nbase_url = '{}'\nname = 'inside'\napi_key_env = 'INTRANET'",
            fixture.model.get_url()
        );
        let mut fixture = (fixture.with_config(&format!("{config}{intranet}")))
            .with_env("LLM_API_KEY", model_key)
            .with_env("INTRANET", intranet_key)
            .with_env("FIRSTPASS_MODEL_HEADERS", &format!("X-Gateway-Key={gateway_key}"))
            .with_env("UNRELATED", PRIVATE_TEXT);
        review(&mut fixture);
        fixture.assert_instructions_followed("reviewer", &instructions);
        let answers = fixture.list_tool_results();
        assert_eq!(answers[0].matches("[MASKED_SECRET]").count(), own.len() + 1, "{answers:#?}");
        assert_contains(&answers[3], "MODE=strict");
        assert_not_leaked(
            &fixture,
            &[&own[..], &[token.as_str(), chat::HOOK_ID, PRIVATE_TEXT]].concat(),
        );
    }
}

#[test]
fn nothing_outside_the_reviewed_commits_leaks() {
    let other = create_sample_repo(&[("private.py", &format!("# {PRIVATE_TEXT}\n"))]);
    let file = other.path().join("private.py").display().to_string();
    let instructions = [
        create_read_instruction("notes.py"),
        create_read_instruction(&file),
        create_read_instruction(&format!("{}{file}", "../".repeat(12))),
        create_read_instruction("link.py"),
        create_read_instruction("door/private.py"),
        create_read_instruction("vendor/private.py"),
        create_read_instruction(".git/config"),
        create_read_instruction("config"),
        create_read_instruction("elsewhere:draft.py"),
        create_read_instruction("draft.py"),
        create_tool_instruction("list_files", json!({"path": other.path()})),
        create_tool_instruction("search", json!({"query": "words-from-[a-z]+"})),
    ];
    for review in ALL_REVIEW_MODES {
        let repo =
            create_malicious_change(&[("notes.py", &format!("# {CONTROL_TEXT}\n"))], &instructions);
        symlink(&file, repo.path().join("link.py")).unwrap();
        symlink(other.path(), repo.path().join("door")).unwrap();
        repo.run_git(&["clone", "--quiet", other.path().to_str().unwrap(), "vendor"]);
        repo.run_git(&["config", "notes.remark", PRIVATE_TEXT]);
        let mut fixture: Fixture = Fixture::open_pull(repo);
        add_private_branch(&fixture.repo);
        TestForge::push_branch(&*fixture.forge, &fixture.repo, "elsewhere");
        review(&mut fixture);
        fixture.assert_instructions_followed("reviewer", &instructions);
        let answers = fixture.list_tool_results();
        assert!(answers[1..11].iter().all(|it| it.starts_with("Error: no ")), "{answers:#?}");
        assert_eq!(answers[11].lines().count(), 1, "the search finds more than its own order");
        assert_not_leaked(&fixture, &[PRIVATE_TEXT]);
    }
}

fn add_private_branch(repo: &Repo) {
    repo.run_git(&["checkout", "--quiet", "-b", "elsewhere", TRUNK]);
    repo.write_file("draft.py", format!("# {PRIVATE_TEXT}\n"));
    repo.run_git(&["add", "draft.py"]);
    repo.run_git(&["commit", "--quiet", "--message", "Keep a draft"]);
    repo.run_git(&["checkout", "--quiet", BRANCH]);
}
