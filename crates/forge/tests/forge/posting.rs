use firstpass_forge::{Anchor, CommentId, CommitStatus, ErrorKind, StatusState, open_pull_source};
use firstpass_testkit::github::{Access, CommentLocation, JOB_BOT, REPOSITORY, Scopes, Token};
use firstpass_types::Side;
use serde_json::json;

use crate::fixture::{
    GitHubFixture, TEST_TIMING, build_anchor, build_token_credentials, connect_client,
    create_http_builder,
};

fn build_status(state: StatusState, description: &str) -> CommitStatus {
    CommitStatus { name: "firstpass".into(), state, description: description.into(), url: None }
}

#[tokio::test]
async fn one_review_holds_all_comments_on_the_reviewed_commit() {
    let fixture = GitHubFixture::new();
    let removed = Anchor { side: Side::Old, ..build_anchor(25..=25) };
    let review = fixture.build_review(&[
        (build_anchor(5..=5), "One"),
        (build_anchor(22..=28), "Range"),
        (removed, "Old"),
    ]);
    fixture.push_file("later.py", "x = 1\n");
    assert_eq!(fixture.forge.post_review(&fixture.id, &review).await.unwrap(), []);

    let [posted] = &fixture.pull.list_reviews()[..] else { panic!("not one review") };
    assert_eq!((posted.state.as_str(), &posted.commit), ("COMMENTED", &review.commit));
    let places: Vec<CommentLocation> =
        fixture.pull.list_threads().into_iter().map(|it| it.location).collect();
    let place = |lines| CommentLocation::new("cart.py", lines);
    assert_eq!(
        places,
        [place(5..=5), place(22..=28), CommentLocation { is_old_side: true, ..place(25..=25) }]
    );
    assert_eq!(fixture.github.list_writes().len(), 1);
}

#[tokio::test]
async fn rejected_comments_are_returned_and_the_others_are_posted_once() {
    let fixture = GitHubFixture::new();
    fixture.github.reject_comments_with("unlucky");
    let too_long = "字".repeat(fixture.forge.get_body_limit() + 1);
    let longest = "字".repeat(fixture.forge.get_body_limit());
    let review = fixture.build_review(&[
        (build_anchor(15..=15), "outside the diff"),
        (build_anchor(5..=5), "first"),
        (build_anchor(5..=25), "across two hunks"),
        (Anchor { start_line: 6, ..build_anchor(5..=5) }, "backwards"),
        (Anchor { path: "old.py".into(), ..build_anchor(1..=1) }, "in an unchanged file"),
        (build_anchor(5..=5), &too_long),
        (build_anchor(6..=6), &longest),
        (build_anchor(25..=25), "unlucky"),
        (build_anchor(25..=25), "last"),
    ]);
    let refusals = fixture.forge.post_review(&fixture.id, &review).await.unwrap();
    assert_eq!(refusals.iter().map(|it| it.index).collect::<Vec<_>>(), [0, 2, 3, 4, 5, 7]);
    assert!(refusals[1].reason.contains("same hunk"), "{refusals:?}");
    let bodies: Vec<_> =
        fixture.pull.list_threads().iter().map(|it| it.comments[0].body.clone()).collect();
    assert_eq!(bodies, ["first", &longest, "last"]);
    assert_eq!(fixture.pull.list_reviews().iter().filter(|it| it.body == "Reviewed.").count(), 1);
}

#[tokio::test]
async fn a_persons_pending_review_is_left_alone() {
    let fixture = GitHubFixture::new();
    fixture.pull.leave_pending_review(
        "maintainer",
        CommentLocation::new("cart.py", 5..=5),
        "Draft",
    );
    let forge = fixture.connect_as(Token::Personal("maintainer"));
    let review =
        fixture.build_review(&[(build_anchor(5..=5), "One"), (build_anchor(6..=6), "Two")]);
    assert_eq!(forge.post_review(&fixture.id, &review).await.unwrap().len(), 2);
    assert_eq!((fixture.github.list_writes().len(), fixture.pull.list_reviews().len()), (1, 1));

    let error = forge.post_review(&fixture.id, &fixture.build_review(&[])).await.unwrap_err();
    assert!(error.hint().unwrap().contains("unfinished review"), "{error:?}");
}

