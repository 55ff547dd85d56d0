use firstpass_forge::{
    ErrorKind, ForgeConfig, ForgeCredentials, PullAddress, SourceOrigin, User, connect_forge,
    open_pull_source,
};
use firstpass_testkit::github::{
    APP_BOT, APP_ID, Fault, JOB_BOT, KeyFormat, REPOSITORY, Token, encode_app_key,
};
use firstpass_types::{ForgeKind, Secret};

use crate::fixture::{
    GitHubFixture, TEST_TIMING, build_token_credentials, connect_client, create_http_builder,
};

fn build_app_credentials(id: &str, key: &str) -> ForgeCredentials {
    ForgeCredentials::App { id: id.to_owned(), private_key: Secret::new(key) }
}

#[tokio::test]
async fn each_kind_of_token_knows_its_own_comments() {
    let fixture = GitHubFixture::new();
    for (kind, login) in [
        (Token::Personal("maintainer"), "maintainer"),
        (Token::Job, JOB_BOT),
        (Token::App, APP_BOT),
    ] {
        let forge = fixture.connect_as(kind);
        let author = forge.post_comment(&fixture.id, "Mine").await.unwrap().author;
        fixture.github.clear_requests();
        forge.get_current_user(REPOSITORY).await.unwrap();
        let me = forge.get_current_user(REPOSITORY).await.unwrap().unwrap();
        assert_eq!((me.to_string().as_str(), fixture.github.list_requests().len()), (login, 1));
        assert!(me.is_same_account(&author));
    }
    assert!(!User::from_login("firstpass").is_same_account(&User::from_login(APP_BOT)));
    assert!(User::from_login("FirstPass[bot]").is_same_account(&User::from_login(APP_BOT)));
}

#[tokio::test]
async fn graphql_names_a_token_that_rest_will_not() {
    let fixture = GitHubFixture::new();
    fixture
        .github
        .fail_request(1, Fault::Answer { status: 403, headers: vec![], body: "{}".into() });
    let me = fixture
        .connect_as(Token::Personal("maintainer"))
        .get_current_user(REPOSITORY)
        .await
        .unwrap();
    assert_eq!(me, Some(User::from_login("maintainer")));
}

#[tokio::test]
async fn an_app_signs_in_with_its_key_however_it_was_pasted() {
    let fixture = GitHubFixture::new();
    let key = encode_app_key(KeyFormat::Pkcs1);
    let pasted = ["\r\n", "\\n", " "].map(|line_break| key.replace('\n', line_break));
    for key in [key, encode_app_key(KeyFormat::Pkcs8)].iter().chain(&pasted) {
        fixture.github.clear_requests();
        let forge =
            connect_client(&fixture.github, build_app_credentials(APP_ID, key), TEST_TIMING);
        assert_eq!(
            forge.get_current_user(REPOSITORY).await.unwrap(),
            Some(User::from_login(APP_BOT))
        );
        forge.get_pull(&fixture.id).await.unwrap();
        assert_eq!(fixture.github.list_requests().len(), 3);
    }
}

#[tokio::test]
async fn an_app_renews_an_expired_token() {
    let fixture = GitHubFixture::new();
    let forge = connect_client(
        &fixture.github,
        build_app_credentials(APP_ID, &encode_app_key(KeyFormat::Pkcs1)),
        TEST_TIMING,
    );
    let pull = forge.get_pull(&fixture.id).await.unwrap();
    fixture.github.expire_tokens();
    forge.post_comment(&fixture.id, "Once").await.unwrap();
    assert_eq!(fixture.pull.list_comments().len(), 1);
    assert_eq!(
        open_pull_source(&*forge, &pull, &fixture.build_mirror_options()).await.unwrap().origin,
        SourceOrigin::Mirror
    );
}

