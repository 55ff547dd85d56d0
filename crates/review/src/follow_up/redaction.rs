//! Redacts a report for posting on a pull request.

use firstpass_types::Locale;

use crate::messages::ReviewMessages;
use firstpass_report::ReportParts;

/// Removes the error messages of providers, tools and git, which can name internal hosts, accounts
/// and directories.
pub fn redact_causes(report: &ReportParts, locale: Locale) -> ReportParts {
    let mut public = report.clone();
    for file in &mut public.files {
        file.reason.take_if(|reason| report.failures.contains(reason));
    }
    let lost = ReviewMessages(locale).describe_lost_context("");
    for note in public.notes.iter_mut().filter(|note| note.starts_with(&lost)) {
        *note = lost.trim_end_matches([':', '：', ' ']).to_owned();
    }
    for note in &mut public.notes {
        crate::tools::external::messages::drop_cause(locale, note);
    }
    public
}
