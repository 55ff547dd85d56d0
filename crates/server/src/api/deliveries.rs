//! Handlers that get and replay a delivery.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use firstpass_api::v1::DeliveryDetail;
use firstpass_store::{Error, Operator};

use super::IntoApi;
use super::error::ApiError;
use super::parameters::PathId;
use crate::Server;

type DeliveryResponse = Result<Json<DeliveryDetail>, ApiError>;

pub async fn get_delivery(State(server): State<Server>, id: PathId) -> DeliveryResponse {
    load_delivery_detail(&server, id?.0).await
}

pub async fn replay_delivery(
    State(server): State<Server>,
    Extension(operator): Extension<Operator>,
    id: PathId,
) -> DeliveryResponse {
    let Path(id) = id?;
    server.store().replay_delivery(&operator, id).await?;
    tracing::info!(id, operator = operator.name(), "delivery replayed");
    load_delivery_detail(&server, id).await
}

async fn load_delivery_detail(server: &Server, id: i64) -> DeliveryResponse {
    let store = server.store();
    let missing = || Error::NotFound(format!("delivery {id}"));
    let delivery = store.get_delivery(id).await?.ok_or_else(missing)?.into_api();
    Ok(Json(DeliveryDetail { delivery, original: store.get_delivery_original(id).await? }))
}
