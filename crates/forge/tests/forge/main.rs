//! The clients against the fake forges, over real sockets and real git.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod addresses;
mod checks;
mod code;
mod events;
mod failures;
mod fallback;
mod fixture;
mod gitlab;
mod hooks;
mod identity;
mod posting;
mod reading;
mod users;
