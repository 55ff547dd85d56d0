use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970, in UTC.
pub type Millis = i64;

/// The clock for leases. On PostgreSQL it is synchronized to the database, so nodes agree.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    frozen_time: Option<Millis>,
    database_offset: Arc<AtomicI64>,
    advanced: Arc<AtomicI64>,
}

impl Clock {
    /// A clock that only [`Clock::advance`] moves, for tests.
    pub fn frozen_at(at: Millis) -> Self {
        Self { frozen_time: Some(at), ..Self::default() }
    }

    /// Moves this clock and its clones forward, for tests.
    pub fn advance_time(&self, by: Duration) {
        self.advanced.fetch_add(add_duration(0, by), Relaxed);
    }

    pub fn now(&self) -> Millis {
        let running = || get_system_time() + self.database_offset.load(Relaxed);
        self.frozen_time.unwrap_or_else(running).saturating_add(self.advanced.load(Relaxed))
    }

    pub(crate) fn sync_to_database(&self, database_time: Millis) {
        self.database_offset.store(database_time - get_system_time(), Relaxed);
    }
}

fn get_system_time() -> Millis {
    add_duration(0, SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub(crate) fn add_duration(start: Millis, duration: Duration) -> Millis {
    start.saturating_add(duration.as_millis().try_into().unwrap_or(Millis::MAX))
}

pub(crate) fn subtract_duration(end: Millis, duration: Duration) -> Millis {
    end.saturating_sub(add_duration(0, duration))
}
