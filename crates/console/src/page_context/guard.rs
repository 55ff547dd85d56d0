//! Middleware for every console route: authorization, CSRF checks and response headers.

use std::time::Duration;

use askama::Template;
use aws_lc_rs::digest::{SHA256, digest};
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::time::timeout;

use super::cookies::{self, Notice};
use super::{PageContext, Site, render_page, ui};
use crate::{ApiError, HandlerResult};
use firstpass_server::Server;
use firstpass_server::api::{parse_bearer_token, require_write_role};
use firstpass_server::to_duration;

pub const FORM_TOKEN: &str = "csrf";
/// The header that `console.js` sends when it refreshes a page.
const LIVE_UPDATE_HEADER: &str = "x-firstpass-live";
const MAX_FORM_BYTES: usize = 16 << 20;
const MAX_ANONYMOUS_FORM_BYTES: usize = 16 << 10;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The minimum access level that a route requires.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RouteAccess {
    Anyone,
    Viewer,
    Operator,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    context: PageContext,
    status: StatusCode,
    message: String,
}

pub async fn guard_request(
    State((server, access)): State<(Server, RouteAccess)>,
    request: Request,
    next: Next,
) -> Response {
    let (parts, body) = request.into_parts();
    let headers = &parts.headers;
    let is_browser = get_header_text(headers, header::ACCEPT).contains("text/html");
    let wants_page = is_browser && parts.method.is_safe() && parse_bearer_token(headers).is_none();
    let notice = cookies::read_cookie(headers, cookies::NOTICE)
        .filter(|_| !headers.contains_key(LIVE_UPDATE_HEADER));
    let mut context = PageContext {
        site: Site::from_request(&server, headers),
        uri: parts.uri.clone(),
        operator: None,
        form_token: None,
        notice: notice.and_then(Notice::decode_cookie),
        now: server.store().now(),
    };
    let mut response = match authorize_request(&server, access, &mut context, parts, body).await {
        Ok(request) => next.run(request).await,
        Err(api_error) if wants_page && api_error.status == StatusCode::UNAUTHORIZED => {
            let next =
                Some(context.get_current_path()).filter(|here| *here != "/").unwrap_or_default();
            context.redirect(&ui::append_query("/sign-in", [("next", next)]))
        }
        Err(api_error) => api_error.into_response(),
    };
    let is_page = |it: &Response| {
        get_header_text(it.headers(), header::CONTENT_TYPE).starts_with("text/html")
    };
    if is_browser && response.status() >= StatusCode::BAD_REQUEST && !is_page(&response) {
        response = render_error_page(context.clone(), response).await.into_response();
    }
    if context.notice.is_some() && is_page(&response) {
        context.site.set_cookie(&mut response, cookies::NOTICE, "", Duration::ZERO);
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn authorize_request(
    server: &Server,
    access: RouteAccess,
    context: &mut PageContext,
    mut parts: Parts,
    mut body: Body,
) -> Result<Request, ApiError> {
    let store = server.store();
    // The session cookie takes precedence: a reverse proxy may send its own bearer token.
    if let Some(secret) = cookies::read_cookie(&parts.headers, cookies::SESSION)
        && let Some(session) = store.find_session(secret).await?
    {
        (context.operator, context.form_token) = (Some(session.operator), Some(session.form_token));
    } else if let Some(token) =
        parse_bearer_token(&parts.headers).filter(|_| access != RouteAccess::Anyone)
    {
        context.operator = server.throttle().authenticate_token(&store, token).await?;
    }
    match access {
        RouteAccess::Anyone => {}
        RouteAccess::Viewer => context.require_operator().map(drop)?,
        RouteAccess::Operator => require_write_role(context.require_operator()?)?,
    }
    if !parts.method.is_safe() {
        if context.site.is_cross_site(&parts.headers) {
            let message =
                "this form came from another site; behind a proxy, set `server.public_url`";
            return Err(ApiError::new(StatusCode::FORBIDDEN, message));
        }
        body = validate_form(server, access, context, body).await?;
    }
    parts.extensions.insert(context.clone());
    Ok(Request::from_parts(parts, body))
}

/// Verifies the CSRF token and returns `body` without it. Bearer requests need no token, since
/// another site cannot make a browser send that header.
async fn validate_form(
    server: &Server,
    access: RouteAccess,
    context: &PageContext,
    body: Body,
) -> Result<Body, ApiError> {
    let limit =
        if access == RouteAccess::Anyone { MAX_ANONYMOUS_FORM_BYTES } else { MAX_FORM_BYTES };
    let read_timeout = to_duration(server.config().settings.server.request_secs);
    let form = timeout(read_timeout, to_bytes(body, limit))
        .await
        .map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the form came too slowly"))?
        .map_err(|_| {
            let message = format!("the form is over the limit of {}", ui::format_bytes(limit));
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })?;
    let (field, mut token, mut others) = (format!("{FORM_TOKEN}="), &b""[..], Vec::<u8>::new());
    for pair in form.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()) {
        match pair.strip_prefix(field.as_bytes()) {
            Some(value) => token = value,
            None => others.extend(pair.iter().chain(b"&")),
        }
    }
    others.pop();
    // Compare hashes, so that timing does not leak the token.
    let is_mismatch = |expected: &String| {
        digest(&SHA256, expected.as_bytes()).as_ref() != digest(&SHA256, token).as_ref()
    };
    if access != RouteAccess::Anyone && context.form_token.as_ref().is_some_and(is_mismatch) {
        let message = "this form is not from your present session; reload its page and try again";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    Ok(Body::from(others))
}

/// Renders an error response as HTML, including axum's plain-text rejections.
async fn render_error_page(context: PageContext, response: Response) -> HandlerResult {
    let (mut parts, body) = response.into_parts();
    let message = match parts.extensions.remove::<ApiError>() {
        Some(_) if parts.status == StatusCode::UNAUTHORIZED => {
            "you are not signed in, or your session has ended".to_owned()
        }
        Some(api_error) => api_error.message,
        None => {
            let body = to_bytes(body, MAX_ANONYMOUS_FORM_BYTES).await.unwrap_or_default();
            String::from_utf8_lossy(&body).into_owned()
        }
    };
    let page = render_page(&ErrorPage { context, status: parts.status, message })?;
    Ok((parts.status, page).into_response())
}

fn get_header_text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
