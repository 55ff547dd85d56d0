//! The geometry of charts. Widths are percentages and heights are pixels, so that a chart fits any
//! screen while its text keeps its size.

use askama::Template;
use firstpass_api::v1::{Figures, Share, Span, Trends};
use jiff::civil::Date;

use crate::ui;

const TOP: f64 = 8.0;
const BASE: f64 = 148.0;
/// More labels would overlap on a narrow screen.
const MAX_LABELS: usize = 4;

/// Stacked columns, one for each bucket.
#[derive(Template)]
#[template(path = "trends/chart.html")]
pub struct Chart {
    title: &'static str,
    step: Span,
    legend: Vec<LegendItem>,
    grid_lines: Vec<GridLine>,
    columns: Vec<ChartColumn>,
    width: f64,
}

struct LegendItem {
    name: &'static str,
    colour: &'static str,
    total: String,
}

struct GridLine {
    y: f64,
    label: String,
}

struct ChartColumn {
    start: String,
    middle: f64,
    label: Option<String>,
    values: Vec<String>,
    tooltip: String,
    blocks: Vec<BarSegment>,
}

/// Extends from `start` by `length`: downward in a column, rightward in a `StackedBar`.
struct BarSegment {
    colour: &'static str,
    start: f64,
    length: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Count,
    Money,
    /// The series are percentiles, so values are cumulative and are not summed.
    Seconds,
}

/// Each series' name, colour and value, from the lowest in the stack.
type SeriesValues = Vec<(&'static str, &'static str, Option<f64>)>;

