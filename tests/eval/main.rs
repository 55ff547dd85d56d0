//! `firstpass eval` through the real binary.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod fixture;
mod inputs;
mod other_tools;
mod repositories;
mod scoring;
