//! Choosing a forge. No request is made.

use std::path::Path;

use firstpass_forge::{CiRun, ForgeEvent, PullAddress, RemoteAddress};
use firstpass_settings::{Environment, Settings, SettingsSources};
use firstpass_types::ForgeKind;

use crate::ForgeHost;

type Variables<'a> = &'a [(&'a str, &'a str)];

fn load_settings(variables: Variables<'_>) -> Settings {
    let environment = &Environment::new(variables.iter().copied());
    let dir = Path::new("/project");
    firstpass_settings::load_settings(SettingsSources {
        dir,
        operator: None,
        repository: None,
        environment,
        flags: &[],
    })
    .unwrap()
    .settings
}

/// Such as `GitLab lab.test with TOKEN`.
fn describe_host(host: &ForgeHost) -> String {
    let token = host.settings.token.as_ref().map_or("nothing", |token| token.expose_secret());
    format!("{} {} with {token}", host.forge.kind(), host.name())
}

#[test]
fn a_job_gets_only_a_token_that_is_for_its_host() {
    let (lab, tea) = ("https://lab.test/api/v4", "https://tea.test/api/v1");
    let elsewhere = ("GITLAB_API_URL", "https://other.test");
    let by_runner = ("GITHUB_API_URL", tea);
    let cases: [(ForgeKind, &str, Variables<'_>, &str); 5] = [
        (ForgeKind::GitLab, lab, &[("GITLAB_TOKEN", "A")], "GitLab lab.test with A"),
        (
            ForgeKind::GitLab,
            lab,
            &[("GITLAB_TOKEN", "A"), elsewhere],
            "GitLab lab.test with nothing",
        ),
        (ForgeKind::Gitea, tea, &[("GITHUB_TOKEN", "A")], "Gitea tea.test with nothing"),
        (ForgeKind::Gitea, tea, &[("GITHUB_TOKEN", "A"), by_runner], "Gitea tea.test with A"),
        (
            ForgeKind::Gitea,
            tea,
            &[("GITHUB_TOKEN", "A"), ("GITEA_TOKEN", "B"), by_runner],
            "Gitea tea.test with B",
        ),
    ];
    for (kind, api_url, variables, expected) in cases {
        let job = CiRun {
            kind,
            api_url: Some(api_url.to_owned()),
            ca_file: None,
            event: ForgeEvent::Schedule,
            repository: "acme/shop".to_owned(),
            commit: None,
            summary_file: None,
            output_file: None,
            url: None,
            is_restricted: false,
        };
        assert_eq!(
            describe_host(&ForgeHost::from_ci_job(&load_settings(variables), &job).unwrap()),
            expected
        );
    }
}

#[test]
fn addresses_and_remotes_lead_to_their_own_host() {
    let settings =
        load_settings(&[("GITLAB_API_URL", "https://lab.test:8443/git"), ("GITLAB_TOKEN", "A")]);
    let bot_comments = "GitLab lab.test:8443 with A: acme/shop#1";
    for (target, remote, expected) in [
        ("https://lab.test:8443/git/acme/shop/-/merge_requests/1", "", bot_comments),
        ("https://lab.test/acme/shop/-/merge_requests/1", "", "GitLab lab.test with nothing"),
        ("https://lab.test.example/acme/shop/pulls/1", "", "Gitea lab.test.example with nothing"),
        ("acme/shop#1", "", bot_comments),
        ("acme/shop#1", "https://lab.test:8443/git/acme/shop.git", bot_comments),
        ("acme/shop#1", "ssh://git@lab.test:2222/acme/shop.git", bot_comments),
        ("acme/shop#1", "git@work:acme/shop.git", bot_comments),
        ("acme/shop#1", "git@other.test:someone/else.git", bot_comments),
        ("acme/shop#1", "git@github.com:Acme/Shop.git", "GitHub github.com with nothing"),
        ("acme/shop#1", "git@other.test:acme/shop.git", "acme/shop is on other.test, which is not"),
    ] {
        let address = PullAddress::parse(target).unwrap().unwrap();
        let remotes = Vec::from_iter(RemoteAddress::parse(remote));
        let chosen = match ForgeHost::from_pull_address(&settings, &address, &remotes) {
            Ok((host, id)) => format!("{}: {id}", describe_host(&host)),
            Err(error) => error.to_string(),
        };
        assert!(chosen.starts_with(expected), "{target} in {remote}: {chosen}");
    }
}
