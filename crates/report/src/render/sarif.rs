//! SARIF 2.1.0, with what GitHub's code scanning asks for on top of the schema.

use std::collections::BTreeMap;

use firstpass_types::{Category, Locale, Severity};
use serde_json::{Value, json};

use super::diagnostic::{self, Diagnostic};
use crate::Report;
use crate::escape;
use crate::wording;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub fn render_sarif(report: &Report) -> String {
    let problems: Vec<Diagnostic> = diagnostic::iter_finding_diagnostics(report).collect();
    let mut worst_by_rule: BTreeMap<&str, &Diagnostic> = BTreeMap::new();
    for problem in &problems {
        let worst = worst_by_rule.entry(&problem.rule).or_insert(problem);
        if problem.severity > worst.severity {
            *worst = problem;
        }
    }
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "firstpass",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": worst_by_rule.into_values().map(build_rule).collect::<Value>(),
            } },
            "invocations": [{
                "executionSuccessful": report.complete,
                "toolExecutionNotifications": build_notifications(report),
            }],
            "results": problems.iter().map(build_result).collect::<Value>(),
            "properties": { "verdict": report.verdict, "complete": report.complete },
        }],
    });
    escape::escape_json(&format!("{log:#}\n"))
}

fn build_rule(worst: &Diagnostic) -> Value {
    let (source, name) = worst.rule.split_once('/').unwrap_or_default();
    let (short, full) = match source {
        "check" => (format!("Built-in check: {name}"), "Found by a check that needs no model."),
        "model" => (
            format!("Review finding: {name}"),
            "Reported by a language model, and confirmed by a second, independent look.",
        ),
        _ => (
            format!("Unconfirmed doubt: {name}"),
            "Reported by a language model. A second look could neither confirm nor refute it.",
        ),
    };
    let mut rule = json!({
        "id": worst.rule,
        "shortDescription": { "text": short },
        "fullDescription": { "text": full },
        "help": { "text": format!("{full} Each result says what is wrong and how to fix it.") },
        "properties": { "tags": Vec::from_iter(worst.category.map(Category::name)) },
    });
    if worst.category == Some(Category::Security) {
        rule["properties"]["security-severity"] = json!(match worst.severity {
            Severity::Blocker => "8.0",
            Severity::Warning => "5.0",
            Severity::Suggestion => "2.0",
        });
    }
    rule
}

fn build_result(problem: &Diagnostic) -> Value {
    let lines = problem.lines.clone().unwrap_or(1..=1);
    let artifact = json!({ "uri": encode_uri(problem.path) });
    let region = json!({ "startLine": lines.start(), "endLine": lines.end() });
    let mut result = json!({
        "ruleId": problem.rule,
        "level": match problem.severity {
            Severity::Blocker => "error",
            Severity::Warning => "warning",
            Severity::Suggestion => "note",
        },
        "message": build_message(&problem.paragraphs.join("\n\n")),
        "locations": [{ "physicalLocation": { "artifactLocation": artifact, "region": region } }],
        "partialFingerprints": { "primaryLocationLineHash": problem.id },
    });
    if let Some(text) = &problem.replacement {
        // A region without columns leaves out the last line's ending.
        let inserted = json!({ "text": text.strip_suffix('\n').unwrap_or(text) });
        result["fixes"] = json!([{ "artifactChanges": [{
            "artifactLocation": artifact,
            "replacements": [{ "deletedRegion": region, "insertedContent": inserted }],
        }] }]);
    }
    result
}

fn build_notifications(report: &Report) -> Value {
    let gap = diagnostic::build_incomplete_diagnostic(report)
        .map(|mut gap| gap.paragraphs.swap_remove(0));
    let errors = gap.into_iter().chain(report.failures.iter().cloned());
    let no_model = wording::get_no_model_text(report, Locale::English).map(str::to_owned);
    let notes = diagnostic::describe_unreviewed_files(report).chain(report.notes.iter().cloned());
    (errors.map(|text| ("error", text)))
        .chain(no_model.map(|text| ("warning", text)))
        .chain(notes.map(|text| ("note", text)))
        .map(|(level, text)| json!({ "level": level, "message": build_message(&text) }))
        .collect()
}

/// SARIF reads `[text](target)` as a link even in plain text.
fn build_message(text: &str) -> Value {
    let mut text = escape::escape_hidden(text).into_owned();
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({ "text": text })
}

/// A relative reference: nothing in the path may read as a scheme, host, query or fragment.
fn encode_uri(path: &str) -> String {
    let bytes = path.trim_start_matches("./").trim_start_matches('/').bytes();
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    bytes.map(encode).collect()
}
