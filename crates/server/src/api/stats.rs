//! The trends.

use axum::Json;
use axum::extract::State;
use firstpass_api::v1::Trends;

use super::error::ApiError;
use super::{IntoApi, QueryParameters};
use crate::{Server, stats};

pub async fn get_trends(
    State(server): State<Server>,
    mut query: QueryParameters,
) -> Result<Json<Trends>, ApiError> {
    let (repo, period) = (query.take::<String>("repo")?, query.take("period")?);
    query.reject_unknown()?;
    let store = server.store();
    let filter = stats::build_trend_filter(
        &store.list_reviewed_repositories().await?,
        repo.as_deref(),
        period,
    )?;
    Ok(Json(store.compute_trends(&filter).await?.into_api()))
}
