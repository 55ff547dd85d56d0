//! The JSON API. `openapi.json` describes it, and a test checks that the two match.

mod auth;
mod cards;
mod convert;
mod deliveries;
mod error;
mod findings;
mod lessons;
mod lists;
mod parameters;
mod reports;
mod repositories;
mod stats;
#[cfg(test)]
mod tests;

use axum::extract::State;
use axum::handler::Handler;
use axum::http::{HeaderMap, Method, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{self, MethodRouter};
use axum::{Extension, Router};

pub use self::auth::{parse_bearer_token, require_write_role};
pub use self::convert::IntoApi;
pub use self::error::ApiError;
pub use self::parameters::QueryParameters;
use crate::Server;
use crate::metrics::{self, Metrics};

const METRICS_PATH: &str = "/metrics";
const OPENAPI: &str = include_str!("openapi.json");

/// Every route needs an operator's token, except reports and metrics, which have their own roles.
pub fn build_router(server: Server, metrics: Metrics) -> Router<Server> {
    let add = |router: Router<Server>, (_, path, handler)| router.route(path, handler);
    let guard = from_fn_with_state(server, auth::require_operator);
    let (own, guarded): (Vec<_>, Vec<_>) =
        list_routes().into_iter().partition(|it| [reports::PATH, METRICS_PATH].contains(&it.1));
    let guarded = guarded.into_iter().fold(Router::new(), add).route_layer(guard);
    own.into_iter().fold(guarded, add).layer(Extension(metrics))
}

type Route = (Method, &'static str, MethodRouter<Server>);

pub fn list_routes() -> Vec<Route> {
    vec![
        get("/api/v1/cards", lists::list_cards),
        get("/api/v1/cards/{id}", cards::get_card),
        post("/api/v1/cards/{id}/unblock", cards::unblock_card),
        post("/api/v1/cards/{id}/retry", cards::retry_card),
        post("/api/v1/cards/{id}/cancel", cards::cancel_card),
        get("/api/v1/reviews", lists::list_reviews),
        get("/api/v1/reviews/{id}", findings::get_review),
        get("/api/v1/findings", lists::list_findings),
        post("/api/v1/findings/{id}/false-alarm", findings::mark_false_alarm),
        get("/api/v1/lessons", lessons::list_lessons),
        get("/api/v1/lessons/export", lessons::export_lessons),
        get("/api/v1/audit", lists::list_audit_events),
        get("/api/v1/deliveries", lists::list_deliveries),
        get("/api/v1/stats", stats::get_trends),
        post(reports::PATH, reports::receive_report),
        get("/api/v1/deliveries/{id}", deliveries::get_delivery),
        post("/api/v1/deliveries/{id}/replay", deliveries::replay_delivery),
        get("/api/v1/repositories", repositories::list_repositories),
        post("/api/v1/repositories/add", repositories::add_repository),
        post("/api/v1/repositories/pause", repositories::pause_repository),
        post("/api/v1/repositories/resume", repositories::resume_repository),
        post("/api/v1/repositories/remove", repositories::remove_repository),
        get("/api/v1/openapi.json", serve_openapi),
        get(METRICS_PATH, serve_metrics),
    ]
}

fn get<T: 'static>(path: &'static str, handler: impl Handler<T, Server>) -> Route {
    (Method::GET, path, routing::get(handler))
}

fn post<T: 'static>(path: &'static str, handler: impl Handler<T, Server>) -> Route {
    (Method::POST, path, routing::post(handler))
}

async fn serve_openapi() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], OPENAPI)
}

async fn serve_metrics(
    State(server): State<Server>,
    Extension(metrics): Extension<Metrics>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let (store, token) =
        (server.store(), parse_bearer_token(&headers).ok_or_else(ApiError::unauthorized)?);
    let role = server.throttle().check_token(token, store.authenticate_scraper(token)).await?;
    role.ok_or_else(ApiError::unauthorized)?;
    let headers =
        [(header::CONTENT_TYPE, metrics::CONTENT_TYPE), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, metrics.render_metrics(&store).await?))
}
