//! Turns other linters' findings on the changed lines into claims for the verifier.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use firstpass_change::{FileDiff, LineKind};
use firstpass_checks::{CHECK_NAMES, describe_structural_rule};
use firstpass_tools::findings::LinterFinding;
use firstpass_types::path::get_file_name;
use firstpass_types::{Locale, Side, Span};

use super::messages;
use crate::candidate::{Candidate, FindingDescription};
use crate::draft::ReviewDraft;
use crate::input::ReviewInput;
use crate::plan::{FileAction, Plan, SkipReason};
use crate::text::truncate_text;
use firstpass_report::escape::collapse_whitespace;
use firstpass_report::{Withheld, WithheldReason};

/// Further findings of one rule in a file are only counted in a note.
const MAX_PER_RULE_AND_FILE: usize = 5;
/// More claims would exhaust the verifier's budget before the reviewer's claims are verified.
const MAX_CLAIMS: usize = 100;
const MAX_LINES: u32 = 10;
const MAX_TITLE_BYTES: usize = 160;
const MAX_NAME_CHARS: usize = 40;

/// Every candidate is `Open`, so it is shown only if the verifier confirms it.
pub fn draft_claims(input: &ReviewInput, plan: &Plan, findings: &[LinterFinding]) -> ReviewDraft {
    let mut draft = ReviewDraft::default();
    if findings.is_empty() {
        return draft;
    }
    let mut located = filter_to_changed_files(input, plan, findings, &mut draft.notes);
    located.sort_by_key(|(it, index)| (Reverse(it.severity), it.category, *index, it.lines));
    located.dedup();
    let (mut counts, mut surplus) = (HashMap::new(), BTreeMap::new());
    let mut added: HashMap<usize, Vec<u32>> = HashMap::new();
    for (finding, index) in located {
        let file = &input.change.files[index];
        let added = added.entry(index).or_insert_with(|| list_added_lines(file));
        let span = finding.lines.map(|lines| find_added_span(added, lines));
        if span == Some(None) {
            continue;
        }
        let count = counts.entry((&finding.linter, &finding.rule, index)).or_insert(0);
        *count += 1;
        let is_full = draft.candidates.len() + draft.unanchored.len() >= MAX_CLAIMS;
        if *count > MAX_PER_RULE_AND_FILE || is_full {
            *surplus.entry(build_check_name(&finding.linter)).or_insert(0) += 1;
            let min_severity =
                input.decision.get_min_severity(index, input.settings.review.min_severity);
            if finding.severity >= min_severity {
                let source = format!("check:{}", build_check_name(&finding.linter));
                draft.unverified_surplus.insert((file.path.clone(), source));
            }
        } else if let Some(span) = span.flatten() {
            let statement = describe_finding(input, finding);
            let candidate = Candidate::new(input, &file.path, Side::New, span, statement);
            draft.candidates.push(Candidate { imported: true, ..candidate });
        } else {
            draft.unanchored.push(withhold_without_line(input, &file.path, finding));
        }
    }
    let note =
        |(name, count): (&String, &usize)| messages::describe_surplus(input.locale(), name, *count);
    draft.notes.extend(surplus.iter().map(note));
    draft
}

/// For a review without a verifier: withholds all imported findings and adds a note.
pub fn withhold_findings(input: &ReviewInput, plan: &Plan) -> ReviewDraft {
    let mut draft = draft_claims(input, plan, &input.linter_findings);
    let locale = input.locale();
    draft.unverified_surplus.clear();
    for candidate in std::mem::take(&mut draft.candidates) {
        let note = messages::describe_withheld(
            locale,
            candidate.finding.source.trim_start_matches("check:"),
        );
        if !draft.notes.contains(&note) {
            draft.notes.push(note);
        }
        let detail = Some(messages::describe_unverified(locale).to_owned());
        draft
            .unanchored
            .push(Withheld { detail, ..candidate.to_withheld(WithheldReason::Uncertain) });
    }
    if !input.decision.list_tools().is_empty() {
        draft.notes.push(messages::describe_missing_model(locale).to_owned());
    }
    draft
}

