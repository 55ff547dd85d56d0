//! What nodes share besides cards: locks, slots, the reply cache and the poller's notes.

use firstpass_store::*;
use serde_json::json;
use tokio::task::JoinSet;

use crate::world::*;

on_both! {
    a_lock_has_one_holder_until_it_expires,
    racing_nodes_get_no_more_slots_than_the_cap,
    the_cache_drops_the_least_recently_used_but_nothing_in_use,
    only_the_first_sight_of_a_repository_marks_its_pull_requests,
}

async fn a_lock_has_one_holder_until_it_expires(world: World) {
    let lock = async |name| world.store.try_lock(name, LEASE).await.unwrap();
    let first = lock("tick").await.unwrap();
    assert!(lock("poll").await.is_some());
    world.clock.advance_time(LEASE - TICK);
    world.store.renew_lock(&first).await.unwrap();
    world.clock.advance_time(LEASE - TICK);
    assert!(lock("tick").await.is_none());
    world.clock.advance_time(TICK);
    assert_eq!(world.store.renew_lock(&first).await, Err(Error::LeaseLost));

    let second = lock("tick").await.unwrap();
    world.store.release_lock(&first).await.unwrap();
    assert!(lock("tick").await.is_none());
    world.store.release_lock(&second).await.unwrap();
    assert!(lock("tick").await.is_some());
}

async fn racing_nodes_get_no_more_slots_than_the_cap(world: World) {
    let nodes = [world.attach_node().await, world.attach_node().await, world.attach_node().await];
    for _ in 0..5 {
        let mut calls = JoinSet::new();
        for index in 0..12 {
            let store = nodes[index % nodes.len()].clone();
            calls.spawn(async move { store.try_acquire_slot("model", 4, LEASE).await.unwrap() });
        }
        assert_eq!(calls.join_all().await.into_iter().flatten().count(), 4);
        assert!(world.store.try_acquire_slot("other model", 1, LEASE).await.unwrap().is_some());
        world.clock.advance_time(LEASE);
    }
}

async fn the_cache_drops_the_least_recently_used_but_nothing_in_use(world: World) {
    let (store, reply) = (&world.store, json!("\0ab"));
    for key in ["a", "b", "c", "c"] {
        store.cache_reply(key, &reply).await.unwrap();
        world.clock.advance_time(TICK);
    }
    assert_eq!(store.get_cached_reply("a").await, Ok(Some(reply.clone())));
    world.clock.advance_time(TICK);
    assert_eq!(store.trim_replies(25).await, Ok(20));
    assert_eq!(store.get_cached_reply("b").await, Ok(None));

    world.create_card(build_card(Kind::Review, 1, "a")).await;
    let lease = world.claim_card(Kind::Review).await.unwrap().lease;
    assert!(store.get_cached_reply("c").await.unwrap().is_some());
    world.clock.advance_time(TICK);
    store.renew_card_lease(&lease).await.unwrap();
    assert_eq!(store.trim_replies(0).await, Ok(10));
    store.end_run(&lease, build_done_end(), &[]).await.unwrap();
    assert_eq!(store.trim_replies(0).await, Ok(0));
    assert_eq!(store.get_cached_reply("c").await, Ok(None));
}

async fn only_the_first_sight_of_a_repository_marks_its_pull_requests(world: World) {
    let store = &world.store;
    let seen = |number, head: &str| SeenPull { number, head: head.to_owned() };
    let see =
        |number, head: &str| Effect::SeePull { pull: build_pull(number), head: head.to_owned() };
    world.apply_effects(&[see(1, "from a webhook")]).await;
    assert_eq!(store.get_registration_time(REPO).await, Ok(None));
    assert_eq!(
        store.register_repository(REPO, &[seen(1, "a"), seen(2, "a"), seen(3, "a")]).await,
        Ok(true)
    );
    assert_eq!(store.register_repository(REPO, &[seen(4, "a")]).await, Ok(false));
    assert_eq!(store.get_registration_time(REPO).await, Ok(Some(store.now())));
    world.apply_effects(&[see(2, "b"), Effect::ForgetPull(build_pull(3))]).await;
    assert_eq!(
        store.list_seen_pulls(REPO).await.unwrap(),
        [seen(1, "from a webhook"), seen(2, "b")]
    );

    assert_eq!(store.get_etag(REPO).await, Ok(None));
    for etag in ["\"1\"", "W/\"2\""] {
        store.set_etag(REPO, etag).await.unwrap();
        assert_eq!(store.get_etag(REPO).await.unwrap().unwrap(), etag);
    }
}
