//! A CPU time limit, which other load on the machine does not consume.

use std::time::{Duration, Instant};

/// Measures the CPU time of the creating thread, or wall-clock time where that is unavailable.
pub(crate) struct CpuBudget {
    limit: Duration,
    started: Instant,
    initial_cpu_time: Option<Duration>,
}

impl CpuBudget {
    pub fn new(limit: Duration) -> Self {
        Self { limit, started: Instant::now(), initial_cpu_time: thread_time() }
    }

    pub fn is_exhausted(&self) -> bool {
        // Wall-clock time is far cheaper to read, and is never less than the thread's CPU time.
        self.started.elapsed() > self.limit
            && (thread_time().zip(self.initial_cpu_time))
                .is_none_or(|(now, before)| now.saturating_sub(before) > self.limit)
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn thread_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().ok()
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn thread_time() -> Option<Duration> {
    None
}

#[cfg(all(test, any(target_os = "linux", target_os = "macos")))]
mod tests {
    use super::*;

    #[test]
    fn computation_consumes_the_budget_and_sleep_does_not() {
        let budget = CpuBudget::new(Duration::from_millis(50));
        std::thread::sleep(Duration::from_millis(60));
        assert!(!budget.is_exhausted());
        assert!((0..u32::MAX).any(|_| budget.is_exhausted()));
    }
}
