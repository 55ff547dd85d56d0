//! Markdown and link formats that forges share.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Anchor;

/// Everything is escaped that could end a Markdown link or a table cell.
const ESCAPED_CHARACTERS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// Forges show these rendered, without line numbers, unless they are asked for the source.
const RENDERED_EXTENSIONS: &[&str] =
    &["adoc", "csv", "ipynb", "markdown", "md", "mdx", "org", "rst", "svg", "tsv"];

/// How a forge links to the lines of a file.
pub(crate) struct FileLinkFormat {
    /// The path segment between the repository and the commit, such as `blob`.
    pub route: &'static str,
    /// The query that asks for a rendered file's source.
    pub source_query: &'static str,
    /// The separator between the start and end line numbers.
    pub range_separator: &'static str,
}

impl FileLinkFormat {
    pub fn build_url(&self, site: &str, repository: &str, commit: &str, anchor: &Anchor) -> String {
        let page = format!("{repository}/{}/{commit}/{}", self.route, anchor.path);
        let extension = anchor.path.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
        let source =
            if RENDERED_EXTENSIONS.contains(&extension.as_str()) { self.source_query } else { "" };
        let lines = match (anchor.start_line, anchor.end_line) {
            (0, _) => String::new(),
            (start, end) if start >= end => format!("#L{start}"),
            (start, end) => format!("#L{start}{}{end}", self.range_separator),
        };
        format!("{site}/{}{source}{lines}", utf8_percent_encode(&page, ESCAPED_CHARACTERS))
    }
}

/// Renders a fenced block whose fence is longer than any run of backticks in `code`.
pub(crate) fn render_code_block(tag: &str, code: &str) -> String {
    let backticks = code.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(backticks.max(2) + 1);
    let end = if code.is_empty() || code.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{tag}\n{code}{end}{fence}")
}
