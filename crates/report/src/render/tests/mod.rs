mod escaping;
mod for_people;
mod machine_formats;

use firstpass_types::Locale;

use crate::{Report, ReportParts};

/// A report with something in every field.
fn load_sample_report() -> Report {
    serde_json::from_str(include_str!("../sample.json")).unwrap()
}

/// Builds a report from the edited parts of `report`, with the same summary.
fn derive_report(report: Report, edit: impl FnOnce(&mut ReportParts)) -> Report {
    let summary = report.summary.clone();
    let mut parts = report.into_parts();
    edit(&mut parts);
    Report::new(parts, Locale::English).with_summary(summary)
}

fn build_clean_report() -> Report {
    derive_report(load_sample_report(), |parts| {
        parts.complete = true;
        parts.findings.clear();
        parts.unconfirmed.clear();
        parts.unreadable_replies.clear();
        parts.failures.clear();
        parts.files.pop();
    })
}

/// The sample with `text` in every field that a model or a repository can fill.
fn build_report_with_text(text: &str) -> Report {
    let mut report = load_sample_report().into_parts();
    let mut fields = Vec::new();
    fields.extend(report.walkthrough.iter_mut().chain(&mut report.model).chain(&mut report.head));
    fields.extend(report.failures.iter_mut().chain(&mut report.notes));
    for it in report.findings.iter_mut().chain(&mut report.unconfirmed) {
        fields.extend([&mut it.path, &mut it.title, &mut it.explanation, &mut it.fix]);
        fields.extend(&mut it.suggestion);
    }
    for file in &mut report.files {
        fields.extend(file.reason.iter_mut().chain([&mut file.path]));
    }
    for reply in &mut report.unreadable_replies {
        fields.extend(reply.paths.iter_mut().chain([&mut reply.text]));
    }
    fields.into_iter().for_each(|field| *field = text.into());
    Report::new(report, Locale::English).with_summary(text.into())
}
