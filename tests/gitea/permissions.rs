//! User write access and token permissions.

use firstpass_forge::{CommentId, ErrorKind, Forge, Permission, User};
use firstpass_testkit::assert_contains;
use firstpass_testkit::gitea::{ADMIN, RepoOptions, SCOPES, generate_unique_name};
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::site::{NewPull, TestForge};
use serde_json::{Value, json};

use crate::fixture::{Fixture, create_client};

fn create_organization_fixture() -> (Fixture, String) {
    let owner = generate_unique_name("org");
    (
        Fixture::open_pull_with(
            RepoOptions { owner: &owner, ..RepoOptions::default() },
            NewPull::default(),
        ),
        owner,
    )
}

/// Adds a team named after its `access` level.
fn add_team(fixture: &Fixture, owner: &str, access: &str, members: &[&str]) {
    add_named_team(fixture, owner, access, access, members);
}

fn add_named_team(fixture: &Fixture, owner: &str, name: &str, access: &str, members: &[&str]) {
    let units = json!({"repo.code": access, "repo.pulls": access, "repo.issues": access});
    let fields = json!({"name": name, "units_map": units, "includes_all_repositories": true});
    let team = fixture.gitea.call_api(ADMIN, "POST", &format!("/orgs/{owner}/teams"), fields);
    for member in members {
        let path = format!("/teams/{}/members/{member}", team["id"]);
        fixture.gitea.call_api(ADMIN, "PUT", &path, Value::Null);
    }
}

async fn list_writers(forge: &dyn Forge, fixture: &Fixture) -> Vec<&'static str> {
    let mut writers = Vec::new();
    for name in ["author", "stranger", "visitor", "unknown"] {
        let permission =
            forge.get_permission(&fixture.id.repository, &User::from_login(name)).await;
        writers.extend((permission.unwrap() >= Permission::Write).then_some(name));
    }
    writers
}

