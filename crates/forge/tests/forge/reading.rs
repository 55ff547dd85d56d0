use firstpass_change::Blob;
use firstpass_forge::{
    Anchor, CommentId, ErrorKind, ForgeCredentials, Permission, PullId, PullState, ReviewState,
    User,
};
use firstpass_testkit::github::{
    Access, CommentLocation, Fault, NewPull, REPOSITORY, Scopes, Token,
};
use firstpass_types::Side;

use crate::fixture::{
    GitHubFixture, TEST_TIMING, build_anchor, build_token_credentials, connect_client,
    render_cart_file,
};

#[tokio::test]
async fn a_pull_request_is_read_afresh() {
    let fixture = GitHubFixture::with_pull(NewPull {
        body: "Why\r\nand how",
        is_draft: true,
        is_fork: true,
        author: "outsider",
        ..NewPull::default()
    });
    fixture.pull.add_label("needs work");
    let pull = fixture.read_pull().await;
    assert_eq!((pull.title.as_str(), pull.body.as_str()), ("Change the shop", "Why\nand how"));
    assert_eq!(
        (pull.author, pull.labels),
        (User::from_login("outsider"), vec!["needs work".into()])
    );
    assert_eq!((pull.is_draft, pull.is_fork, pull.state), (true, true, PullState::Open));
    assert_eq!((pull.url, pull.base_branch.as_str()), (fixture.pull.get_url(), "trunk"));

    let head = fixture.push_file("new.py", "x = 1\n");
    fixture.pull.close();
    let pull = fixture.read_pull().await;
    assert_eq!((pull.head, pull.changed_file_count, pull.state), (head, 2, PullState::Closed));
    fixture.pull.merge();
    assert_eq!(fixture.read_pull().await.state, PullState::Merged);
    assert!(!GitHubFixture::new().read_pull().await.is_fork);
}

#[tokio::test]
async fn a_deleted_account_and_fork_are_no_error() {
    let fixture = GitHubFixture::new();
    let mut pull = fixture.github.get_last_event().payload["pull_request"].take();
    pull["user"].take();
    pull["head"]["repo"].take();
    let answer = Fault::Answer { status: 200, headers: vec![], body: pull.to_string() };
    fixture.github.fail_request(1, answer);
    let pull = fixture.read_pull().await;
    assert_eq!((pull.author.name.as_str(), pull.is_fork, pull.body.as_str()), ("ghost", true, ""));
}

#[tokio::test]
async fn threads_have_their_replies_and_state() {
    let fixture = GitHubFixture::new();
    let general = fixture.pull.post_comment("linter[bot]", "Lint is\r\nfine.");
    let first = fixture.pull.comment_at_location(
        "maintainer",
        CommentLocation::new("cart.py", 4..=5),
        "Why?",
    );
    let removed = CommentLocation { is_old_side: true, ..CommentLocation::new("cart.py", 25..=25) };
    fixture.pull.comment_at_location("outsider", removed, "Was this needed?");
    let reply = fixture.pull.post_reply("author", first, "Because.");
    fixture.pull.edit_comment("author", reply, "Because of tax.");
    fixture.pull.resolve_thread("maintainer", first);
    fixture.pull.post_review("maintainer", "Nearly there.");

    let conversation = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    let comment = &conversation.comments[0];
    assert_eq!(
        (comment.id, comment.body.as_str()),
        (CommentId::General(general), "Lint is\nfine.")
    );
    assert!(comment.author.is_bot);
    let [resolved, open] = &conversation.threads[..] else { panic!("{conversation:#?}") };
    assert_eq!(
        (&resolved.anchor, resolved.first.id),
        (&build_anchor(4..=5), CommentId::Inline(first))
    );
    assert_eq!(resolved.resolved_by, Some(User::from_login("maintainer")));
    assert_eq!(resolved.replies[0].body, "Because of tax.");
    assert_eq!(
        (&open.anchor, &open.resolved_by),
        (&Anchor { side: Side::Old, ..build_anchor(25..=25) }, &None)
    );
    let review = conversation.reviews.last().unwrap();
    assert_eq!((review.body.as_str(), review.state), ("Nearly there.", ReviewState::Commented));

    fixture.pull.edit_comment("maintainer", general, "Edited.");
    fixture.pull.unresolve_thread("maintainer", first);
    let conversation = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    assert!(
        conversation.comments[0].body == "Edited." && conversation.threads[0].resolved_by.is_none()
    );
}

