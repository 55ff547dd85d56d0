//! Handlers for a single review or finding.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use firstpass_api::v1::{FalseAlarmQuery, Finding, Review};
use firstpass_store::{Error, Operator};

use super::parameters::PathId;
use super::{ApiError, IntoApi};
use crate::{Server, false_alarms};

pub async fn get_review(
    State(server): State<Server>,
    id: PathId,
) -> Result<Json<Review>, ApiError> {
    let Path(id) = id?;
    let review = server.store().get_review(id).await?.into_api();
    Ok(Json(review.ok_or_else(|| Error::NotFound(format!("review {id}")))?))
}

pub async fn mark_false_alarm(
    State(server): State<Server>,
    Extension(operator): Extension<Operator>,
    id: PathId,
    query: Result<Query<FalseAlarmQuery>, QueryRejection>,
) -> Result<Json<Finding>, ApiError> {
    Ok(Json(
        false_alarms::mark_finding(&server, &operator, id?.0, &query?.reason).await?.into_api(),
    ))
}
