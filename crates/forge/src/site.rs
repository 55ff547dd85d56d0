//! The addresses of one forge.

use firstpass_types::ForgeKind;
use reqwest::Url;

use crate::address::{format_host, is_repository_path};
use crate::{Error, PullId, get_descriptor};

#[derive(Clone, Debug)]
pub(crate) struct ForgeSite {
    pub kind: ForgeKind,
    pub api: Url,
    /// The root URL for web pages and git, with any sub-path and no trailing slash.
    pub web: String,
    pub host: String,
}

/// The API root and the web root, for a `url` that is either of them.
pub(crate) fn derive_root_urls(url: &Url, api_path: &str) -> (String, String) {
    let url = url.as_str().trim_end_matches('/');
    let web = url.strip_suffix(api_path).unwrap_or(url);
    (format!("{web}{api_path}"), web.to_owned())
}

impl ForgeSite {
    pub fn from_api_url(kind: ForgeKind, api_url: Option<&str>) -> Result<Self, Error> {
        let public = get_descriptor(kind).public_api_url;
        api_url.or(public).and_then(|url| Self::parse_url(kind, url)).ok_or_else(|| {
            let (variable, path) =
                (kind.format_variable_name("API_URL"), get_descriptor(kind).api_path);
            Error::invalid(format!("the address of {kind}'s API is not valid")).with_hint(format!(
                "set {variable} to https://HOST{path}, with no user name, password or query"
            ))
        })
    }

    /// The site whose pages are at `web`.
    pub fn from_web_url(kind: ForgeKind, web: &str) -> Result<Self, Error> {
        let site = Self::from_api_url(kind, Some(web))?;
        if site.api.as_str().trim_end_matches('/') != site.web {
            return Ok(site);
        }
        Self::from_api_url(kind, Some(&format!("{}{}", site.web, get_descriptor(kind).api_path)))
    }

    fn parse_url(kind: ForgeKind, api_url: &str) -> Option<Self> {
        let parsed_url = Url::parse(api_url.trim()).ok().filter(|url| {
            let has_extras = !url.username().is_empty()
                || url.password().is_some()
                || url.query().or(url.fragment()).is_some();
            matches!(url.scheme(), "http" | "https") && !has_extras
        })?;
        let (api, web) = (get_descriptor(kind).derive_root_urls)(&parsed_url);
        let host = format_host(&Url::parse(&web).ok()?);
        Some(Self { kind, api: Url::parse(&api).ok()?, web, host })
    }

    /// The repository path of the URL `page`, if it is on this site.
    pub fn parse_repository_url(&self, page: &str) -> Option<String> {
        let (page, web) = (Url::parse(page).ok()?, Url::parse(&self.web).ok()?);
        let host = format_host(&page);
        let host = if host == "www.github.com" { "github.com" } else { &host };
        let path = page.path().strip_prefix(web.path().trim_end_matches('/'))?.strip_prefix('/')?;
        (host == self.host && is_repository_path(path)).then(|| path.to_owned())
    }

    pub fn build_pull_url(&self, id: &PullId) -> String {
        let route = get_descriptor(self.kind).pull_route;
        format!("{}/{}/{route}/{}", self.web, id.repository, id.number)
    }
}
