//! Builds forge clients from the operator's settings. Makes no requests.

mod selection;

use std::path::PathBuf;
use std::time::Duration;

use firstpass_change::decode_text;
use firstpass_forge::{
    FetchOptions, Forge, ForgeConfig, ForgeCredentials, PullAddress, PullId, RemoteAddress,
    RequestTiming, get_descriptor,
};
use firstpass_review::GUIDELINE_NAMES;
use firstpass_review::lessons::LESSONS_FILE;
use firstpass_rules::CODEOWNERS_PATHS;
use firstpass_settings::{ForgeSettings, Forges, REPOSITORY_FILE, Settings};
use firstpass_types::Secret;

use crate::error::Error;

/// A forge client with its per-host settings.
pub struct ForgeHost {
    pub forge: Box<dyn Forge>,
    pub settings: ForgeSettings,
    /// `clone` is always `None`.
    pub fetch_options: FetchOptions,
    /// Set if the host is absent from the settings, in which case it has no credentials.
    pub configuration_hint: Option<String>,
}

impl ForgeHost {
    pub fn new(settings: &Settings, section: &ForgeSettings) -> Result<Self, Error> {
        Self::with_max_rate_limit_wait(
            settings,
            section,
            RequestTiming::default().max_rate_limit_wait,
        )
    }

    /// A rate limit longer than `max_wait` becomes an error.
    fn with_max_rate_limit_wait(
        settings: &Settings,
        section: &ForgeSettings,
        max_wait: Duration,
    ) -> Result<Self, Error> {
        let mut config =
            ForgeConfig { credentials: load_credentials(section)?, ..build_forge_config(section) };
        config.timing.max_rate_limit_wait = max_wait;
        let proxy = section.proxy.as_ref().map(|proxy| proxy.expose_secret());
        let http = firstpass_http::create_client_builder(section.ca_file.as_deref(), proxy);
        let hint = format!("check `ca_file` and `proxy` in [{}]", section.section);
        let forge =
            firstpass_forge::connect_forge(config, http.map_err(|it| Error::usage(it, hint))?)?;
        let base_files = [REPOSITORY_FILE, LESSONS_FILE, ".gitattributes"]
            .into_iter()
            .chain(GUIDELINE_NAMES)
            .chain(CODEOWNERS_PATHS);
        let fetch_options = FetchOptions {
            clone_directory: None,
            mirrors_directory: Some(get_mirrors_directory(settings)),
            ca_file: section.ca_file.clone(),
            proxy: proxy.map(str::to_owned),
            base_files: base_files.map(str::to_owned).collect(),
        };
        Ok(Self { forge, settings: section.clone(), fetch_options, configuration_hint: None })
    }

    /// Every configured forge, for a server. Defaults to github.com.
    pub fn connect_all(settings: &Settings) -> Result<Vec<Self>, Error> {
        // A write times out after half a lease. A longer rate limit defers the card instead, which
        // does not count as a failed attempt.
        let max_wait = Duration::from_secs_f64(settings.server.lease_secs / 8.0);
        let connect = |section| Self::with_max_rate_limit_wait(settings, section, max_wait);
        list_configured_forges(&settings.forges).into_iter().map(connect).collect()
    }

    /// The lowercase host name, with the port unless it is the default.
    pub fn name(&self) -> &str {
        self.forge.host()
    }

    /// The id of the pull request at `address`, or `None` if it is on another host.
    pub fn resolve_pull_id(&self, address: &PullAddress) -> Option<PullId> {
        build_forge_config(&self.settings).resolve_pull_id(address)
    }

    /// The repository path of `remote` on this forge, or `None` if it is on another host.
    pub fn resolve_repository(&self, remote: &RemoteAddress) -> Option<String> {
        build_forge_config(&self.settings).resolve_repository(remote)
    }
}

/// The directory that contains every host's mirrors.
pub fn get_mirrors_directory(settings: &Settings) -> PathBuf {
    settings.storage.data_dir.join("mirrors")
}

pub(crate) fn get_retry_delay(forges: &Forges, forge: &dyn Forge) -> Duration {
    let matches_host = |it: &&ForgeSettings| get_host_name(it).as_deref() == Some(forge.host());
    let section = list_configured_forges(forges).into_iter().find(matches_host);
    Duration::from_millis(section.unwrap_or(forges.get_section(forge.kind())).retry_pause_ms)
}

/// Never empty. A section with only a token and no public API is ignored: it identifies no host,
/// and the token may be another program's.
fn list_configured_forges(forges: &Forges) -> Vec<&ForgeSettings> {
    let has_host = |it: &ForgeSettings| {
        it.api_url.is_some() || get_descriptor(it.kind).public_api_url.is_some()
    };
    let set: Vec<_> = forges.iter().filter(|it| it.is_set() && has_host(it)).collect();
    if set.is_empty() { vec![&forges.github] } else { set }
}

fn get_host_name(section: &ForgeSettings) -> Option<String> {
    build_forge_config(section).resolve_host()
}

/// Without credentials.
fn build_forge_config(section: &ForgeSettings) -> ForgeConfig {
    ForgeConfig {
        kind: section.kind,
        api_url: section.api_url.clone(),
        credentials: ForgeCredentials::None,
        timing: RequestTiming {
            write_interval: Duration::from_millis(section.write_pause_ms),
            retry_delay: Duration::from_millis(section.retry_pause_ms),
            ..RequestTiming::default()
        },
    }
}

fn load_credentials(section: &ForgeSettings) -> Result<ForgeCredentials, Error> {
    let name = &section.section;
    let key = match (&section.app_key, &section.app_key_file) {
        (Some(key), _) => Some(key.expose_secret().to_owned()),
        (None, Some(path)) => Some(decode_text(&std::fs::read(path).map_err(|cause| {
            let problem = format!("cannot read {}: {cause}", path.display());
            Error::usage(problem, format!("correct `{name}.app_key_file`"))
        })?)),
        (None, None) => None,
    };
    let both_or_neither = match name.as_str() {
        "github" => "set GITHUB_APP_ID, and GITHUB_APP_KEY or `github.app_key_file`; or neither, to use GITHUB_TOKEN".to_owned(),
        _ => format!("in [{name}], set `app_id`, and `app_key_env` or `app_key_file`; or neither, to use `token_env`"),
    };
    match (&section.app_id, key, &section.token) {
        (Some(id), Some(key), _) => {
            Ok(ForgeCredentials::App { id: id.clone(), private_key: Secret::new(key.trim()) })
        }
        (Some(_), None, _) => {
            Err(Error::usage("the GitHub App has no private key", both_or_neither))
        }
        (None, Some(_), _) => {
            Err(Error::usage("the GitHub App has a key but no id", both_or_neither))
        }
        (None, None, Some(token)) => {
            Ok(ForgeCredentials::Token(Secret::new(token.expose_secret().trim())))
        }
        (None, None, None) => Ok(ForgeCredentials::None),
    }
}
