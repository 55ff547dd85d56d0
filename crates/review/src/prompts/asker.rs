//! The request for answers to the questions that rules ask about a change.

use std::fmt::Write as _;

use firstpass_model::{Message, ModelRequest};

use super::schema;
use crate::formatting::listing::Listing;
use crate::formatting::sections;
use crate::input::ReviewInput;
use crate::plan::unit::estimate_bytes;
use crate::plan::{FilePart, budget};
use firstpass_report::escape::collapse_whitespace;

const MAX_TOKENS: u32 = 50_000;
/// A shorter excerpt of a file is not useful.
const MIN_EXCERPT_BYTES: usize = 400;

pub fn build_request(input: &ReviewInput, questions: &[&str]) -> ModelRequest {
    let mut listed = String::new();
    for (question, id) in questions.iter().zip(1..) {
        let _ =
            writeln!(listed, "{id}. {}", collapse_whitespace(&input.reader.mask_text(question)));
    }
    let (about, list) =
        (sections::render_title_and_description(input), sections::render_file_list(input));
    let (code, _) = render_excerpts(input);
    ModelRequest {
        role: "asker",
        system: input.prompts.get("asker").to_owned(),
        messages: vec![Message::User(format!(
            "<change>\n{about}{list}{code}</change>\n\nQuestions:\n{listed}\nAnswer each, in JSON."
        ))],
        schema: Some(schema::build_asker_schema()),
        ..ModelRequest::default()
    }
}

/// Whether the request lacks changed lines that the reviewer is to read.
pub fn is_partial(input: &ReviewInput) -> bool {
    render_excerpts(input).1
}

/// Each file gets an equal share of the byte limit, and larger files get what smaller ones leave
/// unused. Also returns the value of [`is_partial`].
fn render_excerpts(input: &ReviewInput) -> (String, bool) {
    let (change, settings) = (&input.change, &input.settings);
    let budget_limit =
        u32::try_from(input.requested_limits.max_input_tokens / 10).unwrap_or(u32::MAX);
    let window_limit = budget::get_prompt_token_limit(settings.model.as_ref()) / 2;
    let mut remaining_bytes = estimate_bytes(MAX_TOKENS.min(budget_limit).min(window_limit));
    let mut files: Vec<usize> = (0..change.files.len()).collect();
    files.retain(|&file| input.kinds[file].is_some_and(|kind| kind.has_lines()));
    let file_count = files.len();
    files.sort_by_key(|&file| !input.is_sent_to_model(file));
    let omitted = files.split_off(files.len().min(remaining_bytes / MIN_EXCERPT_BYTES));
    let mut is_partial = omitted.iter().any(|&file| input.is_sent_to_model(file));
    files.sort_by_cached_key(|&file| {
        FilePart::from_whole_file(change, file).compute_size(change).tokens
    });
    let mut text = String::new();
    for (done, &index) in files.iter().enumerate() {
        let (file, max_file_bytes) = (&change.files[index], remaining_bytes / (files.len() - done));
        let mut listing = Listing::default();
        listing.add_diff(FilePart::from_whole_file(change, index).lines(change), file.status);
        let whole = sections::render_file_heading(file) + &listing.render_listing();
        is_partial |= whole.len() > max_file_bytes && input.is_sent_to_model(index);
        let excerpt = sections::truncate_with_notice(&whole, max_file_bytes);
        remaining_bytes = remaining_bytes.saturating_sub(excerpt.len());
        let _ = writeln!(text, "{excerpt}");
    }
    if file_count > files.len() {
        let _ = writeln!(text, "Files whose lines are not shown: {}.", file_count - files.len());
    }
    (text, is_partial)
}
