//! Runs two closures in parallel.

use std::{panic, thread};

/// Overlaps git commands, for most of which process startup takes about as long as the work.
pub(crate) fn run_in_parallel<A, B: Send>(
    one: impl FnOnce() -> A,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(other);
        (one(), other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}
