//! The trends pages: quality metrics over time, and the findings per module and kind.

mod chart;
pub mod findings;

use askama::Template;
use axum::extract::State;
use firstpass_api::v1::{Ranked, Trends};
use firstpass_server::api::IntoApi;
use firstpass_store::{Period, Store, TrendFilter};

use self::chart::{Chart, StackedBar};
use super::{ApiError, HandlerResult, PageContext, QueryParameters, Select, render_page, ui};
use firstpass_api::format;
use firstpass_server::{Server, stats};

/// Further rows of a ranking are collapsed.
const VISIBLE_ROW_COUNT: usize = 10;

#[derive(Template)]
#[template(path = "trends/overview.html")]
struct TrendsPage {
    context: PageContext,
    /// None until something has been reviewed.
    repositories: Option<Select>,
    charts: Vec<Chart>,
    work_charts: Vec<Chart>,
    outcomes: StackedBar,
    rankings: Vec<Ranking>,
    trends: Trends,
}

struct Ranking {
    title: &'static str,
    column: &'static str,
    about: &'static str,
    first: Vec<RankingRowView>,
    rest: Vec<RankingRowView>,
}

struct RankingRowView {
    blockers: u64,
    findings: u64,
    name: String,
    /// Displayed after `name`: a module's repository, or a repository's host.
    qualifier: String,
    link: String,
    bar: StackedBar,
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let store = server.store();
    let (known, filter) = read_filter(&store, &mut query).await?;
    query.reject_unknown()?;
    let trends = store.compute_trends(&filter).await?.into_api();
    render_page(&TrendsPage {
        charts: chart::build_finding_charts(&trends),
        work_charts: chart::build_usage_charts(&trends),
        outcomes: StackedBar::from_outcomes(&trends.outcomes),
        rankings: build_rankings(&trends),
        context,
        repositories: (!known.is_empty())
            .then(|| Select::from_repos(known, filter.repo.as_deref())),
        trends,
    })
}

pub async fn export_csv(State(server): State<Server>, mut query: QueryParameters) -> HandlerResult {
    let store = server.store();
    let (_, filter) = read_filter(&store, &mut query).await?;
    query.reject_unknown()?;
    let table = firstpass_api::format_trends_csv(&store.compute_trends(&filter).await?.into_api());
    Ok(crate::download_csv(&format!("trends-{}", filter.period), table))
}

/// Returns the reviewed repositories, and the filter parsed from `query`.
async fn read_filter(
    store: &Store,
    query: &mut QueryParameters,
) -> Result<(Vec<String>, TrendFilter), ApiError> {
    let (repo, period) = (query.take::<String>("repo")?, query.take("period")?);
    let known = store.list_reviewed_repositories().await?;
    let filter = stats::build_trend_filter(&known, repo.as_deref(), period)?;
    Ok((known, filter))
}

fn build_rankings(trends: &Trends) -> Vec<Ranking> {
    let (period, chosen) = (trends.period.as_str(), trends.repo.as_deref());
    let build_findings_path = |group: &str, row: &Ranked| {
        let repo = row.repo.as_deref().or(chosen).unwrap_or_default();
        ui::append_query(
            "/trends/findings",
            [("repo", repo), ("period", period), (group, &row.name)],
        )
    };
    let ranking = |title, column, about, ranked: &[Ranked], link: &dyn Fn(&Ranked) -> String| {
        let max_findings = ranked.iter().map(|row| row.findings).max().unwrap_or(1);
        let row = |ranked: &Ranked| {
            let repo = ranked.repo.as_deref().filter(|_| chosen.is_none());
            RankingRowView {
                name: ranked.name.clone(),
                qualifier: repo.map_or("", ui::strip_repo_host).to_owned(),
                link: link(ranked),
                bar: StackedBar::new(ranked.severities.named(), max_findings),
                blockers: ranked.severities.blocker,
                findings: ranked.findings,
            }
        };
        let mut rows = ranked.iter().map(row);
        let first = rows.by_ref().take(VISIBLE_ROW_COUNT).collect();
        Ranking { title, column, about, first, rest: rows.collect() }
    };
    let weights = "A blocker weighs 4, a warning 2, a suggestion 1";
    let mut rankings = vec![
        ranking("Worst modules", "Module", weights, &trends.modules, &|row| {
            build_findings_path("module", row)
        }),
        ranking(
            "Most frequent kinds",
            "Kind",
            "From the check, or the title’s words",
            &trends.kinds,
            &|row| build_findings_path("kind", row),
        ),
    ];
    if trends.repositories.len() > 1 {
        let own =
            |row: &Ranked| ui::append_query("/trends", [("repo", &*row.name), ("period", period)]);
        let mut repositories =
            ranking("Repositories", "Repository", "", &trends.repositories, &own);
        for row in repositories.first.iter_mut().chain(&mut repositories.rest) {
            if let Some((host, name)) = row.name.split_once('/') {
                (row.qualifier, row.name) = (host.to_owned(), name.to_owned());
            }
        }
        rankings.push(repositories);
    }
    rankings
}

impl TrendsPage {
    fn list_period_options(&self) -> Vec<(Period, bool)> {
        Period::ALL
            .iter()
            .map(|&period| (period, period.into_api() == self.trends.period))
            .collect()
    }

    fn count_posted(&self) -> u64 {
        self.trends.outcomes.iter().map(|it| it.findings).sum()
    }

    fn format_outcome_share(&self, outcome: &str) -> String {
        let found = self.trends.outcomes.iter().find(|it| it.name == outcome);
        found
            .filter(|_| self.count_posted() > 0)
            .map_or("–".to_owned(), |it| format::percent(it.share))
    }
}
