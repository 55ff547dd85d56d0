//! A team's own rules, read from ast-grep's YAML format.

use std::error::Error;

use ast_grep_config::{GlobalRules, RuleConfig, SerializableRuleConfig, Severity, from_multiple};
use ast_grep_core::matcher::MatcherExt;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use super::ast_grep_language::{AstGrepLanguage, AstGrepNode};
use super::{CustomRule, bounds, built_in};
use crate::language::Language;

const MAX_FILE_BYTES: usize = 1 << 20;

/// An invalid rule file.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {}{problem}", rule.as_ref().map(|id| format!("rule `{id}`: ")).unwrap_or_default())]
pub struct RuleError {
    file: String,
    rule: Option<String>,
    problem: String,
}

pub(super) struct TeamRule {
    config: RuleConfig<AstGrepLanguage>,
    file: String,
    files: Option<GlobSet>,
    ignores: GlobSet,
    category: Option<String>,
}

/// The fields of a rule that ast-grep does not expose.
#[derive(Deserialize)]
struct ExtraRuleFields {
    id: Option<String>,
    files: Option<Vec<Glob>>,
    ignores: Option<Vec<Glob>>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    category: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase", expecting = "expected a glob such as `src/**`")]
enum Glob {
    Plain(String),
    Detailed {
        glob: String,
        #[serde(default)]
        case_insensitive: bool,
    },
}

pub(super) fn parse_rules(
    file: &str,
    yaml: &str,
    known: &[TeamRule],
) -> Result<Vec<TeamRule>, RuleError> {
    let error = |rule, problem| RuleError { file: file.to_owned(), rule, problem };
    if yaml.len() > MAX_FILE_BYTES {
        return Err(error(None, "the file is over the limit of 1 MiB; split it".into()));
    }
    let unreadable = |line: Option<u64>, cause: &dyn Error| {
        error(find_rule_id_at_line(yaml, line.unwrap_or(u64::MAX)), format_error_chain(cause))
    };
    let (documents, extras) = from_multiple::<SerializableRuleConfig<AstGrepLanguage>>(yaml)
        .and_then(|documents| Ok((documents, from_multiple::<ExtraRuleFields>(yaml)?)))
        .map_err(|cause| unreadable(cause.location().map(|at| at.line()), &cause))?;
    let mut rules: Vec<TeamRule> = Vec::new();
    for (document, extras) in documents.into_iter().zip(extras) {
        let id = extras.id.clone().filter(|id| !id.trim().is_empty());
        let rule = TeamRule::new(file, document, extras).map_err(|it| error(id.clone(), it))?;
        let is_same = |it: &&TeamRule| it.id() == rule.id() && it.language() == rule.language();
        if let Some(earlier) = known.iter().chain(&rules).find(is_same) {
            return Err(error(id, format!("{} has this id already; rename one", earlier.file)));
        }
        rules.push(rule);
    }
    Ok(rules)
}

/// The `id` of the YAML document that contains `line`.
fn find_rule_id_at_line(yaml: &str, line: u64) -> Option<String> {
    let mut id = None;
    for (text, number) in yaml.lines().zip(1..) {
        if text.starts_with("---") {
            if number >= line {
                break;
            }
            id = None;
        } else if let Some(value) = text.strip_prefix("id:") {
            id = Some(value.trim().trim_matches(['"', '\'']).to_owned());
        }
    }
    id
}

/// ast-grep's outer errors are vague, and the detail is at the end of the chain.
fn format_error_chain(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |it| (*it).source()).map(ToString::to_string);
    let details = chain.filter(|text| !text.starts_with("Fail to parse yaml"));
    details
        .map(|it| strip_excerpt(&it).trim_start_matches("error: ").trim_end_matches('.').to_owned())
        .collect::<Vec<_>>()
        .join(": ")
}

/// The YAML parser's excerpt repeats the message under a placeholder file name.
fn strip_excerpt(message: &str) -> &str {
    message.split_once("--> <input>").map_or(message, |(before, _)| before.trim_end())
}

fn build_glob_set(globs: Vec<Glob>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let (glob, case_insensitive) = match glob {
            Glob::Plain(glob) => (glob, false),
            Glob::Detailed { glob, case_insensitive } => (glob, case_insensitive),
        };
        let mut builder = GlobBuilder::new(glob.trim_start_matches("./"));
        set.add(builder.case_insensitive(case_insensitive).build().map_err(|it| it.to_string())?);
    }
    set.build().map_err(|it| it.to_string())
}

impl TeamRule {
    fn new(
        file: &str,
        document: SerializableRuleConfig<AstGrepLanguage>,
        extras: ExtraRuleFields,
    ) -> Result<Self, String> {
        if document.id.trim().is_empty() {
            return Err("a rule has no `id`; give each one a name".into());
        }
        if built_in::NAMES.contains(&document.id.as_str()) {
            return Err("a built-in check has this id; choose another".into());
        }
        bounds::check_rule_limits(&document)?;
        let config = RuleConfig::try_from(document, &GlobalRules::default());
        Ok(Self {
            config: config.map_err(|cause| format_error_chain(&cause))?,
            file: file.to_owned(),
            files: extras.files.map(build_glob_set).transpose()?,
            ignores: build_glob_set(extras.ignores.unwrap_or_default())?,
            category: extras.metadata.and_then(|metadata| metadata.category),
        })
    }

    pub fn id(&self) -> &str {
        &self.config.id
    }

    fn language(&self) -> Language {
        self.config.language.0
    }

    pub fn applies_to(&self, language: Language, path: &str) -> bool {
        self.language() == language
            && self.config.severity != Severity::Off
            && self.files.as_ref().is_none_or(|files| files.is_match(path))
            && !self.ignores.is_match(path)
    }

    pub fn match_node(&self, node: &AstGrepNode) -> Option<CustomRule> {
        let found = self.config.matcher.match_node(node.clone())?;
        let message = self.config.get_message(&found);
        let severity = match self.config.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
            Severity::Hint | Severity::Off => "hint",
        };
        Some(CustomRule {
            message: if message.is_empty() { self.id().to_owned() } else { message },
            note: self.config.note.clone(),
            severity: severity.to_owned(),
            category: self.category.clone(),
        })
    }
}