#[tokio::test]
async fn a_push_moves_some_threads_and_outdates_others() {
    let fixture = GitHubFixture::new();
    let first_head = fixture.pull.get_head();
    fixture.pull.comment_at_location(
        "maintainer",
        CommentLocation::new("cart.py", 4..=5),
        "Rewritten later",
    );
    fixture.pull.comment_on_line("maintainer", "cart.py", 25, "Only moved");
    fixture.push_file(
        "cart.py",
        render_cart_file(&[5, 25]).replace("changed_5 = 5\n", "a = 1\nb = 2\nc = 3\n"),
    );

    let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
    let seen: Vec<_> =
        threads.into_iter().map(|it| (it.anchor, it.is_outdated, it.commit)).collect();
    assert_eq!(
        seen,
        [
            (build_anchor(4..=5), true, first_head.clone()),
            (build_anchor(27..=27), false, first_head)
        ]
    );
}

#[tokio::test]
async fn every_list_is_read_past_its_first_page() {
    let fixture = GitHubFixture::new();
    let mut last = 0;
    for _ in 0..101 {
        fixture.pull.post_comment("author", "Ping");
        last = fixture.pull.comment_on_line("maintainer", "cart.py", 5, "Here");
    }
    for _ in 0..101 {
        fixture.pull.post_reply("author", last, "And");
    }
    fixture.pull.resolve_thread("author", last);
    let conversation = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    assert_eq!(
        (conversation.comments.len(), conversation.threads.len(), conversation.reviews.len()),
        (101, 101, 202)
    );
    assert_eq!(conversation.threads[100].replies.len(), 101);
    assert!(conversation.threads[100].resolved_by.is_some());
}

#[tokio::test]
async fn an_unsubmitted_review_is_not_part_of_the_conversation() {
    let fixture = GitHubFixture::new();
    fixture.pull.leave_pending_review(
        "maintainer",
        CommentLocation::new("cart.py", 5..=5),
        "A private note",
    );
    let forge = fixture.connect_as(Token::Personal("maintainer"));
    assert_eq!(forge.get_conversation(&fixture.id).await.unwrap(), Default::default());
}

#[tokio::test]
async fn a_public_repository_is_read_without_a_token() {
    let fixture = GitHubFixture::new();
    fixture.pull.comment_on_line("maintainer", "cart.py", 5, "Why?");
    let forge = connect_client(&fixture.github, ForgeCredentials::None, TEST_TIMING);
    let error = forge.get_pull(&fixture.id).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.hint().unwrap().contains("GITHUB_TOKEN"));

    fixture.github.make_public();
    assert_eq!(forge.get_current_user(REPOSITORY).await.unwrap(), None);
    assert_eq!(
        forge.get_conversation(&fixture.id).await.unwrap().threads[0].anchor,
        build_anchor(5..=5)
    );
    assert_eq!(
        forge.post_comment(&fixture.id, "Hi").await.unwrap_err().kind(),
        ErrorKind::Unauthorized
    );
}

#[tokio::test]
async fn permissions_belong_to_people() {
    let fixture = GitHubFixture::new();
    fixture.github.set_access("owner", Access::Admin);
    fixture.github.set_access("banned", Access::None);
    for (login, expected) in [
        ("owner", Permission::Admin),
        ("maintainer", Permission::Write),
        ("outsider", Permission::Read),
        ("banned", Permission::None),
        ("ghost", Permission::None),
        ("maintainer[bot]", Permission::None),
    ] {
        let actual = fixture.forge.get_permission(REPOSITORY, &User::from_login(login)).await;
        assert_eq!(actual.unwrap(), expected, "{login}");
    }
}

