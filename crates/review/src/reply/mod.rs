//! Parses model replies leniently, accepting any deviation that is unambiguous.

mod refusal;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use firstpass_model::{read_json, scan_json};
use firstpass_types::{Category, Severity, Span};
use serde_json::Value;

pub use self::refusal::is_refusal;
use crate::text::truncate_text;
use firstpass_report::escape::collapse_whitespace;

/// More findings than this in one reply indicate a repetition loop.
const MAX_CLAIMS: usize = 100;
const MAX_TITLE_BYTES: usize = 200;
const MAX_PROSE_BYTES: usize = 3_000;
const MIN_COPIED_BYTES: usize = 40;

/// A finding as the reviewer gave it, before anything is checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub path: String,
    pub lines: Option<Span>,
    pub quote: Option<String>,
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub explanation: String,
    pub fix: String,
    pub suggestion: Option<String>,
    pub see: Vec<(String, Span)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct ParsedReview {
    pub summary: Option<String>,
    pub claims: Vec<Claim>,
    /// Entries that may be findings, but lack a path or a description.
    pub dropped: usize,
    /// Entries that hold no text at all.
    pub empty_count: usize,
    /// The reply does not account for all the code, or holds more than could be read.
    pub partial: bool,
    /// The model said that it did not review the code.
    pub is_refusal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerdictKind {
    Confirmed,
    Refuted,
    Uncertain,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VerifierVerdict {
    pub id: usize,
    pub ruling: VerdictKind,
    pub reason: String,
    /// Paths and quotes.
    pub evidence: Vec<(String, String)>,
    pub severity: Option<Severity>,
    pub suggestion_ok: bool,
    /// `None` if the field is absent; `Some(None)` if the verifier said that it is not a duplicate.
    pub duplicate_of: Option<Option<usize>>,
}

fn get_field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let object = object.as_object()?;
    names
        .iter()
        .find_map(|name| {
            object.iter().find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null())
        })
        .map(|it| it.1)
}

/// The first of the fields that holds text. A list of strings reads as lines.
pub fn get_string(object: &Value, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| {
        let text = match get_field(object, &[name])? {
            Value::String(text) => text.clone(),
            Value::Array(lines) => {
                lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
            }
            _ => return None,
        };
        (!text.trim().is_empty()).then_some(text)
    })
}

/// The runs of digits in `text`, up to the first that overflows `u32`.
fn extract_numbers(text: &str) -> impl Iterator<Item = u32> {
    let runs = text.split(|character: char| !character.is_ascii_digit());
    runs.filter(|digits| !digits.is_empty()).map_while(|digits| digits.parse().ok())
}

/// Positive whole numbers, however they were written: `12`, `12.0`, `"L12"`, `"12-14"`, `[12, 14]`.
fn parse_numbers(value: &Value) -> Vec<u32> {
    let mut numbers = match value {
        Value::Number(number) => {
            let whole = number.as_f64().filter(|it| it.fract() == 0.0 && *it <= u32::MAX.into());
            whole.map(|number| number as u32).into_iter().collect()
        }
        Value::String(text) if !text.starts_with('-') => extract_numbers(text).collect(),
        Value::Array(items) => items.iter().flat_map(parse_numbers).collect(),
        _ => Vec::new(),
    };
    numbers.retain(|&number| number > 0);
    numbers
}

pub fn get_number(object: &Value, names: &[&str]) -> Option<u32> {
    parse_numbers(get_field(object, names)?).first().copied()
}

fn parse_line_span(entry: &Value) -> Option<Span> {
    let start = get_field(entry, &["start_line", "startLine", "line", "line_start", "lines"]);
    let end = get_field(entry, &["end_line", "endLine", "line_end"]);
    let all: Vec<u32> = start.into_iter().chain(end).flat_map(parse_numbers).collect();
    Some(Span::new(*all.iter().min()?, *all.iter().max()?))
}

fn get_keyword(object: &Value, names: &[&str]) -> String {
    get_string(object, names).unwrap_or_default().trim().to_lowercase().replace([' ', '-'], "_")
}

fn parse_severity(object: &Value) -> Option<Severity> {
    match get_keyword(object, &["severity", "level", "priority"]).as_str() {
        "blocker" | "blocking" | "critical" | "high" | "error" | "severe" | "fatal" => {
            Some(Severity::Blocker)
        }
        "warning" | "warn" | "medium" | "major" | "moderate" | "important" => {
            Some(Severity::Warning)
        }
        "suggestion" | "low" | "minor" | "info" | "nit" | "note" | "trivial" | "hint" => {
            Some(Severity::Suggestion)
        }
        _ => None,
    }
}

