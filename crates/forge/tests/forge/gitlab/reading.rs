use firstpass_change::Blob;
use firstpass_forge::{
    ErrorKind, FetchOptions, ForgeCredentials, Permission, SourceOrigin, User, open_pull_source,
};
use firstpass_testkit::gitlab::{BOT, PROJECT, Quirks};
use firstpass_testkit::site::{NewPull, Pull, TestForge};
use tempfile::TempDir;

use super::{GitLabFixture, connect_client};
use crate::fixture::{build_anchor, render_cart_file};

#[tokio::test]
async fn a_new_merge_request_is_read_once_its_diff_is_there_and_its_code_comes_by_git() {
    let fixture =
        GitLabFixture::with_pull(NewPull { is_fork: true, is_draft: true, ..NewPull::default() });
    fixture.push_file("more.py", "x = 1\n");
    fixture.gitlab.set_quirks(Quirks { stale_read_count: 3, ..Quirks::default() });
    let pull = fixture.read_pull().await;
    assert_eq!((pull.is_fork, pull.is_draft, pull.changed_file_count), (true, true, 2));
    assert_eq!(
        (&pull.url, fixture.forge.build_pull_url(&pull.id)),
        (&fixture.pull.get_url(), fixture.pull.get_url())
    );

    let data = TempDir::new().unwrap();
    let places =
        FetchOptions { mirrors_directory: Some(data.path().into()), ..FetchOptions::default() };
    let code = open_pull_source(&*fixture.forge, &pull, &places).await.unwrap();
    assert_eq!((code.origin, code.source.change.files.len()), (SourceOrigin::Mirror, 2));
    assert_eq!(code.history.messages, ["Change the cart\n\nFor a reason.", "Change more"]);

    fixture.gitlab.set_quirks(Quirks { stale_read_count: 100, ..Quirks::default() });
    assert_eq!(
        fixture.forge.get_pull(&fixture.id).await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
}

#[tokio::test]
async fn what_gitlab_collapses_or_cuts_off_is_fetched_another_way_or_named() {
    let fixture = GitLabFixture::new();
    fixture.repo.write_file("a.bin", b"\0\x01");
    fixture.push_file("z.py", "x = 1\n");
    let pull = fixture.read_pull().await;
    let limited = Quirks { max_diff_lines: Some(3), max_diff_files: Some(2), ..Quirks::default() };
    for (quirks, read, unread, unlisted) in [
        (Quirks::default(), 3, vec![], 0),
        (limited, 3, vec![], 0),
        (Quirks { is_old: true, ..limited }, 1, vec!["cart.py".to_owned()], 1),
    ] {
        fixture.gitlab.set_quirks(quirks);
        let actual = fixture.forge.get_change(&pull).await.unwrap();
        assert_eq!(
            (actual.change.files.len(), actual.omitted_paths, actual.unlisted_count),
            (read, unread, unlisted)
        );
    }
    // `raw_diffs` serves only the newest head.
    fixture.gitlab.set_quirks(limited);
    fixture.push_file("cart.py", render_cart_file(&[6]));
    assert_eq!(fixture.forge.get_change(&pull).await.unwrap().omitted_paths, ["cart.py"]);
}

#[tokio::test]
async fn files_are_read_at_a_commit() {
    let fixture = GitLabFixture::new();
    let head = fixture.push_file("a b/c#d.py", "x = 1\n");
    let read = |commit, path| fixture.forge.read_file(PROJECT, commit, path);
    assert_eq!(read(&head, "a b/c#d.py").await, Ok(Blob::Text("x = 1\n".into())));
    assert_eq!(read(&head, "absent.py").await, Ok(Blob::Missing));
    assert_eq!(read("absent", "cart.py").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_push_moves_some_threads_and_outdates_others_but_each_keeps_its_commit() {
    let fixture = GitLabFixture::new();
    let first = fixture.pull.get_head();
    fixture.post_review(&[build_anchor(5..=5), build_anchor(24..=25)]).await;
    fixture.push_file("cart.py", format!("import os\n{}", render_cart_file(&[25])));
    fixture.pull.resolve_thread("maintainer", fixture.pull.list_threads()[1].id());
    let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
    let places: Vec<_> = threads.iter().map(|it| (it.anchor.clone(), it.is_outdated)).collect();
    assert_eq!(places, [(build_anchor(5..=5), true), (build_anchor(25..=26), false)]);
    assert!(threads.iter().all(|thread| thread.commit == first));
    assert_eq!(threads[1].resolved_by, Some(User::from_login("maintainer")));
}

#[tokio::test]
async fn a_thread_that_only_a_push_resolved_counts_as_open() {
    let fixture = GitLabFixture::new();
    fixture.gitlab.set_quirks(Quirks { resolves_outdated: true, ..Quirks::default() });
    fixture.post_review(&[build_anchor(5..=5), build_anchor(25..=25)]).await;
    let [first, second] = [0, 1].map(|index| fixture.pull.list_threads()[index].id());
    fixture.pull.resolve_thread("author", first);
    fixture.push_file("cart.py", render_cart_file(&[15]));
    assert!(fixture.pull.is_all_resolved());
    let resolvers = async || {
        let threads = fixture.forge.get_conversation(&fixture.id).await.unwrap().threads;
        threads.into_iter().map(|it| it.resolved_by).collect::<Vec<_>>()
    };
    let author = Some(User::from_login("author"));
    assert_eq!(resolvers().await, [author.clone(), None]);

    fixture.pull.unresolve_thread("author", second);
    fixture.pull.resolve_thread("author", second);
    assert_eq!(resolvers().await, [author.clone(), author]);
}

#[tokio::test]
async fn every_page_of_notes_is_read_but_not_gitlabs_own_or_internal_ones() {
    let fixture = GitLabFixture::new();
    (0..130).for_each(|number| _ = fixture.pull.post_comment("author", &format!("Note {number}")));
    fixture.push_file("a.py", "x = 1\n");
    fixture.pull.comment_internally("maintainer", "@firstpass ask Is this exploitable?");
    let comments = fixture.forge.get_conversation(&fixture.id).await.unwrap().comments;
    assert_eq!((comments.len(), comments[129].body.as_str()), (130, "Note 129"));
    let time = &comments[0].created_at;
    assert!(time.starts_with("2026-01-01T16:00:") && time.ends_with(".250Z"), "{time}");
}

#[tokio::test]
async fn linked_issues_are_numbered_apart_and_never_confidential() {
    let fixture = GitLabFixture::with_pull(NewPull {
        body: "Closes #1, fixes #2, fixes #9",
        ..NewPull::default()
    });
    fixture.gitlab.open_issue("Wanted", "A cart.");
    fixture.gitlab.open_issue("Secret hole", "Do not tell.");
    let issues = fixture.forge.list_linked_issues(&fixture.read_pull().await).await.unwrap();
    assert_eq!(issues.into_iter().map(|issue| issue.title).collect::<Vec<_>>(), ["Wanted"]);
}

#[tokio::test]
async fn gitlabs_own_ways_to_close_issues_are_understood() {
    let fixture = GitLabFixture::new();
    let [a, b, c, d] =
        ["A", "B", "C", "D"].map(|title| fixture.gitlab.open_issue(title, "Wanted."));
    let item = format!("{}/{PROJECT}/-/work_items/{d}", fixture.gitlab.get_url());
    let mut pull = fixture.read_pull().await;
    pull.body = format!("Implements issues #{a} and #{b}. #{c} is next. Closing {item}");
    let issues = fixture.forge.list_linked_issues(&pull).await.unwrap();
    assert_eq!(issues.into_iter().map(|issue| issue.title).collect::<Vec<_>>(), ["A", "B", "D"]);
}

#[tokio::test]
async fn roles_match_exact_names_and_a_credential_check_lists_missing_permissions() {
    let fixture = GitLabFixture::new();
    for (name, expected) in [
        ("Maintainer", Permission::Write),
        ("visitor", Permission::Read),
        ("main", Permission::None),
    ] {
        assert_eq!(
            fixture.forge.get_permission(PROJECT, &User::from_login(name)).await,
            Ok(expected)
        );
    }
    let actual = fixture.forge.check_credentials(Some(PROJECT)).await.unwrap();
    assert_eq!(
        (actual.current_user, actual.missing),
        (Some(User { name: BOT.into(), is_bot: true }), vec![])
    );
    let actual =
        fixture.connect_as("visitor", "read_api").check_credentials(Some(PROJECT)).await.unwrap();
    let missing: Vec<_> = actual.missing.iter().map(|need| need.permission).collect();
    assert_eq!(missing, ["api", "the role Developer"]);
    assert!(fixture.gitlab.get_traffic().list_writes().is_empty());
}

#[tokio::test]
async fn a_public_project_is_read_without_a_token() {
    let fixture = GitLabFixture::new();
    let forge = connect_client(&fixture.gitlab, ForgeCredentials::None);
    assert!(
        forge.get_pull(&fixture.id).await.unwrap_err().hint().unwrap().contains("GITLAB_TOKEN")
    );
    fixture.gitlab.set_quirks(Quirks { is_public: true, ..Quirks::default() });
    assert_eq!(forge.get_pull(&fixture.id).await.unwrap().head, fixture.pull.get_head());
    assert!(forge.get_conversation(&fixture.id).await.is_ok());
}

#[tokio::test]
async fn a_poller_sees_our_projects_and_their_open_merge_requests() {
    let fixture = GitLabFixture::new();
    fixture.gitlab.open_merge_request(&fixture.repo, NewPull::default()).close();
    assert_eq!(fixture.forge.list_repositories().await.unwrap(), [PROJECT]);
    let list = async || fixture.forge.list_open_pulls(PROJECT, None).await.unwrap().unwrap().pulls;
    let before = list().await;
    fixture.pull.post_comment("author", "Hello");
    assert_eq!((before.len(), &before[0].head), (1, &fixture.pull.get_head()));
    assert!(list().await[0].updated_at > before[0].updated_at);
}
