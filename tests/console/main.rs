//! The console through the real binary: over HTTP, and in Chromium when `.ci/check-console` runs it.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod access;
mod approvals;
mod audit;
mod browser;
mod client;
mod example;
mod fixture;
mod in_browser;
mod lessons;
mod lessons_export;
mod pages;
mod rules;
mod tools;

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
fn assert_not_contains(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
