//! Structural checks: patterns in ast-grep's rule format, matched against added lines.

mod ast_grep_language;
mod bounds;
mod built_in;
mod team;
mod test_code;

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use tree_sitter::{Node, Tree};

use crate::cpu_budget::CpuBudget;
use crate::source::{SourceText, parse_tree};
use ast_grep_language::AstGrepLanguage;
pub use team::RuleError;
use team::TeamRule;

/// A team's rule may recurse as deep as the tree goes.
const MAX_DEPTH: usize = 200;
/// Rules that search a node's ancestors or siblings are quadratic in a file of near matches.
const MAX_MATCH_TIME: Duration = Duration::from_secs(5);
/// A match of up to this many lines is reported whole, even if it has a body.
const SHORT_MATCH_LINES: u32 = 3;

/// The built-in rules and a team's own.
pub struct Rules {
    team: Vec<TeamRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MatchResults {
    /// Sorted by line.
    pub matches: Vec<RuleMatch>,
    /// The file exceeded the size, depth or time limit, so matches may be missing.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleMatch {
    /// A built-in check's name, or the `id` of a team's rule.
    pub rule: String,
    pub start_line: u32,
    /// The last line of the match's header, which excludes a function's or a loop's body.
    pub end_line: u32,
    /// Safe to report without verification by a model. Always true for a team's rules.
    pub precise: bool,
    pub custom: Option<CustomRule>,
}

/// The message and metadata of a team rule's match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomRule {
    /// With meta-variables filled in, so it may quote the text that was searched.
    pub message: String,
    pub note: Option<String>,
    /// `error`, `warning`, `info` or `hint`.
    pub severity: String,
    /// The rule's `metadata.category`.
    pub category: Option<String>,
}

impl Rules {
    /// Compiles nothing: each rule is compiled when an added line first triggers it.
    pub fn built_in() -> Self {
        Self { team: Vec::new() }
    }

    /// Adds every rule in `yaml`, or none if any is invalid.
    pub fn add_yaml(&mut self, file_name: &str, yaml: &str) -> Result<(), RuleError> {
        let rules = team::parse_rules(file_name, yaml, &self.team)?;
        self.team.extend(rules);
        Ok(())
    }

    /// The built-in checks' names, then the team's ids, each once.
    pub fn list_names(&self) -> Vec<String> {
        let team: BTreeSet<&str> = self.team.iter().map(TeamRule::id).collect();
        built_in::NAMES.into_iter().chain(team).map(str::to_owned).collect()
    }

    /// Whether any rule applies to the file at `path` with the added lines `added_text`.
    pub fn applies_to(&self, path: &str, added_text: &str) -> bool {
        let all = (1..).zip(added_text.lines()).map(|(number, _)| number).collect();
        SourceText::new(path, added_text).language.is_some_and(|language| {
            self.team.iter().any(|it| it.applies_to(language, path))
                || !built_in::find_triggered_checks(language, added_text, &all).is_empty()
        })
    }

