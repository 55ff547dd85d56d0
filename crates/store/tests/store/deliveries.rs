use firstpass_store::*;
use tokio::task::JoinSet;

use crate::world::*;

on_both! {
    concurrent_duplicates_are_queued_once_and_a_bad_one_harms_no_other,
    an_outcome_is_kept_and_stops_a_redelivery,
    a_failed_delivery_runs_again_when_redelivered,
    one_subject_is_claimed_at_a_time_and_a_lost_lease_writes_nothing,
    a_delivery_can_be_replayed_until_its_body_is_pruned,
}

async fn claim_delivery(world: &World) -> Option<DeliveryClaim> {
    world.store.claim_delivery("intake", LEASE, &[]).await.unwrap()
}

async fn run_delivery(world: &World, end: DeliveryEnd) -> Delivery {
    let claim = claim_delivery(world).await.unwrap();
    world.store.end_delivery(&claim.lease, end, &[]).await.unwrap();
    world.store.get_delivery(claim.delivery.id).await.unwrap().unwrap()
}

async fn concurrent_duplicates_are_queued_once_and_a_bad_one_harms_no_other(world: World) {
    let nodes = [world.store.clone(), world.attach_node().await];
    let mut calls = JoinSet::new();
    for index in 0..600 {
        let store = nodes[index % 2].clone();
        let key = match index / 4 {
            7 => "x".repeat(9000),
            8 => String::new(),
            key => format!("{key}\0"),
        };
        calls.spawn(async move { store.store_delivery(build_delivery(&key)).await });
    }
    let results = calls.join_all().await;
    let count = |stored| results.iter().filter(|result| **result == Ok(stored)).count();
    assert_eq!((count(StoreOutcome::Queued), count(StoreOutcome::Duplicate)), (148, 444));
    assert_eq!(results.iter().filter(|result| matches!(result, Err(Error::Invalid(_)))).count(), 8);
    assert_eq!(world.store.count_delivery_backlog().await, Ok(148));
}

async fn an_outcome_is_kept_and_stops_a_redelivery(world: World) {
    let watcher = world.store.watch_deliveries();
    world
        .store
        .store_delivery(NewDelivery { body: "a\0b".to_owned(), ..build_delivery("1") })
        .await
        .unwrap();
    assert!(watcher.has_changed().unwrap());
    world.store.store_delivery(build_delivery("2")).await.unwrap();
    let first = claim_delivery(&world).await.unwrap();
    assert_eq!(first.delivery.body, "a\u{fffd}b");
    let review = [Effect::Ensure(build_card(Kind::Review, 1, "a"))];
    let accepted = DeliveryEnd::Accepted("queued".to_owned());
    assert_eq!(
        world.store.end_delivery(&first.lease, accepted, &review).await.unwrap().created.len(),
        1
    );
    run_delivery(&world, DeliveryEnd::Ignored("not on the allowlist".to_owned())).await;

    for key in ["1", "2"] {
        assert_eq!(
            world.store.store_delivery(build_delivery(key)).await,
            Ok(StoreOutcome::Duplicate)
        );
    }
    assert!(claim_delivery(&world).await.is_none());
    let filter = DeliveryFilter { state: Some(DeliveryState::Ignored), subject: None };
    let ignored = world.store.list_deliveries(&filter, Page::default()).await.unwrap().items;
    assert_eq!(ignored.len(), 1);
    assert_eq!(ignored[0].note.as_deref(), Some("not on the allowlist"));
}

async fn a_failed_delivery_runs_again_when_redelivered(world: World) {
    world.store.store_delivery(build_delivery("1")).await.unwrap();
    let deferred = DeliveryEnd::Deferred { delay: PAUSE, reason: "rate limit".to_owned() };
    let mut last = run_delivery(&world, deferred).await;
    for _round in 0..2 {
        assert_eq!(last.state, DeliveryState::Pending);
        assert!(claim_delivery(&world).await.is_none());
        world.clock.advance_time(PAUSE);
        for _try in 0..3 {
            last = run_delivery(&world, DeliveryEnd::Failed("502".to_owned())).await;
        }
    }
    assert_eq!((last.state, last.note.unwrap().as_str()), (DeliveryState::Failed, "502"));
    assert_eq!(world.store.store_delivery(build_delivery("1")).await, Ok(StoreOutcome::Queued));
    assert_eq!(claim_delivery(&world).await.unwrap().delivery.failures, 0);
}

async fn one_subject_is_claimed_at_a_time_and_a_lost_lease_writes_nothing(world: World) {
    for (key, subject) in [("1", "#1"), ("2", "#1"), ("3", "#2")] {
        let new = NewDelivery { subject: Some(subject.to_owned()), ..build_delivery(key) };
        world.store.store_delivery(new).await.unwrap();
    }
    let accepted = || DeliveryEnd::Accepted(String::new());
    let slow = claim_delivery(&world).await.unwrap();
    assert_eq!(run_delivery(&world, accepted()).await.key, "3");
    assert!(claim_delivery(&world).await.is_none());

    world.clock.advance_time(LEASE);
    let stale = [Effect::Ensure(build_card(Kind::Review, 1, "old"))];
    assert_eq!(run_delivery(&world, accepted()).await.key, "2");
    assert_eq!(
        world.store.end_delivery(&slow.lease, accepted(), &stale).await,
        Err(Error::LeaseLost)
    );
    let again = claim_delivery(&world).await.unwrap().delivery;
    assert_eq!((again.key.as_str(), again.failures), ("1", 1));
    assert_eq!(
        world.store.end_delivery(&slow.lease, accepted(), &stale).await,
        Err(Error::LeaseLost)
    );
    assert_eq!(world.list_cards().await, []);
}

async fn a_delivery_can_be_replayed_until_its_body_is_pruned(world: World) {
    world.store.store_delivery(build_delivery("1")).await.unwrap();
    let ignored = || DeliveryEnd::Ignored("draft".to_owned());
    let id = run_delivery(&world, ignored()).await.id;
    assert_eq!(world.store.prune_deliveries(PAUSE).await, Ok(0));
    world.store.replay_delivery(&world.admin, id).await.unwrap();
    world.clock.advance_time(PAUSE);
    assert_eq!(world.store.prune_deliveries(PAUSE).await, Ok(0));
    assert_eq!(run_delivery(&world, ignored()).await.body, "{}");

    assert_eq!(world.store.prune_deliveries(PAUSE).await, Ok(1));
    assert_eq!(world.store.get_delivery(id).await.unwrap().unwrap().body, "");
    assert!(matches!(world.store.replay_delivery(&world.admin, id).await, Err(Error::NotFound(_))));
    assert_eq!(world.store.store_delivery(build_delivery("1")).await, Ok(StoreOutcome::Duplicate));
}
