//! Reads the findings of other linters: SARIF, and reviewdog's rdjsonl and rdjson.
//!
//! Linters omit many required fields, so a finding needs only a message or a rule.

mod rdjson;
mod sarif;
#[cfg(test)]
mod tests;

use std::io::Read;

use firstpass_change::decode_text;
use firstpass_types::{Category, Severity};
use serde_json::Value;

const MAX_BYTES: u64 = 32 << 20;
const MAX_FINDINGS: usize = 100_000;
/// Many results may share one long text, such as their rule's.
const MAX_TEXT_BYTES: usize = 4_000;

/// An unverified finding from an external linter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinterFinding {
    pub linter: String,
    pub rule: String,
    /// Separated by `/`. Absolute only if it is outside the repository's directory.
    pub path: String,
    /// The first and the last line, if it names any.
    pub lines: Option<(u32, u32)>,
    pub severity: Severity,
    pub category: Category,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input is in neither format; the caller may use it as plain text.
    #[error("it is neither SARIF nor rdjsonl")]
    OtherFormat,
    #[error("{0}")]
    Broken(String),
}

/// `root` is the repository's directory as the linter saw it.
pub fn read_findings(input: impl Read, root: &str) -> Result<Vec<LinterFinding>, Error> {
    let mut bytes = Vec::new();
    let read = input.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::Broken(cause.to_string()))? as u64 > MAX_BYTES {
        return Err(Error::Broken("it is over the limit of 32 MiB".to_owned()));
    }
    parse_findings(&decode_text(&bytes), root)
}

/// Empty text is rdjsonl without findings. Lines that a linter logs around its JSON are skipped.
pub fn parse_findings(text: &str, root: &str) -> Result<Vec<LinterFinding>, Error> {
    let (mut findings, mut is_known) = (Vec::new(), text.trim().is_empty());
    let mut rest = text;
    while let Some(start) = find_next_object(rest) {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let document = match values.next() {
            Some(Ok(document)) => document,
            Some(Err(cause)) if is_known || has_report_keys(text) => {
                let before = text.len() - rest.len() + start;
                let line = text[..before].matches('\n').count() + cause.line();
                let fault = if cause.is_eof() { "ends early" } else { "is not valid" };
                return Err(Error::Broken(format!("its JSON {fault} at line {line}")));
            }
            _ => return Err(Error::OtherFormat),
        };
        rest = &rest[start + values.byte_offset()..];
        is_known |= sarif::read_findings(&document, &mut findings)?
            || rdjson::read_findings(&document, &mut findings)?;
    }
    for finding in &mut findings {
        finding.path = make_relative_path(&finding.path, root);
    }
    if is_known { Ok(findings) } else { Err(Error::OtherFormat) }
}

/// The offset of the next `{` that starts a line.
fn find_next_object(text: &str) -> Option<usize> {
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        // Skip invisible prefixes, such as a BOM from concatenated files.
        let trimmed =
            line.trim_start_matches(|it: char| !it.is_ascii_graphic() && !it.is_alphabetic());
        if trimmed.starts_with('{') {
            return Some(offset + line.len() - trimmed.len());
        }
        offset += line.len();
    }
    None
}

fn has_report_keys(text: &str) -> bool {
    ["\"runs\"", "\"diagnostics\"", "\"location\""].iter().any(|key| text.contains(key))
}

fn push_finding(findings: &mut Vec<LinterFinding>, finding: LinterFinding) -> Result<(), Error> {
    if findings.len() == MAX_FINDINGS {
        return Err(Error::Broken("it is over the limit of 100,000 findings".to_owned()));
    }
    findings.push(finding);
    Ok(())
}

fn make_relative_path(path: &str, root: &str) -> String {
    let (path, root) = (normalize_path(path), normalize_path(root));
    match path.strip_prefix(&root).and_then(|rest| rest.strip_prefix('/')) {
        Some(inside) if !root.is_empty() => inside.to_owned(),
        _ => path,
    }
}

/// Uses `/` separators, with no `.`, and `..` only at the start. `C:\x` becomes `/C:/x`.
fn normalize_path(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let has_drive = parts.first().is_some_and(|it| it.len() == 2 && it.ends_with(':'));
    let is_absolute = has_drive || path.starts_with(['/', '\\']);
    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
}

/// Truncates to `MAX_TEXT_BYTES` at a word boundary, since a partial secret would not be masked.
fn extract_text(value: &Value) -> Option<String> {
    let text = match value {
        Value::Number(number) => return Some(number.to_string()),
        other => other.as_str()?.trim(),
    };
    let is_long = text.len() > MAX_TEXT_BYTES;
    let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    let text = text.trim_end_matches(|it: char| is_long && it.is_ascii_graphic());
    Some(crate::strip_ansi_codes(text)).filter(|text| !text.is_empty())
}

fn get_array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn parse_number(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number)).then_some(number as u32)
}

/// End columns are exclusive, so a `last_column` of 1 ends the range on the previous line.
fn parse_line_range(first: &Value, last: &Value, last_column: &Value) -> Option<(u32, u32)> {
    let first = parse_number(first).filter(|line| *line > 0)?;
    let last = parse_number(last)
        .unwrap_or(first)
        .saturating_sub((parse_number(last_column) == Some(1)).into());
    Some((first, last.max(first)))
}

/// From a rule's id and tags. Bandit's rules are `B101` and so on, and ruff's copies `S101`.
fn infer_category(linter: &str, rule: &str, tags: &str) -> Category {
    let words = format!("{rule} {tags}").to_lowercase();
    let has = |marks: &[&str]| marks.iter().any(|mark| words.contains(mark));
    let is_numbered = |letter: char| {
        rule.strip_prefix(letter).is_some_and(|it| it.len() == 3 && it.parse::<u16>().is_ok())
    };
    let is_bandit = match linter.to_lowercase().as_str() {
        "bandit" => is_numbered('B'),
        "ruff" | "flake8" => is_numbered('S'),
        _ => false,
    };
    if is_bandit || has(&["security", "cwe-", "cve-", "owasp", "vulnerab"]) {
        Category::Security
    } else if has(&["perf", "efficiency"]) {
        Category::Performance
    } else {
        Category::Logic
    }
}
