//! Host faults: a full disk, a missing git, closed pipes and signals.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic like the tests")]

mod disk;
mod fixture;
mod git;
mod pipes;
mod signals;
