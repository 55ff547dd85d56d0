//! The active configuration, as one value that a reload replaces atomically.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Uri;
use firstpass_change::decode_text;
use firstpass_checks::SecretScanner;
use firstpass_probe::BindingPattern;
use firstpass_pull_request::ForgeHost;
use firstpass_settings::check_grants;
use firstpass_settings::{
    Environment, LoadedSettings, NamedModel, Problem, SettingRow, Settings, SettingsFile,
    SettingsSources, load_settings,
};
use firstpass_store::{DatabaseLocation, PullRequestKey, RetryPolicy, SettingsOverride};
use serde_json::Value;

use crate::bindings::PendingBindings;
use crate::hosts::validate_distinct_hosts;
use crate::overrides::SettingsOverrides;
use crate::repos::RepositoryMatcher;
use crate::{Error, restrictions};

/// Where the operator's settings come from.
#[derive(Clone)]
pub struct SettingsSource {
    pub dir: PathBuf,
    pub environment: Environment,
    pub env_file: Option<PathBuf>,
    pub config_file: Option<PathBuf>,
    pub config_must_exist: bool,
}

pub(crate) type SettingsFileContents = [Option<Vec<u8>>; 2];

#[derive(Clone)]
pub struct Config {
    /// Without any repository's own file.
    pub settings: Settings,
    /// Each setting from the files and environment, with its origin and without secrets.
    pub rows: Vec<SettingRow>,
    pub warnings: Vec<Problem>,
    pub base: Arc<BaseSettings>,
    /// The allowlist without overrides. Use [`Config::is_allowed`] to test a repository.
    pub(crate) configured_allowlist: RepositoryMatcher,
    pub(crate) shadow: RepositoryMatcher,
    pub(crate) no_approval: RepositoryMatcher,
    pub(crate) report_repos: RepositoryMatcher,
    pub overrides: SettingsOverrides,
    /// The repositories of each named model.
    bindings: Vec<RepositoryMatcher>,
    pub(crate) pending_bindings: PendingBindings,
    /// Shared with copies from `with_overrides`, to keep rate limit state and GitHub App tokens.
    hosts: Arc<[ForgeHost]>,
    layers: Arc<SettingsLayers>,
    secrets: Arc<SecretScanner>,
}

/// The settings from the files and environment, without overrides.
pub struct BaseSettings {
    pub settings: Settings,
    warnings: Vec<Problem>,
}

struct SettingsLayers {
    dir: PathBuf,
    environment: Environment,
    operator: Option<SettingsFile>,
}

impl SettingsLayers {
    fn load(&self, repository: Option<&SettingsFile>) -> Result<LoadedSettings, Problem> {
        let Self { dir, environment, operator } = self;
        load_settings(SettingsSources {
            dir,
            operator: operator.as_ref(),
            repository,
            environment,
            flags: &[],
        })
    }
}

impl SettingsSource {
    /// Reads the current settings files. Makes no requests.
    pub fn load_config(&self) -> Result<Config, Error> {
        let read = |path: &Option<PathBuf>, must_exist: bool| -> Result<_, Error> {
            let Some(path) = path else { return Ok(None) };
            match SettingsFile::read(path, path.display().to_string())? {
                None if must_exist => Err(Error::usage(
                    format!("the file {} does not exist", path.display()),
                    "check --config, FIRSTPASS_CONFIG and --env-file",
                )),
                file => Ok(file),
            }
        };
        let environment = match read(&self.env_file, true)? {
            Some(file) => self.environment.clone().with_file(&file)?,
            None => self.environment.clone(),
        };
        let operator = read(&self.config_file, self.config_must_exist)?;
        Config::new(SettingsLayers { dir: self.dir.clone(), environment, operator })
    }

    /// The raw file contents, for change detection.
    pub(crate) fn read_contents(&self) -> SettingsFileContents {
        [&self.env_file, &self.config_file].map(|path| std::fs::read(path.as_ref()?).ok())
    }
}

impl Config {
    fn new(layers: SettingsLayers) -> Result<Self, Error> {
        let loaded = layers.load(None)?;
        if let Some(problem) = loaded.list_missing_keys().next() {
            return Err(problem.clone().into());
        }
        let LoadedSettings { settings, rows, warnings, .. } = loaded;
        let hosts = ForgeHost::connect_all(&settings)?;
        validate_distinct_hosts(&hosts)?;
        let names: Vec<&str> = hosts.iter().map(ForgeHost::name).collect();
        restrictions::validate_patterns(&settings, &names)?;
        let list = |name: &str, patterns: &[String]| RepositoryMatcher::new(name, patterns, &names);
        let bindings = settings.named_models.iter().map(|it| it.compile_repos_for_hosts(&names));
        let bindings = bindings.collect::<Result<_, _>>()?;
        let listed = list("server.repos", &settings.server.repos)?;
        let report_repos = list("server.report_repos", &settings.server.report_repos)?;
        check_grants(&settings, &names)?;
        Ok(Self {
            shadow: list("server.shadow", &settings.server.shadow)?,
            no_approval: list("server.no_approval", &settings.server.no_approval)?,
            report_repos,
            overrides: SettingsOverrides::new(Vec::new(), &listed),
            configured_allowlist: listed,
            bindings,
            pending_bindings: PendingBindings::new(BindingPattern::list_all(&settings, &names)),
            secrets: Arc::new(load_secrets(&settings)?),
            hosts: hosts.into(),
            layers: Arc::new(layers),
            base: BaseSettings { settings: settings.clone(), warnings: warnings.clone() }.into(),
            settings,
            rows,
            warnings,
        })
    }

