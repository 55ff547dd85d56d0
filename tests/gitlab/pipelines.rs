//! `firstpass ci` in each kind of pipeline.

use firstpass_testkit::gitlab::BOT;
use firstpass_testkit::sandbox::ProcessOutput;
use firstpass_testkit::shop::DIVISION;
use firstpass_testkit::site::{NewPull, Pull, TestForge};
use firstpass_testkit::{assert_contains, assert_not_contains};
use serde_json::{Value, json};

use crate::{BINARY, Fixture, read_code_quality_report};

impl Fixture {
    fn new() -> Self {
        Self::open_merge_request(BINARY, NewPull::default())
    }

    fn run_ci(&self, pipeline: Vec<(String, String)>, variables: &[(&str, &str)]) -> ProcessOutput {
        let mut command = self.runner.build_command(self.runner.home(), &["ci"]);
        command.envs(pipeline).envs(variables.iter().copied()).output().unwrap().into()
    }

    fn run_review(&self) -> ProcessOutput {
        self.run_ci(self.pull.list_pipeline_variables(), &[("GITLAB_TOKEN", &self.create_token())])
    }

    fn read_report(&self) -> Option<Vec<Value>> {
        read_code_quality_report(self.runner.home())
    }
}

#[test]
fn a_merge_requests_pipeline_posts_and_a_rerun_still_reports_what_is_open() {
    let fixture = Fixture::new();
    for has_writes in [true, false] {
        fixture.gitlab.get_traffic().clear_requests();
        let outcome = fixture.run_review();
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        assert_contains(&outcome.stdout, DIVISION.title);
        assert_not_contains(&outcome.stdout, "::stop-commands");
        assert_eq!(fixture.gitlab.get_traffic().list_writes().is_empty(), !has_writes);
        let report = fixture.read_report().unwrap();
        assert_eq!((report.len(), &report[0]["location"]["path"]), (2, &json!("cart.py")));
    }
    assert_contains(&fixture.pull.list_threads()[0].comments[0].body, "```suggestion\n");
    // One for the review, and one for the summary.
    assert_eq!(
        (fixture.pull.list_threads().len(), fixture.gitlab.get_notification_count()),
        (2, 2)
    );
}

#[test]
fn a_failed_review_is_no_empty_report() {
    let fixture = Fixture::new();
    fixture.script.lock().unwrap().fails_on = Some("reviewer");
    assert_eq!(fixture.run_review().code, 3);
    assert_contains(&fixture.read_report().unwrap()[0].to_string(), "incomplete");
}

#[test]
fn a_models_text_runs_no_quick_action() {
    let fixture = Fixture::new();
    let text = "Bad.\n/merge\n\r/approve\n```\n/close\n```\n/close";
    fixture.script.lock().unwrap().finding_overrides =
        json!({"title": "/close", "explanation": text, "fix": text});
    assert_eq!(fixture.run_review().code, 0);
    assert_eq!(
        (fixture.pull.list_threads().len(), fixture.gitlab.list_quick_actions()),
        (2, vec![])
    );
}

#[test]
fn the_job_token_is_rejected_before_any_model_call() {
    let fixture = Fixture::new();
    let job_token = fixture
        .pull
        .list_pipeline_variables()
        .into_iter()
        .find(|it| it.0 == "CI_JOB_TOKEN")
        .unwrap()
        .1;
    for token in ["", &job_token] {
        let outcome =
            fixture.run_ci(fixture.pull.list_pipeline_variables(), &[("GITLAB_TOKEN", token)]);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.stderr, "CI_JOB_TOKEN, cannot comment");
    }
    assert!(
        fixture.model.list_requests().is_empty()
            && fixture.gitlab.get_traffic().list_requests().is_empty()
    );
}

