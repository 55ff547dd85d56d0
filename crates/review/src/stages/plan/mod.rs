//! Decides the action for each file, and splits the reviewed files into units.

mod focused;
mod pack;
pub mod preview;
mod related;
mod risk;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use firstpass_change::{Content, FileStatus};
use firstpass_syntax::SymbolKind;
use firstpass_types::Side;

use crate::context::{self, ContextRequest};
use crate::error::Error;
use crate::input::{FileKind, ReviewInput};
use crate::plan::unit::DiffSize;
use crate::plan::{FileAction, FilePart, FilePlan, Plan, ReviewUnit, SkipReason, budget};
use crate::{parallel, prompts};

impl Plan {
    /// The plan for the built-in checks alone.
    pub(crate) fn without_model(input: &ReviewInput) -> Self {
        let files = input.change.files.iter().enumerate().map(|(index, file)| {
            let kind = input.kinds[index];
            let skip = kind.and_then(|_| input.decision.find_skip(index));
            let (risk, reason) = match (kind, skip) {
                (None, _) => (0, SkipReason::Excluded),
                _ if file.content == Content::Encrypted => (0, SkipReason::Encrypted),
                _ if file.content == Content::Filtered => (0, SkipReason::Filtered),
                (_, Some((_, is_gap))) => (0, SkipReason::ByRule { is_gap }),
                (Some(kind), _) if !input.is_sent_to_model(index) => (0, SkipReason::OfKind(kind)),
                _ if file.content == Content::Binary && file.status != FileStatus::Deleted => {
                    (0, SkipReason::Undecodable)
                }
                (Some(FileKind::Submodule), _)
                    if file.hunks.is_empty()
                        && file.status == FileStatus::Added
                        && input.change.head.is_none() =>
                {
                    (0, SkipReason::NestedRepository)
                }
                _ if input.is_unchanged(&file.path) => (0, SkipReason::Unchanged),
                (Some(kind), _) => (risk::compute_risk(file, kind), SkipReason::NoModel),
            };
            FilePlan {
                path: file.path.clone(),
                kind,
                risk,
                treatment: FileAction::Unread(reason),
                skipped_by: skip.map(|(rule, _)| rule.to_owned()),
                concern: Vec::new(),
            }
        });
        Self { files: files.collect(), units: Vec::new() }
    }

    pub(crate) fn new(input: &ReviewInput) -> Result<Self, Error> {
        let mut plan = Self::without_model(input);
        let overhead = prompts::reviewer::estimate_overhead_tokens(input);
        let limit = budget::compute_unit_limit(&input.settings, overhead)?;
        let mut selected = plan.select_files(input, overhead, limit);
        parallel::map_in_parallel(&selected, |&index| {
            input
                .get_document(Side::New, &plan.files[index].path)
                .map(|document| document.outline().symbols.len())
        });
        let spare_tokens = loop {
            plan.units = plan.build_units(input, &selected, limit);
            let cost =
                |unit: &ReviewUnit| u64::from(overhead + unit.compute_size(&input.change).tokens);
            match budget::get_pass_token_budget(input.limits)
                .checked_sub(plan.units.iter().map(cost).sum())
            {
                Some(spare_tokens) => break spare_tokens,
                // Partly filled units cost more overhead than `select_files` estimated.
                None => {
                    for index in selected.split_off(selected.len() - selected.len().div_ceil(50)) {
                        plan.files[index].treatment = FileAction::Unread(SkipReason::OverBudget);
                    }
                }
            }
        };
        plan.assign_dimensions(input, &selected);
        plan.add_context(input, overhead, spare_tokens);
        Ok(plan)
    }

    /// The estimate for all first prompts, of every pass.
    pub fn estimate_input_tokens(&self, input: &ReviewInput) -> u64 {
        self.units.iter().map(|unit| u64::from(unit.tokens)).sum::<u64>()
            * u64::from(budget::get_pass_count(input.limits))
    }

