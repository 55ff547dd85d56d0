//! Small types that several crates share, each defined once.

mod check_names;
mod classification;
mod effort;
mod forge_kind;
mod line_ending;
mod locale;
mod location;
pub mod path;
mod provider;
mod secret;
mod serde_remote;
mod side;
mod span;

pub use check_names::REVIEWER_INSTRUCTION;
pub use classification::{Category, Severity};
pub use effort::Effort;
pub use forge_kind::ForgeKind;
pub use line_ending::LineEnding;
pub use locale::Locale;
pub use location::Location;
pub use provider::Provider;
pub use secret::Secret;
pub use side::Side;
pub use span::Span;
