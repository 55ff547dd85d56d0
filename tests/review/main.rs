//! `firstpass review`, through the real binary, real repositories and a scripted model.

#![allow(clippy::unwrap_used, reason = "a test helper fails by panicking")]

mod anchoring;
mod binding;
mod cache;
mod checks;
mod classification;
mod context;
mod coverage_property;
mod exemptions;
mod failures;
mod gate;
mod lessons;
mod limits;
mod llama;
#[cfg(unix)]
mod metadata;
mod omissions;
mod output;
mod prompts;
mod secrets;
mod selection;
mod suggestions;
mod targets;
mod tools;
mod truncation;
mod verifier;
mod world;
