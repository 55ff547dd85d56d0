//! Code quality trends.
//!
//! Every write to the history also flushes a [`CounterBatch`] in its transaction, so a page reads a
//! few thousand counters regardless of the history's size.

mod backfill;
mod counters;
mod kind;
mod module;
mod period;
mod queries;
mod statistics;

pub(crate) use counters::{CountedFinding, CountedReview, CountedUsage, CounterBatch};
pub(crate) use kind::classify_finding;
pub(crate) use module::derive_module;
pub(crate) use period::DAY;
pub use period::{Period, Span};
pub use queries::{FindingGroup, TrendFilter};
pub use statistics::{Bucket, Categories, Figures, Ranked, Severities, Share, Trends};
