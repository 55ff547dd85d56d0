//! A service-independent chat message.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// All text is plain and is escaped for every service. The serialised form is the generic webhook's
/// body, so fields may be added but never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Stable across retries, so that a receiver can deduplicate.
    #[serde(rename = "id")]
    pub id: String,
    /// `result`, `approval`, `failure`, `digest` or `test`.
    #[serde(rename = "event")]
    pub event: String,
    #[serde(rename = "title")]
    pub title: String,
    /// The most important come first, since those that do not fit are dropped from the end.
    #[serde(rename = "lines")]
    pub lines: Vec<String>,
    #[serde(rename = "link")]
    pub link: Option<String>,
    /// Machine-readable event data.
    #[serde(rename = "data")]
    pub data: Value,
}
