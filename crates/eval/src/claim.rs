//! Findings normalized for scoring.

use firstpass_report::Report;
use firstpass_types::{Location, Side};

use crate::schema_v1::Claim;

impl Claim {
    /// Unconfirmed claims are among the withheld.
    pub(crate) fn list_from_report(report: &Report) -> Vec<Self> {
        let shown = report.findings.iter().map(|finding| Self {
            path: finding.path.clone(),
            side: finding.side,
            lines: Some((finding.start_line, finding.end_line)),
            category: Some(finding.category),
            text: format!("{}\n{}", finding.title, finding.explanation),
            withheld: None,
        });
        let withheld = report.withheld.iter().map(|finding| Self {
            path: finding.path.clone(),
            side: finding.side.unwrap_or(Side::New),
            lines: finding.start_line.zip(finding.end_line),
            category: Some(finding.category),
            text: format!("{}\n{}", finding.title, finding.explanation),
            withheld: Some(finding.reason),
        });
        shown.chain(withheld).collect()
    }

    pub fn is_shown(&self) -> bool {
        self.withheld.is_none()
    }

    pub(crate) fn get_location(&self) -> Option<Location> {
        let (start_line, end_line) = self.lines?;
        Some(Location { path: self.path.clone(), side: self.side, start_line, end_line })
    }

    /// The claim's location, or only its path if it has no lines.
    pub fn format_location(&self) -> String {
        self.get_location().map_or_else(|| self.path.clone(), |location| location.to_string())
    }
}
