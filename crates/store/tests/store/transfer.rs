use std::path::PathBuf;

use firstpass_store::*;
use serde_json::json;

use crate::history::{build_post_effect, build_review_effect, build_usage_effect};
use crate::world::*;

/// Puts a row in every table, and returns the data directory and a token.
async fn populate_tables(world: &World) -> (PathBuf, String) {
    let store = &world.store;
    let roots = (1..=250).map(|number| Effect::Ensure(NewCard::root(&build_pull(number))));
    world.apply_effects(&roots.collect::<Vec<_>>()).await;
    world.create_card(build_card(Kind::Approve, 1, "a")).await;
    world.create_card(build_card(Kind::Review, 1, "a").payload(json!("\0é"))).await;
    world
        .apply_effects(&[
            build_review_effect("b", &["x"]),
            build_post_effect(),
            build_usage_effect(REPO, 5, Some(2.0)),
            build_usage_effect(REPO, 5, None),
        ])
        .await;
    let sent = NewDelivery { original: Some("{}".to_owned()), ..build_delivery("1") };
    store.store_delivery(sent).await.unwrap();
    store.set_override(&world.admin, "pause", REPO, Some(&json!({}))).await.unwrap();
    store.register_repository(REPO, &[SeenPull { number: 1, head: "a".to_owned() }]).await.unwrap();
    world.apply_effects(&[Effect::Ledger { pull: build_pull(1), ledger: json!({}) }]).await;
    store.set_etag(REPO, "123").await.unwrap();
    store.cache_reply("key", &json!("reply")).await.unwrap();
    crate::trends::report_from_ci(store, 300, "run").await.unwrap();
    store.start_console_task(&world.admin, ConsoleTaskKind::Model, "small", LEASE).await.unwrap();
    store.add_sample(&build_pull(1), "reviewer", "small", "not JSON").await.unwrap();
    store.start_session(&world.admin, LEASE).await.unwrap();
    world.apply_effects(&[Effect::Describe(build_pull(1), PullDetails::default())]).await;
    store.add_exchange(&build_pull(1), &ModelCallRecord::default()).await.unwrap();
    store
        .mark_false_alarm(&world.admin, &store.get_finding(1).await.unwrap(), "", &[])
        .await
        .unwrap();
    world
        .apply_effects(&[crate::lessons::build_lesson_effect(REPO, "a", LessonSource::Dispute)])
        .await;
    store.try_lock("tick", LEASE).await.unwrap();
    let DatabaseLocation::Sqlite(directory) = world.database.location.clone() else {
        panic!("not SQLite")
    };
    (directory, store.add_operator("admin", "lead", Role::Operator).await.unwrap())
}

async fn dump_contents(store: &Store) -> String {
    let (all, page) = (HistoryFilter::default(), Page { cursor: None, limit: 500 });
    let contents = (
        store.list_cards(&CardFilter::default(), page).await.unwrap(),
        store.list_audit_events(&AuditFilter::default(), page).await.unwrap(),
        (
            store.get_delivery(1).await.unwrap().unwrap(),
            store.get_delivery_original(1).await.unwrap().unwrap(),
        ),
        store.get_review(1).await.unwrap().unwrap(),
        store.list_findings(&all, None, page).await.unwrap(),
        store.list_posts(&all, page).await.unwrap(),
        store.list_usage(&all, page).await.unwrap(),
        store.count_tokens_today(REPO).await.unwrap(),
        (store.list_operators().await.unwrap(), store.list_overrides().await.unwrap()),
        store.list_seen_pulls(REPO).await.unwrap(),
        store.get_etag(REPO).await.unwrap(),
        store.get_cached_reply("key").await.unwrap(),
    );
    let trends =
        store.compute_trends(&TrendFilter { repo: None, period: Period::All }).await.unwrap();
    let lessons = store.list_repository_lessons(REPO).await.unwrap();
    format!("{contents:#?} {lessons:#?} {:#?} {:#?}", trends.totals, trends.modules)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_running_server_restores_and_overwrites_nothing() {
    let world = World::sqlite().await;
    let (directory, _) = populate_tables(&world).await;
    let restored = TestDatabase::create_sqlite();
    let DatabaseLocation::Sqlite(target) = &restored.location else { panic!("not SQLite") };
    let file = target.join("firstpass.db");
    assert!(matches!(backup_sqlite(&directory, &file).await, Err(Error::File { .. })));
    std::fs::create_dir(target).unwrap();
    assert!(matches!(backup_sqlite(target, &file).await, Err(Error::File { .. })));

    backup_sqlite(&directory, &file).await.unwrap();
    assert_eq!(std::fs::read_dir(target).unwrap().count(), 1);
    assert!(
        backup_sqlite(&directory, &file).await.unwrap_err().to_string().contains("exists already")
    );
    let restored = World::open(restored, world.clock.clone()).await;
    assert_eq!(dump_contents(&restored.store).await, dump_contents(&world.store).await);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set FIRSTPASS_TEST_POSTGRES_URL"]
async fn everything_moves_to_an_empty_postgres_and_work_goes_on() {
    let world = World::sqlite().await;
    let (directory, token) = populate_tables(&world).await;
    let before = dump_contents(&world.store).await;
    let (empty, used) = (TestDatabase::create_postgres().await, World::postgres().await);
    assert!(matches!(copy_to_postgres(&directory, &empty.get_url()).await, Err(Error::Held(_))));
    world.store.close_database().await;

    used.store.cache_reply("its own", &json!(1)).await.unwrap();
    assert!(matches!(
        copy_to_postgres(&directory, &used.database.get_url()).await,
        Err(Error::Conflict(_))
    ));
    assert_eq!(used.list_cards().await, []);

    let copied = copy_to_postgres(&directory, &empty.get_url()).await.unwrap();
    assert!(copied.iter().all(|(_, rows)| *rows > 0), "{copied:?}");
    let moved = World::open(empty, world.clock).await;
    assert_eq!(dump_contents(&moved.store).await, before);
    assert!(moved.store.authenticate_token(&token).await.unwrap().is_some());
    assert!(moved.claim_card(Kind::Approve).await.is_none());
    assert_eq!(moved.claim_card(Kind::Review).await.unwrap().card.payload, json!("\0é"));
    assert_eq!(moved.create_card(build_card(Kind::Verify, 1, "a")).await, 253);
    assert_eq!(moved.store.store_delivery(build_delivery("2")).await, Ok(StoreOutcome::Queued));
}
