//! The report of a review, its verdict and its output formats.

pub mod escape;
mod finding;
mod parts;
pub mod render;
mod schema_v1;
mod summary;
pub mod wording;

use std::ops::Deref;

use firstpass_types::Locale;

pub use crate::finding::{MESSAGE_PATHS, compute_similarity};
pub use crate::parts::{
    Code, Coverage, FileReport, Finding, Fired, ReportParts, UnreadableReply, Usage, Verdict,
    Withheld, WithheldReason, count_unanchored_blockers,
};
pub use crate::schema_v1::SCHEMA;

/// A finished report. `Deref` gives read-only access to the fields of [`ReportFields`] and
/// [`ReportParts`]. To derive another report, pass the result of `into_parts` to `new`.
#[derive(Clone, Debug, PartialEq)]
pub struct Report(ReportFields);

/// The fields that a [`Report`] has in addition to its parts.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportFields {
    pub schema: u32,
    pub verdict: Verdict,
    /// The conclusion, composed from confirmed findings and coverage.
    pub summary: String,
    parts: ReportParts,
}

/// What one run adds to a report of all the open findings of a pull request.
pub struct RunDetails<'a> {
    /// The run's review, if it made one.
    pub review: Option<&'a Report>,
    /// The findings of `review` that repeat earlier ones.
    pub duplicates: Vec<Withheld>,
    pub failures: Vec<String>,
    pub usage: Usage,
}

impl Report {
    /// Computes the verdict, and the summary in `locale`.
    pub fn new(parts: ReportParts, locale: Locale) -> Self {
        let (verdict, summary) =
            (parts.compute_verdict(), summary::compose_summary(&parts, locale));
        Self(ReportFields { schema: SCHEMA, verdict, summary, parts })
    }

    /// Rebuilds a stored report with its stored `verdict` and `summary`.
    fn from_stored_parts(
        schema: u32,
        verdict: Verdict,
        summary: String,
        mut parts: ReportParts,
    ) -> Self {
        // The schema has no key for this field.
        parts.has_unlisted_findings =
            verdict == Verdict::Comments && parts.compute_verdict() == Verdict::Clean;
        Self(ReportFields { schema, verdict, summary, parts })
    }

    pub fn into_parts(self) -> ReportParts {
        self.0.parts
    }

    /// The same report with a more specific `summary`, such as the reason why it was skipped.
    #[must_use]
    pub fn with_summary(self, summary: String) -> Self {
        Self(ReportFields { summary, ..self.0 })
    }

    #[must_use]
    pub fn with_head(mut self, commit: &str) -> Self {
        self.0.parts.head = Some(commit.to_owned());
        self
    }

    /// Keeps the verdict and the summary: they describe what is open on the pull request, and a
    /// person may already have dismissed a claim that the run withheld.
    #[must_use]
    pub fn with_run_details(mut self, details: RunDetails) -> Self {
        let parts = &mut self.0.parts;
        (parts.failures, parts.usage) = (details.failures, details.usage);
        parts.withheld.extend(details.duplicates);
        if let Some(review) = details.review {
            parts.withheld.extend(review.withheld.iter().cloned());
            // A pull request's stored state is public, so it lacks the causes of failures.
            parts.notes.clone_from(&review.notes);
            parts.lessons.clone_from(&review.lessons);
            for file in parts.files.iter_mut().filter(|it| it.status == Coverage::Failed) {
                let reviewed_file = review.files.iter().find(|it| it.path == file.path);
                file.reason = reviewed_file.and_then(|it| it.reason.clone());
            }
        }
        self
    }
}

impl Deref for Report {
    type Target = ReportFields;

    fn deref(&self) -> &ReportFields {
        &self.0
    }
}

impl Deref for ReportFields {
    type Target = ReportParts;

    fn deref(&self) -> &ReportParts {
        &self.parts
    }
}