    /// The indices of the files within the limits, highest risk first. The others get a
    /// `SkipReason`.
    fn select_files(&mut self, input: &ReviewInput, overhead: u32, limit: DiffSize) -> Vec<usize> {
        let review = &input.settings.review;
        let mut pending: Vec<usize> = (0..self.files.len()).collect();
        pending.retain(|&index| {
            self.files[index].treatment == FileAction::Unread(SkipReason::NoModel)
        });
        pending.sort_by_key(|&index| Reverse(self.files[index].risk));
        let mut remaining =
            budget::get_pass_token_budget(input.limits).saturating_sub(overhead.into());
        let mut selected = Vec::new();
        for index in pending {
            let file = &input.change.files[index];
            let size = FilePart::from_whole_file(&input.change, index).compute_size(&input.change);
            let share_of_overhead = u64::from(overhead) * u64::from(size.changed_lines)
                / u64::from(limit.changed_lines);
            let cost =
                u64::from(size.tokens) + if selected.is_empty() { 0 } else { share_of_overhead };
            let heading_size = DiffSize::from_heading(file);
            let skip_reason =
                if review.max_file_lines.is_some_and(|max| size.changed_lines as usize > max) {
                    SkipReason::OverMaxFileLines
                } else if file.lines().any(|line| {
                    line.is_changed()
                        && !(heading_size + DiffSize::from_line(line)).fits_within(limit)
                }) {
                    SkipReason::LineTooLong
                } else if input.limits.max_files.is_some_and(|max| selected.len() >= max) {
                    SkipReason::OverMaxFiles
                } else if cost > remaining {
                    SkipReason::OverBudget
                } else {
                    remaining -= cost;
                    selected.push(index);
                    continue;
                };
            self.files[index].treatment = FileAction::Unread(skip_reason);
        }
        selected
    }

    fn build_units(
        &self,
        input: &ReviewInput,
        files: &[usize],
        limit: DiffSize,
    ) -> Vec<ReviewUnit> {
        let parts = files.iter().flat_map(|&index| {
            let document = input.get_document(Side::New, &self.files[index].path);
            let symbols = document.iter().flat_map(|document| &document.outline().symbols);
            let starts = symbols
                .filter(|symbol| symbol.kind != SymbolKind::Value)
                .map(|symbol| symbol.start_line);
            pack::split_file(&input.change, index, limit, &starts.collect())
        });
        let mut groups = if input.settings.review.one_file_per_request {
            parts.map(|part| vec![part]).collect()
        } else {
            pack::pack_parts(
                &input.change,
                parts.collect(),
                &related::find_related_pairs(input, files),
                limit,
            )
        };
        for parts in &mut groups {
            parts.sort_by_key(|part| {
                (Reverse(self.files[part.file].risk), part.file, part.rows.start)
            });
        }
        groups.sort_by_key(|parts| Reverse(self.files[parts[0].file].risk));
        groups.into_iter().map(|parts| ReviewUnit { parts, ..ReviewUnit::default() }).collect()
    }

    fn assign_dimensions(&mut self, input: &ReviewInput, riskiest_first: &[usize]) {
        let mut riskier = 0;
        for &index in riskiest_first {
            let dimensions = input.decision.get_file_dimensions(index).unwrap_or_else(|| {
                riskier += 1;
                input.decision.get_dimensions_by_rank(index, riskier - 1)
            });
            self.files[index].treatment = FileAction::Review(dimensions);
        }
    }

    /// Related code gets only the `spare_tokens` left by the diffs, so it never displaces a changed
    /// file.
    fn add_context(&mut self, input: &ReviewInput, overhead: u32, spare_tokens: u64) {
        let tokens_per_unit =
            u32::try_from(spare_tokens / self.units.len().max(1) as u64).unwrap_or(u32::MAX);
        let window = budget::get_prompt_token_limit(input.settings.model.as_ref());
        let focus = |unit: &ReviewUnit| {
            let size = unit.compute_size(&input.change);
            let available_tokens =
                window.saturating_sub(overhead + size.tokens).min(tokens_per_unit);
            ContextRequest::from_parts(
                input,
                &unit.parts,
                budget::compute_related_tokens(&input.settings, size).min(available_tokens),
            )
        };
        let contexts =
            context::gather_context(input, &self.units.iter().map(focus).collect::<Vec<_>>());
        for (unit, context) in self.units.iter_mut().zip(contexts) {
            unit.context = context;
        }
        let files = &self.files;
        parallel::map_in_parallel(&mut self.units, |unit| {
            unit.tokens = prompts::estimate_request_tokens(&prompts::reviewer::build_request(
                input, files, unit, 0,
            ));
        });
    }
}
