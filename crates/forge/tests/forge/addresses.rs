use firstpass_forge::{ForgeConfig, ForgeCredentials, PullAddress, PullId, RemoteAddress};
use firstpass_types::ForgeKind;
use proptest::prelude::*;

use crate::fixture::{TEST_TIMING, build_seeded_config};

#[test]
fn pull_requests_are_named_in_many_ways() {
    let public = Some("https://github.com");
    for (text, site, repository) in [
        ("acme/shop#12", None, "acme/shop"),
        (" https://GitHub.com/acme/shop.js/pull/12/files?w=1#diff-1\n", public, "acme/shop.js"),
        ("https://github.com/acme/shop/pull/12.diff", public, "acme/shop"),
        ("github.com/acme/shop/pull/12", public, "acme/shop"),
        ("https://github.com/pull/pull/pull/12", public, "pull/pull"),
        (
            "https://github.com@git.invalid/acme/shop/pull/12",
            Some("https://git.invalid"),
            "acme/shop",
        ),
        (
            "http://git.invalid:8080/acme/shop/pulls/12/",
            Some("http://git.invalid:8080"),
            "acme/shop",
        ),
        ("https://git.invalid/a/b/c/-/merge_requests/12", Some("https://git.invalid"), "a/b/c"),
    ] {
        let address = PullAddress::parse(text).unwrap().unwrap();
        assert_eq!((address.site.as_deref(), address.id), (site, PullId::new(repository, 12)));
    }
}

#[test]
fn a_forge_finds_its_own_pull_requests_below_its_sub_path() {
    use ForgeKind::{GitHub, GitLab, Gitea};
    let nested = "https://git.invalid/code/a/b/c/-/merge_requests/12";
    for (kind, api_url, text, repository) in [
        (GitHub, None, "https://www.github.com/a/b/pull/12", Some("a/b")),
        (GitHub, None, "https://github.com.invalid/a/b/pull/12", None),
        (GitLab, None, "gitlab.com/a/b/c/-/merge_requests/12/diffs", Some("a/b/c")),
        (GitLab, Some("https://git.invalid/code/api/v4"), nested, Some("a/b/c")),
        (GitLab, Some("https://git.invalid/"), nested, Some("code/a/b/c")),
        (GitLab, Some("https://git.invalid/co"), nested, None),
        (GitLab, Some("https://git.invalid:8443/code"), nested, None),
        (Gitea, Some("https://git.invalid/code"), nested, None),
        (Gitea, Some("https://git.invalid/x/api/v1"), "git.invalid/x/a/b/pulls/12", Some("a/b")),
        (Gitea, None, "a/b#12", Some("a/b")),
    ] {
        let (api_url, credentials) = (api_url.map(Into::into), ForgeCredentials::None);
        let config = ForgeConfig { kind, api_url, credentials, timing: TEST_TIMING };
        let actual = config.resolve_pull_id(&PullAddress::parse(text).unwrap().unwrap());
        assert_eq!(actual, repository.map(|it| PullId::new(it, 12)), "{text} on {config:?}");
    }
}

#[test]
fn revisions_are_not_addresses() {
    for text in [
        "",
        "HEAD~2",
        "main..topic",
        "origin/pull/12",
        "v1.2..origin/pull/12",
        "#12",
        "a/b#0",
        "a/b#+1",
        "../b#1",
    ] {
        assert_eq!(PullAddress::parse(text), Ok(None), "{text}");
    }
}

#[test]
fn other_web_pages_are_refused_without_being_repeated() {
    for path in
        ["acme/shop", "acme/shop/issues/1", "acme/shop/pull/99999999999999999999", "a/pull/1"]
    {
        let error =
            PullAddress::parse(&format!("https://me:hidden@git.invalid/{path}")).unwrap_err();
        assert!(error.hint().is_some() && !format!("{error:?}").contains("hidden"));
    }
}

#[test]
fn remotes_give_a_host_and_a_repository() {
    for (text, expected) in [
        ("git@GitHub.com:acme/shop.git", Some(("github.com", "acme/shop"))),
        ("git.invalid:/acme/shop", Some(("git.invalid", "acme/shop"))),
        ("ssh://git@git.invalid:2222/a/b/c.git", Some(("git.invalid", "a/b/c"))),
        (
            "https://me:hidden@git.invalid:8443/acme/shop.git/\n",
            Some(("git.invalid:8443", "acme/shop")),
        ),
        ("/srv/git/shop.git", None),
        ("file:///srv/git/shop.git", None),
        ("C:/git/shop", None),
        ("https://git.invalid/shop", None),
    ] {
        let remote = RemoteAddress::parse(text);
        let actual = remote.as_ref().map(|it| (it.host.as_str(), it.repository.as_str()));
        assert_eq!(actual, expected, "{text}");
    }
}

proptest! {
    #![proptest_config(build_seeded_config())]

    #[test]
    fn an_id_reads_back(repository in "[a-z][a-z0-9-]{0,8}/[a-z_][a-z0-9._-]{0,8}", number in 1u64..) {
        let id = PullId::new(&repository, number);
        for text in [id.to_string(), format!("https://git.invalid/{repository}/pull/{number}")] {
            prop_assert_eq!(&PullAddress::parse(&text).unwrap().unwrap().id, &id);
        }
    }

    #[test]
    fn no_input_yields_a_repository_with_path_traversal(
        text in r"(https://h\.invalid/|git@h:|)(a/|a/|\.\./|\./|%2e|é|\\|/|:){0,5}a(#1|/pull/1|\.git)"
    ) {
        let pull = PullAddress::parse(&text).ok().flatten().map(|it| it.id.repository);
        for repository in pull.into_iter().chain(RemoteAddress::parse(&text).map(|it| it.repository)) {
            prop_assert!(repository.split('/').all(|part| !matches!(part, "" | "." | "..")));
            prop_assert!(!repository.contains(['\\', '%', ':']));
        }
    }
}
