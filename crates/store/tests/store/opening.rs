use std::process::Command;

use firstpass_store::*;
use tokio::task::JoinSet;
use url::Url;

use crate::world::*;

on_both! {
    a_newer_database_is_refused_untouched,
}

async fn open_store(location: &DatabaseLocation) -> Result<Store> {
    Store::open_database(location, StoreOptions::default()).await
}

async fn a_newer_database_is_refused_untouched(world: World) {
    let id = world.create_card(build_card(Kind::Review, 1, "a")).await;
    world.claim_card(Kind::Review).await.unwrap();
    let (is_sqlite, World { store, database, clock, .. }) = (world.is_sqlite(), world);
    store.close_database().await;
    execute_sql(&database.get_url(), "INSERT INTO migrations VALUES (999)").await.unwrap();
    if is_sqlite {
        execute_sql(&database.get_url(), "PRAGMA journal_mode = DELETE").await.unwrap();
    }
    let bytes = || match &database.location {
        DatabaseLocation::Sqlite(directory) => {
            std::fs::read(directory.join("firstpass.db")).unwrap()
        }
        DatabaseLocation::Postgres(_) => Vec::new(),
    };
    let before = bytes();
    assert!(matches!(open_store(&database.location).await, Err(Error::Newer { found: 999, .. })));
    assert!(before == bytes());

    execute_sql(&database.get_url(), "DELETE FROM migrations WHERE version = 999").await.unwrap();
    let store = Store::attach_database(
        &database.location,
        StoreOptions { clock, ..StoreOptions::default() },
    )
    .await
    .unwrap();
    assert_eq!(store.get_card(id).await.unwrap().unwrap().state, State::Running);
}

#[tokio::test]
async fn one_server_locks_a_private_data_directory() {
    let database = TestDatabase::create_sqlite();
    let first = open_store(&database.location).await.unwrap();
    let Err(Error::Held(directory)) = open_store(&database.location).await else {
        panic!("opened twice")
    };
    #[cfg(unix)]
    for file in ["firstpass.db", "firstpass.db-wal"] {
        let permissions = std::fs::metadata(directory.join(file)).unwrap().permissions();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);
    }
    first.close_database().await;
    open_store(&database.location).await.unwrap();
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_and_kept() {
    let directory = tempfile::tempdir().unwrap();
    let (file, text) = (directory.path().join("firstpass.db"), "someone's notes\n".repeat(100));
    std::fs::write(&file, &text).unwrap();
    let error =
        open_store(&DatabaseLocation::Sqlite(directory.path().to_owned())).await.unwrap_err();
    assert!(matches!(error, Error::File { path, .. } if path == file));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
}

/// Each names a listener of the test's own, which hangs up.
#[tokio::test]
async fn a_bad_url_does_not_show_its_password() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    for url in [
        format!("postgres://user:bluefish@{host}/name"),
        format!("postgres://user:bluefish@{host}/name?sslmode=bluefish"),
        format!("postgres://{host}/name?password=bluefish&port=bluefish"),
        format!("postgres://{host}/bluefish@{host}/name"),
        format!("postgres://{host}?sslmode=bluefish@{host}/name"),
        format!("postgres://user:blue#fish@{host}/name"),
        format!("mysql://user:bluefish@{host}/name"),
        "password=bluefish".to_owned(),
    ] {
        let location = DatabaseLocation::Postgres(url);
        let error = open_store(&location).await.unwrap_err();
        let shown = format!("{error} {error:?} {location:?}");
        assert!(!shown.contains("blue") && !shown.contains("fish"), "{shown}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set FIRSTPASS_TEST_POSTGRES_URL"]
async fn a_refused_login_says_why_without_the_password() {
    let database = TestDatabase::create_postgres().await;
    let mut url = Url::parse(&database.get_url()).unwrap();
    url.set_username("bluefish").and_then(|()| url.set_password(Some("bluefish"))).unwrap();
    let error = open_store(&DatabaseLocation::Postgres(url.into())).await.unwrap_err().to_string();
    assert!(error.contains("\"***\"") && !error.contains("bluefish"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set FIRSTPASS_TEST_POSTGRES_URL"]
async fn nodes_that_start_together_migrate_once() {
    let database = TestDatabase::create_postgres().await;
    let mut nodes = JoinSet::new();
    for location in std::iter::repeat_n(database.location.clone(), 6) {
        nodes.spawn(async move { open_store(&location).await?.count_cards().await });
    }
    assert_eq!(nodes.join_all().await, vec![Ok(Vec::new()); 6]);
}

/// A cluster that no other test uses, since this one crashes it.
struct Cluster(String);

impl Cluster {
    fn run_script(arguments: &[&str]) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/postgres");
        let output = Command::new(script).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        Self::run_script(&["stop", &self.0]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: starts its own with .ci/postgres"]
async fn it_fails_while_postgres_is_down_and_then_works_again() {
    let cluster = Cluster(Cluster::run_script(&["start"]));
    let store = open_store(&DatabaseLocation::Postgres(cluster.0.clone())).await.unwrap();
    store
        .apply_effects("intake", &[Effect::Ensure(build_card(Kind::Review, 1, "a"))])
        .await
        .unwrap();
    store.store_delivery(build_delivery("before")).await.unwrap();
    let lease = store.claim_card(Kind::Review, "worker", PAUSE).await.unwrap().unwrap().lease;

    Cluster::run_script(&["halt", &cluster.0]);
    let (ping, beat, stored) = tokio::join!(
        store.ping_database(),
        store.renew_card_lease(&lease),
        store.store_delivery(build_delivery("during"))
    );
    let password = Url::parse(&cluster.0).unwrap().password().unwrap().to_owned();
    for result in [ping, beat, stored.map(drop)] {
        assert!(matches!(result, Err(Error::Database(why)) if !why.contains(&password)));
    }

    Cluster::run_script(&["resume", &cluster.0]);
    assert_eq!(store.store_delivery(build_delivery("before")).await, Ok(StoreOutcome::Duplicate));
    assert_eq!(store.store_delivery(build_delivery("during")).await, Ok(StoreOutcome::Queued));
    assert_eq!(store.end_run(&lease, build_done_end(), &[]).await.unwrap().0.state, State::Done);
}
