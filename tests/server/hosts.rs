//! One server, several forges.

use std::collections::BTreeSet;
use std::sync::mpsc::channel;

use firstpass_store::{DeliveryState, Kind, State};
use firstpass_testkit::github::{FakeGitHub, FakePull, Token, build_delivery};
use firstpass_testkit::gitlab::FakeGitLab;
use firstpass_testkit::http::Request;
use firstpass_testkit::site::{NewPull, TestForge, Traffic};

use crate::fixture::{
    ADMIN_TOKEN, CLEAN_FILES, DEFECTIVE_FILES, Fixture, SECRET, get_summary, list_bot_comments,
};
use crate::node::ServerProcess;
use crate::{assert_contains, wait_until};

const ALL_REPOSITORIES: &str = "repos = ['**']";
const SECOND_FORGE_SECRET: &str = "the other host's own words";

/// A second GitHub, as `[forges.work]`.
struct SecondForge {
    forge: FakeGitHub,
    token: String,
}

impl SecondForge {
    fn add_to(fixture: Fixture) -> (Fixture, Self) {
        let forge = FakeGitHub::start(&fixture.repo);
        // Every fake issues the same token sequence, so skip one to get a distinct token.
        forge.create_token(Token::App);
        let token = forge.create_token(Token::App);
        assert_ne!(token, fixture.token);
        (
            fixture.with_env("WORK_TOKEN", &token).with_env("WORK_SECRET", SECOND_FORGE_SECRET),
            Self { forge, token },
        )
    }

    fn format_section(&self) -> String {
        format!(
            "\n[forges.work]\nkind = 'github'\napi_url = '{}'\ntoken_env = 'WORK_TOKEN'\n\
             webhook_secret_env = 'WORK_SECRET'\nwrite_pause_ms = 0\nretry_pause_ms = 0",
            self.forge.get_api_url()
        )
    }

    /// Opens a pull request for the first host's most recent commit, and delivers its webhook.
    fn open_pull(&self, fixture: &Fixture, node: &ServerProcess) -> FakePull {
        let pull = self.forge.open_pull(&fixture.repo);
        assert_eq!(
            node.send_request(&self.forge.get_last_event().to_delivery(SECOND_FORGE_SECRET)).status,
            202
        );
        pull
    }
}

pub fn parse_host(site: &str) -> &str {
    site.split('/').nth(2).unwrap()
}

fn collect_tokens(traffic: &Traffic) -> BTreeSet<String> {
    assert!(!traffic.list_git_requests().is_empty());
    let requests = [traffic.list_requests(), traffic.list_git_requests()].concat();
    requests.into_iter().filter_map(|it| it.token).collect()
}

#[test]
fn the_same_pull_request_on_two_hosts_shares_no_card_mirror_or_token() {
    let (fixture, work) = SecondForge::add_to(Fixture::new());
    let node = fixture.start_server_with(&format!("{ALL_REPOSITORIES}{}", work.format_section()));
    let first = fixture.open_pull(DEFECTIVE_FILES);
    let second = work.forge.open_pull(&fixture.repo);
    assert_eq!(
        (first.get_reference(), first.get_head()),
        (second.get_reference(), second.get_head())
    );
    for (forge, secret) in [(&fixture.forge, SECRET), (&work.forge, SECOND_FORGE_SECRET)] {
        let delivery =
            forge.get_last_event().to_delivery(secret).header("x-github-delivery", "the-same");
        assert_eq!(node.send_request(&delivery).parse_json()["status"], "stored");
    }
    fixture.wait_until_idle();

    for (forge, pull, token) in
        [(&fixture.forge, &first, &fixture.token), (&work.forge, &second, &work.token)]
    {
        let site = forge.get_web_url();
        assert_eq!((pull.list_threads().len(), list_bot_comments(pull).len()), (1, 1));
        assert_eq!(collect_tokens(forge), BTreeSet::from([token.clone()]));
        let mirror = format!("mirrors/{}/acme/shop.git", parse_host(&site).replace(':', "_"));
        assert!(fixture.user.get_data_dir().join(mirror).join("HEAD").exists());
    }
    assert_eq!(node.get("/api/v1/cards?repo=acme/shop").status, 400);

    first.close();
    fixture.deliver_and_wait(&node);
    let mut live = fixture.list_cards();
    live.retain(|card| card.superseded_at.is_none());
    let repo = format!("{}/acme/shop", parse_host(&work.forge.get_web_url()));
    assert!(!live.is_empty() && live.iter().all(|card| card.repo == repo), "{live:#?}");
}

