//! Selects the lessons relevant to a request, deterministically.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use firstpass_change::LineKind;
use firstpass_report::compute_similarity;
use firstpass_settings::ModelSettings;
use firstpass_types::Category;
use firstpass_types::path::{get_directory, get_extension};

use super::lessons::estimate_wrapper_tokens;
use crate::candidate::Candidate;
use crate::input::ReviewInput;
use crate::input::lessons::IndexedLesson;
use crate::lessons::{Lesson, LessonKind, credentials, extract_terms};
use crate::plan::{FilePlan, ReviewUnit, budget};

const MAX_TOKENS: u32 = 1_200;
const MAX_LESSONS: usize = 5;
const MAX_FIXED: usize = 2;
/// Reached by a path match, or by half of a lesson's code terms and the same file extension.
const MIN_RELEVANCE: usize = 40;

/// The code or claim that lessons are scored against.
struct MatchTarget<'a> {
    path: &'a str,
    categories: &'a [Category],
    terms: BTreeSet<String>,
    claim: Option<&'a str>,
}

/// The maximum tokens that lessons add to a reviewer request.
pub fn count_reserved_tokens(input: &ReviewInput) -> u32 {
    match input.lessons().entries.iter().map(|entry| entry.tokens).sum::<u32>() {
        0 => 0,
        all => {
            get_token_limit(input.settings.model.as_ref()).min(all + estimate_wrapper_tokens(input))
        }
    }
}

/// If the unit may add a secret, only `Fixed` lessons are selected, so that none suppresses it.
pub fn select_for_unit<'a>(
    input: &'a ReviewInput,
    files: &[FilePlan],
    unit: &ReviewUnit,
) -> Vec<&'a Lesson> {
    if input.lessons().entries.is_empty() {
        return Vec::new();
    }
    let (mut targets, mut has_secret) = (Vec::new(), false);
    for part in &unit.parts {
        let changed = || part.lines(&input.change).map(|it| it.1).filter(|it| it.is_changed());
        has_secret |= changed().any(|line| {
            line.kind == LineKind::Added && credentials::has_secret_in_code(&line.text)
        });
        targets.push(MatchTarget {
            path: &files[part.file].path,
            categories: files[part.file].get_dimensions(),
            terms: changed().flat_map(|line| extract_terms(&line.text)).collect(),
            claim: None,
        });
    }
    let mut chosen =
        select_lessons(input, &targets, get_token_limit(input.settings.model.as_ref()));
    chosen.retain(|lesson| !has_secret || lesson.kind == LessonKind::Fixed);
    chosen
}

/// Selects no lessons if any of `claims` may concern a secret.
pub fn select_for_claims<'a>(input: &'a ReviewInput, claims: &[&Candidate]) -> Vec<&'a Lesson> {
    let findings = || claims.iter().map(|claim| &claim.finding);
    if input.lessons().entries.is_empty() || findings().any(credentials::is_secret_finding) {
        return Vec::new();
    }
    let targets = findings().map(|finding| MatchTarget {
        path: &finding.path,
        categories: std::slice::from_ref(&finding.category),
        terms: finding.list_flagged_lines().into_iter().flat_map(extract_terms).collect(),
        claim: Some(&finding.title),
    });
    let model = input.settings.verifier.as_ref().or(input.settings.model.as_ref());
    select_lessons(input, &targets.collect::<Vec<_>>(), get_token_limit(model))
}

fn get_token_limit(model: Option<&ModelSettings>) -> u32 {
    MAX_TOKENS.min(budget::get_prompt_token_limit(model) / 16)
}

fn select_lessons<'a>(
    input: &'a ReviewInput,
    targets: &[MatchTarget],
    token_budget: u32,
) -> Vec<&'a Lesson> {
    let score =
        |entry| targets.iter().map(|target| score_relevance(entry, target)).max().unwrap_or(0);
    let scored = input.lessons().entries.iter().map(|entry| (score(entry), entry));
    let mut ranked: Vec<_> = scored.filter(|(score, _)| *score >= MIN_RELEVANCE).collect();
    ranked.sort_by_key(|(score, entry)| (Reverse(*score), entry.lesson.kind));
    let mut remaining = token_budget.saturating_sub(estimate_wrapper_tokens(input));
    let (mut chosen, mut fixed) = (Vec::new(), 0);
    for (_, IndexedLesson { lesson, tokens, .. }) in ranked {
        let is_fixed = lesson.kind == LessonKind::Fixed;
        if chosen.len() < MAX_LESSONS && *tokens <= remaining && !(is_fixed && fixed == MAX_FIXED) {
            remaining -= tokens;
            fixed += usize::from(is_fixed);
            chosen.push(lesson);
        }
    }
    chosen
}

fn score_relevance(entry: &IndexedLesson, target: &MatchTarget) -> usize {
    let lesson = &entry.lesson;
    let is_in_category = target.categories.contains(&lesson.category);
    let found = |terms: &BTreeSet<String>, points: usize| {
        points * terms.intersection(&target.terms).count() / terms.len().max(1)
    };
    let title_score = match target.claim {
        // A model may give the same claim a different category, so a match is only a bonus.
        Some(claim) => {
            (compute_similarity(claim, &lesson.title) * 100.0) as usize
                + 10 * usize::from(is_in_category)
        }
        None if is_in_category => found(&entry.title_terms, 30),
        None => return 0,
    };
    score_path_proximity(&lesson.path, target.path) + found(&entry.code_terms, 60) + title_score
}

fn score_path_proximity(lesson_path: &str, path: &str) -> usize {
    let rest = path.strip_prefix(lesson_path.trim_end_matches('/'));
    if lesson_path.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
        return MIN_RELEVANCE;
    }
    let is_same_directory =
        !get_directory(path).is_empty() && get_directory(path) == get_directory(lesson_path);
    15 * usize::from(is_same_directory)
        + 10 * usize::from(get_extension(path) == get_extension(lesson_path))
}
