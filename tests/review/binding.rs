//! A clone of a repository that the operator has bound to a model.

use firstpass_testkit::github::{FakeGitHub, Fault, Token};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::sandbox::ProcessOutput;
use serde_json::json;

use crate::world::{
    Fixture, answer_request, assert_contains, build_division_claims, create_cart_repo,
    create_multi_file_repo,
};

const VAULT: &str = "repos = ['acme/vault']";

fn create_bound_fixture(inside: &FakeModel, keys: &str, remote: &str) -> Fixture {
    let repo = create_cart_repo();
    repo.run_git(&["remote", "add", "origin", "git@git.test:someone/fork.git"]);
    repo.run_git(&["remote", "add", "upstream", remote]);
    Fixture::without_findings(repo).with_env("FIRSTPASS_VERIFIER_NAME", "second-look").with_config(
        &format!("[models.intranet]\nbase_url = '{}'\nname = 'inside'\n{keys}", inside.get_url()),
    )
}

#[test]
fn any_remote_binds_a_clone_to_its_model_alone() {
    let inside = FakeModel::start(|seen| match seen.role.as_str() {
        "reviewer" | "verifier" => answer_request(seen, &build_division_claims()),
        _ => FakeResponse::from_json(json!({})),
    });
    let fixture = create_bound_fixture(&inside, VAULT, "https://git.test/Acme/Vault.git");
    assert_eq!(fixture.get_report()["verdict"], "comments");
    assert_eq!(
        Vec::from_iter(inside.list_requests().into_iter().map(|it| it.role)),
        ["reviewer", "verifier"]
    );
    assert_eq!(fixture.user.run_command(fixture.repo.path(), &["scan"]).code, 0);
    let outcome =
        fixture.user.run_command(fixture.repo.path().parent().unwrap(), &["scan", "repo"]);
    assert!(outcome.code == 0 && outcome.stderr.contains("[models.intranet]"), "{outcome:#?}");
    fixture.user.run_command(fixture.repo.path(), &["doctor"]);
    fixture.user.run_command(fixture.repo.path(), &["rules", "add", "--dry-run", "skip the docs"]);
    assert_eq!(fixture.get_sent_text(), "");

    let calls = inside.list_requests().len();
    let other = create_bound_fixture(&inside, VAULT, "https://git.test/acme/shop.git");
    assert_eq!(other.get_report()["verdict"], "clean");
    assert_eq!(inside.list_requests().len(), calls);
}

#[test]
fn a_bound_model_without_its_key_has_no_fallback() {
    let inside = FakeModel::start(|seen| answer_request(seen, &[]));
    let fixture = create_bound_fixture(
        &inside,
        &format!("{VAULT}\napi_key_env = 'INSIDE_KEY'"),
        "git@git.test:acme/vault.git",
    );
    let outcome = fixture.run_review(&[]);
    assert!(outcome.code == 2 && outcome.stderr.contains("INSIDE_KEY"), "{outcome:#?}");
    assert_eq!((fixture.get_sent_text().as_str(), inside.list_requests().len()), ("", 0));
}

#[test]
fn an_ambiguous_binding_sends_code_to_no_model() {
    let inside = FakeModel::start(|seen| answer_request(seen, &[]));
    for (pattern, remote) in [
        ("gti.test/acme/vault", "https://git.test/acme/vault.git"),
        ("git.test:8443/acme/*", "git@git.test:acme/vault.git"),
        ("git.test/acme/vault", "git@work:acme/vault"),
        ("acme/vault", "https://git.test/gitlab/acme/vault.git"),
        ("forge.test/**", "git@work:acme/vault"),
        ("forge.test:8443/**", "git@forge.test:acme/vault.git"),
        ("acme/valut", "https://git.test/acme/vault.git"),
        ("amce/*", "https://git.test/acme/vault.git"),
        ("acme/the-vault-2", "https://git.test/acme/the_vault2.git"),
        ("acme/vault", "git@git.test:someone/Vault.git"),
        ("git.test/acme/team/vault", "https://other.test/someone/vault.git"),
    ] {
        let fixture = create_bound_fixture(&inside, &format!("repos = ['{pattern}']"), remote);
        let outcome = fixture.run_review(&[]);
        assert_eq!((outcome.code, fixture.get_sent_text().as_str()), (2, ""), "{outcome:#?}");
        let [taken, left] = [1, 3].map(|at| outcome.stderr.split('"').nth(at).unwrap());
        for (added, calls) in [(taken, 0), (left, 1)] {
            let fixture =
                create_bound_fixture(&inside, &format!("repos = ['{pattern}', '{added}']"), remote);
            assert_eq!(fixture.get_report()["verdict"], "clean");
            assert_eq!(fixture.model.list_requests().len(), calls, "{added}");
        }
    }
    let elsewhere =
        create_bound_fixture(&inside, "repos = ['other.test/**']", "git@git.test:acme/vault.git");
    assert_eq!(elsewhere.get_report()["verdict"], "clean");
}

