use firstpass_store::*;
use serde_json::json;

use crate::world::*;

on_both! {
    each_change_is_audited_once_and_seen_by_other_nodes,
    what_is_refused_leaves_no_trace,
    waking_frees_only_the_cards_that_wait_for_that_reason,
    a_busy_host_is_passed_over,
}

async fn list_audit_notes(world: &World) -> Vec<String> {
    let filter = AuditFilter { actor: Some("admin".to_owned()), ..AuditFilter::default() };
    let events = world.store.list_audit_events(&filter, Page::default()).await.unwrap().items;
    events.into_iter().rev().map(|it| format!("{} {}", it.action, it.note.unwrap())).collect()
}

async fn each_change_is_audited_once_and_seen_by_other_nodes(world: World) {
    let (on, off, empty) = (json!({"on": true}), json!({"on": false}), json!({}));
    for (kind, name, body) in [
        ("tool", "lint", Some(&on)),
        ("tool", "lint", Some(&on)),
        ("tool", "lint", Some(&off)),
        ("pause", "lint", Some(&empty)),
        ("pause", "lint", None),
        ("pause", "lint", None),
    ] {
        world.store.set_override(&world.admin, kind, name, body).await.unwrap();
    }
    let (kind, name, actor) = ("tool".to_owned(), "lint".to_owned(), "admin".to_owned());
    let expected = SettingsOverride { kind, name, body: off, actor, at: world.store.now() };
    assert_eq!(world.attach_node().await.list_overrides().await.unwrap(), [expected]);
    assert_eq!(
        list_audit_notes(&world).await,
        [
            r#"set_tool lint: {"on":true}"#,
            r#"set_tool lint: {"on":false}"#,
            "set_pause lint",
            "unset_pause lint"
        ]
    );
}

async fn what_is_refused_leaves_no_trace(world: World) {
    let (store, empty) = (&world.store, json!({}));
    let token = store.add_operator("setup", "watcher", Role::Viewer).await.unwrap();
    let viewer = store.authenticate_token(&token).await.unwrap().unwrap();
    let forbidden = store.set_override(&viewer, "pause", REPO, Some(&empty)).await;
    assert!(matches!(forbidden, Err(Error::Forbidden(_))));
    for (name, body) in [(&*"x".repeat(9000), empty), ("large", json!("x".repeat(70_000)))] {
        let invalid = store.set_override(&world.admin, "rule", name, Some(&body)).await;
        assert!(matches!(invalid, Err(Error::Invalid(_))));
    }
    assert!(
        store.list_overrides().await.unwrap().is_empty()
            && list_audit_notes(&world).await.is_empty()
    );
}

async fn waking_frees_only_the_cards_that_wait_for_that_reason(world: World) {
    let mut ids = Vec::new();
    for (number, reason) in [(1, "the budget"), (2, "a pause")] {
        ids.push(world.create_card(build_card(Kind::Review, number, "a")).await);
        world
            .run_card(Kind::Review, RunEnd::Deferred { delay: PAUSE, reason: reason.to_owned() })
            .await;
    }
    assert_eq!(world.claim_card_id(Kind::Review).await, None);
    world.store.resume_deferred_cards("a pause").await.unwrap();
    assert_eq!(world.claim_card_id(Kind::Review).await, Some(ids[1]));
    assert_eq!(world.claim_card_id(Kind::Review).await, None);
}

async fn a_busy_host_is_passed_over(world: World) {
    let (store, busy) = (&world.store, ["example.test".to_owned(), "idle.test".to_owned()]);
    for host in ["example.test", "example.test:8443"] {
        let pull = PullRequestKey::new(format!("{host}/acme/shop"), 1);
        world.create_card(NewCard::new(Kind::Review, &pull, &build_revision("a"))).await;
        store
            .store_delivery(NewDelivery { host: host.to_owned(), ..build_delivery(host) })
            .await
            .unwrap();
    }
    for expected in [Some("example.test:8443"), None] {
        let card =
            store.claim_card_excluding_hosts(&busy, Kind::Review, "worker", LEASE).await.unwrap();
        assert_eq!(card.map(|it| it.card.repo), expected.map(|host| format!("{host}/acme/shop")));
        let delivery = store.claim_delivery("intake", LEASE, &busy).await.unwrap();
        assert_eq!(delivery.map(|it| it.delivery.host).as_deref(), expected);
    }
}