#[tokio::test]
async fn wrong_credentials_say_what_to_do() {
    let fixture = GitHubFixture::new();
    let key = encode_app_key(KeyFormat::Pkcs1);
    for credentials in [build_token_credentials("stale"), build_app_credentials("78", &key)] {
        let error = connect_client(&fixture.github, credentials, TEST_TIMING)
            .get_pull(&fixture.id)
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unauthorized);
    }
    let error = connect_client(&fixture.github, build_app_credentials(APP_ID, &key), TEST_TIMING)
        .get_current_user("acme/other")
        .await
        .unwrap_err();
    assert_eq!(error.hint(), Some("install the App on the repository"));

    let api_url = Some(fixture.github.get_api_url());
    let with_password = Some(fixture.github.get_api_url().replace("//", "//me:hidden@"));
    for (api_url, credentials) in [
        (api_url.clone(), build_token_credentials("hidden\nline")),
        (api_url.clone(), build_app_credentials(APP_ID, "hidden")),
        (api_url, build_app_credentials(APP_ID, &key.replacen("MII", "AAA", 1))),
        (with_password, ForgeCredentials::None),
        (Some("forge.invalid".into()), ForgeCredentials::None),
    ] {
        assert!(!format!("{credentials:?}").contains("hidden"));
        let config =
            ForgeConfig { kind: ForgeKind::GitHub, api_url, credentials, timing: TEST_TIMING };
        let error = connect_forge(config, create_http_builder()).err().unwrap();
        assert!(error.hint().is_some() && !format!("{error:?}").contains("hidden"), "{error:?}");
    }
}

#[tokio::test]
async fn a_url_on_another_host_gets_no_token() {
    let (home, other) = (GitHubFixture::new(), GitHubFixture::new());
    other.github.make_public();
    let credentials = build_token_credentials(&home.github.create_token(Token::Job));
    let config = ForgeConfig {
        kind: ForgeKind::GitHub,
        api_url: Some(home.github.get_api_url()),
        credentials,
        timing: TEST_TIMING,
    };
    for (fixture, has_token) in [(&home, true), (&other, false)] {
        let address = PullAddress::parse(&fixture.pull.get_url()).unwrap().unwrap();
        let config = config.clone().for_site(address.site.as_deref()).unwrap();
        let forge =
            connect_forge(config, create_http_builder().user_agent("firstpass/test")).unwrap();
        let pull = forge.get_pull(&address.id).await.unwrap();
        let code = open_pull_source(&*forge, &pull, &home.build_mirror_options()).await.unwrap();
        assert_eq!(code.origin, SourceOrigin::Mirror);
        let requests = [fixture.github.list_requests(), fixture.github.list_git_requests()];
        assert!(requests.iter().all(|requests| !requests.is_empty()));
        assert!(requests.concat().iter().all(|request| request.token.is_some() == has_token));
    }
}

/// Nothing is sent here: only the values are compared.
#[test]
fn the_token_belongs_to_the_site_of_the_api() {
    for (api_url, site, expected_api, keeps_token) in [
        (None, "https://github.com", None, true),
        (None, "http://www.github.com", None, true),
        (None, "https://github.com.invalid", Some("https://github.com.invalid/api/v3"), false),
        (
            Some("https://git.invalid/api/v3/"),
            "https://git.invalid",
            Some("https://git.invalid/api/v3/"),
            true,
        ),
        (
            Some("https://git.invalid/api/v3"),
            "https://github.com",
            Some("https://api.github.com/"),
            false,
        ),
        (
            Some("https://api.acme.invalid"),
            "https://acme.invalid",
            Some("https://api.acme.invalid"),
            true,
        ),
    ] {
        let config = ForgeConfig {
            kind: ForgeKind::GitHub,
            api_url: api_url.map(Into::into),
            credentials: build_token_credentials("t"),
            timing: TEST_TIMING,
        };
        let config = config.for_site(Some(site)).unwrap();
        assert_eq!(config.api_url.as_deref(), expected_api, "{site}");
        assert_eq!(matches!(config.credentials, ForgeCredentials::Token(_)), keeps_token, "{site}");
    }
}
