//! A value assigned to or compared with a secret name, on the same line or below it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{call, default};
use crate::path_classification::{Syntax, is_listed, split_words};
use crate::secrets::line::{
    Literal, QUOTES, ScannedLine, compile_pattern, measure_indent, measure_key_indent,
};
use crate::secrets::name::{SecretName, SecretNameKind};
use crate::secrets::source::{Evidence, SourceScan};
use crate::secrets::value;

const MAX_BLOCK_LINE_COUNT: usize = 64;

/// Closing punctuation, an optional type, and an assignment or comparison operator.
static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?x)^ (?:\[\w*\])? (?:\\?["'`]|[\]?*]|\(\)|\)){0,4}
        (?: \s*\{\s*get;[^}]{0,24}\} | \s+(?i:as\s+)?(?i:string|text|\[\]byte|n?varchar2?\(\w+\)) )?
        \s* (?: [!=]==? | =>? | :{1,2}= | (?:\|\||\?\??|\+)= | <- | : | \xEF\xBC\x9A
              | \s(?:eq|ne|-eq|-ne)\s ) (?:\*\*\s)? \s*"#,
    )
});
/// The type and `=` in `token: &str = …`.
static TYPE_ANNOTATION: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^[&\w][\w&'<>\[\]|?.;\x20]{0,40}=\s*"));
/// A YAML anchor or type tag before a scalar.
static YAML_PROPERTY: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^(?:&[\w-]+|!!\w+|!unsafe)\s+"));
/// The header of a YAML block scalar, a heredoc or a multi-line string.
static BLOCK_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r#"^(?:[|>][+\d-]{0,2}|<<[<~-]?["']?\w+["']?|"""\\?|'''|`)\s*(?:#.*)?$"#)
});

pub(super) fn find_secrets(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) {
    find_left_operand(source, line, name);
    let Some(mut offset) = line.skip_pattern(&OPERATOR, name.range.end) else { return };
    let operator = &line.text[name.range.end..offset];
    if line.text[offset..].starts_with(':') {
        return;
    }
    if operator.trim() == ":" && matches!(line.syntax, Syntax::Code | Syntax::Text) {
        let is_spaced =
            |end: &usize| line.text[..*end].ends_with(' ') || line.syntax == Syntax::Code;
        offset = line.skip_pattern(&TYPE_ANNOTATION, offset).filter(is_spaced).unwrap_or(offset);
    }
    let is_line_key =
        line.get_window_before(name.range.start).chars().all(|c| " \t-\"'".contains(c))
            && name.range.start < 128;
    add_value(source, line, name, offset, is_line_key);
}

/// Adds a token that is given in place of a user name, as in `sonar.login=…`.
pub(super) fn find_login_token(
    source: &mut SourceScan,
    line: &ScannedLine,
    identifier: Range<usize>,
) {
    const MIN_TOKEN_LENGTH: usize = 32;
    if split_words(&line.text[identifier.clone()])
        .last()
        .is_some_and(|word| is_listed(word, "login"))
        && let Some(offset) = line.skip_pattern(&OPERATOR, identifier.end)
        && let Some(literal) = line.read_literal(offset)
        && let text = &line.text[literal.range.clone()]
        && text.len() >= MIN_TOKEN_LENGTH
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && value::is_random(text)
    {
        source.add_candidate(&literal, SecretNameKind::Secret, Evidence::Indirect);
    }
}

/// Adds the value of `name` that starts at `offset`. `is_line_key` says that the key is the first
/// thing on the line, so that an unquoted value may run to the end of it.
pub(super) fn add_value(
    source: &mut SourceScan,
    line: &ScannedLine,
    name: &SecretName,
    offset: usize,
    is_line_key: bool,
) {
    let is_settings = matches!(line.syntax, Syntax::Config | Syntax::Env);
    let offset =
        line.skip_pattern(&YAML_PROPERTY, offset).filter(|_| is_settings).unwrap_or(offset);
    let rest = line.get_window_after(offset);
    let string = line.find_enclosing_string(offset);
    if string.is_none() && BLOCK_HEADER.is_match(rest.as_bytes()) {
        add_block(source, line, name);
    } else if rest.trim_matches([' ', '\\', '(', '[']).is_empty() {
        add_lines_below(source, line, name);
    } else if let Some(literal) = default::read_expansion_default(line, offset) {
        source.add_named(name, &literal, Evidence::Direct);
    } else if let Some(literal) = line.read_quoted(offset) {
        source.add_named(name, &literal, Evidence::Direct);
    } else if name.kind == SecretNameKind::Credentials && rest.starts_with(['(', '[', '{']) {
        call::add_user_password_pair(source, line, offset);
    } else {
        if string.is_none() && name.kind != SecretNameKind::Key {
            add_expression_strings(source, line, name, offset);
        }
        let is_tight = !line.text[..offset].ends_with([' ', '\t']);
        if is_settings && is_line_key && !is_tight && string.is_none() {
            source.add_named(name, &line.read_to_end(offset), Evidence::Direct);
        } else if let Some(word) = line.read_word(offset) {
            let is_embedded = is_tight && line.text[..offset].ends_with('=');
            let is_whole_line = is_line_key && word.range.end == line.text.len();

            let evidence = match line.syntax {
                Syntax::Env => Evidence::Direct,
                Syntax::Config if is_embedded || string.is_none() => Evidence::Direct,
                _ if is_embedded && string.is_some() => Evidence::Direct,
                Syntax::Text if is_embedded && name.is_uppercase => Evidence::Direct,
                Syntax::Text if is_whole_line && is_yaml_in_prose(source, line, offset) => {
                    Evidence::Direct
                }
                Syntax::Code if string.is_none() && !is_bare_token(line, &word) => return,
                _ => Evidence::Indirect,
            };
            source.add_named(name, &word, evidence);
        }
    }
}

