//! The operator's tools, other linters' findings and `firstpass mcp`, through the real binary.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod actions;
mod agents;
mod calls;
mod files;
mod filtered_files;
mod findings;
mod pulls;
mod real;
mod settings;
mod support;
#[allow(dead_code, reason = "the review's own tests use the rest")]
#[path = "../review/world.rs"]
mod world;
