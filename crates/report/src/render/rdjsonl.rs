//! reviewdog's diagnostics, one a line.

use firstpass_types::Severity;
use serde_json::json;

use super::diagnostic::{self, Diagnostic};
use crate::Report;
use crate::escape;

const MAX_LINE_BYTES: usize = 64 * 1024;
/// JSON doubles the backslashes of escaped Markdown, and the path needs room too.
const MAX_MESSAGE_BYTES: usize = MAX_LINE_BYTES / 4;

pub fn render_rdjsonl(report: &Report) -> String {
    diagnostic::build_incomplete_diagnostic(report)
        .into_iter()
        .chain(diagnostic::iter_finding_diagnostics(report))
        .map(render_line)
        .collect()
}

fn render_line(problem: Diagnostic) -> String {
    // reviewdog posts the message as Markdown. Whole paragraphs are dropped, since a cut could
    // open a code span.
    let mut message = escape::escape_inline(&problem.paragraphs[0]);
    for paragraph in problem.paragraphs[1..].iter().map(|text| escape::escape_paragraphs(text)) {
        if !paragraph.is_empty() && message.len() + paragraph.len() < MAX_MESSAGE_BYTES {
            message = format!("{message}\n\n{paragraph}");
        }
    }
    let mut diagnostic = json!({
        "message": message,
        "location": { "path": problem.path },
        "severity": match problem.severity {
            Severity::Blocker => "ERROR",
            Severity::Warning => "WARNING",
            Severity::Suggestion => "INFO",
        },
        "source": { "name": "firstpass" },
        "code": { "value": problem.rule },
    });
    if let Some(lines) = problem.lines {
        // A range without columns means whole lines.
        let range = json!({ "start": { "line": lines.start() }, "end": { "line": lines.end() } });
        diagnostic["location"]["range"] = range.clone();
        if let Some(text) = problem.replacement.as_deref().filter(|_| problem.allows_one_click) {
            let mut with_fix = diagnostic.clone();
            let text = text.strip_suffix('\n').unwrap_or(text);
            with_fix["suggestions"] = json!([{ "range": range, "text": text }]);
            let line = escape::escape_json(&format!("{with_fix}\n"));
            if line.len() < MAX_LINE_BYTES {
                return line;
            }
        }
    }
    escape::escape_json(&format!("{diagnostic}\n"))
}
