use firstpass_forge::{CommentId, ErrorKind, NewReview, User};
use firstpass_testkit::gitlab::Quirks;
use firstpass_testkit::site::{Fault, Pull, TestForge};

use super::{GitLabFixture, connect_client};
use crate::fixture::{build_anchor, build_token_credentials, render_cart_file};

#[tokio::test]
async fn a_review_notifies_once_and_returns_the_rejected_comments() {
    let fixture = GitLabFixture::new();
    fixture.gitlab.reject_comments_with("Finding 2");
    let anchors = [
        build_anchor(4..=6),
        build_anchor(15..=15),
        build_anchor(5..=5),
        build_anchor(8..=22),
        build_anchor(25..=25),
    ];
    assert_eq!(fixture.post_review(&anchors).await, [1, 2, 3]);
    assert_eq!(fixture.gitlab.get_notification_count(), 1);
    let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
    assert_eq!(
        threads.into_iter().map(|it| it.anchor).collect::<Vec<_>>(),
        [build_anchor(4..=6), build_anchor(25..=25)]
    );
}

#[tokio::test]
async fn a_range_is_posted_when_gitlab_rejects_its_line_numbers() {
    for is_old in [false, true] {
        let fixture = GitLabFixture::new();
        fixture.gitlab.set_quirks(Quirks {
            rejects_range_numbers: true,
            is_old,
            ..Quirks::default()
        });
        assert_eq!(fixture.post_review(&[build_anchor(4..=6)]).await, [0; 0]);
        let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
        assert_eq!(
            threads.into_iter().map(|it| it.anchor).collect::<Vec<_>>(),
            [build_anchor(4..=6)]
        );
    }
}

#[tokio::test]
async fn a_review_goes_on_the_commit_that_was_read() {
    let fixture = GitLabFixture::new();
    let review = fixture.build_review(&[build_anchor(25..=25)]);
    fixture.push_file("cart.py", render_cart_file(&[5]));
    assert_eq!(fixture.forge.post_review(&fixture.id, &review).await, Ok(Vec::new()));
    let thread = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads.remove(0);
    assert_eq!((thread.commit, thread.is_outdated), (review.commit, true));
}

#[tokio::test]
async fn the_drafts_of_an_interrupted_run_are_not_published_twice() {
    let fixture = GitLabFixture::new();
    fixture.gitlab.get_traffic().fail_matching_request("bulk_publish", Fault::Before);
    let failed =
        fixture.forge.post_review(&fixture.id, &fixture.build_review(&[build_anchor(5..=5)])).await;
    assert_eq!(
        (failed.unwrap_err().kind(), fixture.pull.list_drafts().len()),
        (ErrorKind::ResponseLost, 1)
    );
    fixture.post_review(&[build_anchor(5..=5)]).await;
    assert_eq!(fixture.pull.list_threads().len(), 1);
}

#[tokio::test]
async fn a_review_with_resolved_findings_does_not_block_the_merge() {
    let fixture = GitLabFixture::new();
    fixture.post_review(&[build_anchor(5..=5)]).await;
    assert!(!fixture.pull.is_all_resolved());
    let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
    fixture.forge.resolve_thread(&fixture.id, &threads[0]).await.unwrap();
    assert!(fixture.pull.is_all_resolved());
}

#[tokio::test]
async fn a_persons_own_drafts_stay_unpublished() {
    let fixture = GitLabFixture::new();
    fixture.pull.leave_draft("maintainer", "Not sure yet");
    let (forge, review) =
        (fixture.connect_as("maintainer", "api"), fixture.build_review(&[build_anchor(5..=5)]));
    assert_eq!(forge.post_review(&fixture.id, &review).await, Ok(Vec::new()));
    assert_eq!(
        (fixture.pull.list_threads().len(), fixture.pull.list_drafts()),
        (1, vec!["Not sure yet".into()])
    );
}

#[tokio::test]
async fn without_drafts_each_comment_is_posted_alone() {
    let fixture = GitLabFixture::new();
    fixture.gitlab.set_quirks(Quirks { is_old: true, ..Quirks::default() });
    fixture.gitlab.reject_comments_with("Finding 0");
    assert_eq!(fixture.post_review(&[build_anchor(5..=5), build_anchor(25..=25)]).await, [0]);
    assert_eq!(fixture.pull.list_threads().len(), 1);
}

#[tokio::test]
async fn a_collapsed_file_and_a_diff_that_is_still_being_made_get_their_comments() {
    let fixture = GitLabFixture::new();
    fixture.gitlab.set_quirks(Quirks {
        stale_read_count: 2,
        max_diff_lines: Some(3),
        ..Quirks::default()
    });
    assert_eq!(fixture.post_review(&[build_anchor(4..=4)]).await, [0; 0]);
    assert_eq!(fixture.pull.list_threads().len(), 1);
}

