//! Handlers that list and change the allowlist. Each responds with the updated list.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::{Extension, Json};
use firstpass_api::v1::{RepositoryList, RepositoryQuery};
use firstpass_store::Operator;

use super::error::ApiError;
use crate::Server;

type NameQuery = Result<Query<RepositoryQuery>, QueryRejection>;
type RepositoryResponse = Result<Json<RepositoryList>, ApiError>;

pub async fn list_repositories(State(server): State<Server>) -> RepositoryResponse {
    Ok(Json(RepositoryList { repositories: server.list_repositories().await? }))
}

pub async fn add_repository(
    server: State<Server>,
    operator: Extension<Operator>,
    query: NameQuery,
) -> RepositoryResponse {
    server.add_repository(&operator, &query?.name).await?;
    list_repositories(server).await
}

pub async fn pause_repository(
    server: State<Server>,
    operator: Extension<Operator>,
    query: NameQuery,
) -> RepositoryResponse {
    server.pause_repository(&operator, &query?.name).await?;
    list_repositories(server).await
}

pub async fn resume_repository(
    server: State<Server>,
    operator: Extension<Operator>,
    query: NameQuery,
) -> RepositoryResponse {
    server.resume_repository(&operator, &query?.name).await?;
    list_repositories(server).await
}

pub async fn remove_repository(
    server: State<Server>,
    operator: Extension<Operator>,
    query: NameQuery,
) -> RepositoryResponse {
    server.remove_repository(&operator, &query?.name).await?;
    list_repositories(server).await
}
