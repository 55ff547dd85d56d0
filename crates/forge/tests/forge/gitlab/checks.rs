use firstpass_forge::{CheckState, CommitStatus, ErrorKind, StatusState};
use firstpass_testkit::site::{Check, NewPull, Pull, TestForge};

use super::GitLabFixture;

impl GitLabFixture {
    async fn get_pipeline_state(&self) -> Option<CheckState> {
        let checks = self.forge.list_required_checks(&self.read_pull().await).await.unwrap();
        checks.first().map(|check| check.state)
    }

    async fn list_approved_commits(&self) -> Vec<Option<String>> {
        let reviews = self.forge.get_conversation(&self.id).await.unwrap().reviews;
        reviews.into_iter().map(|review| review.commit).collect()
    }
}

#[tokio::test]
async fn only_a_pipeline_of_the_head_counts() {
    let fixture = GitLabFixture::new();
    assert_eq!(fixture.get_pipeline_state().await, None);
    fixture.gitlab.require_check("build");
    assert_eq!(fixture.get_pipeline_state().await, Some(CheckState::NotStarted));
    fixture.gitlab.report_check(&fixture.pull.get_head(), "build", Check::Passed);
    assert_eq!(fixture.get_pipeline_state().await, Some(CheckState::Passed));
    fixture.push_file("a.py", "x = 1\n");
    assert_eq!(fixture.get_pipeline_state().await, Some(CheckState::NotStarted));
    fixture.gitlab.run_merged_results(&fixture.pull, "success");
    assert_eq!(fixture.get_pipeline_state().await, Some(CheckState::Passed));
    fixture.push_file("a.py", "x = 2\n");
    assert_eq!(fixture.get_pipeline_state().await, Some(CheckState::NotStarted));
}

#[tokio::test]
async fn an_approval_is_bound_to_its_commit() {
    let fixture = GitLabFixture::new();
    let (forge, id, first) = (&fixture.forge, &fixture.id, fixture.pull.get_head());
    forge.approve_commit(id, &first, "Approved.").await.unwrap();
    let second = fixture.push_file("a.py", "x = 1\n");
    assert_eq!(fixture.list_approved_commits().await, [Some(first.clone())]);
    forge.approve_commit(id, &second, "Approved.").await.unwrap();
    assert_eq!(
        (fixture.list_approved_commits().await, fixture.pull.list_approvals()),
        (vec![Some(second.clone())], vec![second])
    );

    for _ in 0..2 {
        forge.withdraw_approval(id, 0, "Withdrawn.").await.unwrap();
    }
    assert_eq!(
        forge.approve_commit(id, &first, "Approved.").await.unwrap_err().kind(),
        ErrorKind::HeadMoved
    );
    assert_eq!(
        (fixture.list_approved_commits().await, fixture.pull.list_comments().len()),
        (vec![], 3)
    );
}

#[tokio::test]
async fn a_refused_approval_is_not_taken_for_a_bad_token() {
    let fixture = GitLabFixture::new();
    let own = fixture
        .connect_as("author", "api")
        .approve_commit(&fixture.id, &fixture.pull.get_head(), "Fine.")
        .await;
    assert_eq!(
        (own.unwrap_err().kind(), fixture.pull.list_comments().len()),
        (ErrorKind::Refused, 0)
    );
    let low = fixture
        .connect_as("visitor", "api")
        .approve_commit(&fixture.id, &fixture.pull.get_head(), "Fine.")
        .await;
    assert!(low.unwrap_err().hint().unwrap().contains("Developer"));
}

#[tokio::test]
async fn each_status_reads_back_also_on_a_forks_commit() {
    use StatusState::{Error, Failure, Pending, Success};
    for is_fork in [false, true] {
        let fixture = GitLabFixture::with_pull(NewPull { is_fork, ..NewPull::default() });
        let pull = fixture.read_pull().await;
        for state in [Pending, Pending, Failure, Error, Success] {
            let status = CommitStatus {
                name: "firstpass".into(),
                state,
                description: "好".repeat(300),
                url: None,
            };
            fixture.forge.set_status(&pull, &status).await.unwrap();
            let read = fixture.forge.get_status(&pull, "firstpass").await.unwrap().unwrap();
            assert_eq!(read.state, state);
        }
    }
}

#[tokio::test]
async fn a_status_is_added_to_the_pipeline_and_never_replaces_it() {
    for is_fork in [false, true] {
        let fixture = GitLabFixture::with_pull(NewPull { is_fork, ..NewPull::default() });
        fixture.gitlab.run_merged_results(&fixture.pull, "failed");
        let (pull, state) = (fixture.read_pull().await, StatusState::Success);
        let status =
            CommitStatus { name: "firstpass".into(), state, description: "LGTM".into(), url: None };
        fixture.forge.set_status(&pull, &status).await.unwrap();
        assert_eq!(fixture.get_pipeline_state().await, Some(CheckState::Failed));
        assert_eq!(fixture.forge.get_status(&pull, "firstpass").await, Ok(Some(status)));
    }
}
