//! GitLab's entry in the registry.

use firstpass_types::ForgeKind;

use super::{GitLab, ci, events, hook};
use crate::ForgeDescriptor;
use crate::site::derive_root_urls;

const API_PATH: &str = "/api/v4";

pub(crate) static DESCRIPTOR: ForgeDescriptor = ForgeDescriptor {
    kind: ForgeKind::GitLab,
    public_api_url: Some("https://gitlab.com/api/v4"),
    api_path: API_PATH,
    derive_root_urls: |url| derive_root_urls(url, API_PATH),
    pull_route: "-/merge_requests",
    accepts_both_pull_routes: false,
    has_nested_repositories: true,
    webhook_events: "Merge request events and comments",
    connect: |config, http| Ok(Box::new(GitLab::new(&config, http)?)),
    read_hook: hook::read_hook,
    parse_event: events::parse_event_payload,
    read_ci_run: ci::read_ci_run,
};
