//! Builds a report from the review state: the open findings of all the pull request's reviews.

use std::cmp::Reverse;
use std::collections::HashMap;

use firstpass_report::{Coverage, FileReport, Report, ReportParts, Verdict, WithheldReason};
use firstpass_types::Locale;

use crate::messages::MessageCatalog;
use crate::snapshot::PullRequestSnapshot;
use crate::stored::review_state::{FindingBasis, FindingState, ReviewState, TrackedFinding};

impl ReviewState {
    /// Sorted by descending severity.
    pub fn list_open_findings(&self) -> Vec<&TrackedFinding> {
        let mut open: Vec<&TrackedFinding> =
            self.findings.iter().filter(|it| it.is_open()).collect();
        open.sort_by_key(|record| (Reverse(record.finding.severity), record.finding.category));
        open
    }

    pub(crate) fn build_report(&self, snapshot: &PullRequestSnapshot, locale: Locale) -> Report {
        let latest = self.latest.clone().unwrap_or_default();
        let (unconfirmed, findings): (Vec<&TrackedFinding>, Vec<&TrackedFinding>) = self
            .list_open_findings()
            .into_iter()
            .partition(|record| record.basis == FindingBasis::Unconfirmed);
        let dismissed =
            self.findings.iter().filter(|it| matches!(it.state, FindingState::Dismissed { .. }));
        let mut parts = ReportParts {
            base: Some(snapshot.change.merge_base.clone()),
            head: Some(snapshot.pull.head.clone()),
            complete: self.has_fully_reviewed(&snapshot.change.combined),
            walkthrough: latest.walkthrough,
            model: latest.model,
            findings: findings.into_iter().map(|record| record.finding.clone()).collect(),
            unconfirmed: unconfirmed.into_iter().map(|record| record.finding.clone()).collect(),
            withheld: dismissed
                .map(|it| it.finding.clone().into_withheld(WithheldReason::Dismissed))
                .collect(),
            files: self.build_file_reports(snapshot, MessageCatalog(locale)),
            failures: latest.failures,
            notes: latest.notes,
            unreadable_replies: latest.unreadable_replies,
            ..ReportParts::default()
        };
        parts.has_unlisted_findings = parts.compute_verdict() == Verdict::Clean
            && (!latest.uncertain_paths.is_empty() || latest.omitted_finding_count > 0);
        if let Some(current) = self.get_current_review(&snapshot.change.combined) {
            parts.rules = firstpass_rules::record_fired_rules(&parts, &current.rules.matched);
        }
        let report = Report::new(parts, locale);
        if report.has_unlisted_findings {
            report.with_summary(MessageCatalog(locale).format_needs_human_review().into())
        } else {
            report
        }
    }

    fn build_file_reports(
        &self,
        snapshot: &PullRequestSnapshot,
        catalog: MessageCatalog,
    ) -> Vec<FileReport> {
        let current = self.get_current_review(&snapshot.change.combined);
        let unread = current.iter().flat_map(|latest| &latest.unreviewed_files);
        let mut unread: HashMap<&str, &FileReport> = unread.map(|it| (&*it.path, it)).collect();
        let marked = snapshot.change.list_unchanged_since(self.checkpoint.as_ref());
        let names_all = current.is_some_and(|latest| !latest.is_unreviewed_truncated);
        let files = snapshot.change.files.keys().map(|path| match unread.remove(path.as_str()) {
            Some(file) => file.clone(),
            None if names_all || marked.contains(path) => {
                FileReport { path: path.clone(), status: Coverage::Reviewed, reason: None }
            }
            None => {
                let reason =
                    current.is_none().then(|| catalog.format_not_reviewed_yet().to_owned());
                FileReport { path: path.clone(), status: Coverage::Skipped, reason }
            }
        });
        let mut files: Vec<FileReport> = files.collect();
        // The remaining files are those that the forge listed without their diff.
        files.extend(unread.into_values().cloned());
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files
    }
}
