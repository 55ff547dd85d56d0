//! Leases, fairness and workers that race.

use std::time::Duration;

use firstpass_store::*;
use tokio::task::JoinSet;

use crate::world::*;

on_both! {
    a_worker_that_lost_its_lease_cannot_write,
    repositories_take_turns,
    a_pull_request_posts_one_card_at_a_time,
    a_superseded_post_keeps_the_next_out_until_it_stops,
    racing_nodes_make_and_claim_each_card_once,
    a_restart_resumes_at_once_only_where_it_is_the_one_server,
    calls_that_are_dropped_leave_the_store_whole,
}

async fn a_worker_that_lost_its_lease_cannot_write(world: World) {
    let id = world.create_card(build_card(Kind::Review, 1, "a")).await;
    let old = world.claim_card(Kind::Review).await.unwrap().lease;
    for _ in 0..3 {
        world.clock.advance_time(LEASE - TICK);
        assert!(world.claim_card(Kind::Review).await.is_none());
        world.store.renew_card_lease(&old).await.unwrap();
    }
    let next = [Effect::Ensure(build_card(Kind::Verify, 1, "a"))];
    let assert_fenced = async || {
        assert_eq!(world.store.renew_card_lease(&old).await, Err(Error::LeaseLost));
        assert_eq!(world.store.record_effects(&old, &next).await, Err(Error::LeaseLost));
        assert_eq!(world.store.end_run(&old, build_done_end(), &next).await, Err(Error::LeaseLost));
    };
    world.clock.advance_time(LEASE);
    assert_fenced().await;
    let new = world.claim_card(Kind::Review).await.unwrap();
    assert_eq!((new.card.id, new.card.failures), (id, 1));
    assert_fenced().await;
    assert_eq!(world.store.record_effects(&new.lease, &next).await.unwrap().created.len(), 1);
    assert_eq!(world.list_card_events(id).await[2], "system expire ready");
}

async fn repositories_take_turns(world: World) {
    for (repo, count) in [("busy", 5), ("calm", 2), ("quiet", 1)] {
        for number in 1..=count {
            world
                .create_card(NewCard::new(
                    Kind::Review,
                    &PullRequestKey::new(repo, number),
                    &build_revision("a"),
                ))
                .await;
        }
    }
    let mut order = Vec::new();
    while let Some(claim) = world.claim_card(Kind::Review).await {
        order.push(claim.card.get_pull().to_string());
    }
    assert_eq!(order.join(" "), "busy#1 calm#1 quiet#1 busy#2 calm#2 busy#3 busy#4 busy#5");
}

async fn a_pull_request_posts_one_card_at_a_time(world: World) {
    world.create_card(build_card(Kind::Comment, 1, "a")).await;
    let same = world.create_card(build_card(Kind::FollowUp, 1, "a")).await;
    let other = world.create_card(build_card(Kind::FollowUp, 2, "a")).await;
    let review = world.create_card(build_card(Kind::Review, 1, "a")).await;
    let posting = world.claim_card(Kind::Comment).await.unwrap();
    assert_eq!(world.claim_card_id(Kind::FollowUp).await, Some(other));
    assert_eq!(world.claim_card_id(Kind::FollowUp).await, None);
    assert_eq!(world.claim_card_id(Kind::Review).await, Some(review));
    world.store.end_run(&posting.lease, build_done_end(), &[]).await.unwrap();
    assert_eq!(world.claim_card_id(Kind::FollowUp).await, Some(same));
}