    /// A copy in which `stored` replaces the current overrides.
    pub(crate) fn with_overrides(&self, stored: Vec<SettingsOverride>) -> Self {
        let overrides = SettingsOverrides::new(stored, &self.configured_allowlist);
        let settings = overrides.apply_to(self.base.settings.clone());
        let mut warnings = self.base.warnings.clone();
        for rule in &overrides.rules {
            warnings.retain(|warning| !rule.is_unknown_lock_in(warning));
        }
        Self { overrides, settings, warnings, ..self.clone() }
    }

    /// The settings for `pull`, including the base branch's `file` and the repository's bound
    /// model.
    pub(crate) fn resolve_settings(
        &self,
        pull: &PullRequestKey,
        file: Option<&SettingsFile>,
    ) -> Result<Settings, Error> {
        let mut settings = match file {
            Some(_) => self.overrides.apply_to(self.layers.load(file)?.settings),
            None => self.settings.clone(),
        };
        let (host, _) = pull.repo.split_once('/').unwrap_or_default();
        settings.pull_request.restrict_accounts_to_host(host);
        if let Some(named) = self.find_bound_model(&pull.repo) {
            named.assign_to_all_roles(&mut settings);
        }
        Ok(settings)
    }

    pub(crate) fn find_bound_model(&self, repo: &str) -> Option<&NamedModel> {
        let mut models = self.settings.named_models.iter().zip(&self.bindings);
        models.find(|(_, repos)| repos.matches(repo)).map(|(named, _)| named)
    }

    /// Never empty: defaults to github.com.
    pub fn forges(&self) -> &[ForgeHost] {
        &self.hosts
    }

    /// Whether the settings or an override allow `repo`, which is `HOST/OWNER/REPO`.
    pub(crate) fn is_allowed(&self, repo: &str) -> bool {
        self.overrides.allowed.matches(repo)
    }

    pub(crate) fn is_paused(&self, repo: &str) -> bool {
        self.overrides.paused.matches(repo)
    }

    pub(crate) fn is_active(&self, repo: &str) -> bool {
        self.is_allowed(repo) && !self.is_paused(repo)
    }

    pub fn get_database_location(&self) -> DatabaseLocation {
        match &self.settings.server.database_url {
            Some(url) => DatabaseLocation::Postgres(url.expose_secret().to_owned()),
            None => DatabaseLocation::Sqlite(self.settings.storage.data_dir.clone()),
        }
    }

    pub fn get_retry_policy(&self) -> RetryPolicy {
        let server = &self.settings.server;
        RetryPolicy {
            rounds: server.card_rounds,
            pause: to_duration(server.retry_secs),
            ..RetryPolicy::default()
        }
    }

    /// `server.public_url`, or `/` if it is unset or invalid.
    pub fn parse_public_url(&self) -> Uri {
        let url = self.settings.server.public_url.as_deref();
        url.and_then(|url| url.parse().ok()).unwrap_or_default()
    }

    pub(crate) fn get_lease_duration(&self) -> Duration {
        to_duration(self.settings.server.lease_secs)
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask("", text).into_owned()
    }

    /// Masks each decoded string in `value`, so that JSON escapes cannot hide a secret.
    pub(crate) fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match field.as_array().filter(|lines| name == "lines" && !lines.is_empty()) {
                        // A private key in a finding's code is only detected when its lines are
                        // joined.
                        Some(lines) => {
                            let lines: Vec<_> = lines.iter().filter_map(Value::as_str).collect();
                            *field = self.mask(&lines.join("\n")).split('\n').collect();
                        }
                        None => self.mask_json(field),
                    }
                }
            }
            _ => {}
        }
    }

    /// Formats `error` with its hint, masked for the log and the board.
    pub fn format_error(&self, error: &Error) -> String {
        self.mask(&error.hint().map_or(error.to_string(), |hint| format!("{error}; {hint}")))
    }
}

/// Converts `count` seconds, with a minimum of 10 ms so that polling loops cannot spin.
pub fn to_duration(count: f64) -> Duration {
    Duration::from_secs_f64(count.max(0.01))
}

fn load_secrets(settings: &Settings) -> Result<SecretScanner, Error> {
    let mut secrets = SecretScanner::with_built_in_rules();
    settings.list_secrets().for_each(|secret| secrets.add_known(secret));
    if let Some(path) = &settings.checks.secret_rules {
        let unusable = |cause: String| {
            let problem = format!("cannot use {}: {cause}", path.display());
            Error::usage(problem, "correct the file, or `checks.secret_rules`")
        };
        let rules = std::fs::read(path).map_err(|cause| unusable(cause.to_string()))?;
        secrets.add_rules(&decode_text(&rules)).map_err(|cause| unusable(cause.to_string()))?;
    }
    Ok(secrets)
}
