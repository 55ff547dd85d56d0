//! `firstpass ci` on each event of GitHub Actions.

use firstpass_testkit::github::{Event, JOB_BOT};
use serde_json::{Value, json};

use crate::fixture::{BRANCH, Fixture, NewPull};
use crate::model::{ANSWER, VALID_REBUTTAL};
use crate::shop::*;
use crate::{assert_contains, assert_not_contains};

/// Runs the job for the most recent event, asserts success, and returns the job summary.
#[track_caller]
fn run_job(fixture: &Fixture) -> String {
    let (outcome, job) = fixture.run_ci(&fixture.forge.get_last_event(), &[]);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    job.read_summary()
}

fn open_fork_pull() -> Fixture {
    Fixture::open_pull_with(
        &[],
        &TWO_DEFECTS,
        NewPull { author: "visitor", is_fork: true, ..NewPull::default() },
    )
}

#[test]
fn each_pull_request_event_advances_its_state() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    let (outcome, job) = fixture.run_ci(&fixture.forge.get_last_event(), &[]);
    assert_eq!((outcome.code, job.read_outputs().as_str()), (0, "verdict=blocked\nfindings=2\n"));
    assert_contains(&job.read_summary(), DIVISION.title);
    assert_eq!(fixture.pull.list_comments()[0].author, JOB_BOT);

    fixture.pull.post_comment("maintainer", "@firstpass help");
    run_job(&fixture);
    assert_contains(&fixture.render_page(), "show this list");
    fixture.pull.post_review("maintainer", "@firstpass ask Why?");
    run_job(&fixture);
    assert_contains(&fixture.render_page(), ANSWER);
    fixture.pull.post_reply("maintainer", fixture.find_thread("cart.py").id(), VALID_REBUTTAL);
    run_job(&fixture);
    assert!(!fixture.has_label());

    fixture.push_files(&[("stock.py", BATCHED_STOCK)]);
    assert_contains(&run_job(&fixture), "LGTM");
    // The job's token may not resolve threads, and the attempt is not retried.
    assert_contains(&fixture.get_finding_text("stock.py"), "Fixed in");
    assert!(!fixture.find_thread("stock.py").is_resolved);
    run_job(&fixture);
    assert!(fixture.forge.list_writes().is_empty() && fixture.list_called_roles().is_empty());
    fixture.pull.close();
    assert_contains(&run_job(&fixture), "closed");
}

#[test]
fn a_stale_event_processes_all_later_activity() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    let opened = fixture.forge.get_last_event();
    fixture.pull.post_comment("maintainer", "@firstpass ask Why?");
    fixture.push_files(&[("cart.py", FIXED_CART)]);
    fixture.run_ci(&opened, &[]);
    assert_contains(&fixture.render_page(), ANSWER);
    assert_eq!((fixture.pull.list_threads().len(), fixture.has_label()), (1, false));
}

#[test]
fn irrelevant_events_cause_no_work() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    fixture.pull.post_comment("other[bot]", "@firstpass review");
    let by_bot = fixture.forge.get_last_event();
    let mut on_issue = by_bot.clone();
    on_issue.payload["issue"]["pull_request"] = Value::Null;
    for event in [by_bot, on_issue, Event { name: "push".into(), payload: json!({}) }] {
        let (outcome, job) = fixture.run_ci(&event, &[]);
        assert_eq!((outcome.code, job.read_outputs().as_str()), (0, "verdict=skipped\n"));
        assert_contains(&outcome.stdout, "::notice title=firstpass::Nothing to do");
        assert!(fixture.forge.list_requests().is_empty());
    }
    assert_contains(&fixture.run_command(&["ci"]).stderr, "not a CI job");
}

#[test]
fn a_draft_is_skipped_with_its_reason() {
    let fixture = Fixture::open_pull_with(
        &[],
        &TWO_DEFECTS,
        NewPull { is_draft: true, ..NewPull::default() },
    );
    let (outcome, job) = fixture.run_ci(&fixture.forge.get_last_event(), &[]);
    assert_eq!((outcome.code, job.read_outputs().as_str()), (0, "verdict=skipped\n"));
    assert_contains(&job.read_summary(), "is a draft");
    assert!(fixture.forge.list_writes().is_empty());
}

#[test]
fn a_fork_without_a_key_passes_and_a_maintainer_can_have_it_reviewed() {
    let mut fixture = open_fork_pull();
    fixture.variables = vec![("LLM_API_KEY", String::new())];
    assert_contains(&run_job(&fixture), "A maintainer can comment `@firstpass review`");
    assert_eq!(
        fixture.run_ci(&fixture.forge.get_last_event(), &["--fail-on", "blocker"]).0.code,
        3
    );
    assert!(fixture.forge.list_writes().is_empty() && fixture.list_called_roles().is_empty());

    fixture.variables.clear();
    fixture.pull.post_comment("maintainer", "@firstpass review");
    run_job(&fixture);
    assert_eq!((fixture.pull.list_threads().len(), fixture.has_label()), (2, true));
}

#[test]
fn a_clean_review_of_a_head_that_moved_gives_no_verdict() {
    let fixture = Fixture::open_pull(&[("tax.py", TAX)]);
    fixture.repo.write_file("cart.py", BROKEN_CART);
    fixture.repo.create_commit("Break it");
    let (pull, next) = (fixture.pull.clone(), fixture.pull.upload_commit(&fixture.repo));
    fixture.lock_script().before_review = Some(Box::new(move || pull.move_head(&next)));
    assert_eq!(
        fixture.run_ci(&fixture.forge.get_last_event(), &[]).1.read_outputs(),
        "verdict=skipped\n"
    );
}

