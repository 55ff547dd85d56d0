//! `firstpass serve` through the real binary, with a fake GitHub, real git and a scripted model.
//!
//! The stories run on SQLite, or on PostgreSQL when `FIRSTPASS_TEST_POSTGRES_URL` is set.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod bindings;
mod chat;
mod database;
mod deliveries;
mod fixture;
mod forge;
mod gate;
mod git_outage;
mod hosts;
mod intake;
mod lifecycle;
mod operating;
mod overrides;
mod repositories;
mod scheduler;
mod workers;

use firstpass_testkit::node::{self, WAIT_TIMEOUT, wait_for_value as wait_for, wait_until};
use firstpass_testkit::{assert_contains, scripted as model, shop};