/// Returns each finding with its file index. Adds a note for a linter whose paths all fail to
/// resolve, since that would look like a clean result.
fn filter_to_changed_files<'a>(
    input: &ReviewInput,
    plan: &Plan,
    findings: &'a [LinterFinding],
    notes: &mut Vec<String>,
) -> Vec<(&'a LinterFinding, usize)> {
    let stored = input.reader.list_paths(|_| true);
    let changed = input.change.files.iter().map(|file| &file.path);
    let files = PathResolver::new(stored.iter().chain(changed).map(String::as_str).collect());
    let mut resolved: HashMap<&str, Option<&str>> = HashMap::new();
    let mut names_a_file: BTreeMap<&str, bool> = BTreeMap::new();
    let mut located = Vec::new();
    for finding in findings {
        let path =
            *resolved.entry(&finding.path).or_insert_with(|| files.resolve_path(&finding.path));
        *names_a_file.entry(&finding.linter).or_default() |= path.is_some();
        let index = path.and_then(|path| input.find_file_index(path)).filter(|&index| {
            let treatment = &plan.files[index].treatment;
            !matches!(treatment, FileAction::Unread(SkipReason::Excluded | SkipReason::Unchanged))
        });
        located.extend(index.map(|index| (finding, index)));
    }
    names_a_file.retain(|_, names_one| !*names_one);
    let lost = names_a_file.keys().take(MAX_PER_RULE_AND_FILE);
    notes.extend(
        lost.map(|it| messages::describe_unknown_files(input.locale(), &build_check_name(it))),
    );
    located
}

struct PathResolver<'a> {
    all: HashSet<&'a str>,
    by_name: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> PathResolver<'a> {
    fn new(all: HashSet<&'a str>) -> Self {
        let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
        all.iter().for_each(|path| by_name.entry(get_file_name(path)).or_default().push(path));
        Self { all, by_name }
    }

    /// A linter may have run on another machine, above the root, or in a subdirectory.
    fn resolve_path(&self, given: &str) -> Option<&'a str> {
        let mut endings = given.match_indices('/').map(|(at, _)| &given[at + 1..]);
        let known = |path: &str| self.all.get(path).copied();
        let below = || {
            let ending = format!("/{given}");
            let mut paths =
                self.by_name.get(get_file_name(given))?.iter().filter(|it| it.ends_with(&ending));
            paths.next().copied().filter(|_| paths.next().is_none())
        };
        known(given).or_else(below).or_else(|| endings.find_map(known))
    }
}

fn list_added_lines(file: &FileDiff) -> Vec<u32> {
    file.lines().filter(|line| line.kind == LineKind::Added).filter_map(|line| line.new).collect()
}

/// The first run of added lines within the range.
fn find_added_span(added: &[u32], (first, last): (u32, u32)) -> Option<Span> {
    let within = &added[added.partition_point(|line| *line < first)..];
    let start = *within.first().filter(|line| **line <= last)?;
    let run = within.iter().zip(start..=last).take(MAX_LINES as usize);
    let (_, end) = run.take_while(|(line, expected)| **line == *expected).last()?;
    Some(Span::new(start, end))
}

fn describe_finding(input: &ReviewInput, finding: &LinterFinding) -> FindingDescription {
    let (name, message) =
        (build_check_name(&finding.linter), input.reader.mask_text(&finding.message));
    let title = truncate_text(
        &collapse_whitespace(message.lines().next().unwrap_or_default()),
        MAX_TITLE_BYTES,
    );
    let reporter = truncate_text(
        &collapse_whitespace(&input.reader.mask_text(&format!("{name} {}", finding.rule))),
        MAX_TITLE_BYTES,
    );
    let origin = messages::describe_reporter(input.locale(), &reporter);
    FindingDescription {
        source: format!("check:{name}"),
        severity: finding.severity,
        category: finding.category,
        explanation: if message == title { origin } else { format!("{message}\n\n{origin}") },
        title,
        fix: finding.fix.clone(),
    }
}

fn withhold_without_line(input: &ReviewInput, path: &str, finding: &LinterFinding) -> Withheld {
    let FindingDescription { severity, category, title, explanation, .. } =
        describe_finding(input, finding);
    Withheld {
        path: path.to_owned(),
        title,
        reason: WithheldReason::Unanchored,
        severity,
        category,
        explanation,
        side: None,
        start_line: None,
        end_line: None,
        detail: Some(messages::describe_missing_line(input.locale()).to_owned()),
    }
}

/// Never returns the name of a built-in check, whose findings skip verification.
fn build_check_name(linter: &str) -> String {
    let lower = linter.to_lowercase();
    let words = lower.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(MAX_NAME_CHARS).collect();
    if name.is_empty() {
        "linter".to_owned()
    } else if CHECK_NAMES.contains(&name.as_str())
        || describe_structural_rule(&name, Locale::English).is_some()
    {
        format!("{name}-linter")
    } else {
        name
    }
}
