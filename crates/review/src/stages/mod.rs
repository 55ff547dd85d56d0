//! The stages of a review, in order: `plan`, `checks` and `drafting`, `anchor`, `verify`, `select`
//! and `conclude`. `pipeline` calls them.

pub(crate) mod anchor;
pub(crate) mod checks;
pub(crate) mod conclude;
pub(crate) mod drafting;
pub(crate) mod plan;
pub(crate) mod select;
pub(crate) mod verify;
