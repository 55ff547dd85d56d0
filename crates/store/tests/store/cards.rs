//! The life cycle of a card.

use std::time::Duration;

use firstpass_store::*;
use serde_json::{Value, json};

use crate::world::*;

on_both! {
    a_key_is_made_once_even_when_archived,
    an_end_and_what_follows_are_one_transaction,
    three_tries_then_a_pause_then_failed_with_one_notice,
    a_card_whose_workers_all_die_fails_with_its_notice,
    deferring_and_releasing_use_no_try,
    a_cancelled_card_stays_until_retried,
    lists_are_filtered_and_paged,
    archiving_leaves_what_needs_attention,
    odd_text_is_kept_and_impossible_input_is_refused,
}

async fn a_key_is_made_once_even_when_archived(world: World) {
    let cards = [
        NewCard::root(&build_pull(7)),
        build_card(Kind::Review, 7, "a"),
        build_card(Kind::FollowUp, 7, "a").trigger("31"),
    ];
    let effects = cards.map(Effect::Ensure);
    let watcher = world.store.watch_cards();
    let made = world.apply_effects(&effects).await.created;
    assert!(watcher.has_changed().unwrap());
    assert_eq!(
        made.iter().map(|card| (card.key.as_str(), card.state)).collect::<Vec<_>>(),
        [
            ("example.test/acme/shop#7", State::Done),
            ("example.test/acme/shop#7:review:a:base", State::Ready),
            ("example.test/acme/shop#7:follow_up:a:base:31", State::Ready),
        ]
    );
    world.run_card(Kind::Review, build_done_end()).await;
    assert_eq!(world.store.archive_cards(Duration::ZERO).await, Ok(2));
    assert_eq!(world.apply_effects(&effects).await, AppliedEffects::default());
    assert_eq!(world.store.find_card_by_key(&made[1].key).await.unwrap().unwrap().id, made[1].id);
}

async fn an_end_and_what_follows_are_one_transaction(world: World) {
    let id =
        world.create_card(build_card(Kind::Review, 1, "a").payload(json!({"full": true}))).await;
    let claim = world.claim_card(Kind::Review).await.unwrap();
    assert_eq!(claim.card.payload, json!({"full": true}));
    let verify = Effect::Ensure(build_card(Kind::Verify, 1, "a"));
    let impossible = Effect::Ensure(build_card(Kind::Verify, 1, &"a".repeat(5000)));

    let refused =
        world.store.end_run(&claim.lease, build_done_end(), &[verify.clone(), impossible]).await;
    assert!(matches!(refused, Err(Error::Invalid(_))));
    assert_eq!(world.list_cards().await.len(), 1);
    assert_eq!(world.list_card_events(id).await, ["intake create ready", "worker claim running"]);

    let (_, applied) =
        world.store.end_run(&claim.lease, RunEnd::Done(json!([1])), &[verify]).await.unwrap();
    assert_eq!(world.get_card(id).await.result, json!([1]));
    assert_eq!(world.list_card_events(id).await[2], "worker finish done");
    assert_eq!(world.list_card_events(applied.created[0].id).await, ["worker create ready"]);
    assert_eq!(
        world.store.end_run(&claim.lease, build_done_end(), &[]).await,
        Err(Error::LeaseLost)
    );
}

fn build_card_with_notice() -> NewCard {
    build_card(Kind::Review, 1, "a").on_failure(build_card(Kind::Comment, 1, "a").trigger("failed"))
}

