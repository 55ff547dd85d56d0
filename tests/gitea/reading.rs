//! Pull requests, their history and their code.

use firstpass_change::Blob;
use firstpass_forge::{ErrorKind, FetchOptions, PullState, SourceOrigin, open_pull_source};
use firstpass_testkit::gitea::RepoOptions;
use firstpass_testkit::http::Request;
use firstpass_testkit::site::{Check, Fault, NewPull, TRUNK, TestForge};
use serde_json::{Value, json};

use crate::fixture::{FILE, Fixture, anchor_at_line, create_client, generate_list_file};

fn advance_base(fixture: &Fixture, name: &str) -> String {
    fixture.repo.run_git(&["checkout", "--quiet", TRUNK]);
    fixture.repo.write_file(name, "New\n");
    let tip = fixture.repo.create_commit("Move the base on");
    fixture.gitea.push_branch(&fixture.repo, TRUNK);
    fixture.repo.run_git(&["checkout", "--quiet", "work"]);
    tip
}

/// The next read of the pull request returns the real response, modified by `change`.
fn override_pull_response(fixture: &Fixture, change: impl FnOnce(&mut Value)) {
    let mut pull = fixture.gitea.call_api("author", "GET", "pulls/1", Value::Null);
    change(&mut pull);
    let answer = Fault::Answer { status: 200, headers: Vec::new(), body: pull.to_string() };
    fixture.gitea.get_traffic().fail_matching_request("GET /pulls/1", answer);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn a_forks_draft_is_read_below_a_sub_path_with_git_and_without() {
    let new = NewPull { author: "visitor", is_fork: true, is_draft: true, ..NewPull::default() };
    let fixture =
        Fixture::open_pull_with(RepoOptions { sub_path: "/code", ..RepoOptions::default() }, new);
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    assert!(pull.is_draft && pull.is_fork && pull.author.name == "visitor");
    assert_eq!(fixture.forge.build_pull_url(&fixture.id), fixture.pull.get_url());

    for (has_git, origin) in [(true, SourceOrigin::Mirror), (false, SourceOrigin::Api)] {
        fixture.gitea.set_git_enabled(has_git);
        let directory = tempfile::tempdir().unwrap();
        let base_files = vec![FILE.to_owned(), "absent/a b.md".to_owned()];
        let locations = FetchOptions {
            mirrors_directory: Some(directory.path().into()),
            base_files,
            ..FetchOptions::default()
        };
        let code = open_pull_source(&*fixture.forge, &pull, &locations).await.unwrap();
        assert_eq!((code.origin, code.source.change.files[0].count_changed_lines()), (origin, 2));
        assert_eq!(code.base.read_path(FILE).unwrap(), Blob::Text(generate_list_file("10")));
        assert_eq!(code.history.messages, ["Spell it out"]);
    }
    let unknown = fixture.forge.read_file(&fixture.id.repository, &"1".repeat(40), FILE).await;
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::NotFound);
    fixture.pull.set_draft(false);
    assert!(!fixture.forge.get_pull(&fixture.id).await.unwrap().is_draft);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn the_merge_base_comes_from_git_when_giteas_is_stale() {
    let fixture = Fixture::open_pull();
    let start = fixture.repo.run_git(&["rev-parse", TRUNK]);
    for (name, how) in [("a", "merge"), ("b", "merge"), ("c", "rebase")] {
        let merge_base = advance_base(&fixture, name);
        fixture.repo.run_git(&[how, "--quiet", TRUNK]);
        fixture.pull.push_head(&fixture.repo);
        let tip = advance_base(&fixture, &name.repeat(2));
        override_pull_response(&fixture, |pull| pull["merge_base"] = start.clone().into());
        let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
        let history = fixture.forge.get_history(&pull).await.unwrap();
        assert_eq!((history.merge_base, history.base_tip), (merge_base, tip), "{how}");
    }
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    override_pull_response(&fixture, |pull| pull["merge_base"] = start.clone().into());
    assert_eq!(fixture.forge.get_change(&pull).await.unwrap_err().kind(), ErrorKind::Unavailable);

    let open = fixture.forge.get_history(&pull).await.unwrap();
    fixture.pull.merge();
    let merged = fixture.forge.get_pull(&fixture.id).await.unwrap();
    assert_eq!(merged.state, PullState::Merged);
    assert_eq!(fixture.forge.get_history(&merged).await.unwrap().merge_base, open.merge_base);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn lists_of_more_than_a_page_are_read_to_their_end() {
    let fixture = Fixture::open_pull();
    fixture.gitea.call_api(
        "maintainer",
        "POST",
        "pulls/1/reviews",
        json!({"body": "A hidden draft"}),
    );
    (0..51).for_each(|it| _ = fixture.repo.create_commit(&format!("Step {it}")));
    let head = fixture.pull.push_head(&fixture.repo);
    for it in 0..51 {
        fixture.pull.post_review("stranger", &format!("Review {it}"));
        fixture.pull.post_comment("stranger", &format!("Comment {it}"));
        fixture.gitea.report_check(&head, &format!("check {it}"), Check::Passed);
    }
    let conversation = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    assert_eq!((conversation.reviews.len(), conversation.comments.len()), (51, 51));
    let pull = fixture.forge.get_pull(&fixture.id).await.unwrap();
    let history = fixture.forge.get_history(&pull).await.unwrap();
    assert_eq!((history.messages.len(), history.merge_base), (52, pull.base.clone()));
    fixture.gitea.require_check("check *");
    assert_eq!(fixture.forge.list_required_checks(&pull).await.unwrap().len(), 51);
}

#[tokio::test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
async fn links_lead_to_the_lines_at_the_address_that_people_use() {
    let fixture = Fixture::open_pull_with(
        RepoOptions { is_private: false, ..RepoOptions::default() },
        NewPull::default(),
    );
    let (repository, head) = (&fixture.id.repository, fixture.pull.get_head());
    let anonymous = create_client(fixture.gitea.get_url(), None);
    assert!(anonymous.get_conversation(&fixture.id).await.is_ok());
    let link = anonymous.build_permalink(repository, &head, &anchor_at_line(10));
    let path = link.strip_prefix(&fixture.gitea.get_url()).unwrap().strip_suffix("#L10").unwrap();
    let page =
        Request::new("GET", path).send_to_address(anonymous.host().parse().unwrap()).unwrap();
    assert!(page.status == 200 && page.body.contains("id=\"L10\""));

    let public = format!("https://git.example.invalid/code/{repository}");
    override_pull_response(&fixture, |pull| pull["html_url"] = format!("{public}/pulls/1").into());
    fixture.forge.get_pull(&fixture.id).await.unwrap();
    let link = fixture.forge.build_permalink(repository, &head, &anchor_at_line(10));
    assert_eq!(link, format!("{public}/src/commit/{head}/{FILE}#L10"));
    assert!(
        fixture
            .forge
            .get_git_access(repository)
            .await
            .unwrap()
            .url
            .starts_with(&fixture.gitea.get_url())
    );
}
