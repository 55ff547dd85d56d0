//! Escapes untrusted text from a model or a repository for each output format.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Whether a character controls a terminal, reorders text or cannot be seen. Joiners and
/// direction marks are left alone, since ordinary writing needs them.
pub fn is_hidden(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || matches!(c, '\u{3164}' | '\u{ffa0}' | '\u{e0000}'..='\u{e007f}')
}

/// Writes hidden characters as `<U+001B>`. Line breaks and tabs stay.
pub fn escape_hidden(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut result = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_hidden(c) {
            result += &format!("<U+{:04X}>", u32::from(c));
        } else {
            result.push(c);
        }
    }
    Cow::Owned(result)
}

/// Like [`escape_hidden`], for a sentence that must stay on one line.
pub fn to_single_line(text: &str) -> String {
    let text = escape_hidden(text);
    let parts = text.split(['\n', '\t']).map(str::trim).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" ")
}

/// Like [`escape_hidden`], but also escapes line breaks and tabs, for a path or other name.
pub fn escape_name(text: &str) -> String {
    escape_hidden(&text.replace('\n', "<U+000A>").replace('\t', "<U+0009>")).into_owned()
}

/// At most `max` bytes of `text`, and an ellipsis if there was more.
pub fn truncate_with_ellipsis(text: &str, max: usize) -> Cow<'_, str> {
    match text.floor_char_boundary(max) {
        end if end < text.len() => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// Escapes hidden characters in `serialised`, which JSON allows, without changing its value.
pub fn escape_json(serialised: &str) -> String {
    let mut result = String::with_capacity(serialised.len());
    for c in serialised.chars() {
        if is_hidden(c) {
            result.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            result.push(c);
        }
    }
    result
}

/// One line of Markdown in which only `code` spans keep their meaning.
pub fn escape_inline(text: &str) -> String {
    render_spans(split_code_spans(&to_single_line(text)), MarkdownContext::Paragraph)
}

/// Like [`escape_inline`], for a table's cell.
pub fn escape_cell(text: &str) -> String {
    render_spans(split_code_spans(&to_single_line(text)), MarkdownContext::Cell)
}

/// A name as a Markdown code span.
pub fn format_code_span(text: &str) -> String {
    render_spans(vec![MarkdownSpan::Code(&escape_name(text))], MarkdownContext::Paragraph)
}

/// Like [`format_code_span`], for a table's cell.
pub fn format_code_cell(text: &str) -> String {
    render_spans(vec![MarkdownSpan::Code(&escape_name(text))], MarkdownContext::Cell)
}

/// Paragraphs of Markdown in which only `code` spans and fenced blocks keep their meaning.
pub fn escape_paragraphs(text: &str) -> String {
    let text = escape_hidden(text);
    let mut lines = text.trim().lines();
    let mut result = Vec::new();
    while let Some(line) = lines.next() {
        let ticks = line.trim().bytes().take_while(|byte| *byte == b'`').count();
        let (fence, label) = line.trim().split_at(ticks);
        if ticks >= 3 && !label.contains(['`', ' ']) {
            let body: Vec<&str> = lines.by_ref().take_while(|line| line.trim() != fence).collect();
            // The label is dropped: `suggestion` and `mermaid` make a forge act on the block.
            result.push(format_code_block("", &body.join("\n")));
        } else {
            result.push(escape_inline(line));
        }
    }
    result.join("\n")
}

/// A fenced block that `text` cannot close. `label` must be trusted, such as `diff`.
///
/// It is indented, which Markdown undoes, so that no line begins with a command or a marker.
pub fn format_code_block(label: &str, text: &str) -> String {
    let text = escape_hidden(text);
    let fence = "`".repeat(measure_longest_backtick_run(&text).max(2) + 1);
    let body: String = text.lines().map(|line| format!("  {line}\n")).collect();
    format!("  {fence}{label}\n{body}  {fence}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MarkdownContext {
    Paragraph,
    Cell,
}

enum MarkdownSpan<'a> {
    Text(&'a str),
    Code(&'a str),
}

fn measure_longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Splits a line at its code spans.
fn split_code_spans(line: &str) -> Vec<MarkdownSpan<'_>> {
    static TICKS: LazyLock<Regex> = LazyLock::new(|| Regex::new("`+").expect("a fixed pattern"));
    let runs: Vec<_> = TICKS.find_iter(line).collect();
    let (mut spans, mut done) = (Vec::new(), 0);
    for (index, open) in runs.iter().enumerate() {
        if open.start() < done {
            continue;
        }
        if let Some(close) = runs[index + 1..].iter().find(|close| close.len() == open.len()) {
            spans.push(MarkdownSpan::Text(&line[done..open.start()]));
            spans.push(MarkdownSpan::Code(line[open.end()..close.start()].trim()));
            done = close.end();
        }
    }
    spans.push(MarkdownSpan::Text(&line[done..]));
    spans
}

/// Wraps URLs, mentions, issue numbers and wiki links in code spans: forges link them even when
/// escaped.
fn escape_autolinks<'a>(text: &'a str, spans: &mut Vec<MarkdownSpan<'a>>) {
    let in_word = |c: char| c.is_ascii_graphic() && !"<>()[]\"'`|*".contains(c);
    let mut done = 0;
    let mut start = 0;
    for piece in text.split_inclusive(|c| !in_word(c)) {
        let word = piece.trim_end_matches(|c| !in_word(c));
        let is_number = |pair: &[u8]| matches!(pair, [b'#' | b'!', b'0'..=b'9']);
        if word.contains("://")
            || word.contains('@')
            || word.to_ascii_lowercase().contains("www.")
            || word.as_bytes().windows(2).any(is_number)
        {
            let word = word.trim_end_matches(['.', ',', ';', ':', '!', '?']);
            spans.extend([MarkdownSpan::Text(&text[done..start]), MarkdownSpan::Code(word)]);
            done = start + word.len();
        }
        start += piece.len();
        // Gitea makes a link or a picture of `[[NAME]]`.
        if piece.ends_with('[') && start > done && text[start..].starts_with('[') {
            spans.extend([MarkdownSpan::Text(&text[done..start - 1]), MarkdownSpan::Code("[[")]);
            done = start + 1;
        }
    }
    spans.push(MarkdownSpan::Text(&text[done..]));
}

fn render_spans(spans: Vec<MarkdownSpan>, context: MarkdownContext) -> String {
    let mut safe = Vec::new();
    for span in spans {
        match span {
            MarkdownSpan::Code(code) if !code.contains("<!--") => safe.push(span),
            MarkdownSpan::Code(text) | MarkdownSpan::Text(text) => {
                escape_autolinks(text, &mut safe)
            }
        }
    }
    safe.retain(|span| !matches!(span, MarkdownSpan::Text("") | MarkdownSpan::Code("")));
    let mut result = String::new();
    let mut previous_is_code = None;
    for span in safe {
        let is_code = matches!(span, MarkdownSpan::Code(_));
        // Adjacent spans of the same kind could merge into a longer fence or a URL.
        if previous_is_code.replace(is_code) == Some(is_code) {
            result.push(' ');
        }
        match span {
            MarkdownSpan::Code(code) => write_code(code, context, &mut result),
            MarkdownSpan::Text(text) if result.is_empty() => {
                write_text(text.trim_start(), &mut result)
            }
            MarkdownSpan::Text(text) => write_text(text, &mut result),
        }
    }
    result
}

fn write_code(code: &str, context: MarkdownContext, result: &mut String) {
    let ticks = "`".repeat(measure_longest_backtick_run(code) + 1);
    let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    let code = match context {
        // Parsers disagree on whether `\\|` ends a cell, so that pair is never written.
        MarkdownContext::Cell => Cow::Owned(code.replace("\\|", "\\ |").replace('|', "\\|")),
        MarkdownContext::Paragraph => Cow::Borrowed(code),
    };
    *result += &format!("{ticks}{pad}{code}{pad}{ticks}");
}

fn write_text(text: &str, result: &mut String) {
    let opens_line = result.is_empty();
    let after_digits = text.bytes().take_while(u8::is_ascii_digit).count();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word =
            || before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let opens_block = opens_line
            && match c {
                '/' | '#' | '-' | '+' | '=' | ':' => at == 0,
                '.' | ')' => at > 0 && at == after_digits,
                _ => false,
            };
        match c {
            '<' => *result += "&lt;",
            '>' => *result += "&gt;",
            '&' => *result += "&amp;",
            '`' => *result += "&#96;",
            '|' => *result += "&#124;",
            '_' if in_word() => result.push(c),
            _ if opens_block || "\\*_[]~$".contains(c) => result.extend(['\\', c]),
            _ => result.push(c),
        }
    }
}

pub fn collapse_whitespace(text: &str) -> String {
    text.split(|character: char| character.is_whitespace() || character.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