#[tokio::test]
async fn linked_issues_are_those_of_this_repository_that_it_closes() {
    let fixture = GitHubFixture::new();
    let numbers = ["A", "B", "C", "D", "E"].map(|title| fixture.github.open_issue(title, "Broken"));
    let [a, b, c, d, e] = numbers;
    let site = fixture.github.get_web_url();
    fixture.pull.set_description(&format!(
        "See #{a}. Fixes other/secret#{a}, prefixes #{a}, fixes #{a}abc.\n**Closes:** #{b}, fixes #{b}\n\
         (resolves ACME/shop#{c}) 修正 fixed {site}/acme/shop/issues/{d}. Fixes #{e}"
    ));
    let pull = fixture.read_pull().await;
    let issues = fixture.forge.list_linked_issues(&pull).await.unwrap();
    assert_eq!(issues.iter().map(|it| it.title.as_str()).collect::<Vec<_>>(), ["B", "C", "D"]);

    let scopes = Scopes { issues: Access::None, ..Token::Job.get_default_scopes() };
    let forge = connect_client(
        &fixture.github,
        build_token_credentials(&fixture.github.create_scoped_token(Token::Job, scopes)),
        TEST_TIMING,
    );
    assert_eq!(forge.list_linked_issues(&pull).await.unwrap(), []);
}

#[tokio::test]
async fn an_issue_that_was_moved_to_another_repository_is_not_followed() {
    let fixture = GitHubFixture::new();
    let number = fixture.github.open_issue("A hole", "Do not tell.");
    fixture.pull.set_description(&format!("Fixes #{number}"));
    let pull = fixture.read_pull().await;
    assert_eq!(fixture.forge.list_linked_issues(&pull).await.unwrap().len(), 1);
    fixture.github.transfer_issue(number, "acme/vault");
    assert_eq!(fixture.forge.list_linked_issues(&pull).await.unwrap(), []);
}

#[tokio::test]
async fn files_are_read_at_a_commit() {
    let fixture = GitHubFixture::new();
    let utf16: Vec<u8> = "\u{feff}a = 1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fixture.repo.write_file("dir/a b#?%é.json", "[1]\n");
    fixture.repo.write_file("wide.toml", utf16);
    fixture.repo.write_file("huge.txt", "x".repeat((2 << 20) + 1));
    let head = fixture.push_file("logo.png", b"\x89PNG\0\0\x01\xff");
    for (path, expected) in [
        ("dir/a b#?%é.json", Blob::Text("[1]\n".into())),
        ("wide.toml", Blob::Text("a = 1\n".into())),
        ("huge.txt", Blob::TooLarge),
        ("logo.png", Blob::Binary),
        ("dir", Blob::Missing),
        ("absent", Blob::Missing),
        ("dir/../cart.py", Blob::Missing),
    ] {
        assert_eq!(
            fixture.forge.read_file(REPOSITORY, &head, path).await.unwrap(),
            expected,
            "{path}"
        );
    }
    let unknown = fixture.forge.read_file(REPOSITORY, &"1".repeat(40), "cart.py").await;
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn what_is_not_found_names_the_likely_scope() {
    let fixture = GitHubFixture::new();
    let error = fixture.forge.get_pull(&PullId::new(REPOSITORY, 9)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.hint().unwrap().contains("`pull-requests: read`"), "{error:?}");

    fixture.github.clear_requests();
    for name in ["acme", "acme/..", "acme/shop/issues", "acme/shop?x"] {
        let error = fixture.forge.get_pull(&PullId::new(name, 1)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{name}");
    }
    assert!(fixture.github.list_requests().is_empty());
}
