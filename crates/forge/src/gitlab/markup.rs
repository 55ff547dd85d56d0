//! GitLab's own Markdown and links.

use firstpass_types::Side;

use crate::Anchor;
use crate::markup::{FileLinkFormat, render_code_block};

pub(super) const FILE_LINKS: FileLinkFormat =
    FileLinkFormat { route: "-/blob", source_query: "?plain=1", range_separator: "-" };
const MAX_LINES_ABOVE: u32 = 100;

/// A comment is anchored to its last line, so the tag gives the number of lines above to replace.
pub(super) fn render_suggestion(anchor: &Anchor, replacement: &str) -> Option<String> {
    let above = anchor.end_line.saturating_sub(anchor.start_line);
    let tag = if above == 0 { "suggestion".to_owned() } else { format!("suggestion:-{above}+0") };
    let block = render_code_block(&tag, replacement);
    // Escaping quick actions would alter the suggested code.
    let fits = anchor.side == Side::New
        && above <= MAX_LINES_ABOVE
        && escape_quick_actions(&block) == block;
    fits.then_some(block)
}

/// Escapes quick actions such as `/merge`, which GitLab runs with the author's permissions in new
/// and edited notes. Code blocks are escaped too, since versions parse them differently.
pub(super) fn escape_quick_actions(body: &str) -> String {
    let is_command = |line: &str| {
        line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    // GitLab strips `\r` first, which can move a slash to the start of a line.
    let body = body.replace('\r', "");
    let lines = body.trim_start().split('\n');
    let lines = lines.map(|line| if is_command(line) { format!("\\{line}") } else { line.into() });
    lines.collect::<Vec<String>>().join("\n")
}
