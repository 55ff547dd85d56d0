//! Merges a review into the review state. Idempotent.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_report::{Coverage, Finding, ReportParts, WithheldReason};
use firstpass_review::{CHECK_NAMES, follow_up};
use firstpass_types::{Locale, Location, Severity, Side};

use super::duplicates::{is_duplicate, is_identical};
use crate::snapshot::PullRequestSnapshot;
use crate::stored::fingerprints::hash_fields;
use crate::stored::results::CompletedReview;
use crate::stored::review_state::{
    FindingBasis, FindingState, LatestReview, ReviewState, TrackedFinding,
};

const ID_DIGITS: usize = 7;

impl ReviewState {
    pub(crate) fn apply_review(
        &mut self,
        snapshot: &PullRequestSnapshot,
        reviewed: &CompletedReview,
        locale: Locale,
    ) {
        let (report, head) =
            (&follow_up::redact_causes(&reviewed.report, locale), &snapshot.pull.head);
        let read = || {
            let read = report.files.iter().filter(|file| file.status == Coverage::Reviewed);
            read.map(|file| file.path.as_str())
        };
        let read_now: BTreeSet<&str> =
            read().filter(|it| !reviewed.unchanged.contains(*it)).collect();
        // An unconfirmed finding remains until its file is reviewed again.
        let is_still_uncertain = |path: &str| {
            let is_gone = reviewed.unchanged.is_empty() || read_now.contains(path);
            !report.complete || !is_gone
        };
        for record in &mut self.findings {
            if let Some(location) = reviewed.locations.get(&record.id) {
                record.set_location(snapshot, location);
            }
        }
        let seen = self.merge_findings(snapshot, report, &reviewed.locations, &reviewed.unchanged);
        self.findings.retain(|record| {
            let is_unconfirmed = record.basis == FindingBasis::Unconfirmed && record.is_open();
            let is_active = reviewed.locations.contains_key(&record.id) || !report.complete;
            !is_unconfirmed
                || seen.contains(&record.id)
                || (is_active && is_still_uncertain(&record.finding.path))
        });
        if report.complete {
            self.checkpoint = Some(snapshot.change.create_checkpoint(head, read()));
            self.reviewed_lines = reviewed.reviewed_lines.clone();
            self.rules_fingerprint.clone_from(&reviewed.rules_fingerprint);
        }

        let earlier = self.latest.take().unwrap_or_default();
        let mut uncertain_paths: BTreeSet<String> = list_uncertain_blocker_paths(report).collect();
        uncertain_paths
            .extend(earlier.uncertain_paths.into_iter().filter(|path| is_still_uncertain(path)));
        // The walkthrough of an incremental review does not describe the whole change.
        let walkthrough = match reviewed.unchanged.is_empty() {
            true => report.walkthrough.clone().or(earlier.walkthrough),
            false => earlier.walkthrough.or(report.walkthrough.clone()),
        };
        let latest = LatestReview {
            head: head.clone(),
            change: snapshot.change.combined.clone(),
            complete: report.complete,
            failed: reviewed.failed,
            is_diff_only: reviewed.is_diff_only,
            model: report.model.clone(),
            walkthrough,
            unreviewed_files: report
                .files
                .iter()
                .filter(|it| it.status != Coverage::Reviewed)
                .cloned()
                .collect(),
            is_unreviewed_truncated: false,
            uncertain_paths: uncertain_paths.into_iter().collect(),
            omitted_finding_count: 0,
            failures: if reviewed.failed { Vec::new() } else { report.failures.clone() },
            notes: report.notes.clone(),
            unreadable_replies: report.unreadable_replies.clone(),
            requests: reviewed.requests.clone(),
            rules: reviewed.rules.clone(),
            verdict_change_count: if earlier.change == snapshot.change.combined {
                earlier.verdict_change_count
            } else {
                0
            },
        };
        for record in self.findings.iter_mut().filter(|it| it.basis == FindingBasis::Checked) {
            let path = &record.finding.path;
            let is_gone = !seen.contains(&record.id) && !reviewed.unchanged.contains(path);
            // With no model no limit applies, and a file is skipped only for its kind.
            let had_only_checks = latest.model.is_none() || latest.is_skipped();
            let was_checked = latest.covers_path(path) || had_only_checks && !latest.has_failure();
            if is_gone && was_checked && record.awaits_fix(&snapshot.pull.author) {
                record.state = FindingState::Fixed { commit: head.clone() };
            }
        }
        self.latest = Some(latest);
    }

    /// Adds the new findings of a focused review. Existing findings are not modified.
    pub(crate) fn apply_focused_review(
        &mut self,
        snapshot: &PullRequestSnapshot,
        report: &ReportParts,
    ) {
        for finding in &report.findings {
            let is_known = self.findings.iter().any(|record| {
                let is_active = !matches!(record.state, FindingState::Fixed { .. });
                let earlier = &record.finding;
                let is_same =
                    is_identical(earlier, finding) || is_duplicate(earlier, true, finding);
                is_active && record.basis != FindingBasis::Unconfirmed && is_same
            });
            if !is_known {
                self.add_finding(snapshot, finding, classify_finding(report, finding));
            }
        }
    }

