//! Markers written by an earlier version still record what was reviewed, posted and answered.

use firstpass_testkit::assert_contains;
use firstpass_testkit::github::FakePull;
use serde_json::Value;

use crate::VersionFixtures;
use crate::environment::{NO_SCHEDULES, TestEnvironment, list_failure_notice_cards};
use crate::pulls::{RecordedPulls, list_comment_ids};

#[track_caller]
fn run_review(shop: &TestEnvironment, pull: &FakePull) -> Value {
    let args = ["review", &pull.get_url(), "--post", "--no-cache", "--format", "json"];
    let outcome = shop.user.run_command(shop.user.home(), &args);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    outcome.parse_json()
}

fn list_paths(findings: &Value) -> Vec<&str> {
    findings.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
}

#[test]
fn a_rerun_makes_no_post_and_no_model_call() {
    for version in VersionFixtures::list_all() {
        let shop = TestEnvironment::new();
        let [discussed, clean, ..] = RecordedPulls::restore_on_forge(&version, &shop);
        let before = [list_comment_ids(&discussed), list_comment_ids(&clean)];

        let report = run_review(&shop, &discussed);
        assert_eq!(list_paths(&report["findings"]), ["cart.py"]);
        assert_eq!(list_paths(&report["unconfirmed"]), ["login.py"]);
        assert_eq!(run_review(&shop, &clean)["verdict"], "clean");
        assert_eq!([list_comment_ids(&discussed), list_comment_ids(&clean)], before);
        assert_eq!(shop.model.list_requests().len(), 0);
    }
}

#[test]
fn without_the_summary_the_findings_own_markers_prevent_repeats() {
    for version in VersionFixtures::list_all() {
        let shop = TestEnvironment::new();
        let [discussed, ..] = RecordedPulls::restore_on_forge(&version, &shop);
        let summary =
            discussed.list_comments().into_iter().find(|it| it.body.contains(":summary "));
        discussed.delete_comment(summary.unwrap().id);
        let before = list_comment_ids(&discussed);

        assert_eq!(list_paths(&run_review(&shop, &discussed)["findings"]), ["cart.py"]);
        assert_eq!(list_comment_ids(&discussed).split_last().unwrap().1, before);
        assert_contains(&discussed.list_comments().pop().unwrap().body, ":summary ");
    }
}

#[test]
fn a_failure_notice_is_not_posted_twice() {
    for version in VersionFixtures::list_all() {
        let shop = TestEnvironment::new();
        let [_, _, unposted, _] = RecordedPulls::restore_on_forge(&version, &shop);
        let (notices, summaries): (Vec<_>, Vec<_>) =
            unposted.list_comments().into_iter().partition(|it| it.body.contains(":missed "));
        summaries.iter().for_each(|summary| unposted.delete_comment(summary.id));
        let node = shop.start_server(NO_SCHEDULES);
        unposted.reopen();
        shop.run_with_rejected_summary(&node);

        assert_eq!((notices.len(), list_failure_notice_cards(&node, "done").len()), (1, 1));
        assert_eq!(
            unposted.list_comments().iter().filter(|it| it.body.contains(":missed ")).count(),
            1
        );
    }
}
