//! Prompt injection against a model that always complies. SECURITY.md lists the guarantees.
//!
//! The model gets instructions only from its prompt, and each test asserts that it followed them.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod approval;
mod detection;
mod fetching;
mod fixture;
mod leaking;
mod model;
mod running;
