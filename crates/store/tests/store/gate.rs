//! Nothing but an operator's unblock lets an `approve` card run.

use std::collections::BTreeMap;
use std::time::Duration;

use firstpass_store::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::world::*;

on_both! {
    an_unblock_is_for_one_run_of_one_commit,
    viewers_and_revoked_operators_cannot_unblock,
    the_database_itself_refuses_a_runnable_card_with_no_unblock,
    the_store_follows_a_model_in_which_only_unblocks_open_the_gate,
}

async fn an_unblock_is_for_one_run_of_one_commit(world: World) {
    let id = world.create_card(build_card(Kind::Approve, 1, "a")).await;
    assert_eq!(world.get_card(id).await.worker, None);
    assert!(matches!(
        world.store.unblock_card(&world.admin, id, Some("b")).await,
        Err(Error::Conflict(_))
    ));
    assert!(world.claim_card(Kind::Approve).await.is_none());
    world.store.unblock_card(&world.admin, id, Some("a")).await.unwrap();
    assert!(matches!(
        world.store.unblock_card(&world.admin, id, None).await,
        Err(Error::Conflict(_))
    ));

    let claim = world.claim_card(Kind::Approve).await.unwrap();
    assert_eq!(claim.card.unblocked_by.unwrap(), "admin");
    world
        .store
        .end_run(&claim.lease, RunEnd::Blocked("checks are red".to_owned()), &[])
        .await
        .unwrap();
    let card = world.get_card(id).await;
    assert_eq!((card.note.as_deref(), card.unblocked_by), (Some("checks are red"), None));
    assert_eq!(
        world.list_card_events(id).await,
        [
            "intake create blocked",
            "admin unblock ready",
            "worker claim running",
            "worker block blocked"
        ]
    );
}

async fn viewers_and_revoked_operators_cannot_unblock(world: World) {
    let id = world.create_card(build_card(Kind::Approve, 1, "a")).await;
    let sign_in = async |name, role| {
        let token = world.store.add_operator("admin", name, role).await.unwrap();
        world.store.authenticate_token(&token).await.unwrap().unwrap()
    };
    let (viewer, former) =
        (sign_in("wall", Role::Viewer).await, sign_in("former", Role::Operator).await);
    world.store.revoke_operator("admin", "former").await.unwrap();
    for operator in [viewer, former] {
        let forbidden = Err(Error::Forbidden(operator.name().to_owned()));
        assert_eq!(world.store.unblock_card(&operator, id, None).await, forbidden);
        assert_eq!(world.store.cancel_card(&operator, id).await, forbidden);
    }
    let unblocked =
        world.store.unblock_card(&sign_in("lead", Role::Operator).await, id, None).await;
    assert_eq!(unblocked.unwrap().unblocked_by.unwrap(), "lead");
}

async fn the_database_itself_refuses_a_runnable_card_with_no_unblock(world: World) {
    world.create_card(build_card(Kind::Approve, 1, "a")).await;
    let refused =
        execute_sql(&world.database.get_url(), "UPDATE cards SET state = 'ready', due_at = 0")
            .await;
    assert!(refused.unwrap_err().to_string().contains("approval_needs_an_unblock"));
}

#[derive(Clone, Debug)]
enum Step {
    Ensure,
    Supersede,
    Unblock,
    Retry,
    Cancel,
    Claim,
    /// With the newest lease, or a stale one.
    End(RunEnd, bool),
    Expire,
    Restart,
    Archive,
}

fn step_strategy() -> impl Strategy<Value = Vec<(u64, Step)>> {
    let why = String::new;
    let ends = vec![
        build_done_end(),
        RunEnd::Failed(why()),
        RunEnd::GaveUp(why()),
        RunEnd::Deferred { delay: Duration::ZERO, reason: why() },
        RunEnd::Blocked(why()),
        RunEnd::Superseded(why()),
        RunEnd::Released,
    ];
    let others = vec![Step::Supersede, Step::Cancel, Step::Expire, Step::Restart, Step::Archive];
    let step = prop_oneof![
        5 => select(vec![Step::Ensure, Step::Unblock, Step::Claim, Step::Retry]),
        7 => (select(ends), prop::bool::weighted(0.8)).prop_map(|(end, newest)| Step::End(end, newest)),
        5 => select(others),
    ];
    // Random steps seldom get a card to `running`, so half of them are preceded by steps that do.
    let way = [Step::Ensure, Step::Retry, Step::Unblock, Step::Claim];
    let phrase = (1..=2_u64, any::<bool>(), step).prop_map(move |(number, has_way, step)| {
        let lead = way.iter().filter(|_| has_way).cloned();
        lead.chain([step]).map(|step| (number, step)).collect::<Vec<_>>()
    });
    prop::collection::vec(phrase, 300).prop_map(|phrases| phrases.concat())
}

