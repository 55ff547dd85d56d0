//! Extracts JSON from a reply: in prose or fences, after reasoning, malformed or truncated.

mod lenient;

use std::{cmp::Reverse, ops::Range};

use serde_json::Value;

const REASONING_TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
];
const FENCE: &str = "```";
const MAX_CANDIDATES: usize = 32;
/// Limited separately from bytes, since each failed parse has a high fixed cost.
const MAX_FAILED_PARSES: usize = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub struct ParsedJson {
    pub value: Value,
    /// It was not valid as written, so its strings may not be exactly what the model meant.
    pub repaired: bool,
    /// The input ended early. Only complete array items are kept.
    pub truncated: bool,
}

/// The objects and arrays in `text`, ordered from the most likely answer.
///
/// Skips reasoning blocks, a `[]` or `{}` within a sentence, and fragments of a larger value that
/// failed to parse. The last two would be mistaken for an answer with no findings.
pub fn read_json(text: &str) -> Vec<ParsedJson> {
    scan_json(text).values
}

#[derive(Debug, Default)]
pub struct JsonScan<'a> {
    pub values: Vec<ParsedJson>,
    /// Source text of data missing from `values`: unrepairable JSON, objects with a duplicate key,
    /// and values beyond `MAX_CANDIDATES`.
    pub unread: Vec<&'a str>,
}

/// Like [`read_json`], and also reports what could not be read.
pub fn scan_json(text: &str) -> JsonScan<'_> {
    let mut scan = JsonScanner {
        text,
        candidates: Vec::new(),
        unread: Vec::new(),
        answer_start: 0,
        after_parse_error: false,
        failed_parse_bytes: 0,
        failed_parse_count: 0,
    };
    let mut position = 0;
    while let Some(offset) = text[position..].find(['{', '[', '<']) {
        position = scan.scan_at(position + offset);
        // Abort on pathological input that would take quadratic time.
        if scan.failed_parse_bytes > 4 * text.len() + (1 << 16)
            || scan.failed_parse_count > MAX_FAILED_PARSES
        {
            return JsonScan::default();
        }
    }
    scan.retain_best_candidates();
    let values = scan.candidates.into_iter().map(|candidate| candidate.json).collect();
    JsonScan { values, unread: scan.unread }
}

struct JsonCandidate {
    json: ParsedJson,
    begins_line: bool,
    span: Range<usize>,
}

struct JsonScanner<'a> {
    text: &'a str,
    candidates: Vec<JsonCandidate>,
    unread: Vec<&'a str>,
    /// The offset after the last reasoning block.
    answer_start: usize,
    /// A JSON value failed to parse, so later values may be fragments of it.
    after_parse_error: bool,
    /// Bytes consumed by failed parses.
    failed_parse_bytes: usize,
    /// Opening brackets at which parsing failed.
    failed_parse_count: usize,
}

