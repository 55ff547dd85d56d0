//! Handlers that get, unblock, retry and cancel a card.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use firstpass_api::v1;
use firstpass_store::{Card, Error, Operator};

use super::IntoApi;
use super::error::ApiError;
use super::parameters::PathId;
use crate::Server;

type CardResponse = Result<Json<v1::Card>, ApiError>;

pub async fn get_card(State(server): State<Server>, id: PathId) -> CardResponse {
    let Path(id) = id?;
    let card = server.store().get_card(id).await?.into_api();
    Ok(Json(card.ok_or_else(|| Error::NotFound(format!("card {id}")))?))
}

pub async fn unblock_card(
    State(server): State<Server>,
    Extension(operator): Extension<Operator>,
    id: PathId,
    query: Result<Query<v1::UnblockQuery>, QueryRejection>,
) -> CardResponse {
    let card = server.store().unblock_card(&operator, id?.0, query?.head.as_deref()).await?;
    Ok(log_card_action("card unblocked", &operator, card))
}

pub async fn retry_card(
    State(server): State<Server>,
    Extension(operator): Extension<Operator>,
    id: PathId,
) -> CardResponse {
    Ok(log_card_action(
        "card retried",
        &operator,
        server.store().retry_card(&operator, id?.0).await?,
    ))
}

pub async fn cancel_card(
    State(server): State<Server>,
    Extension(operator): Extension<Operator>,
    id: PathId,
) -> CardResponse {
    let card = server.store().cancel_card(&operator, id?.0).await?;
    server.interrupt_card(card.id);
    Ok(log_card_action("card cancelled", &operator, card))
}

fn log_card_action(action: &str, operator: &Operator, card: Card) -> Json<v1::Card> {
    tracing::info!(card = card.id, key = card.key, operator = operator.name(), "{action}");
    Json(card.into_api())
}
