//! Everything the server keeps, on SQLite or PostgreSQL: plain values in and out.
//!
//! All calls are methods of [`Store`], which is cheap to clone. All are cancellation-safe: a
//! dropped call takes effect completely or not at all. Times are [`Millis`].
//!
//! | To | Call |
//! |---|---|
//! | Start | [`Store::open`] in the server, [`Store::attach`] in a command beside it |
//! | Store a webhook | [`Store::store_delivery`] |
//! | Run intake | [`Store::claim_delivery`], then [`Store::end_delivery`] with its [`Effect`]s |
//! | Run a worker | [`Store::claim_card`], [`Store::renew_card_lease`], [`Store::record_effects`], then [`Store::end_run`] |
//! | Wait for work | [`Store::watch_cards`], [`Store::watch_deliveries`], and a poll for the rest |
//! | Write without a lease | [`Store::apply_effects`] |
//! | Operate | [`Store::authenticate`], [`Store::unblock_card`], [`Store::retry_card`], [`Store::cancel_card`] |
//! | Read trends | [`Store::compute_trends`], [`Store::list_group_findings`], [`Store::add_ci_run`] |
//! | Run maintenance | [`Store::try_lock`], [`Store::archive_cards`], [`Store::trim_replies`] |
//! | Call a model | [`Store::try_acquire_slot`], [`Store::get_cached_reply`], [`Store::count_tokens_today`] |
//!
//! The store masks nothing: give it text whose secrets are masked already.

mod address;
mod audit;
mod board;
mod clock;
mod console_tasks;
mod db;
mod deliveries;
mod details;
mod effect;
mod error;
mod exchanges;
mod false_alarms;
mod history;
mod lessons;
mod lock_lease;
mod names;
mod operators;
mod page;
mod poller;
mod reply_cache;
mod review_states;
mod row;
mod samples;
mod schema;
mod sessions;
mod settings_overrides;
mod sql;
mod store;
mod transfer;
mod trends;

pub use audit::{AuditEvent, AuditFilter};
pub use board::{
    Card, CardClaim, CardCount, CardFilter, CardLease, ColumnFilter, Kind, NewCard, PullRequestKey,
    RetryPolicy, Revision, RunEnd, State, SupersedeScope,
};
pub use clock::{Clock, Millis};
pub use console_tasks::{ConsoleTaskKind, ConsoleTaskRecord, ConsoleTaskState};
pub use deliveries::{
    Delivery, DeliveryClaim, DeliveryEnd, DeliveryFilter, DeliveryLease, DeliveryState,
    NewDelivery, StoreOutcome,
};
pub use details::{PullDetails, UsageTotal};
pub use effect::{AppliedEffects, Effect};
pub use error::{Error, Result};
pub use exchanges::{Exchange, ModelCallRecord};
pub use false_alarms::FalseAlarm;
pub use history::{
    Finding, HistoryFilter, NewCiRun, NewFinding, NewPost, NewReview, NewUsage, Outcome, Post,
    Review, TokensToday, Usage,
};
pub use lessons::{Lesson, LessonSource, LessonState, LessonText, NewLesson};
pub use lock_lease::LockLease;
pub use operators::{Operator, OperatorToken, Reporter, Role};
pub use page::{Page, Paged};
pub use poller::SeenPull;
pub use samples::Sample;
pub use sessions::Session;
pub use settings_overrides::SettingsOverride;
pub use store::{DatabaseLocation, Store, StoreOptions};
pub use transfer::{backup_sqlite, copy_to_postgres};
pub use trends::{
    Bucket, Categories, Figures, FindingGroup, Period, Ranked, Severities, Share, Span,
    TrendFilter, Trends,
};
