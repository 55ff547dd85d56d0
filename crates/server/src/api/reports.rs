//! Receives the reports of CI jobs.

use axum::Json;
use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use firstpass_api::v1::{CiReportReceipt, ReportStatus};
use firstpass_review::run_blocking;
use tokio::time::timeout;

use super::auth::parse_bearer_token;
use super::error::ApiError;
use crate::ci_report::parse_ci_report;
use crate::config::to_duration;
use crate::{Config, Server};

pub const PATH: &str = "/api/v1/reports";
const MAX_BODY_BYTES: usize = 8 << 20;

/// Authenticates the token itself, since a reporter token is valid for no other route.
pub async fn receive_report(
    State(server): State<Server>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<CiReportReceipt>, ApiError> {
    let (store, config) = (server.store(), server.config());
    let token = parse_bearer_token(&headers).ok_or_else(ApiError::unauthorized)?;
    let reporter = server.throttle().check_token(token, store.authenticate_reporter(token)).await?;
    let reporter = reporter.ok_or_else(ApiError::unauthorized)?;

    let too_large = || {
        ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body was interrupted, or is over the limit of 8 MiB",
        )
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let on_timeout =
        |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "reading the request body timed out");
    let request_timeout = to_duration(config.settings.server.request_secs);
    let body =
        timeout(request_timeout, to_bytes(body, MAX_BODY_BYTES)).await.map_err(on_timeout)?;
    let body = body.map_err(|_| too_large())?;

    let same_config = config.clone();
    let run = run_blocking(move || parse_ci_report(&body, &same_config));
    let run = run.await.map_err(ApiError::invalid)?;
    authorize_repository(&run.pull.repo, &config)?;
    let is_new = store.add_ci_run(&reporter, &run).await?;
    let status = if is_new { ReportStatus::Stored } else { ReportStatus::Duplicate };
    Ok(Json(CiReportReceipt { status }))
}

/// Anyone who can edit a workflow can obtain a job's token. So it may report only for
/// `server.report_repos`, and not where the server's own findings could inherit forged data.
fn authorize_repository(repo: &str, config: &Config) -> Result<(), ApiError> {
    if !config.report_repos.matches(repo) {
        let message =
            format!("{repo} may not report; add it to the server's `server.report_repos`");
        Err(ApiError::new(StatusCode::FORBIDDEN, message))
    } else if config.is_allowed(repo) && !config.shadow.matches(repo) {
        let message = format!("this server reviews {repo} itself, so it rejects CI reports for it");
        Err(ApiError::new(StatusCode::CONFLICT, message))
    } else {
        Ok(())
    }
}
