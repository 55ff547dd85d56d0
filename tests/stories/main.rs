//! Pull request scenarios ("stories"), each written once and run on every forge, with `firstpass
//! review --post` and with `firstpass serve`.
//!
//! A story is a function listed in `list.rs`. It accesses the forge only through the test kit's
//! traits, and is independent of the mode. `matrix.rs` defines which tests run by default.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod commands;
mod decisions;
mod failures;
mod first_review;
mod gate;
mod learning;
#[macro_use]
mod list;
#[macro_use]
mod matrix;
mod fixture;
mod polling;
mod pushes;
mod rules;
mod server;
mod stage;
mod sweep;
mod triggers;
mod trust;

forge!(github, firstpass_testkit::github::FakeGitHub, whole);
forge!(gitlab, firstpass_testkit::gitlab::FakeGitLab);
forge!(gitea, firstpass_testkit::gitea::RealGitea, ignore = "needs Gitea: run .ci/check-gitea");
