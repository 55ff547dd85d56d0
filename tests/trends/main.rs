//! The trends, `firstpass stats`, reports from CI and the set-up pages, through the real binary.
//!
//! The store's own tests compare every figure with an independent count.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic like the tests")]

mod fixture;
mod pages;
mod previews;
mod reports;
mod setup;
mod stats;
