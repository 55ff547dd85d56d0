//! The tools that a model can call: read-only ones on the repository, and the operator's.

pub(crate) mod external;
pub(crate) mod repository;
