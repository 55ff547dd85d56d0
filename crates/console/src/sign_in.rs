//! Sign-in, which exchanges a token for a session, and sign-out.

use std::time::Duration;

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use serde::Deserialize;

use super::page_context::cookies;
use super::{HandlerResult, PageContext, QueryParameters, render_page, ui};
use firstpass_server::Server;
use firstpass_server::throttle::FAILURE_DECAY_INTERVAL;

const SESSION_TTL: Duration = Duration::from_secs(7 * 86_400);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    context: PageContext,
    next: &'a str,
    problem: Option<&'a str>,
}

#[derive(Deserialize)]
pub struct Credentials {
    token: String,
    #[serde(default)]
    next: String,
}

pub async fn show_page(context: PageContext, mut query: QueryParameters) -> HandlerResult {
    let next: String = query.take("next")?.unwrap_or_default();
    if context.is_signed_in() {
        return Ok(context.redirect(&next));
    }
    render_page(&SignInPage { context, next: &next, problem: None })
}

pub async fn sign_in(
    State(server): State<Server>,
    context: PageContext,
    Form(Credentials { token, next }): Form<Credentials>,
) -> HandlerResult {
    let (store, throttle) = (server.store(), server.throttle());
    if let Some(operator) = throttle.authenticate_token(&store, token.trim()).await? {
        let secret = store.start_session(&operator, SESSION_TTL).await?;
        tracing::info!(operator = operator.name(), "signed in");
        let mut response = context.redirect(&next);
        context.site().set_cookie(&mut response, cookies::SESSION, &secret, SESSION_TTL);
        return Ok(response);
    }
    tracing::warn!("a sign-in was refused");
    let (status, problem) = match throttle.is_throttled() {
        true => (
            StatusCode::TOO_MANY_REQUESTS,
            "That token is unknown or revoked. Many have been wrong, so signing in is slowed.",
        ),
        false => (StatusCode::UNAUTHORIZED, "That token is unknown or revoked."),
    };
    let mut response = render_page(&SignInPage { context, next: &next, problem: Some(problem) })?;
    *response.status_mut() = status;
    if status == StatusCode::TOO_MANY_REQUESTS {
        response.headers_mut().insert(header::RETRY_AFTER, FAILURE_DECAY_INTERVAL.as_secs().into());
    }
    Ok(response)
}

pub async fn sign_out(
    State(server): State<Server>,
    context: PageContext,
    headers: HeaderMap,
) -> HandlerResult {
    if let Some(secret) = cookies::read_cookie(&headers, cookies::SESSION) {
        server.store().end_session(context.require_operator()?, secret).await?;
    }
    let mut response = context.redirect_with_success("/sign-in", "You are signed out.");
    context.site().set_cookie(&mut response, cookies::SESSION, "", Duration::ZERO);
    Ok(response)
}
