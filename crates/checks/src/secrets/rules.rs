//! Token rules in gitleaks' TOML format.

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{Confidence, MASK, SecretKind, value};

#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    #[error("the secret rules are not in gitleaks' TOML format: {0}")]
    Format(#[from] toml::de::Error),
    #[error("there are no secret rules here; each needs `[[rules]]`, an `id` and a `regex`")]
    Empty,
    #[error("the secret rule `{rule}` has a pattern that cannot be used: {source}")]
    Pattern { rule: String, source: regex::Error },
    #[error("the secret rule `{rule}` names the `secretGroup` {group}, which its `regex` lacks")]
    Group { rule: String, group: usize },
}

#[derive(Deserialize)]
struct RuleTable {
    #[serde(default)]
    rules: Vec<SecretRule>,
    allowlist: Option<Allowlist>,
    #[serde(default)]
    allowlists: Vec<Allowlist>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SecretRule {
    id: String,
    description: Option<String>,
    /// A rule without a regex matches only paths, so it has nothing to mask.
    regex: Option<Pattern>,
    path: Option<Pattern>,
    secret_group: Option<usize>,
    #[serde(default)]
    entropy: f64,
    #[serde(default)]
    keywords: Vec<String>,
    #[serde(default)]
    tags: Vec<String>,
    allowlist: Option<Allowlist>,
    #[serde(default)]
    allowlists: Vec<Allowlist>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Allowlist {
    condition: String,
    regex_target: String,
    regexes: Vec<Pattern>,
    paths: Vec<Pattern>,
    stopwords: Vec<String>,
    target_rules: Vec<String>,
}

/// A regular expression that is compiled when it is first needed.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
struct Pattern {
    source: String,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    fn get_regex(&self) -> Result<&Regex, &regex::Error> {
        // Unicode classes would make the patterns huge and slow to build.
        self.compiled
            .get_or_init(|| RegexBuilder::new(&self.source).unicode(false).build())
            .as_ref()
    }

    fn is_match(&self, text: &str) -> bool {
        self.get_regex().is_ok_and(|regex| regex.is_match(text.as_bytes()))
    }
}

#[derive(Default)]
pub(super) struct Rules {
    rules: Vec<SecretRule>,
    keywords: Option<AhoCorasick>,
    rule_index_by_keyword: Vec<usize>,
    /// Indexes of the rules that have no keyword and so run on every line.
    keywordless_rules: Vec<usize>,
}

impl Rules {
    pub fn with_built_in_rules() -> Self {
        let mut rules = Self::default();
        rules.extend_rules(
            parse_rules(include_str!("rules.toml")).expect("the built-in rules are tested"),
        );
        rules
    }

    pub fn add_toml_rules(&mut self, toml: &str) -> Result<(), RuleError> {
        let rules = parse_rules(toml)?;
        rules.iter().try_for_each(SecretRule::validate_rule)?;
        self.extend_rules(rules);
        Ok(())
    }

    fn extend_rules(&mut self, rules: Vec<SecretRule>) {
        self.rules.extend(rules);
        let (rule_indexes, keywords): (Vec<usize>, Vec<&String>) = (self.rules.iter().enumerate())
            .flat_map(|(index, rule)| rule.keywords.iter().map(move |keyword| (index, keyword)))
            .unzip();
        self.keywords = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(keywords)
            .ok();
        self.rule_index_by_keyword = rule_indexes;
        self.keywordless_rules = (0..self.rules.len())
            .filter(|index| self.keywords.is_none() || self.rules[*index].keywords.is_empty())
            .collect();
    }

    pub fn find_matches<'a>(
        &'a self,
        path: &str,
        line: &str,
        mut on_match: impl FnMut(SecretKind<'a>, Range<usize>, Confidence),
    ) {
        let mut candidates = self.keywordless_rules.clone();
        if let Some(keywords) = self.keywords.as_ref().filter(|keywords| keywords.is_match(line)) {
            let keyword_matches = keywords.find_overlapping_iter(line);
            candidates.extend(
                keyword_matches.map(|at| self.rule_index_by_keyword[at.pattern().as_usize()]),
            );
            candidates.sort_unstable();
            candidates.dedup();
        }
        for rule in candidates.into_iter().map(|index| &self.rules[index]) {
            let description = rule.description.as_deref().unwrap_or(&rule.id);
            let kind =
                SecretKind::Token { description, has_provider: !rule.has_tag("no-provider") };
            rule.find_matches(path, line, |range, confidence| on_match(kind, range, confidence));
        }
    }
}

fn parse_rules(toml: &str) -> Result<Vec<SecretRule>, RuleError> {
    let mut table: RuleTable = toml::from_str(toml)?;
    table.rules.retain(|rule| rule.regex.is_some());
    table.allowlists.extend(table.allowlist);
    for rule in &mut table.rules {
        rule.allowlists.extend(rule.allowlist.take());
        let shared = (table.allowlists.iter())
            .filter(|list| list.target_rules.is_empty() || list.target_rules.contains(&rule.id));
        rule.allowlists.extend(shared.cloned());
    }
    if table.rules.is_empty() { Err(RuleError::Empty) } else { Ok(table.rules) }
}

impl SecretRule {
    fn validate_rule(&self) -> Result<(), RuleError> {
        let rule = || self.id.clone();
        let allowed =
            self.allowlists.iter().flat_map(|list| list.regexes.iter().chain(&list.paths));
        for pattern in self.regex.iter().chain(&self.path).chain(allowed) {
            (pattern.get_regex())
                .map_err(|error| RuleError::Pattern { rule: rule(), source: error.clone() })?;
        }
        let groups = self.regex.iter().flat_map(Pattern::get_regex).map(Regex::captures_len).sum();
        match self.secret_group {
            Some(group) if group >= groups => Err(RuleError::Group { rule: rule(), group }),
            _ => Ok(()),
        }
    }

    fn find_matches(
        &self,
        path: &str,
        line: &str,
        mut on_match: impl FnMut(Range<usize>, Confidence),
    ) {
        let Some(Ok(regex)) = self.regex.as_ref().map(Pattern::get_regex) else { return };
        if self.path.as_ref().is_some_and(|pattern| !pattern.is_match(path)) {
            return;
        }
        // A pattern on bytes can end inside a character.
        let widen =
            |at: Range<usize>| line.floor_char_boundary(at.start)..line.ceil_char_boundary(at.end);
        for groups in regex.captures_iter(line.as_bytes()) {
            let whole = groups.get_match();
            let secret = match self.secret_group.filter(|group| *group > 0) {
                Some(group) => groups.get(group),
                None => groups.iter().skip(1).flatten().find(|at| !at.is_empty()).or(Some(whole)),
            };
            let Some(range) = secret.filter(|at| !at.is_empty()).map(|at| widen(at.range())) else {
                continue;
            };
            let (secret, matched) = (&line[range.clone()], &line[widen(whole.range())]);
            let is_generic = self.has_tag("generic");
            if secret.contains(MASK)
                || value::compute_entropy(secret) < self.entropy
                || is_generic && value::is_word_like(secret)
            {
                continue;
            }
            let confidence = if self.has_tag("mask-only")
                || value::is_dummy_value(secret)
                || self.allowlists.iter().any(|list| list.is_allowed(path, line, matched, secret))
            {
                Confidence::Possible
            } else if is_generic {
                Confidence::Likely
            } else {
                Confidence::Certain
            };
            on_match(range, confidence);
        }
    }

    fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}

impl Allowlist {
    fn is_allowed(&self, path: &str, line: &str, matched: &str, secret: &str) -> bool {
        let target = match self.regex_target.as_str() {
            "line" => line,
            "match" => matched,
            _ => secret,
        };
        let any_match = |patterns: &[Pattern], text| {
            (!patterns.is_empty()).then(|| patterns.iter().any(|pattern| pattern.is_match(text)))
        };
        let has_stopword = (!self.stopwords.is_empty()).then(|| {
            let secret = secret.to_lowercase();
            self.stopwords.iter().any(|word| secret.contains(&word.to_lowercase()))
        });
        let tests = [any_match(&self.regexes, target), any_match(&self.paths, path), has_stopword];
        let needs_all = self.condition.eq_ignore_ascii_case("and");
        tests.contains(&Some(true)) && !(needs_all && tests.contains(&Some(false)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_rule_compiles_and_has_a_keyword() {
        let rules = Rules::with_built_in_rules();
        rules.rules.iter().try_for_each(SecretRule::validate_rule).unwrap();
        assert!(rules.keywordless_rules.is_empty());
    }
}