impl JsonScanner<'_> {
    /// Handles the tag or value at `position`, and returns the offset at which to resume.
    fn scan_at(&mut self, position: usize) -> usize {
        let rest = &self.text[position..];
        for (open, close) in REASONING_TAGS {
            if is_tag(self.text, position, close) {
                // The opening tag was in the prompt, so all preceding text is reasoning.
                self.candidates.clear();
                self.unread.clear();
                return self.end_reasoning(position + close.len());
            }
            if is_tag(self.text, position, open) {
                let mut ends = rest.match_indices(close).map(|(offset, _)| position + offset);
                return match ends.find(|end| is_tag(self.text, *end, close)) {
                    Some(end) => self.end_reasoning(end + close.len()),
                    None => self.text.len(),
                };
            }
        }
        if rest.starts_with('<') { position + 1 } else { self.read_value(position) }
    }

    fn end_reasoning(&mut self, position: usize) -> usize {
        self.answer_start = position;
        self.after_parse_error = false;
        position
    }

    fn read_value(&mut self, position: usize) -> usize {
        let rest = &self.text[position..];
        let mut strict = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let (json, length) = match strict.next() {
            Some(Ok(value)) => {
                let source = &rest[..strict.byte_offset()];
                if count_written_keys(source) > count_keys(&value) {
                    self.unread.push(source);
                }
                (ParsedJson { value, repaired: false, truncated: false }, strict.byte_offset())
            }
            failed => match lenient::parse_json(rest) {
                Ok((json, length)) if !has_reasoning_end_tag(&rest[..length]) => (json, length),
                Ok((_, length)) | Err(lenient::SyntaxError { offset: length }) => {
                    let error = failed.and_then(Result::err);
                    self.failed_parse_bytes +=
                        length.max(error.map_or(0, |error| get_error_offset(&error, rest)));
                    self.failed_parse_count += 1;
                    self.unread.push(&rest[..length]);
                    self.after_parse_error |= rest[..length].contains(':');
                    return position + 1;
                }
            },
        };
        self.add_candidate(json, position..position + length);
        position + length
    }

    fn add_candidate(&mut self, json: ParsedJson, span: Range<usize>) {
        let (before, after) = (&self.text[self.answer_start..span.start], &self.text[span.end..]);
        let has_content = match &json.value {
            Value::Array(items) => items.iter().any(Value::is_object),
            other => other.as_object().is_some_and(|fields| !fields.is_empty()),
        };
        let is_fragment = self.after_parse_error && is_json_continuation(before);
        if is_fragment || !(has_content || (!json.truncated && is_standalone(before, after))) {
            return;
        }
        let line = before.trim_end_matches([' ', '\t']);
        let begins_line = line.is_empty() || line.ends_with('\n') || ends_with_opening_fence(line);
        self.candidates.push(JsonCandidate { json, begins_line, span });
        if self.candidates.len() > 2 * MAX_CANDIDATES {
            self.retain_best_candidates();
        }
    }

    /// Ranks values that start a line first, then by length, then by later position.
    fn retain_best_candidates(&mut self) {
        self.candidates.sort_by_key(|c| Reverse((c.begins_line, c.span.len(), c.span.start)));
        let surplus = self.candidates.split_off(self.candidates.len().min(MAX_CANDIDATES));
        let text = self.text;
        self.unread.extend(surplus.into_iter().map(|candidate| &text[candidate.span]));
    }
}

/// In valid JSON, each colon outside a string follows one key.
fn count_written_keys(source: &str) -> usize {
    let (mut bytes, mut is_in_string, mut key_count) = (source.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b':' if !is_in_string => key_count += 1,
            _ => {}
        }
    }
    key_count
}

fn count_keys(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.len() + fields.values().map(count_keys).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_keys).sum(),
        _ => 0,
    }
}

/// The byte offset of the strict parser's `error`, which may be past the lenient parser's.
fn get_error_offset(error: &serde_json::Error, text: &str) -> usize {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    lines_before.map(str::len).sum::<usize>() + error.column()
}

/// Whether `tag` occurs at `position` and is not enclosed in quotes.
fn is_tag(text: &str, position: usize, tag: &str) -> bool {
    text[position..].strip_prefix(tag).is_some_and(|after| {
        let quotes = |quote: char| text[..position].ends_with(quote) && after.starts_with(quote);
        after.starts_with(FENCE) || !['`', '"', '\''].into_iter().any(quotes)
    })
}

/// Whether a repaired `span` includes a real reasoning end tag, not just a mention of one.
fn has_reasoning_end_tag(span: &str) -> bool {
    REASONING_TAGS.iter().any(|(_, close)| {
        span.match_indices(close).any(|(position, _)| {
            let after = span[position + close.len()..].trim_start_matches(' ');
            span[..position].ends_with('\n')
                || after.is_empty()
                || after.starts_with(['\n', '\r', '{', '['])
                || after.starts_with(FENCE)
        })
    })
}

fn is_json_continuation(before: &str) -> bool {
    let before = before.trim_end();
    let after_key =
        before.strip_suffix(':').is_some_and(|key| key.trim_end().ends_with(['"', '\'']));
    after_key || before.ends_with(['[', ','])
}

fn is_standalone(before: &str, after: &str) -> bool {
    let (before, after) = (before.trim_end(), after.trim_start());
    (before.is_empty() && after.is_empty())
        || (ends_with_opening_fence(before) && (after.is_empty() || after.starts_with(FENCE)))
}

fn ends_with_opening_fence(before: &str) -> bool {
    ["```", "```json", "```JSON"].iter().any(|fence| before.ends_with(fence))
}