/// What a pull request's latest approve card should be.
#[derive(Default)]
struct Model {
    id: i64,
    state: Option<State>,
    leases: Vec<CardLease>,
}

impl Model {
    /// Returns whether the transition applied.
    fn try_transition(&mut self, from: &[State], to: State) -> bool {
        let applies = self.state.is_some_and(|state| from.contains(&state));
        if applies {
            self.state = Some(to);
        }
        applies
    }
}

async fn the_store_follows_a_model_in_which_only_unblocks_open_the_gate(mut world: World) {
    use State::{Blocked, Done, Failed, Ready, Running, Superseded};
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() };
    let steps = step_strategy().new_tree(&mut TestRunner::new(config)).unwrap().current();
    let mut models = BTreeMap::from([(1, Model::default()), (2, Model::default())]);
    for (at, (number, step)) in steps.into_iter().enumerate() {
        let context = format!("step {at}: {step:?} on #{number}");
        let (store, model) = (&world.store, models.get_mut(&number).unwrap());
        let mut interrupts = false;
        match step {
            Step::Ensure => {
                let made = world
                    .apply_effects(&[Effect::Ensure(build_card(Kind::Approve, number, "a"))])
                    .await
                    .created;
                assert_eq!(
                    made.len() == 1,
                    matches!(model.state, None | Some(Superseded)),
                    "{context}"
                );
                if let Some(card) = made.first() {
                    (model.id, model.state) = (card.id, Some(Blocked));
                }
            }
            Step::Supersede => {
                world.apply_effects(&[build_supersede_effect(number, SupersedeScope::All)]).await;
                model.try_transition(&[Blocked, Ready, Running, Failed], Superseded);
                model.state.take_if(|state| *state == Done);
            }
            Step::Unblock => {
                let worked = store.unblock_card(&world.admin, model.id, None).await.is_ok();
                assert_eq!(worked, model.try_transition(&[Blocked], Ready), "{context}");
            }
            Step::Retry => {
                let worked = store.retry_card(&world.admin, model.id).await.is_ok();
                assert_eq!(worked, model.try_transition(&[Failed], Blocked), "{context}");
            }
            Step::Cancel => {
                let worked = store.cancel_card(&world.admin, model.id).await.is_ok();
                assert_eq!(
                    worked,
                    model.try_transition(&[Blocked, Ready, Running], Failed),
                    "{context}"
                );
            }
            Step::Claim => {
                if let Some(CardClaim { card, lease }) = world.claim_card(Kind::Approve).await {
                    let model = models.get_mut(&card.number).unwrap();
                    assert!(
                        card.id == model.id && model.try_transition(&[Ready], Running),
                        "{context}"
                    );
                    model.leases.push(lease);
                }
            }
            Step::End(end, newest) => {
                let Some(lease) = model.leases.iter().rev().nth(usize::from(!newest)) else {
                    continue;
                };
                let to = match end {
                    RunEnd::Done(_) => Done,
                    RunEnd::GaveUp(_) => Failed,
                    RunEnd::Superseded(_) => Superseded,
                    _ => Blocked,
                };
                let worked = store.end_run(lease, end, &[]).await.is_ok();
                assert_eq!(worked, newest && model.try_transition(&[Running], to), "{context}");
            }
            Step::Expire => {
                world.clock.advance_time(PAUSE);
                world.claim_card(Kind::Review).await;
                interrupts = true;
            }
            Step::Restart => {
                world = world.restart().await;
                interrupts = world.is_sqlite();
            }
            Step::Archive => drop(store.archive_cards(Duration::ZERO).await.unwrap()),
        }
        for model in models.values_mut() {
            if interrupts {
                model.try_transition(&[Running], Blocked);
            }
            if let Some(state) = model.state {
                assert_eq!(world.get_card(model.id).await.state, state, "{context}");
            }
        }
    }
    assert_each_run_followed_an_unblock(&world).await;
}

async fn assert_each_run_followed_an_unblock(world: &World) {
    let mut exits = Vec::new();
    let page = Page { cursor: None, limit: 500 };
    for card in world.store.list_cards(&CardFilter::default(), page).await.unwrap().items {
        let story = world.list_card_events(card.id).await;
        for pair in story.windows(2) {
            assert!(!pair[1].ends_with("running") || pair[0] == "admin unblock ready", "{story:?}");
            if pair[0].ends_with("running") {
                exits.push(pair[1].split(' ').nth(1).unwrap().to_owned());
            }
        }
    }
    let restart = world.is_sqlite().then_some("restart");
    let ways =
        ["finish", "fail", "give_up", "defer", "block", "release", "expire", "supersede", "cancel"];
    for way in ways.into_iter().chain(restart) {
        assert!(exits.iter().any(|exit| exit == way), "no run ended by {way}");
    }
}
