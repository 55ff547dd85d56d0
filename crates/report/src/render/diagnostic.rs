//! Diagnostics for machine-readable formats: located in the new file, each with a rule name.

use std::ops::RangeInclusive;

use firstpass_types::{Category, Locale, Severity, Side};

use crate::escape::truncate_with_ellipsis;
use crate::wording::{self, Label};
use crate::{Coverage, Finding, Report};

/// Escaping can make text ten times longer, and reviewdog reads lines of up to 64 KiB.
const MAX_TEXT_BYTES: usize = 2000;

pub(super) struct Diagnostic<'a> {
    pub id: &'a str,
    /// `check/NAME`, `model/CATEGORY`, `unconfirmed/CATEGORY` or `incomplete`.
    pub rule: String,
    pub severity: Severity,
    pub category: Option<Category>,
    pub path: &'a str,
    /// None for the file as a whole.
    pub lines: Option<RangeInclusive<u32>>,
    /// Unescaped; the first is the title.
    pub paragraphs: Vec<String>,
    /// What replaces `lines`.
    pub replacement: Option<String>,
    /// Whether a forge may apply `replacement`.
    pub allows_one_click: bool,
}

pub(super) fn iter_finding_diagnostics(report: &Report) -> impl Iterator<Item = Diagnostic<'_>> {
    let confirmed = report.findings.iter().map(|finding| build_diagnostic(report, finding));
    confirmed.chain(report.unconfirmed.iter().map(|finding| {
        let mut unconfirmed = build_diagnostic(report, finding);
        unconfirmed.paragraphs[0].insert_str(0, "Unconfirmed: ");
        let rule = format!("unconfirmed/{}", finding.category.name());
        Diagnostic { rule, severity: Severity::Suggestion, replacement: None, ..unconfirmed }
    }))
}

fn build_diagnostic<'a>(report: &'a Report, finding: &'a Finding) -> Diagnostic<'a> {
    let start = finding.start_line.max(1);
    // An old line's number would point at unrelated code, or past the end of the new file.
    let lines = match finding.side {
        _ if finding.is_in_message() => None,
        Side::New => Some(start..=finding.end_line.max(start)),
        Side::Old => finding.removed_at.map(|line| line..=line),
    };
    let mut title = truncate_with_ellipsis(&finding.title, MAX_TEXT_BYTES / 5).into_owned();
    if finding.side == Side::Old {
        title += &format!(" (in removed code, at old line {start})");
    }
    let mut path = finding.path.as_str();
    // These formats drop an entry that names no file of the change.
    if finding.is_in_message() {
        title += &format!(" {path}");
        path = report.files.first().map_or(".", |file| &file.path);
    }
    let fix = (!finding.fix.is_empty()).then(|| format!("Fix: {}", finding.fix));
    let details = [Some(&finding.explanation), fix.as_ref()].into_iter().flatten();
    let details = details
        .filter(|it| !it.is_empty())
        .map(|it| truncate_with_ellipsis(it, MAX_TEXT_BYTES).into());
    Diagnostic {
        id: &finding.id,
        rule: match finding.source.strip_prefix("check:") {
            Some(check) => format!("check/{check}"),
            None => format!("model/{}", finding.category.name()),
        },
        severity: finding.severity,
        category: Some(finding.category),
        path,
        replacement: finding.get_applicable_suggestion(),
        allows_one_click: finding.allows_one_click(),
        lines,
        paragraphs: [title].into_iter().chain(details).collect(),
    }
}

/// A diagnostic for an incomplete review, so that a plain list of findings does not look clean.
pub(super) fn build_incomplete_diagnostic(report: &Report) -> Option<Diagnostic<'_>> {
    if report.complete {
        return None;
    }
    let with_status = |status| report.files.iter().find(|file| file.status == status);
    let file = with_status(Coverage::Failed).or(with_status(Coverage::Skipped));
    let coverage = wording::format_coverage(report, Locale::English);
    let title = format!("The review is incomplete ({coverage}), so findings may be missing");
    let failures = wording::list_other_failures(
        report,
        &wording::group_unreviewed_files(report, 0, Locale::English),
    );
    let details = failures
        .into_iter()
        .take(3)
        .chain(describe_unreviewed_files(report))
        .chain(report.notes.iter().cloned());
    let details = details.collect::<Vec<_>>().join("\n\n");
    Some(Diagnostic {
        id: "firstpass-incomplete",
        rule: "incomplete".into(),
        severity: Severity::Warning,
        category: None,
        path: file.or(report.files.first()).map_or(".", |file| &file.path),
        lines: None,
        paragraphs: vec![title, truncate_with_ellipsis(&details, MAX_TEXT_BYTES * 2).into_owned()],
        replacement: None,
        allows_one_click: false,
    })
}

/// One sentence per reason why files were not reviewed.
pub(super) fn describe_unreviewed_files(report: &Report) -> impl Iterator<Item = String> {
    const MAX_PATHS: usize = 10;
    wording::group_unreviewed_files(report, MAX_PATHS, Locale::English).into_iter().map(|group| {
        let more =
            (group.more > 0).then(|| wording::format_remaining_count(group.more, Locale::English));
        let paths: Vec<&str> = group.paths.into_iter().chain(more.as_deref()).collect();
        let label = Label::NotReviewed.get_text(Locale::English);
        format!("{label} ({}): {}", group.reason, paths.join(", "))
    })
}
