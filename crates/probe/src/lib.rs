//! Tests of a model, a forge and the model bindings, for `firstpass doctor` and the console alike.

mod bindings;
mod forge;
mod model;

use serde::{Deserialize, Serialize};

pub use self::bindings::{BindingPattern, BindingStatus, check_repository_exists};
pub use self::forge::check_forge;
pub use self::model::{check_model_connections, check_seeded_bug};

/// Stored format: the serialized field names must not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeResult {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "result")]
    pub result: Result<String, ProbeFailure>,
    /// Informational messages that do not fail the check.
    #[serde(rename = "notes")]
    pub notes: Vec<String>,
}

/// Stored format: the serialized field names must not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeFailure {
    #[serde(rename = "message")]
    pub message: String,
    #[serde(rename = "hint")]
    pub hint: Option<String>,
    /// The model or forge failed, as opposed to the settings being wrong.
    #[serde(rename = "is_service")]
    pub is_service_failure: bool,
}

impl ProbeResult {
    fn new(name: &str, result: Result<String, ProbeFailure>) -> Self {
        Self { name: name.to_owned(), result, notes: Vec::new() }
    }
}

impl ProbeFailure {
    fn service(message: impl ToString, hint: Option<&str>) -> Self {
        Self {
            message: message.to_string(),
            hint: hint.map(str::to_owned),
            is_service_failure: true,
        }
    }

    fn usage(message: impl ToString, hint: Option<&str>) -> Self {
        Self { is_service_failure: false, ..Self::service(message, hint) }
    }
}
