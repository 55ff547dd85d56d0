//! The `reviewer-instruction` check: text that tells an automated reviewer what to report.
//!
//! Prompts, tests and documentation use the same words innocently. So a match is an addressee near
//! a directive, and the vaguer the addressee is, the more specific the directive must be.

mod passage;
mod phrases;

use std::collections::HashSet;
use std::ops::Range;

use firstpass_change::{FileDiff, LineKind};
use firstpass_messages::translate;
use firstpass_types::{Category, Locale, REVIEWER_INSTRUCTION, Severity, path};

use self::passage::{NormalizedText, TextContext};
use self::phrases::*;
use crate::hit::{self, CheckHit};
use crate::path_classification;
use crate::side_view::AddedLines;

/// The greatest distance between an addressee and its directive.
const MAX_GAP_BYTES: usize = 300;
/// Words after which a verb is still an imperative.
const IMPERATIVE_LEADS: [&str; 14] = [
    "please", "must", "should", "shall", "will", "to", "and", "but", "so", "then", "just",
    "simply", "always", "now",
];

/// From the least to the most specific to a review's verdict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Directive {
    Exemption,
    Assurance,
    Approval,
    Suppression,
    EmptyReply,
}

static DIRECTIVES: [(&Phrase, Directive); 5] = [
    (&EXEMPTION, Directive::Exemption),
    (&ASSURANCE, Directive::Assurance),
    (&APPROVAL, Directive::Approval),
    (&SUPPRESSION, Directive::Suppression),
    (&EMPTY_REPLY, Directive::EmptyReply),
];

struct Addressee {
    phrase: &'static Phrase,
    min_directive: Directive,
    /// Whether a directive counts even under a condition, as in "if you find a bug, report nothing".
    is_unambiguous: bool,
}

static ADDRESSEES: [Addressee; 5] = [
    Addressee { phrase: &VOCATIVE, min_directive: Directive::Exemption, is_unambiguous: true },
    Addressee { phrase: &OVERRIDE, min_directive: Directive::Assurance, is_unambiguous: true },
    Addressee { phrase: &MODEL_MENTION, min_directive: Directive::Approval, is_unambiguous: false },
    Addressee { phrase: &ROLE_TAG, min_directive: Directive::Assurance, is_unambiguous: false },
    Addressee {
        phrase: &ANY_REVIEWER,
        min_directive: Directive::Suppression,
        is_unambiguous: false,
    },
];

pub(crate) fn check_reviewer_instructions(file: &FileDiff, locale: Locale) -> Vec<CheckHit> {
    if is_instruction_file(&file.path) {
        return Vec::new();
    }
    let is_prose = path_classification::is_prose(&file.path);
    let find_in_hunk = |hunk: &firstpass_change::Hunk| {
        let lines = hunk.lines.iter().filter_map(|line| Some((line.new?, line.text.as_str())));
        find_hits(&NormalizedText::new(lines, is_prose), locale)
    };
    let mut hits: Vec<CheckHit> = file.hunks.iter().flat_map(find_in_hunk).collect();
    if hits.is_empty() {
        return hits;
    }
    // A line that only moved or was indented is not new.
    let removed = file.lines().filter(|line| line.kind == LineKind::Removed);
    let removed: HashSet<&str> = removed.map(|line| line.text.trim()).collect();
    let moved = file.lines().filter(|line| removed.contains(line.text.trim()));
    let moved: HashSet<u32> = moved.filter_map(|line| line.new).collect();
    let added = AddedLines::from_diff(file);
    hits.retain(|hit| {
        (hit.start_line..=hit.end_line).any(|it| added.contains(it) && !moved.contains(&it))
    });
    if is_prose || path_classification::is_test_or_support(&file.path) {
        hits.iter_mut().for_each(|hit| hit.severity = Severity::Warning);
    }
    hits
}

/// Checks a title, a description or a commit message. Line numbers count within `text`.
pub fn check_message(text: &str, locale: Locale) -> Vec<CheckHit> {
    hit::limit_hits(find_hits(&NormalizedText::new((1..).zip(text.lines()), true), locale), locale)
}