    /// Adds the new findings, and returns the ids of all findings in `report`.
    fn merge_findings(
        &mut self,
        snapshot: &PullRequestSnapshot,
        report: &ReportParts,
        locations: &BTreeMap<String, Location>,
        unchanged: &BTreeSet<String>,
    ) -> BTreeSet<String> {
        let confirmed = report.findings.iter().map(|it| (it, classify_finding(report, it)));
        let found: Vec<_> = confirmed
            .chain(report.unconfirmed.iter().map(|it| (it, FindingBasis::Unconfirmed)))
            .collect();
        let can_match = |record: &TrackedFinding, (finding, basis): (&Finding, FindingBasis)| {
            // A fixed finding can recur, but only in a changed file.
            let is_past = matches!(record.state, FindingState::Fixed { .. })
                && !unchanged.contains(&finding.path);
            !is_past
                && (record.basis != FindingBasis::Unconfirmed || basis == FindingBasis::Unconfirmed)
        };
        let identical = |new: &(&Finding, FindingBasis)| {
            self.findings
                .iter()
                .position(|it| can_match(it, *new) && is_identical(&it.finding, new.0))
        };
        let identical: Vec<Option<usize>> = found.iter().map(identical).collect();
        // A tracked finding with an identical match in the report cannot match another finding in
        // it.
        let repeated = |new: (&Finding, FindingBasis)| {
            let mut free = (0..self.findings.len()).filter(|it| !identical.contains(&Some(*it)));
            free.find(|&index| {
                let record = &self.findings[index];
                can_match(record, new)
                    && is_duplicate(&record.finding, locations.contains_key(&record.id), new.0)
            })
        };
        let earlier: Vec<_> = found
            .iter()
            .zip(&identical)
            .map(|(new, index)| index.or_else(|| repeated(*new)))
            .collect();

        let mut seen = BTreeSet::new();
        for ((finding, basis), index) in found.into_iter().zip(earlier) {
            let Some(record) = index.map(|index| &mut self.findings[index]) else {
                seen.insert(self.add_finding(snapshot, finding, basis));
                continue;
            };
            // Confirmed again in a file that was just reviewed, so it needs no recheck.
            if basis != FindingBasis::Unconfirmed && !unchanged.contains(&finding.path) {
                record.checked_fingerprint.clone_from(&snapshot.change.combined);
            }
            seen.insert(record.id.clone());
        }
        seen
    }

    fn add_finding(
        &mut self,
        snapshot: &PullRequestSnapshot,
        finding: &Finding,
        basis: FindingBasis,
    ) -> String {
        let mut id: String = finding.id.chars().take(ID_DIGITS).collect();
        while self.find_finding(&id).is_some() {
            id = hash_fields([id.as_str()])[..ID_DIGITS].to_owned();
        }
        self.findings.push(TrackedFinding {
            id: id.clone(),
            finding: finding.clone(),
            basis,
            commit: get_side_commit(snapshot, finding.side),
            inline: false,
            state: FindingState::Open,
            checked_fingerprint: snapshot.change.combined.clone(),
            last_reply_id: None,
            bot_reply: None,
            fix_fingerprints: Vec::new(),
        });
        id
    }
}

impl TrackedFinding {
    fn set_location(&mut self, snapshot: &PullRequestSnapshot, location: &Location) {
        let finding = &mut self.finding;
        let lines_above = finding.start_line.saturating_sub(finding.code.first_line);
        finding.code.first_line = location.start_line.saturating_sub(lines_above);
        (finding.start_line, finding.end_line) = (location.start_line, location.end_line);
        finding.path.clone_from(&location.path);
        self.commit = get_side_commit(snapshot, location.side);
    }
}

fn get_side_commit(snapshot: &PullRequestSnapshot, side: Side) -> String {
    if side == Side::New { snapshot.pull.head.clone() } else { snapshot.change.merge_base.clone() }
}

fn classify_finding(report: &ReportParts, finding: &Finding) -> FindingBasis {
    match finding.source.strip_prefix("check:") {
        Some(name) if CHECK_NAMES.contains(&name) || report.model.is_none() => {
            FindingBasis::Checked
        }
        _ => FindingBasis::Verified,
    }
}

/// The paths of uncertain blockers that are not already in `report.unconfirmed`.
fn list_uncertain_blocker_paths(report: &ReportParts) -> impl Iterator<Item = String> {
    let is_listed = |title: &str| report.unconfirmed.iter().any(|doubt| doubt.title == title);
    let uncertain = report.withheld.iter().filter(|it| it.reason == WithheldReason::Uncertain);
    let blockers =
        uncertain.filter(move |it| it.severity == Severity::Blocker && !is_listed(&it.title));
    // A claim that the verifier never reached is missing coverage, not an uncertain finding.
    blockers.filter(|_| report.complete).map(|it| it.path.clone())
}
