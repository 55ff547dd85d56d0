//! The trends as a value. Only tests serialize it; the published form is the api crate's.

use serde::Serialize;

use super::{Period, Span};
use crate::row::map_columns;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trends {
    pub period: Period,
    /// None for all repositories.
    pub repo: Option<String>,
    /// How long each of the series' buckets is.
    pub step: Span,
    pub totals: Figures,
    /// Oldest first, without gaps.
    pub series: Vec<Bucket>,
    /// The outcomes of posted findings.
    pub outcomes: Vec<Share>,
    /// Findings of shadow reviews, which have no outcome since no author saw them.
    pub not_posted: u64,
    /// Withheld findings, by reason. No other statistic includes them.
    pub withheld: Vec<Share>,
    /// The worst first.
    pub modules: Vec<Ranked>,
    /// The most frequent first, like the repositories.
    pub kinds: Vec<Ranked>,
    pub repositories: Vec<Ranked>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bucket {
    /// Its first day, as in `2026-03-01`.
    pub start: String,
    pub figures: Figures,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub reviews: u64,
    pub incomplete_reviews: u64,
    pub shadow_reviews: u64,
    pub ci_reviews: u64,
    pub findings: u64,
    pub severities: Severities,
    pub categories: Categories,
    /// The sample size of the median and the 90th percentile below.
    pub first_reviews: u64,
    /// Rounded down to two significant digits.
    pub first_review_median_secs: Option<u64>,
    pub first_review_p90_secs: Option<u64>,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Of the calls that had prices; none if no call had.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Severities {
    pub blocker: u64,
    pub warning: u64,
    pub suggestion: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Categories {
    pub security: u64,
    pub logic: u64,
    pub performance: u64,
    pub maintainability: u64,
    pub style: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Share {
    pub name: String,
    pub findings: u64,
    /// Of its list's findings, from 0 to 1.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ranked {
    pub name: String,
    /// A module's repository.
    pub repo: Option<String>,
    pub findings: u64,
    pub severities: Severities,
}

map_columns! {
    Severities { blocker: "blocker", warning: "warning", suggestion: "suggestion" }
}

impl Severities {
    pub(super) fn total(&self) -> u64 {
        self.blocker + self.warning + self.suggestion
    }
}

impl Figures {
    pub(super) fn add_findings(&mut self, category: &str, found: Severities) {
        self.findings += found.total();
        self.severities.blocker += found.blocker;
        self.severities.warning += found.warning;
        self.severities.suggestion += found.suggestion;
        *match category {
            "security" => &mut self.categories.security,
            "performance" => &mut self.categories.performance,
            "maintainability" => &mut self.categories.maintainability,
            "style" => &mut self.categories.style,
            _ => &mut self.categories.logic,
        } += found.total();
    }
}
