//! Gitea's API has no thread objects and no reply endpoint.

use firstpass_forge::{ErrorKind, User};
use firstpass_testkit::assert_contains;
use firstpass_testkit::site::{Fault, TestForge};
use serde_json::Value;

use crate::fixture::{FILE, Fixture, add_marker, anchor_at_line, generate_list_file};

fn list_general_comments(fixture: &Fixture) -> Vec<Value> {
    fixture
        .gitea
        .call_api("author", "GET", "issues/1/comments", Value::Null)
        .as_array()
        .unwrap()
        .clone()
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn replies_join_their_finding_however_they_were_written() {
    let fixture = Fixture::open_pull();
    fixture
        .post_review(&[
            (anchor_at_line(10), "Ten"),
            (anchor_at_line(11), "Eleven"),
            (anchor_at_line(11), "Eleven again"),
        ])
        .await;
    let ten = fixture.list_threads().await.remove(0);
    let first = ten.id.parse().unwrap();
    fixture.pull.post_reply(
        "author",
        first,
        &format!("> {}", add_marker("Quoted").replace('\n', "\n> ")),
    );
    let answer =
        fixture.forge.post_reply(&fixture.id, &ten, &add_marker("An answer")).await.unwrap();
    let firstpass_forge::CommentId::Inline(answer) = answer.id else { panic!("{answer:?}") };
    fixture.pull.post_reply("author", answer, "Under the answer");
    fixture.pull.comment_on_line("maintainer", FILE, 10, "In a review of my own");
    fixture.pull.comment_on_line("maintainer", FILE, 11, "To the last");
    fixture.post_review(&[(anchor_at_line(10), "Ten again")]).await;
    let talk = [
        "Ten / > Quoted / An answer / Under the answer / In a review of my own",
        "Eleven",
        "Eleven again / To the last",
        "Ten again",
    ];
    assert_eq!(fixture.summarize_threads().await, talk);
    assert!(list_general_comments(&fixture).is_empty());

    fixture.pull.resolve_thread("maintainer", answer);
    let resolvers: Vec<_> =
        fixture.list_threads().await.into_iter().map(|it| it.resolved_by).collect();
    assert_eq!(resolvers, [Some(User::from_login("maintainer")), None, None, None]);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_reply_is_never_anchored_to_a_line_that_has_changed() {
    let fixture = Fixture::open_pull();
    fixture.post_review(&[(anchor_at_line(10), "Ten")]).await;
    fixture.push_file("other.txt", "Elsewhere\n");
    fixture
        .forge
        .post_reply(&fixture.id, &fixture.list_threads().await[0], &add_marker("On the line"))
        .await
        .unwrap();
    assert!(list_general_comments(&fixture).is_empty());

    fixture.push_file(FILE, &generate_list_file("nine and a half\nten"));
    let thread = fixture.list_threads().await.remove(0);
    fixture.forge.post_reply(&fixture.id, &thread, &add_marker("Below")).await.unwrap();
    let link = format!("{}#issuecomment-{}\n", fixture.pull.get_url(), thread.id);
    assert_contains(list_general_comments(&fixture)[0]["body"].as_str().unwrap(), &link);
    fixture.pull.comment_on_line("maintainer", FILE, 10, "On the new line");
    assert_eq!(fixture.summarize_threads().await, ["Ten / On the line / Below", "On the new line"]);
    assert!(thread.is_outdated);

    // The replies must still be found, or their questions would be answered again.
    fixture.pull.delete_comment(thread.id.parse().unwrap());
    let conversation = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    assert_contains(&conversation.comments[0].body, "Below");
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_server_that_cannot_resolve_is_asked_once() {
    let fixture = Fixture::open_pull();
    fixture.post_review(&[(anchor_at_line(10), "Ten")]).await;
    let thread = fixture.list_threads().await.remove(0);
    let resolved = Fault::Answer { status: 204, headers: Vec::new(), body: String::new() };
    fixture
        .gitea
        .get_traffic()
        .fail_matching_request(&format!("POST /comments/{}/resolve", thread.id), resolved);
    fixture.forge.resolve_thread(&fixture.id, &thread).await.unwrap();
    assert!(fixture.forge.get_capabilities().can_resolve_threads);

    let error = fixture.forge.resolve_thread(&fixture.id, &thread).await.unwrap_err();
    assert_eq!(
        (error.kind(), fixture.forge.get_capabilities().can_resolve_threads),
        (ErrorKind::Refused, false)
    );
}