#[test]
fn a_token_that_only_reads_fails_the_job_but_leaves_the_report() {
    let fixture = Fixture::new();
    let outcome = fixture.run_ci(
        fixture.pull.list_pipeline_variables(),
        &[("GITLAB_TOKEN", &fixture.gitlab.create_token(BOT, "read_api"))],
    );
    assert_eq!((outcome.code, fixture.read_report().unwrap().len()), (3, 2));
    assert_contains(&outcome.stderr, "`api`");
}

#[test]
fn a_forks_pipeline_passes_with_a_notice_and_a_maintainer_can_run_one_by_hand() {
    let fixture = Fixture::open_merge_request(
        BINARY,
        NewPull { author: "visitor", is_fork: true, ..NewPull::default() },
    );
    let outcome = fixture.run_ci(fixture.pull.list_pipeline_variables(), &[]);
    assert_eq!((outcome.code, fixture.read_report()), (0, None));
    assert_contains(&outcome.stderr, "Not reviewed");

    let token = fixture.create_token();
    let by_hand = |number| {
        fixture.run_ci(
            fixture.gitlab.list_pipeline_variables("web"),
            &[("GITLAB_TOKEN", &token), ("MERGE_REQUEST", number)],
        )
    };
    assert_eq!(
        (by_hand("one").code, by_hand("!1").code, fixture.pull.list_threads().len()),
        (2, 0, 2)
    );
}

#[test]
fn a_schedule_scans_and_a_push_says_what_rule_is_missing() {
    let fixture = Fixture::new();
    let run = |source| {
        fixture.run_ci(
            fixture.gitlab.list_pipeline_variables(source),
            &[("GITLAB_TOKEN", &fixture.create_token())],
        )
    };
    assert_contains(&run("push").stderr, "merge_request_event");
    let outcome = run("schedule");
    assert_eq!((outcome.code, fixture.read_report()), (0, Some(vec![])), "{outcome:#?}");
    assert_contains(&fixture.model.list_requests()[0].user, "cart.py");
    assert!(fixture.gitlab.get_traffic().list_writes().is_empty());
}

#[test]
fn the_runners_certificates_are_read() {
    let fixture = Fixture::new();
    let outcome = fixture
        .run_ci(fixture.pull.list_pipeline_variables(), &[("CI_SERVER_TLS_CA_FILE", "absent.pem")]);
    assert_eq!(outcome.code, 2);
    assert_contains(&outcome.stderr, "absent.pem");
}

#[test]
fn a_branch_pipeline_reviews_the_open_merge_request_of_its_branch() {
    for source in ["push", "web"] {
        let fixture = Fixture::new();
        let (token, project) = (fixture.create_token(), fixture.gitlab.get_repository());
        let run_pipeline = |references: &str, scan: &str| {
            let variables = [
                ("GITLAB_TOKEN", token.as_str()),
                ("CI_OPEN_MERGE_REQUESTS", references),
                ("SCAN_REPOSITORY", scan),
            ];
            fixture.run_ci(fixture.gitlab.list_pipeline_variables(source), &variables)
        };
        let invalid = run_pipeline("12", "");
        assert_eq!(invalid.code, 2);
        assert_contains(&invalid.stderr, "CI_OPEN_MERGE_REQUESTS");

        let references = format!("upstream/shop!7,{project}!1");
        assert_eq!(
            (run_pipeline(&references, "true").code, fixture.pull.list_threads().len()),
            (0, 0)
        );
        let outcome = run_pipeline(&references, "");
        assert_eq!((outcome.code, fixture.pull.list_threads().len()), (0, 2), "{outcome:#?}");
    }
}

#[test]
fn a_branch_pipeline_in_a_fork_passes_with_a_notice() {
    let fixture = Fixture::new();
    let outcome = fixture.run_ci(
        fixture.gitlab.list_pipeline_variables("push"),
        &[("CI_OPEN_MERGE_REQUESTS", "upstream/shop!7")],
    );
    assert_eq!((outcome.code, fixture.model.list_requests().len()), (0, 0));
    assert_contains(&outcome.stderr, "Not reviewed");
}
