//! Connections and transactions: the only place where the two databases behave differently.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, ConnectOptions, Executor, Transaction};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::sql::{build_timeout_error, run_with_timeout, sql};
use crate::{Clock, Error, Millis, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const QUEUE_TIMEOUT: Duration = Duration::from_secs(20);
/// Namespaces our advisory locks against those of other programs.
const LOCK_SPACE: i64 = 0x6670_6173_0000_0000;

const SQLITE_SESSION: &str = "PRAGMA busy_timeout = 10000; PRAGMA synchronous = FULL;
    PRAGMA cache_size = -1024; PRAGMA journal_size_limit = 16777216";
/// The timeout releases the locks of a node that hangs in a transaction. JIT and parallel workers
/// are off because, with stale statistics on a large archive, the planner would use them for
/// queries that read a few rows.
const POSTGRES_SESSION: &str = "SET idle_in_transaction_session_timeout = '15s'; SET jit = off;
    SET max_parallel_workers_per_gather = 0; SET default_transaction_isolation = 'read committed'";
const POSTGRES_TIME: &str = "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SqlDialect {
    Sqlite,
    Postgres,
}

impl SqlDialect {
    pub fn get_begin_statement(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    /// Within a transaction, waits until no other one writes to the area.
    pub async fn lock_area(self, connection: &mut AnyConnection, area: LockArea) -> Result<()> {
        if self == Self::Postgres {
            let lock = sql("SELECT 1 FROM pg_advisory_xact_lock($1)");
            lock.bind(LOCK_SPACE + area as i64).execute(connection).await?;
        }
        Ok(())
    }
}

/// Writes to one area are serialized across all nodes. That makes multi-row invariants (one post at
/// a time, a cap on slots) as simple on PostgreSQL as on SQLite.
#[derive(Clone, Copy)]
pub(crate) enum LockArea {
    /// Cards, and whatever is written together with them or with an audit event.
    Board,
    Inbox,
    Holds,
    Caches,
}

#[derive(Clone)]
pub(crate) struct Db {
    pub clock: Clock,
    dialect: SqlDialect,
    writers: AnyPool,
    readers: AnyPool,
    /// Writers wait here without holding a connection, so a busy area cannot block another.
    queues: [Arc<Mutex<()>>; 4],
}

impl Db {
    pub fn new(dialect: SqlDialect, address: &AnyConnectOptions, clock: Clock) -> Self {
        let pool = |size| {
            let clock = clock.clone();
            AnyPoolOptions::new()
                .max_connections(size)
                .test_before_acquire(dialect == SqlDialect::Postgres)
                .acquire_timeout(match dialect {
                    SqlDialect::Sqlite => QUEUE_TIMEOUT,
                    SqlDialect::Postgres => CONNECT_TIMEOUT,
                })
                .idle_timeout(Duration::from_secs(60))
                .after_connect(move |connection, _| {
                    Box::pin(start_session(dialect, connection, clock.clone()))
                })
                .connect_lazy_with(address.clone())
        };
        let (writers, readers) = match dialect {
            SqlDialect::Sqlite => (pool(1), pool(2)),
            SqlDialect::Postgres => (pool(4), pool(4)),
        };
        Self { clock, dialect, writers, readers, queues: Default::default() }
    }

    pub async fn acquire_reader(&self) -> Result<PoolConnection<Any>> {
        run_with_timeout(self.readers.acquire()).await
    }

    pub async fn begin_write(&self, area: LockArea) -> Result<Tx> {
        let queue = self.queues[area as usize].clone().lock_owned();
        let queue_guard =
            tokio::time::timeout(QUEUE_TIMEOUT, queue).await.map_err(|_| build_timeout_error())?;
        let (writers, dialect) = (self.writers.clone(), self.dialect);
        let mut inner =
            run_to_completion(
                async move { writers.begin_with(dialect.get_begin_statement()).await },
            )
            .await?;
        dialect.lock_area(&mut inner, area).await?;
        Ok(Tx { inner, now: self.clock.now(), _queue_guard: queue_guard })
    }

    /// Follows a column in `ORDER BY`, so that text sorts alike on both databases.
    pub fn get_binary_collation(&self) -> &'static str {
        match self.dialect {
            SqlDialect::Sqlite => "",
            SqlDialect::Postgres => "COLLATE \"C\"",
        }
    }

    pub async fn close_pool(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}

/// A connection outside the pools, which hide why connecting fails.
pub(crate) async fn open_connection(address: &AnyConnectOptions) -> Result<AnyConnection> {
    let attempt = tokio::time::timeout(QUEUE_TIMEOUT, address.connect()).await;
    attempt.map_err(|_| build_timeout_error())?.map_err(Error::from_driver_error)
}

async fn start_session(
    dialect: SqlDialect,
    connection: &mut AnyConnection,
    clock: Clock,
) -> sqlx::Result<()> {
    if dialect == SqlDialect::Sqlite {
        return connection.execute(SQLITE_SESSION).await.map(drop);
    }
    connection.execute(POSTGRES_SESSION).await?;
    clock.sync_to_database(sqlx::query_scalar(POSTGRES_TIME).fetch_one(connection).await?);
    Ok(())
}

/// Runs `call` to completion even if the caller is cancelled. A connection interrupted in `BEGIN`
/// or `COMMIT` could return to the pool in a transaction unknown to the driver.
async fn run_to_completion<T: Send + 'static>(
    call: impl Future<Output = sqlx::Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(run_with_timeout(call)).await.map_err(Error::from_database_error)?
}

/// Rolls back when dropped.
pub(crate) struct Tx {
    inner: Transaction<'static, Any>,
    pub now: Millis,
    _queue_guard: OwnedMutexGuard<()>,
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        run_to_completion(self.inner.commit()).await
    }
}

impl Deref for Tx {
    type Target = AnyConnection;

    fn deref(&self) -> &AnyConnection {
        &self.inner
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut AnyConnection {
        &mut self.inner
    }
}
