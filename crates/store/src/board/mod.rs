//! Cards. `state_machine` decides every state transition, and only `transitions` writes one.

mod card;
mod columns;
mod listing;
mod operator_actions;
mod state_machine;
#[cfg(test)]
mod state_machine_tests;
mod transitions;
mod worker_actions;

pub use card::{Card, NewCard, PullRequestKey, Revision, SupersedeScope};
pub use columns::ColumnFilter;
pub use listing::{CardCount, CardFilter};
pub use state_machine::{Kind, RetryPolicy, State};
pub(crate) use transitions::{ensure_card, recover_cards, supersede_cards};
pub use worker_actions::{CardClaim, CardLease, RunEnd};
