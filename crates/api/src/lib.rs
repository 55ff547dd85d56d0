//! The HTTP API, as the server and its clients share it.

pub mod csv;
pub mod format;
mod trends_csv;
pub mod v1;

pub use trends_csv::format_trends_csv;

/// The file in the data directory to which a server writes the token of its first operator.
pub const ADMIN_TOKEN_FILE: &str = "admin-token";
