//! Decides which candidates are shown.

use std::cmp::Reverse;
use std::collections::HashMap;

use firstpass_report::{Finding, Withheld, WithheldReason};
use firstpass_types::{Category, Severity};

use crate::candidate::{Candidate, MODEL_SOURCE, VerificationStatus};
use crate::input::ReviewInput;
use crate::plan::Plan;
use crate::text::compute_fingerprint;

/// Overlapping findings with at least this text similarity are duplicates, regardless of the
/// verifier.
const DUPLICATE_SIMILARITY: f32 = 0.6;
const RELATED_SIMILARITY: f32 = 0.3;

pub struct Selection {
    pub findings: Vec<Finding>,
    pub unconfirmed: Vec<Finding>,
    pub withheld: Vec<Withheld>,
}

/// Withholds candidates that would not be shown even if confirmed, to avoid verifying them.
pub fn triage_candidates(input: &ReviewInput, plan: &Plan, candidates: &mut [Candidate]) {
    apply_convention_severities(input, candidates);
    candidates.sort_by(|one, other| get_sort_key(one).cmp(&get_sort_key(other)));
    for candidate in
        candidates.iter_mut().filter(|candidate| candidate.standing == VerificationStatus::Open)
    {
        let finding = &candidate.finding;
        let asked = input
            .find_file_index(&finding.path)
            .map_or(&[][..], |index| plan.files[index].get_dimensions());
        let unasked =
            !candidate.is_from_check() && !asked.is_empty() && !asked.contains(&finding.category);
        let is_violation = get_convention_severity(input, finding).is_some();
        if unasked && !is_violation || !reaches_threshold(input, finding) {
            candidate.standing = VerificationStatus::Withheld(WithheldReason::BelowThreshold);
        }
    }
    mark_duplicates(candidates, &VerificationStatus::Open, |kept, other| {
        kept.overlaps(other) && kept.compute_similarity(other) >= DUPLICATE_SIMILARITY
    });
}

pub fn select_findings(input: &ReviewInput, mut candidates: Vec<Candidate>) -> Selection {
    let review = &input.settings.review;
    apply_convention_severities(input, &mut candidates);
    candidates.sort_by(|one, other| get_sort_key(one).cmp(&get_sort_key(other)));
    mark_duplicates(&mut candidates, &VerificationStatus::Confirmed, is_same_defect);
    mark_duplicates(
        &mut candidates,
        &VerificationStatus::Withheld(WithheldReason::Uncertain),
        is_same_defect,
    );
    let confirmed: Vec<&Candidate> = (candidates.iter())
        .filter(|it| {
            it.standing == VerificationStatus::Confirmed && reaches_threshold(input, &it.finding)
        })
        .collect();
    let mut selection =
        Selection { findings: Vec::new(), unconfirmed: Vec::new(), withheld: Vec::new() };
    let mut ids: HashMap<String, usize> = HashMap::new();
    let mut shown = |candidate: &Candidate| {
        let earlier =
            *ids.entry(candidate.finding.id.clone()).and_modify(|count| *count += 1).or_default();
        let id = &candidate.finding.id;
        Finding {
            id: if earlier == 0 {
                id.clone()
            } else {
                compute_fingerprint(&[id, &earlier.to_string()])
            },
            ..candidate.finding.clone()
        }
    };
    for candidate in &candidates {
        let reason = match candidate.standing {
            VerificationStatus::Confirmed if reaches_threshold(input, &candidate.finding) => {
                selection.findings.push(shown(candidate));
                continue;
            }
            VerificationStatus::Confirmed => WithheldReason::BelowThreshold,
            VerificationStatus::Open => WithheldReason::Uncertain,
            VerificationStatus::Withheld(WithheldReason::Uncertain)
                if confirmed.iter().any(|it| is_same_defect(it, candidate)) =>
            {
                WithheldReason::Duplicate
            }
            VerificationStatus::Withheld(reason) => reason,
        };
        let is_uncertain =
            candidate.standing != VerificationStatus::Open && reason == WithheldReason::Uncertain;
        if is_uncertain
            && reaches_threshold(input, &candidate.finding)
            && (review.unconfirmed_security || candidate.finding.category != Category::Security)
        {
            selection.unconfirmed.push(shown(candidate));
        }
        selection.withheld.push(candidate.to_withheld(reason));
    }
    selection
}

