//! `[[rule]]` sections: conditions on a change, and the actions to take if they match.
//!
//! `fields` lists every condition and action, `read` validates a file's rules against that list,
//! and `lock` enforces the operator's locks on a repository's settings and rules.

mod built_in;
mod consistency;
pub(crate) mod fields;
pub(crate) mod lock;
pub(crate) mod read;
mod save;
mod write;

use serde::{Deserialize, Serialize};

pub use self::built_in::{DRAFTS_RULE, SKIP_LABEL_RULE};
pub use self::fields::render_rule_reference;
pub use self::read::{parse_only_rules, parse_rules};
pub use self::save::save_rules;
use crate::{Globs, Origin, Settings};
use firstpass_types::{Category, Effort, Severity};

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    /// The rule in plain language. Only `when` and `then` are evaluated.
    pub sentence: Option<String>,
    pub enabled: bool,
    pub when: RuleConditions,
    pub then: RuleActions,
    pub owner: RuleOwner,
    pub origin: Origin,
    /// A repository cannot override it.
    pub locked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleOwner {
    BuiltIn,
    Operator,
    Repository,
}

/// All conditions that are set must match. `fields` documents each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleConditions {
    pub paths: Globs,
    pub only_paths: Globs,
    pub no_paths: Globs,
    pub file_kinds: Vec<String>,
    pub only_file_kinds: Vec<String>,
    pub no_file_kinds: Vec<String>,
    pub beyond_riskiest: Option<usize>,
    pub title: Vec<String>,
    pub author: Vec<String>,
    pub labels: Vec<String>,
    pub branch: Vec<String>,
    pub source_branch: Vec<String>,
    pub draft: Option<bool>,
    pub fork: Option<bool>,
    pub min_lines: Option<usize>,
    pub max_lines: Option<usize>,
    pub min_files: Option<usize>,
    pub max_files: Option<usize>,
    pub ask: Option<String>,
    pub verdict: Vec<String>,
    pub finding_category: Vec<Category>,
    pub finding_severity: Vec<Severity>,
}

/// None of these can approve, name a host or start a command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleActions {
    pub skip: bool,
    pub dimensions: Vec<Category>,
    pub effort: Option<Effort>,
    pub min_severity: Option<Severity>,
    pub guidance: Option<String>,
    pub convention: Option<String>,
    pub severity: Option<Severity>,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    pub codeowners: bool,
    pub notify: Vec<String>,
    pub tool: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct RuleSettings {
    /// The operator's, then the repository's, with one of each name. [`Settings::list_rules`] adds
    /// the built-in ones.
    pub user_defined: Vec<Rule>,
    /// Settings, sections and rules that a repository cannot change.
    pub locked: Vec<String>,
    /// Set by a flag or a variable, which overrides rules as well as files.
    pub effort_is_fixed: bool,
    pub min_severity_is_fixed: bool,
}

impl Settings {
    /// Every rule in effect or switched off, the built-in ones first.
    pub fn list_rules(&self) -> Vec<Rule> {
        let mut rules = built_in::list_built_in_rules(&self.pull_request);
        rules.retain(|rule| self.rules.keeps_built_in(&rule.name));
        for rule in &mut rules {
            rule.locked = lock::is_rule_locked(&self.rules.locked, &rule.name);
        }
        rules.extend(self.rules.user_defined.iter().cloned());
        rules
    }
}

impl RuleSettings {
    /// Adds `rule` as an operator's rule, replacing the operator's rule of the same name.
    pub fn set_for_operator(&mut self, mut rule: Rule) {
        rule.locked = lock::is_rule_locked(&self.locked, &rule.name);
        match self.user_defined.iter_mut().find(|it| it.name == rule.name) {
            // A repository's rule is present only if the name is not locked.
            Some(existing) if existing.owner == RuleOwner::Repository => {}
            Some(existing) => *existing = rule,
            None => {
                let end = self.user_defined.partition_point(|it| it.owner == RuleOwner::Operator);
                self.user_defined.insert(end, rule);
            }
        }
    }

    /// Whether no user-defined rule replaces the built-in rule `name`.
    pub fn keeps_built_in(&self, name: &str) -> bool {
        self.user_defined.iter().all(|rule| rule.name != name)
    }
}

impl RuleConditions {
    /// Whether it can be decided only once the review has ended.
    pub fn needs_review_result(&self) -> bool {
        !self.verdict.is_empty() || self.is_about_findings()
    }

    pub fn is_about_findings(&self) -> bool {
        !self.finding_category.is_empty() || !self.finding_severity.is_empty()
    }

    /// Whether it depends only on each file's path and kind.
    pub fn is_about_each_file(&self) -> bool {
        write::collect_set_fields(self).keys().all(|name| name == "paths" || name == "file_kinds")
    }
}

impl RuleActions {
    /// Whether it changes the model's input or the shown findings, as opposed to acting after the
    /// review.
    pub fn affects_review(&self) -> bool {
        self.skip || self.has_reviewer_instructions()
    }

    fn has_reviewer_instructions(&self) -> bool {
        !self.dimensions.is_empty()
            || self.effort.is_some()
            || self.min_severity.is_some()
            || self.guidance.is_some()
            || self.convention.is_some()
    }
}
