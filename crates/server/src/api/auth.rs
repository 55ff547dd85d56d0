//! Bearer tokens.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use firstpass_store::{Error, Operator, Role};

use super::error::ApiError;
use crate::Server;

/// Forwards the request with its [`Operator`] as an extension. The token is looked up on every
/// request, so a revocation takes effect immediately on every node.
pub async fn require_operator(
    State(server): State<Server>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let token =
        parse_bearer_token(request.headers()).ok_or_else(ApiError::unauthorized)?.to_owned();
    let operator = server.throttle().authenticate_token(&server.store(), &token).await?;
    let operator = operator.ok_or_else(ApiError::unauthorized)?;
    if !request.method().is_safe() {
        require_write_role(&operator)?;
    }
    request.extensions_mut().insert(operator);
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

pub fn require_write_role(operator: &Operator) -> Result<(), Error> {
    match operator.role() {
        Role::Operator => Ok(()),
        Role::Viewer | Role::Reporter | Role::Metrics => {
            Err(Error::Forbidden(operator.name().to_owned()))
        }
    }
}

pub fn parse_bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
