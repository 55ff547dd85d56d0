//! Posting to Gitea, which returns 200 for many writes that it then drops or hides.

use firstpass_forge::{Anchor, ErrorKind, NewReview};
use firstpass_testkit::site::{CommentLocation, TestForge};
use firstpass_types::Side;
use serde_json::{Value, json};

use crate::fixture::{FILE, Fixture, add_marker, anchor_at_line};

/// Creates an unpublished review, as an interrupted request would leave.
fn create_pending_review(fixture: &Fixture, person: &str, body: &str) {
    let comment = json!({"path": FILE, "new_position": 10, "body": body});
    let fields = json!({"body": "Unfinished", "comments": [comment]});
    assert_eq!(
        fixture.gitea.call_api(person, "POST", "pulls/1/reviews", fields)["state"],
        "PENDING"
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn only_lines_that_the_diff_shows_get_a_comment() {
    let fixture = Fixture::open_pull();
    let review = fixture.build_review(&[
        (anchor_at_line(25), "Outside the diff"),
        (Anchor { start_line: 8, ..anchor_at_line(10) }, "A range"),
        (anchor_at_line(99), "Past the end"),
        (Anchor { side: Side::Old, ..anchor_at_line(10) }, "Removed"),
        (Anchor { path: "other.txt".into(), ..anchor_at_line(10) }, "Another file"),
        (anchor_at_line(13), "Unchanged"),
        (anchor_at_line(0), "No line"),
    ]);
    let refusals = fixture.forge.post_review(&fixture.id, &review).await.unwrap();
    assert_eq!(refusals.iter().map(|it| it.index).collect::<Vec<_>>(), [0, 2, 4, 6]);
    let locations: Vec<CommentLocation> =
        fixture.pull.list_threads().into_iter().map(|it| it.location).collect();
    let removed = CommentLocation { is_old_side: true, ..CommentLocation::new(FILE, 10..=10) };
    assert_eq!(
        locations,
        [CommentLocation::new(FILE, 10..=10), removed, CommentLocation::new(FILE, 13..=13)]
    );
    assert_eq!(fixture.list_threads().await[1].anchor, review.comments[3].anchor);

    let unrecoverable = fixture.build_review(&[(anchor_at_line(25), "Outside the diff")]);
    assert_eq!(fixture.forge.post_review(&fixture.id, &unrecoverable).await.unwrap().len(), 1);
    assert_eq!(fixture.pull.list_reviews().len(), 1);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_stale_pending_review_is_not_published_and_blocks_no_post() {
    let fixture = Fixture::open_pull();
    let lost = NewReview {
        commit: "1".repeat(40),
        ..fixture.build_review(&[(anchor_at_line(10), "Lost")])
    };
    let error = fixture.forge.post_review(&fixture.id, &lost).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResponseLost);
    fixture.post_review(&[(anchor_at_line(10), "First")]).await;

    create_pending_review(&fixture, &fixture.gitea.get_bot_login(), &add_marker("Half posted"));
    assert_eq!(fixture.summarize_threads().await, ["First"]);
    fixture.post_review(&[(anchor_at_line(11), "Second")]).await;
    create_pending_review(&fixture, &fixture.gitea.get_bot_login(), &add_marker("Half posted"));
    fixture.forge.approve_commit(&fixture.id, &fixture.pull.get_head(), "Approved").await.unwrap();
    assert_eq!(fixture.summarize_threads().await, ["First", "Second"]);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_persons_draft_is_neither_published_nor_deleted() {
    let fixture = Fixture::open_pull();
    create_pending_review(&fixture, "maintainer", "Not sure yet");
    fixture.post_review(&[(anchor_at_line(10), "First")]).await;

    // The token belongs to a user who has a pending review.
    create_pending_review(&fixture, &fixture.gitea.get_bot_login(), "Not sure either");
    let review = fixture.build_review(&[(anchor_at_line(11), "Second")]);
    let error = fixture.forge.post_review(&fixture.id, &review).await.unwrap_err();
    assert_eq!((error.kind(), error.hint()), (ErrorKind::Refused, Some("submit or discard it")));
    fixture
        .forge
        .post_reply(&fixture.id, &fixture.list_threads().await[0], &add_marker("An answer"))
        .await
        .unwrap();
    assert_eq!(fixture.summarize_threads().await, ["First / An answer"]);
    let all = fixture.gitea.call_api("operator", "GET", "pulls/1/reviews", Value::Null);
    assert_eq!(all.as_array().unwrap().iter().filter(|it| it["state"] == "PENDING").count(), 2);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_label_is_made_once_if_it_is_unknown_and_the_others_stay() {
    let fixture = Fixture::open_pull();
    fixture.pull.add_label("Needs Work");
    fixture.pull.add_label("kind/bug");
    fixture.forge.remove_label(&fixture.id, "needs work").await.unwrap();
    fixture.forge.remove_label(&fixture.id, "absent").await.unwrap();
    assert_eq!(fixture.pull.list_labels(), ["kind/bug"]);
    for label in ["needs work", "stop 🛑", "stop 🛑", "404"] {
        fixture.forge.add_label(&fixture.id, label).await.unwrap();
    }
    let mut labels = fixture.forge.get_pull(&fixture.id).await.unwrap().labels;
    labels.sort();
    assert_eq!(labels, ["404", "Needs Work", "kind/bug", "stop 🛑"]);
    assert_eq!(
        fixture.gitea.call_api("author", "GET", "labels", Value::Null).as_array().unwrap().len(),
        4
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn long_text_in_any_script_arrives_intact() {
    let fixture = Fixture::open_pull();
    for offset in 0..4 {
        let text = "x".repeat(offset) + &"中🔴·\n\"".repeat(1500);
        assert!(
            fixture.forge.post_comment(&fixture.id, &text).await.unwrap().body == text,
            "{offset}"
        );
    }
}
