//! GitLab's Code Quality report.

use firstpass_types::Severity;
use serde_json::{Value, json};

use super::diagnostic;
use crate::Report;
use crate::escape;

pub fn render_gitlab(report: &Report) -> String {
    let problems = diagnostic::build_incomplete_diagnostic(report)
        .into_iter()
        .chain(diagnostic::iter_finding_diagnostics(report));
    let entries = problems.map(|problem| {
        let lines = problem.lines.unwrap_or(1..=1);
        // GitLab shows the description alone, as one line of plain text.
        let (title, details) = (&problem.paragraphs[0], problem.paragraphs[1..].join(" "));
        let description = format!("{}. {details}", title.trim_end_matches('.'));
        json!({
            "description": escape::to_single_line(&description),
            "check_name": problem.rule,
            "fingerprint": problem.id,
            "severity": match problem.severity {
                Severity::Blocker => "blocker",
                Severity::Warning => "major",
                Severity::Suggestion => "minor",
            },
            "location": {
                "path": problem.path.trim_start_matches("./"),
                "lines": { "begin": lines.start(), "end": lines.end() },
            },
        })
    });
    escape::escape_json(&format!("{:#}\n", entries.collect::<Value>()))
}
