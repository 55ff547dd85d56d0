//! The metadata of a change, and the conditions that test it.

use firstpass_settings::{RuleConditions, Settings};
use firstpass_types::ForgeKind;

use crate::conditions::ConditionResult;

/// Outside a pull request most of it is unknown, and a rule that asks about it does not fire.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeFacts {
    /// Defaults to the change's title.
    pub title: Option<String>,
    pub author: Option<String>,
    pub labels: Option<Vec<String>>,
    pub branch: Option<String>,
    pub source_branch: Option<String>,
    pub draft: Option<bool>,
    pub fork: Option<bool>,
    /// The forge whose CODEOWNERS syntax applies.
    pub dialect: Option<ForgeKind>,
}

impl ChangeFacts {
    /// The team's rules whose conditions on these facts hold. The facts can change without a push,
    /// and when this list changes, the rules must be evaluated again.
    pub fn list_matching_rules(&self, settings: &Settings) -> Vec<String> {
        let is_met = |when: &RuleConditions| {
            let checks = self.evaluate_conditions(when);
            !checks.is_empty() && checks.iter().all(|check| check.holds == Some(true))
        };
        let met =
            settings.rules.user_defined.iter().filter(|rule| rule.enabled && is_met(&rule.when));
        met.map(|rule| rule.name.clone()).collect()
    }

    pub(crate) fn evaluate_conditions(&self, when: &RuleConditions) -> Vec<ConditionResult> {
        let one = |value: &Option<String>| value.clone().map(|value| vec![value]);
        let texts: [(_, _, _, Matcher); 5] = [
            ("title", &when.title, one(&self.title), matches_title),
            ("author", &when.author, one(&self.author), matches_login),
            ("labels", &when.labels, self.labels.clone(), matches_wildcard),
            ("branch", &when.branch, one(&self.branch), matches_wildcard),
            ("source_branch", &when.source_branch, one(&self.source_branch), matches_wildcard),
        ];
        let unknown =
            |name| ConditionResult::new_undecided(name, "it is known only on a pull request");
        let mut checks = Vec::new();
        for (name, patterns, values, matcher) in texts.into_iter().filter(|it| !it.1.is_empty()) {
            checks.push(values.map_or(unknown(name), |values| {
                let detail = match values.as_slice() {
                    [] => "there are none".to_owned(),
                    _ => format!("it has `{}`", values.join("`, `")),
                };
                ConditionResult::new(name, matches_patterns(patterns, &values, matcher), detail)
            }));
        }
        let flags = [
            ("draft", when.draft, self.draft, "a draft"),
            ("fork", when.fork, self.fork, "from a fork"),
        ];
        for (name, expected, known, what) in flags {
            let Some(expected) = expected else { continue };
            checks.push(known.map_or(unknown(name), |known| {
                let detail = format!("it is {}{what}", if known { "" } else { "not " });
                ConditionResult::new(name, known == expected, detail)
            }));
        }
        checks
    }
}

type Matcher = fn(pattern: &str, value: &str) -> bool;

/// Some value matches a plain pattern, if there are any, and none matches a `!` pattern.
fn matches_patterns(patterns: &[String], values: &[String], matcher: Matcher) -> bool {
    let is_found = |pattern: &str| {
        values.iter().any(|value| matcher(&pattern.to_lowercase(), &value.to_lowercase()))
    };
    let mut included = patterns.iter().filter(|pattern| !pattern.starts_with('!')).peekable();
    let mut excluded = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
    (included.peek().is_none() || included.any(|pattern| is_found(pattern)))
        && !excluded.any(is_found)
}

fn matches_title(pattern: &str, title: &str) -> bool {
    match pattern.strip_prefix('^') {
        Some(start) => matches_wildcard(&format!("{start}*"), title.trim_start()),
        None => matches_wildcard(&format!("*{pattern}*"), title),
    }
}

fn matches_login(pattern: &str, login: &str) -> bool {
    matches_wildcard(pattern.trim_start_matches('@'), login)
}

/// Only `*` is special, so `[bot]` and `[WIP]` mean themselves.
fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.is_some_and(|between| {
        let mut parts = middle.split('*');
        parts.try_fold(between, |remaining, part| Some(remaining.split_once(part)?.1)).is_some()
    })
}
