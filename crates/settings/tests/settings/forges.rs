//! Several forges, and which token goes to which.

use firstpass_types::ForgeKind;

use crate::{
    TestSources, assert_contains, from_env_file, from_operator_file, from_repository_file,
    from_variables,
};

const WORK: &str = "[forges.work]\nkind = 'gitlab'\napi_url = 'https://git.test/api/v4'\n";

#[test]
fn each_kind_has_its_own_variables() {
    let given = [("GITLAB_TOKEN", "lab"), ("GITEA_API_URL", "http://tea.test/api/v1")];
    let forges = from_variables(&given).load().settings.forges;
    let set: Vec<_> = forges.iter().filter(|it| it.is_set()).collect();
    let set: Vec<_> = set.iter().map(|it| (&*it.section, it.token.is_some())).collect();
    assert_eq!(set, [("gitlab", true), ("gitea", false)]);
    assert_eq!(forges.gitea.format_token_hint(), "set GITEA_TOKEN");
}

#[test]
fn a_named_forge_inherits_nothing_and_shows_no_secret() {
    let file = format!("[gitlab]\nproxy = 'http://proxy.test'\n{WORK}webhook_secret_env = 'HOOK'");
    let set = [("GITLAB_TOKEN", "public-token"), ("HOOK", "the work secret")];
    let given = TestSources { variables: &set, ..from_operator_file(&file) };
    let loaded = given.load();
    let work = &loaded.settings.forges.named[0];
    assert_eq!((work.kind, work.write_pause_ms), (ForgeKind::GitLab, 200));
    assert!(work.token.is_none() && work.proxy.is_none());
    assert_eq!(work.webhook_secret.as_ref().unwrap().expose_secret(), "the work secret");
    assert_eq!(work.format_token_hint(), "set `token_env` in [forges.work]");
    assert_eq!(given.render_row("forges.work.webhook_secret_env"), "HOOK from config.toml:6");
    assert!(!format!("{loaded:?}").contains("the work secret"));
}

#[test]
fn a_token_stays_with_the_address_that_it_was_set_beside() {
    let file = "GITLAB_API_URL=https://one.test/api/v4\nGITLAB_TOKEN=for-one";
    for (address, is_kept) in
        [("https://one.test/api/v4/", true), ("https://two.test/api/v4", false)]
    {
        let given =
            TestSources { variables: &[("GITLAB_API_URL", address)], ..from_env_file(file) };
        assert_eq!(given.load().settings.forges.gitlab.token.is_some(), is_kept);
        assert_eq!(given.render_warnings().contains("`gitlab.token` is not used"), !is_kept);
    }
}

#[test]
fn each_error_has_a_hint() {
    for (file, expected) in [
        (
            "[forges.work]\napi_url = 'https://git.test'".to_owned(),
            "needs a `kind` and an `api_url`",
        ),
        ("[forges.work]\nkind = 'gitea'".to_owned(), "needs a `kind` and an `api_url`"),
        ("[forges.work]\nkind = 'gitlub'".to_owned(), "did you mean `git"),
        ("[forges]\nkind = 'gitea'".to_owned(), "write [forges.NAME]"),
        ("[gitlab]\nurl = 'https://git.test'".to_owned(), "did you mean `api_url`?"),
        ("[gitea]\ntoken = 'pasted'".to_owned(), "the variable GITEA_TOKEN"),
        (format!("{WORK}token = 'pasted'"), "did you mean `token_env`?"),
        (format!("{WORK}token_env = 'pasted'"), "only its name here"),
        (format!("{WORK}app_id = '7'"), "is for a GitHub App"),
    ] {
        let error = from_operator_file(&file).render_error();
        assert_contains(&error, expected);
        assert!(!error.contains("pasted"), "{error}");
    }
}

#[test]
fn a_repository_names_no_forge() {
    for file in [WORK, "[gitlab]\napi_url = 'https://git.test'", "gitea.ca_file = 'ca.pem'"] {
        assert_contains(&from_repository_file(file).render_error(), "only the operator chooses");
    }
}
