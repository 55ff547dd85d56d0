//! Approvals, required checks, and the poller's queries.

use firstpass_forge::{CheckState, ErrorKind, ReviewState};
use firstpass_testkit::gitea::SCOPES;
use firstpass_testkit::site::{Check, TestForge};
use serde_json::json;

use crate::fixture::{Fixture, create_client};

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn an_approval_is_of_one_commit_and_can_be_taken_back_with_any_role() {
    let fixture = Fixture::open_pull();
    let reviews = async || fixture.forge.get_conversation(&fixture.id).await.unwrap().reviews;
    let old = fixture.pull.get_head();
    let new = fixture.push_file("other.txt", "Unreviewed\n");
    fixture.forge.approve_commit(&fixture.id, &old, "Approved").await.unwrap();
    let stale = reviews().await.remove(0);
    assert_eq!((stale.state, stale.commit), (ReviewState::Approved, Some(old)));
    fixture
        .forge
        .withdraw_approval(&fixture.id, stale.id, "The change is another now.")
        .await
        .unwrap();
    assert!(fixture.pull.list_approvals().is_empty());
    assert_eq!(fixture.pull.list_comments()[0].body, "The change is another now.");

    fixture.gitea.set_access(&fixture.gitea.get_bot_login(), "admin");
    fixture.forge.approve_commit(&fixture.id, &new, "Approved").await.unwrap();
    assert_eq!(fixture.pull.list_approvals(), [new.as_str()]);
    fixture.forge.withdraw_approval(&fixture.id, reviews().await[0].id, "Again.").await.unwrap();
    assert_eq!(
        (reviews().await[0].state, fixture.pull.list_comments().len()),
        (ReviewState::Dismissed, 1)
    );

    let author = create_client(
        fixture.gitea.get_api_url(),
        Some(fixture.gitea.create_token("author", &SCOPES)),
    );
    assert_eq!(
        author.approve_commit(&fixture.id, &new, "Mine").await.unwrap_err().kind(),
        ErrorKind::Refused
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn required_checks_are_patterns_and_an_empty_rule_means_all() {
    let fixture = Fixture::open_pull();
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    let checks = async || {
        let all = fixture.forge.list_required_checks(&pull).await.unwrap();
        let mut all: Vec<_> = all.iter().map(|it| format!("{}: {:?}", it.name, it.state)).collect();
        all.sort();
        all
    };
    assert_eq!(fixture.forge.get_status(&pull, "any").await.unwrap(), None);
    assert_eq!(checks().await, [""; 0]);

    fixture.gitea.require_check("ci / *");
    fixture.gitea.require_check("deploy");
    for (name, check) in [
        ("ci / test (pull_request)", Check::Failed),
        ("ci / test (pull_request)", Check::Passed),
        ("ci / lint (pull_request)", Check::Running),
        ("optional", Check::Failed),
    ] {
        fixture.gitea.report_check(&pull.head, name, check);
    }
    let named = ["ci / lint (pull_request): Running", "ci / test (pull_request): Passed"];
    assert_eq!(checks().await, [named[0], named[1], "deploy: NotStarted"]);

    let rule = json!({"enable_status_check": true, "status_check_contexts": []});
    fixture.gitea.call_api("operator", "PATCH", "branch_protections/trunk", rule);
    assert_eq!(
        checks().await,
        [named[0], named[1], &format!("optional: {:?}", CheckState::Failed)]
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_poller_finds_the_repository_and_its_open_pull_requests() {
    let fixture = Fixture::open_pull();
    let repository = &fixture.id.repository;
    assert!(fixture.forge.list_repositories().await.unwrap().contains(repository));
    let open =
        async || fixture.forge.list_open_pulls(repository, None).await.unwrap().unwrap().pulls;
    assert_eq!(open().await[0].head, fixture.pull.get_head());
    fixture.pull.close();
    assert_eq!(open().await, []);
}
