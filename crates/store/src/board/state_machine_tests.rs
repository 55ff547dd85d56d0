use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::state_machine::{CardStatus, Event, Kind, MAX_UNCOUNTED_RESTARTS, RetryPolicy, State};

fn policy_strategy() -> impl Strategy<Value = RetryPolicy> {
    (0..4_u32, 0..4_u32).prop_map(|(tries, rounds)| RetryPolicy {
        tries,
        rounds,
        pause: Duration::ZERO,
    })
}

fn is_runnable(state: State) -> bool {
    matches!(state, State::Ready | State::Waiting)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_run_of_an_approve_card_uses_up_one_unblock(
        policy in policy_strategy(),
        events in prop::collection::vec(select(Event::ALL), 0..200),
    ) {
        let mut status = CardStatus::new(Kind::Approve);
        let mut is_allowed = false;
        for event in events {
            let Some(next) = status.apply_event(event, &policy) else { continue };
            if next.state == State::Running {
                prop_assert!(is_allowed);
            }
            // Any event between an unblock and its run invalidates the unblock.
            is_allowed = event == Event::Unblock;
            status = match next.state {
                State::Done | State::Superseded => CardStatus::new(Kind::Approve),
                _ => next,
            };
        }
    }

    #[test]
    fn without_an_operator_a_failing_card_stops(
        policy in policy_strategy(),
        faults in prop::collection::vec(select(&[Event::Fail, Event::Expire, Event::Restart]), 70),
    ) {
        let mut status = CardStatus::new(Kind::Review);
        for fault in faults {
            let Some(running) = status.apply_event(Event::Claim, &policy) else { break };
            status = running.apply_event(fault, &policy).unwrap();
        }
        prop_assert_eq!(status.state, State::Failed);
        prop_assert_eq!(status.failures, policy.tries.max(1) * policy.rounds.max(1));
    }
}

/// With the start blocked, this proves the gate by induction.
#[test]
fn from_every_status_only_an_unblock_makes_an_approve_card_runnable() {
    assert_eq!(CardStatus::new(Kind::Approve).state, State::Blocked);
    let mut openings = Vec::new();
    for (&state, &event) in State::ALL.iter().flat_map(|s| Event::ALL.iter().map(move |e| (s, e))) {
        for failures in (0..20).chain([u32::MAX]) {
            for restarts in [0, MAX_UNCOUNTED_RESTARTS] {
                let status = CardStatus { kind: Kind::Approve, state, failures, restarts };
                let Some(next) = status.apply_event(event, &RetryPolicy::default()) else {
                    continue;
                };
                assert!(next.state != State::Running || is_runnable(state), "{state} {event}");
                if is_runnable(next.state) {
                    openings.push((state, event));
                }
            }
        }
    }
    openings.dedup();
    assert_eq!(openings, [(State::Blocked, Event::Unblock)]);
}
