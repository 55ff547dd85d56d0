//! Rules and `firstpass rules`, through the real binary. See `tests/stories` for pull requests.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod actions;
mod adding;
mod conditions;
mod fixture;
mod model_conditions;
