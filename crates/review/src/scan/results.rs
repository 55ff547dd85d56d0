//! Merges the results of the prescan, earlier runs and each batch into one report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use firstpass_change::WholeFiles;
use firstpass_types::Locale;

use super::cache::{FileResult, fingerprint_current_content};
use super::messages::{self, ScanSkipReason};
use crate::lessons::LessonMessages;
use crate::messages::ReviewMessages;
use crate::plan::{FileAction, Plan, SkipReason};
use firstpass_report::{
    Coverage, FileReport, Finding, Report, ReportParts, UnreadableReply, Usage,
    count_unanchored_blockers,
};

#[derive(Default)]
pub struct ScanResults {
    pub model: Option<String>,
    pub notes: BTreeSet<String>,
    /// A later report on a file replaces an earlier one.
    files: BTreeMap<String, FileReport>,
    entries: BTreeMap<String, FileResult>,
    skipped: BTreeMap<String, ScanSkipReason>,
    failures: BTreeSet<String>,
    lessons: BTreeSet<String>,
    unreadable_replies: Vec<UnreadableReply>,
    usage: Usage,
}

impl ScanResults {
    /// Returns the entries of the files that a model finished. `contents` has the report's files.
    pub fn merge_report(
        &mut self,
        plan: &Plan,
        report: Report,
        contents: &BTreeMap<String, String>,
        files: &WholeFiles,
    ) -> Vec<(String, FileResult)> {
        let report = report.into_parts();
        for file in &plan.files {
            match file.treatment {
                FileAction::Unread(skip_reason) if skip_reason.is_coverage_gap() => {
                    self.mark_skipped(&file.path, ScanSkipReason::Because(skip_reason))
                }
                _ => _ = self.skipped.remove(&file.path),
            }
        }
        let finished = report.files.iter().filter(|file| file.status == Coverage::Reviewed);
        let finished: Vec<String> = finished.map(|file| file.path.clone()).collect();
        for (path, content) in contents {
            let contents = BTreeMap::from([(path.clone(), content.clone())]);
            self.entries.insert(path.clone(), FileResult { contents, ..FileResult::default() });
        }
        // Findings in related code are stored under a file of the batch.
        let fallback_path =
            finished.first().or(contents.keys().next()).cloned().unwrap_or_default();
        let get_owner_path = |path: &String| {
            if contents.contains_key(path) { path.clone() } else { fallback_path.clone() }
        };
        let shown = report.findings.into_iter().map(|finding| (finding, true));
        for (finding, is_confirmed) in
            shown.chain(report.unconfirmed.into_iter().map(|it| (it, false)))
        {
            let entry = self.entries.entry(get_owner_path(&finding.path)).or_default();
            let content = || fingerprint_current_content(files, &finding.path).unwrap_or_default();
            entry.contents.entry(finding.path.clone()).or_insert_with(content);
            if is_confirmed { &mut entry.findings } else { &mut entry.unconfirmed }.push(finding);
        }
        for withheld in report.withheld {
            self.entries.entry(get_owner_path(&withheld.path)).or_default().withheld.push(withheld);
        }
        self.files.extend(report.files.into_iter().map(|file| (file.path.clone(), file)));
        self.failures.extend(report.failures);
        self.notes.extend(report.notes);
        self.lessons.extend(report.lessons);
        self.unreadable_replies.extend(report.unreadable_replies);
        self.usage += report.usage;
        // If the report is incomplete but names no unfinished file, no file counts as finished.
        let is_coverage_known = report.complete || finished.len() < contents.len();
        if !is_coverage_known {
            self.skipped
                .extend(finished.iter().map(|path| (path.clone(), ScanSkipReason::ForNextRun)));
        }
        let finished = finished.into_iter().filter(|_| is_coverage_known);
        finished.filter_map(|path| Some((path.clone(), self.entries.get(&path)?.clone()))).collect()
    }

    pub fn restore_entries(&mut self, entries: Vec<(String, FileResult)>) {
        self.entries.extend(entries);
    }

    /// Keeps the built-in checks' findings for `path`.
    pub fn mark_skipped(&mut self, path: &str, skip_reason: ScanSkipReason) {
        self.skipped.insert(path.to_owned(), skip_reason);
    }

    pub fn into_report(mut self, locale: Locale) -> Report {
        let has_failed = self.files.values().any(|file| file.status == Coverage::Failed);
        let has_gap = self.skipped.values().any(|skip_reason| skip_reason.is_coverage_gap());
        let can_resume = has_failed
            || self.skipped.values().any(|skip_reason| *skip_reason == ScanSkipReason::ForNextRun);
        for (path, skip_reason) in self.skipped {
            let was_checked = skip_reason == ScanSkipReason::Because(SkipReason::NoModel);
            let status = if was_checked { Coverage::Checked } else { Coverage::Skipped };
            let reason = Some(skip_reason.describe_reason(locale).to_owned());
            self.files.insert(path.clone(), FileReport { path, status, reason });
        }
        let mut all = FileResult::default();
        for entry in self.entries.into_values() {
            all.findings.extend(entry.findings);
            all.unconfirmed.extend(entry.unconfirmed);
            all.withheld.extend(entry.withheld);
        }
        self.notes.extend(LessonMessages(locale).describe_used(self.lessons.len()));
        let unanchored_count = count_unanchored_blockers(&all.withheld);
        self.notes.extend(ReviewMessages(locale).describe_unanchored_blockers(unanchored_count));
        let mut ids = HashSet::new();
        let parts = ReportParts {
            complete: !has_failed && !has_gap && self.failures.is_empty(),
            model: self.model,
            findings: sort_and_deduplicate(all.findings, &mut ids),
            unconfirmed: sort_and_deduplicate(all.unconfirmed, &mut ids),
            withheld: all.withheld,
            files: self.files.into_values().collect(),
            failures: self.failures.into_iter().collect(),
            notes: self.notes.into_iter().collect(),
            unreadable_replies: self.unreadable_replies,
            usage: self.usage,
            lessons: self.lessons,
            ..ReportParts::default()
        };
        let report = Report::new(parts, locale);
        let summary = messages::render_conclusion(locale, &report, can_resume);
        report.with_summary(summary)
    }
}

/// Two batches may find the same defect, one of them in its related code.
fn sort_and_deduplicate(mut findings: Vec<Finding>, ids: &mut HashSet<String>) -> Vec<Finding> {
    findings.sort_by_cached_key(|it| {
        (Reverse(it.severity), it.category, it.path.clone(), it.start_line)
    });
    findings.retain(|finding| ids.insert(finding.id.clone()));
    findings
}
