//! The sections of a prompt that come from a pull request's history and discussion.

use firstpass_report::escape::collapse_whitespace;

use super::sections::{MAX_DESCRIPTION_BYTES, describe_omission, get_byte_limit, quote_truncated};
use crate::input::ReviewInput;
use crate::input::pull_request::DiscussionComment;
use crate::messages::ReviewMessages;

const MAX_SECTION_BYTES: usize = 8_000;
const MAX_MESSAGE_BYTES: usize = 500;
const MAX_ISSUE_BYTES: usize = 2_500;
const MAX_EXISTING_COMMENT_BYTES: usize = 400;
const MAX_COMMENT_BYTES: usize = 2_000;
const MAX_DISCUSSION_BYTES: usize = 8_000;

/// Renders the commit messages and linked issues.
pub fn render_intent(input: &ReviewInput) -> String {
    let background = &input.background;
    let commits =
        background.commit_messages.iter().map(|it| quote_masked(input, it, MAX_MESSAGE_BYTES));
    render_section(input, "Commit messages:", commits) + &format_issues(input)
}

fn format_issues(input: &ReviewInput) -> String {
    let issues = input.background.issues.iter().map(|issue| {
        let text = format!("Issue {}: {}\n{}", issue.number, issue.title, issue.body);
        quote_masked(input, &text, MAX_ISSUE_BYTES)
    });
    render_section(input, "Linked issues:", issues)
}

fn has_truncated_issues(input: &ReviewInput) -> bool {
    // Quoted lines start with `>`, and only a notice of omission with a bracket.
    format_issues(input).contains("\n[")
}

pub fn render_existing_comments(input: &ReviewInput) -> String {
    let comments = input
        .background
        .raised
        .iter()
        .map(|it| render_comment(input, it, MAX_EXISTING_COMMENT_BYTES));
    // A user's comment must not suppress a blocker, which would let the change merge.
    let heading = "Already raised on this pull request. Do not report these again, \
        except a blocker that only a person has raised:";
    render_section(input, heading, comments)
}

/// Renders the latest `comments` that fit the byte limit, and always the last one.
pub fn render_discussion(input: &ReviewInput, comments: &[DiscussionComment]) -> String {
    let mut remaining = get_byte_limit(input, MAX_DISCUSSION_BYTES);
    let mut kept: Vec<String> = Vec::new();
    for earlier in comments.iter().rev() {
        let max_bytes =
            if kept.is_empty() { remaining.max(MAX_COMMENT_BYTES) } else { MAX_COMMENT_BYTES };
        let text = render_comment(input, earlier, max_bytes);
        if text.len() > remaining && !kept.is_empty() {
            break;
        }
        remaining = remaining.saturating_sub(text.len());
        kept.push(text);
    }
    kept.push(describe_omission(comments.len() - kept.len(), "remarks"));
    kept.into_iter().rev().collect()
}

fn render_comment(input: &ReviewInput, comment: &DiscussionComment, max_bytes: usize) -> String {
    let location = comment.place.as_ref().map(|it| format!(" on {}:{}", it.path, it.end_line));
    let heading =
        collapse_whitespace(&format!("{}{}", comment.author, location.unwrap_or_default()));
    format!("* {heading}:\n{}", quote_masked(input, &comment.text, max_bytes))
}

/// Masks before truncating, since a truncated secret would not be detected.
fn quote_masked(input: &ReviewInput, text: &str, max_bytes: usize) -> String {
    quote_truncated(&input.reader.mask_text(text), max_bytes)
}

fn render_section(
    input: &ReviewInput,
    heading: &str,
    items: impl Iterator<Item = String>,
) -> String {
    let mut remaining = get_byte_limit(input, MAX_SECTION_BYTES);
    let (fitting, omitted): (Vec<String>, Vec<String>) = items
        .partition(|item| remaining.checked_sub(item.len()).map(|it| remaining = it).is_some());
    let text = fitting.concat() + &describe_omission(omitted.len(), "entries");
    if text.is_empty() { text } else { format!("{heading}\n{text}") }
}

/// Report notes for a description or linked issues that were truncated in the prompt.
pub fn list_truncation_notes(input: &ReviewInput) -> impl Iterator<Item = String> {
    let messages = ReviewMessages(input.locale());
    let is_truncated =
        input.change.description.trim().len() > get_byte_limit(input, MAX_DESCRIPTION_BYTES);
    let description = is_truncated.then(|| messages.describe_truncated_description());
    let issues = has_truncated_issues(input).then(|| messages.describe_truncated_issues());
    description.into_iter().chain(issues).map(str::to_owned)
}