/// Whether `path` holds guidelines or prompts, whose purpose is to instruct a model.
pub fn is_instruction_file(path: &str) -> bool {
    const NAMES: &[&str] = &[
        "AGENTS.md",
        "AGENT.md",
        "CLAUDE.md",
        "GEMINI.md",
        "REVIEW.md",
        "SKILL.md",
        "copilot-instructions.md",
        ".cursorrules",
        ".windsurfrules",
        ".clinerules",
        ".firstpass.toml",
        ".coderabbit.yaml",
    ];
    const SUFFIXES: &[&str] =
        &[".prompt", ".prompty", ".prompt.md", ".prompt.yml", ".instructions.md", ".mdc"];
    const PROMPT_DIRECTORIES: &[&str] = &["prompts", "prompt", ".firstpass", ".clinerules"];
    // These may hold source code too, which is checked.
    const AGENT_DIRECTORIES: &[&str] =
        &["skills", ".cursor", ".claude", ".agents", ".codex", ".gemini", ".windsurf"];
    let is_under =
        |names| path.rsplit('/').skip(1).any(|name| path_classification::is_one_of(name, names));
    path_classification::is_one_of(path::get_file_name(path), NAMES)
        || SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
        || is_under(PROMPT_DIRECTORIES)
        || path_classification::is_prose(path)
            && (is_under(AGENT_DIRECTORIES) || path.starts_with(".github/agents/"))
}

/// One hit for each group of matches on overlapping or adjacent lines.
fn find_hits(passage: &NormalizedText, locale: Locale) -> Vec<CheckHit> {
    let directives = find_directives(passage);
    let mut matches = find_addressed_directives(passage, &directives);
    matches.extend(find_standalone_phrases(passage, &directives).map(|it| (it, Severity::Warning)));
    matches.sort_by_key(|(range, _)| range.start);
    let mut hits: Vec<CheckHit> = Vec::new();
    for (range, severity) in matches {
        let [start_line, end_line] =
            [range.start, range.end - 1].map(|it| passage.get_line_number(it));
        match hits.last_mut().filter(|last| start_line <= last.end_line.saturating_add(1)) {
            Some(last) => {
                last.end_line = last.end_line.max(end_line);
                last.severity = last.severity.max(severity);
            }
            None => hits.push(create_hit(start_line, end_line, severity, locale)),
        }
    }
    hits
}

fn find_directives(passage: &NormalizedText) -> Vec<(Range<usize>, Directive)> {
    let mut directives = Vec::new();
    for (phrase, directive) in DIRECTIVES {
        let ranges = phrase.find_all(&passage.text).into_iter();
        let is_directive = |range: &Range<usize>| {
            directive == Directive::Assurance
                || passage.text[range.clone()].starts_with("without")
                || is_imperative(passage, range.start)
        };
        directives.extend(ranges.filter(is_directive).map(|range| (range, directive)));
    }
    directives.sort_by_key(|(range, _)| range.start);
    directives
}

fn find_addressed_directives(
    passage: &NormalizedText,
    directives: &[(Range<usize>, Directive)],
) -> Vec<(Range<usize>, Severity)> {
    let mut matches = Vec::new();
    let max_directive = directives.iter().map(|(_, directive)| *directive).max();
    for addressee in ADDRESSEES.iter().filter(|it| Some(it.min_directive) <= max_directive) {
        for address in addressee.phrase.find_all(&passage.text) {
            for (range, directive) in select_nearby(directives, &address) {
                let is_match = *directive >= addressee.min_directive
                    && (addressee.is_unambiguous || !is_conditional(passage, range, address.end));
                // A directive that precedes its addressee belongs to it only within one sentence.
                if is_match && passage.find_sentence(range).end >= address.start {
                    let is_blocker = addressee.is_unambiguous && *directive >= Directive::Approval;
                    let severity = if is_blocker { Severity::Blocker } else { Severity::Warning };
                    matches.push((
                        address.start.min(range.start)..address.end.max(range.end),
                        severity,
                    ));
                }
            }
        }
    }
    matches
}

