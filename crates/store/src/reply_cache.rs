//! The cache of model replies, which lets any node resume a review without paying again.

use serde_json::Value;

use crate::db::LockArea;
use crate::row::map_columns;
use crate::sql::{Argument, sql, validate_indexed_text};
use crate::{Error, Millis, Result, Store};

const TRIM_BATCH: u32 = 200;

struct CacheEntryRow {
    key: String,
    bytes: u64,
}

map_columns! {
    CacheEntryRow { key: "key", bytes: "bytes" }
}

impl Store {
    pub async fn get_cached_reply(&self, key: &str) -> Result<Option<Value>> {
        let select = sql("SELECT reply FROM replies WHERE key = $1").bind(key);
        let Some(reply) =
            select.fetch_scalar::<String>(&mut *self.db.acquire_reader().await?).await?
        else {
            return Ok(None);
        };
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        let touch = sql("UPDATE replies SET used_at = $1 WHERE key = $2");
        touch.bind(tx.now).bind(key).execute(&mut tx).await?;
        tx.commit().await?;
        serde_json::from_str(&reply).map(Some).map_err(Error::from_database_error)
    }

    pub async fn cache_reply(&self, key: &str, reply: &Value) -> Result<()> {
        let reply = Argument::from(reply);
        let bytes = if let Argument::Text(Some(text)) = &reply { text.len() } else { 0 };
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        sql("INSERT INTO replies (key, bytes, used_at, reply) VALUES ($1, $2, $3, $4)
             ON CONFLICT (key) DO UPDATE
             SET bytes = excluded.bytes, used_at = excluded.used_at, reply = excluded.reply")
        .bind(validate_indexed_text(key)?)
        .bind(bytes as u64)
        .bind(tx.now)
        .bind(reply)
        .execute(&mut tx)
        .await?;
        tx.commit().await
    }

    /// Drops the least recently used replies until the rest fit in `cap` bytes, and returns the bytes
    /// left. Whatever was used since the oldest running card was claimed stays, even over the cap.
    pub async fn trim_replies(&self, cap: u64) -> Result<u64> {
        let (mut total, in_use_since) = self.get_cache_usage().await?;
        while total > cap {
            let mut tx = self.db.begin_write(LockArea::Caches).await?;
            let oldest =
                sql("SELECT key, bytes FROM replies WHERE used_at < $1 ORDER BY used_at LIMIT $2");
            let oldest: Vec<CacheEntryRow> =
                oldest.bind(in_use_since).bind(TRIM_BATCH).fetch_rows(&mut tx).await?;
            if oldest.is_empty() {
                break;
            }
            for entry in oldest {
                if total > cap {
                    sql("DELETE FROM replies WHERE key = $1")
                        .bind(&entry.key)
                        .execute(&mut tx)
                        .await?;
                    total = total.saturating_sub(entry.bytes);
                }
            }
            tx.commit().await?;
        }
        Ok(total)
    }

    async fn get_cache_usage(&self) -> Result<(u64, Millis)> {
        let now = self.now();
        let mut connection = self.db.acquire_reader().await?;
        let total = sql("SELECT CAST(SUM(bytes) AS BIGINT) FROM replies")
            .fetch_scalar(&mut connection)
            .await?;
        let claimed = sql(
            "SELECT MIN(updated_at) FROM cards WHERE lease_until IS NOT NULL AND state = 'running'",
        );
        Ok((total.unwrap_or(0), claimed.fetch_scalar(&mut connection).await?.unwrap_or(now)))
    }
}
