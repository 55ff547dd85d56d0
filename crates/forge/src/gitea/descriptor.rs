//! Gitea's entry in the registry.

use firstpass_types::ForgeKind;

use super::{Gitea, ci, events, hook};
use crate::ForgeDescriptor;
use crate::site::derive_root_urls;

const API_PATH: &str = "/api/v1";

pub(crate) static DESCRIPTOR: ForgeDescriptor = ForgeDescriptor {
    kind: ForgeKind::Gitea,
    public_api_url: None,
    api_path: API_PATH,
    derive_root_urls: |url| derive_root_urls(url, API_PATH),
    pull_route: "pulls",
    accepts_both_pull_routes: true,
    has_nested_repositories: false,
    webhook_events: "Content type JSON, with all pull request events",
    connect: |config, http| Ok(Box::new(Gitea::new(&config, http)?)),
    read_hook: hook::read_hook,
    parse_event: events::parse_event_payload,
    read_ci_run: ci::read_ci_run,
};
