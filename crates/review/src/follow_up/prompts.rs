//! Builds the follow-up requests: reassessing findings and answering a question.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use firstpass_model::{Message, ModelRequest, Schema};
use firstpass_report::escape::collapse_whitespace;
use firstpass_types::Span;

use super::{EarlierFinding, locate_finding};
use crate::formatting::{pull_request, sections};
use crate::input::ReviewInput;
use crate::input::pull_request::DiscussionComment;
use crate::prompts::{schema, verifier};
use crate::text::{quote_code, quote_text, truncate_text};
use crate::tools::repository;

const MAX_CODE_BYTES: usize = 800;
const MAX_CLAIM_BYTES: usize = 1_000;

pub fn build_closer_request(
    input: &ReviewInput,
    findings: &[EarlierFinding],
    shown: &[(String, Span)],
) -> ModelRequest {
    let listed: String =
        findings.iter().zip(1..).map(|(it, id)| render_earlier_finding(input, it, id)).collect();
    let question =
        format!("<findings>{listed}</findings>\n\nGive a verdict on each finding, in JSON.");
    build_request(input, "closer", schema::build_closer_schema(), shown, &question)
}

pub fn build_answerer_request(
    input: &ReviewInput,
    discussion: &[DiscussionComment],
    shown: &[(String, Span)],
) -> ModelRequest {
    let question = format!(
        "<question>\n{}</question>\n\nAnswer the last remark, in JSON.",
        pull_request::render_discussion(input, discussion)
    );
    build_request(input, "answerer", schema::build_answerer_schema(), shown, &question)
}

fn build_request(
    input: &ReviewInput,
    role: &'static str,
    schema: Schema,
    shown: &[(String, Span)],
    question: &str,
) -> ModelRequest {
    let mut seen = BTreeSet::new();
    let paths = shown.iter().map(|(path, _)| path).filter(|path| seen.insert(*path));
    let spans = |path| shown.iter().filter(move |(other, _)| other == path).map(|(_, span)| *span);
    let code: String =
        paths.map(|path| verifier::render_file(input, path, None, spans(path))).collect();
    let (about, list) =
        (sections::render_title_and_description(input), sections::render_file_list(input));
    let intent = pull_request::render_intent(input);
    let tools = repository::list_tools(input, input.settings.model.as_ref());
    let mut system = vec![input.prompts.get(role).to_owned()];
    system.extend(sections::build_system_suffix(input, &[], !tools.is_empty()));
    ModelRequest {
        role,
        system: system.join("\n\n"),
        messages: vec![Message::User(format!(
            "<change>\n{about}{intent}{list}{code}</change>\n\n{question}"
        ))],
        tools,
        must_answer: false,
        schema: Some(schema),
    }
}

fn render_earlier_finding(input: &ReviewInput, earlier: &EarlierFinding, id: usize) -> String {
    let finding = &earlier.finding;
    let masked = |text: &str, max_bytes| truncate_text(&input.reader.mask_text(text), max_bytes);
    let mut text = format!(
        "\n## Finding {id}: {}, lines {}-{} ({}, {})\nThe code when it was raised:\n{}Finding:\n{}",
        collapse_whitespace(&finding.path),
        finding.start_line,
        finding.end_line,
        finding.severity.name(),
        finding.category.name(),
        quote_code(&masked(&finding.list_flagged_lines().join("\n"), MAX_CODE_BYTES)),
        quote_text(&masked(
            &format!("{}\n{}", finding.title, finding.explanation),
            MAX_CLAIM_BYTES
        )),
    );
    if locate_finding(input, finding).is_none() {
        text += "Those lines have since been changed or removed.\n";
    }
    if !earlier.replies.is_empty() {
        let _ =
            write!(text, "Replies:\n{}", pull_request::render_discussion(input, &earlier.replies));
    }
    text
}
