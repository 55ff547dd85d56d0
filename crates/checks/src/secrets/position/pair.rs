//! A value whose secret name is in a neighboring key: `name: PASSWORD` beside `value: …`, a plist's
//! `<key>` and `<string>`, or the `default` in a block such as Terraform's `variable "password"`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::assignment;
use crate::secrets::line::{ScannedLine, compile_pattern, measure_indent, measure_key_indent};
use crate::secrets::name::{SecretName, SecretNameKind};
use crate::secrets::source::{Evidence, SourceScan};

const MAX_BLOCK_LINE_COUNT: usize = 12;

/// A key whose value is a name, at the end of the text before that name.
static NAME_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?i)(?:name|key|variable|\bid)\\?["']?(?:\s*(?:=>?|[:>])\s*|\s+)\\?["']?[\w/:]*$"#,
    )
});
static VALUE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?ix) (?:^|[^\w.]) (?:parameter|default_?|string_?|secret_|param-)? (?:value|default)
        \\?["']? \s* (?:=>?|[:>]) \s* | <string> | --value\s+ | --secret-string\s+"#,
    )
});
/// A `value` attribute with a namespace, as in `android:value="…"`.
static XML_NAMESPACE: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^\w+:value="));
/// What follows the name in a block's first line.
static BLOCK_OPENING: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"^["']?\s*(?::|[:=]?\s*\{|>)\s*$"#));

pub(super) fn find_secrets(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) {
    // The `key` of `key: value` is not a name for its neighbor.
    if name.kind == SecretNameKind::Key && name.range.len() <= "keys".len() {
        return;
    }
    let is_pair = NAME_KEY.is_match(line.get_window_before(name.range.start).as_bytes());
    let rest = line.get_window_after(name.range.end);
    let in_same_item = rest.split(['}', ';']).next().unwrap_or(rest);
    if let Some(key) = VALUE_KEY.find(in_same_item.as_bytes()) {
        let is_default = key.as_bytes().windows(6).any(|part| part == b"efault");
        if is_pair || is_default {
            add_value(source, line, name, name.range.end + key.end());
        }
        return;
    }
    let is_block = BLOCK_OPENING.is_match(rest.as_bytes());
    // The first argument of a wrapped call, such as `add_argument`.
    let is_pair =
        is_pair || matches!(rest, "\"," | "',") && line.text[name.range.clone()].starts_with("--");
    if !is_pair && !is_block || in_same_item.len() < rest.len() || rest.contains("/>") {
        return;
    }
    let indent = measure_key_indent(line.text);
    let min_indent = if is_block { indent + 1 } else { indent };
    let mut neighbors =
        source.parse_lines_after(line, if is_pair { 3 } else { MAX_BLOCK_LINE_COUNT });
    let is_in_item =
        |next: &ScannedLine| next.text.is_empty() || measure_indent(next.text) >= min_indent;
    neighbors.truncate(neighbors.iter().take_while(|next| is_in_item(next)).count());
    let child_indent = neighbors.first().map(|next| measure_indent(next.text));
    neighbors.retain(|next| Some(measure_indent(next.text)) == child_indent);
    // In XML the next `<key>` or `<name>` starts another pair.
    if rest.contains("</") {
        neighbors.truncate(1);
    } else if is_pair && measure_indent(line.text) == indent && line.text.len() < 256 {
        let previous = line.index.checked_sub(1).and_then(|index| source.parse_line(index));
        neighbors.extend(previous.filter(|it| measure_key_indent(it.text) == indent));
    }
    for neighbor in neighbors {
        let start = measure_indent(neighbor.text);
        let start =
            neighbor.skip_pattern(&XML_NAMESPACE, start).map_or(start, |end| end - "value=".len());
        let key = VALUE_KEY.find(neighbor.get_window_after(start).as_bytes());
        if let Some(key) = key.filter(|key| key.start() <= 2) {
            return add_value(source, &neighbor, name, start + key.end());
        }
    }
}

fn add_value(source: &mut SourceScan, line: &ScannedLine, name: &SecretName, offset: usize) {
    let before = &line.text[..offset];
    if before.ends_with('>') && !before.ends_with("=>") {
        let length = line.get_element_window(offset).find('<').unwrap_or(0);
        source.add_named(name, &line.slice_literal(offset..offset + length), Evidence::Direct);
    } else {
        let is_line_key = line.get_window_before(offset).trim_start_matches([' ', '-']).len() <= 16;
        assignment::add_value(source, line, name, offset, is_line_key);
    }
}