async fn three_tries_then_a_pause_then_failed_with_one_notice(world: World) {
    let id = world.create_card(build_card_with_notice()).await;
    let fail =
        async || world.run_card(Kind::Review, RunEnd::Failed("no credit".to_owned())).await.state;
    assert_eq!(
        [fail().await, fail().await, fail().await],
        [State::Ready, State::Ready, State::Waiting]
    );
    world.clock.advance_time(PAUSE - TICK);
    assert!(world.claim_card(Kind::Review).await.is_none());
    assert_eq!(world.list_cards().await.len(), 1);
    world.clock.advance_time(TICK);
    assert_eq!(
        [fail().await, fail().await, fail().await],
        [State::Ready, State::Ready, State::Failed]
    );
    world.clock.advance_time(PAUSE * 100);
    assert!(world.claim_card(Kind::Review).await.is_none());
    assert_eq!(world.get_card(id).await.note.unwrap(), "no credit");
    world.run_card(Kind::Comment, build_done_end()).await;

    assert_eq!(world.store.retry_card(&world.admin, id).await.unwrap().failures, 0);
    assert_eq!(
        world.run_card(Kind::Review, RunEnd::GaveUp("too big".to_owned())).await.state,
        State::Failed
    );
    assert!(world.claim_card(Kind::Comment).await.is_none());
}

async fn a_card_whose_workers_all_die_fails_with_its_notice(world: World) {
    let id = world.create_card(build_card_with_notice()).await;
    for _ in 0..10 {
        world.claim_card(Kind::Review).await;
        world.clock.advance_time(PAUSE);
    }
    let card = world.get_card(id).await;
    assert_eq!((card.state, card.runs), (State::Failed, 6));
    assert_eq!(card.note.unwrap(), "its worker stopped responding");
    assert!(world.claim_card(Kind::Comment).await.is_some());
}

async fn deferring_and_releasing_use_no_try(world: World) {
    let id = world.create_card(build_card(Kind::Review, 1, "a")).await;
    let defer = |delay| RunEnd::Deferred { delay, reason: "over budget".to_owned() };
    for _ in 0..7 {
        assert_eq!(world.run_card(Kind::Review, RunEnd::Released).await.state, State::Ready);
        assert_eq!(world.run_card(Kind::Review, defer(LEASE)).await.state, State::Waiting);
        assert!(world.claim_card(Kind::Review).await.is_none());
        world.clock.advance_time(LEASE);
    }
    assert_eq!(world.run_card(Kind::Review, defer(Duration::MAX)).await.failures, 0);
    world.store.retry_card(&world.admin, id).await.unwrap();
    assert_eq!(world.claim_card_id(Kind::Review).await, Some(id));
}

async fn a_cancelled_card_stays_until_retried(world: World) {
    let id = world.create_card(build_card_with_notice()).await;
    let claim = world.claim_card(Kind::Review).await.unwrap();
    let conflict = world.store.retry_card(&world.admin, id).await.unwrap_err();
    assert_eq!(conflict, Error::Conflict(format!("cannot retry card {id}, which is running")));
    assert!(matches!(world.store.cancel_card(&world.admin, 99).await, Err(Error::NotFound(_))));

    assert_eq!(
        world.store.cancel_card(&world.admin, id).await.unwrap().note.unwrap(),
        "cancelled by admin"
    );
    assert_eq!(world.store.renew_card_lease(&claim.lease).await, Err(Error::LeaseLost));
    world.apply_effects(&[Effect::Ensure(build_card_with_notice())]).await;
    assert_eq!(world.list_cards().await.len(), 1);
    world.store.retry_card(&world.admin, id).await.unwrap();
    assert_eq!(world.list_card_events(id).await[2..], ["admin cancel failed", "admin retry ready"]);
    assert_eq!(world.claim_card_id(Kind::Review).await, Some(id));
}

