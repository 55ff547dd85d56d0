//! A finding's severity and category.

use serde::{Deserialize, Serialize};

/// A finding's severity. Ordered from lowest to highest.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
)]
pub enum Severity {
    #[serde(rename = "suggestion")]
    #[strum(serialize = "suggestion")]
    Suggestion,
    #[serde(rename = "warning")]
    #[strum(serialize = "warning")]
    Warning,
    #[serde(rename = "blocker")]
    #[strum(serialize = "blocker")]
    Blocker,
}

impl Severity {
    pub const DESCENDING: [Self; 3] = [Self::Blocker, Self::Warning, Self::Suggestion];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A dimension of review. Ordered by priority, the most important first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
)]
pub enum Category {
    #[serde(rename = "security")]
    #[strum(serialize = "security")]
    Security,
    #[serde(rename = "logic")]
    #[strum(serialize = "logic")]
    Logic,
    #[serde(rename = "performance")]
    #[strum(serialize = "performance")]
    Performance,
    #[serde(rename = "maintainability")]
    #[strum(serialize = "maintainability")]
    Maintainability,
    #[serde(rename = "style")]
    #[strum(serialize = "style")]
    Style,
}

impl Category {
    pub const ALL: [Self; 5] =
        [Self::Security, Self::Logic, Self::Performance, Self::Maintainability, Self::Style];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