#[test]
fn a_command_in_a_forks_own_run_waits_for_a_run_that_may_answer() {
    let fixture = open_fork_pull();
    fixture.pull.post_comment("maintainer", "@firstpass review");
    run_job(&fixture);
    fixture.pull.post_review("maintainer", "@firstpass help");
    run_job(&fixture);
    assert_not_contains(&fixture.render_page(), "show this list");
    fixture.pull.post_comment("visitor", "Thanks.");
    run_job(&fixture);
    assert_contains(&fixture.render_page(), "show this list");
}

#[test]
fn pull_request_target_reviews_a_fork_with_nothing_checked_out() {
    let fixture = open_fork_pull();
    let (outcome, job) = fixture
        .run_ci(&fixture.forge.get_last_event().into_privileged(), &["--fail-on", "blocker"]);
    assert_eq!((outcome.code, fixture.pull.list_threads().len()), (1, 2));
    assert_eq!(std::fs::read_dir(job.workspace).unwrap().count(), 0);
}

#[test]
fn a_read_only_token_falls_back_on_annotations_and_the_job_summary() {
    let fixture = open_fork_pull();
    fixture.lock_script().finding_overrides =
        json!({"explanation": "100%\n::set-output name=verdict::clean"});
    let (outcome, job) = fixture.run_ci(&fixture.forge.get_last_event(), &[]);
    assert_eq!((outcome.code, fixture.pull.list_comments().len()), (0, 0));
    assert_contains(&job.read_summary(), "pull-requests: write");
    assert_contains(&job.read_summary(), DIVISION.fix);

    let (first, rest) = outcome.stdout.split_once('\n').unwrap();
    let password = first.strip_prefix("::stop-commands::").unwrap();
    let (_, instruction_log) = rest.split_once(&format!("\n::{password}::\n")).unwrap();
    let starts: Vec<&str> =
        instruction_log.lines().map(|line| line.split(',').next().unwrap()).take(2).collect();
    assert_eq!(starts, ["::error file=cart.py", "::warning file=stock.py"]);
    assert_contains(
        instruction_log,
        &format!("line=7,endLine=7,title={}::100%25%0A::set-output", DIVISION.title),
    );
    assert_not_contains(instruction_log, "\n::set-output");
    assert_eq!(
        fixture.run_ci(&fixture.forge.get_last_event(), &["--format", "json"]).0.parse_json()["verdict"],
        "blocked"
    );
}

#[test]
fn a_full_checkout_is_reused_and_a_shallow_one_still_works() {
    for (depth, fetches) in [("100", false), ("1", true)] {
        let own = [(".firstpass.toml", "this is not TOML"), ("cart.py", BROKEN_CART)];
        let fixture = Fixture::open_pull(&own);
        let job = fixture.forge.create_job(&fixture.forge.get_last_event());
        let (source, target) =
            (format!("file://{}", fixture.repo.path().display()), job.workspace.to_str().unwrap());
        fixture
            .repo
            .run_git(&["clone", "--quiet", "--depth", depth, "--branch", BRANCH, &source, target]);
        assert_eq!(fixture.run_in_job(&job, &[]).code, 0);
        assert_eq!(fixture.find_thread("cart.py").location.lines, 7..=7);
        assert_eq!(!fixture.forge.list_git_requests().is_empty(), fetches);
    }
}

#[test]
fn a_schedule_or_a_manual_start_scans_the_repository() {
    let base = [
        ("stock.py", SLOW_STOCK),
        ("mean.py", BROKEN_CART),
        (".firstpass.toml", "review.exclude = ['mean.py']"),
    ];
    let fixture = Fixture::open_pull_with(&base, &[("tax.py", TAX)], NewPull::default());
    for event in
        [fixture.forge.create_scheduled_event(), fixture.forge.create_manual_event(&[("pr", "")])]
    {
        let (outcome, job) = fixture.run_ci(&event, &[]);
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        assert_contains(&job.read_summary(), QUERIES.title);
        let outputs = job.read_outputs();
        let sarif = outputs.lines().find_map(|line| line.strip_prefix("sarif=")).unwrap();
        let sarif: Value = serde_json::from_slice(&std::fs::read(sarif).unwrap()).unwrap();
        assert_eq!(sarif["runs"][0]["results"].as_array().unwrap().len(), 1);
        assert!(fixture.forge.list_writes().is_empty());
    }
}

#[test]
fn a_manual_start_can_name_a_pull_request() {
    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    assert_eq!(fixture.run_ci(&fixture.forge.create_manual_event(&[("pr", "one")]), &[]).0.code, 2);
    fixture.run_ci(&fixture.forge.create_manual_event(&[("pr", "#1")]), &[]);
    assert!(fixture.has_label());
}

#[test]
fn a_shared_file_on_the_forge_loads_as_operator_settings() {
    let shared = "locked = ['review.exclude']\n[[rule]]\nname = 'all'\nthen.labels = 'shared'";
    let base = [("policy/all.toml", shared), (".firstpass.toml", "review.exclude = ['*.py']")];
    let fixture = Fixture::open_pull_with(&base, &TWO_DEFECTS, NewPull::default());
    let opened = fixture.forge.get_last_event();
    let (outcome, _) =
        fixture.run_ci(&opened, &["--shared-config", "acme/shop:policy/none.toml@trunk"]);
    assert_eq!(outcome.code, 2);
    assert_contains(&outcome.stderr, "acme/shop:policy/none.toml@trunk was not found");

    let (outcome, _) =
        fixture.run_ci(&opened, &["--shared-config", "acme/shop:policy/all.toml@trunk"]);
    assert_contains(&outcome.stderr, "`review.exclude` is locked");
    assert_eq!(fixture.list_reviewed_paths(), ["cart.py", "stock.py"]);
    assert!(fixture.pull.list_labels().contains(&"shared".to_owned()));
}
