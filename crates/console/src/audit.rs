//! The audit log: search, pages and export.

use std::time::Duration;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use firstpass_store::{AuditEvent, AuditFilter, Error, Millis, Page, PullRequestKey};
use futures_util::{StreamExt, stream};
use jiff::civil::Date;

use super::{
    ApiError, Csv, HandlerResult, PageContext, QueryParameters, Select, pull, render_page, ui,
};
use firstpass_server::Server;

const PAGE_SIZE: u32 = 100;
/// Search time limit per page, after which the page links to a continuation.
const SEARCH_TIMEOUT: Duration = Duration::from_millis(80);
const MILLIS_PER_DAY: Millis = 86_400_000;
const COLUMNS: [&str; 10] =
    ["id", "time", "actor", "action", "repository", "number", "card", "from", "to", "note"];

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditLogPage {
    context: PageContext,
    filter: AuditFilter,
    repos: Select,
    events: Vec<AuditEvent>,
    next: Option<i64>,
}

impl AuditLogPage {
    fn get_event_pull(&self, event: &AuditEvent) -> Option<PullRequestKey> {
        Some(PullRequestKey::new(event.repo.as_ref()?, event.number?))
            .filter(|pull| *pull != PullRequestKey::none())
    }

    fn format_last_day(&self) -> String {
        self.filter.until.map(|end| ui::format_date(end - MILLIS_PER_DAY)).unwrap_or_default()
    }

    /// The active filters that have no form field, as (query parameter, value).
    fn list_extra_filters(&self) -> Vec<(&'static str, String)> {
        let AuditFilter { number, card_id, actor, action, .. } = self.filter.clone();
        let all = [
            ("number", number.map(|it| it.to_string())),
            ("card_id", card_id.map(|it| it.to_string())),
            ("actor", actor),
            ("action", action),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

fn parse_audit_filter(
    server: &Server,
    query: &mut QueryParameters,
) -> Result<AuditFilter, ApiError> {
    let mut parse_day_start = |name| -> Result<_, ApiError> {
        let day: Option<Date> = query.take(name)?;
        let since_1970 = |day: Date| day.duration_since(Date::constant(1970, 1, 1));
        Ok(day.map(|day| since_1970(day).as_secs() * 1000))
    };
    let (since, until) =
        (parse_day_start("from")?, parse_day_start("to")?.map(|start| start + MILLIS_PER_DAY));
    Ok(AuditFilter { since, until, ..query.take_audit_filter(server)? })
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let (filter, store) = (parse_audit_filter(&server, &mut query)?, server.store());
    let page = Page { cursor: query.take("cursor")?, limit: PAGE_SIZE };
    let found = store.search_audit(&filter, page, SEARCH_TIMEOUT).await?;
    let repos = Select::from_repos(store.list_known_repos().await?, filter.repo.as_deref());
    render_page(&AuditLogPage { context, filter, repos, events: found.items, next: found.next })
}

/// Streams all matching events page by page. An error aborts the download, so that a partial file
/// never looks complete.
pub async fn export_csv(State(server): State<Server>, mut query: QueryParameters) -> HandlerResult {
    let (filter, store) = (parse_audit_filter(&server, &mut query)?, server.store());
    let page = |cursor| Page { cursor, limit: 500 };
    let first = store.search_audit(&filter, page(None), SEARCH_TIMEOUT).await?;
    let start = format_csv_rows(Csv::new(&COLUMNS), first.items);
    let rest = stream::try_unfold(first.next, move |cursor| {
        let (store, filter) = (store.clone(), filter.clone());
        async move {
            if cursor.is_none() {
                return Ok::<_, Error>(None);
            }
            let found = store.list_audit_events(&filter, page(cursor)).await?;
            Ok(Some((format_csv_rows(Csv::default(), found.items), found.next)))
        }
    });
    Ok(crate::download_csv("audit", Body::from_stream(stream::iter([Ok(start)]).chain(rest))))
}

fn format_csv_rows(mut table: Csv, events: Vec<AuditEvent>) -> String {
    fn format_cell(value: Option<impl ToString>) -> String {
        value.map(|it| it.to_string()).unwrap_or_default()
    }
    for event in events {
        table.write_row([
            event.id.to_string(),
            ui::format_iso_time(event.at),
            event.actor,
            event.action,
            format_cell(event.repo),
            format_cell(event.number),
            format_cell(event.card_id),
            format_cell(event.from_state),
            format_cell(event.to_state),
            format_cell(event.note),
        ]);
    }
    table.into_text()
}
