//! Which of several forges a command selects, and what `doctor` reports for each.

use firstpass_testkit::github::{Access, FakeGitHub, FakePull, Fault, Scopes, Token};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};

use crate::{assert_contains, create_sandbox};

/// A host with a pull request `acme/shop#1` of its own.
struct Host {
    forge: FakeGitHub,
    pull: FakePull,
    token: String,
}

impl Host {
    fn start(serial: usize) -> Self {
        let repo = Repo::new();
        repo.write_file("cart.py", "total = 0\n");
        repo.create_commit("Start the shop");
        let forge = FakeGitHub::start(&repo);
        repo.run_git(&["checkout", "--quiet", "-b", "work"]);
        repo.write_file("cart.py", format!("total = {serial}\n"));
        repo.create_commit("Change the total");
        // Every fake issues the same token sequence, so `serial` selects a distinct token.
        let token =
            (0..serial).map(|_| forge.create_token(Token::App)).collect::<Vec<_>>().pop().unwrap();
        Self { pull: forge.open_pull(&repo), forge, token }
    }

    fn get_host_name(&self) -> String {
        self.forge.get_web_url().replace("http://", "")
    }

    fn create_clone(&self, repository: &str) -> Repo {
        let repo = Repo::new();
        repo.run_git(&[
            "remote",
            "add",
            "origin",
            &format!("{}/{repository}.git", self.forge.get_web_url()),
        ]);
        repo
    }

    fn has_received_only(&self, token: Option<&str>) -> bool {
        let requests = [self.forge.list_requests(), self.forge.list_git_requests()].concat();
        !requests.is_empty() && requests.iter().all(|it| it.token.as_deref() == token)
    }
}

fn create_user(first: &Host) -> Sandbox {
    create_sandbox()
        .env("GITHUB_API_URL", first.forge.get_api_url())
        .env("GITHUB_TOKEN", &first.token)
        .env("FIRSTPASS_GITHUB_RETRY_PAUSE_MS", "0")
}

fn create_user_with_two_forges(first: &Host, second: &Host) -> Sandbox {
    let url = second.forge.get_api_url();
    let section = format!("[forges.work]\nkind = 'github'\napi_url = '{url}'\ntoken_env = 'WORK'");
    create_user(first).env("WORK", &second.token).config(section)
}

fn run_review(user: &Sandbox, dir: &Repo, target: &[&str]) -> ProcessOutput {
    user.run_command(
        dir.path(),
        &[&["review", "--checks-only", "--format", "json"], target].concat(),
    )
}

#[test]
fn the_url_or_the_remote_picks_the_forge_and_its_token() {
    let (first, second) = (Host::start(1), Host::start(2));
    assert_ne!(first.token, second.token);
    let user = create_user_with_two_forges(&first, &second);
    for (host, other) in [(&first, &second), (&second, &first)] {
        let url = host.pull.get_url();
        for (dir, target) in [
            (other.create_clone("acme/shop"), &[url.as_str()][..]),
            (host.create_clone("acme/shop"), &["acme/shop#1"]),
            (host.create_clone("author/fork"), &["--owner", "acme", "--repo", "shop", "--pr", "1"]),
        ] {
            assert_eq!(
                run_review(&user, &dir, target).parse_json()["head"],
                host.pull.get_head(),
                "{target:?}"
            );
        }
    }
    assert!(
        first.has_received_only(Some(&first.token))
            && second.has_received_only(Some(&second.token))
    );

    let unsure = run_review(&user, &Repo::new(), &["acme/shop#1"]);
    assert_eq!(unsure.code, 2);
    assert_contains(
        &unsure.stderr,
        &format!("could be on {} or {}", first.get_host_name(), second.get_host_name()),
    );
}

#[test]
fn a_host_that_is_not_configured_gets_no_token() {
    let (known, unknown) = (Host::start(1), Host::start(2));
    let (user, url, clone) =
        (create_user(&known), unknown.pull.get_url(), unknown.create_clone("acme/shop"));
    for (target, code) in [(&[url.as_str()][..], 3), (&[&url, "--post"], 2), (&["acme/shop#1"], 2)]
    {
        let outcome = run_review(&user, &clone, target);
        assert_eq!(outcome.code, code, "{outcome:#?}");
        assert_contains(&outcome.stderr, "is not configured");
        assert_contains(&outcome.stderr, "[forges.NAME]");
    }
    unknown.forge.make_public();
    assert_eq!(run_review(&user, &clone, &[&url]).parse_json()["head"], unknown.pull.get_head());
    assert!(unknown.has_received_only(None) && known.forge.list_requests().is_empty());
}

#[test]
fn a_named_forge_without_its_token_names_its_own_variable() {
    let (first, second) = (Host::start(1), Host::start(2));
    let user = create_user_with_two_forges(&first, &second).env("WORK", "");
    assert_contains(&run_review(&user, &Repo::new(), &[&second.pull.get_url()]).stderr, "set WORK");
    assert!(second.has_received_only(None));
}

#[test]
fn doctor_reports_each_tokens_account_and_missing_permissions() {
    let (first, mut second) = (Host::start(1), Host::start(2));
    let scopes = Scopes { contents: Access::None, ..Token::App.get_default_scopes() };
    second.token = second.forge.create_scoped_token(Token::App, scopes);
    let (user, clone) =
        (create_user_with_two_forges(&first, &second), second.create_clone("acme/shop"));
    assert_eq!(user.run_command(clone.path(), &["doctor", "--offline"]).code, 0);
    assert!(first.forge.list_requests().is_empty() && second.forge.list_requests().is_empty());

    let outcome = user.run_command(clone.path(), &["doctor"]);
    assert_eq!(outcome.code, 2, "{outcome:#?}");
    let passed = format!(
        "ok github {} is reachable, authenticated as firstpass[bot]",
        first.get_host_name()
    );
    assert_contains(&outcome.stdout, &passed);
    assert_contains(&outcome.stdout, "FAILED forges.work");
    assert_contains(&outcome.stderr, "lacks `contents: read`, which is needed to fetch the code");
    assert!(first.forge.list_writes().is_empty() && second.forge.list_writes().is_empty());

    first.forge.fail_request(1, Fault::Outage);
    second.forge.expire_tokens();
    let outcome = user.run_command(clone.path(), &["doctor"]);
    assert_eq!((outcome.code, outcome.stdout.matches("FAILED").count()), (3, 2), "{outcome:#?}");
    assert!(![&first.token, &second.token].iter().any(|it| format!("{outcome:?}").contains(*it)));
}
