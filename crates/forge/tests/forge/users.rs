use firstpass_forge::{CommentId, ErrorKind, ForgeCredentials, RequiredPermission, User};
use firstpass_testkit::github::{
    APP_ID, Access, KeyFormat, REPOSITORY, Scopes, Token, encode_app_key,
};
use firstpass_types::Secret;

use crate::fixture::{GitHubFixture, TEST_TIMING, build_token_credentials, connect_client};

fn list_permission_names(needs: &[RequiredPermission]) -> Vec<&str> {
    needs.iter().map(|need| need.permission).collect()
}

#[tokio::test]
async fn an_invalid_reviewer_does_not_block_the_other_requests() {
    let fixture = GitHubFixture::new();
    let users = ["Author", "maintainer", "stranger"].map(String::from);
    let teams = ["acme/payments"].map(String::from);
    let refused = fixture.forge.request_reviewers(&fixture.read_pull().await, &users, &teams).await;
    assert_eq!(refused.unwrap(), ["stranger"]);
    assert_eq!(fixture.pull.list_requested_reviewers(), ["maintainer", "payments"]);

    fixture.github.clear_requests();
    let pull = fixture.read_pull().await;
    assert_eq!(fixture.forge.request_reviewers(&pull, &users[..2], &teams).await, Ok(vec![]));
    assert!(fixture.github.list_writes().is_empty());
}

#[tokio::test]
async fn thumbs_down_are_counted_in_the_listing_and_named_on_request() {
    let fixture = GitHubFixture::new();
    let id = fixture.pull.comment_on_line("author", "cart.py", 5, "Here");
    fixture.pull.add_reaction("maintainer", id, "-1");
    let conversation = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    assert_eq!(conversation.threads[0].first.thumbs_down, Some(1));
    let users = fixture.forge.list_thumbs_down_users(&fixture.id, CommentId::Inline(id)).await;
    assert_eq!(users, Ok(vec![User::from_login("maintainer")]));
}

#[tokio::test]
async fn a_credential_check_lists_missing_permissions_and_writes_nothing() {
    let fixture = GitHubFixture::new();
    let scopes = Scopes { contents: Access::None, ..Scopes::all(Access::Write) };
    let narrow = build_token_credentials(
        &fixture.github.create_scoped_token(Token::Personal("visitor"), scopes),
    );
    let actual = connect_client(&fixture.github, narrow, TEST_TIMING)
        .check_credentials(Some(REPOSITORY))
        .await
        .unwrap();
    assert_eq!(actual.current_user, Some(User::from_login("visitor")));
    assert_eq!(list_permission_names(&actual.missing), ["contents: read", "the role Write"]);
    assert!(list_permission_names(&actual.unchecked).contains(&"pull-requests: write"));

    let private_key = Secret::new(encode_app_key(KeyFormat::Pkcs1));
    let app = connect_client(
        &fixture.github,
        ForgeCredentials::App { id: APP_ID.into(), private_key },
        TEST_TIMING,
    );
    for repository in [None, Some(REPOSITORY)] {
        assert_eq!(
            list_permission_names(&app.check_credentials(repository).await.unwrap().missing),
            ["checks: read"]
        );
    }
    let wrong = connect_client(&fixture.github, build_token_credentials("wrong"), TEST_TIMING)
        .check_credentials(None)
        .await;
    assert_eq!(wrong.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert!(fixture.github.list_writes().is_empty());
}
