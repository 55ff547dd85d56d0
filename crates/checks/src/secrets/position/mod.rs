//! Recognizes secrets by their position in the syntax, with one recognizer per module.
//!
//! One automaton finds the keywords of all recognizers, so a line is lexed only if it has one, or
//! a word that mixes cases and digits. A
//! recognizer reads a bounded window around its keyword, so the scan is linear.

mod assignment;
mod call;
mod column;
mod command;
mod default;
mod directive;
mod file;
mod manifest;
mod markup;
mod pair;
mod proximity;
mod shape;
mod url;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::SecretMatch;
use super::line::{ScannedLine, get_last_identifier, is_identifier_char};
use super::name::{self, SecretName, SecretNameKind};
use super::source::{Evidence, SourceScan};

static PREFILTER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let lists = [name::KEYWORDS, call::KEYWORDS, directive::KEYWORDS, proximity::KEYWORDS];
    let keywords = lists.into_iter().chain(command::list_programs());
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(keywords.flat_map(str::split_whitespace))
        .expect("built-in keywords are tested")
});

/// `is_whole_file` is false for a hunk, which may lack the lines that identify its values.
pub(super) fn find_secrets(
    path: &str,
    lines: &[&str],
    is_whole_file: bool,
) -> Vec<SecretMatch<'static>> {
    let source = &mut SourceScan::new(path, lines);
    file::find_secrets(source);
    manifest::find_secrets(source, is_whole_file);
    let (mut proximity_end, mut table_end) = (0, 0);
    for (index, text) in lines.iter().enumerate() {
        url::find_secrets(source, index);
        if is_base64_line(text) {
            continue;
        }
        shape::find_secrets(source, index);
        let identifiers = find_identifiers(text);
        if identifiers.is_empty() {
            continue;
        }
        let line = &ScannedLine::parse(index, text, source.syntax);
        let mut proximity_line_count = 0;
        for identifier in identifiers {
            command::find_secrets(source, line, identifier.clone());
            directive::find_sql_password(source, line, identifier.clone());
            proximity::find_access_key_secret(source, line, identifier.clone());
            assignment::find_login_token(source, line, identifier.clone());
            call::find_char_array_argument(source, line, identifier.clone());
            if call::find_secrets(source, line, identifier.clone()) {
                proximity_line_count = proximity_line_count.max(1);
            }
            let Some(name) = &SecretName::parse(text, identifier) else { continue };
            if !default::find_secrets(source, line, name) {
                assignment::find_secrets(source, line, name);
            }
            call::find_argument_after_name(source, line, name);
            call::find_argument_before_name(source, line, name);
            call::find_field_input(source, line, name);
            directive::find_secrets(source, line, name);
            markup::find_secrets(source, line, name);
            pair::find_secrets(source, line, name);
            if index >= table_end && name.evidence == Evidence::Direct {
                table_end = column::find_secrets(source, line, name).max(table_end);
            }
            if name.kind != SecretNameKind::Key {
                proximity_line_count = proximity::LINE_COUNT;
            }
        }
        let end = lines.len().min(index + proximity_line_count);
        proximity::find_secrets(source, proximity_end.max(index)..end);
        proximity_end = proximity_end.max(end);
    }
    std::mem::take(&mut source.found)
}

/// Whether `text` is a line of encoded data, in which a keyword occurs by chance.
fn is_base64_line(text: &str) -> bool {
    let text = text.trim_ascii();
    text.len() >= 60
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// The identifiers in `text` that contain a keyword.
fn find_identifiers(text: &str) -> Vec<Range<usize>> {
    let mut identifiers: Vec<Range<usize>> = Vec::new();
    for keyword in PREFILTER.find_iter(text) {
        let (start, end) = (keyword.start(), keyword.end());
        if !text[start..end].is_ascii() {
            identifiers.push(start..end);
        } else if identifiers.last().is_none_or(|last| last.end <= start) {
            let tail = text[end..].split(|c| !is_identifier_char(c)).next().unwrap_or_default();
            identifiers.push(start - get_last_identifier(&text[..start]).len()..end + tail.len());
        }
    }
    identifiers
}
