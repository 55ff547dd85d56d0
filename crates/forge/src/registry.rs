//! What each forge registers. The list of forges is `FORGES` in the crate root.

use firstpass_types::ForgeKind;
use reqwest::header::HeaderMap;
use reqwest::{ClientBuilder, Url};
use serde_json::Value;

use crate::ci::CiEnvironment;
use crate::{CiRun, Error, FORGES, Forge, ForgeConfig, ForgeEvent, WebhookHeaders};

type ConnectFn = fn(ForgeConfig, ClientBuilder) -> Result<Box<dyn Forge>, Error>;

/// Everything about one forge that is needed without a connection to it.
pub struct ForgeDescriptor {
    pub(crate) kind: ForgeKind,
    /// The API of the hosted service. Without one, the settings must give `api_url`.
    pub public_api_url: Option<&'static str>,
    /// The path of a self-hosted API below the web root, such as `/api/v4`.
    pub api_path: &'static str,
    /// Derives the API root and the web root, in that order, from a configured `api_url`.
    pub(crate) derive_root_urls: fn(&Url) -> (String, String),
    /// The part of a pull request's URL between the repository and the number.
    pub(crate) pull_route: &'static str,
    /// Whether both `/pull/N` and `/pulls/N` open a pull request.
    pub accepts_both_pull_routes: bool,
    /// Whether a repository's name may have more segments than `OWNER/REPO`.
    pub(crate) has_nested_repositories: bool,
    /// The webhook events that an operator must select, as the console shows them.
    pub webhook_events: &'static str,
    pub(crate) connect: ConnectFn,
    pub(crate) read_hook: fn(&HeaderMap) -> WebhookHeaders,
    /// Takes the event's name and its payload.
    pub(crate) parse_event: fn(&str, &Value) -> Result<ForgeEvent, Error>,
    /// Returns `None` outside this forge's CI jobs.
    pub(crate) read_ci_run: fn(CiEnvironment) -> Result<Option<CiRun>, Error>,
}

pub fn get_descriptor(kind: ForgeKind) -> &'static ForgeDescriptor {
    FORGES.into_iter().find(|it| it.kind == kind).expect("`FORGES` lists every `ForgeKind`")
}

#[cfg(test)]
mod tests {
    use super::{FORGES, ForgeKind};

    #[test]
    fn every_forge_kind_is_registered_once() {
        let mut kinds = FORGES.map(|it| it.kind);
        kinds.sort();
        assert_eq!(kinds, ForgeKind::ALL);
    }
}
