//! The settings of forges.

use std::path::PathBuf;

use firstpass_types::{ForgeKind, Secret};

#[derive(Clone, Debug)]
pub struct Forges {
    pub github: ForgeSettings,
    pub gitlab: ForgeSettings,
    pub gitea: ForgeSettings,
    pub named: Vec<ForgeSettings>,
}

impl Default for Forges {
    fn default() -> Self {
        Self {
            github: ForgeSettings::new(ForgeKind::GitHub),
            gitlab: ForgeSettings::new(ForgeKind::GitLab),
            gitea: ForgeSettings::new(ForgeKind::Gitea),
            named: Vec::new(),
        }
    }
}

impl Forges {
    /// The section that is named after `kind`.
    pub fn get_section(&self, kind: ForgeKind) -> &ForgeSettings {
        match kind {
            ForgeKind::GitHub => &self.github,
            ForgeKind::GitLab => &self.gitlab,
            ForgeKind::Gitea => &self.gitea,
        }
    }

    /// Every section, whether anything is set in it or not.
    pub fn iter(&self) -> impl Iterator<Item = &ForgeSettings> {
        ForgeKind::ALL.into_iter().map(|kind| self.get_section(kind)).chain(&self.named)
    }

    pub fn list_secrets(&self) -> impl Iterator<Item = &Secret> {
        self.iter().flat_map(|it| [&it.token, &it.app_key, &it.webhook_secret]).flatten()
    }
}

/// `[github]`, `[gitlab]`, `[gitea]` or a `[forges.NAME]`.
#[derive(Clone, Debug)]
pub struct ForgeSettings {
    /// Such as `gitlab` or `forges.work`.
    pub section: String,
    pub kind: ForgeKind,
    /// `None` for github.com and gitlab.com. Gitea has no default host.
    pub api_url: Option<String>,
    pub token: Option<Secret>,
    /// The variable that the token is read from; none if the section names none.
    pub token_env: Option<String>,
    pub app_id: Option<String>,
    pub app_key: Option<Secret>,
    pub app_key_file: Option<PathBuf>,
    pub webhook_secret: Option<Secret>,
    pub webhook_secret_env: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<Secret>,
    pub write_pause_ms: u64,
    pub retry_pause_ms: u64,
}

impl ForgeSettings {
    /// The default section for `kind`, with nothing set.
    pub fn new(kind: ForgeKind) -> Self {
        let variable = |key: &str| Some(kind.format_variable_name(key));
        Self {
            section: kind.name().to_owned(),
            kind,
            api_url: None,
            token: None,
            token_env: variable("TOKEN"),
            app_id: None,
            app_key: None,
            app_key_file: None,
            webhook_secret: None,
            webhook_secret_env: variable("WEBHOOK_SECRET"),
            ca_file: None,
            proxy: None,
            write_pause_ms: match kind {
                ForgeKind::GitHub => 1_000,
                ForgeKind::GitLab => 200,
                ForgeKind::Gitea => 0,
            },
            retry_pause_ms: 500,
        }
    }

    pub fn has_credentials(&self) -> bool {
        self.token.is_some() || self.app_id.is_some()
    }

    /// Whether an API URL, a credential or a webhook secret is configured.
    pub fn is_set(&self) -> bool {
        let has_key = self.app_key.is_some() || self.app_key_file.is_some();
        self.api_url.is_some() || self.has_credentials() || has_key || self.webhook_secret.is_some()
    }

    /// The hint for a missing token, such as `set GITLAB_TOKEN`.
    pub fn format_token_hint(&self) -> String {
        self.format_secret_hint("token_env", self.token_env.as_deref())
    }

    pub fn format_webhook_secret_hint(&self) -> String {
        self.format_secret_hint("webhook_secret_env", self.webhook_secret_env.as_deref())
    }

    fn format_secret_hint(&self, key: &str, variable: Option<&str>) -> String {
        match variable {
            Some(variable) => format!("set {variable}"),
            None => format!("set `{key}` in [{}]", self.section),
        }
    }
}
