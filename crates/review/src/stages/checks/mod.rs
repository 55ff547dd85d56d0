//! Turns what the built-in checks found into candidates.

pub(crate) mod messages;

use std::collections::{BTreeMap, BTreeSet};

use firstpass_change::LineKind;
use firstpass_checks::{CHECK_NAMES, CheckHit, describe_structural_rule};
use firstpass_report::escape::collapse_whitespace;
use firstpass_settings::find_closest_match;
use firstpass_syntax::{CustomRule, MatchResults, RuleMatch};
use firstpass_types::{Category, REVIEWER_INSTRUCTION, Severity, Side, Span};

use crate::candidate::{Candidate, FindingDescription, VerificationStatus};
use crate::draft::ReviewDraft;
use crate::input::{FileKind, ReviewInput};
use crate::messages::ReviewMessages;
use crate::parallel;
use crate::plan::{FileAction, Plan, SkipReason};

/// Further matches of one rule in a file are only counted in a note.
const MAX_MATCHES_PER_RULE_AND_FILE: usize = 5;

/// Returns the checks' candidates, with a note for each check that could not run.
pub fn run_checks(input: &ReviewInput, plan: &Plan) -> ReviewDraft {
    let hits = input.hits.iter().filter(|(_, hit)| is_enabled(input, hit.check));
    let hits = hits.map(|(index, hit)| confirm_hit(input, &input.change.files[*index].path, hit));
    let files: Vec<usize> = (0..plan.files.len())
        .filter(|&it| input.kinds[it].is_some_and(FileKind::is_sent_to_model))
        .filter(|&it| plan.files[it].treatment != FileAction::Unread(SkipReason::Unchanged))
        .collect();
    let mut draft = ReviewDraft {
        candidates: hits.collect(),
        notes: describe_unknown_checks(input),
        ..ReviewDraft::default()
    };
    if is_enabled(input, REVIEWER_INSTRUCTION) {
        draft.candidates.extend(messages::find_instructions(input));
    }
    let (messages, mut without_text) = (ReviewMessages(input.locale()), Vec::new());
    for (&index, found) in files
        .iter()
        .zip(parallel::map_in_parallel(&files, |&it| find_structural_matches(input, it)))
    {
        let path = input.change.files[index].path.as_str();
        let Some(found) = found else {
            without_text.push(path);
            continue;
        };
        if found.is_incomplete {
            draft.notes.push(messages.describe_structural_limit(path));
            draft
                .incomplete_files
                .insert(path.to_owned(), messages.describe_unfinished_checks().to_owned());
        }
        draft.merge_draft(draft_structural_findings(input, plan, index, found.matches));
    }
    draft.notes.extend(
        (!without_text.is_empty()).then(|| messages.describe_unparsed_files(&without_text)),
    );
    draft
}

/// A candidate that needs no verifier.
pub(crate) fn confirm_hit(input: &ReviewInput, path: &str, hit: &CheckHit) -> Candidate {
    let statement = FindingDescription {
        source: format!("check:{}", hit.check),
        severity: hit.severity,
        category: hit.category,
        title: hit.title.clone(),
        explanation: hit.explanation.clone(),
        fix: hit.fix.clone(),
    };
    let span = Span::new(hit.start_line, hit.end_line);
    Candidate {
        standing: VerificationStatus::Confirmed,
        ..Candidate::new(input, path, Side::New, span, statement)
    }
}

fn list_disabled_checks(input: &ReviewInput) -> impl Iterator<Item = &str> {
    input.settings.checks.disabled.iter().map(|name| name.trim_start_matches("check:"))
}

/// An unknown name is a note, not an error: an operator may name a rule that only some repositories
/// have.
fn describe_unknown_checks(input: &ReviewInput) -> Vec<String> {
    let rules = input.rules.list_names();
    let known = || CHECK_NAMES.iter().copied().chain(rules.iter().map(String::as_str));
    let unknown = list_disabled_checks(input).filter(|name| !known().any(|it| it == *name));
    unknown
        .map(|name| {
            ReviewMessages(input.locale())
                .describe_unknown_check(name, find_closest_match(name, known()))
        })
        .collect()
}