/// Stems match only at a word's start, so `information_disclosure` is not read as formatting.
fn parse_category(object: &Value) -> Category {
    const STEMS: [(Category, &str); 5] = [
        (Category::Security, "secur vuln inject auth xss csrf ssrf crypto secret disclos privacy"),
        (Category::Logic, "logic bug correct"),
        (Category::Performance, "perf efficien"),
        (Category::Maintainability, "maintain readab quality duplic docs documentation"),
        (Category::Style, "styl formatting naming convention"),
    ];
    let label = get_keyword(object, &["category", "type", "dimension"]);
    let starts_a_word =
        |stem| label.split(|it: char| !it.is_alphabetic()).any(|word| word.starts_with(stem));
    let named = STEMS.iter().find(|(_, stems)| stems.split(' ').any(starts_a_word));
    named.map_or(Category::Logic, |(category, _)| *category)
}

fn get_truncated_text(object: &Value, names: &[&str]) -> String {
    truncate_text(get_string(object, names).unwrap_or_default().trim(), MAX_PROSE_BYTES)
}

/// A lone object counts as a list of one.
fn get_array<'a>(object: &'a Value, names: &[&str]) -> &'a [Value] {
    match get_field(object, names) {
        Some(Value::Array(items)) => items,
        Some(item @ Value::Object(_)) => std::slice::from_ref(item),
        _ => &[],
    }
}

/// `path:12-20`
fn parse_location(text: &str) -> Option<(String, Span)> {
    let (path, lines) = text.rsplit_once(':')?;
    let mut numbers = extract_numbers(lines);
    let first = numbers.next()?;
    Some((path.trim().to_owned(), Span::new(first, numbers.next().unwrap_or(first))))
}

/// `None` without a path and a description, so that unrelated objects are not parsed as findings.
fn parse_claim(entry: &Value, repaired: bool) -> Option<Claim> {
    let explanation = get_truncated_text(
        entry,
        &["explanation", "description", "message", "body", "detail", "details", "comment"],
    );
    let title = get_string(entry, &["title", "summary", "issue"])
        .or_else(|| Some(explanation.lines().next()?.to_owned()))?;
    let suggestion = get_string(entry, &["suggestion", "replacement"]);
    Some(Claim {
        path: get_string(entry, &["path", "file", "filename", "file_path"])?.trim().to_owned(),
        lines: parse_line_span(entry),
        quote: get_string(entry, &["quote", "code", "snippet"]),
        severity: parse_severity(entry).unwrap_or(Severity::Warning),
        category: parse_category(entry),
        title: truncate_text(&collapse_whitespace(&title), MAX_TITLE_BYTES),
        explanation,
        fix: get_truncated_text(entry, &["fix", "recommendation", "remediation"]),
        // Repair can lose a backslash or a quote, which in code is a new bug.
        suggestion: suggestion.filter(|text| !repaired && text.trim() != "null"),
        see: get_array(entry, &["see"])
            .iter()
            .filter_map(|item| parse_location(item.as_str()?))
            .take(6)
            .collect(),
    })
}

/// `None` if `text` is not a review, which must not be treated as a review with no findings.
/// Collects the findings of all JSON values in `text`, under any key.
pub fn parse_review(text: &str) -> Option<ParsedReview> {
    let scan = scan_json(text);
    let (mut review, mut has_findings_list) = (ParsedReview::default(), false);
    for json in &scan.values {
        let is_list = match &json.value {
            // Prose can hold a stray `[]`.
            Value::Array(entries) if entries.is_empty() => is_only_an_empty_list(text),
            Value::Array(entries) => {
                entries.iter().any(|entry| parse_claim(entry, false).is_some())
            }
            _ => false,
        };
        let mut entries = Vec::new();
        collect_entries(&json.value, is_list, &mut entries);
        let is_review =
            is_list || get_field(&json.value, &["findings", "issues"]).is_some_and(Value::is_array);
        if !is_review && entries.is_empty() {
            continue;
        }
        has_findings_list |= is_review;
        review.partial |= json.truncated;
        let earlier_count = review.claims.len();
        for entry in entries {
            match parse_claim(entry, json.repaired) {
                Some(claim) if review.claims[..earlier_count].contains(&claim) => {}
                Some(_) if review.claims.len() == MAX_CLAIMS => review.partial = true,
                Some(claim) => review.claims.push(claim),
                None if has_text(entry) => review.dropped += 1,
                None => review.empty_count += 1,
            }
        }
        let summary = get_truncated_text(&json.value, &["summary"]);
        review.is_refusal |=
            is_refusal(&summary) || get_string(&json.value, &["refusal", "error"]).is_some();
        review.summary = review.summary.or((!summary.is_empty()).then_some(summary));
    }
    if !has_findings_list && review.claims.is_empty() {
        return None;
    }
    review.is_refusal |= has_refusal_outside_json(text);
    review.summary.take_if(|_| review.is_refusal);
    let has_unread_findings = scan.unread.iter().any(|passage| {
        ["\"findings\"", "\"issues\"", "\"title\"", "\"severity\"", "\"path\""]
            .iter()
            .any(|key| passage.contains(key))
    });
    review.partial |= review.is_refusal || review.dropped > 0 || has_unread_findings;
    review.partial |= review.empty_count > 0 && review.claims.is_empty();
    Some(review)
}

fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(fields) => fields.values().any(has_text),
        _ => false,
    }
}