#[test]
fn a_webhook_secret_authenticates_only_its_own_host() {
    let (fixture, work) = SecondForge::add_to(Fixture::new());
    let node = fixture.start_server_with(&format!("{ALL_REPOSITORIES}{}", work.format_section()));
    fixture.open_pull(CLEAN_FILES);
    work.forge.open_pull(&fixture.repo);
    for (forge, secret) in [(&fixture.forge, SECOND_FORGE_SECRET), (&work.forge, SECRET)] {
        assert_eq!(node.send_request(&forge.get_last_event().to_delivery(secret)).status, 202);
    }
    fixture.wait_until_idle();
    assert!(fixture.list_cards().is_empty() && fixture.list_deliveries().len() == 2);
    for delivery in fixture.list_deliveries() {
        assert_eq!(delivery.state, DeliveryState::Ignored);
        assert_contains(&delivery.note.unwrap(), &format!("has the secret of {}", delivery.host));
    }

    let mut nameless = fixture.forge.get_last_event();
    nameless.payload["repository"]["html_url"].take();
    node.send_request(&nameless.to_delivery(SECOND_FORGE_SECRET));
    fixture.wait_for_card(Kind::Approve, State::Blocked);
    assert!(fixture.forge.list_requests().is_empty());
}

#[test]
fn forges_that_cannot_be_told_apart_are_refused() {
    let (fixture, work) = SecondForge::add_to(Fixture::new());
    let same_host =
        work.format_section().replace(&work.forge.get_api_url(), &fixture.forge.get_api_url());
    let same_secret = work.format_section().replace("WORK_SECRET", "GITHUB_WEBHOOK_SECRET");
    for (section, problem) in [(same_host, "are both for"), (same_secret, "same webhook secret")] {
        fixture.write_config(&section);
        let outcome =
            fixture.user.run_command(fixture.user.home(), &["serve", "--listen", "127.0.0.1:0"]);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.stderr, problem);
    }
}

#[test]
fn with_two_forges_a_grant_without_a_host_is_refused() {
    let (fixture, work) = SecondForge::add_to(Fixture::new());
    let sites = [fixture.forge.get_web_url(), work.forge.get_web_url()];
    let [first, second] = sites.each_ref().map(|site| parse_host(site));
    let allowlist = format!("repos = ['{first}/acme/*']");
    for (toml, key, entry) in [
        ("repos = ['acme/*']".to_owned(), "server.repos", "acme/*"),
        (format!("repos = ['{first}/acme/*', 'my.group/shop']"), "server.repos", "my.group/shop"),
        (format!("{allowlist}\nreport_repos = ['acme/**']"), "server.report_repos", "acme/**"),
        (
            format!("{allowlist}\n[pull_request]\ntrusted_accounts = ['old-bot']"),
            "pull_request.trusted_accounts",
            "old-bot",
        ),
    ] {
        fixture.write_config(&(toml + &work.format_section()));
        let doctor = fixture.user.run_command(fixture.user.home(), &["doctor", "--offline"]);
        for stderr in [fixture.get_start_error(), doctor.stderr] {
            assert_contains(&stderr, &format!("{entry} in `{key}` is ambiguous"));
            assert_contains(&stderr, &format!("{first}/{entry} or {second}/{entry}"));
        }
        assert_eq!(fixture.user.run_command(fixture.user.home(), &["rules", "list"]).code, 0);
    }

    let restrictions = format!("repos = ['{first}/acme/*', '!acme/old']\nshadow = ['acme/*']");
    let node = fixture.start_server_with(&(restrictions + &work.format_section()));
    let response = node.call_api(ADMIN_TOKEN, "POST", "/api/v1/repositories/add?name=other/*");
    assert_eq!(response.status, 400);
    assert_contains(&response.body, &format!("{first}/other/* or {second}/other/*"));
    fixture.write_config(&work.format_section());
    node.wait_for_log("the old settings remain active: acme/* in `server.repos` is ambiguous");
}

