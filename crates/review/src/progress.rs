//! Progress reporting for a review.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Planning,
    Reviewing { done: u64, total: u64 },
    Verifying { done: u64, total: u64 },
}

pub type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

/// Runs `tasks` concurrently and calls `report` as each finishes. Results keep the tasks' order.
pub(crate) async fn join_with_progress<T>(
    tasks: Vec<impl Future<Output = T>>,
    report: impl Fn(u64, u64),
) -> Vec<T> {
    let (done, total) = (AtomicU64::new(0), tasks.len() as u64);
    report(0, total);
    let tracked = tasks.into_iter().map(|task| async {
        let result = task.await;
        report(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        result
    });
    futures_util::future::join_all(tracked).await
}
