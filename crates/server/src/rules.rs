//! The operator's rules that are stored in the database as overrides.

use firstpass_settings::{
    KeyScope, Rule, RuleActions, RuleConditions, SettingsFile, parse_only_rules,
};
use firstpass_store::{Operator, SettingsOverride};
use serde_json::Value;

use crate::{Config, Error, OverrideKind, Server};

const KIND: OverrideKind = OverrideKind::Rule;
/// Equals the limit for a settings file.
const MAX_RULES: usize = 100;
/// The store's limit, checked beforehand so that several rules are saved all or none.
const MAX_RULE_BYTES: usize = 64 << 10;

pub fn parse_rule(stored: &SettingsOverride) -> Option<Rule> {
    let unreadable = |problem: &firstpass_settings::Problem| {
        tracing::warn!(rule = stored.name, "a saved rule is inactive: {}", problem.message());
    };
    Rule::from_json(&stored.body, KeyScope::Operator).inspect_err(unreadable).ok()
}

pub fn validate_rule(config: &Config, name: &str, body: Option<&Value>) -> Result<(), Error> {
    let is_saved = config.overrides.get(KIND, name).is_some();
    let Some(body) = body else {
        return if is_saved {
            Ok(())
        } else {
            reject_request("no rule of that name was saved here")
        };
    };
    if body.to_string().len() > MAX_RULE_BYTES {
        return reject_request(&format!("the rule `{name}` is over the limit of 64 KiB; split it"));
    }
    let mut masked = body.clone();
    config.mask_json(&mut masked);
    if masked != *body {
        reject_request(&format!("the rule `{name}` contains a possible secret; remove it"))
    } else if Rule::from_json(body, KeyScope::Operator)?.name != name {
        reject_request("a rule is saved under its own name")
    } else if !is_saved && config.overrides.iter_kind(KIND).count() >= MAX_RULES {
        reject_rule_count()
    } else {
        Ok(())
    }
}

/// Whether `rule` only disables the rule of the same name.
pub fn is_disable_only(rule: &Rule) -> bool {
    !rule.enabled && rule.then == RuleActions::default()
}

fn reject_request<T>(reason: &str) -> Result<T, Error> {
    Err(Error::Refused(reason.to_owned()))
}

fn reject_rule_count<T>() -> Result<T, Error> {
    reject_request(&format!("the console keeps at most {MAX_RULES} rules; join or delete some"))
}

impl Config {
    pub fn find_saved_rule(&self, name: &str) -> Option<&Rule> {
        self.overrides.rules.iter().find(|rule| rule.name == name)
    }
}

impl Server {
    /// Saves the rules in `toml` only if all are valid, and returns their names. `edited` is the
    /// name of the rule being edited; if it is a saved rule and was renamed, it is deleted.
    pub async fn save_rules(
        &self,
        operator: &Operator,
        toml: &str,
        edited: &str,
    ) -> Result<Vec<String>, Error> {
        let file = SettingsFile::new("the text", toml.as_bytes())?;
        let rules = parse_only_rules(&file, KeyScope::Operator)?;
        if rules.is_empty() {
            return reject_request("the text has no rule; begin one with [[rule]]");
        }
        for rule in &rules {
            let (name, body) = (&rule.name, rule.to_json());
            self.validate_override(operator, KIND, name, Some(&body)).await?;
            let is_other = |saved: &Rule| saved.to_json() != body && !is_disable_only(saved);
            if name != edited && self.config().find_saved_rule(name).is_some_and(is_other) {
                return reject_request(&format!(
                    "a rule `{name}` exists; edit that, or rename this one"
                ));
            }
        }
        let config = self.config();
        let new = rules.iter().filter(|rule| config.find_saved_rule(&rule.name).is_none());
        if config.overrides.iter_kind(KIND).count() + new.count() > MAX_RULES {
            return reject_rule_count();
        }
        for rule in &rules {
            self.set_override(operator, KIND, &rule.name, Some(rule.to_json())).await?;
        }
        let is_renamed = rules.iter().all(|rule| rule.name != edited);
        if is_renamed && config.find_saved_rule(edited).is_some_and(|it| !is_disable_only(it)) {
            self.set_override(operator, KIND, edited, None).await?;
        }
        Ok(rules.into_iter().map(|rule| rule.name).collect())
    }

    /// A rule from a file is not copied, so re-enabling it restores the file's current definition.
    pub async fn set_rule_enabled(
        &self,
        operator: &Operator,
        name: &str,
        enabled: bool,
    ) -> Result<(), Error> {
        self.load_overrides().await?;
        let config = self.config();
        let Some(rule) = config.settings.list_rules().into_iter().find(|it| it.name == name) else {
            return reject_request("there is no rule of that name");
        };
        let switched = match (config.find_saved_rule(name), enabled) {
            _ if rule.enabled == enabled => return Ok(()),
            (Some(saved), _) if is_disable_only(saved) => None,
            (Some(_), _) => Some(Rule { enabled, ..rule }),
            (None, true) => {
                return reject_request("the settings switch it off; override it instead");
            }
            (None, false) => {
                let (when, then) = (RuleConditions::default(), RuleActions::default());
                Some(Rule { enabled, sentence: None, when, then, ..rule })
            }
        };
        self.set_override(operator, KIND, name, switched.as_ref().map(Rule::to_json)).await
    }
}