#[test]
fn a_trusted_account_with_a_host_is_trusted_on_that_host_only() {
    for (is_same_host, expected_thread_count) in [(true, 1), (false, 2)] {
        let (fixture, work) = SecondForge::add_to(Fixture::new());
        let pull = fixture.open_pull(DEFECTIVE_FILES);
        let mut command =
            fixture.user.build_command(fixture.user.home(), &["review", &pull.get_url(), "--post"]);
        command.env("GITHUB_TOKEN", fixture.forge.create_token(Token::Personal("maintainer")));
        assert!(command.output().unwrap().status.success());

        let site =
            if is_same_host { fixture.forge.get_web_url() } else { work.forge.get_web_url() };
        let accounts =
            format!("[pull_request]\ntrusted_accounts = ['{}/maintainer']", parse_host(&site));
        let node = fixture
            .start_server_with(&format!("{ALL_REPOSITORIES}\n{accounts}{}", work.format_section()));
        fixture.deliver_and_wait(&node);
        assert_eq!(pull.list_threads().len(), expected_thread_count);
    }
}

#[test]
fn repository_lists_are_scoped_by_host() {
    let (fixture, work) = SecondForge::add_to(Fixture::new());
    let (first, second) = (fixture.forge.get_web_url(), work.forge.get_web_url());
    let lists = format!(
        "repos = ['{0}/acme/*', '{1}/acme/shop']\nshadow = ['{0}/acme/*']\nno_approval = ['{1}/**']",
        parse_host(&second),
        parse_host(&first),
    );
    let node = fixture.start_server_with(&(lists + &work.format_section()));
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    work.open_pull(&fixture, &node);
    fixture.open_pull_in("acme/site", CLEAN_FILES);
    fixture.deliver_and_wait(&node);

    assert_contains(&get_summary(&pull), "LGTM");
    assert!(work.forge.list_writes().is_empty() && !fixture.describe_board().contains("approve"));
    assert_eq!(fixture.describe_board().matches("review done").count(), 2);
    assert_contains(&fixture.list_deliveries()[2].note.clone().unwrap(), "not on the allowlist");
}

#[test]
fn a_hanging_forge_blocks_neither_intake_nor_polling_of_another() {
    let (fixture, work) = SecondForge::add_to(Fixture::new());
    let mut releases = Vec::new();
    for _ in 0..8 {
        let (release, released) = channel::<()>();
        releases.push(release);
        fixture.forge.before_request(releases.len(), move || _ = released.recv());
    }
    let node = fixture.start_server_with(&format!(
        "{ALL_REPOSITORIES}\nworkers = 2\npoll_secs = 0.1{}",
        work.format_section()
    ));
    for _ in 0..3 {
        fixture.open_pull(CLEAN_FILES);
        fixture.deliver_last_event(&node);
    }
    node.wait_for_log("open pull requests marked as seen");
    let polled = work.forge.open_pull(&fixture.repo);
    wait_until("the review on the sound host", || !list_bot_comments(&polled).is_empty());
    assert!(fixture.forge.list_requests().is_empty() && !node.read_log().contains("not processed"));
}

#[test]
fn github_and_gitlab_are_served_side_by_side() {
    let fixture = Fixture::new();
    let gitlab = FakeGitLab::start(&fixture.repo);
    let fixture = gitlab
        .list_variables()
        .iter()
        .fold(fixture, |fixture, (name, value)| fixture.with_env(name, value));
    let node = fixture.start_server_with(ALL_REPOSITORIES);
    let pull = fixture.open_pull(DEFECTIVE_FILES);
    let merge_request = gitlab.open_pull(&fixture.repo, NewPull::default());
    for delivery in gitlab.take_webhooks() {
        assert_eq!(node.send_request(&delivery).status, 202);
    }
    fixture.deliver_and_wait(&node);

    assert_eq!((pull.list_threads().len(), merge_request.list_threads().len()), (1, 1));
    assert!(collect_tokens(&fixture.forge).is_disjoint(&collect_tokens(gitlab.get_traffic())));
    let forges: Vec<_> = fixture.list_deliveries().into_iter().map(|it| it.forge).collect();
    assert_eq!(forges, ["gitlab", "github"]);
}