fn is_yaml_in_prose(source: &SourceScan, line: &ScannedLine, offset: usize) -> bool {
    !source.path.is_empty() && line.text[..offset].ends_with(": ")
}

/// Whether an unquoted word in code cannot be an expression, as inside a multi-line string.
fn is_bare_token(line: &ScannedLine, word: &Literal) -> bool {
    let text = &line.text[word.range.clone()];
    let has_no_words = split_words(text).count() * 3 >= text.len();
    let is_mixed = value::has_digit(text) && (value::has_both_cases(text) || value::is_hex(text));
    text.len() >= 10 && is_mixed && has_no_words && !text.contains(['(', '[', '.', ',', '<'])
}

/// Adds the strings of the expression at `offset`, as in `String::from("…")` or `a ? b : "…"`.
fn add_expression_strings(
    source: &mut SourceScan,
    line: &ScannedLine,
    name: &SecretName,
    offset: usize,
) {
    let end = call::find_expression_end(line, offset, &mut 0);
    for literal in line.list_strings(offset..end) {
        let before = line.get_window_before(literal.range.start - 1).trim_end();
        let is_subscript = before.strip_suffix('[').is_some_and(|it| !it.ends_with([' ', '=']));
        if default::ends_with_fallback_operator(before) {
            source.add_named(name, &literal, Evidence::Direct);
        } else if !is_subscript {
            source.add_named(name, &literal, Evidence::Indirect);
        }
    }
}

/// Adds the string in `"…" == password` and `"…".equals(password)`.
fn find_left_operand(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) {
    let before = line.get_window_before(name.range.start);
    let operand = before.trim_end_matches([' ', '$', '(']);
    let operand = ["!==", "===", "==", "!=", ".equals", ".Equals"]
        .iter()
        .find_map(|operator| operand.strip_suffix(operator)?.trim_end().strip_suffix(QUOTES));
    let end = operand.map(|operand| name.range.start - before.len() + operand.len());
    if let Some(range) = end.and_then(|end| line.find_string_ending_at(end)) {
        source.add_named(name, &line.slice_literal(range), Evidence::Direct);
    }
}

/// Adds the lines of a block scalar or heredoc.
fn add_block(source: &mut SourceScan, header: &ScannedLine, name: &SecretName) {
    let is_indented =
        |line: &ScannedLine| measure_indent(line.text) > measure_key_indent(header.text);
    let Some(first) = source.parse_lines_after(header, 1).pop() else { return };
    // A heredoc need not be indented.
    let line_count = if is_indented(&first) { MAX_BLOCK_LINE_COUNT } else { 1 };
    for line in source.parse_lines_after(header, line_count) {
        // A PEM block is either public or found as a private key.
        if line_count > 1 && !is_indented(&line) || line.text.contains("-----BEGIN") {
            break;
        }
        let evidence = if line.index == first.index { Evidence::Direct } else { Evidence::Nearby };
        if let Some(word) = line.read_literal(measure_indent(line.text))
            && (line.index == first.index || word.range.end == line.text.len())
        {
            let literal = line.read_to_end(word.range.start);
            source.add_named(name, if word.is_quoted { &word } else { &literal }, evidence);
        }
    }
}

/// Adds a value that was wrapped to the next line, or the items of a list.
fn add_lines_below(source: &mut SourceScan, header: &ScannedLine, name: &SecretName) {
    let is_list = header.text.trim_end().ends_with('[');
    for index in (header.index + 1..).take(MAX_BLOCK_LINE_COUNT) {
        let Some(line) = source.parse_line(index) else { return };
        let (indent, offset) = (measure_indent(line.text), measure_key_indent(line.text));
        let is_item = is_list || offset > indent;
        let literal = line.read_to_end(offset);
        let text = &line.text[literal.range.clone()];
        let is_key = if literal.is_quoted {
            let after = line.text[literal.range.end..].trim_start_matches(QUOTES);
            after.trim_start().starts_with([':', '='])
        } else {
            text.ends_with(':') || text.contains(": ") || text.contains(" =")
        };
        let is_expression = !literal.is_quoted && line.syntax == Syntax::Code;
        if is_key || is_expression || offset <= measure_key_indent(header.text) {
            return;
        }
        let is_direct = !is_item && (literal.is_quoted || line.syntax != Syntax::Text);
        let evidence = if is_direct { Evidence::Direct } else { Evidence::Indirect };
        source.add_named(name, &literal, evidence);
        if !is_item {
            return;
        }
    }
}
