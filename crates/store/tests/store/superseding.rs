use firstpass_store::*;

use crate::world::*;

on_both! {
    a_new_revision_ends_only_the_older_cards_of_its_pull_request,
    a_head_that_comes_back_is_reviewed_again,
    closing_twice_makes_one_summary,
    a_card_does_not_supersede_itself,
}

fn build_push_effects(revision: Revision) -> [Effect; 3] {
    let review = NewCard::new(Kind::Review, &build_pull(1), &revision);
    let root = NewCard::root(&build_pull(1));
    [
        Effect::Ensure(root),
        build_supersede_effect(1, SupersedeScope::OtherThan(revision)),
        Effect::Ensure(review),
    ]
}

async fn a_new_revision_ends_only_the_older_cards_of_its_pull_request(world: World) {
    world.apply_effects(&build_push_effects(build_revision("a"))).await;
    let running = world.claim_card(Kind::Review).await.unwrap();
    let neighbour = world.create_card(build_card(Kind::Review, 2, "a")).await;
    assert_eq!(
        world.apply_effects(&build_push_effects(build_revision("a"))).await,
        AppliedEffects::default()
    );

    let retargeted =
        world.apply_effects(&build_push_effects(Revision::new("a", "other base"))).await;
    assert_eq!((retargeted.created.len(), retargeted.superseded.len()), (1, 1));
    assert_eq!(world.store.renew_card_lease(&running.lease).await, Err(Error::LeaseLost));
    let old = world.get_card(running.card.id).await;
    assert_eq!((old.state, old.note.unwrap().as_str()), (State::Superseded, "moved on"));
    assert_eq!(world.get_card(neighbour).await.state, State::Ready);
}

async fn a_head_that_comes_back_is_reviewed_again(world: World) {
    world.apply_effects(&build_push_effects(build_revision("a"))).await;
    let first = world.run_card(Kind::Review, build_done_end()).await;
    world.apply_effects(&build_push_effects(build_revision("b"))).await;
    let again = world.apply_effects(&build_push_effects(build_revision("a"))).await.created;
    assert_eq!((&again[0].key, again[0].state), (&first.key, State::Ready));
    assert_eq!(world.get_card(first.id).await.state, State::Done);
    assert_eq!(
        world.apply_effects(&build_push_effects(build_revision("b"))).await.created.len(),
        1
    );
}

async fn closing_twice_makes_one_summary(world: World) {
    world.apply_effects(&build_push_effects(build_revision("a"))).await;
    world.run_card(Kind::Review, RunEnd::GaveUp("no".to_owned())).await;
    world.create_card(build_card(Kind::Approve, 1, "a")).await;
    let close = [
        build_supersede_effect(1, SupersedeScope::All),
        Effect::Ensure(build_card(Kind::Summary, 1, "a")),
    ];
    assert_eq!(world.apply_effects(&close).await.superseded.len(), 2);
    assert_eq!(world.apply_effects(&close).await, AppliedEffects::default());
    world.run_card(Kind::Summary, build_done_end()).await;
    assert_eq!(world.apply_effects(&close).await, AppliedEffects::default());
    assert_eq!(world.store.find_card_by_key(&build_pull(1).to_string()).await, Ok(None));
    assert_eq!(
        world.apply_effects(&build_push_effects(build_revision("a"))).await.created.len(),
        2
    );
}

async fn a_card_does_not_supersede_itself(world: World) {
    let approve = world.create_card(build_card(Kind::Approve, 1, "a")).await;
    let verify = world.create_card(build_card(Kind::Verify, 1, "a")).await;
    world.create_card(build_card(Kind::Review, 1, "a")).await;
    let lease = world.claim_card(Kind::Review).await.unwrap().lease;
    for (scope, id) in
        [(SupersedeScope::Kind(Kind::Approve), approve), (SupersedeScope::All, verify)]
    {
        let ended = world
            .store
            .record_effects(&lease, &[build_supersede_effect(1, scope)])
            .await
            .unwrap()
            .superseded;
        assert_eq!(ended.iter().map(|card| card.id).collect::<Vec<_>>(), [id]);
    }
    assert_eq!(world.store.renew_card_lease(&lease).await, Ok(()));
}
