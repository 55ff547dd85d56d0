//! Computes trends from the counters, and lists the findings of a module or kind.

use std::collections::BTreeMap;

use sqlx::AnyConnection;

use super::counters::{Facet, GLOBAL_SCOPE, LATENCY_MEASURE_PREFIX, Measure, NOT_POSTED};
use super::period::{DAY, Day, Period, Span, day_to_date, millis_to_day};
use super::statistics::{Bucket, Figures, Ranked, Severities, Share, Trends};
use crate::row::{Flattened, IfSelected, map_columns};
use crate::sql::sql;
use crate::{Finding, Outcome, Page, Paged, Result, Store};

const MAX_RANKING_ROWS: u32 = 50;
const FINDING_COUNT_SQL: &str = "SUM(blocker + warning + suggestion)";
const WEIGHTED_SEVERITY_SQL: &str = "SUM(4 * blocker + 2 * warning + suggestion)";
const OUTCOMES: [Outcome; 7] = [
    Outcome::Fixed,
    Outcome::Dismissed,
    Outcome::MergedOpen,
    Outcome::Open,
    Outcome::Abandoned,
    Outcome::Withdrawn,
    Outcome::FalseAlarm,
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrendFilter {
    pub repo: Option<String>,
    pub period: Period,
}

/// A row of a ranking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FindingGroup {
    Module(String),
    Kind(String),
}

struct FindingCountRow {
    start: Day,
    name: String,
    severities: Severities,
}

map_columns! {
    FindingCountRow { start: IfSelected("start"), name: "name", severities: Flattened }
}

struct MeasureRow {
    start: Day,
    measure: String,
    amount: f64,
}

map_columns! {
    MeasureRow { start: "start", measure: "measure", amount: "amount" }
}

/// Accumulates the statistics of one bucket or of the totals.
#[derive(Default)]
struct StatisticsAccumulator {
    figures: Figures,
    /// How many first reviews took each number of seconds.
    latencies: BTreeMap<u64, u64>,
}

struct TrendReader<'a> {
    connection: &'a mut AnyConnection,
    collation: &'static str,
    scope: &'a str,
    period: Period,
    today: Day,
}

impl Store {
    pub async fn compute_trends(&self, filter: &TrendFilter) -> Result<Trends> {
        let mut connection = self.db.acquire_reader().await?;
        let mut reader = TrendReader {
            connection: &mut connection,
            collation: self.db.get_binary_collation(),
            scope: filter.repo.as_deref().unwrap_or(GLOBAL_SCOPE),
            period: filter.period,
            today: millis_to_day(self.now()),
        };
        let (totals, series) = reader.read_series().await?;
        let outcomes = reader.read_ranking(Facet::Outcome, FINDING_COUNT_SQL).await?;
        let count = |name: &str| outcomes.iter().find(|it| it.name == name).map(|it| it.findings);
        let posted = OUTCOMES.map(|it| (it.to_string(), count(it.as_str()).unwrap_or(0)));
        let withheld = reader.read_ranking(Facet::Withheld, FINDING_COUNT_SQL).await?;
        Ok(Trends {
            period: filter.period,
            repo: filter.repo.clone(),
            step: filter.period.get_bucket_span(),
            totals,
            series,
            outcomes: compute_shares(posted.into()),
            not_posted: count(NOT_POSTED).unwrap_or(0),
            withheld: compute_shares(
                withheld.into_iter().map(|it| (it.name, it.findings)).collect(),
            ),
            modules: reader.read_ranking(Facet::Module, WEIGHTED_SEVERITY_SQL).await?,
            kinds: reader.read_ranking(Facet::Kind, FINDING_COUNT_SQL).await?,
            repositories: reader.read_ranking(Facet::Repository, FINDING_COUNT_SQL).await?,
        })
    }

    /// Every repository that has had a review, sorted.
    pub async fn list_reviewed_repositories(&self) -> Result<Vec<String>> {
        struct TrendRow {
            scope: String,
        }

        map_columns! {
            TrendRow { scope: "scope" }
        }
        let rows: Vec<TrendRow> =
            sql("SELECT scope FROM work_tallies WHERE span = $1 AND scope > $2 AND measure = $3")
                .bind(Span::Ever)
                .bind(GLOBAL_SCOPE)
                .bind(Measure::Reviews)
                .fetch_rows(&mut *self.db.acquire_reader().await?)
                .await?;
        let mut names: Vec<_> = rows.into_iter().map(|row| row.scope).collect();
        names.sort();
        Ok(names)
    }

    /// The findings that a ranking has counted for one row, newest first.
    pub async fn list_group_findings(
        &self,
        filter: &TrendFilter,
        group: &FindingGroup,
        page: Page,
    ) -> Result<Paged<Finding>> {
        let (column, name) = match group {
            FindingGroup::Module(name) => ("module =", name),
            FindingGroup::Kind(name) => ("kind =", name),
        };
        let mut select =
            sql("SELECT * FROM findings WHERE outcome NOT IN ('false_alarm', 'withdrawn')")
                .and(column, Some(name))
                .and("repo =", filter.repo.as_ref())
                .and("at >=", Some(filter.period.get_first_day(millis_to_day(self.now())) * DAY));
        if let Some(cursor) = page.cursor {
            let before = " AND (at, id) < (SELECT at, id FROM findings WHERE id =";
            select = select.push_bound(before, cursor).push(")");
        }
        self.fetch_ordered_page(select.push(" ORDER BY at DESC, id DESC"), page.limit).await
    }
}