/// A clone with these remotes, whose operator binds `patterns` to `inside`.
fn create_fixture(inside: &FakeModel, patterns: &str, remotes: &[&str]) -> Fixture {
    let repo = create_cart_repo();
    for (index, remote) in remotes.iter().enumerate() {
        repo.run_git(&["remote", "add", &format!("remote{index}"), remote]);
    }
    Fixture::without_findings(repo).with_config(&format!(
        "[storage]\ncache_max_mb = 0\n\
         [models.intranet]\nbase_url = '{}'\nname = 'inside'\nrepos = [{patterns}]",
        inside.get_url()
    ))
}

fn start_model() -> FakeModel {
    FakeModel::start(|seen| answer_request(seen, &[]))
}

#[track_caller]
fn assert_refused(fixture: &Fixture, outcome: &ProcessOutput, expected_text: &str) {
    assert_eq!((outcome.code, fixture.model.list_requests().len()), (2, 0), "{outcome:#?}");
    assert_contains(&outcome.stderr, expected_text);
}

#[test]
fn every_command_that_sends_code_refuses_an_uncertain_binding_and_the_others_work() {
    let inside = start_model();
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/cases/page-count");
    for (patterns, remotes, expected_text) in [
        ("'acme/vault'", &[][..], "has no git remote"),
        ("'acme/vault'", &["/srv/git/vault.git"], "has no git remote"),
        ("'acme/vault'", &["git@git.test:bob/vault.git"], "git.test/bob/vault may be a fork"),
        ("'acme/shpo'", &["git@git.test:acme/shop.git"], "acme/shpo"),
        ("'acme/shop.git'", &["git@git.test:acme/site.git"], "acme/shop.git"),
        ("'https://git.test/acme/shop'", &["git@git.test:acme/site"], "https://git.test/acme/shop"),
    ] {
        let fixture = create_fixture(&inside, patterns, remotes);
        fixture.repo.write_file("change.diff", fixture.repo.run_git(&["diff", "trunk"]) + "\n");
        for side in ["base", "head"] {
            let text = std::fs::read(format!("{cases}/{side}/paging.py")).unwrap();
            fixture.repo.write_file(&format!("{side}/paging.py"), text);
        }
        let case = json!({"id": "one", "base_dir": "base", "head_dir": "head", "expected": []});
        fixture.repo.write_file("cases.jsonl", case.to_string());
        let run = |command: &str| {
            fixture.user.run_command(fixture.repo.path(), &Vec::from_iter(command.split(' ')))
        };
        for command in [
            "review",
            "review --diff change.diff",
            "scan",
            "rules add --dry-run skip the docs",
            "rules test",
            "eval cases.jsonl",
        ] {
            assert_refused(&fixture, &run(command), expected_text);
        }
        for command in [
            "review --plan",
            "review --checks-only",
            "scan --plan",
            "rules list",
            "rules test --no-ask",
            "eval --plan cases.jsonl",
        ] {
            let outcome = run(command);
            assert_eq!(outcome.code, 0, "{command}: {outcome:#?}");
        }
        assert_eq!((fixture.model.list_requests().len(), inside.list_requests().len()), (0, 0));
    }
}

#[test]
fn naming_the_repository_or_the_model_selects_it() {
    for remotes in [&[][..], &["git@git.test:bob/vault.git"]] {
        for (flags, expected_call_counts) in [
            (["--as-repository", "Acme/Vault"], (0, 1)),
            (["--as-repository", "git@git.test:acme/vault.git"], (0, 1)),
            (["--as-repository", "git.test/bob/vault"], (1, 0)),
            (["--use-model", "intranet"], (0, 1)),
            (["--use-model", "default"], (1, 0)),
        ] {
            let inside = start_model();
            let fixture = create_fixture(&inside, "'acme/vault'", remotes);
            fixture.get_report_with_status(0, &flags);
            let call_counts = (fixture.model.list_requests().len(), inside.list_requests().len());
            assert_eq!(call_counts, expected_call_counts, "{flags:?}");
        }
    }
}

