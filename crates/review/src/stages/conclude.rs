//! Builds the report: the selected findings, each file's status and the verdict.

use std::collections::BTreeSet;

use super::select::select_findings;
use crate::candidate::VerificationStatus;
use crate::draft::ReviewDraft;
use crate::input::FileKind;
use crate::input::{ReviewInput, ReviewScope};
use crate::lessons::LessonMessages;
use crate::messages::ReviewMessages;
use crate::plan::{FileAction, FilePlan, Plan, SkipReason};
use crate::rules;
use firstpass_report::{
    Coverage, FileReport, Report, ReportParts, WithheldReason, count_unanchored_blockers,
};

pub fn build_report(input: &ReviewInput, plan: &Plan, mut draft: ReviewDraft) -> Report {
    let messages = ReviewMessages(input.locale());
    draft.record_reader_gaps(input);
    record_unverified_surplus(&mut draft, messages);
    // Rule notes come first, since long lists of notes are truncated.
    let mut notes = rules::list_notes(input, plan);
    if rules::has_unsafe_answer(input) {
        draft.is_incomplete = true;
        notes.push(messages.describe_partial_question().to_owned());
    }
    let unanchored_count = count_unanchored_blockers(&draft.unanchored);
    notes.extend(
        messages
            .describe_unanchored_blockers(unanchored_count)
            .filter(|_| input.scope == ReviewScope::Change),
    );
    notes.extend(input.notes.iter().chain(&draft.notes).cloned());
    notes.extend(input.lessons().notes.iter().cloned());
    // A scan counts them over all its batches.
    if input.scope == ReviewScope::Change {
        notes.extend(LessonMessages(input.locale()).describe_used(draft.lessons.len()));
    }
    let mut seen = BTreeSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    let open =
        draft.candidates.iter().filter(|candidate| candidate.standing == VerificationStatus::Open);
    let unverified: BTreeSet<&str> =
        open.map(|candidate| candidate.finding.path.as_str()).collect();
    let files = plan.files.iter().map(|file| {
        build_file_report(file, &draft, unverified.contains(file.path.as_str()), messages)
    });
    let files = files.collect();
    let has_gap = plan
        .files
        .iter()
        .any(|file| matches!(file.treatment, FileAction::Unread(skip_reason) if skip_reason.is_coverage_gap()));
    let missed = input.decision.missed_scrutiny.clone();
    let causes = draft.failed.values().chain(&draft.failed_tools).cloned();
    let failures: BTreeSet<String> = causes.chain(missed).collect();
    let complete = !has_gap
        && !draft.is_incomplete
        && draft.incomplete_files.is_empty()
        && unverified.is_empty()
        && failures.is_empty();
    let selection = select_findings(input, draft.candidates);
    let mut parts = ReportParts {
        base: input.change.base.clone(),
        head: input.change.head.clone(),
        complete,
        walkthrough: draft.walkthrough,
        model: draft.model,
        findings: selection.findings,
        unconfirmed: selection.unconfirmed,
        withheld: selection.withheld.into_iter().chain(draft.unanchored).collect(),
        files,
        failures: failures.into_iter().collect(),
        notes,
        unreadable_replies: draft.unreadable_replies,
        usage: draft.usage,
        lessons: draft.lessons,
        ..ReportParts::default()
    };
    parts.usage += input.decision.answers.usage.clone();
    parts.rules =
        firstpass_rules::record_fired_rules(&parts, &rules::list_matched_rules(input, plan));
    Report::new(parts, input.locale())
}

/// Matches past the limit are a gap unless the file has a finding from the same source: the verifier
/// may have refuted all that it saw, and missed the one that is real.
fn record_unverified_surplus(draft: &mut ReviewDraft, messages: ReviewMessages) {
    for (path, source) in &draft.unverified_surplus {
        let is_covered = draft.candidates.iter().any(|it| {
            // All matches of a structural rule have one severity; a linter's findings do not.
            let is_minor = !it.imported
                && it.standing == VerificationStatus::Withheld(WithheldReason::BelowThreshold);
            (&it.finding.path, &it.finding.source) == (path, source)
                && (it.standing == VerificationStatus::Confirmed || is_minor)
        });
        if !is_covered {
            draft
                .incomplete_files
                .insert(path.clone(), messages.describe_unverified_surplus(source));
        }
    }
}

fn build_file_report(
    file: &FilePlan,
    draft: &ReviewDraft,
    unverified: bool,
    messages: ReviewMessages,
) -> FileReport {
    let cause = draft.failed.get(&file.path).or(draft.incomplete_files.get(&file.path));
    let (status, reason) = match (&file.treatment, cause) {
        (_, Some(cause)) => (Coverage::Failed, Some(cause.clone())),
        _ if unverified => {
            (Coverage::Failed, Some(messages.describe_unverified_for_budget().to_owned()))
        }
        (FileAction::Review(_), _) => (Coverage::Reviewed, None),
        (FileAction::Unread(SkipReason::Unchanged), _) => (
            Coverage::Reviewed,
            Some(messages.describe_skip_reason(SkipReason::Unchanged).to_owned()),
        ),
        (FileAction::Unread(skip_reason), _) => {
            let is_checked = matches!(
                skip_reason,
                SkipReason::NoModel
                    | SkipReason::OfKind(FileKind::Lock | FileKind::Minified | FileKind::Prose)
            );
            (
                if is_checked { Coverage::Checked } else { Coverage::Skipped },
                Some(messages.describe_skipped_file(file, *skip_reason)),
            )
        }
    };
    FileReport { path: file.path.clone(), status, reason }
}
