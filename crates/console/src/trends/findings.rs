//! The findings that were counted for a module or a kind.

use askama::Template;
use axum::extract::State;
use firstpass_store::{Finding, FindingGroup, Page, Paged, Store, TrendFilter};

use super::read_filter;
use crate::{ApiError, Csv, HandlerResult, PageContext, QueryParameters, render_page, ui};
use firstpass_api::format;
use firstpass_server::Server;
use firstpass_server::api::IntoApi;

const MAX_EXPORT_ROWS: usize = 2000;

#[derive(Template)]
#[template(path = "trends/findings.html")]
struct FindingListPage {
    context: PageContext,
    filter: TrendFilter,
    name: String,
    found: Paged<Finding>,
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    query: QueryParameters,
) -> HandlerResult {
    let store = server.store();
    let (filter, group, page) = parse_query(&store, query).await?;
    let found = store.list_group_findings(&filter, &group, page).await?;
    let (FindingGroup::Module(name) | FindingGroup::Kind(name)) = group;
    render_page(&FindingListPage { context, filter, name, found })
}

pub async fn export_csv(State(server): State<Server>, query: QueryParameters) -> HandlerResult {
    let store = server.store();
    let (filter, group, Page { mut cursor, .. }) = parse_query(&store, query).await?;
    let mut table = Csv::new(&[
        "time",
        "repository",
        "number",
        "path",
        "line",
        "severity",
        "category",
        "title",
        "outcome",
    ]);
    let mut written = 0;
    while written < MAX_EXPORT_ROWS {
        let page = store.list_group_findings(&filter, &group, Page { cursor, limit: 500 }).await?;
        written += page.items.len();
        for finding in page.items {
            let outcome = get_outcome_name(&finding).to_owned();
            let Finding { at, repo, number, path, line, severity, category, title, .. } = finding;
            let line = line.map(|line| line.to_string()).unwrap_or_default();
            table.write_row([
                ui::format_iso_time(at),
                repo,
                number.to_string(),
                path,
                line,
                severity,
                category,
                title,
                outcome,
            ]);
        }
        cursor = page.next;
        if cursor.is_none() {
            return Ok(crate::download_csv("findings", table.into_text()));
        }
    }
    table.write_row([format!(
        "Only the newest {MAX_EXPORT_ROWS} are listed; choose a shorter period."
    )]);
    Ok(crate::download_csv("findings", table.into_text()))
}

async fn parse_query(
    store: &Store,
    mut query: QueryParameters,
) -> Result<(TrendFilter, FindingGroup, Page), ApiError> {
    let (_, filter) = read_filter(store, &mut query).await?;
    let group = match (query.take("module")?, query.take("kind")?) {
        (Some(module), None) => FindingGroup::Module(module),
        (None, Some(kind)) => FindingGroup::Kind(kind),
        _ => return Err(ApiError::invalid("give either a `kind` or a `module`")),
    };
    Ok((filter, group, query.into_page()?))
}

fn get_outcome_name(finding: &Finding) -> &'static str {
    if finding.shadow { "not_posted" } else { finding.outcome.as_str() }
}

impl FindingListPage {
    fn build_overview_path(&self) -> String {
        let repo = self.filter.repo.as_deref().unwrap_or_default();
        ui::append_query("/trends", [("repo", repo), ("period", self.filter.period.as_str())])
    }
}
