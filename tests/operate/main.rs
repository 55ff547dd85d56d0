//! Operating a server: its API and metrics, and the commands `board`, `operator` and `database`.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic like the tests")]

mod api;
mod board;
mod database;
mod fixture;
mod openapi;
mod operators;