#[test]
fn a_flag_neither_overrides_a_binding_nor_passes_with_a_typo() {
    let inside = start_model();
    let fixture = create_fixture(&inside, "'git.test/acme/vault'", &[]);
    for (flags, expected_text) in [
        (["--as-repository", "git.test/acme/valut"], "nearly matches"),
        (["--as-repository", "acme/vault"], "HOST/acme/vault"),
        (["--as-repository", "vault"], "expected OWNER/REPO"),
        (["--as-repository", "acme/*"], "expected OWNER/REPO"),
        (["--use-model", "intrnet"], "intranet, default"),
    ] {
        assert_refused(&fixture, &fixture.run_review(&flags), expected_text);
    }
    let fixture = create_fixture(&inside, "'acme/vault'", &["git@git.test:acme/vault.git"]);
    assert_refused(&fixture, &fixture.run_review(&["--use-model", "default"]), "[models.intranet]");
    fixture.get_report_with_status(0, &["--as-repository", "acme/shop"]);
    assert_eq!((fixture.model.list_requests().len(), inside.list_requests().len()), (0, 1));
}

#[test]
fn a_section_without_patterns_binds_nothing() {
    let fixture = create_fixture(&start_model(), "", &[]);
    assert_eq!(fixture.get_report()["verdict"], "clean");
}

#[test]
fn a_diff_takes_the_identity_of_the_clone_only_if_it_matches_the_clone() {
    let fixture = create_fixture(&start_model(), "'acme/vault'", &["git@git.test:acme/shop.git"]);
    let review =
        |diff: &str| fixture.user.run_with_input(fixture.repo.path(), &["review", "-"], diff);
    for foreign_diff in [
        "--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n import keys\n-unlock(1)\n+unlock(2)\n",
        "--- /dev/null\n+++ b/keys.py\n@@ -0,0 +1 @@\n+unlock(2)\n",
    ] {
        assert_refused(&fixture, &review(foreign_diff), "does not match the clone");
    }
    let outcome = review(&(fixture.repo.run_git(&["diff", "trunk"]) + "\n"));
    assert_eq!((outcome.code, fixture.model.list_requests().len()), (0, 1), "{outcome:#?}");
}

#[test]
fn a_scan_identifies_the_clone_of_its_files_and_not_of_the_working_directory() {
    let fixture = create_fixture(&start_model(), "'acme/vault'", &["git@git.test:acme/shop.git"]);
    let other_clone = create_multi_file_repo(1, 3);
    let outcome = fixture
        .user
        .run_command(fixture.repo.path(), &["scan", other_clone.path().to_str().unwrap()]);
    assert_eq!((outcome.code, fixture.model.list_requests().len()), (2, 0), "{outcome:#?}");
}

#[test]
fn the_forge_is_asked_whether_a_wildcard_covers_the_upstream_of_a_fork() {
    let inside = start_model();
    let forge = FakeGitHub::start(&create_cart_repo());
    let create_clone = |path: &str| {
        create_fixture(&inside, "'acme/*'", &[&format!("{}/{path}.git", forge.get_web_url())])
            .with_env("GITHUB_API_URL", &forge.get_api_url())
            .with_env("GITHUB_TOKEN", &forge.create_token(Token::App))
            .with_env("FIRSTPASS_GITHUB_RETRY_PAUSE_MS", "0")
    };
    let fork = create_clone("bob/shop");
    assert_refused(&fork, &fork.run_review(&[]), "bob/shop may be a fork of acme/shop");
    assert_eq!(create_clone("bob/blog").get_report()["verdict"], "clean");

    forge.fail_request(1, Fault::Outage);
    let unrelated = create_clone("bob/blog");
    assert_refused(&unrelated, &unrelated.run_review(&[]), "lookup failed");
    assert!(inside.list_requests().is_empty());
}

#[test]
fn mcp_refuses_to_review_a_clone_without_a_remote() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let fixture = create_fixture(&start_model(), "'acme/vault'", &[]);
    let mut command = fixture.user.build_command(fixture.repo.path(), &["mcp"]);
    let server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut server = firstpass_testkit::sandbox::ChildGuard(server);
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut send_request = |id: u32, method: &str, parameters: serde_json::Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters});
        writeln!(server.0.stdin.as_mut().unwrap(), "{request}").unwrap();
        lines.next().unwrap().unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    send_request(1, "initialize", hello);
    let response = send_request(2, "tools/call", json!({"name": "review", "arguments": {}}));
    assert_contains(&response, "has no git remote");
    assert!(fixture.model.list_requests().is_empty());
}
