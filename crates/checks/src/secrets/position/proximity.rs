//! Generated-looking values close to a secret name or an access key ID, in any syntax.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::path_classification::{Syntax, is_listed, split_words};
use crate::secrets::line::{Literal, ScannedLine, compile_pattern, get_last_identifier};
use crate::secrets::name::SecretNameKind;
use crate::secrets::source::{Evidence, SourceScan};
use crate::secrets::value;

/// The prefixes of the access key IDs of AWS, Alibaba Cloud and Tencent Cloud.
pub(super) const KEYWORDS: &str = "AKIA ASIA LTAI AKID";
/// How many lines are near a secret name, including its own.
pub(super) const LINE_COUNT: usize = 3;

/// Keys whose generated values are not secret.
const PUBLIC_KEY_WORDS: &str = "id ids uid uuid guid sid hash sha digest checksum integrity commit \
    rev ref etag fingerprint thumbprint version image uses class d user username";

static BASE64_RUN: LazyLock<Regex> = LazyLock::new(|| compile_pattern("[A-Za-z0-9+/]{30,}"));

pub(super) fn find_secrets(source: &mut SourceScan, indexes: Range<usize>) {
    for index in indexes {
        let Some(line) = source.parse_line(index) else { return };
        let mut literals: Vec<_> = line.list_strings(0..line.text.len()).collect();
        if line.syntax != Syntax::Code {
            let starts = line.text.match_indices([' ', '\t']).map(|(offset, _)| offset + 1);
            let bare = std::iter::once(0).chain(starts).filter_map(|start| line.read_word(start));
            // The other recognizers decide about `key=value`.
            literals.extend(bare.filter(|word| {
                !line.text[word.range.clone()].trim_end_matches('=').contains(['=', '(', '[', '<'])
            }));
        }
        for literal in literals.into_iter().filter(|literal| literal.range.len() >= 8) {
            add_unless_public(source, &line, literal.range);
        }
    }
}

/// Adds the value at `range` if it looks generated, unless its key marks it as an ID or a hash.
pub(super) fn add_unless_public(source: &mut SourceScan, line: &ScannedLine, range: Range<usize>) {
    let before = line.get_window_before(range.start);
    let key = get_last_identifier(before.trim_end_matches([' ', '"', '\'', ':', '=', '>', '(']));
    let is_public = split_words(key).last().is_some_and(|word| is_listed(word, PUBLIC_KEY_WORDS))
        || split_words(key).any(|word| is_listed(word, "public pub"));
    let is_key = line.get_window_after(range.end).starts_with("\":");
    if !is_public && !is_key {
        source.add_candidate(&line.slice_literal(range), SecretNameKind::Secret, Evidence::Nearby);
    }
}

/// Adds the secret half of a key pair, if `identifier` is an access key ID.
pub(super) fn find_access_key_secret(
    source: &mut SourceScan,
    line: &ScannedLine,
    identifier: Range<usize>,
) {
    let id = &line.text[identifier.clone()];
    let secret_length = match (id.get(..4), id.len()) {
        (Some("AKIA" | "ASIA"), 20) => 40,
        (Some("LTAI"), 20..=24) => 30,
        (Some("AKID"), 36) => 32,
        _ => return,
    };
    let before = line.get_window_before(identifier.start);
    let mut windows = vec![
        (line.index, identifier.start - before.len(), before),
        (line.index, identifier.end, line.get_window_after(identifier.end)),
    ];
    let indexes = line.index.saturating_sub(LINE_COUNT)..=line.index + LINE_COUNT;
    for index in indexes.filter(|index| *index != line.index) {
        let text = source.lines.get(index).copied().unwrap_or_default();
        windows.push((index, 0, &text[..text.floor_char_boundary(256)]));
    }
    for (index, start, window) in windows {
        for run in BASE64_RUN.find_iter(window.as_bytes()) {
            if run.len() == secret_length && value::has_both_cases(&window[run.range()]) {
                let range = start + run.start()..start + run.end();
                let literal = Literal { line: index, range, is_quoted: false };
                source.add_candidate(&literal, SecretNameKind::Secret, Evidence::Indirect);
            }
        }
    }
}
