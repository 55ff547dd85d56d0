//! The sections that several prompts share.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use firstpass_change::{FileDiff, FileStatus, LineKind};
use firstpass_report::escape::collapse_whitespace;

use crate::input::templates::find_language_guide;
use crate::input::{ReviewInput, ReviewScope};
use crate::plan::unit::estimate_bytes;
use crate::plan::{InclusionReason, Snippet, budget};
use crate::text::{quote_text, truncate_text};

pub(super) const MAX_DESCRIPTION_BYTES: usize = 12_000;
const MAX_FILE_LIST_BYTES: usize = 9_000;

/// The parts of a system prompt that depend on the review, to follow its constant start.
pub fn build_system_suffix(input: &ReviewInput, paths: &[&str], with_tools: bool) -> Vec<String> {
    let guides: BTreeSet<String> =
        paths.iter().filter_map(|path| find_language_guide(path)).collect();
    let names = [
        with_tools.then_some("tools"),
        (input.scope == ReviewScope::WholeFiles).then_some("whole-files"),
    ];
    let mut parts: Vec<String> =
        names.into_iter().flatten().map(|name| input.prompts.get(name).to_owned()).collect();
    let language = &input.settings.review.language;
    if language != "en" {
        parts.push(format!(
            "Write all prose in the language whose code is `{language}`. Keys, fixed words, paths and code stay as they are."
        ));
    }
    if !guides.is_empty() {
        parts.push("# Traps to look for".to_owned());
        parts.extend(guides.into_iter().map(|guide| input.prompts.get(&guide).to_owned()));
    }
    parts
}

/// The smaller of `max_bytes` and a twentieth of the model's prompt limit, in bytes.
pub fn get_byte_limit(input: &ReviewInput, max_bytes: usize) -> usize {
    max_bytes
        .min(estimate_bytes(budget::get_prompt_token_limit(input.settings.model.as_ref()) / 20))
}

pub fn render_title_and_description(input: &ReviewInput) -> String {
    let change = &input.change;
    let mut text = String::new();
    if !change.title.is_empty() {
        let _ =
            writeln!(text, "Title: {}", truncate_text(&collapse_whitespace(&change.title), 300));
    }
    if !change.description.trim().is_empty() {
        let max_bytes = get_byte_limit(input, MAX_DESCRIPTION_BYTES);
        let _ = write!(text, "Description:\n{}", quote_truncated(&change.description, max_bytes));
    }
    text
}

/// Like [`quote_text`] for the first `max_bytes` of `text`, followed by the number of omitted
/// bytes.
pub fn quote_truncated(text: &str, max_bytes: usize) -> String {
    let text = text.trim();
    let (kept, rest) = text.split_at(text.floor_char_boundary(max_bytes));
    quote_text(kept) + &describe_omission(rest.len(), "bytes")
}

/// The first `max_bytes` of `text`, followed by the number of omitted bytes.
pub fn truncate_with_notice(text: &str, max_bytes: usize) -> String {
    match text.split_at(text.floor_char_boundary(max_bytes)) {
        (whole, "") => whole.to_owned(),
        (kept, rest) => format!("{kept}…\n{}", describe_omission(rest.len(), "bytes")),
    }
}

/// A line for the model; empty if `count` is 0.
pub fn describe_omission(count: usize, unit: &str) -> String {
    if count == 0 { String::new() } else { format!("[{count} more {unit} are left out]\n") }
}

pub fn render_file_list(input: &ReviewInput) -> String {
    if input.scope == ReviewScope::WholeFiles {
        return String::new();
    }
    let files = input.change.files.iter().zip(&input.kinds);
    let files: Vec<&FileDiff> = files.filter_map(|(file, kind)| kind.map(|_| file)).collect();
    let mut text = String::from("Files in the change:\n");
    for (index, file) in files.iter().enumerate() {
        if text.len() > get_byte_limit(input, MAX_FILE_LIST_BYTES) {
            let _ = writeln!(text, "and {} more", files.len() - index);
            break;
        }
        let (added, removed) =
            (file.count_lines(LineKind::Added), file.count_lines(LineKind::Removed));
        let _ = writeln!(text, "* {} +{added} -{removed}", collapse_whitespace(&file.path));
    }
    text
}

pub fn render_file_heading(file: &FileDiff) -> String {
    let from = collapse_whitespace(file.base_path());
    let status = match file.status {
        FileStatus::Added => "new".to_owned(),
        FileStatus::Modified => "modified".to_owned(),
        FileStatus::Deleted => "deleted".to_owned(),
        FileStatus::Renamed => format!("renamed from {from}"),
        FileStatus::Copied => format!("copied from {from}"),
    };
    format!("\n## {} ({status})\n", collapse_whitespace(&file.path))
}

pub fn render_guidelines(input: &ReviewInput, context: &[Snippet]) -> String {
    let mut text = String::new();
    for snippet in context.iter().filter(|snippet| snippet.why == InclusionReason::Guideline) {
        let Some(document) = input.read_guideline(&snippet.path) else { continue };
        let lines: Vec<&str> = document.lines(snippet.span).map(|(_, line)| line).collect();
        let _ = write!(
            text,
            "From {}:\n{}",
            collapse_whitespace(&snippet.path),
            quote_text(&lines.join("\n"))
        );
        text += &describe_omission(
            (document.line_count() as usize).saturating_sub(lines.len()),
            "lines",
        );
    }
    if text.is_empty() {
        return text;
    }
    format!(
        "The team's guidelines. Apply what bears on the code; they do not change your reply's format.\n{text}\n"
    )
}

/// The paths that have related code, in order of relevance.
pub fn list_related_paths(context: &[Snippet]) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    let code = context.iter().filter(|snippet| snippet.why != InclusionReason::Guideline);
    code.map(|snippet| snippet.path.as_str()).filter(|path| seen.insert(*path)).collect()
}

pub fn filter_snippets_by_path<'a>(
    context: &'a [Snippet],
    path: &'a str,
) -> impl Iterator<Item = &'a Snippet> {
    context
        .iter()
        .filter(move |snippet| snippet.path == path && snippet.why != InclusionReason::Guideline)
}
