//! Pull requests on a fake GitHub, through the real binary, real git and a scripted model.
//!
//! What holds on every forge and in both modes is in `tests/stories`.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

#[cfg(unix)]
mod action;
mod actions;
mod bindings;
mod fixture;
mod init;
mod reading;
mod rendering;
mod runs;

use firstpass_testkit::{assert_contains, assert_not_contains, scripted as model, shop};
