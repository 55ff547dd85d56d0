//! GitHub's entry in the registry.

use firstpass_types::ForgeKind;
use reqwest::Url;

use super::{GitHub, ci, events, hook};
use crate::ForgeDescriptor;

const PUBLIC_API_URL: &str = "https://api.github.com";
const API_PATH: &str = "/api/v3";

pub(crate) static DESCRIPTOR: ForgeDescriptor = ForgeDescriptor {
    kind: ForgeKind::GitHub,
    public_api_url: Some(PUBLIC_API_URL),
    api_path: API_PATH,
    derive_root_urls,
    pull_route: "pull",
    accepts_both_pull_routes: true,
    has_nested_repositories: false,
    webhook_events: "Content type JSON, with pull requests, their reviews, review comments and threads, and \
        issue comments",
    connect: |config, http| Ok(Box::new(GitHub::new(config, http)?)),
    read_hook: hook::read_hook,
    parse_event: events::parse_event_payload,
    read_ci_run: ci::read_ci_run,
};

/// A URL without `API_PATH` is an API host, whose pages are on the host without `api.`.
fn derive_root_urls(url: &Url) -> (String, String) {
    let api = match url.host_str() {
        Some("github.com" | "www.github.com") => PUBLIC_API_URL,
        _ => url.as_str().trim_end_matches('/'),
    };
    let web = api.strip_suffix(API_PATH).map(str::to_owned);
    (api.to_owned(), web.unwrap_or_else(|| api.replacen("://api.", "://", 1)))
}
