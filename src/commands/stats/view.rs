//! The trends as text, with small charts.

use anstyle::Style;
use firstpass_api::format::{compact, count, counted, in_words, money, percent, wait};
use firstpass_api::v1::{Figures, Ranked, Share, Trends};
use firstpass_report::escape::to_single_line;

use crate::terminal::table::render_table;

const HEADING: Style = Style::new().bold();
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BAR_WIDTH: f64 = 20.0;
const RANKED_ROWS: usize = 10;

pub fn render_trends(trends: &Trends) -> String {
    let scope = to_single_line(trends.repo.as_deref().unwrap_or("All repositories"));
    let title = format!("{HEADING}{scope}, {}{HEADING:#}\n", trends.period.label().to_lowercase());
    if trends.is_empty() {
        return format!(
            "{title}Nothing was reviewed in this period. Try `--period all`, or open a pull request.\n"
        );
    }
    let start = to_single_line(trends.series.first().map_or("", |bucket| &bucket.start));
    let sections = [
        (format!("Each {} since {start}", trends.step), render_time_series(trends)),
        ("What became of posted findings".to_owned(), render_shares(&trends.outcomes)),
        ("Worst modules".to_owned(), render_ranking(&trends.modules)),
        ("Most frequent kinds".to_owned(), render_ranking(&trends.kinds)),
        (
            "Repositories".to_owned(),
            render_ranking(if trends.repo.is_none() { &trends.repositories } else { &[] }),
        ),
        ("Withheld, and counted nowhere else".to_owned(), render_shares(&trends.withheld)),
    ];
    let mut text = title;
    for (heading, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("\n{HEADING}{heading}{HEADING:#}\n");
        text.extend(body.lines().map(|line| format!("  {line}\n")));
    }
    text
}

fn render_time_series(trends: &Trends) -> String {
    let totals = &trends.totals;
    let chart = |value: &dyn Fn(&Figures) -> f64| {
        render_sparkline(
            &trends.series.iter().map(|bucket| value(&bucket.figures)).collect::<Vec<_>>(),
        )
    };
    let sum = |name: &str, value: &dyn Fn(&Figures) -> u64, note: String| {
        [name.to_owned(), compact(value(totals)), chart(&|it| value(it) as f64), note]
    };
    let review_kinds = [
        (totals.incomplete_reviews, "incomplete"),
        (totals.shadow_reviews, "not posted"),
        (totals.ci_reviews, "from CI"),
    ];
    let review_kinds =
        review_kinds.iter().filter(|it| it.0 > 0).map(|it| format!("{} {}", count(it.0), it.1));
    let mut rows = vec![
        sum("Reviews", &|it| it.reviews, review_kinds.collect::<Vec<_>>().join(", ")),
        sum("Findings", &|it| it.findings, String::new()),
    ];
    for (index, (name, _)) in totals.severities.named().iter().enumerate() {
        rows.push(sum(&format!("· {name}"), &|it| it.severities.named()[index].1, String::new()));
    }
    for (index, (name, _)) in totals.categories.named().iter().enumerate() {
        rows.push(sum(&format!("· {name}"), &|it| it.categories.named()[index].1, String::new()));
    }
    if let Some((median, p90)) = totals.first_review_median_secs.zip(totals.first_review_p90_secs) {
        let chart = chart(&|it| it.first_review_median_secs.unwrap_or(0) as f64);
        let note = format!("median; 9 in 10 within {}", wait(p90));
        rows.push(["Time to first review".to_owned(), wait(median), chart, note]);
    }
    rows.push(sum("Input tokens", &|it| it.input_tokens, String::new()));
    rows.push(sum("Output tokens", &|it| it.output_tokens, String::new()));
    if let Some(cost) = totals.cost {
        let chart = chart(&|it| it.cost.unwrap_or(0.0));
        rows.push(["Cost".to_owned(), money(cost), chart, String::new()]);
    }
    render_table(rows)
}

/// Scales to the maximum of `values`, and draws zero as a dot.
fn render_sparkline(values: &[f64]) -> String {
    let max_value = values.iter().copied().fold(0.0, f64::max);
    let level = |value: f64| ((value / max_value * 8.0).ceil() as usize).clamp(1, 8) - 1;
    values.iter().map(|&value| if value > 0.0 { LEVELS[level(value)] } else { '·' }).collect()
}

fn render_bar(part: f64) -> String {
    "█".repeat((part.min(1.0) * BAR_WIDTH).ceil() as usize)
}

fn render_shares(shares: &[Share]) -> String {
    let row = |it: &Share| {
        [in_words(&it.name), count(it.findings), percent(it.share), render_bar(it.share)]
    };
    render_table(shares.iter().filter(|it| it.findings > 0).map(row))
}

fn render_ranking(ranked: &[Ranked]) -> String {
    let shown = &ranked[..ranked.len().min(RANKED_ROWS)];
    let max_value = shown.iter().map(|it| it.findings).max().unwrap_or(1) as f64;
    let row = |it: &Ranked| {
        let repo = it.repo.as_ref().and_then(|repo| repo.split_once('/'));
        let name = repo.map_or(it.name.clone(), |(_, repo)| format!("{repo}: {}", it.name));
        let blockers = counted(it.severities.blocker, "blocker");
        [name, count(it.findings), blockers, render_bar(it.findings as f64 / max_value)]
    };
    render_table(shown.iter().map(row))
}
