//! Paged lists, newest first.

use axum::Json;
use axum::extract::State;
use firstpass_api::v1::{AuditPage, CardPage, DeliveryPage, FindingPage, ReviewPage};
use firstpass_store::{CardFilter, DeliveryFilter, HistoryFilter, Paged};

use super::{ApiError, IntoApi, QueryParameters};
use crate::Server;

type JsonResponse<T> = Result<Json<T>, ApiError>;

pub async fn list_cards(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<CardPage> {
    let filter = CardFilter {
        kind: query.take("kind")?,
        state: query.take("state")?,
        repo: query.take_repo(&server)?,
        number: query.take::<u32>("number")?.map(Into::into),
        archived: query.take("archived")?,
        superseded: None,
    };
    let Paged { items, next } = server.store().list_cards(&filter, query.into_page()?).await?;
    Ok(Json(CardPage { cards: items.into_api(), next }))
}

pub async fn list_reviews(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<ReviewPage> {
    let filter = parse_history_filter(&server, &mut query)?;
    let Paged { items, next } = server.store().list_reviews(&filter, query.into_page()?).await?;
    Ok(Json(ReviewPage { reviews: items.into_api(), next }))
}

pub async fn list_findings(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<FindingPage> {
    let (filter, outcome) = (parse_history_filter(&server, &mut query)?, query.take("outcome")?);
    let Paged { items, next } =
        server.store().list_findings(&filter, outcome, query.into_page()?).await?;
    Ok(Json(FindingPage { findings: items.into_api(), next }))
}

pub async fn list_audit_events(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<AuditPage> {
    let filter = query.take_audit_filter(&server)?;
    let Paged { items, next } =
        server.store().list_audit_events(&filter, query.into_page()?).await?;
    Ok(Json(AuditPage { events: items.into_api(), next }))
}

pub async fn list_deliveries(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> JsonResponse<DeliveryPage> {
    let filter = DeliveryFilter { state: query.take("state")?, subject: query.take("subject")? };
    let Paged { items, next } = server.store().list_deliveries(&filter, query.into_page()?).await?;
    Ok(Json(DeliveryPage { deliveries: items.into_api(), next }))
}

fn parse_history_filter(
    server: &Server,
    query: &mut QueryParameters,
) -> Result<HistoryFilter, ApiError> {
    Ok(HistoryFilter {
        repo: query.take_repo(server)?,
        number: query.take::<u32>("number")?.map(Into::into),
        since: query.take("since")?,
    })
}
