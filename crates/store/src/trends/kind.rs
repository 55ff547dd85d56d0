//! Classifies a finding by defect kind. A model reports only a category, so keywords in the title
//! decide.

use std::sync::LazyLock;

const OTHER: &str = "Other";
/// The name goes into an index.
const MAX_KIND_CHARS: usize = 100;

struct Kind {
    name: &'static str,
    checks: Vec<&'static str>,
    /// In the format of [`normalize_title`].
    phrases: Vec<String>,
}

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let sections = include_str!("kinds.txt").split("\n[").skip(1);
    sections.filter_map(|section| section.split_once(']')).map(parse_kind).collect()
});

fn parse_kind((name, entries): (&'static str, &'static str)) -> Kind {
    let entries = entries.split([',', '\n']).map(str::trim).filter(|entry| !entry.is_empty());
    let (checks, phrases): (Vec<_>, Vec<_>) = entries.partition(|it| it.starts_with("check:"));
    let phrase = |entry: &str| match entry.strip_suffix('*') {
        // Chinese has no spaces, and Korean joins its particles to the word.
        _ if !entry.is_ascii() => entry.to_owned(),
        Some(stem) => format!(" {stem}"),
        None => format!(" {entry} "),
    };
    Kind { name, checks, phrases: phrases.into_iter().map(phrase).collect() }
}

/// `source` is the report's. A check, rule or tool that belongs to no kind is a kind of its own.
pub(crate) fn classify_finding(source: &str, title: &str) -> String {
    if !matches!(source, "" | "model") {
        let known = KINDS.iter().find(|kind| kind.checks.contains(&source));
        return known.map_or(source, |kind| kind.name).chars().take(MAX_KIND_CHARS).collect();
    }
    let title = normalize_title(title);
    let is_match = |kind: &&Kind| kind.phrases.iter().any(|phrase| title.contains(phrase));
    KINDS.iter().find(is_match).map_or(OTHER, |kind| kind.name).to_owned()
}

/// Lower-case words with one space around each. An identifier such as `lock_file` stays one word.
fn normalize_title(title: &str) -> String {
    let title = title.to_lowercase();
    let words = title.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    format!(" {} ", words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_source_decides_and_then_the_first_phrase() {
        for (source, title, kind) in [
            ("model", "An empty cart divides by zero", "Division by zero"),
            ("model", "`user` may be `None` here", "Null or missing value"),
            ("model", "Off-by-one in the page count", "Off by one or out of range"),
            ("model", "N+1 queries when listing orders", "Query in a loop"),
            ("model", "Any user can read an invoice", "Access control"),
            ("model", "用户名存在SQL注入", "Injection"),
            ("model", "파일 핸들 누수가 발생합니다", "Resource leak"),
            ("model", "`lock_file` names the wrong block in the trace", "Other"),
            ("model", "", "Other"),
            ("check:sql-from-string", "A null here", "Injection"),
            ("rule:no-print", "A null here", "rule:no-print"),
        ] {
            assert_eq!(classify_finding(source, title), kind, "{title}");
        }
    }

    #[test]
    fn every_phrase_can_match() {
        for phrase in KINDS.iter().flat_map(|kind| &kind.phrases) {
            assert!(normalize_title(phrase).contains(phrase), "{phrase:?}");
        }
    }
}
