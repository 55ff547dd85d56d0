//! The repositories that the server works on, and an operator's changes to them.

use std::time::Duration;

use firstpass_api::v1::{Repository, RepositorySource, Stamp};
use firstpass_settings::Origin;
use firstpass_store::{
    Card, CardFilter, Effect, Kind, Operator, Page, SettingsOverride, SupersedeScope,
};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::repos::{has_wildcard, matches_pattern};
use crate::scheduler::poller;
use crate::{Config, Error, OverrideKind, Server};

/// Bounds the poll in `add_repository`, during which the operator's request is blocked.
const INITIAL_POLL_TIMEOUT: Duration = Duration::from_secs(30);

fn create_stamp(SettingsOverride { name, actor, at, .. }: &SettingsOverride) -> Stamp {
    Stamp { name: name.clone(), actor: actor.clone(), at: *at }
}

/// Each `name` is parsed by [`Config::normalize_repo_name`]. An invalid request fails with
/// [`Error::Refused`].
impl Server {
    /// Sorted by name.
    pub async fn list_repositories(&self) -> Result<Vec<Repository>, Error> {
        let config = self.config();
        let mut names = self.store().list_polled_repositories().await?;
        names.extend(config.overrides.allowed.patterns().iter().cloned());
        names.extend(config.overrides.paused.patterns().iter().cloned());
        Ok(names.into_iter().filter_map(|name| describe_repository(&config, name)).collect())
    }

    /// Marks the open pull requests as seen. A single repository must be readable with the forge
    /// token; the repositories of a pattern are discovered in the background.
    pub async fn add_repository(&self, operator: &Operator, name: &str) -> Result<(), Error> {
        let (name, kind) = (self.config().normalize_repo_name(name)?, OverrideKind::Repository);
        self.validate_override(operator, kind, &name, Some(&json!({}))).await?;
        let (config, store) = (self.config(), self.store());
        // Poll state from before the repository was removed is stale.
        let known = store.list_polled_repositories().await?;
        for repo in
            known.iter().filter(|repo| matches_pattern(&name, repo) && !config.is_allowed(repo))
        {
            store.unregister_repository(repo).await?;
        }
        if !has_wildcard(&name) && !config.is_allowed(&name) {
            let marked =
                timeout(INITIAL_POLL_TIMEOUT, poller::force_poll(self, &config, &name)).await;
            let on_timeout = |_| Err(Error::Failed("the forge request timed out".to_owned()));
            marked.unwrap_or_else(on_timeout).map_err(|error| match error {
                Error::Store(_) => error,
                _ => {
                    Error::Refused(format!("{name} was not added: {}", config.format_error(&error)))
                }
            })?;
        }
        self.set_override(operator, kind, &name, Some(json!({}))).await?;
        if has_wildcard(&name) {
            tokio::spawn(poller::poll_pattern(self.clone(), name));
        }
        Ok(())
    }

    /// Its cards are superseded, and its history stays.
    pub async fn remove_repository(&self, operator: &Operator, name: &str) -> Result<(), Error> {
        let name = self.config().normalize_repo_name(name)?;
        self.set_override(operator, OverrideKind::Repository, &name, None).await?;
        let config = self.config();
        let pauses = config.overrides.paused.patterns().iter();
        for pause in
            pauses.filter(|pause| matches_pattern(&name, pause) && !config.is_allowed(pause))
        {
            self.set_override(operator, OverrideKind::Pause, pause, None).await?;
        }
        let known = self.store().list_polled_repositories().await?.into_iter();
        for repo in known.filter(|repo| matches_pattern(&name, repo) && !config.is_allowed(repo)) {
            self.supersede_repository_cards(operator, repo).await?;
        }
        Ok(())
    }

    async fn supersede_repository_cards(
        &self,
        operator: &Operator,
        repo: String,
    ) -> Result<(), Error> {
        let (store, kind, repo) = (self.store(), Some(Kind::Root), Some(repo));
        let roots = CardFilter { kind, repo, superseded: Some(false), ..CardFilter::default() };
        let mut page = Some(Page::default());
        while let Some(this) = page {
            let found = store.list_cards(&roots, this).await?;
            let leave = |root: &Card| Effect::Supersede {
                pull: root.get_pull(),
                scope: SupersedeScope::All,
                note: "its repository was removed".to_owned(),
            };
            let effects: Vec<_> = found.items.iter().map(leave).collect();
            let applied = store.apply_effects(operator.name(), &effects).await?;
            applied.superseded.iter().for_each(|card| self.interrupt_card(card.id));
            page = found.next.map(|next| Page { cursor: Some(next), ..this });
        }
        Ok(())
    }

