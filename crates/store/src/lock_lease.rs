//! Distributed locks and semaphore slots, which expire if their holder dies.

use std::time::Duration;

use sqlx::AnyConnection;

use crate::clock::add_duration;
use crate::db::LockArea;
use crate::operators::generate_random_token;
use crate::sql::sql;
use crate::{Error, Millis, Result, Store};

/// A lock or a slot. Dropping it frees nothing: release it, or let it expire.
#[derive(Clone, Debug)]
pub struct LockLease {
    token: String,
    duration: Duration,
}

impl Store {
    /// Acquires the lock `name` for `duration`, unless it is held. To run a job once per interval
    /// across all nodes, acquire its lock for the interval and do not release it.
    pub async fn try_lock(&self, name: &str, duration: Duration) -> Result<Option<LockLease>> {
        self.try_acquire_lease(&format!("lock:{name}"), 1, duration).await
    }

    /// Acquires one of the `cap` slots of `endpoint` for `duration`, unless all are held.
    pub async fn try_acquire_slot(
        &self,
        endpoint: &str,
        cap: u32,
        duration: Duration,
    ) -> Result<Option<LockLease>> {
        self.try_acquire_lease(&format!("slot:{endpoint}"), cap, duration).await
    }

    async fn try_acquire_lease(
        &self,
        name: &str,
        cap: u32,
        duration: Duration,
    ) -> Result<Option<LockLease>> {
        if count_active_leases(&mut *self.db.acquire_reader().await?, name, self.now()).await?
            >= cap
        {
            return Ok(None);
        }
        let token = generate_random_token()?;
        let mut tx = self.db.begin_write(LockArea::Holds).await?;
        let now = tx.now;
        if count_active_leases(&mut tx, name, now).await? >= cap {
            return Ok(None);
        }
        sql("DELETE FROM holds WHERE expires_at <= $1").bind(now).execute(&mut tx).await?;
        let insert = sql("INSERT INTO holds (token, name, expires_at) VALUES ($1, $2, $3)");
        insert.bind(&token).bind(name).bind(add_duration(now, duration)).execute(&mut tx).await?;
        tx.commit().await?;
        Ok(Some(LockLease { token, duration }))
    }

    /// Renews `lease` for its full duration, or returns [`Error::LeaseLost`] if it has expired.
    pub async fn renew_lock(&self, lease: &LockLease) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Holds).await?;
        let renew = sql("UPDATE holds SET expires_at = $1 WHERE token = $2 AND expires_at > $3");
        let renew =
            renew.bind(add_duration(tx.now, lease.duration)).bind(&lease.token).bind(tx.now);
        if renew.execute(&mut tx).await? == 0 {
            return Err(Error::LeaseLost);
        }
        tx.commit().await
    }

    /// A no-op after `lease` has expired, even if the lock has another holder.
    pub async fn release_lock(&self, lease: &LockLease) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Holds).await?;
        sql("DELETE FROM holds WHERE token = $1").bind(&lease.token).execute(&mut tx).await?;
        tx.commit().await
    }
}

async fn count_active_leases(
    connection: &mut AnyConnection,
    name: &str,
    now: Millis,
) -> Result<u32> {
    let count = sql("SELECT COUNT(*) FROM holds WHERE name = $1 AND expires_at > $2");
    Ok(count.bind(name).bind(now).fetch_scalar(connection).await?.unwrap_or(0))
}