/// A convention violation always reaches the threshold, whatever its severity.
fn reaches_threshold(input: &ReviewInput, finding: &Finding) -> bool {
    let configured = input.settings.review.min_severity;
    let of_file = input
        .find_file_index(&finding.path)
        .map(|it| input.decision.get_min_severity(it, configured));
    finding.severity >= of_file.unwrap_or(configured)
        || get_convention_severity(input, finding).is_some()
}

/// Highest severity first. At one location, a deterministic check precedes a model finding, which
/// precedes a pattern match.
fn get_sort_key(candidate: &Candidate) -> (Reverse<Severity>, Category, &str, u32, u8, bool) {
    let finding = &candidate.finding;
    let source_priority = if candidate.is_from_check() {
        2 * u8::from(!is_deterministic_check(candidate))
    } else {
        1
    };
    (
        Reverse(finding.severity),
        finding.category,
        &finding.path,
        finding.start_line,
        source_priority,
        finding.suggestion.is_none(),
    )
}

fn is_deterministic_check(candidate: &Candidate) -> bool {
    candidate
        .finding
        .source
        .strip_prefix("check:")
        .is_some_and(|name| firstpass_checks::CHECK_NAMES.contains(&name))
}

fn is_same_defect(kept: &Candidate, other: &Candidate) -> bool {
    if !kept.overlaps(other) || (kept.is_from_check() && other.is_from_check()) {
        return false;
    }
    if is_deterministic_check(kept) || is_deterministic_check(other) {
        // The verifier never sees a deterministic check's finding, so `distinct` does not apply.
        return kept.finding.category == other.finding.category && kept.span() == other.span();
    }
    let are_distinct = kept.distinct && other.distinct;
    let similarity = kept.compute_similarity(other);
    let is_similar = kept.finding.id == other.finding.id
        || similarity >= RELATED_SIMILARITY
        || (kept.finding.category == other.finding.category
            && (kept.is_from_check() || other.is_from_check()));
    similarity >= DUPLICATE_SIMILARITY || (is_similar && !are_distinct)
}

/// Among the candidates with `status`, withholds those that duplicate an earlier one.
fn mark_duplicates(
    candidates: &mut [Candidate],
    status: &VerificationStatus,
    same: impl Fn(&Candidate, &Candidate) -> bool,
) {
    for index in 0..candidates.len() {
        let (earlier, later) = candidates.split_at_mut(index);
        let candidate = &mut later[0];
        if candidate.standing == *status
            && earlier.iter().any(|kept| kept.standing == *status && same(kept, candidate))
        {
            candidate.standing = VerificationStatus::Withheld(WithheldReason::Duplicate);
        }
    }
}

/// The configured severity of the convention that `finding` reports as violated.
fn get_convention_severity(input: &ReviewInput, finding: &Finding) -> Option<Severity> {
    let (name, _) = finding.title.trim_start().strip_prefix('[')?.split_once(']')?;
    let file = input.find_file_index(&finding.path).filter(|_| finding.source == MODEL_SOURCE)?;
    let mut conventions = input.decision.firings.iter().filter(|it| it.then.convention.is_some());
    let violated =
        conventions.find(|it| it.name.eq_ignore_ascii_case(name) && it.touched.contains(&file))?;
    Some(violated.then.severity.unwrap_or(Severity::Warning))
}

/// Overrides the severity of each convention violation with the configured one.
fn apply_convention_severities(input: &ReviewInput, candidates: &mut [Candidate]) {
    for Candidate { finding, .. } in candidates {
        let Some(severity) = get_convention_severity(input, finding) else { continue };
        // A convention never lowers the severity of a security finding or a logic blocker.
        let floor = match (finding.category, finding.severity) {
            (Category::Security, _) | (Category::Logic, Severity::Blocker) => finding.severity,
            _ => severity,
        };
        finding.severity = severity.max(floor);
        if finding.category == Category::Style && severity > Severity::Suggestion {
            finding.category = Category::Maintainability;
        }
    }
}
