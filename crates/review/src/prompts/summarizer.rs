//! The request for a description of a change that no single unit holds.

use firstpass_model::{Message, ModelRequest};

use super::schema;
use crate::formatting::listing::Listing;
use crate::formatting::sections;
use crate::input::ReviewInput;
use crate::plan::unit::estimate_bytes;
use crate::plan::{Plan, budget};
use crate::text::truncate_text;

const EXCERPT_TOKENS: u32 = 2_000;
const MAX_EXCERPTS: usize = 8;

pub fn build_request(input: &ReviewInput, plan: &Plan) -> ModelRequest {
    let tokens =
        EXCERPT_TOKENS.min(budget::get_prompt_token_limit(input.settings.model.as_ref()) / 4);
    let riskiest_of_each_unit =
        plan.units.iter().take(MAX_EXCERPTS).filter_map(|unit| unit.parts.first());
    let excerpts = riskiest_of_each_unit.map(|part| {
        let file = &input.change.files[part.file];
        let mut listing = Listing::default();
        listing.add_diff(part.lines(&input.change).take(40), file.status);
        sections::render_file_heading(file)
            + &truncate_text(&listing.render_listing(), estimate_bytes(tokens) / MAX_EXCERPTS)
            + "\n"
    });
    let (about, list) =
        (sections::render_title_and_description(input), sections::render_file_list(input));
    let mut system = vec![input.prompts.get("summarizer").to_owned()];
    system.extend(sections::build_system_suffix(input, &[], false));
    ModelRequest {
        role: "summarizer",
        system: system.join("\n\n"),
        messages: vec![Message::User(format!(
            "<change>\n{about}{list}{}</change>",
            excerpts.collect::<String>()
        ))],
        tools: Vec::new(),
        must_answer: false,
        schema: Some(schema::build_summarizer_schema()),
    }
}
