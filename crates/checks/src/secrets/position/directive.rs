//! A value after a secret name with no operator: `ENV PASSWORD …`, `--password …`, `PASSWORD '…'`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::path_classification::{Syntax, is_listed};
use crate::secrets::line::{ScannedLine, compile_pattern, measure_key_indent};
use crate::secrets::name::{SecretName, SecretNameKind};
use crate::secrets::source::{Evidence, SourceScan};

pub(super) const KEYWORDS: &str = "identified";

/// Words that introduce a `NAME value` pair.
const DECLARATION_WORDS: &str = "env arg set setx setenv export define fastcgi_param";

/// Spaces, and a word between a name and its value, as in `password is` or `secret 0`.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r#"^["']?[ \t]+(?:(?i:is|was|to|now|[07]|-string)[ \t]+){0,2}"#)
});
static IDENTIFIED_BY: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i)^\s+(?:with\s+\S+\s+)?by\s+"));

pub(super) fn find_secrets(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) {
    let name_text = &line.text[name.range.clone()];
    let is_option = name_text.starts_with('-');
    let is_last = line.get_window_after(name.range.end).trim_matches([' ', '"', '\'']).is_empty();
    // An option and its value as two items of a YAML list.
    if is_option && is_last {
        if let Some(next) = source.parse_lines_after(line, 1).pop()
            && next.text.trim_start().starts_with("- ")
        {
            let literal = next.read_to_end(measure_key_indent(next.text));
            source.add_named(name, &literal, Evidence::Direct);
        }
        return;
    }
    let Some(offset) = line.skip_pattern(&SEPARATOR, name.range.end) else { return };
    let Some(literal) = line.read_literal(offset) else { return };
    if !literal.is_quoted && line.text[offset..].starts_with(['-', '=', ':', '(', '{', '|']) {
        return;
    }
    let is_in_string = line.find_enclosing_string(offset).is_some();

    let previous_word = line.get_window_before(name.range.start).split_whitespace().next_back();
    let is_statement = previous_word
        .is_none_or(|word| is_listed(word.trim_start_matches('#'), DECLARATION_WORDS))
        && line.get_window_after(literal.range.end).trim_matches([' ', ';']).is_empty();
    let is_direct = match line.syntax {
        Syntax::Text if literal.is_quoted => name.is_uppercase || is_option || is_statement,
        _ if literal.is_quoted => name.is_uppercase || is_option || !is_in_string,
        Syntax::Code if !is_in_string => return,
        Syntax::Config | Syntax::Env => is_option || is_statement,
        Syntax::Code | Syntax::Text => false,
    };
    source.add_named(name, &literal, if is_direct { Evidence::Direct } else { Evidence::Indirect });
}

/// Adds the password in SQL's `IDENTIFIED [WITH plugin] BY …`.
pub(super) fn find_sql_password(
    source: &mut SourceScan,
    line: &ScannedLine,
    identifier: Range<usize>,
) {
    if is_listed(&line.text[identifier.clone()], KEYWORDS)
        && let Some(offset) = line.skip_pattern(&IDENTIFIED_BY, identifier.end)
        && let Some(literal) = line.read_literal(offset)
    {
        let is_sql = line.text[identifier].starts_with("ID") || source.path.ends_with(".sql");
        let evidence = if is_sql { Evidence::Direct } else { Evidence::Nearby };
        source.add_candidate(&literal, SecretNameKind::Password, evidence);
    }
}
