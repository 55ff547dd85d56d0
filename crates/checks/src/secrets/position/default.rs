//! The fallback for a secret name: `${PASSWORD:-…}`, `getenv("PASSWORD") or "…"`, `token ?? "…"`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::secrets::line::{Literal, ScannedLine, compile_pattern};
use crate::secrets::name::SecretName;
use crate::secrets::source::{Evidence, SourceScan};

const FALLBACK_OPERATOR: &str = r"(?x: \|\| | \?\? | \?: | \bor\b | \belse\b
    | (?i:unwrap_or(?:_else)?|or_?else|get_?or_?else|if_?empty|default)\s*[(=:]?\s*(?:\|_?\|)? )";

static OPERATOR_AFTER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(&format!(r#"^(?:["'\])]{{0,3}}\s*[.|]?\s*{FALLBACK_OPERATOR}|["']\) \{{)\s*"#))
});
static OPERATOR_AT_END: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&format!("{FALLBACK_OPERATOR}$")));
/// A shell or Spring placeholder, up to its default.
static EXPANSION: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"^["']?\$\{(?:env:)?[\w.-]+(?::[-=]?|=)"#));

/// Returns whether `name` is inside a `${…}` placeholder, where `:` is not an assignment.
pub(super) fn find_secrets(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) -> bool {
    if line.text[..name.range.start].ends_with("${") {
        if let Some(literal) = read_expansion_default(line, name.range.start - 2) {
            source.add_named(name, &literal, Evidence::Direct);
        }
        return true;
    }
    let offset = line.skip_pattern(&OPERATOR_AFTER_NAME, name.range.end);
    if let Some(literal) = offset.and_then(|offset| line.read_quoted(offset)) {
        source.add_named(name, &literal, Evidence::Direct);
    }
    false
}

/// The default in the `${NAME:-default}` or `${name:default}` at `offset`.
pub(super) fn read_expansion_default(line: &ScannedLine, offset: usize) -> Option<Literal> {
    let start = line.skip_pattern(&EXPANSION, offset)?;
    let (default, _) = line.get_window_after(start).split_once('}')?;
    // `${NAME:?message}` and `${NAME:+text}` have no default, and `${env:NAME}` is a reference.
    let is_default =
        !default.starts_with(['?', '+', '$']) && !line.text[..start].ends_with("{env:");
    let literal =
        line.read_quoted(start).unwrap_or(line.slice_literal(start..start + default.len()));
    is_default.then_some(literal)
}

pub(super) fn ends_with_fallback_operator(text: &str) -> bool {
    OPERATOR_AT_END.is_match(text.as_bytes())
}
