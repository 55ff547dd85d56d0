//! GitHub's pagination and error classification.

use firstpass_types::{ForgeKind, Secret};
use serde_json::Value;

use crate::ErrorKind;
use crate::rest::{
    ApiCall, ApiProfile, ApiResponse, CallFailure, ErrorResponse, RateLimit, find_next_page_by_link,
};

pub(super) static API_PROFILE: ApiProfile = ApiProfile {
    kind: ForgeKind::GitHub,
    accept: "application/vnd.github+json",
    headers: &[("x-github-api-version", "2022-11-28")],
    page_size: ("per_page", "100"),
    find_next_page: find_next_page_by_link,
    classify_failure,
};

fn classify_failure(
    call: &ApiCall,
    response: &ApiResponse,
    token: Option<&Secret>,
) -> Option<CallFailure> {
    let error_response = ErrorResponse::from_response(call, response, token)
        .or_else(|| parse_graphql_error(call, response, token))?;
    Some(match error_response.status {
        422 if error_response.message_contains("submitted too quickly") => {
            CallFailure::RateLimited(RateLimit::WritingTooFast)
        }
        422 if error_response.message_contains("pending review") => error_response
            .to_permanent_failure(
                ErrorKind::Refused,
                "the token's account has an unfinished review there; submit or discard it",
            ),
        404 if error_response.has_token => error_response.to_permanent_failure(
            ErrorKind::NotFound,
            format!(
                "check the name and number; GitHub says the same when the token lacks `{}` \
                 there (for a classic token, the scope `repo`)",
                call.purpose.scope
            ),
        ),
        _ => error_response.into_default_failure(),
    })
}

/// GraphQL reports errors with status 200, and any `data` is then partial.
fn parse_graphql_error<'a>(
    call: &'a ApiCall,
    response: &ApiResponse,
    token: Option<&Secret>,
) -> Option<ErrorResponse<'a>> {
    if !call.is_graphql {
        return None;
    }
    let body: Value = serde_json::from_slice(&response.body).ok()?;
    let status = match body["errors"].get(0)?["type"].as_str() {
        Some("RATE_LIMITED" | "RATE_LIMIT") => 429,
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
        Some("NOT_FOUND") => 404,
        Some("UNPROCESSABLE") => 422,
        _ => 500,
    };
    let mut error_response = ErrorResponse::new(call, response, token);
    error_response.status = status;
    Some(error_response)
}
