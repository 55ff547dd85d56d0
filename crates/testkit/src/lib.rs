//! Fake services and a repository builder for the tests of firstpass.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod bare_repo;
pub mod chat;
pub mod closed_port;
mod fake;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod http;
pub mod load_fixture;
pub mod model;
pub mod node;
pub mod project;
pub mod repo;
pub mod sandbox;
pub mod scenario;
pub mod scripted;
pub mod shop;
pub mod site;

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_not_contains(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
