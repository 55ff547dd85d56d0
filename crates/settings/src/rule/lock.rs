//! Enforces the operator's `locked` list on a repository's file.
//!
//! A locked value is ignored with a warning rather than an error, because one repository's file is
//! used with many operators' settings.

use super::read::RULE_KEY;
use super::{DRAFTS_RULE, Rule, RuleActions, SKIP_LABEL_RULE, built_in};
use crate::layer::Layer;
use crate::problem::{Origin, Problem, find_closest_match, redact_if_sensitive};
use crate::table::{SECTIONS, list_keys};
use crate::{KeyScope, PullRequestSettings};

/// Settings that a built-in rule follows. Locking either locks both.
const SETTING_RULE_PAIRS: [(&str, &str); 2] =
    [("pull_request.drafts", DRAFTS_RULE), ("pull_request.skip_label", SKIP_LABEL_RULE)];
const LOCKED_HINT: &str = "the operator lists it in `locked`";

fn lists_setting(locked: &[String], path: &str) -> bool {
    let section = path.split('.').next().unwrap_or(path);
    locked.iter().any(|entry| entry == path || entry == section)
}

fn lists_rule(locked: &[String], name: &str) -> bool {
    locked.iter().any(|entry| entry == RULE_KEY || parse_rule_name(entry) == Some(name))
}

fn parse_rule_name(entry: &str) -> Option<&str> {
    entry.strip_prefix(RULE_KEY)?.strip_prefix('.')
}

fn is_setting_locked(locked: &[String], path: &str) -> bool {
    lists_setting(locked, path)
        || SETTING_RULE_PAIRS
            .iter()
            .any(|(setting, rule)| *setting == path && lists_rule(locked, rule))
}

pub(super) fn is_rule_locked(locked: &[String], name: &str) -> bool {
    lists_rule(locked, name)
        || SETTING_RULE_PAIRS
            .iter()
            .any(|(setting, rule)| *rule == name && lists_setting(locked, setting))
}

/// Rejects unknown entries of `locked`, which would lock nothing. An unknown rule only warns,
/// because rules are often added and removed.
pub(crate) fn validate_locks(
    locked: &[String],
    origin: &Origin,
    operators: &[Rule],
) -> Result<Vec<Problem>, Problem> {
    let built_in = built_in::list_built_in_rules(&PullRequestSettings::default());
    let rules = built_in.iter().chain(operators).map(|rule| format!("{RULE_KEY}.{}", rule.name));
    let sections = SECTIONS[1..].iter().map(|section| section.name).chain([RULE_KEY]);
    let mut known: Vec<String> =
        list_keys().map(|(section, key)| section.format_key_path(key)).collect();
    known.extend(sections.map(str::to_owned).chain(rules));
    let mut warnings = Vec::new();
    for entry in locked.iter().filter(|entry| !known.contains(entry)) {
        let hint = match find_closest_match(entry, known.iter().map(String::as_str)) {
            Some(suggestion) => format!("did you mean `{suggestion}`?"),
            None => "write entries such as `review.effort`, `checks`, `rule.NAME` or `rule`".into(),
        };
        let problem = Problem::new(format_unknown_lock(entry)).with_origin(origin).with_hint(hint);
        if parse_rule_name(entry).is_none() {
            return Err(problem);
        }
        warnings.push(problem);
    }
    Ok(warnings)
}

fn format_unknown_lock(entry: &str) -> String {
    format!("`locked` lists `{}`, which is no setting or rule", redact_if_sensitive(entry))
}

impl Rule {
    /// Whether the warning says that `locked` names this rule, which no file has.
    pub fn is_unknown_lock_in(&self, warning: &Problem) -> bool {
        warning.message() == format_unknown_lock(&format!("{RULE_KEY}.{}", self.name))
    }
}

pub(crate) fn remove_locked_settings(locked: &[String], repository: &mut Layer) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (section, key) in list_keys().filter(|(_, key)| key.is_allowed_in(KeyScope::Repository)) {
        let path = section.format_key_path(key);
        if is_setting_locked(locked, &path)
            && let Some(entry) = repository.remove_setting(section, key)
        {
            let warning = Problem::new(format!("`{path}` is locked, so this has no effect"));
            warnings.push(warning.with_origin(&entry.origin).with_hint(LOCKED_HINT));
        }
    }
    warnings
}

/// A repository's rule replaces the operator's rule of the same name, unless that is locked.
pub(crate) fn merge_rules(
    locked: &[String],
    mut rules: Vec<Rule>,
    repository: Vec<Rule>,
    warnings: &mut Vec<Problem>,
) -> Vec<Rule> {
    for rule in &mut rules {
        rule.locked = is_rule_locked(locked, &rule.name);
    }
    for mut rule in repository {
        let mut warn = |message: String| {
            warnings.push(Problem::new(message).with_origin(&rule.origin).with_hint(LOCKED_HINT));
        };
        let name = redact_if_sensitive(&rule.name);
        if is_rule_locked(locked, &rule.name) {
            warn(format!("the rule `{name}` is locked, so this has no effect"));
            continue;
        }
        for (action, setting) in take_locked_actions(locked, &mut rule.then) {
            warn(format!(
                "`{setting}` is locked, so `{action}` in the rule `{name}` has no effect"
            ));
        }
        if !rule.enabled || rule.then != RuleActions::default() {
            rules.retain(|earlier| earlier.name != rule.name);
            rules.push(rule);
        }
    }
    rules
}

/// Clears the actions that would bypass a locked setting, and returns each with that setting.
fn take_locked_actions(
    locked: &[String],
    then: &mut RuleActions,
) -> Vec<(&'static str, &'static str)> {
    let mut taken = Vec::new();
    let mut take = |action, setting, clear: fn(&mut RuleActions) -> bool| {
        if is_setting_locked(locked, setting) && clear(then) {
            taken.push((action, setting));
        }
    };
    take("effort", "review.effort", |then| then.effort.take().is_some());
    take("min_severity", "review.min_severity", |then| then.min_severity.take().is_some());
    take("skip", "review.exclude", |then| std::mem::take(&mut then.skip));
    taken
}
