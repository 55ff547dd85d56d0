//! A pull request's three pages: its findings, its timeline and its model exchanges.

pub mod exchanges;
pub mod findings;
mod overview;
mod timeline;

use axum::extract::{Path, State};
use firstpass_report::{Coverage, FileReport, Report};
use firstpass_store::{CardFilter, Error, HistoryFilter, Page, PullDetails, PullRequestKey, Store};

use super::{ApiError, HandlerResult, PageContext, QueryParameters, ui};
use firstpass_server::Server;

/// The maximum number of a pull request's newest cards, reviews and events to load.
const HISTORY_PAGE: Page = Page { cursor: None, limit: 500 };

/// The path of a pull request's page, for [`PageContext::build_url`].
pub fn build_path(repo: impl AsRef<str>, number: impl ui::Number) -> String {
    format!("/pulls/{}/{}", ui::encode_url_part(repo), number.as_f64())
}

/// The path that expands `finding` on its pull request's page, regardless of pagination.
pub fn build_finding_path(finding: &firstpass_store::Finding) -> String {
    format!(
        "{}?finding={id}#finding-{id}",
        build_path(&finding.repo, finding.number),
        id = finding.id
    )
}

/// The heading shared by all pages of a pull request.
pub struct PullHeading {
    pub pull: PullRequestKey,
    pub details: PullDetails,
}

impl PullHeading {
    pub async fn load(server: &Server, pull: PullRequestKey) -> Result<Self, ApiError> {
        let known =
            server.store().get_pull_details(std::slice::from_ref(&pull)).await?.remove(&pull);
        let mut details = known.unwrap_or_default();
        if details.url.is_empty()
            && let Some((host, id)) = server.config().resolve_pull(&pull)
        {
            details.url = host.forge.build_pull_url(&id);
        }
        Ok(Self { pull, details })
    }

    pub fn format_name(&self) -> String {
        format!("{}#{}", ui::strip_repo_host(&self.pull.repo), self.pull.number)
    }

    pub fn build_path(&self) -> String {
        build_path(&self.pull.repo, self.pull.number)
    }

    /// The URL of the tab `tab`.
    pub fn build_tab_url(&self, context: &PageContext, tab: &str) -> String {
        context.build_url(ui::append_query(&self.build_path(), [("tab", tab)]))
    }
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(name): Path<String>,
    mut query: QueryParameters,
) -> HandlerResult {
    let unknown = || Error::NotFound("record of this pull request".to_owned());
    let (repo, number) = name.rsplit_once('/').ok_or_else(unknown)?;
    let pull = PullRequestKey::new(repo, number.parse().map_err(|_| unknown())?);
    let store = server.store();
    let (repo, number) = (Some(pull.repo.clone()), Some(pull.number));
    let cards = store
        .list_cards(&CardFilter { repo, number, ..CardFilter::default() }, HISTORY_PAGE)
        .await?;
    let reviews = store.list_reviews(&HistoryFilter::from_pull(&pull), HISTORY_PAGE).await?;
    let (cards, reviews) = (cards.items, reviews.items);
    if cards.is_empty() && reviews.is_empty() {
        return Err(unknown().into());
    }
    let heading = PullHeading::load(&server, pull).await?;
    match query.take::<String>("tab")?.as_deref() {
        None => overview::show_page(&store, context, heading, cards, reviews, query).await,
        Some("timeline") => timeline::show_page(&store, context, heading, &cards, reviews).await,
        Some("exchanges") => exchanges::list_exchanges(&server, context, heading, query).await,
        Some(_) => Err(ApiError::invalid("`tab` is `timeline` or `exchanges`")),
    }
}

/// `None` if the review is missing or this version cannot deserialize its report.
pub async fn load_report(store: &Store, review: i64) -> Result<Option<Report>, ApiError> {
    Ok(store.get_review(review).await?.and_then(|it| serde_json::from_value(it.report).ok()))
}

/// The files that no model read, failures first.
pub fn list_unreviewed_files(report: &Report) -> Vec<&FileReport> {
    let mut files: Vec<_> =
        report.files.iter().filter(|it| it.status != Coverage::Reviewed).collect();
    files.sort_by_key(|it| (it.status != Coverage::Failed, it.status != Coverage::Skipped));
    files
}
