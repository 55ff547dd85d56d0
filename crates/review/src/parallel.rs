//! Runs CPU-bound work on multiple threads.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex, PoisonError};

/// More threads than this gain little and each holds a parser's memory.
const MAX_THREADS: usize = 4;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

thread_local! {
    static IS_SPREAD: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the order. Of nested calls, only the outermost one with several items starts threads.
pub fn map_in_parallel<T, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    task: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    let threads = items.len().min(*THREADS);
    if threads < 2 || IS_SPREAD.get() {
        return items.map(task).collect();
    }
    let items = Mutex::new(items.enumerate());
    let drain = || {
        let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
        IS_SPREAD.set(true);
        let done = std::iter::from_fn(next).map(|(index, item)| (index, task(item)));
        let done: Vec<_> = done.collect();
        IS_SPREAD.set(false);
        done
    };
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
        let mut results = drain();
        for thread in others {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs blocking or CPU-bound `task` on tokio's blocking thread pool.
pub async fn run_blocking<R: Send + 'static>(task: impl FnOnce() -> R + Send + 'static) -> R {
    match tokio::task::spawn_blocking(task).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // Only a runtime that is shutting down cancels blocking work.
        Err(_) => std::future::pending().await,
    }
}