#[tokio::test]
async fn no_text_runs_as_a_quick_action() {
    let fixture = GitLabFixture::new();
    let (forge, id) = (&fixture.forge, &fixture.id);
    let text = "/close\nSee a/b and /merge.\n\r/mer\rge\n```\n```\n/APPROVE\n/label ~x";
    let mut review =
        NewReview { body: text.into(), ..fixture.build_review(&[build_anchor(5..=5)]) };
    review.comments[0].body = text.into();
    assert_eq!(forge.post_review(id, &review).await, Ok(Vec::new()));
    let comment = forge.post_comment(id, text).await.unwrap();
    forge.edit_comment(id, comment.id, text).await.unwrap();
    forge
        .post_reply(id, &forge.get_conversation(id).await.unwrap().threads[0], text)
        .await
        .unwrap();
    forge.approve_commit(id, &fixture.pull.get_head(), text).await.unwrap();
    forge.withdraw_approval(id, 0, text).await.unwrap();
    assert_eq!(fixture.gitlab.list_quick_actions(), [""; 0]);
    assert!(comment.body.starts_with("\\/close\nSee a/b and /merge.\n"), "{}", comment.body);

    fixture.pull.post_comment("maintainer", text);
    assert_eq!(fixture.gitlab.list_quick_actions(), ["close", "merge", "approve", "label"]);
}

#[test]
fn a_suggestion_says_how_many_lines_it_replaces() {
    let forge = GitLabFixture::new().forge;
    assert_eq!(
        forge.render_suggestion(&build_anchor(5..=5), "// a").unwrap(),
        "```suggestion\n// a\n```"
    );
    assert_eq!(
        forge.render_suggestion(&build_anchor(4..=6), "a").unwrap(),
        "```suggestion:-2+0\na\n```"
    );
    assert_eq!(forge.render_suggestion(&build_anchor(1..=102), "a"), None);
    assert_eq!(forge.render_suggestion(&build_anchor(5..=5), "a\n/merge"), None);
    let link = forge.build_permalink("a/b/c", "abc", &build_anchor(4..=6));
    assert!(link.ends_with("/gitlab/a/b/c/-/blob/abc/cart.py#L4-6"), "{link}");
}

#[tokio::test]
async fn labels_and_reviewers_keep_the_others() {
    let fixture = GitLabFixture::new();
    let (forge, id) = (&fixture.forge, &fixture.id);
    fixture.pull.add_label("bug");
    forge.add_label(id, "needs work").await.unwrap();
    forge.remove_label(id, "absent").await.unwrap();
    assert_eq!(forge.add_label(id, "a,b").await.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(fixture.pull.list_labels(), ["bug", "needs work"]);

    let before = fixture.read_pull().await;
    let request_reviewers = async |names: &[&str]| {
        let users: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
        forge.request_reviewers(&before, &users, &["acme/retail".into()]).await.unwrap()
    };
    assert_eq!(request_reviewers(&["author", "maintainer", "main"]).await, ["main", "acme/retail"]);
    fixture.gitlab.set_quirks(Quirks { is_free: true, ..Quirks::default() });
    assert_eq!(request_reviewers(&["visitor"]).await, ["visitor", "acme/retail"]);
    fixture.gitlab.set_quirks(Quirks::default());
    request_reviewers(&["visitor"]).await;
    assert_eq!(fixture.read_pull().await.reviewers, ["maintainer", "visitor"]);

    let note = fixture.pull.post_comment("author", "Hello");
    fixture.pull.add_thumbs_down("visitor", note);
    assert_eq!(
        forge.list_thumbs_down_users(id, CommentId::General(note)).await,
        Ok(vec![User::from_login("visitor")])
    );
}

#[tokio::test]
async fn a_token_that_cannot_write_is_told_what_it_lacks() {
    let fixture = GitLabFixture::new();
    let job_token = build_token_credentials(&format!("{}cbt-64_abc", "gl"));
    for (forge, kind, hint) in [
        (fixture.connect_as("maintainer", "read_api"), ErrorKind::Forbidden, "`api`"),
        (fixture.connect_as("visitor", "api"), ErrorKind::Forbidden, "Developer"),
        (
            connect_client(&fixture.gitlab, job_token),
            ErrorKind::Unauthorized,
            "job's own token cannot comment",
        ),
    ] {
        let error = forge.add_label(&fixture.id, "a").await.unwrap_err();
        assert!(error.kind() == kind && error.hint().unwrap().contains(hint), "{error:?}");
    }
}
