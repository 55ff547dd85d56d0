//! Gitea-specific tests against a real instance. `.ci/check-gitea` starts it and runs them.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

#[cfg(target_os = "linux")]
mod actions;
mod events;
mod fixture;
mod gate;
mod lifecycle;
mod permissions;
mod posting;
mod reading;
mod threads;
