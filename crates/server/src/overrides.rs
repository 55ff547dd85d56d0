//! Run-time overrides that operators apply on top of the settings files.
//!
//! A new kind needs a variant of [`OverrideKind`], an arm in [`OverrideKind::validate_override`],
//! and a reader of [`SettingsOverrides::iter_kind`], such as `Config::resolve_settings`.

use std::time::Duration;

use firstpass_settings::{Rule, Settings};
use firstpass_store::{Operator, Role, SettingsOverride};
use serde_json::Value;

use crate::repos::RepositoryMatcher;
use crate::{Config, Error, Server, repositories, rules, tools};

/// The note of a card deferred by a pause. Any resume wakes the cards with this note.
pub const PAUSED_NOTE: &str = "its repository is paused";
/// A paused card is retried after this interval, in case it missed the wake-up.
pub const PAUSED_RECHECK_INTERVAL: Duration = Duration::from_secs(3_600);

/// The variant names, in snake case, are stored and published. Do not rename them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OverrideKind {
    /// Adds its name, a pattern with a host, to the allowlist. Its body is `{}`.
    Repository,
    /// Suspends all work on the repositories that its name matches. Its body is `{}`.
    Pause,
    /// An operator rule, which replaces any rule of the same name. Its body is the rule's JSON.
    Rule,
    /// Enables or disables a tool from the operator's file. Its body is `{"enabled": BOOL}`.
    Tool,
}

impl OverrideKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn validate_override(
        self,
        config: &Config,
        name: &str,
        body: Option<&Value>,
    ) -> Result<(), Error> {
        match self {
            Self::Repository => repositories::check_listing(config, name, body),
            Self::Pause => repositories::check_pause(config, name, body),
            Self::Rule => rules::validate_rule(config, name, body),
            Self::Tool => tools::validate_tool_override(config, name, body),
        }
    }
}

/// Overrides are validated only when they are saved, so loading them must not fail.
#[derive(Clone)]
pub struct SettingsOverrides {
    /// Includes kinds that only a newer node supports.
    pub stored: Vec<SettingsOverride>,
    /// The allowlist, including added repositories.
    pub allowed: RepositoryMatcher,
    pub paused: RepositoryMatcher,
    /// Excludes rules that this version cannot parse.
    pub rules: Vec<Rule>,
}

impl SettingsOverrides {
    pub fn new(stored: Vec<SettingsOverride>, listed: &RepositoryMatcher) -> Self {
        let names = |kind| filter_by_kind(&stored, kind).map(|it| it.name.clone());
        let allowed = listed.clone().with_patterns(names(OverrideKind::Repository));
        let paused = RepositoryMatcher::default().with_patterns(names(OverrideKind::Pause));
        let rules =
            filter_by_kind(&stored, OverrideKind::Rule).filter_map(rules::parse_rule).collect();
        Self { stored, allowed, paused, rules }
    }

    pub fn apply_to(&self, mut settings: Settings) -> Settings {
        for rule in &self.rules {
            settings.rules.set_for_operator(rule.clone());
        }
        for tool in &mut settings.tools {
            let switch = self.get(OverrideKind::Tool, &tool.name);
            tool.enabled =
                switch.and_then(|it| tools::parse_enabled(&it.body)).unwrap_or(tool.enabled);
        }
        settings
    }

    pub fn iter_kind(&self, kind: OverrideKind) -> impl Iterator<Item = &SettingsOverride> {
        filter_by_kind(&self.stored, kind)
    }

    pub fn get(&self, kind: OverrideKind, name: &str) -> Option<&SettingsOverride> {
        self.iter_kind(kind).find(|it| it.name == name)
    }
}

fn filter_by_kind(
    stored: &[SettingsOverride],
    kind: OverrideKind,
) -> impl Iterator<Item = &SettingsOverride> {
    stored.iter().filter(move |it| it.kind == kind.name())
}

impl Server {
    /// Validates an override, stores it with its audit event, and applies it on this node. Other
    /// nodes follow within `server.reload_secs`. `body = None` removes it.
    pub async fn set_override(
        &self,
        operator: &Operator,
        kind: OverrideKind,
        name: &str,
        body: Option<Value>,
    ) -> Result<(), Error> {
        self.validate_override(operator, kind, name, body.as_ref()).await?;
        self.store().set_override(operator, kind.name(), name, body.as_ref()).await?;
        let (operator, is_set) = (operator.name(), body.is_some());
        tracing::info!(operator, kind = kind.name(), name, is_set, "adjusted");
        self.load_overrides().await
    }

    pub(crate) async fn validate_override(
        &self,
        operator: &Operator,
        kind: OverrideKind,
        name: &str,
        body: Option<&Value>,
    ) -> Result<(), Error> {
        if operator.role() != Role::Operator {
            return Err(firstpass_store::Error::Forbidden(operator.name().to_owned()).into());
        }
        // Another node may have just changed the overrides.
        self.load_overrides().await?;
        let config = self.config();
        if config.mask(name) != name {
            return Err(Error::Refused("the name looks like a secret; choose another".to_owned()));
        }
        kind.validate_override(&config, name, body)
    }
}
