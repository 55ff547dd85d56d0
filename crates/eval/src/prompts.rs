//! Measures how much of the labelled code and its context the first prompts contain, without
//! calling a model.

use std::collections::HashSet;

use firstpass_change::Change;
use firstpass_review::ReviewInput;
use firstpass_review::plan::{InclusionReason, Plan, ReviewUnit};
use firstpass_types::{Location, Side};

use crate::schema_v1::{Label, Prompts, Share};

type ShownLines<'a> = HashSet<(&'a str, Side, u32)>;

impl Prompts {
    pub(crate) fn measure_prompts(input: &ReviewInput, plan: &Plan, labels: &[Label]) -> Self {
        let units: Vec<ShownLines> =
            plan.units.iter().map(|unit| collect_shown_lines(&input.change, unit)).collect();
        let anywhere: ShownLines = units.iter().flatten().copied().collect();
        let mut prompts = Self {
            units: units.len(),
            tokens: plan.estimate_input_tokens(input),
            labelled_lines: Share::default(),
            needs: Share::default(),
            needs_beside_label: Share::default(),
            missing_labels: Vec::new(),
            missing_needs: Vec::new(),
        };
        for label in labels {
            let lines = measure_line_coverage(&anywhere, &label.place);
            prompts.labelled_lines += lines;
            prompts.missing_labels.extend((!lines.is_complete()).then(|| label.place.clone()));
            for need in &label.needs {
                let is_there = measure_line_coverage(&anywhere, need).is_complete();
                prompts.needs.add_sample(is_there);
                prompts.missing_needs.extend((!is_there).then(|| need.clone()));
                let mut holders =
                    units.iter().filter(|unit| measure_line_coverage(unit, &label.place).part > 0);
                prompts.needs_beside_label.add_sample(
                    holders.any(|unit| measure_line_coverage(unit, need).is_complete()),
                );
            }
        }
        prompts
    }
}

fn measure_line_coverage(shown: &ShownLines, location: &Location) -> Share {
    let mut share = Share::default();
    for line in location.lines() {
        share.add_sample(shown.contains(&(location.path.as_str(), location.side, line)));
    }
    share
}

fn collect_shown_lines<'a>(change: &'a Change, unit: &'a ReviewUnit) -> ShownLines<'a> {
    let mut shown = ShownLines::new();
    for part in &unit.parts {
        let path = change.files[part.file].path.as_str();
        for (_, line) in part.lines(change) {
            let sides = [Side::New, Side::Old].into_iter();
            shown.extend(sides.filter_map(|side| Some((path, side, line.get_number(side)?))));
        }
    }
    for snippet in unit.context.iter().filter(|snippet| snippet.why != InclusionReason::Guideline) {
        let (path, file) = (snippet.path.as_str(), change.find_file(&snippet.path));
        for line in snippet.span.lines() {
            let in_diff = || file.is_some_and(|file| file.find_line(Side::New, line).is_some());
            if snippet.why != InclusionReason::ChangedProse || in_diff() {
                shown.insert((path, Side::New, line));
                let old = file.map_or(Some(line), |file| file.map_to_old_line(line));
                shown.extend(old.map(|old| (path, Side::Old, old)));
            }
        }
    }
    shown
}
