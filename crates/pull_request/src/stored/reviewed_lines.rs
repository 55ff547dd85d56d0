//! A push causes a whole file to be reviewed again. Withholds new nits on its unchanged lines.

use std::collections::HashSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use firstpass_change::{Change, FileDiff, Line};
use firstpass_report::{Coverage, Finding, ReportParts, WithheldReason};
use firstpass_types::{Category, Severity};

use crate::stored::fingerprints::digest_fields;

/// Short, since a collision only withholds a nit.
const FINGERPRINT_BYTES: usize = 3;
/// Further lines count as new on every push.
const MAX_LINES: usize = 2_000;

/// Fingerprints of the changed lines that a review covered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReviewedLines(pub(crate) String);

impl ReviewedLines {
    pub(crate) fn from_report(change: &Change, report: &ReportParts) -> Self {
        let read = report.files.iter().filter(|file| file.status == Coverage::Reviewed);
        let read: HashSet<&str> = read.map(|file| file.path.as_str()).collect();
        let files = change.files.iter().filter(|file| read.contains(file.path.as_str()));
        let fingerprints = files
            .flat_map(|file| list_significant_lines(file).map(|line| fingerprint_line(file, line)));
        Self(STANDARD_NO_PAD.encode(fingerprints.take(MAX_LINES).flatten().collect::<Vec<u8>>()))
    }

    /// Withholds only nits. A defect is always shown: the push may have caused it from other lines.
    pub(crate) fn withhold_nits(&self, change: &Change, report: &mut ReportParts) {
        let bytes = STANDARD_NO_PAD.decode(&self.0).unwrap_or_default();
        let seen: HashSet<&[u8]> = bytes.chunks(FINGERPRINT_BYTES).collect();
        let was_seen = |finding: &Finding| {
            let Some(file) = change.find_file(&finding.path) else { return false };
            let own = finding.start_line..=finding.end_line;
            let is_own =
                |line: &&Line| line.get_number(finding.side).is_some_and(|it| own.contains(&it));
            let mut lines = list_significant_lines(file).filter(is_own).peekable();
            lines.peek().is_some()
                && lines.all(|line| seen.contains(&fingerprint_line(file, line)[..]))
        };
        let late = report.findings.extract_if(.., |it| is_nit(it) && was_seen(it));
        report.withheld.extend(late.map(|it| it.into_withheld(WithheldReason::BelowThreshold)));
    }
}

fn is_nit(finding: &Finding) -> bool {
    let is_taste = matches!(finding.category, Category::Maintainability | Category::Style);
    let is_small = finding.severity == Severity::Suggestion
        || finding.severity == Severity::Warning && is_taste;
    is_small && finding.source == "model"
}

fn list_significant_lines(file: &FileDiff) -> impl Iterator<Item = &Line> {
    file.lines().filter(|line| line.is_changed() && line.text.contains(char::is_alphanumeric))
}

fn fingerprint_line(file: &FileDiff, line: &Line) -> Vec<u8> {
    let sign = if line.new.is_some() { "+" } else { "-" };
    digest_fields([file.path.as_str(), sign, line.text.trim()]).as_ref()[..FINGERPRINT_BYTES]
        .to_vec()
}