pub fn build_finding_charts(trends: &Trends) -> Vec<Chart> {
    let named = |(name, count): (&'static str, u64)| (name, name, Some(count as f64));
    vec![
        Chart::new("Findings by severity", trends, Unit::Count, |it| {
            it.severities.named().map(named).into()
        }),
        Chart::new("Findings by category", trends, Unit::Count, |it| {
            it.categories.named().map(named).into()
        }),
    ]
}

pub fn build_usage_charts(trends: &Trends) -> Vec<Chart> {
    let count = |count: u64| Some(count as f64);
    let mut charts = vec![
        Chart::new("Reviews", trends, Unit::Count, |it| {
            let others = it.reviews.saturating_sub(it.incomplete_reviews);
            vec![
                ("with a verdict", "accent", count(others)),
                ("incomplete", "warning", count(it.incomplete_reviews)),
            ]
        }),
        Chart::new("Time to first review", trends, Unit::Seconds, |it| {
            vec![
                ("median", "accent", it.first_review_median_secs.and_then(count)),
                ("9 in 10 within", "faint", it.first_review_p90_secs.and_then(count)),
            ]
        }),
        Chart::new("Tokens", trends, Unit::Count, |it| {
            vec![
                ("input", "accent", count(it.input_tokens)),
                ("output", "faint", count(it.output_tokens)),
            ]
        }),
    ];
    if trends.totals.cost.is_some() {
        charts
            .push(Chart::new("Cost", trends, Unit::Money, |it| vec![("cost", "accent", it.cost)]));
    }
    charts
}

impl Chart {
    fn new(
        title: &'static str,
        trends: &Trends,
        unit: Unit,
        read: impl Fn(&Figures) -> SeriesValues,
    ) -> Self {
        let bucket_values: Vec<_> =
            trends.series.iter().map(|bucket| read(&bucket.figures)).collect();
        let highest =
            bucket_values.iter().flat_map(|it| unit.compute_stack_tops(it)).fold(0.0, f64::max);
        let stride = unit.choose_tick_interval(highest);
        let strides = (highest / stride).ceil().max(1.0);
        let y = |value: f64| BASE - value / (stride * strides) * (BASE - TOP);
        let rule = |index: u32| {
            let value = stride * f64::from(index);
            let label = if index == 0 { "0".to_owned() } else { unit.format_value(Some(value)) };
            GridLine { y: y(value), label: label.replace(".0k", "k").replace(".0M", "M") }
        };

        let (count, step) = (bucket_values.len(), trends.step);
        let slot = 100.0 / count as f64;
        let column = |(index, series_values): (usize, &SeriesValues)| {
            let start = trends.series[index].start.clone();
            let has_label = (count - 1 - index).is_multiple_of(count.div_ceil(MAX_LABELS));
            let tooltip_lines =
                series_values.iter().map(|it| format!("\n{}: {}", it.0, unit.format_value(it.2)));
            let (mut blocks, mut floor) = (Vec::new(), 0.0);
            for (&(_, colour, _), top) in
                series_values.iter().zip(unit.compute_stack_tops(series_values))
            {
                if top > floor {
                    blocks.push(BarSegment { colour, start: y(top), length: y(floor) - y(top) });
                    floor = top;
                }
            }
            ChartColumn {
                middle: (index as f64 + 0.5) * slot,
                label: has_label.then(|| format_axis_label(&start, step)),
                values: series_values.iter().map(|it| unit.format_value(it.2)).collect(),
                tooltip: tooltip_lines.fold(start.clone(), |text, line| text + &line),
                start,
                blocks,
            }
        };
        let key =
            |(name, colour, total)| LegendItem { name, colour, total: unit.format_value(total) };
        Self {
            title,
            step,
            legend: read(&trends.totals).into_iter().map(key).collect(),
            grid_lines: (0..=strides as u32).map(rule).collect(),
            columns: bucket_values.iter().enumerate().map(column).collect(),
            width: (slot * 0.72).min(9.0),
        }
    }
}

impl Unit {
    fn format_value(self, value: Option<f64>) -> String {
        value.map_or("–".to_owned(), |value| match self {
            Self::Count => ui::compact(value),
            Self::Money => ui::money(value),
            Self::Seconds => firstpass_api::format::wait(value as u64),
        })
    }

    /// Where each series ends in a column.
    fn compute_stack_tops(self, series_values: &SeriesValues) -> Vec<f64> {
        let mut top = 0.0;
        let rise = |&(_, _, value): &(&str, &str, Option<f64>)| {
            top = value.unwrap_or(0.0) + if self == Self::Seconds { 0.0 } else { top };
            top
        };
        series_values.iter().map(rise).collect()
    }

    /// A round interval between grid lines, such that at most four intervals reach `highest`.
    fn choose_tick_interval(self, highest: f64) -> f64 {
        let least = (highest / 4.0).max(if self == Self::Money { 0.0001 } else { 1.0 });
        let time_intervals =
            [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400];
        let time_intervals =
            time_intervals.map(f64::from).into_iter().filter(|_| self == Self::Seconds);
        let decade = 10_f64.powf(least.log10().floor());
        let mut strides = time_intervals.chain([1.0, 2.0, 5.0].map(|times| times * decade));
        strides.find(|stride| *stride >= least).unwrap_or(10.0 * decade)
    }
}

fn format_axis_label(start: &str, step: Span) -> String {
    let format = if step == Span::Month { "%b %Y" } else { "%-d %b" };
    start.parse::<Date>().map(|date| date.strftime(format).to_string()).unwrap_or_default()
}

/// A horizontal stacked bar. It is hidden from screen readers, since its values are listed too.
#[derive(Template)]
#[template(path = "trends/strip.html")]
pub struct StackedBar {
    blocks: Vec<BarSegment>,
}

impl StackedBar {
    pub fn new(parts: impl IntoIterator<Item = (&'static str, u64)>, whole: u64) -> Self {
        let (mut blocks, mut start) = (Vec::new(), 0.0);
        for (colour, count) in parts.into_iter().filter(|(_, count)| *count > 0) {
            let length = count as f64 / whole as f64 * 100.0;
            blocks.push(BarSegment { colour, start, length });
            start += length;
        }
        Self { blocks }
    }

    pub fn from_outcomes(outcomes: &[Share]) -> Self {
        let parts = outcomes.iter().map(|it| (get_outcome_colour(&it.name), it.findings));
        Self::new(parts, outcomes.iter().map(|it| it.findings).sum())
    }
}

pub fn get_outcome_colour(outcome: &str) -> &'static str {
    match outcome {
        "fixed" => "good",
        "dismissed" => "warning",
        "merged_open" => "bad",
        "open" => "info",
        "abandoned" => "grey",
        "withdrawn" => "faint",
        _ => "style",
    }
}
