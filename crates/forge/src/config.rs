//! Connection settings for a forge: API URL, credentials and request timing.

use std::time::Duration;

use firstpass_types::{ForgeKind, Secret};

use crate::site::ForgeSite;
use crate::{Error, Forge, PullAddress, PullId, RemoteAddress, get_descriptor};

#[derive(Clone, Debug)]
pub struct ForgeConfig {
    pub kind: ForgeKind,
    /// Such as `https://HOST/api/v3`; `None` for github.com or gitlab.com. Git and web URLs are
    /// derived from it. Except on GitHub, the web root is accepted too.
    pub api_url: Option<String>,
    pub credentials: ForgeCredentials,
    pub timing: RequestTiming,
}

#[derive(Clone, Debug, Default)]
pub enum ForgeCredentials {
    /// Enough to read a public repository.
    #[default]
    None,
    /// A personal access token, an installation's token or the Actions token.
    Token(Secret),
    /// GitHub only. `id` is the App's id or client id; the key is PEM, in PKCS#1 or PKCS#8.
    App { id: String, private_key: Secret },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestTiming {
    /// The minimum interval between writes; GitHub asks for 1 s. It also applies to loopback
    /// addresses, so tests set it to zero.
    pub write_interval: Duration,
    /// The delay before a read's second attempt; doubled for the third.
    pub retry_delay: Duration,
    /// The maximum total time that one call waits for rate limits.
    pub max_rate_limit_wait: Duration,
    /// The timeout of one attempt.
    pub timeout: Duration,
}

impl Default for RequestTiming {
    fn default() -> Self {
        Self {
            write_interval: Duration::from_secs(1),
            retry_delay: Duration::from_millis(500),
            max_rate_limit_wait: Duration::from_secs(300),
            timeout: Duration::from_secs(60),
        }
    }
}

/// Sends no request. `http` supplies the certificates, proxy and user agent. Share the returned
/// client, so that `write_interval` applies to all writes to the host.
pub fn connect_forge(
    config: ForgeConfig,
    http: reqwest::ClientBuilder,
) -> Result<Box<dyn Forge>, Error> {
    (get_descriptor(config.kind).connect)(config, http)
}

impl ForgeConfig {
    /// Resolves `address` to a pull request on this forge, stripping the site's sub-path; `None` if
    /// it is on another forge. `OWNER/REPO#N` matches every forge.
    pub fn resolve_pull_id(&self, address: &PullAddress) -> Option<PullId> {
        let Some(site) = &address.site else {
            return Some(address.id.clone());
        };
        let configured_site =
            self.resolve_site().ok().filter(|_| address.kind == Some(self.kind))?;
        let repository =
            configured_site.parse_repository_url(&format!("{site}/{}", address.id.repository))?;
        Some(PullId::new(repository, address.id.number))
    }

    /// The value that [`Forge::host`] will return; `None` if `api_url` is invalid.
    pub fn resolve_host(&self) -> Option<String> {
        self.resolve_site().ok().map(|site| site.host)
    }

    /// The repository on this forge that a git remote points at; none if it points elsewhere.
    pub fn resolve_repository(&self, remote: &RemoteAddress) -> Option<String> {
        let site = self.resolve_site().ok()?;
        let scheme = site.api.scheme();
        site.parse_repository_url(&format!("{scheme}://{}/{}", remote.host, remote.repository))
            .or_else(|| {
                // An SSH remote has neither the web port nor the web sub-path.
                let is_same_host = site.host.split(':').next() == Some(remote.host.as_str());
                (is_same_host || site.host == remote.host).then(|| remote.repository.clone())
            })
    }

    /// The configuration for a pull request on `site` ([`PullAddress::site`]). Another host than
    /// the configured one is read without credentials.
    pub fn for_site(self, site: Option<&str>) -> Result<Self, Error> {
        let Some(site) = site else {
            return Ok(self);
        };
        let target_site = ForgeSite::from_web_url(self.kind, site)?;
        let is_configured =
            self.api_url.is_some() || get_descriptor(self.kind).public_api_url.is_some();
        if is_configured && self.resolve_site()?.host == target_site.host {
            return Ok(self);
        }
        Ok(Self {
            api_url: Some(target_site.api.into()),
            credentials: ForgeCredentials::None,
            ..self
        })
    }

    pub(crate) fn resolve_site(&self) -> Result<ForgeSite, Error> {
        ForgeSite::from_api_url(self.kind, self.api_url.as_deref())
    }
}
