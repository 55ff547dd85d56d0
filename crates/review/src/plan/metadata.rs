//! The file metadata that a prompt lists, and that counts towards the size of a unit.

use firstpass_change::{Content, FileDiff};

const PREVIEW_LINE_COUNT: u32 = 3;

/// How many of its first lines are listed for a file that has no hunks. They show whether a file
/// whose mode changed is a script.
pub fn count_preview_lines(file: &FileDiff) -> u32 {
    if file.hunks.is_empty() && file.has_mode_change() { PREVIEW_LINE_COUNT } else { 0 }
}

/// One `Metadata:` line, or nothing for an ordinary edit.
pub fn render_facts(file: &FileDiff) -> String {
    let facts = list_facts(file);
    if facts.is_empty() { String::new() } else { format!("Metadata: {}.\n", facts.join("; ")) }
}

pub fn list_facts(file: &FileDiff) -> Vec<String> {
    let content = match file.content {
        Content::Binary => Some("binary file"),
        Content::Symlink => Some("symbolic link, whose line is its target"),
        Content::Submodule => Some("submodule, whose line is its commit"),
        Content::Encrypted | Content::Filtered => {
            Some("stored through a git filter, content not shown")
        }
        Content::Text => file.hunks.is_empty().then_some("no changed lines"),
    };
    content.map(str::to_owned).into_iter().chain(file.describe_metadata()).collect()
}
