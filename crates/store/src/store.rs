//! Opening and closing.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use sqlx::Connection;
use sqlx::any::AnyConnectOptions;
use tokio::sync::watch;

use crate::address::{self, DirectoryLock};
use crate::db::{self, Db, LockArea, SqlDialect};
use crate::deliveries::DeliveryWriter;
use crate::sql::sql;
use crate::{Clock, Error, Millis, Result, RetryPolicy, board, deliveries, operators, schema};

#[derive(Clone)]
pub enum DatabaseLocation {
    /// The data directory, which is made if need be. The database is `firstpass.db` in it.
    Sqlite(PathBuf),
    /// A `postgres://` URL.
    Postgres(String),
}

impl fmt::Debug for DatabaseLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(directory) => write!(f, "SQLite in {}", directory.display()),
            Self::Postgres(_) => f.write_str("PostgreSQL"),
        }
    }
}

#[derive(Clone, Default)]
pub struct StoreOptions {
    pub policy: RetryPolicy,
    pub clock: Clock,
    /// Signs in as the operator `admin`. It is never written to the database.
    pub admin_token: Option<String>,
}

/// A handle on the database; clones share its connections.
#[derive(Clone)]
pub struct Store {
    pub(crate) db: Db,
    pub(crate) policy: RetryPolicy,
    pub(crate) inbox: DeliveryWriter,
    pub(crate) admin_hash: Option<String>,
    pub(crate) cards_changed: watch::Sender<()>,
    pub(crate) deliveries_changed: watch::Sender<()>,
    _directory_lock: Option<Arc<DirectoryLock>>,
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

impl Store {
    /// Opens and migrates the database for a server.
    ///
    /// On SQLite it holds the data directory until the last clone is dropped ([`Error::Held`] for a
    /// second server), and frees the cards, deliveries, locks and slots that the last server had.
    pub async fn open_database(location: &DatabaseLocation, options: StoreOptions) -> Result<Self> {
        let DatabaseLocation::Sqlite(directory) = location else {
            return Self::attach_database(location, options).await;
        };
        address::prepare_directory(directory)?;
        let lock = Arc::new(DirectoryLock::acquire_lock(directory)?);
        let store =
            Self { _directory_lock: Some(lock), ..Self::attach_database(location, options).await? };
        let mut tx = store.db.begin_write(LockArea::Board).await?;
        board::recover_cards(&mut tx, &store.policy).await?;
        deliveries::recover_deliveries(&mut tx).await?;
        sql("DELETE FROM holds").execute(&mut tx).await?;
        tx.commit().await?;
        Ok(store)
    }

    /// Opens and migrates the database for a command, beside a server that may be running.
    pub async fn attach_database(
        location: &DatabaseLocation,
        options: StoreOptions,
    ) -> Result<Self> {
        let (dialect, address) = match location {
            DatabaseLocation::Sqlite(directory) => {
                address::prepare_directory(directory)?;
                (
                    SqlDialect::Sqlite,
                    address::build_sqlite_options(&address::get_sqlite_path(directory))?,
                )
            }
            DatabaseLocation::Postgres(url) => {
                (SqlDialect::Postgres, address::build_postgres_options(url)?)
            }
        };
        migrate_database(dialect, &address).await.map_err(|error| match (location, error) {
            (DatabaseLocation::Sqlite(directory), Error::Database(cause)) => {
                Error::from_file_error(&address::get_sqlite_path(directory), cause)
            }
            (_, error) => address::redact_password(error, &address),
        })?;
        let db = Db::new(dialect, &address, options.clock);
        let deliveries_changed = watch::Sender::new(());
        let admin_token = options.admin_token.filter(|token| !token.is_empty());
        let store = Self {
            inbox: DeliveryWriter::start_writer(db.clone(), deliveries_changed.clone()),
            db,
            policy: options.policy,
            admin_hash: admin_token.as_deref().map(operators::compute_hash),
            cards_changed: watch::Sender::new(()),
            deliveries_changed,
            _directory_lock: None,
        };
        // The first connection sets the clock.
        store.ping_database().await?;
        store.backfill_counters().await?;
        Ok(store)
    }

    /// The same store with another retry `policy`, as after a settings reload.
    pub fn with_policy(&self, policy: RetryPolicy) -> Self {
        Self { policy, ..self.clone() }
    }

    /// Whether the database answers, for a readiness check.
    pub async fn ping_database(&self) -> Result<()> {
        sql("SELECT MAX(version) FROM migrations")
            .execute(&mut *self.db.acquire_reader().await?)
            .await
            .map(drop)
    }

    pub fn now(&self) -> Millis {
        self.db.clock.now()
    }

    /// Fires when this process changed a card. Subscribe before claiming, and poll as well: other
    /// nodes' changes and the passing of time do not fire it.
    pub fn watch_cards(&self) -> watch::Receiver<()> {
        self.cards_changed.subscribe()
    }

    /// Like [`Store::watch_cards`], for deliveries.
    pub fn watch_deliveries(&self) -> watch::Receiver<()> {
        self.deliveries_changed.subscribe()
    }

    /// Waits for calls in flight and closes the connections of all clones.
    pub async fn close_database(self) {
        self.db.close_pool().await;
    }
}

async fn migrate_database(dialect: SqlDialect, address: &AnyConnectOptions) -> Result<()> {
    let mut connection = db::open_connection(address).await?;
    let migrated = schema::migrate_schema(dialect, &mut connection).await;
    let closed = connection.close().await.map_err(Error::from_database_error);
    migrated.and(closed)
}
