//! `firstpass serve`: webhooks, workers and schedules around the board.
//!
//! `webhook` stores a delivery, `intake` converts it into cards, and `work` runs each card as a
//! step of the pull request workflow. `scheduler` runs periodic tasks. All share one [`Server`].

pub mod api;
mod bindings;
mod chat;
mod ci_report;
mod config;
pub mod console_tasks;
mod error;
pub mod false_alarms;
mod host_limiter;
pub mod hosts;
mod http;
mod intake;
pub mod lessons;
mod metrics;
mod overrides;
mod payload_sanitizer;
mod pool;
mod repositories;
mod restrictions;
pub mod rules;
mod scheduler;
mod server;
mod setup_warnings;
mod signature;
pub mod stats;
pub mod throttle;
mod tools;
mod webhook;
pub mod work;

use firstpass_settings::repos;

pub use config::{Config, SettingsSource, to_duration};
pub use error::Error;
pub use overrides::OverrideKind;
pub use server::Server;
