//! Fuzzes command parsing and Markdown escaping.

use firstpass_pull_request::{Command, marker};
use firstpass_report::escape;

const NAME: &str = "firstpass";

pub fn run_target(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let command = Command::parse(&text, NAME);
    assert_eq!(Command::parse(&text.replace('\n', "\r\n"), NAME), command);
    let quoted: String = text.lines().map(|line| format!("> {line}\n")).collect();
    assert_eq!(Command::parse(&quoted, NAME), None);
    assert_eq!(Command::parse(&escape::format_code_block("", &text), NAME), None);

    for line in [escape::escape_inline(&text), escape::format_code_span(&text)] {
        assert_no_marker_or_command(&line);
        assert_no_markup(&line);
    }
    for cell in [escape::escape_cell(&text), escape::format_code_cell(&text)] {
        assert_no_markup(&cell);
        assert!(!cell.replace("\\|", "").contains('|') && !cell.contains("\\\\|"), "{cell}");
    }
    assert_no_marker_or_command(&escape::escape_paragraphs(&text));
    let json = escape::escape_json(&serde_json::Value::from(text.as_ref()).to_string());
    assert_eq!(serde_json::from_str::<String>(&json).ok().as_deref(), Some(text.as_ref()));
    command.is_some()
}

/// Asserts that `markdown` contains no marker, firstpass command or GitLab quick action.
fn assert_no_marker_or_command(markdown: &str) {
    assert!(!marker::has_any(markdown), "{markdown}");
    assert!(matches!(Command::parse(markdown, NAME), None | Some(Command::Mention)), "{markdown}");
    assert!(!markdown.lines().any(|line| line.starts_with('/')), "{markdown}");
    assert!(!markdown.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
}

/// Outside its code spans, a line has no tag, mention, address or link.
fn assert_no_markup(line: &str) {
    assert!(!line.contains('\n'));
    let mut open_ticks = None;
    for run in line.as_bytes().chunk_by(|one, next| (*one == b'`') == (*next == b'`')) {
        match (run[0] == b'`', open_ticks) {
            (true, None) => open_ticks = Some(run.len()),
            (true, Some(ticks)) if ticks == run.len() => open_ticks = None,
            (_, Some(_)) => {}
            (false, None) => {
                let text = String::from_utf8_lossy(run).replace("\\\\", " ").replace("\\[", " ");
                let has_markup = text.contains(['<', '@', '[']) || text.contains("://");
                assert!(!has_markup && !text.ends_with('\\'), "{line}");
            }
        }
    }
    assert_eq!(open_ticks, None, "{line}");
}
