//! The `data` and `stringData` of a Kubernetes Secret, in YAML or JSON.

use super::file::find_entry;
use crate::path_classification::{has_extension, is_listed, split_words};
use crate::secrets::line::{measure_indent, measure_key_indent};
use crate::secrets::name::SecretNameKind;
use crate::secrets::rating::decode_base64_text;
use crate::secrets::source::{Evidence, SourceScan};

/// Words of keys whose values are masked with the rest of a Secret, but not reported.
const UNREPORTED_KEY_WORDS: &str =
    "user username host hostname port name database id crt cert ca pub public url email region";

pub(super) fn find_secrets(source: &mut SourceScan, is_whole_file: bool) {
    let lines = source.lines;
    let mut object_end = 0;
    for (index, text) in lines.iter().enumerate() {
        let is_marker = matches!(parse_entry(text), Some(("kind", "Secret") | ("stringData", _)));
        if index < object_end || !is_marker {
            continue;
        }
        let indent = measure_key_indent(text);
        let is_inside = |text: &&&str| {
            !text.starts_with("---") && (measure_indent(text) >= indent || is_ignorable(text))
        };
        let above = lines[object_end..=index].iter().rev().take_while(is_inside).count();
        // The line that ends the walk upwards may be the first of a list item.
        let start = (index + 1 - above).saturating_sub(1);
        object_end = index + 1 + lines[index + 1..].iter().take_while(is_inside).count();
        let mut is_data = false;
        for (index, text) in lines.iter().enumerate().take(object_end).skip(start) {
            if is_ignorable(text) {
                continue;
            }
            if measure_key_indent(text) <= indent {
                is_data = matches!(parse_entry(text), Some(("data" | "stringData", _)));
            } else if is_data {
                add_entry(source, index, Evidence::Exact);
            }
        }
    }
    // A hunk may lack the `kind` line, so its base64 text is treated as a Secret's.
    if !is_whole_file && has_extension(source.path, &["yml", "yaml"]) {
        for (index, text) in lines.iter().enumerate() {
            if parse_entry(text).is_some_and(|(_, value)| decode_base64_text(value).is_some()) {
                add_entry(source, index, Evidence::Exact);
            }
        }
    }
}

/// A blank line, a comment or a template's control line.
fn is_ignorable(text: &str) -> bool {
    let text = text.trim_ascii_start();
    text.is_empty() || text.starts_with('#') || text.starts_with("{{")
}

fn parse_entry(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text[measure_key_indent(text)..].split_once(':')?;
    let value = value.split('#').next().unwrap_or(value);
    Some((key.trim_matches('"'), value.trim_matches([' ', '"', '\'', ','])))
}

fn add_entry(source: &mut SourceScan, index: usize, evidence: Evidence) {
    let Some(line) = source.parse_line(index) else { return };
    let (key, literal) = find_entry(&line);
    let is_unreported =
        key.is_empty() || split_words(key).any(|it| is_listed(it, UNREPORTED_KEY_WORDS));
    let kind = if is_unreported { SecretNameKind::Key } else { SecretNameKind::Secret };
    if !line.text[literal.range.clone()].starts_with("-----") {
        source.add_candidate(&literal, kind, evidence);
    }
}
