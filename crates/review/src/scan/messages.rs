//! Localised messages specific to scans.

use firstpass_messages::translate;
use firstpass_types::Locale;

use crate::messages::ReviewMessages;
use crate::plan::SkipReason;
use firstpass_report::Report;
use firstpass_report::wording::{Label, describe_scan_without_model};

/// Why no model read a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScanSkipReason {
    ForNextRun,
    TooLarge { is_code: bool },
    Unreadable,
    Because(SkipReason),
}

impl ScanSkipReason {
    pub fn is_coverage_gap(self) -> bool {
        match self {
            Self::ForNextRun | Self::Unreadable => true,
            Self::TooLarge { is_code } => is_code,
            Self::Because(reason) => reason.is_coverage_gap(),
        }
    }

    pub fn describe_reason(self, locale: Locale) -> &'static str {
        match self {
            Self::ForNextRun => translate!(locale, "scan.reason.for_next_run"),
            Self::TooLarge { .. } => translate!(locale, "scan.reason.too_large"),
            Self::Unreadable => {
                translate!(locale, "scan.reason.unreadable")
            }
            Self::Because(reason) => ReviewMessages(locale).describe_skip_reason(reason),
        }
    }
}

/// Adapts `report.summary` to a scan.
pub fn render_conclusion(locale: Locale, report: &Report, can_resume: bool) -> String {
    let outcome = report.summary.replace(Label::NoModel.get_text(locale), "");
    let advice = translate!(locale, "scan.resume_hint");
    let ending = if report.model.is_none() {
        Some(describe_scan_without_model(locale))
    } else {
        can_resume.then_some(advice)
    };
    let sentences = [outcome.trim()].into_iter().chain(ending).filter(|it| !it.is_empty());
    sentences.collect::<Vec<_>>().join(translate!(locale, "scan.sentence_separator"))
}

pub fn describe_save_failure(locale: Locale, cause: &std::io::Error) -> String {
    let text = translate!(locale, "scan.not_saved");
    format!("{text} ({}).", cause.kind())
}
