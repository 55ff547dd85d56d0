//! The list of all reviews, newest first, including pull requests no longer on the board.

use askama::Template;
use axum::extract::State;
use firstpass_report::Verdict;
use firstpass_store::{HistoryFilter, Page, PullDetails, PullRequestKey, Review, Store};

use super::{ApiError, HandlerResult, PageContext, QueryParameters, Select, pull, render_page, ui};
use firstpass_server::Server;

const PAGE_SIZE: u32 = 50;

#[derive(Template)]
#[template(path = "reviews.html")]
struct ReviewListPage {
    context: PageContext,
    repos: Select,
    /// Each review with the names of the rules that narrowed or skipped it.
    rows: Vec<(Review, PullDetails, Vec<String>)>,
    next: Option<i64>,
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let filter = HistoryFilter { repo: query.take_repo(&server)?, ..HistoryFilter::default() };
    let store = server.store();
    let found = store
        .list_reviews(&filter, Page { cursor: query.take("cursor")?, limit: PAGE_SIZE })
        .await?;
    let pulls: Vec<PullRequestKey> =
        found.items.iter().map(|it| PullRequestKey::new(&it.repo, it.number)).collect();
    let details = store.get_pull_details(&pulls).await?;
    let details = pulls.iter().map(|pull| details.get(pull).cloned().unwrap_or_default());
    let repos = Select::from_repos(store.list_known_repos().await?, filter.repo.as_deref());
    let mut rows = Vec::new();
    for (review, details) in found.items.into_iter().zip(details) {
        let rules = list_narrowing_rules(&store, &review).await?;
        rows.push((review, details, rules));
    }
    render_page(&ReviewListPage { context, repos, rows, next: found.next })
}

/// Loads the report only for a clean verdict, the only one that narrowing makes misleading.
async fn list_narrowing_rules(store: &Store, review: &Review) -> Result<Vec<String>, ApiError> {
    if review.verdict != Verdict::Clean.name() {
        return Ok(Vec::new());
    }
    let rules =
        pull::load_report(store, review.id).await?.into_iter().flat_map(|it| it.into_parts().rules);
    Ok(rules.filter(|rule| rule.narrowed || rule.skipped).map(|rule| rule.name).collect())
}