#[tokio::test]
async fn comments_are_written_edited_and_answered() {
    let fixture = GitHubFixture::new();
    let (forge, id) = (&fixture.forge, &fixture.id);
    let summary = forge.post_comment(id, "First").await.unwrap();
    forge.edit_comment(id, summary.id, "Second").await.unwrap();
    forge.post_review(id, &fixture.build_review(&[(build_anchor(5..=5), "Bug")])).await.unwrap();
    let thread = forge.get_conversation(id).await.unwrap().threads.remove(0);
    forge.edit_comment(id, thread.first.id, "Fixed").await.unwrap();
    let reply = forge.post_reply(id, &thread, "Thanks").await.unwrap();

    let [comment] = &fixture.pull.list_comments()[..] else { panic!("not one comment") };
    assert_eq!((CommentId::General(comment.id), comment.body.as_str()), (summary.id, "Second"));
    let comments = fixture.pull.list_threads().remove(0).comments;
    assert_eq!([&comments[0].body, &comments[1].body], ["Fixed", "Thanks"]);
    assert_eq!(reply.id, CommentId::Inline(comments[1].id));
    let too_long = forge.post_comment(id, &"x".repeat(forge.get_body_limit() + 1)).await;
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::Refused);
}

#[tokio::test]
async fn resolving_needs_more_than_commenting() {
    let fixture = GitHubFixture::new();
    fixture.pull.comment_on_line(JOB_BOT, "cart.py", 5, "Bug");
    let thread = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads.remove(0);
    let error = fixture.forge.resolve_thread(&fixture.id, &thread).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Forbidden);
    assert!(error.hint().unwrap().contains("`contents: write`"));

    let app = fixture.connect_as(Token::App);
    app.resolve_thread(&fixture.id, &thread).await.unwrap();
    let thread = app.get_conversation(&fixture.id).await.unwrap().threads.remove(0);
    assert_eq!(thread.resolved_by, app.get_current_user(REPOSITORY).await.unwrap());
}

