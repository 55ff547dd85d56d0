//! reviewdog's formats: one diagnostic per line, or one object with all of them.

use firstpass_types::Severity;
use serde_json::Value;

use super::{
    Error, LinterFinding, extract_text, get_array, infer_category, parse_line_range, push_finding,
};

/// False if the document is in another format.
pub fn read_findings(document: &Value, findings: &mut Vec<LinterFinding>) -> Result<bool, Error> {
    let diagnostics = match document.get("diagnostics") {
        Some(all @ (Value::Array(_) | Value::Null)) => get_array(all),
        None if is_diagnostic(document) => std::slice::from_ref(document),
        // Protocol buffers leave an empty list out.
        None if document["source"]["name"].is_string() && document.get("message").is_none() => &[],
        _ => return Ok(false),
    };
    if !diagnostics.is_empty() && !diagnostics.iter().any(is_diagnostic) {
        return Ok(false);
    }
    for finding in diagnostics.iter().filter_map(|it| parse_finding(it, document)) {
        push_finding(findings, finding)?;
    }
    Ok(true)
}

fn is_diagnostic(value: &Value) -> bool {
    let has_message_or_code = value["message"].is_string() || !value["code"].is_null();
    has_message_or_code && value["location"]["path"].is_string()
}

fn parse_finding(diagnostic: &Value, document: &Value) -> Option<LinterFinding> {
    let inherited =
        |pointer: &str| extract_text(diagnostic.pointer(pointer).or(document.pointer(pointer))?);
    let linter = inherited("/source/name").unwrap_or_default();
    let code = &diagnostic["code"];
    let rule = extract_text(&code["value"]).or_else(|| extract_text(code)).unwrap_or_default();
    let (start, end) =
        (&diagnostic["location"]["range"]["start"], &diagnostic["location"]["range"]["end"]);
    let severity = match inherited("/severity").unwrap_or_default().to_uppercase().as_str() {
        "INFO" | "3" => Severity::Suggestion,
        _ => Severity::Warning,
    };
    Some(LinterFinding {
        path: extract_text(&diagnostic["location"]["path"]).unwrap_or_default(),
        lines: parse_line_range(&start["line"], &end["line"], &end["column"]),
        severity,
        category: infer_category(&linter, &rule, ""),
        message: extract_text(&diagnostic["message"])
            .or((!rule.is_empty()).then(|| rule.clone()))?,
        fix: String::new(),
        linter,
        rule,
    })
}
