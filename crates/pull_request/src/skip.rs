//! The reasons for skipping a review.

/// Why an automatic review is skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReviewSkipReason {
    Closed,
    Paused,
    Draft,
    Label(String),
    /// The names of the user-defined rules that skipped it.
    Rules(Vec<String>),
    OnlyOnce,
    OnlyOnRequest,
}
