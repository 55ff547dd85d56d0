//! The verifier's request for a batch of claims. It holds nothing of the reviewer's conversation but the claims.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use firstpass_model::{Message, ModelRequest};
use firstpass_report::escape::collapse_whitespace;
use firstpass_types::{Side, Span};

use super::{conventions, lesson_selection, metadata, schema};
use crate::candidate::Candidate;
use crate::formatting::listing::Listing;
use crate::formatting::sections;
use crate::input::ReviewInput;
use crate::plan::Snippet;
use crate::text::{quote_code, quote_text, truncate_text};
use crate::tools::repository;

/// `shown` lists the required spans: the claims' own lines and the hunks around them.
pub fn build_request(
    input: &ReviewInput,
    claims: &[&Candidate],
    shown: &[(String, Span)],
    context: &[Snippet],
) -> ModelRequest {
    let mut seen = BTreeSet::new();
    let paths =
        shown.iter().map(|(path, _)| path.as_str()).chain(sections::list_related_paths(context));
    let code: String = (paths.filter(|path| seen.insert(*path)))
        .map(|path| {
            let own = shown.iter().filter(|(other, _)| other == path).map(|(_, span)| *span);
            let on_removed =
                claims.iter().filter(|it| it.finding.path == path && it.finding.side == Side::Old);
            let removed: Vec<Span> = on_removed.map(|claim| claim.span()).collect();
            render_file(
                input,
                path,
                Some(&removed),
                own.chain(
                    sections::filter_snippets_by_path(context, path).map(|snippet| snippet.span),
                ),
            )
        })
        .collect();
    let listed: String =
        claims.iter().zip(1..).map(|(candidate, id)| render_claim(candidate, id)).collect();
    let user = format!(
        "{}<change>\n{}{code}</change>\n\n<claims>{listed}</claims>\n\n{} Give a verdict on each claim, in JSON.",
        sections::render_guidelines(input, context)
            + &conventions::render_for_verifier(input, claims)
            + &super::lessons::render_section(
                input,
                &lesson_selection::select_for_claims(input, claims)
            ),
        sections::render_title_and_description(input) + metadata::get_summary(input),
        metadata::render_current_month(),
    );
    let tools = repository::list_tools(
        input,
        input.settings.verifier.as_ref().or(input.settings.model.as_ref()),
    );
    let mut system = vec![input.prompts.get("verifier").to_owned()];
    system.extend(sections::build_system_suffix(input, &[], !tools.is_empty()));
    ModelRequest {
        role: "verifier",
        system: system.join("\n\n"),
        messages: vec![Message::User(user)],
        tools,
        must_answer: false,
        schema: Some(schema::build_verifier_schema()),
    }
}

pub(crate) fn render_file(
    input: &ReviewInput,
    path: &str,
    only_removed_near: Option<&[Span]>,
    spans: impl Iterator<Item = Span>,
) -> String {
    let mut listing = Listing::default();
    for span in spans {
        listing.add_changes(input, path, span);
        listing.add_span(input, path, span);
    }
    if let Some(kept_spans) = only_removed_near {
        listing.shorten_removals(kept_spans);
    }
    let heading = input.get_file(path).map_or_else(
        || format!("\n## {} (unchanged)\n", collapse_whitespace(path)),
        metadata::render_heading,
    );
    heading + &listing.render_listing()
}

fn render_claim(candidate: &Candidate, id: usize) -> String {
    let finding = &candidate.finding;
    let side = if finding.side == Side::Old { "removed lines" } else { "lines" };
    let origin = if candidate.is_from_check() { ", from a pattern check" } else { "" };
    let mut text = format!(
        "\n## Claim {id}: {}, {side} {}-{} ({}, {}{origin})\n",
        collapse_whitespace(&finding.path),
        finding.start_line,
        finding.end_line,
        finding.severity.name(),
        finding.category.name(),
    );
    let _ =
        write!(text, "Code:\n{}", quote_code(&truncate_text(&candidate.lines().join("\n"), 1_500)));
    let _ =
        write!(text, "Claim:\n{}{}", quote_text(&finding.title), quote_text(&finding.explanation));
    if let Some(replacement) = &finding.suggestion {
        let _ = write!(
            text,
            "Proposed replacement of exactly those lines:\n{}",
            quote_code(replacement)
        );
    }
    text
}
