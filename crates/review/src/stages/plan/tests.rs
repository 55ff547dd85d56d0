use std::collections::HashSet;

use firstpass_change::{Change, FileDiff};
use firstpass_settings::{ModelSettings, Settings};
use firstpass_types::Provider;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::pack;
use crate::fixtures::{build_file_diff, build_input, build_seeded_config};
use crate::plan::unit::DiffSize;
use crate::plan::{FileAction, FilePart, Plan, ReviewUnit, SkipReason, budget};

/// A line is mostly short, sometimes blank, and rarely up to `longest` bytes.
fn generate_files(longest: usize) -> impl Strategy<Value = Vec<FileDiff>> {
    let length = prop_oneof![10 => Just(0usize), 90 => 1..60usize, 1 => 1..longest];
    let line = (select(&["+", "-", " "][..]), length)
        .prop_map(|(marker, length)| format!("{marker}{}", "é ".repeat(length / 3)));
    vec(vec(vec(line, 1..60), 1..4), 1..8).prop_map(|mut files| {
        // git prints no hunks for a file without a changed line.
        files.iter_mut().for_each(|hunks| hunks[0].push("+step()".to_owned()));
        let named = |(index, hunks): (usize, &Vec<_>)| {
            build_file_diff(&format!("folder{}/file{index}.py", index % 3), hunks)
        };
        files.iter().enumerate().map(named).collect()
    })
}

/// The file and row of each changed line in the parts, as often as it is there.
fn list_changed_rows<'a>(
    change: &Change,
    parts: impl IntoIterator<Item = &'a FilePart>,
) -> Vec<(usize, usize)> {
    let of_part = |part: &'a FilePart| {
        let rows = part.rows.clone().zip(part.lines(change));
        rows.filter(|(_, (_, line))| line.is_changed()).map(|(row, _)| (part.file, row))
    };
    let mut rows: Vec<_> = parts.into_iter().flat_map(of_part).collect();
    rows.sort_unstable();
    rows
}

fn build_whole_parts(change: &Change, files: impl Iterator<Item = usize>) -> Vec<FilePart> {
    files.map(|index| FilePart::from_whole_file(change, index)).collect()
}

fn build_small_model_settings(context_tokens: u32) -> Settings {
    let model = ModelSettings::new(Provider::OpenAiCompatible, "http://model.invalid", "small");
    let model = ModelSettings { context_tokens, max_output_tokens: 500, ..model };
    Settings { model: Some(model), ..Settings::default() }
}

fn build_added_lines(count: usize) -> Vec<String> {
    vec!["+step()".to_owned(); count]
}

#[test]
fn a_file_is_cut_between_hunks_or_else_before_a_symbol() {
    let limit = DiffSize { changed_lines: 10, tokens: 10_000 };
    let ends = |hunks: &[Vec<String>], symbol: u32| {
        let change = Change { files: vec![build_file_diff("a.py", hunks)], ..Change::default() };
        let parts = pack::split_file(&change, 0, limit, &HashSet::from([symbol]));
        Vec::from_iter(parts.iter().map(|part| part.rows.end))
    };
    assert_eq!(ends(&[build_added_lines(6), build_added_lines(8)], 5), [6, 14]);
    assert_eq!(ends(&[build_added_lines(14)], 8), [7, 14]);
}

#[test]
fn a_huge_unchanged_line_costs_only_what_is_listed_of_it() {
    let lines = vec![format!(" # {}", "data ".repeat(200_000)), "+step()".to_owned()];
    let plan =
        Plan::new(&build_input(vec![build_file_diff("a.py", &[lines])], &Settings::default()))
            .unwrap();
    assert_eq!(plan.units.len(), 1);
}

proptest! {
    #![proptest_config(build_seeded_config(64))]

    #[test]
    fn packing_and_shrinking_keep_each_changed_line_in_exactly_one_unit(
        files in generate_files(300),
        (changed_lines, tokens) in (1..120u32, 140..3_000u32),
        symbol_starts in prop::collection::hash_set(1..150u32, 0..10),
        related in vec((0..8usize, 0..8usize), 0..10),
    ) {
        let (count, limit) = (files.len(), DiffSize { changed_lines, tokens });
        let change = Change { files, ..Change::default() };
        let parts = (0..count).flat_map(|index| pack::split_file(&change, index, limit, &symbol_starts));
        let related: Vec<_> = related.iter().map(|(one, other)| (one % count, other % count)).collect();
        let packed = pack::pack_parts(&change, parts.collect(), &related, limit);
        let mut units = Vec::from_iter(packed.into_iter().map(|parts| ReviewUnit { parts, ..ReviewUnit::default() }));
        let all = list_changed_rows(&change, &build_whole_parts(&change, 0..count));
        loop {
            prop_assert_eq!(&list_changed_rows(&change, units.iter().flat_map(|unit| &unit.parts)), &all);
            let mut sizes = units.iter().map(|unit| unit.compute_size(&change));
            prop_assert!(sizes.all(|size| size.changed_lines > 0 && size.fits_within(limit)));
            let shrunk = |unit: &ReviewUnit| {
                Some(unit.split_in_half(&change)).filter(|it| !it.is_empty()).unwrap_or(vec![unit.clone()])
            };
            let smaller: Vec<ReviewUnit> = units.iter().flat_map(shrunk).collect();
            if smaller == units {
                break;
            }
            units = smaller;
        }
        prop_assert_eq!(units.len(), all.len());
    }

    #[test]
    fn a_plan_keeps_to_window_and_budget_and_accounts_for_every_file(
        files in generate_files(6_000),
        context_tokens in 5_000..12_000u32,
        max_input_tokens in 1..40_000u64,
        one_file_per_request in any::<bool>(),
    ) {
        let mut settings = build_small_model_settings(context_tokens);
        settings.review.max_input_tokens = max_input_tokens;
        settings.review.one_file_per_request = one_file_per_request;
        let input = build_input(files, &settings);
        let (change, plan) = (&input.change, Plan::new(&input).unwrap());
        let is_reviewed = |&index: &usize| !plan.files[index].get_dimensions().is_empty();
        let reviewed = build_whole_parts(change, (0..change.files.len()).filter(is_reviewed));
        let planned = plan.units.iter().flat_map(|unit| &unit.parts);
        prop_assert_eq!(list_changed_rows(change, planned), list_changed_rows(change, &reviewed));
        prop_assert!(plan.files.iter().all(|it| it.treatment != FileAction::Unread(SkipReason::NoModel)));
        prop_assert!(plan.estimate_input_tokens(&input) <= max_input_tokens);
        for unit in &plan.units {
            prop_assert!(unit.tokens <= budget::get_prompt_token_limit(settings.model.as_ref()));
            prop_assert!(!one_file_per_request || unit.parts.len() == 1);
        }
    }
}
