//! The rules that ship in `rules/*.yml`, each compiled when it is first needed.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use ast_grep_config::{DeserializeEnv, RuleCore, SerializableRule, SerializableRuleCore};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ast_grep_language::{AstGrepLanguage, AstGrepNode};
use crate::language::Language;

pub(super) const NAMES: [&str; 9] = [
    "sql-from-string",
    "shell-from-string",
    "eval",
    "unsafe-deserialisation",
    "tls-check-off",
    "unescaped-html",
    "unclosed-resource",
    "swallowed-error",
    "query-in-loop",
];

type Utils = HashMap<String, SerializableRule>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    utils: Utils,
    checks: Vec<CheckDefinition>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckDefinition {
    id: String,
    /// A node is matched only if one of its added lines contains one of these strings.
    triggers: Vec<String>,
    /// The names of the utils that it needs, since compiling them all for each rule is slow.
    #[serde(default)]
    uses: Vec<String>,
    rule: SerializableRule,
    /// An additional rule that a match must satisfy to be reported without verification.
    precise: Option<SerializableRule>,
}

pub(super) struct BuiltInCheck {
    language: Language,
    definition: CheckDefinition,
    utils: Utils,
    matchers: OnceLock<(RuleCore, Option<RuleCore>)>,
}

impl BuiltInCheck {
    pub fn name(&self) -> &str {
        &self.definition.id
    }

    /// `None` if `node` does not match `rule`, else whether it also matches `precise`.
    pub fn match_node(&self, node: &AstGrepNode) -> Option<bool> {
        let (rule, precise) = self.matchers.get_or_init(|| {
            let precise = self.definition.precise.as_ref();
            (self.compile_rule(&self.definition.rule), precise.map(|rule| self.compile_rule(rule)))
        });
        node.matches(rule).then(|| precise.as_ref().is_some_and(|precise| node.matches(precise)))
    }

    fn compile_rule(&self, rule: &SerializableRule) -> RuleCore {
        let core = SerializableRuleCore {
            rule: rule.clone(),
            utils: Some(self.utils.clone()),
            constraints: None,
            transform: None,
        };
        // The files are part of the program, and the tests compile every rule in them.
        core.get_matcher(DeserializeEnv::new(AstGrepLanguage(self.language))).unwrap_or_else(
            |error| {
                panic!(
                    "the built-in rule {} for {:?} is wrong: {error:?}",
                    self.name(),
                    self.language
                )
            },
        )
    }
}

/// The checks that have a trigger word on an added line, each with those lines.
pub(super) fn find_triggered_checks(
    language: Language,
    text: &str,
    added: &BTreeSet<u32>,
) -> Vec<(&'static BuiltInCheck, BTreeSet<u32>)> {
    let lines: Vec<_> = text.split('\n').zip(1..).filter(|(_, it)| added.contains(it)).collect();
    let added_text: String = lines.iter().map(|(line, _)| *line).collect();
    let with_lines = |check: &'static BuiltInCheck| {
        let words = check.definition.triggers.iter().filter(|word| added_text.contains(*word));
        let numbers: BTreeSet<u32> = words
            .flat_map(|word| lines.iter().filter(move |(line, _)| line.contains(word)))
            .map(|(_, number)| *number)
            .collect();
        (!numbers.is_empty()).then_some((check, numbers))
    };
    load_checks(language).iter().filter_map(with_lines).collect()
}

fn load_checks(language: Language) -> &'static [BuiltInCheck] {
    static CHECKS: [OnceLock<Vec<BuiltInCheck>>; Language::ALL.len()] =
        [const { OnceLock::new() }; Language::ALL.len()];
    let Some(yaml) = language.get_parser().rules else { return &[] };
    CHECKS[language as usize].get_or_init(|| {
        let mut file: RuleFile = parse_yaml(yaml);
        file.utils.extend(parse_yaml::<Utils>(include_str!("../../rules/common.yml")));
        let check = |definition: CheckDefinition| {
            let utils = definition.uses.iter().map(|name| (name.clone(), file.utils[name].clone()));
            BuiltInCheck { language, utils: utils.collect(), definition, matchers: OnceLock::new() }
        };
        file.checks.into_iter().map(check).collect()
    })
}

fn parse_yaml<T: DeserializeOwned>(yaml: &str) -> T {
    // The Unicode `\w` makes a regex many times bigger and slower to compile.
    ast_grep_config::from_str(&yaml.replace(r"\w", "[[:word:]]"))
        .unwrap_or_else(|error| panic!("a file of built-in rules is wrong: {error}"))
}
