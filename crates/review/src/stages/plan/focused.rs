//! Plans the review of a single span.

use std::collections::HashSet;

use super::pack;
use crate::input::ReviewInput;
use crate::input::pull_request::DiscussionComment;
use crate::plan::{FileAction, FilePart, Plan, ReviewUnit, SkipReason, budget};
use crate::prompts;
use firstpass_types::Span;

impl Plan {
    /// One unit with the diff's lines within `span`. None if there are none that a model may read.
    pub(crate) fn for_span(
        input: &ReviewInput,
        path: &str,
        span: Span,
        concern: Vec<DiscussionComment>,
    ) -> Option<Self> {
        let index = input.find_file_index(path).filter(|&index| input.kinds[index].is_some())?;
        let overhead = prompts::reviewer::estimate_overhead_tokens(input);
        let limit = budget::compute_unit_limit(&input.settings, overhead).ok()?;
        let within = |part: FilePart| {
            let rows = part.rows.clone().zip(part.lines(&input.change));
            let mut rows = rows.filter(|(_, (at, _))| span.contains(*at)).map(|(row, _)| row);
            let first = rows.next()?;
            Some(FilePart { file: index, rows: first..rows.last().unwrap_or(first) + 1 })
        };
        let parts = pack::split_file(&input.change, index, limit, &HashSet::new());
        let part = parts.into_iter().filter_map(within).max_by_key(|part| part.rows.len())?;

        let mut plan = Self::without_model(input);
        for file in &mut plan.files {
            (file.treatment, file.skipped_by) = (FileAction::Unread(SkipReason::Unchanged), None);
        }
        plan.files[index].concern = concern;
        plan.units = vec![ReviewUnit { parts: vec![part], ..ReviewUnit::default() }];
        plan.assign_dimensions(input, &[index]);
        plan.add_context(input, overhead, budget::get_pass_token_budget(input.limits) / 2);
        Some(plan)
    }
}