async fn a_superseded_post_keeps_the_next_out_until_it_stops(world: World) {
    let push = async |head| {
        let older = build_supersede_effect(1, SupersedeScope::OtherThan(build_revision(head)));
        world.apply_effects(&[older, Effect::Ensure(build_card(Kind::Comment, 1, head))]).await;
    };
    push("a").await;
    let first = world.claim_card(Kind::Comment).await.unwrap().lease;
    push("b").await;
    assert_eq!(world.store.renew_card_lease(&first).await, Err(Error::LeaseLost));
    assert!(world.claim_card(Kind::Comment).await.is_none());
    assert_eq!(world.store.end_run(&first, RunEnd::Released, &[]).await, Err(Error::LeaseLost));
    assert!(world.claim_card(Kind::Comment).await.is_some());

    // This worker dies instead.
    push("c").await;
    assert!(world.claim_card(Kind::Comment).await.is_none());
    world.clock.advance_time(LEASE);
    assert_eq!(world.claim_card(Kind::Comment).await.unwrap().card.head.unwrap(), "c");
}

async fn racing_nodes_make_and_claim_each_card_once(world: World) {
    let mut workers = JoinSet::new();
    for index in 0..4 {
        let store = world.attach_node().await;
        workers.spawn(async move {
            let mut claimed = Vec::new();
            for number in 0..20 {
                let kinds = [Kind::Review, Kind::Comment, Kind::Summary];
                let cards = kinds.map(|kind| Effect::Ensure(build_card(kind, number, "a")));
                store.apply_effects("intake", &cards).await.unwrap();
                for kind in [Kind::Review, kinds[1 + index % 2]] {
                    let claim = store.claim_card(kind, "worker", LEASE).await.unwrap();
                    claimed.extend(claim.map(|claim| (claim.card.number, kind.writes_to_forge())));
                }
            }
            claimed
        });
    }
    let mut claimed = workers.join_all().await.concat();
    claimed.sort_unstable();
    assert_eq!(
        claimed,
        (0..20).flat_map(|number| [(number, false), (number, true)]).collect::<Vec<_>>()
    );
    assert_eq!(world.list_cards().await.len(), 60);
}

async fn a_restart_resumes_at_once_only_where_it_is_the_one_server(world: World) {
    world.create_card(build_card(Kind::Comment, 1, "a")).await;
    world.store.store_delivery(build_delivery("1")).await.unwrap();
    let old = world.claim_card(Kind::Comment).await.unwrap();
    world.store.claim_delivery("intake", LEASE, &[]).await.unwrap().unwrap();
    world.store.try_acquire_slot("model", 1, LEASE).await.unwrap().unwrap();
    world.attach_node().await.close_database().await;
    assert_eq!(world.store.renew_card_lease(&old.lease).await, Ok(()));

    let world = world.restart().await;
    let resumes = world.is_sqlite();
    assert_eq!(
        world.claim_card(Kind::Comment).await.map(|claim| claim.card.failures),
        resumes.then_some(0)
    );
    assert_eq!(world.store.renew_card_lease(&old.lease).await.is_err(), resumes);
    assert_eq!(world.store.claim_delivery("intake", LEASE, &[]).await.unwrap().is_some(), resumes);
    assert_eq!(world.store.try_acquire_slot("model", 1, LEASE).await.unwrap().is_some(), resumes);
}

async fn calls_that_are_dropped_leave_the_store_whole(world: World) {
    for polls in 0..40 {
        let cards =
            [Kind::Review, Kind::Verify].map(|kind| Effect::Ensure(build_card(kind, polls, "a")));
        let mut call = std::pin::pin!(world.store.apply_effects("intake", &cards));
        let mut left = polls;
        let cut_short = std::future::poll_fn(|context| match left.checked_sub(1) {
            Some(rest) => {
                left = rest;
                call.as_mut().poll(context).map(|result| drop(result.unwrap()))
            }
            None => std::task::Poll::Ready(()),
        });
        cut_short.await;
    }
    world.store.archive_cards(Duration::ZERO).await.unwrap();
    world.create_card(build_card(Kind::Summary, 1, "a")).await;
    let counts = world.attach_node().await.count_cards().await.unwrap();
    let count =
        |kind| counts.iter().find(|count| count.kind == kind).map_or(0, |found| found.count);
    assert_eq!(count(Kind::Review), count(Kind::Verify));
    assert!(count(Kind::Review) < 40);
    assert_eq!(count(Kind::Summary), 1);
}
