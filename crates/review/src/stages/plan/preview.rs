//! A plan as `--plan` shows it. Its serialised form is published: add, never rename.

use std::collections::BTreeSet;

use firstpass_report::SCHEMA;
use firstpass_types::Category;
use serde::Serialize;

use crate::input::{FileKind, ReviewInput};
use crate::messages::ReviewMessages;
use crate::plan::{FileAction, Plan, ReviewUnit, budget};
use crate::prompts::lesson_selection;
use crate::rules;

#[derive(Debug, Serialize)]
pub struct Preview {
    pub schema: u32,
    pub base: Option<String>,
    pub head: Option<String>,
    /// The riskiest first.
    pub files: Vec<PlannedFile>,
    pub units: Vec<PlannedUnit>,
    pub passes: u32,
    /// The estimate for the first prompts. Tool calls and verification come on top.
    pub input_tokens: u64,
    pub max_input_tokens: u64,
    /// Of `input_tokens`, at the configured price.
    pub cost: Option<f64>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct PlannedFile {
    pub path: String,
    pub kind: Option<FileKind>,
    pub risk: u32,
    pub changed_lines: usize,
    /// Empty if no model reads it.
    pub dimensions: Vec<Category>,
    /// Why no model reads it.
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PlannedUnit {
    pub files: Vec<String>,
    pub changed_lines: u32,
    pub input_tokens: u32,
    /// The most relevant first.
    pub context: Vec<PlannedContext>,
    /// The ids of the lessons in its prompt.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lessons: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct PlannedContext {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub reason: String,
}

impl Plan {
    pub fn build_preview(&self, input: &ReviewInput) -> Preview {
        let messages = ReviewMessages(input.locale());
        let mut files: Vec<PlannedFile> = (self.files.iter().zip(&input.change.files))
            .map(|(file, diff)| PlannedFile {
                path: file.path.clone(),
                kind: file.kind,
                risk: file.risk,
                changed_lines: diff.count_changed_lines(),
                dimensions: file.get_dimensions().to_vec(),
                reason: match file.treatment {
                    FileAction::Review(_) => None,
                    FileAction::Unread(skip_reason) => {
                        Some(messages.describe_skipped_file(file, skip_reason))
                    }
                },
            })
            .collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.risk));
        let input_tokens = self.estimate_input_tokens(input);
        let price = input.settings.model.as_ref().and_then(|model| model.input_price);
        Preview {
            schema: SCHEMA,
            base: input.change.base.clone(),
            head: input.change.head.clone(),
            files,
            units: self.units.iter().map(|unit| self.describe_unit(input, unit)).collect(),
            passes: budget::get_pass_count(input.limits),
            input_tokens,
            max_input_tokens: input.limits.max_input_tokens,
            cost: price.map(|price| price * input_tokens as f64 / 1e6),
            notes: [
                rules::list_notes(input, self),
                input.notes.clone(),
                input.lessons().notes.clone(),
            ]
            .concat(),
        }
    }

    fn describe_unit(&self, input: &ReviewInput, unit: &ReviewUnit) -> PlannedUnit {
        let mut files: Vec<String> =
            unit.parts.iter().map(|part| self.files[part.file].path.clone()).collect();
        files.dedup();
        let context = unit.context.iter().map(|snippet| PlannedContext {
            path: snippet.path.clone(),
            start_line: snippet.span.first,
            end_line: snippet.span.last,
            reason: snippet.why.to_string(),
        });
        let changed_lines = unit.compute_size(&input.change).changed_lines;
        let lessons = lesson_selection::select_for_unit(input, &self.files, unit);
        let lessons = lessons.iter().map(|lesson| lesson.id.clone()).collect();
        PlannedUnit {
            files,
            changed_lines,
            input_tokens: unit.tokens,
            context: context.collect(),
            lessons,
        }
    }
}
