//! Reading the change from the API when git is unavailable.

use firstpass_change::{Blob, Content, FileStatus};
use firstpass_forge::{ErrorKind, FetchOptions, SourceOrigin, open_pull_source};
use firstpass_testkit::github::{Access, Fault, Scopes, Token};
use serde_json::json;

use crate::code::list_changed_paths;
use crate::fixture::{GitHubFixture, TEST_TIMING, build_token_credentials, connect_client};

fn add_files(fixture: &GitHubFixture, count: usize) {
    (0..count).for_each(|n| fixture.repo.write_file(&format!("many/{n}.py"), format!("x = {n}\n")));
}

#[tokio::test]
async fn the_diff_and_the_file_list_agree_with_git() {
    for (extra_files, lists_files) in [(0, false), (350, true)] {
        let fixture = GitHubFixture::new();
        add_files(&fixture, extra_files);
        fixture.repo.run_git(&["mv", "old.py", "moved.py"]);
        fixture.repo.write_file("logo.png", b"\x89PNG\0\0\x01\xff");
        fixture.repo.write_file("dos.txt", "\u{feff}one\r\n-- two\r\n");
        fixture.push_file("a \"b\" é.py", "no_newline = True");
        fixture.push_to_base("rules.md", "Rules\n");
        let mut from_git = fixture.open_source(&fixture.build_mirror_options()).await.source.change;
        // GitHub's file list states no modes.
        for file in from_git.files.iter_mut().filter(|_| lists_files) {
            (file.metadata.old.mode, file.metadata.new.mode) = (None, None);
        }

        fixture.github.set_git_enabled(false);
        let base_files = vec!["rules.md".into(), "absent.toml".into()];
        let mirrors = Some(fixture.data.path().join("empty"));
        let code = fixture
            .open_source(&FetchOptions {
                mirrors_directory: mirrors,
                base_files,
                ..FetchOptions::default()
            })
            .await;
        assert_eq!((code.origin, &code.source.change), (SourceOrigin::Api, &from_git));
        assert_eq!((code.omitted_paths.len(), code.unlisted_count), (0, 0));
        assert!(code.is_diff_only());
        assert_eq!(*code.base.list_paths().unwrap(), ["rules.md"]);
        let added = code.source.new.read_path("a \"b\" é.py").unwrap();
        assert_eq!(added, Blob::Text("no_newline = True\n".into()));
        assert_eq!(fixture.github.list_requests().iter().any(|it| it.status == 406), lists_files);
    }
}

#[tokio::test]
async fn files_omitted_by_the_api_are_counted() {
    let fixture = GitHubFixture::new();
    add_files(&fixture, 3005);
    fixture.push_file("big.py", "x = 1\n".repeat(4000));
    let code = fixture.open_source(&FetchOptions::default()).await;
    assert_eq!((list_changed_paths(&code).len(), code.unlisted_count), (2999, 7));
    assert_eq!(code.omitted_paths, ["big.py"]);
}

#[tokio::test]
async fn a_file_with_no_patch_is_binary_only_if_all_lines_are_accounted_for() {
    let fixture = GitHubFixture::new();
    let pull = fixture.read_pull().await;
    let entry = |name, changes| json!({"filename": name, "status": "added", "changes": changes});
    for (counted, unread) in [(4, vec!["cart.py"]), (1, vec!["cart.py", "silent"])] {
        let body = json!([entry("cart.py", counted), entry("silent", 0)]).to_string();
        fixture
            .github
            .fail_request(1, Fault::Answer { status: 406, headers: vec![], body: "".into() });
        fixture.github.fail_request(2, Fault::Answer { status: 200, headers: vec![], body });
        let actual = fixture.forge.get_change(&pull).await.unwrap();
        assert_eq!(actual.omitted_paths, unread);
        let kinds: Vec<_> = actual.change.files.iter().map(|it| (it.status, it.content)).collect();
        assert_eq!(kinds, vec![(FileStatus::Added, Content::Binary); 2 - unread.len()]);
    }
}

#[tokio::test]
async fn a_push_between_two_pages_is_noticed() {
    let fixture = GitHubFixture::new();
    add_files(&fixture, 350);
    fixture.push_file("last.py", "x = 1\n");
    let pull = fixture.read_pull().await;
    fixture.repo.create_commit("Move the head");
    let (handle, next) = (fixture.pull.clone(), fixture.pull.upload_commit(&fixture.repo));
    fixture.github.before_matching("files &page=2", move || handle.move_head(&next));
    assert_eq!(fixture.forge.get_change(&pull).await.unwrap_err().kind(), ErrorKind::HeadMoved);
}

#[tokio::test]
async fn a_token_that_cannot_read_code_gets_an_error_and_never_an_empty_diff() {
    let fixture = GitHubFixture::new();
    let scopes = Scopes { contents: Access::None, ..Token::Job.get_default_scopes() };
    let forge = connect_client(
        &fixture.github,
        build_token_credentials(&fixture.github.create_scoped_token(Token::Job, scopes)),
        TEST_TIMING,
    );
    let pull = forge.get_pull(&fixture.id).await.unwrap();
    let opened = open_pull_source(&*forge, &pull, &fixture.build_mirror_options()).await;
    for error in [opened.unwrap_err(), forge.get_change(&pull).await.unwrap_err()] {
        assert!(error.hint().unwrap().contains("`contents: read`"), "{error:?}");
    }
}