async fn list_missing_permissions(forge: &dyn Forge, fixture: &Fixture) -> Vec<&'static str> {
    let found = forge.check_credentials(Some(&fixture.id.repository)).await.unwrap();
    found.missing.iter().map(|need| need.permission).collect()
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn read_access_is_never_treated_as_write_access() {
    let ((fixture, owner), none) = (create_organization_fixture(), [""; 0]);
    let (forge, bot) = (&*fixture.forge, fixture.gitea.get_bot_login());
    assert_eq!(list_writers(forge, &fixture).await, ["author"]);
    add_team(&fixture, &owner, "write", &["visitor", &bot]);
    assert_eq!(list_writers(forge, &fixture).await, ["author", "visitor"]);
    assert_eq!(list_missing_permissions(forge, &fixture).await, none);

    // Its members can be assigned, just like writers.
    add_team(&fixture, &owner, "read", &["stranger"]);
    assert_eq!(list_writers(forge, &fixture).await, none);
    assert_eq!(list_missing_permissions(forge, &fixture).await, ["the role Administrator"]);

    let scopes = [&SCOPES[..], &["read:organization"]].concat();
    let seeing =
        create_client(fixture.gitea.get_api_url(), Some(fixture.gitea.create_token(&bot, &scopes)));
    assert_eq!(list_writers(&*seeing, &fixture).await, ["visitor"]);
    fixture.gitea.set_access(&bot, "admin");
    assert_eq!(list_writers(&*seeing, &fixture).await, ["author", "visitor"]);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_persons_repository_has_no_teams_to_ask_about() {
    let fixture = Fixture::open_pull();
    let moved = json!({"new_owner": "maintainer"});
    let moved = fixture.gitea.call_api(ADMIN, "POST", "transfer", moved)["full_name"].clone();
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    assert_eq!(moved, *pull.id.repository);
    let fixture = Fixture { id: pull.id, ..fixture };
    assert_eq!(list_writers(&*fixture.forge, &fixture).await, ["author"]);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_missing_scope_or_role_is_named_without_a_write() {
    let fixture = Fixture::open_pull();
    let with = |user: &str, scopes: &[&str]| {
        create_client(fixture.gitea.get_api_url(), Some(fixture.gitea.create_token(user, scopes)))
    };
    let bot = fixture.gitea.get_bot_login();
    assert_eq!(
        list_missing_permissions(&*with(&bot, &["read:user"]), &fixture).await,
        ["write:repository", "write:issue"]
    );
    assert_eq!(
        list_missing_permissions(&*with("stranger", &SCOPES), &fixture).await,
        ["the role Write"]
    );
    let nameless = with(&bot, &["write:issue"]).check_credentials(None).await.unwrap_err();
    assert_contains(nameless.hint().unwrap(), "`read:user`");
    let wrong = create_client(fixture.gitea.get_api_url(), Some("0".repeat(40)))
        .check_credentials(None)
        .await;
    assert_eq!(wrong.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert!(fixture.gitea.get_traffic().list_writes().is_empty());

    let reading = with(&bot, &["read:user", "read:issue", "read:repository"]);
    let error = reading.post_comment(&fixture.id, "Hello").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Forbidden);
    assert_contains(error.hint().unwrap(), "`write:issue`");
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn review_requests_skip_an_invalid_name_and_change_requests_are_read() {
    let (fixture, owner) = create_organization_fixture();
    add_team(&fixture, &owner, "write", &["visitor"]);
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    let users = ["unknown", "author", "maintainer"].map(String::from);
    let teams = [format!("{owner}/absent"), "other/write".to_owned(), format!("{owner}/write")];
    let refused = fixture.forge.request_reviewers(&pull, &users, &teams).await.unwrap();
    assert_eq!(refused, ["unknown", &teams[0], &teams[1]]);
    assert_eq!(fixture.pull.list_requested_reviewers(), ["maintainer", "write"]);
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    assert_eq!(
        (pull.reviewers, pull.reviewing_teams),
        (vec!["maintainer".into()], vec!["write".into()])
    );
    assert_eq!(fixture.forge.get_conversation(&fixture.id).await.unwrap().reviews, []);

    let comment = fixture.pull.post_comment("author", "Is this right?");
    let objectors = async || {
        fixture.forge.list_thumbs_down_users(&fixture.id, CommentId::General(comment)).await
    };
    assert_eq!(objectors().await.unwrap(), []);
    fixture.pull.add_thumbs_down("stranger", comment);
    let path = format!("issues/comments/{comment}/reactions");
    fixture.gitea.call_api("maintainer", "POST", &path, json!({"content": "+1"}));
    assert_eq!(objectors().await.unwrap(), [User::from_login("stranger")]);
}

/// Posts a command as `person`, runs the binary, and returns whether it was accepted.
fn accepts_command_from(fixture: &Fixture, person: &str) -> bool {
    let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"));
    let variables = fixture.gitea.list_variables().into_iter();
    let user = variables.fold(user, |user, (name, value)| user.env(name, value));
    let comments_path =
        format!("/repos/{}/issues/{}/comments", fixture.id.repository, fixture.id.number);
    fixture.gitea.call_api(person, "POST", &comments_path, json!({"body": "@firstpass pause"}));
    let outcome = user
        .run_command(user.home(), &["review", &fixture.id.to_string(), "--post", "--checks-only"]);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    let comments = fixture.gitea.call_api(ADMIN, "GET", &comments_path, Value::Null);
    let mut bodies = comments.as_array().unwrap().iter().map(|it| it["body"].as_str().unwrap());
    let reply = bodies.rfind(|body| body.starts_with(&format!("@{person}"))).unwrap();
    assert_ne!(reply.contains("Paused"), reply.contains("write access"), "{reply}");
    reply.contains("Paused")
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn on_gitea_29_neither_an_assignee_nor_the_list_of_teams_proves_write_access() {
    let (fixture, owner) = create_organization_fixture();
    fixture.gitea.emulate_version_29();
    fixture.gitea.call_api(ADMIN, "DELETE", "collaborators/visitor", Value::Null);
    add_named_team(&fixture, &owner, "private-readers", "read", &["visitor"]);
    assert!(!accepts_command_from(&fixture, "stranger"), "a read-only collaborator");
    assert!(!accepts_command_from(&fixture, "visitor"), "a member of a private read-only team");
    assert_eq!(
        list_missing_permissions(&*fixture.forge, &fixture).await,
        ["the role Administrator"]
    );

    let bot = fixture.gitea.get_bot_login();
    add_team(&fixture, &owner, "write", &["maintainer", &bot]);
    let token = fixture.gitea.create_token(&bot, &[&SCOPES[..], &["read:organization"]].concat());
    let forge = create_client(fixture.gitea.get_api_url(), Some(token));
    let member =
        forge.get_permission(&fixture.id.repository, &User::from_login("maintainer")).await;
    assert_eq!(member.unwrap(), Permission::Write);

    fixture.gitea.set_access(&bot, "admin");
    assert_eq!(list_writers(&*fixture.forge, &fixture).await, ["author"]);
    assert!(accepts_command_from(&fixture, "author"));
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn on_gitea_29_the_owner_of_a_personal_repository_gives_commands() {
    let fixture = Fixture::open_pull();
    fixture.gitea.emulate_version_29();
    fixture.gitea.call_api(ADMIN, "POST", "transfer", json!({"new_owner": "maintainer"}));
    let fixture = Fixture { id: fixture.forge.get_pull(&fixture.id).await.unwrap().id, ..fixture };
    assert!(!accepts_command_from(&fixture, "stranger"));
    assert!(accepts_command_from(&fixture, "maintainer"));
}
