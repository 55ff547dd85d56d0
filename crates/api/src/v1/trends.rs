//! The response of `GET /api/v1/stats`.

use serde::{Deserialize, Serialize};

use super::{Period, Span};

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// Withheld findings by reason. No other metric includes them.
    pub withheld: Vec<Share>,
    /// The worst first.
    pub modules: Vec<Ranked>,
    /// The most frequent first, like the repositories.
    pub kinds: Vec<Ranked>,
    pub repositories: Vec<Ranked>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bucket {
    /// Its first day, as in `2026-03-01`.
    pub start: String,
    pub figures: Figures,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// The total of the calls with configured prices; `None` if there were none.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Severities {
    pub blocker: u64,
    pub warning: u64,
    pub suggestion: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Categories {
    pub security: u64,
    pub logic: u64,
    pub performance: u64,
    pub maintainability: u64,
    pub style: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub name: String,
    pub findings: u64,
    /// The fraction of all findings in the list, from 0 to 1.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranked {
    pub name: String,
    /// A module's repository.
    pub repo: Option<String>,
    pub findings: u64,
    pub severities: Severities,
}

impl Trends {
    pub fn is_empty(&self) -> bool {
        self.totals == Figures::default()
    }
}

impl Severities {
    pub fn named(&self) -> [(&'static str, u64); 3] {
        [("blocker", self.blocker), ("warning", self.warning), ("suggestion", self.suggestion)]
    }
}

impl Categories {
    pub fn named(&self) -> [(&'static str, u64); 5] {
        [
            ("security", self.security),
            ("logic", self.logic),
            ("performance", self.performance),
            ("maintainability", self.maintainability),
            ("style", self.style),
        ]
    }
}