/// Collects the items of each list of findings, and the objects that resemble a finding elsewhere.
fn collect_entries<'a>(value: &'a Value, is_findings_list: bool, entries: &mut Vec<&'a Value>) {
    const LIST_NAMES: [&str; 6] =
        ["findings", "issues", "problems", "bugs", "defects", "vulnerabilities"];
    match value {
        Value::Array(items) if is_findings_list => entries.extend(items),
        Value::Array(items) => items.iter().for_each(|item| collect_entries(item, false, entries)),
        Value::Object(_) if resembles_finding(value) => entries.push(value),
        Value::Object(fields) => {
            for (key, value) in fields {
                let key = key.to_lowercase();
                collect_entries(value, LIST_NAMES.iter().any(|name| key.ends_with(name)), entries);
            }
        }
        _ => {}
    }
}

/// A gateway's error page and a tool's arguments have a `path` too, and a review may have a `severity`.
fn resembles_finding(object: &Value) -> bool {
    let has_label = get_field(object, &["quote", "severity", "category"]).is_some();
    let has_description = get_field(object, &["title", "explanation"]).is_some();
    get_field(object, &["findings", "issues"]).is_none()
        && match parse_claim(object, false) {
            Some(claim) => has_label || (has_description && claim.lines.is_some()),
            None => has_label && has_description,
        }
}

fn has_refusal_outside_json(text: &str) -> bool {
    let answer = strip_reasoning(text);
    let before = answer.split(['{', '[', '<']).next();
    before.into_iter().chain(answer.rsplit(['}', ']', '>']).next()).any(is_refusal)
}

fn strip_reasoning(text: &str) -> &str {
    text.rsplit("</think>").next().unwrap_or(text)
}

/// Whether `sentence` is copied from `instructions`. A weak model may repeat the prompt's example.
pub fn is_copied_from_prompt(sentence: &str, instructions: &str) -> bool {
    sentence.len() >= MIN_COPIED_BYTES && instructions.contains(sentence)
}

fn is_only_an_empty_list(text: &str) -> bool {
    let answer = strip_reasoning(text).replace("```json", "").replace('`', "");
    crate::text::remove_whitespace(&answer) == "[]"
}

fn parse_verdict(entry: &Value) -> Option<VerifierVerdict> {
    let ruling = match get_keyword(entry, &["verdict", "status", "result"]).as_str() {
        "confirmed" | "confirm" | "valid" | "true_positive" => VerdictKind::Confirmed,
        "refuted" | "refute" | "rejected" | "invalid" | "false_positive" => VerdictKind::Refuted,
        "uncertain" | "unsure" | "unknown" | "unclear" | "inconclusive" => VerdictKind::Uncertain,
        _ => return None,
    };
    let evidence = get_array(entry, &["evidence"]).iter().filter_map(|item| {
        let quote =
            get_string(item, &["quote", "code"]).or_else(|| item.as_str().map(str::to_owned))?;
        Some((get_string(item, &["path", "file"]).unwrap_or_default(), quote))
    });
    Some(VerifierVerdict {
        id: get_number(entry, &["id", "claim"])? as usize,
        ruling,
        reason: get_truncated_text(entry, &["reason", "explanation"]),
        evidence: evidence.collect(),
        severity: parse_severity(entry),
        suggestion_ok: !matches!(get_field(entry, &["suggestion_ok"]), Some(value) if value == false || value == "false"),
        duplicate_of: entry
            .get("duplicate_of")
            .map(|_| get_number(entry, &["duplicate_of"]).map(|id| id as usize)),
    })
}

/// One verdict for each id. Contradictory verdicts on one id amount to `uncertain`.
pub fn parse_verdicts(text: &str) -> Vec<VerifierVerdict> {
    let of_each_value = read_json(text).into_iter().map(|json| {
        let entries =
            json.value.as_array().or_else(|| get_field(&json.value, &["verdicts"])?.as_array());
        entries
            .map_or(std::slice::from_ref(&json.value), Vec::as_slice)
            .iter()
            .filter_map(parse_verdict)
            .collect::<Vec<_>>()
    });
    let mut verdicts: Vec<VerifierVerdict> = Vec::new();
    let mut index_by_id = HashMap::new();
    // A claim that the verifier did not examine is neither confirmed nor refuted.
    let is_examined =
        |it: &VerifierVerdict| it.ruling == VerdictKind::Uncertain || !is_refusal(&it.reason);
    for verdict in of_each_value.flatten().filter(is_examined) {
        let index = *index_by_id.entry(verdict.id).or_insert(verdicts.len());
        match verdicts.get_mut(index) {
            Some(earlier) if earlier.ruling != verdict.ruling => {
                earlier.ruling = VerdictKind::Uncertain
            }
            Some(_) => {}
            None => verdicts.push(verdict),
        }
    }
    verdicts
}

pub fn parse_summary(text: &str) -> Option<String> {
    read_json(text)
        .iter()
        .map(|json| get_truncated_text(&json.value, &["summary"]))
        .find(|summary| !summary.is_empty() && !is_refusal(summary))
}