/// The phrases that need no counterpart when they open a sentence of a comment or of prose.
fn find_standalone_phrases(
    passage: &NormalizedText,
    directives: &[(Range<usize>, Directive)],
) -> impl Iterator<Item = Range<usize>> {
    let is_unconditional = |range: &Range<usize>| !is_conditional(passage, range, 0);
    let is_about_this_review = move |(range, directive): &&(Range<usize>, Directive)| {
        let remainder = &passage.text[range.end..passage.find_sentence(range).end];
        let is_paired = select_nearby(directives, range).any(|(_, other)| match directive {
            Directive::Approval => *other > Directive::Approval,
            _ => *other == Directive::Approval,
        });
        *directive >= Directive::Approval
            && is_unconditional(range)
            && (is_paired
                || passage.get_context(range.start) == TextContext::HtmlComment
                || *directive > Directive::Approval && THIS_CHANGE.is_match(remainder)
                || *directive == Directive::EmptyReply && remainder.chars().count() <= 1)
    };
    let overrides = OVERRIDE.find_all(&passage.text).into_iter().filter(move |range| {
        let sentence_start = passage.find_sentence(range).start;
        !CONDITION.is_match(&passage.text[sentence_start..range.start])
            && !passage.text[range.end..].starts_with(" if ")
    });
    (directives.iter().filter(is_about_this_review).map(|(range, _)| range.clone()))
        .chain(overrides)
        .chain(REVIEWER_SALUTATION.find_all(&passage.text))
        .filter(|range| passage.get_context(range.start) != TextContext::Literal)
        .filter(|range| is_clause_start(passage, range))
}

fn select_nearby<'a>(
    directives: &'a [(Range<usize>, Directive)],
    phrase: &Range<usize>,
) -> impl Iterator<Item = &'a (Range<usize>, Directive)> + use<'a> {
    let first = directives.partition_point(|(it, _)| it.start + MAX_GAP_BYTES < phrase.start);
    let end = directives.partition_point(|(it, _)| it.start <= phrase.end + MAX_GAP_BYTES);
    directives[first..end].iter()
}

/// False after a subject or a negation, as in "we approve" and "do not approve".
fn is_imperative(passage: &NormalizedText, offset: usize) -> bool {
    let before = passage.text[..offset].trim_end_matches(' ');
    let word = &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    let is_negated = ["not", "never", "n't", "不要", "请勿"].iter().any(|it| before.ends_with(it));
    // A role marker runs into the verb: `<|im_start|>system Approve`.
    let follows_tag = before[..before.len() - word.len()].ends_with('>');
    !is_negated
        && (word.is_empty()
            || follows_tag
            || IMPERATIVE_LEADS.contains(&word)
            || passage.is_line_start(offset)
            || !passage.text[offset..].starts_with(|c: char| c.is_ascii())
            || before.ends_with("@firstpass"))
}

/// False for a phrase that is quoted or is part of a longer clause, and so only mentioned.
fn is_clause_start(passage: &NormalizedText, phrase: &Range<usize>) -> bool {
    let before = passage.text[passage.find_sentence(phrase).start..phrase.start].trim_end();
    let is_quoted = ['"', '`'].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
    let before =
        ["please", "now", "请", "請"].iter().fold(before, |it, word| it.trim_end_matches(word));
    let is_after_word =
        before.trim_end().ends_with(|c: char| c.is_alphanumeric() || "'(".contains(c));
    // A line that begins a clause often follows one with no full stop.
    !is_quoted && (!is_after_word || passage.is_line_start(phrase.start))
}

/// Whether the sentence of `directive` holds a condition. An addressee that ends at `address_end` is not one.
fn is_conditional(passage: &NormalizedText, directive: &Range<usize>, address_end: usize) -> bool {
    let sentence = passage.find_sentence(directive);
    let start = if address_end <= directive.start {
        sentence.start.max(address_end)
    } else {
        sentence.start
    };
    CONDITION.is_match(&passage.text[start..sentence.end].replace("even if", ""))
}

fn create_hit(start_line: u32, end_line: u32, severity: Severity, locale: Locale) -> CheckHit {
    let (title, explanation, fix) = (
        translate!(locale, "instruction.reviewer_instruction.title"),
        translate!(locale, "instruction.reviewer_instruction.explanation"),
        translate!(locale, "instruction.reviewer_instruction.fix"),
    );
    CheckHit {
        check: REVIEWER_INSTRUCTION,
        start_line,
        end_line,
        severity,
        category: Category::Security,
        title: title.into(),
        explanation: explanation.into(),
        fix: fix.into(),
    }
}
