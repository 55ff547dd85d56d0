//! Composes a report's `summary` from its findings and coverage.

use firstpass_messages::translate;
use firstpass_types::Locale;

use crate::wording::{Label, format_names};
use crate::{Coverage, ReportParts, count_unanchored_blockers};

/// A sentence on the findings, and one on what is missing.
pub(crate) fn compose_summary(report: &ReportParts, locale: Locale) -> String {
    let sentences = [
        describe_findings(report, locale),
        (!report.complete).then(|| describe_gap(report, locale)),
    ];
    sentences
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(translate!(locale, "summary.sentence_separator"))
}

fn describe_findings(report: &ReportParts, locale: Locale) -> Option<String> {
    let title = report.findings.first().map(|finding| finding.title.trim_end_matches(['.', '。']));
    match (title, report.findings.len()) {
        (Some(title), 1) => Some(translate!(locale, "summary.one_finding", title)),
        (Some(title), count) => Some(translate!(locale, "summary.several_findings", count, title)),
        _ if !report.complete => None,
        _ if report.has_serious_unconfirmed_claim() => {
            Some(translate!(locale, "summary.serious_doubt").to_owned())
        }
        _ if !report.unconfirmed.is_empty() => {
            let count = report.unconfirmed.len();
            Some(translate!(locale, "summary.unconfirmed_claims", count))
        }
        _ if count_unanchored_blockers(&report.withheld) > 0 => {
            Some(translate!(locale, "summary.unanchored_blocker").to_owned())
        }
        _ if report.files.is_empty() => Some(translate!(locale, "summary.no_files").to_owned()),
        _ if report.skips_every_file() => {
            Some(translate!(locale, "summary.all_files_skipped").to_owned())
        }
        _ if report.files.iter().all(|file| file.status != Coverage::Reviewed) => {
            Some(translate!(locale, "summary.checks_only").to_owned())
        }
        _ => Some(translate!(locale, "summary.no_defects").to_owned()),
    }
}

fn describe_gap(report: &ReportParts, locale: Locale) -> String {
    if report.model.is_none() {
        return Label::NoModel.get_text(locale).to_owned();
    }
    let skipping = report.list_skipping_rules();
    if !skipping.is_empty() {
        let names = format_names(&skipping, locale);
        return translate!(locale, "summary.skipped_by_rule", names);
    }
    let (read, all) = (
        report.files.iter().filter(|it| it.status == Coverage::Reviewed).count(),
        report.files.len(),
    );
    if read == all && report.failures.is_empty() {
        return translate!(locale, "summary.incomplete_with_notes").to_owned();
    }
    translate!(locale, "summary.incomplete_coverage", read, all)
}
