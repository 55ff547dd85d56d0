//! A pull request reaches the same final state whichever forge request fails, in any way.

use firstpass_testkit::scripted::VALID_REBUTTAL;
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{Fault, RequestKind};

use crate::fixture::Fixture;
use crate::matrix::run_scenarios;
use crate::stage::TestTarget;

const SETTINGS: &str = "pull_request.commit_status = true";
const THREE_DEFECTS: [(&str, &str); 3] = [TWO_DEFECTS[0], TWO_DEFECTS[1], ("mean.py", BROKEN_CART)];

/// If the forge can reject a comment, it does, so that the review is posted in several requests.
fn prepare_first_review(stage: TestTarget) -> Fixture {
    let fixture = stage.open_pull_with_settings(SETTINGS, &THREE_DEFECTS);
    if fixture.forge.get_capabilities().rejects_comments {
        fixture.forge.reject_comments_with(QUERIES.title);
    }
    fixture
}

/// Every kind of write is pending: a fix, a new finding, a dispute, a dismissal and questions.
fn prepare_follow_up(stage: TestTarget) -> Fixture {
    let fixture = stage.open_pull_with_settings(SETTINGS, &THREE_DEFECTS);
    fixture.run_bot();
    fixture.pull.post_reply("author", fixture.find_thread("mean.py").id(), VALID_REBUTTAL);
    let slow = fixture.find_thread("stock.py").id();
    fixture.pull.post_reply("maintainer", slow, "@firstpass dismiss Few keys.");
    fixture.pull.post_comment("maintainer", "@firstpass ask Why?");
    fixture.pull.post_comment("maintainer", "@firstpass review");
    fixture.pull.post_comment("stranger", "@firstpass pause");
    fixture.push_files(&[("cart.py", FIXED_CART), ("more.py", SLOW_STOCK)]);
    fixture
}

#[derive(Clone, Copy, Debug)]
enum FaultKind {
    /// One request fails, and the bot keeps running.
    Before,
    After,
    /// The forge is unavailable from this request, or from its response, and the bot's process
    /// exits.
    CrashBefore,
    CrashAfter,
}

impl FaultKind {
    const ALL: [Self; 4] = [Self::Before, Self::After, Self::CrashBefore, Self::CrashAfter];

    fn inject_fault(self, fixture: &Fixture, nth: usize) {
        let traffic = fixture.forge.get_traffic();
        match self {
            Self::Before => traffic.fail_request(nth, Fault::Before),
            Self::After => traffic.fail_request(nth, Fault::After),
            Self::CrashBefore => traffic.fail_request(nth, Fault::Outage),
            Self::CrashAfter => {
                traffic.fail_request(nth, Fault::Cut);
                traffic.fail_request(nth + 1, Fault::Outage);
            }
        }
        match self {
            Self::Before | Self::After => fixture.run_bot(),
            Self::CrashBefore | Self::CrashAfter => fixture.run_bot_with_outage(nth),
        }
        traffic.clear_faults();
    }
}

/// By default the seed selects one request per `FaultKind`, starting at the first write, where
/// duplicates become possible. A full run fails every request: with every kind on the fastest
/// stage, and with one kind on the others, since all four would take hours.
fn fail_each_request(stage: TestTarget, name: &str, story: fn(TestTarget) -> Fixture) {
    let baseline = story(stage);
    baseline.run_bot();
    let (requests, expected) =
        (baseline.forge.get_traffic().list_requests(), baseline.render_page());
    drop(baseline);
    let count = requests.len();
    let first_write = requests.iter().position(|it| it.kind == RequestKind::Write).unwrap() + 1;
    let modes = if stage.name.ends_with("github::stateless") { 1 } else { FaultKind::ALL.len() };
    let mut faults = Vec::new();
    for (turn, fault) in FaultKind::ALL.into_iter().enumerate() {
        let purpose = format!("{name} {fault:?}");
        let reads = stage.sample_items(
            0,
            &purpose,
            (1..first_write).skip(turn % modes).step_by(modes).collect(),
        );
        let rest = (first_write..=count).skip(turn % modes).step_by(modes);
        let rest = stage.sample_items(1, &purpose, rest.collect());
        faults.extend(reads.into_iter().chain(rest).map(|nth| (fault, nth)));
    }
    let expected = &expected;
    let scenarios = faults.into_iter().map(|(fault, nth)| {
        let scenario = move || {
            let fixture = story(stage);
            fault.inject_fault(&fixture, nth);
            assert_eq!(&fixture.render_page(), expected);
            fixture.assert_idempotent();
        };
        (format!("{name}: {fault:?} at request {nth} of {count}"), scenario)
    });
    run_scenarios(stage, scenarios);
}

pub fn a_first_review_ends_the_same_whichever_request_fails(stage: TestTarget) {
    fail_each_request(stage, "first review", prepare_first_review);
}

pub fn a_follow_up_ends_the_same_whichever_request_fails(stage: TestTarget) {
    fail_each_request(stage, "follow-up", prepare_follow_up);
}