/// One request per forge kind's route, with the same body, authenticated with `secret`.
fn build_signed_requests(secret: &str) -> [(&'static str, Request); 4] {
    let github = build_delivery("ping", "{}", secret);
    let signature = github.headers.iter().find(|it| it.0 == "x-hub-signature-256").unwrap();
    let tag = signature.1.trim_start_matches("sha256=");
    let to = |route: &str| Request { body: "{}".into(), ..Request::new("POST", route) };
    let gitea = |name: &str| {
        let request = to("/webhook/gitea").header(&format!("x-{name}-event"), "push");
        request.header(&format!("x-{name}-signature"), tag)
    };
    let gitlab = to("/webhook/gitlab").header("x-gitlab-event", "Push Hook");
    [
        ("GITLAB", gitlab.header("x-gitlab-token", secret)),
        ("GITEA", gitea("gitea")),
        ("GITEA", gitea("forgejo")),
        ("GITHUB", github.clone()),
    ]
}

/// The server calls no forge in these tests, so any fake's address will do.
fn add_other_forge_kinds(fixture: Fixture, stub_forges: &[FakeGitHub; 2]) -> Fixture {
    fixture
        .with_env("GITLAB_API_URL", &stub_forges[0].get_web_url())
        .with_env("GITEA_API_URL", &stub_forges[1].get_web_url())
}

#[test]
fn each_route_takes_only_the_secret_of_its_own_forge() {
    let fixture = Fixture::new();
    let stub_forges = [(); 2].map(|()| FakeGitHub::start(&fixture.repo));
    let kinds = ["GITHUB", "GITLAB", "GITEA"];
    let secret = |kind: &str| format!("the-secret-of-{kind}");
    let fixture =
        kinds.iter().fold(add_other_forge_kinds(fixture, &stub_forges), |fixture, kind| {
            fixture.with_env(&format!("{kind}_WEBHOOK_SECRET"), &secret(kind))
        });
    let node = fixture.start_server_with(ALL_REPOSITORIES);
    for given in kinds.map(secret).into_iter().chain([String::new(), "the-secret-of-".into()]) {
        for (kind, request) in build_signed_requests(&given) {
            let expected = if given == secret(kind) { 202 } else { 401 };
            assert_eq!(
                node.send_request(&request).status,
                expected,
                "{given:?} on {}",
                request.path
            );
            let bare = Request { headers: Vec::new(), ..request };
            assert_eq!(node.send_request(&bare).status, 401);
        }
    }
    let [(_, gitlab), ..] = build_signed_requests(&secret("GITLAB"));
    let unreadable = Request { body: "{".into(), ..gitlab };
    assert_eq!(node.send_request(&unreadable).status, 202, "GitLab pauses a hook that is refused");
    fixture.wait_until_idle();
    let deliveries = fixture.list_deliveries();
    assert!(deliveries.iter().all(|it| it.state == DeliveryState::Ignored));
    let forges: Vec<_> = deliveries.iter().map(|it| &*it.forge).collect();
    assert_eq!(forges, ["github", "gitlab", "gitea", "gitlab"]);
    assert_contains(deliveries[3].note.as_ref().unwrap(), "not valid JSON");
}

#[test]
fn a_forge_without_a_secret_has_no_entry_and_the_log_names_its_variables() {
    let (fixture, work) = SecondForge::add_to(Fixture::new().with_env("GITHUB_WEBHOOK_SECRET", ""));
    let stub_forges = [(); 2].map(|()| FakeGitHub::start(&fixture.repo));
    let fixture = add_other_forge_kinds(fixture, &stub_forges)
        .with_env("WORK_SECRET", "")
        .with_env("WORK_TOKEN", "");
    let node = fixture.start_server_with(&format!("{ALL_REPOSITORIES}{}", work.format_section()));
    let advice = node.read_log();
    for (kind, request) in build_signed_requests("") {
        assert_eq!(node.send_request(&request).status, 401);
        assert_contains(&advice, &format!("is refused: set {kind}_WEBHOOK_SECRET"));
    }
    for variable in ["GITLAB_TOKEN", "GITEA_TOKEN", "WORK_TOKEN", "WORK_SECRET"] {
        assert_contains(&advice, &format!("set {variable}"));
    }
    assert!(!advice.contains("GITHUB_TOKEN") && fixture.list_deliveries().is_empty());
}
