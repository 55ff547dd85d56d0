//! An evaluation's figures, as tables.

mod cases;
mod metrics;
mod table;

use firstpass_eval::{Comparison, CoverageGap, Run, RunMetrics, ScoreCounts, Scores, Setup};

use self::metrics::{Metric, list_summary_metrics};
pub use self::table::Table;
use self::table::{format_fraction, format_percent};

pub fn build_run_tables(run: &Run, figures: &RunMetrics, verbose: bool) -> Vec<Table> {
    let setup = list_setup_fields(&figures.setup).into_iter();
    let setup = setup.filter_map(|(name, value)| Some(vec![name.to_owned(), value?]));
    let mut tables = vec![Table::new(&["Setup", ""], 2, setup)];
    if verbose {
        tables.extend(cases::build_tables(run));
    }
    for (title, scores) in [("By place", &figures.by_place), ("By meaning", &figures.by_meaning)] {
        tables.extend(scores.as_ref().map(|scores| build_breakdown_table(title, scores)));
    }
    let rows =
        list_summary_metrics(figures).into_iter().map(|figure| vec![figure.name, figure.formatted]);
    tables.push(Table::new(&["Figures", ""], 1, rows));
    tables.push(Table::new(
        &["Not measured in full", "", ""],
        3,
        figures.gaps.iter().map(build_gap_row),
    ));
    tables
}

pub fn build_comparison_tables(comparison: &Comparison) -> Vec<Table> {
    let Comparison { a, b, left_out, found_only_by_a, found_only_by_b } = comparison;
    let setups = list_setup_fields(&a.setup).into_iter().zip(list_setup_fields(&b.setup));
    let setups = setups.filter(|((_, a), (_, b))| a.is_some() || b.is_some());
    let setups = setups.map(|((name, a), (_, b))| {
        vec![name.to_owned(), a.unwrap_or_default(), b.unwrap_or_default()]
    });
    let found =
        [("A", found_only_by_a), ("B", found_only_by_b)].into_iter().flat_map(|(run, found)| {
            found.iter().map(|it| vec![run.to_owned(), it.id.clone(), it.label.place.to_string()])
        });
    vec![
        Table::new(&["Setup", "A", "B"], 3, setups),
        Table::new(
            &["Figures", "A", "B", "Change"],
            1,
            build_comparison_rows(&list_summary_metrics(a), &list_summary_metrics(b)),
        ),
        Table::new(&["Found only by", "Case", "Label"], 3, found),
        Table::new(
            &["Left out: not measured alike in both"],
            1,
            left_out.iter().map(|id| vec![id.clone()]),
        ),
    ]
}

fn build_comparison_rows(a: &[Metric], b: &[Metric]) -> Vec<Vec<String>> {
    let only_in_b = b.iter().filter(|figure| a.iter().all(|other| other.name != figure.name));
    let row = |figure: &Metric| {
        let [one, other] = [a, b].map(|all| all.iter().find(|it| it.name == figure.name));
        let shown =
            |it: Option<&Metric>| it.map_or_else(|| "-".to_owned(), |it| it.formatted.clone());
        let change = one.zip(other).map(|(one, other)| other.format_change_from(one));
        vec![figure.name.clone(), shown(one), shown(other), change.unwrap_or_default()]
    };
    a.iter().chain(only_in_b).map(row).collect()
}

fn list_setup_fields(setup: &Setup) -> [(&'static str, Option<String>); 7] {
    [
        ("Findings from", setup.findings.clone()),
        ("Model", setup.model.clone()),
        ("Verifier", setup.verifier.clone()),
        ("Judge", setup.judge.clone()),
        ("Effort", setup.effort.clone()),
        ("Least severity", setup.min_severity.clone()),
        ("Widened to", setup.widen.map(|lines| format!("{lines} lines"))),
    ]
}

fn build_breakdown_table(title: &str, scores: &Scores) -> Table {
    let row = |group: &str, name: &str, tally: &ScoreCounts| {
        vec![
            group.to_owned(),
            name.to_owned(),
            format_fraction(tally.labels_found, tally.labels),
            format_fraction(tally.findings_matched, tally.findings),
            format_percent(tally.precision),
            format_percent(tally.recall),
            format_percent(tally.f1),
        ]
    };
    let groups = [
        ("source", &scores.by_source),
        ("category", &scores.by_category),
        ("language", &scores.by_language),
        ("context", &scores.by_context),
    ];
    let mut rows = vec![row("all", "", &scores.all)];
    for (group, tallies) in groups {
        rows.extend(tallies.iter().map(|(name, tally)| row(group, name, tally)));
    }
    Table::new(
        &[title, "", "Labels found", "Findings matched", "Precision", "Recall", "F1"],
        2,
        rows,
    )
}

fn build_gap_row(gap: &CoverageGap) -> Vec<String> {
    vec![gap.id.clone(), metrics::describe_gap(gap.kind).to_owned(), gap.cause.clone()]
}
