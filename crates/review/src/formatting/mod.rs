//! Formats code and pull request text for a model, in prompts and in tool results.

pub(crate) mod listing;
pub(crate) mod pull_request;
pub(crate) mod sections;
