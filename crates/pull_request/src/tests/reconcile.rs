//! Property tests over random pull request histories, with runs that fail or stop at any write.

use std::collections::BTreeSet;

use firstpass_forge::{StatusState, User};
use firstpass_report::Finding;
use firstpass_types::{Category, Severity};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::build_seeded_config;
use super::simulator::{FILE_COUNT, PullRequestSimulator, build_finding};
use crate::{FindingState, ReconcileAction, Step, StepResults};

#[derive(Clone, Debug)]
enum Operation {
    Push(Option<usize>),
    Say(&'static str, Option<Index>, &'static str),
    Resolve(Option<&'static str>, Index),
    Run { found: BTreeSet<usize>, mood: usize, fails: bool, crashes_after: Option<usize> },
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    let person = || select(vec!["author", "maintainer", "stranger", "other[bot]"]);
    let commands =
        ["review", "review full", "ask why", "dismiss no", "pause", "resume", "help", "wrong!"];
    let run = (
        btree_set(0..8usize, 0..6),
        0..200usize,
        prop::bool::weighted(0.2),
        prop::option::weighted(0.3, 0..5usize),
    );
    prop_oneof![
        3 => prop::option::weighted(0.8, 0..FILE_COUNT).prop_map(Operation::Push),
        4 => (person(), any::<Option<Index>>(), select(commands.to_vec())).prop_map(|it| Operation::Say(it.0, it.1, it.2)),
        2 => (prop::option::of(person()), any::<Index>()).prop_map(|it| Operation::Resolve(it.0, it.1)),
        5 => run.prop_map(|(found, mood, fails, crashes_after)| Operation::Run { found, mood, fails, crashes_after }),
    ]
}

fn build_findings(numbers: &BTreeSet<usize>) -> Vec<Finding> {
    let one = |&number: &usize| match number {
        5 => Finding { category: Category::Security, ..build_finding(number, Severity::Warning) },
        _ => build_finding(number, Severity::DESCENDING[number % 2]),
    };
    numbers.iter().map(one).collect()
}

fn check_published(
    stage: &PullRequestSimulator,
    results: &StepResults,
) -> Result<(), TestCaseError> {
    prop_assert_eq!(stage.plan_actions(results), []);
    prop_assert_eq!(stage.plan_actions(&StepResults::default()), []);
    prop_assert!(stage.fails || stage.select_next_step() == Step::Publish);

    let (snapshot, review_state) = (&stage.snapshot, stage.get_review_state());
    let bot_comments = snapshot.parse_bot_comments(&stage.settings.pull_request);
    let is_blocked = review_state.count_open_blockers() > 0;
    let is_reviewed = review_state.has_fully_reviewed(&snapshot.change.combined);
    let says_lgtm =
        bot_comments.summary.as_ref().is_some_and(|(comment, _)| comment.body.contains("**LGTM**"));
    prop_assert_eq!(says_lgtm, is_reviewed && review_state.list_open_findings().is_empty());
    prop_assert_eq!(!snapshot.pull.labels.is_empty(), is_blocked);
    prop_assert_eq!(
        snapshot.status.as_ref().unwrap().state == StatusState::Success,
        is_reviewed && !is_blocked
    );

    let answered: BTreeSet<_> =
        bot_comments.receipts.iter().map(|receipt| receipt.message_id).collect();
    prop_assert_eq!(answered.len(), bot_comments.receipts.len());
    let standing =
        review_state.findings.iter().filter(|it| !matches!(it.state, FindingState::Fixed { .. }));
    let standing: Vec<_> = standing.map(|record| &record.finding.id).collect();
    prop_assert_eq!(BTreeSet::from_iter(&standing).len(), standing.len());
    let commented: BTreeSet<_> =
        bot_comments.threads.iter().map(|(_, record)| &record.id).collect();
    prop_assert_eq!(commented.len(), bot_comments.threads.len());
    prop_assert!(
        review_state
            .findings
            .iter()
            .all(|it| !it.is_closed_unfixed_by(&User::from_login("stranger")))
    );
    Ok(())
}

#[test]
fn the_label_is_removed_as_the_pull_request_spells_it() {
    let mut stage = PullRequestSimulator::new();
    stage.run_steps(&[], 0, usize::MAX);
    let spelled = stage.settings.pull_request.blocker_label.to_uppercase();
    stage.snapshot.pull.labels.push(spelled.clone());
    assert_eq!(
        stage.plan_actions(&StepResults::default()),
        [ReconcileAction::RemoveLabel(spelled)]
    );
}

proptest! {
    #![proptest_config(build_seeded_config(100))]

    #[test]
    fn once_its_actions_are_applied_reconcile_asks_for_no_more(
        deeds in vec(generate_operation(), 1..25),
        summary_per_commit: bool,
    ) {
        let mut stage = PullRequestSimulator::new();
        stage.settings.pull_request.summary_per_commit = summary_per_commit;
        for deed in deeds {
            let threads = stage.snapshot.conversation.threads.len();
            let pick = |index: Index| (threads > 0).then(|| index.index(threads));
            match deed {
                Operation::Push(file) => stage.push_commit(file),
                Operation::Say(person, thread, words) => {
                    stage.post_comment(person, thread.and_then(pick), &format!("@firstpass {words}"));
                }
                Operation::Resolve(person, thread) => {
                    if let Some(thread) = pick(thread) {
                        stage.snapshot.conversation.threads[thread].resolved_by = person.map(User::from_login);
                    }
                }
                Operation::Run { found, mood, fails, crashes_after } => {
                    let fixed = |stage: &PullRequestSimulator| {
                        stage.get_review_state().findings.iter().filter(|it| matches!(it.state, FindingState::Fixed { .. })).count()
                    };
                    let before = (stage.get_review_state().checkpoint, fixed(&stage));
                    stage.fails = fails;
                    let results = stage.run_steps(&build_findings(&found), mood, crashes_after.unwrap_or(usize::MAX));
                    prop_assert!(!fails || before == (stage.get_review_state().checkpoint, fixed(&stage)));
                    if crashes_after.is_none() {
                        check_published(&stage, &results)?;
                    }
                }
            }
        }
    }
}
