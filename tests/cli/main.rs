//! The real binary, run as a user would run it.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

#[cfg(unix)]
mod data_directory;
mod doctor;
mod forges;
mod init;
mod local_server;
mod settings;
mod shell;

use firstpass_testkit::sandbox::Sandbox;

fn create_sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
}

/// Collapses whitespace before comparing, so that alignment and wrapping do not matter.
#[track_caller]
fn assert_contains(text: &str, part: &str) {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words(text).contains(&words(part)), "expected {part:?} in:\n{text}");
}