    /// The matches whose header contains one of `added_lines`, which are 1-based.
    pub fn find_matches(
        &self,
        path: &str,
        text: &str,
        added_lines: &BTreeSet<u32>,
    ) -> MatchResults {
        let source = SourceText::new(path, text);
        let Some(language) = source.language.filter(|_| !added_lines.is_empty()) else {
            return MatchResults::default();
        };
        let checks = built_in::find_triggered_checks(language, &source.text, added_lines);
        let team: Vec<_> = self.team.iter().filter(|it| it.applies_to(language, path)).collect();
        if checks.is_empty() && team.is_empty() {
            return MatchResults::default();
        }
        let lang = AstGrepLanguage(language);
        let incomplete_result = || MatchResults { matches: Vec::new(), is_incomplete: true };
        let Some(tree) = parse_tree(&lang.get_ts_language(), &source.text) else {
            return incomplete_result();
        };
        let is_test = test_code::is_test_or_example(path);
        let document = AstGrep::doc(StrDoc { src: source.text.into(), lang, tree });
        let mut matches = Vec::new();
        let budget = CpuBudget::new(MAX_MATCH_TIME);
        let Some(nodes) = find_changed_nodes(&document.root().get_doc().tree, added_lines) else {
            return incomplete_result();
        };
        for node in nodes {
            if budget.is_exhausted() {
                return MatchResults {
                    matches: merge_overlapping_matches(matches),
                    is_incomplete: true,
                };
            }
            let candidate = LazyCell::new(|| document.adopt(node));
            let built_in = checks.iter().filter_map(|(check, trigger_lines)| {
                trigger_lines.range(get_line_range(node)).next()?;
                let precise = check.match_node(&candidate)? && !is_test;
                Some((check.name(), precise, None))
            });
            let team_matches = team
                .iter()
                .filter_map(|it| Some((it.id(), true, Some(it.match_node(&candidate)?))));
            for (rule, precise, custom) in built_in.chain(team_matches) {
                let head = get_header_lines(node);
                if added_lines.range(head.clone()).next().is_some() {
                    let (start_line, end_line) = head.into_inner();
                    matches.push(RuleMatch {
                        rule: rule.into(),
                        start_line,
                        end_line,
                        precise,
                        custom,
                    });
                }
            }
        }
        MatchResults { matches: merge_overlapping_matches(matches), is_incomplete: false }
    }
}

/// The nodes that span an added line. None if the tree is so deep that recursion over it could
/// overflow the stack.
fn find_changed_nodes<'t>(tree: &'t Tree, added_lines: &BTreeSet<u32>) -> Option<Vec<Node<'t>>> {
    let mut cursor = tree.walk();
    let (mut nodes, mut depth) = (Vec::new(), 0);
    while depth < MAX_DEPTH {
        let node = cursor.node();
        let is_touched = added_lines.range(get_line_range(node)).next().is_some();
        if is_touched {
            nodes.push(node);
        }
        if (is_touched || depth + node.descendant_count() > MAX_DEPTH) && cursor.goto_first_child()
        {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(nodes);
            }
            depth -= 1;
        }
    }
    None
}

fn get_line_range(node: Node) -> RangeInclusive<u32> {
    let number = |row: usize| u32::try_from(row + 1).unwrap_or(u32::MAX);
    let (start, end) = (node.start_position(), node.end_position());
    let last_row = end.row.saturating_sub(usize::from(end.column == 0)).max(start.row);
    number(start.row)..=number(last_row)
}

/// A node's lines up to its first body, such as a loop's block or a callback's.
fn get_header_lines(node: Node) -> RangeInclusive<u32> {
    let (start, end) = get_line_range(node).into_inner();
    if end - start < SHORT_MATCH_LINES {
        return start..=end;
    }
    let mut cursor = node.walk();
    let mut last_token_line = start;
    loop {
        let inner = cursor.node();
        let kind = inner.kind();
        let is_body =
            ["block", "_body", "compound_statement", "declaration_list", "body_statement"]
                .iter()
                .any(|ending| kind.ends_with(ending));
        if is_body && inner.id() != node.id() {
            return start..=last_token_line.max(start);
        }
        if cursor.goto_first_child() {
            continue;
        }
        if !inner.is_extra() {
            last_token_line = *get_line_range(inner).end();
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return start..=end;
            }
        }
    }
}

/// Merges overlapping matches of one rule, which often matches an expression and its parts.
fn merge_overlapping_matches(mut matches: Vec<RuleMatch>) -> Vec<RuleMatch> {
    matches.sort_by(|a, b| (&a.rule, a.start_line).cmp(&(&b.rule, b.start_line)));
    matches.dedup_by(|next, kept| {
        let overlaps = next.rule == kept.rule && next.start_line <= kept.end_line;
        if overlaps {
            kept.end_line = kept.end_line.max(next.end_line);
            kept.precise |= next.precise;
        }
        overlaps
    });
    matches.sort_by_key(|found| found.start_line);
    matches
}
