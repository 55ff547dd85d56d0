//! The rows for each case, and for each false negative and false positive.

use firstpass_eval::{LossStage, Outcome, Run};
use firstpass_report::escape::truncate_with_ellipsis;

use super::metrics::describe_miss;
use super::table::{Table, format_fraction};

const MAX_TEXT_BYTES: usize = 120;

pub fn build_tables(run: &Run) -> [Table; 4] {
    let prompts = ["Case", "Changed", "Units", "Tokens", "Labelled lines", "Needed ranges"];
    let reviews = ["Case", "Labels found", "Findings", "Withheld", "Calls", "Input tokens"];
    [
        Table::new(&prompts, 1, run.cases.iter().filter_map(build_prompt_row)),
        Table::new(
            &["Not in a prompt", "", ""],
            3,
            run.cases.iter().flat_map(build_missing_range_rows),
        ),
        Table::new(&reviews, 1, run.cases.iter().filter_map(|case| build_review_row(run, case))),
        Table::new(
            &["Unmatched", "", "", ""],
            4,
            run.cases.iter().flat_map(|case| build_unmatched_rows(run, case)),
        ),
    ]
}

fn build_prompt_row(case: &Outcome) -> Option<Vec<String>> {
    let prompts = case.prompts.as_ref()?;
    Some(vec![
        case.id.clone(),
        case.changed_lines?.to_string(),
        prompts.units.to_string(),
        prompts.tokens.to_string(),
        format_fraction(prompts.labelled_lines.part, prompts.labelled_lines.whole),
        format_fraction(prompts.needs.part, prompts.needs.whole),
    ])
}

fn build_missing_range_rows(case: &Outcome) -> Vec<Vec<String>> {
    let Some(prompts) = &case.prompts else { return Vec::new() };
    let labels = prompts.missing_labels.iter().map(|location| ("label", location));
    let all = labels.chain(prompts.missing_needs.iter().map(|location| ("needed", location)));
    all.map(|(kind, location)| vec![case.id.clone(), kind.to_owned(), location.to_string()])
        .collect()
}

fn build_review_row(run: &Run, case: &Outcome) -> Option<Vec<String>> {
    let matches = case.get_matches(run.get_basis())?;
    let shown = case.claims.iter().filter(|claim| claim.is_shown()).count();
    Some(vec![
        case.id.clone(),
        format_fraction(matches.pairs.len() as u64, case.labels.len() as u64),
        shown.to_string(),
        (case.claims.len() - shown).to_string(),
        case.work.map_or_else(|| "-".to_owned(), |work| work.calls.to_string()),
        case.work.map_or_else(|| "-".to_owned(), |work| work.input_tokens.to_string()),
    ])
}

fn build_unmatched_rows(run: &Run, case: &Outcome) -> Vec<Vec<String>> {
    let Some(matches) = case.get_matches(run.get_basis()) else { return Vec::new() };
    let row = |kind: String, location: String, text: &str| {
        vec![
            case.id.clone(),
            kind,
            location,
            truncate_with_ellipsis(text, MAX_TEXT_BYTES).into_owned(),
        ]
    };
    let labels = case.labels.iter().enumerate().filter_map(|(index, label)| {
        let kind =
            format!("label: {}", describe_miss(LossStage::find_for_label(case, matches, index)?));
        Some(row(kind, label.place.to_string(), &label.description))
    });
    let claims = case.claims.iter().enumerate();
    let claims = claims.filter(|(index, claim)| claim.is_shown() && !matches.has_claim(*index));
    labels
        .chain(claims.map(|(_, it)| row("finding".to_owned(), it.format_location(), &it.text)))
        .collect()
}
