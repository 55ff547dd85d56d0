//! Checks the manual: its commands run, its examples load, and its links resolve.
//!
//! The manual is every Markdown file in the root and in `docs/`, whatever it is called.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod command_lines;
mod links;
mod pages;
mod settings;
mod shell;
mod walkthrough;

use firstpass_testkit::sandbox::Sandbox;

fn create_sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
}

/// Reports all errors in one failure.
#[track_caller]
fn assert_no_errors(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
