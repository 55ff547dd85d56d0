//! The types of `/api/v1`.
//!
//! Published format: each field's name is its JSON name, and its position is its position in the
//! response. Never rename or remove a field; add one with `#[serde(default)]`, and describe it in
//! the server's `openapi.json`, against which `tests/operate` checks the responses.

mod enums;
mod requests;
mod resources;
mod trends;

pub use enums::*;
pub use requests::*;
pub use resources::*;
pub use trends::*;