    /// Defers the repository's cards and ignores its events. A running card finishes.
    pub async fn pause_repository(&self, operator: &Operator, name: &str) -> Result<(), Error> {
        let name = self.config().normalize_repo_name(name)?;
        self.set_override(operator, OverrideKind::Pause, &name, Some(json!({}))).await
    }

    /// Wakes the repository's cards and polls it for missed events, even if the poller is disabled.
    pub async fn resume_repository(&self, operator: &Operator, name: &str) -> Result<(), Error> {
        let name = self.config().normalize_repo_name(name)?;
        self.set_override(operator, OverrideKind::Pause, &name, None).await?;
        tokio::spawn(poller::poll_pattern(self.clone(), name));
        Ok(())
    }
}

/// Returns `None` if `name` is not on the allowlist.
fn describe_repository(config: &Config, name: String) -> Option<Repository> {
    let overrides = &config.overrides;
    let source = if let Some(added) = overrides.get(OverrideKind::Repository, &name) {
        RepositorySource::Added(create_stamp(added))
    } else if !config.is_allowed(&name) {
        return None;
    } else if config.configured_allowlist.patterns().contains(&name) {
        RepositorySource::Settings { origin: get_allowlist_origin(config).to_string() }
    } else {
        let pattern = overrides.allowed.patterns().iter().find(|it| matches_pattern(it, &name))?;
        RepositorySource::Matched { pattern: pattern.clone() }
    };
    Some(Repository {
        source,
        paused: find_pause(config, &name).map(create_stamp),
        shadow: config.shadow.matches(&name),
        approval: !config.no_approval.matches(&name),
        model: config.find_bound_model(&name).map(|named| named.label.clone()),
        name,
    })
}

/// The pause override for `name`, or else one for a pattern that matches it.
fn find_pause<'a>(config: &'a Config, name: &str) -> Option<&'a SettingsOverride> {
    let (overrides, kind) = (&config.overrides, OverrideKind::Pause);
    overrides
        .get(kind, name)
        .or_else(|| overrides.iter_kind(kind).find(|it| matches_pattern(&it.name, name)))
}

fn get_allowlist_origin(config: &Config) -> &Origin {
    let row = config.rows.iter().find(|row| row.key == "server.repos");
    row.map_or(&Origin::Default, |row| &row.origin)
}

pub fn check_listing(config: &Config, name: &str, body: Option<&Value>) -> Result<(), Error> {
    let origin = get_allowlist_origin(config);
    let is_added = config.overrides.get(OverrideKind::Repository, name).is_some();
    let problem = match body {
        Some(_) if config.configured_allowlist.excludes(name) => {
            format!("{name} is excluded by the settings ({origin}); remove the exclusion first")
        }
        Some(_) if config.configured_allowlist.matches(name) => {
            format!("{name} is already listed by the settings ({origin})")
        }
        Some(body) => return check_entry(config, name, body),
        None if is_added => return Ok(()),
        None if config.configured_allowlist.matches(name) => {
            format!("{name} is listed by the settings ({origin}); remove it there, or pause it")
        }
        None if config.is_allowed(name) => {
            format!("{name} is matched by a pattern; remove the pattern, or pause it")
        }
        None => format!("{name} is not on the allowlist"),
    };
    Err(Error::Refused(problem))
}

pub fn check_pause(config: &Config, name: &str, body: Option<&Value>) -> Result<(), Error> {
    let problem = match (body, find_pause(config, name)) {
        (Some(_), _) if !config.is_allowed(name) => format!("{name} is not on the allowlist"),
        (Some(body), _) => return check_entry(config, name, body),
        (None, Some(pause)) if pause.name == name => return Ok(()),
        (None, Some(pause)) => format!("{name} is paused with all of {0}; resume {0}", pause.name),
        (None, None) => format!("{name} is not paused"),
    };
    Err(Error::Refused(problem))
}

fn check_entry(config: &Config, name: &str, body: &Value) -> Result<(), Error> {
    let problem = if config.resolve_repo(name).is_none() {
        format!("{name} is on no configured forge; give its host a [forges.NAME] section first")
    } else if config.normalize_repo_name(name)? != name || *body != json!({}) {
        "it takes a name in lower case, and the body `{}`".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Refused(problem))
}