fn is_enabled(input: &ReviewInput, check: &str) -> bool {
    !list_disabled_checks(input).any(|name| name == check)
}

/// `None` if a rule applies to the file but its full text is unavailable.
fn find_structural_matches(input: &ReviewInput, index: usize) -> Option<MatchResults> {
    let file = &input.change.files[index];
    let added = || file.lines().filter(|line| line.kind == LineKind::Added);
    let numbers: BTreeSet<u32> = added().filter_map(|line| line.new).collect();
    if numbers.is_empty() {
        return Some(MatchResults::default());
    }
    let Some(document) = input.get_document(Side::New, &file.path) else {
        let text: String = added().flat_map(|line| [line.text.as_str(), "\n"]).collect();
        return (!input.rules.applies_to(&file.path, &text)).then(MatchResults::default);
    };
    Some(input.rules.find_matches(&file.path, &document.text, &numbers))
}

/// In a file that a model reviews, every match goes to the verifier. In other files, only matches
/// that need no verification are kept.
fn draft_structural_findings(
    input: &ReviewInput,
    plan: &Plan,
    index: usize,
    mut matches: Vec<RuleMatch>,
) -> ReviewDraft {
    let file = &input.change.files[index];
    let is_verified = matches!(plan.files[index].treatment, FileAction::Review(_));
    let is_test = input.kinds[index] == Some(FileKind::Test);
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    matches.retain(|found| is_enabled(input, &found.rule));
    matches.retain(|found| found.custom.is_some() || (!is_test && (is_verified || found.precise)));
    matches.retain(|found| {
        *counts.entry(found.rule.clone()).and_modify(|it| *it += 1).or_insert(1)
            <= MAX_MATCHES_PER_RULE_AND_FILE
    });
    let mut draft = ReviewDraft::default();
    for (rule, count) in
        counts.into_iter().filter(|(_, count)| *count > MAX_MATCHES_PER_RULE_AND_FILE)
    {
        let surplus_count = count - MAX_MATCHES_PER_RULE_AND_FILE;
        draft.notes.push(ReviewMessages(input.locale()).describe_surplus_matches(
            &rule,
            &file.path,
            surplus_count,
        ));
        if is_verified {
            draft.unverified_surplus.insert((file.path.clone(), format!("check:{rule}")));
        }
    }
    let candidate = |found: RuleMatch| {
        let span = Span::new(found.start_line, found.end_line.min(found.start_line + 9));
        let status =
            if is_verified { VerificationStatus::Open } else { VerificationStatus::Confirmed };
        Some(Candidate {
            standing: status,
            ..Candidate::new(input, &file.path, Side::New, span, describe_match(input, found)?)
        })
    };
    ReviewDraft { candidates: matches.into_iter().filter_map(candidate).collect(), ..draft }
}

fn describe_match(input: &ReviewInput, found: RuleMatch) -> Option<FindingDescription> {
    let source = format!("check:{}", found.rule);
    let Some(CustomRule { message, note, severity, category }) = found.custom else {
        let about = describe_structural_rule(&found.rule, input.locale())?;
        let (title, explanation, fix) = (about.title, about.explanation, about.fix);
        return Some(FindingDescription {
            source,
            severity: about.severity,
            category: about.category,
            title,
            explanation,
            fix,
        });
    };
    let severity = match severity.as_str() {
        "error" => Severity::Blocker,
        "warning" => Severity::Warning,
        _ => Severity::Suggestion,
    };
    let category = Category::ALL
        .into_iter()
        .find(|it| Some(it.name()) == category.as_deref())
        .unwrap_or(Category::Logic);
    let title = if message.trim().is_empty() { found.rule } else { collapse_whitespace(&message) };
    let explanation = ReviewMessages(input.locale()).describe_team_rule().to_owned();
    Some(FindingDescription {
        source,
        severity,
        category,
        title,
        explanation,
        fix: note.unwrap_or_default(),
    })
}
