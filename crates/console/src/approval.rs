//! The page of an `approve` card: its commit, the status of each condition, and Unblock.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, State as Shared};
use firstpass_report::{FileReport, Report};
use firstpass_store::{Card, Error, HistoryFilter, Kind, Page, Review, State, Store};

use super::cards::is_in_progress;
use super::inspections::{InspectionResult, PendingInspections};
use super::pull::{self, PullHeading};
use super::{ApiError, HandlerResult, PageContext, render_page, ui};
use firstpass_server::Server;
use firstpass_server::work::ApprovalPreview;

#[derive(Template)]
#[template(path = "approval.html")]
struct ApprovalPage {
    context: PageContext,
    heading: PullHeading,
    card: Card,
    /// Set only while the card is blocked and after the forge has responded.
    reading: Option<Arc<InspectionResult>>,
    report: Option<Report>,
}

impl ApprovalPage {
    fn get_head(&self) -> &str {
        self.card.head.as_deref().unwrap_or_default()
    }

    fn is_live(&self) -> bool {
        is_in_progress(&self.card) || (self.card.state == State::Blocked && self.reading.is_none())
    }

    fn get_inspection(&self) -> Option<&ApprovalPreview> {
        self.reading.as_ref()?.found.as_ref().ok()
    }

    fn get_inspection_error(&self) -> Option<&String> {
        self.reading.as_ref()?.found.as_ref().err()
    }

    fn is_all_met(&self) -> bool {
        self.get_inspection().is_some_and(|found| found.conditions.iter().all(|it| it.is_met))
    }

    fn list_unreviewed_files(&self) -> Vec<&FileReport> {
        self.report.iter().flat_map(pull::list_unreviewed_files).collect()
    }

    fn build_action_url(&self, name: &str) -> String {
        self.context.build_url(format!("/cards/{}/{name}", self.card.id))
    }
}

pub async fn show_page(
    Shared(server): Shared<Server>,
    Extension(inspections): Extension<PendingInspections>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let store = server.store();
    let card = store.get_card(id).await?.filter(|card| card.kind == Kind::Approve);
    let card = card.ok_or_else(|| Error::NotFound(format!("approve card {id}")))?;
    let heading = PullHeading::load(&server, card.get_pull()).await?;
    let reading = match card.state {
        State::Blocked => inspections.take_result(&server, &card).await,
        _ => None,
    };
    let mut page = ApprovalPage { context, heading, card, reading, report: None };
    let current_report = page.get_inspection().and_then(|found| found.report.clone());
    page.report = match current_report {
        None => load_stored_report(&store, &page.card).await?,
        current_report => current_report,
    };
    render_page(&page)
}

async fn load_stored_report(store: &Store, card: &Card) -> Result<Option<Report>, ApiError> {
    let reviews = store
        .list_reviews(&HistoryFilter::from_pull(&card.get_pull()), Page::default())
        .await?
        .items;
    let matches_card = |review: &&Review| {
        review.reporter.is_none()
            && Some(&review.head) == card.head.as_ref()
            && Some(&review.merge_base) == card.merge_base.as_ref()
    };
    match reviews.iter().find(matches_card) {
        Some(review) => pull::load_report(store, review.id).await,
        None => Ok(None),
    }
}
