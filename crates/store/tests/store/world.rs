use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use firstpass_store::*;
use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tempfile::TempDir;
use url::Url;

pub const LEASE: Duration = Duration::from_secs(60);
pub const PAUSE: Duration = Duration::from_secs(600);
pub const TICK: Duration = Duration::from_millis(1);
pub const REPO: &str = "example.test/acme/shop";
/// An hour before midnight.
const START: Millis = (20_000 * 24 + 23) * 3_600_000;
const ADMIN_TOKEN: &str = "open sesame";

pub fn build_pull(number: u64) -> PullRequestKey {
    PullRequestKey::new(REPO, number)
}

pub fn build_revision(head: &str) -> Revision {
    Revision::new(head, "base")
}

pub fn build_card(kind: Kind, number: u64, head: &str) -> NewCard {
    NewCard::new(kind, &build_pull(number), &build_revision(head))
}

pub fn build_delivery(key: &str) -> NewDelivery {
    let (forge, event) = ("github".to_owned(), "pull_request".to_owned());
    NewDelivery {
        key: key.to_owned(),
        forge,
        event,
        body: "{}".to_owned(),
        ..NewDelivery::default()
    }
}

pub fn build_supersede_effect(number: u64, scope: SupersedeScope) -> Effect {
    Effect::Supersede { pull: build_pull(number), scope, note: "moved on".to_owned() }
}

pub fn build_done_end() -> RunEnd {
    RunEnd::Done(Value::Null)
}

/// An empty database, removed when dropped.
pub struct TestDatabase {
    pub location: DatabaseLocation,
    directory: TempDir,
    database: Option<String>,
}

impl TestDatabase {
    pub fn create_sqlite() -> Self {
        let directory = TempDir::new().unwrap();
        let location = DatabaseLocation::Sqlite(directory.path().join("it's 100% ?data #é"));
        Self { location, directory, database: None }
    }

    pub async fn create_postgres() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("store_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        execute_sql(&get_cluster_url(), &format!("CREATE DATABASE {name}")).await.unwrap();
        let mut url = Url::parse(&get_cluster_url()).unwrap();
        url.set_path(&name);
        let location = DatabaseLocation::Postgres(url.into());
        Self { location, directory: TempDir::new().unwrap(), database: Some(name) }
    }

    pub fn get_temporary_directory(&self) -> &std::path::Path {
        self.directory.path()
    }

    pub fn get_url(&self) -> String {
        match &self.location {
            DatabaseLocation::Postgres(url) => url.clone(),
            DatabaseLocation::Sqlite(directory) => {
                let file = Url::from_file_path(directory.join("firstpass.db")).unwrap();
                format!("sqlite:{}", file.path())
            }
        }
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let Some(name) = self.database.take() else { return };
        let remove = async move {
            execute_sql(&get_cluster_url(), &format!("DROP DATABASE {name} WITH (FORCE)")).await
        };
        let thread =
            std::thread::spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(remove));
        thread.join().unwrap().unwrap();
    }
}

fn get_cluster_url() -> String {
    std::env::var("FIRSTPASS_TEST_POSTGRES_URL").expect("set FIRSTPASS_TEST_POSTGRES_URL")
}

/// Executes SQL directly, bypassing the store.
pub async fn execute_sql(url: &str, text: &str) -> sqlx::Result<()> {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await?;
    let result = connection.execute(sqlx::raw_sql(AssertSqlSafe(text.to_owned()))).await;
    connection.close().await?;
    result.map(drop)
}

pub struct World {
    pub store: Store,
    pub clock: Clock,
    pub admin: Operator,
    pub database: TestDatabase,
}

impl World {
    pub async fn sqlite() -> Self {
        Self::open(TestDatabase::create_sqlite(), Clock::frozen_at(START)).await
    }

    pub async fn postgres() -> Self {
        Self::open(TestDatabase::create_postgres().await, Clock::frozen_at(START)).await
    }

    pub async fn open(database: TestDatabase, clock: Clock) -> Self {
        let store = Store::open_database(&database.location, build_options(&clock)).await.unwrap();
        let admin = store.authenticate_token(ADMIN_TOKEN).await.unwrap().unwrap();
        Self { store, clock, admin, database }
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self.database.location, DatabaseLocation::Sqlite(_))
    }

    pub async fn restart(self) -> Self {
        self.store.close_database().await;
        Self::open(self.database, self.clock).await
    }

    /// A store with connections and queues of its own, as another process would have.
    pub async fn attach_node(&self) -> Store {
        Store::attach_database(&self.database.location, build_options(&self.clock)).await.unwrap()
    }

    pub async fn apply_effects(&self, effects: &[Effect]) -> AppliedEffects {
        self.store.apply_effects("intake", effects).await.unwrap()
    }

    pub async fn create_card(&self, card: NewCard) -> i64 {
        self.apply_effects(&[Effect::Ensure(card)]).await.created[0].id
    }

    pub async fn claim_card(&self, kind: Kind) -> Option<CardClaim> {
        self.store.claim_card(kind, "worker", LEASE).await.unwrap()
    }

    pub async fn claim_card_id(&self, kind: Kind) -> Option<i64> {
        self.claim_card(kind).await.map(|claim| claim.card.id)
    }

    /// Claims the next card of a kind and ends its run.
    pub async fn run_card(&self, kind: Kind, end: RunEnd) -> Card {
        let claim = self.claim_card(kind).await.unwrap();
        self.store.end_run(&claim.lease, end, &[]).await.unwrap().0
    }

    pub async fn get_card(&self, id: i64) -> Card {
        self.store.get_card(id).await.unwrap().unwrap()
    }

    pub async fn list_cards(&self) -> Vec<Card> {
        self.store.list_cards(&CardFilter::default(), Page::default()).await.unwrap().items
    }

    /// A card's audit events, oldest first.
    pub async fn list_card_events(&self, id: i64) -> Vec<String> {
        let filter = AuditFilter { card_id: Some(id), ..AuditFilter::default() };
        let events = self.store.list_audit_events(&filter, Page::default()).await.unwrap().items;
        let tell = |event: &AuditEvent| {
            format!(
                "{} {} {}",
                event.actor,
                event.action,
                event.to_state.map_or("-", State::as_str)
            )
        };
        events.iter().rev().map(tell).collect()
    }
}

fn build_options(clock: &Clock) -> StoreOptions {
    let policy = RetryPolicy { rounds: 2, ..RetryPolicy::default() };
    StoreOptions { policy, clock: clock.clone(), admin_token: Some(ADMIN_TOKEN.to_owned()) }
}
