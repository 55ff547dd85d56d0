//! Why a model call gave no usable reply, and which model it was made to.

use std::path::PathBuf;

#[derive(Debug)]
pub enum ModelFailure {
    TooLong(firstpass_model::Error),
    Model(firstpass_model::Error),
    /// The reply reached the output token limit. Its complete part has been parsed.
    CutOff,
    /// The reply was well formed, but said that the model did not review the code.
    Refused,
    Unreadable {
        text: String,
        sample: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ModelRole {
    Reviewer,
    Verifier,
}
