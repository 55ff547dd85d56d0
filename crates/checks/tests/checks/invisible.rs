use firstpass_types::Severity::{Blocker, Suggestion, Warning};

use crate::support::*;

#[test]
fn hidden_characters_are_named_with_their_column() {
    let [hit] = &run_checks(&build_added_file("a.c", "ok\né = 1; /* \u{202e} } */"), None)[..]
    else {
        panic!()
    };
    assert_eq!((hit.start_line, hit.severity), (2, Blocker));
    assert!(hit.explanation.starts_with("Column 11 holds U+202E."), "{hit:?}");
}

#[test]
fn severity_depends_on_character_kind_and_path() {
    for (path, text, severity) in [
        ("a.js", "if (role == \"user\u{2066} // ש \" \u{2069}) {", Blocker),
        ("a.js", "run(`\u{fe01}\u{e0151}\u{e0163}`)", Blocker),
        ("a.js", "// \u{1f3f4}\u{e0067}\u{e007f}\u{e0041}", Blocker),
        ("AGENTS.md", "Be kind.\u{e0041}\u{e0042}", Warning),
        ("a.js", "is\u{200b}Admin()", Warning),
        ("a.js", "a\u{200d}\u{200d}b", Warning),
        ("a.js", "const { a, \u{3164} } = query", Warning),
        ("a.js", "a\n\u{feff}b", Warning),
        ("CHANGELOG.md", "by @\u{200b}ann", Suggestion),
    ] {
        assert_eq!(collect_severities(path, text), [severity], "{text:?}");
    }
}

#[test]
fn legitimate_unicode_is_not_reported() {
    for text in [
        "\u{feff}first line",
        "if c == '\u{200b}' {",
        "👩\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 1\u{fe0f}\u{20e3}",
        "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        "می\u{200c}خواهم",
        "क्\u{200d}ष",
        "ภาษา\u{200b}ไทย",
        "\"שלום\u{200f} \u{2068}{name}\u{2069}\"",
    ] {
        assert_eq!(collect_severities("a.js", text), [], "{text:?}");
    }
}