async fn lists_are_filtered_and_paged(world: World) {
    for number in 1..=4 {
        world.create_card(build_card(Kind::Review, number, "a").payload(json!("large"))).await;
    }
    world.create_card(build_card(Kind::Approve, 2, "a")).await;
    world.create_card(NewCard::root(&PullRequestKey::new("example.test/acme/blog", 9))).await;
    let list = async |filter: CardFilter, cursor| {
        let page = world.store.list_cards(&filter, Page { cursor, limit: 2 }).await.unwrap();
        assert!(page.items.iter().all(|card| card.payload.is_null()));
        (page.items.iter().map(|card| card.number).collect::<Vec<_>>(), page.next)
    };
    let (first, next) =
        list(CardFilter { kind: Some(Kind::Review), ..Default::default() }, None).await;
    assert_eq!(first, [4, 3]);
    assert_eq!(
        list(CardFilter { kind: Some(Kind::Review), ..Default::default() }, next).await,
        (vec![2, 1], None)
    );
    assert_eq!(
        list(CardFilter { state: Some(State::Blocked), ..Default::default() }, None).await.0,
        [2]
    );
    assert_eq!(
        list(
            CardFilter { repo: Some("example.test/acme/blog".into()), ..Default::default() },
            None
        )
        .await
        .0,
        [9]
    );
    assert_eq!(
        list(CardFilter { repo: Some(REPO.into()), number: Some(2), ..Default::default() }, None)
            .await
            .0,
        [2, 2]
    );
    assert!(
        list(CardFilter { superseded: Some(true), ..Default::default() }, None).await.0.is_empty()
    );
    assert!(
        list(CardFilter { repo: Some("' OR ''='\0".into()), ..Default::default() }, None)
            .await
            .0
            .is_empty()
    );
    assert!("closed".parse::<State>().unwrap_err().to_string().contains("ready, running"));
}

async fn archiving_leaves_what_needs_attention(world: World) {
    for (number, end) in [
        (1, build_done_end()),
        (2, RunEnd::GaveUp("no".to_owned())),
        (3, RunEnd::Superseded("old".to_owned())),
    ] {
        world.create_card(build_card(Kind::Review, number, "a")).await;
        world.run_card(Kind::Review, end).await;
    }
    world.create_card(build_card(Kind::Verify, 4, "a")).await;
    assert_eq!(world.store.archive_cards(LEASE).await, Ok(0));
    world.clock.advance_time(LEASE);
    assert_eq!(world.store.archive_cards(LEASE).await, Ok(2));
    let count = |kind, state| CardCount { kind, state, count: 1 };
    let left = [count(Kind::Review, State::Failed), count(Kind::Verify, State::Ready)];
    assert_eq!(world.store.count_cards().await.unwrap(), left);
    let archived = CardFilter { archived: Some(true), ..CardFilter::default() };
    assert_eq!(world.store.list_cards(&archived, Page::default()).await.unwrap().items.len(), 2);

    assert!(world.claim_card(Kind::Verify).await.is_some());
    let failed = world
        .store
        .find_card_by_key(&build_card(Kind::Review, 2, "a").to_key())
        .await
        .unwrap()
        .unwrap();
    world.store.retry_card(&world.admin, failed.id).await.unwrap();
    assert_eq!(world.claim_card_id(Kind::Review).await, Some(failed.id));
}

async fn odd_text_is_kept_and_impossible_input_is_refused(world: World) {
    let payload = json!({"a\0": "'; DROP TABLE cards; -- \0 $1 🦀"});
    let id = world.create_card(build_card(Kind::Review, 1, "a\0").payload(payload.clone())).await;
    world.run_card(Kind::Review, RunEnd::Failed("bad\0byte".to_owned())).await;
    let stored = world.get_card(id).await;
    assert_eq!((stored.payload, stored.note.unwrap().as_str()), (payload, "bad\u{fffd}byte"));

    let nested = |levels| (0..levels).fold(Value::Null, |inner, _| json!([inner]));
    let deep = world.create_card(build_card(Kind::Review, 2, "a").payload(nested(100))).await;
    assert_eq!(world.get_card(deep).await.payload, nested(100));
    for impossible in [
        build_card(Kind::Review, 3, "a").payload(nested(130)),
        build_card(Kind::Review, 3, &"é".repeat(600)),
        build_card(Kind::Review, 3, "a").on_failure(build_card(
            Kind::Comment,
            3,
            &"a".repeat(2000),
        )),
    ] {
        let refused = world.store.apply_effects("intake", &[Effect::Ensure(impossible)]).await;
        assert!(matches!(refused, Err(Error::Invalid(why)) if why.contains("limit")));
    }
}
