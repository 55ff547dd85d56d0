//! Request bodies and query strings.

use std::collections::BTreeMap;

use firstpass_report::{Report, Usage};
use serde::{Deserialize, Serialize};

use super::{Outcome, PullState, ReportStatus};

/// What a CI job sends to `POST /api/v1/reports`, so that its reviews count in the trends.
#[derive(Serialize, Deserialize)]
pub struct CiReport {
    /// `HOST/OWNER/REPO`.
    pub repo: String,
    pub number: u64,
    /// The idempotency key: equal for a resent report, unique otherwise.
    pub run: String,
    pub state: PullState,
    #[serde(default)]
    pub seconds: u32,
    /// Whether the review ran in shadow mode, and so was not posted.
    #[serde(default)]
    pub shadow: bool,
    /// None if this run reviewed nothing.
    pub report: Option<Report>,
    pub usage: Option<Usage>,
    /// By the findings' ids.
    #[serde(default)]
    pub outcomes: BTreeMap<String, Outcome>,
}

/// The response to a [`CiReport`].
#[derive(Serialize)]
pub struct CiReportReceipt {
    pub status: ReportStatus,
}

/// Unknown fields are rejected, so that a misspelled `head` cannot bypass the commit check.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnblockQuery {
    pub head: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FalseAlarmQuery {
    #[serde(default)]
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryQuery {
    pub name: String,
}
