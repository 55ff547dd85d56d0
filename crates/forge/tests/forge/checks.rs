use firstpass_forge::CheckState;
use firstpass_testkit::github::{Protection, Token, Workflow};

use crate::fixture::GitHubFixture;

#[tokio::test]
async fn a_failed_run_is_replaced_only_by_a_later_run_that_was_not_skipped() {
    let fixture = GitHubFixture::new();
    let (forge, pull) =
        (fixture.connect_as(Token::Personal("maintainer")), fixture.read_pull().await);
    fixture.github.require_check(Protection::Ruleset, "build");
    for (conclusion, minutes, state) in [
        (Some("success"), 3..4, CheckState::Passed),
        (Some("success"), 1..4, CheckState::Failed),
        (Some("skipped"), 3..4, CheckState::Failed),
        (None, 3..4, CheckState::Running),
    ] {
        fixture.github.set_check_run(&pull.head, "build", Some("success"));
        fixture.github.add_check_run(&pull.head, "build", conclusion, minutes, Workflow::default());
        fixture.github.add_check_run(
            &pull.head,
            "build",
            Some("failure"),
            1..2,
            Workflow::default(),
        );
        assert_eq!(
            forge.list_required_checks(&pull).await.unwrap()[0].state,
            state,
            "{conclusion:?}"
        );
    }
}
