//! The depth of a review.

use serde::{Deserialize, Serialize};

/// The thoroughness of a review. Ordered from lowest to highest.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
)]
pub enum Effort {
    /// One pass with the prepared context and no tools.
    #[serde(rename = "quick")]
    #[strum(serialize = "quick")]
    Quick,
    /// One pass in which the model may read more of the repository.
    #[default]
    #[serde(rename = "standard")]
    #[strum(serialize = "standard")]
    Standard,
    /// Several independent passes, merged before verification.
    #[serde(rename = "deep")]
    #[strum(serialize = "deep")]
    Deep,
}

impl Effort {
    pub const ALL: [Self; 3] = [Self::Quick, Self::Standard, Self::Deep];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