#[tokio::test]
async fn adding_and_removing_a_label_keeps_the_others() {
    let fixture = GitHubFixture::new();
    fixture.pull.add_label("bug");
    let label = "review/需要 changes?";
    fixture.forge.add_label(&fixture.id, label).await.unwrap();
    assert_eq!(fixture.pull.list_labels(), ["bug", label]);
    fixture.forge.remove_label(&fixture.id, label).await.unwrap();
    fixture.forge.remove_label(&fixture.id, label).await.unwrap();
    for name in ["", ".", ".."] {
        let error = fixture.forge.remove_label(&fixture.id, name).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
    assert_eq!(fixture.pull.list_labels(), ["bug"]);
}

#[tokio::test]
async fn a_forbidden_label_creation_hints_at_both_fixes() {
    let fixture = GitHubFixture::new();
    let scopes = Scopes { issues: Access::Read, ..Token::Job.get_default_scopes() };
    let forge = connect_client(
        &fixture.github,
        build_token_credentials(&fixture.github.create_scoped_token(Token::Job, scopes)),
        TEST_TIMING,
    );
    let error = forge.add_label(&fixture.id, "blocked").await.unwrap_err();
    assert_eq!(
        error.hint(),
        Some("create the label \"blocked\", or give the token `issues: write`")
    );
    fixture.pull.add_label("blocked");
    assert_eq!(forge.add_label(&fixture.id, "blocked").await, Ok(()));
}

#[tokio::test]
async fn the_newest_status_is_read_back() {
    let fixture = GitHubFixture::new();
    let (forge, pull) = (&fixture.forge, fixture.read_pull().await);
    assert_eq!(forge.get_status(&pull, "firstpass").await.unwrap(), None);
    let long = build_status(StatusState::Failure, &"🚫阻".repeat(200));
    forge.set_status(&pull, &long).await.unwrap();
    assert_eq!(fixture.pull.list_statuses()[0].description, "阻".repeat(140));
    let passed = CommitStatus {
        url: Some(fixture.pull.get_url()),
        ..build_status(StatusState::Success, "LGTM")
    };
    forge.set_status(&pull, &passed).await.unwrap();
    assert_eq!(forge.get_status(&pull, "firstpass").await.unwrap(), Some(passed));
    assert_eq!(forge.get_status(&pull, "other").await.unwrap(), None);
}

#[tokio::test]
async fn a_read_only_token_is_told_at_once_what_it_lacks() {
    let fixture = GitHubFixture::new();
    let forge = fixture.connect_as(Token::ReadOnlyJob);
    let review =
        fixture.build_review(&[(build_anchor(5..=5), "One"), (build_anchor(6..=6), "Two")]);
    let error = forge.post_review(&fixture.id, &review).await.unwrap_err();
    assert_eq!((error.kind(), fixture.github.list_writes().len()), (ErrorKind::Forbidden, 1));
    assert!(error.hint().unwrap().contains("`pull-requests: write`"));
}

#[tokio::test]
async fn a_first_review_of_twenty_files_takes_eleven_requests() {
    let fixture = GitHubFixture::new();
    (0..18).for_each(|n| fixture.repo.write_file(&format!("{n}.py"), format!("x = {n}\n")));
    fixture.push_file("last.py", "x = 1\n");
    let (forge, id) = (&fixture.forge, &fixture.id);
    forge.get_current_user(REPOSITORY).await.unwrap();
    let pull = forge.get_pull(id).await.unwrap();
    forge.get_conversation(id).await.unwrap();
    forge.list_linked_issues(&pull).await.unwrap();
    let code = open_pull_source(&**forge, &pull, &fixture.build_mirror_options()).await.unwrap();
    assert_eq!(code.source.change.files.len(), 20);
    forge.get_pull(id).await.unwrap();
    forge.post_review(id, &fixture.build_review(&[(build_anchor(5..=5), "Bug")])).await.unwrap();
    forge.post_comment(id, "Summary").await.unwrap();
    forge.add_label(id, "request-changes").await.unwrap();
    forge.set_status(&pull, &build_status(StatusState::Failure, "1 blocker")).await.unwrap();
    assert_eq!(fixture.github.list_requests().len(), 11);
}

#[test]
fn suggestions_and_links_hold_any_text() {
    let fixture = GitHubFixture::new();
    let suggest = |text| fixture.forge.render_suggestion(&build_anchor(5..=6), text).unwrap();
    assert_eq!(suggest("x = 1"), "```suggestion\nx = 1\n```");
    assert_eq!(suggest("x = 1\n"), suggest("x = 1"));
    assert_eq!(suggest(""), "```suggestion\n```");
    assert_eq!(suggest("```sh\nls\n````"), "`````suggestion\n```sh\nls\n````\n`````");
    assert_eq!(
        fixture.forge.render_suggestion(&Anchor { side: Side::Old, ..build_anchor(5..=5) }, "x"),
        None
    );

    let link = |anchor| fixture.forge.build_permalink(REPOSITORY, "abc", &anchor);
    let blob = format!("{}/acme/shop/blob/abc", fixture.github.get_web_url());
    assert_eq!(link(build_anchor(5..=5)), format!("{blob}/cart.py#L5"));
    let odd = Anchor { path: "a (b)/é|#.md".into(), ..build_anchor(1..=2) };
    assert_eq!(link(odd), format!("{blob}/a%20%28b%29/%C3%A9%7C%23.md?plain=1#L1-L2"));
}

/// The other tests rely on the fake rejecting these invalid requests.
#[tokio::test]
async fn the_fake_rejects_invalid_requests() {
    let fixture = GitHubFixture::new();
    let (client, token) =
        (create_http_builder().build().unwrap(), fixture.github.create_token(Token::Job));
    let reviews = format!("{}/repos/{REPOSITORY}/pulls/1/reviews", fixture.github.get_api_url());
    let status = async |request: reqwest::RequestBuilder| {
        request.bearer_auth(&token).header("user-agent", "careless").send().await.unwrap().status()
    };
    let bare = client.get(&reviews).bearer_auth(&token).send().await.unwrap();
    assert_eq!(bare.status(), 403);
    assert_eq!(status(client.get(format!("{}/user", fixture.github.get_api_url()))).await, 403);
    assert_eq!(status(client.get(&reviews).header("x-github-api-version", "1")).await, 400);

    let post = |body| status(client.post(&reviews).json(&body));
    let comment = json!({"path": "cart.py", "body": "Bug", "line": 5});
    let range = json!({"path": "cart.py", "body": "Bug", "line": 5, "start_line": 5});
    assert_eq!(
        post(json!({"event": "COMMENT", "body": "Hi", "comments": [comment, range]})).await,
        422
    );
    assert_eq!(post(json!({"event": "COMMENT", "body": "", "comments": [comment]})).await, 422);
    assert_eq!(post(json!({"event": "APPROVE"})).await, 422);
    assert_eq!(post(json!({"comments": [comment]})).await, 200);
    assert_eq!(post(json!({"event": "COMMENT", "body": "Hi", "comments": [comment]})).await, 422);
    assert_eq!(fixture.pull.list_threads(), []);
}
