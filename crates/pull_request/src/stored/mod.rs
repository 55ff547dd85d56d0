//! The state that outlives a run, in comment markers, the server's database and card payloads.

pub mod fingerprints;
pub mod marker;
pub mod receipts;
pub mod results;
pub mod review_state;
pub mod reviewed_lines;
mod truncate;
#[rustfmt::skip]
mod v1;
