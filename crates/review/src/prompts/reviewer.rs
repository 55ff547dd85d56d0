//! The reviewer's request for one unit.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use firstpass_model::{Message, ModelRequest};
use firstpass_report::escape::collapse_whitespace;
use firstpass_types::{Category, Span};

use super::{conventions, lesson_selection, metadata, schema};
use crate::formatting::listing::Listing;
use crate::formatting::{pull_request, sections};
use crate::input::ReviewInput;
use crate::plan::metadata::count_preview_lines;
use crate::plan::{FilePlan, InclusionReason, ReviewUnit};
use crate::tools::repository;

/// Each pass of a deep review gets a different starting instruction.
const APPROACHES: [&str; 3] = [
    "",
    " This time start from the removed lines, and from the callers: what did they rely on?",
    " This time start from the inputs and failures that the author did not think of.",
];
/// The tokens reserved for a unit's language guides.
const GUIDE_TOKENS: u32 = 400;

/// The tokens of a request before any code is in it.
pub fn estimate_overhead_tokens(input: &ReviewInput) -> u32 {
    let user =
        render_user_message(input, &conventions::render_for_reviewer(input, |_| true), "", 0);
    super::estimate_request_tokens(&assemble_request(input, &Category::ALL.into(), &[], user))
        + GUIDE_TOKENS
        + lesson_selection::count_reserved_tokens(input)
        + crate::context::guidelines::count_reserved_tokens(input)
        + crate::tools::external::count_reserved_tokens(input)
}

pub fn build_request(
    input: &ReviewInput,
    files: &[FilePlan],
    unit: &ReviewUnit,
    pass: u32,
) -> ModelRequest {
    let mut seen = BTreeSet::new();
    let mut order: Vec<usize> =
        unit.parts.iter().map(|part| part.file).filter(|&file| seen.insert(file)).collect();
    match pass {
        0 => {}
        1 => order.reverse(),
        _ => order.rotate_left(seen.len() / 2),
    }
    let paths: Vec<&str> = order.iter().map(|&index| files[index].path.as_str()).collect();
    let dimensions: BTreeSet<Category> =
        order.iter().flat_map(|&index| files[index].get_dimensions()).copied().collect();

    let mut code = String::from("\n# Files to review\n");
    for &index in &order {
        code += &render_changed_file(
            input,
            unit,
            index,
            Some(files[index].get_dimensions()).filter(|own| own.len() < dimensions.len()),
        );
    }
    let related: Vec<&str> = sections::list_related_paths(&unit.context)
        .into_iter()
        .filter(|it| !paths.contains(it))
        .collect();
    if !related.is_empty() {
        code += "\n# Related code, for reference\n";
        code.extend(related.into_iter().map(|path| render_related_file(input, unit, path)));
    }
    let concern: String = order
        .iter()
        .map(|&index| pull_request::render_discussion(input, &files[index].concern))
        .collect();
    if !concern.is_empty() {
        let _ = write!(code, "\n# The comment\n{concern}");
    }
    let guidelines = sections::render_guidelines(input, &unit.context)
        + &conventions::render_for_reviewer(input, |file| seen.contains(&file))
        + &super::lessons::render_section(
            input,
            &lesson_selection::select_for_unit(input, files, unit),
        );
    let user = render_user_message(input, &guidelines, &code, pass);
    let mut request = assemble_request(input, &dimensions, &paths, user);
    if !concern.is_empty() {
        let _ = write!(request.system, "\n\n{}", input.prompts.get("focus"));
    }
    request
}

fn render_user_message(input: &ReviewInput, guidelines: &str, code: &str, pass: u32) -> String {
    let (about, list) =
        (sections::render_title_and_description(input), sections::render_file_list(input));
    let (intent, raised) =
        (pull_request::render_intent(input), pull_request::render_existing_comments(input));
    let (facts, month) = (metadata::get_summary(input), metadata::render_current_month());
    let approach = APPROACHES[pass as usize % APPROACHES.len()];
    format!(
        "{guidelines}<change>\n{about}{intent}{raised}{list}{facts}{code}</change>\n\n{month} Review the files to review, and answer in JSON.{approach}"
    )
}

fn assemble_request(
    input: &ReviewInput,
    dimensions: &BTreeSet<Category>,
    paths: &[&str],
    user: String,
) -> ModelRequest {
    let tools = repository::list_tools(input, input.settings.model.as_ref());
    let constant = [
        input.prompts.get("reviewer"),
        input.prompts.get("reviewer-reply"),
        "# What to report, by priority",
    ];
    let dimensions = dimensions
        .iter()
        .map(|dimension| input.prompts.get(&format!("dimensions/{}", dimension.name())));
    let mut parts: Vec<String> =
        constant.into_iter().chain(dimensions).map(str::to_owned).collect();
    parts.extend(sections::build_system_suffix(input, paths, !tools.is_empty()));
    ModelRequest {
        role: "reviewer",
        system: parts.join("\n\n"),
        messages: vec![Message::User(user)],
        tools,
        must_answer: false,
        schema: Some(schema::build_reviewer_schema()),
    }
}

fn render_changed_file(
    input: &ReviewInput,
    unit: &ReviewUnit,
    index: usize,
    narrowed_to: Option<&[Category]>,
) -> String {
    let file = &input.change.files[index];
    let mut text = metadata::render_heading(file);
    if let Some(dimensions) = narrowed_to {
        let names: Vec<&str> = dimensions.iter().map(|dimension| dimension.name()).collect();
        let _ = writeln!(text, "Only {} here.", names.join(" and "));
    }
    let mut listing = Listing::default();
    let mut changed_lines = 0;
    for part in unit.parts.iter().filter(|part| part.file == index) {
        listing.add_diff(part.lines(&input.change), file.status);
        changed_lines += part.compute_size(&input.change).changed_lines as usize;
    }
    if changed_lines < file.count_changed_lines() {
        text += "Its other changes are reviewed separately.\n";
    }
    if let count @ 1.. = count_preview_lines(file) {
        listing.add_span(input, &file.path, Span::new(1, count));
    }
    for snippet in sections::filter_snippets_by_path(&unit.context, &file.path) {
        listing.add_span(input, &file.path, snippet.span);
    }
    text + &listing.render_listing()
}

fn render_related_file(input: &ReviewInput, unit: &ReviewUnit, path: &str) -> String {
    let mut listing = Listing::default();
    let mut reasons: Vec<String> = Vec::new();
    for snippet in sections::filter_snippets_by_path(&unit.context, path) {
        match snippet.why {
            InclusionReason::ChangedProse => listing.add_changes(input, path, snippet.span),
            _ => listing.add_span(input, path, snippet.span),
        }
        let reason = collapse_whitespace(&snippet.why.to_string());
        if reasons.len() < 2 && !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    format!(
        "\n## {} ({})\n{}",
        collapse_whitespace(path),
        reasons.join("; "),
        listing.render_listing()
    )
}
