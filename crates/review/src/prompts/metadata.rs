//! Renders what a model must know besides line text: file metadata and the current month.

use std::fmt::Write as _;

use firstpass_change::FileDiff;

use crate::formatting::sections;
use crate::input::{ReviewInput, ReviewScope};
use crate::plan::metadata::{list_facts, render_facts};

const MAX_SUMMARY_BYTES: usize = 4_000;

pub fn render_heading(file: &FileDiff) -> String {
    sections::render_file_heading(file) + &render_facts(file)
}

/// Rendered once, since it takes several passes over the diff and is in every request.
pub fn get_summary(input: &ReviewInput) -> &str {
    input.metadata_summary.get_or_init(|| render_summary(input))
}

/// The metadata and renames of the whole change, since a file in another unit or in none can
/// break the reviewed ones. Files that no model reads come first: they appear nowhere else.
fn render_summary(input: &ReviewInput) -> String {
    if input.scope == ReviewScope::WholeFiles {
        return String::new();
    }
    let files = input.change.files.iter().enumerate();
    let mut entries = Vec::from_iter(
        (files.filter(|(index, _)| input.kinds[*index].is_some()))
            .map(|(index, file)| (index, file, list_facts(file)))
            .filter(|(_, file, facts)| file.old_path.is_some() || !facts.is_empty()),
    );
    if entries.is_empty() {
        return String::new();
    }
    entries.sort_by_cached_key(|(index, ..)| input.is_sent_to_model(*index));
    let mut text = String::from("Metadata changes:\n");
    for (listed_count, (_, file, facts)) in entries.iter().enumerate() {
        if text.len() > sections::get_byte_limit(input, MAX_SUMMARY_BYTES) {
            let _ = writeln!(text, "and {} more", entries.len() - listed_count);
            break;
        }
        let heading = sections::render_file_heading(file);
        let separator = if facts.is_empty() { "" } else { ": " };
        let label = heading.trim().trim_start_matches("## ");
        let _ = writeln!(text, "* {label}{separator}{}", facts.join("; "));
    }
    text
}

/// The day is omitted so that cached replies stay valid for the whole month.
pub fn render_current_month() -> String {
    format!("The current month is {}.", jiff::Timestamp::now().strftime("%B %Y"))
}