impl TrendReader<'_> {
    async fn read_series(&mut self) -> Result<(Figures, Vec<Bucket>)> {
        let (step, first) = (self.period.get_bucket_span(), self.period.get_first_day(self.today));
        let within = |select: &str| {
            sql(format!("{select} span = $1 AND scope = $2 AND start >= $3"))
                .bind(step)
                .bind(self.scope)
                .bind(first)
        };
        let found = within("SELECT * FROM finding_tallies WHERE facet = 'category' AND");
        let work = within("SELECT start, measure, amount FROM work_tallies WHERE");
        let (mut totals, mut buckets) =
            (StatisticsAccumulator::default(), BTreeMap::<Day, StatisticsAccumulator>::new());
        for row in found.fetch_rows::<FindingCountRow>(self.connection).await? {
            for sums in [&mut totals, buckets.entry(row.start).or_default()] {
                sums.figures.add_findings(&row.name, row.severities);
            }
        }
        for row in work.fetch_rows::<MeasureRow>(self.connection).await? {
            for sums in [&mut totals, buckets.entry(row.start).or_default()] {
                sums.add_measure(&row);
            }
        }
        let first = match self.period {
            Period::All => buckets.keys().next().copied().unwrap_or(self.today),
            _ => first,
        };
        for day in first..=self.today {
            buckets.entry(step.get_start_day(day)).or_default();
        }
        let bucket = |(start, sums): (Day, StatisticsAccumulator)| Bucket {
            start: day_to_date(start).to_string(),
            figures: sums.into_statistics(),
        };
        Ok((totals.into_statistics(), buckets.into_iter().map(bucket).collect()))
    }

    async fn read_ranking(&mut self, facet: Facet, weight: &str) -> Result<Vec<Ranked>> {
        let collation = self.collation;
        // `facet` is a literal in the SQL, since a partial index cannot serve a bound parameter.
        let select = sql(format!(
            "SELECT name, CAST(SUM(blocker) AS BIGINT) AS blocker,
                 CAST(SUM(warning) AS BIGINT) AS warning,
                 CAST(SUM(suggestion) AS BIGINT) AS suggestion
             FROM finding_tallies WHERE facet = '{facet}' AND span = $1 AND scope = $2 AND start >= $3
             GROUP BY name HAVING {weight} > 0 ORDER BY {weight} DESC, name {collation} LIMIT $4"
        ));
        let rows: Vec<FindingCountRow> = select
            .bind(self.period.get_widest_span())
            .bind(self.scope)
            .bind(self.period.get_first_day(self.today))
            .bind(MAX_RANKING_ROWS)
            .fetch_rows(self.connection)
            .await?;
        let ranked = |FindingCountRow { name, severities, .. }| {
            let (repo, name) = match name.split_once(' ').filter(|_| facet == Facet::Module) {
                Some((repo, module)) => (Some(repo.to_owned()), module.to_owned()),
                None => (None, name),
            };
            Ranked { name, repo, findings: severities.total(), severities }
        };
        Ok(rows.into_iter().map(ranked).collect())
    }
}

impl StatisticsAccumulator {
    fn add_measure(&mut self, MeasureRow { measure, amount, .. }: &MeasureRow) {
        let (figures, count) = (&mut self.figures, *amount as u64);
        if let Some(seconds) =
            measure.strip_prefix(LATENCY_MEASURE_PREFIX).and_then(|it| it.parse().ok())
        {
            *self.latencies.entry(seconds).or_default() += count;
            return;
        }
        let sum = match measure.parse() {
            Ok(Measure::Reviews) => &mut figures.reviews,
            Ok(Measure::Incomplete) => &mut figures.incomplete_reviews,
            Ok(Measure::Shadow) => &mut figures.shadow_reviews,
            Ok(Measure::FromCi) => &mut figures.ci_reviews,
            Ok(Measure::Calls) => &mut figures.calls,
            Ok(Measure::InputTokens) => &mut figures.input_tokens,
            Ok(Measure::OutputTokens) => &mut figures.output_tokens,
            Ok(Measure::Cost) => return *figures.cost.get_or_insert(0.0) += amount,
            Err(_) => return,
        };
        *sum = sum.saturating_add(count);
    }

    fn into_statistics(self) -> Figures {
        let first_reviews: u64 = self.latencies.values().sum();
        let percentile = |percent: u64| {
            let (rank, mut seen) = ((first_reviews * percent).div_ceil(100), 0);
            self.latencies.iter().find_map(|(seconds, count)| {
                seen += count;
                (seen >= rank).then_some(*seconds)
            })
        };
        Figures {
            first_reviews,
            first_review_median_secs: percentile(50),
            first_review_p90_secs: percentile(90),
            // Rounded, because a floating-point sum depends on the order of addition.
            cost: self.figures.cost.map(|cost| (cost * 1e6).round() / 1e6),
            ..self.figures
        }
    }
}

fn compute_shares(counts: Vec<(String, u64)>) -> Vec<Share> {
    let total = counts.iter().map(|(_, findings)| findings).sum::<u64>().max(1) as f64;
    let share = |(name, findings): (String, u64)| Share {
        name,
        findings,
        share: (findings as f64 / total * 1e4).round() / 1e4,
    };
    counts.into_iter().map(share).collect()
}
