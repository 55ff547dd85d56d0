//! The trends as CSV.

use crate::csv::Csv;
use crate::v1::{Figures, Ranked, Trends};

/// Formats `trends` with one row per metric, suitable for a pivot table.
pub fn format_trends_csv(trends: &Trends) -> String {
    let mut table = Csv::new(&["section", "repository", "item", "figure", "value"]);
    let mut add = |section: &str, repo: Option<&String>, item: &str, values: Vec<Metric>| {
        let repo = repo.or(trends.repo.as_ref()).map_or("", String::as_str);
        for (figure, value) in values {
            table.write_row([section, repo, item, figure, &value]);
        }
    };
    add("total", None, trends.period.as_str(), list_figure_metrics(&trends.totals));
    for bucket in &trends.series {
        add(trends.step.as_str(), None, &bucket.start, list_figure_metrics(&bucket.figures));
    }
    for (section, shares) in [("outcome", &trends.outcomes), ("withheld", &trends.withheld)] {
        for it in shares {
            let values =
                vec![("findings", it.findings.to_string()), ("share", it.share.to_string())];
            add(section, None, &it.name, values);
        }
    }
    add("outcome", None, "not_posted", vec![("findings", trends.not_posted.to_string())]);
    let rankings = [
        ("module", &trends.modules),
        ("kind", &trends.kinds),
        ("repository", &trends.repositories),
    ];
    for (section, ranking) in rankings {
        for row in ranking {
            add(section, row.repo.as_ref(), &row.name, list_ranking_metrics(row));
        }
    }
    table.into_text()
}

/// A metric's name and value. A missing value is an empty string.
type Metric = (&'static str, String);

fn list_figure_metrics(figures: &Figures) -> Vec<Metric> {
    let counts = [
        ("reviews", figures.reviews),
        ("incomplete_reviews", figures.incomplete_reviews),
        ("shadow_reviews", figures.shadow_reviews),
        ("ci_reviews", figures.ci_reviews),
        ("first_reviews", figures.first_reviews),
        ("calls", figures.calls),
        ("input_tokens", figures.input_tokens),
        ("output_tokens", figures.output_tokens),
        ("findings", figures.findings),
    ];
    let counts = counts.into_iter().chain(figures.severities.named());
    let counts = counts.chain(figures.categories.named()).map(|(name, it)| (name, it.to_string()));
    let optional = [
        ("first_review_median_secs", figures.first_review_median_secs.map(|it| it.to_string())),
        ("first_review_p90_secs", figures.first_review_p90_secs.map(|it| it.to_string())),
        ("cost", figures.cost.map(|it| it.to_string())),
    ];
    counts.chain(optional.map(|(name, value)| (name, value.unwrap_or_default()))).collect()
}

fn list_ranking_metrics(row: &Ranked) -> Vec<Metric> {
    let counts = [("findings", row.findings)].into_iter().chain(row.severities.named());
    counts.map(|(name, count)| (name, count.to_string())).collect()
}
