//! Verifies and stores a delivery before responding. `intake` does the remaining work.

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use firstpass_forge::{ForgeEvent, WebhookPayload, parse_event};
use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_review::run_blocking;
use firstpass_store::StoreOutcome;
use firstpass_types::ForgeKind;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::config::{Config, to_duration};
use crate::intake::{self, IncomingEvent};
use crate::signature::DeliveryHeaders;
use crate::{Server, payload_sanitizer};

const MAX_BODY_BYTES: usize = 25 << 20;
/// A larger body is verified on another thread, so that it blocks no other request.
const SMALL_BODY_BYTES: usize = 256 << 10;
const MAX_NAME_BYTES: usize = 100;

/// Bounds the total memory of request bodies, which are buffered before authentication.
static BODY_MEMORY: Semaphore = Semaphore::const_new(4 * MAX_BODY_BYTES);

struct WebhookError(StatusCode, String);

impl WebhookError {
    fn new(status: StatusCode, reason: &str) -> Self {
        Self(status, reason.to_owned())
    }
}

/// A route for each kind of forge.
pub fn build_router() -> Router<Server> {
    ForgeKind::ALL.into_iter().fold(Router::new(), |router, kind| {
        let handler =
            move |State(server), headers, body| handle_webhook(server, kind, headers, body);
        router.route(&format!("/webhook/{}", kind.name()), post(handler))
    })
}

async fn handle_webhook(
    server: Server,
    kind: ForgeKind,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, Json<Value>) {
    match receive_delivery(&server, kind, &headers, body).await {
        Ok(StoreOutcome::Queued) => (StatusCode::ACCEPTED, Json(json!({"status": "stored"}))),
        Ok(StoreOutcome::Duplicate) => (StatusCode::ACCEPTED, Json(json!({"status": "duplicate"}))),
        Err(WebhookError(status, reason)) => {
            tracing::warn!(
                forge = kind.name(),
                status = status.as_u16(),
                reason,
                "delivery refused"
            );
            (status, Json(json!({"error": reason})))
        }
    }
}

async fn receive_delivery(
    server: &Server,
    kind: ForgeKind,
    headers: &HeaderMap,
    body: Body,
) -> Result<StoreOutcome, WebhookError> {
    let config = server.config();
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(build_size_error());
    }
    let delivery_headers = DeliveryHeaders::from_headers(kind, headers, &config)
        .ok_or_else(|| build_signature_error(kind))?;
    let reading = timeout(to_duration(config.settings.server.request_secs), read_body(body));
    let on_timeout =
        |_| WebhookError::new(StatusCode::REQUEST_TIMEOUT, "reading the request body timed out");
    let (body, _permits) = reading.await.map_err(on_timeout)??;

    let (is_small, same_config) = (body.len() <= SMALL_BODY_BYTES, config.clone());
    let parse_delivery = move || verify_and_parse(&delivery_headers, &body, &same_config);
    let (host, incoming_event) =
        if is_small { parse_delivery() } else { run_blocking(parse_delivery).await }?;
    let host = config.find_forge(&host).ok_or_else(|| build_signature_error(kind))?;
    intake::submit_event(server, host, incoming_event).await.map_err(|error| {
        tracing::error!("cannot store a delivery: {}", config.format_error(&error));
        WebhookError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the delivery was not stored; send it again",
        )
    })
}

/// Returns the host whose secret signed `body`, and the event to store.
fn verify_and_parse(
    delivery_headers: &DeliveryHeaders,
    body: &[u8],
    config: &Config,
) -> Result<(String, IncomingEvent), WebhookError> {
    let host = delivery_headers
        .authenticate_sender(body, config)
        .ok_or_else(|| build_signature_error(delivery_headers.kind))?;
    let name = validate_header_value(delivery_headers.hook.event.as_deref(), config);
    // A relay may drop the delivery id, so fall back to the body's hash.
    let id = validate_header_value(delivery_headers.hook.delivery.as_deref(), config)
        .unwrap_or_else(|| BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, body)));
    let payload = match &name {
        Some(name) => parse_event(delivery_headers.kind, name, body).map_err(|it| it.to_string()),
        None => Err(format!(
            "the header that names the {} event is missing or wrong",
            delivery_headers.kind
        )),
    };
    let (event, json) = match payload {
        Ok(WebhookPayload { host: Some(named), json, .. })
            if named != host.name() && config.find_forge(&named).is_some() =>
        {
            let reason = format!("it is about {named}, but has the secret of {}", host.name());
            (ForgeEvent::Ignored { reason }, Some(json))
        }
        Ok(WebhookPayload { event, json, .. }) => (event, Some(json)),
        // GitLab disables a webhook after a few error responses.
        Err(reason) if delivery_headers.kind == ForgeKind::GitLab => {
            (ForgeEvent::Ignored { reason }, None)
        }
        Err(reason) => return Err(WebhookError(StatusCode::BAD_REQUEST, config.mask(&reason))),
    };
    let json = json.filter(|_| config.settings.server.delivery_days > 0);
    let incoming_event = IncomingEvent {
        key: format!("{}:{id}", host.settings.section),
        name: name.unwrap_or_else(|| "unnamed".to_owned()),
        event: strip_user_text(event, config),
        original: json
            .map(|json| payload_sanitizer::sanitize_payload(json, &|text| config.mask(text))),
    };
    Ok((host.name().to_owned(), incoming_event))
}

fn build_signature_error(kind: ForgeKind) -> WebhookError {
    let variable = kind.format_variable_name("WEBHOOK_SECRET");
    let reason = format!("the signature is missing or wrong, or the server has no {variable}");
    WebhookError(StatusCode::UNAUTHORIZED, reason)
}

async fn read_body(body: Body) -> Result<(Vec<u8>, Vec<SemaphorePermit<'static>>), WebhookError> {
    let (mut chunks, mut bytes, mut permits) = (body.into_data_stream(), Vec::new(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk
            .map_err(|_| WebhookError::new(StatusCode::BAD_REQUEST, "the body was interrupted"))?;
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(build_size_error());
        }
        bytes.extend_from_slice(&chunk);
        // A small body needs no permit, so that large ones cannot starve ordinary events.
        while (permits.len() + 1) * SMALL_BODY_BYTES < bytes.len() {
            let full =
                |_| WebhookError::new(StatusCode::SERVICE_UNAVAILABLE, "too many large bodies");
            permits.push(BODY_MEMORY.try_acquire_many(SMALL_BODY_BYTES as u32).map_err(full)?);
        }
    }
    Ok((bytes, permits))
}

fn build_size_error() -> WebhookError {
    WebhookError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over the limit of 25 MiB")
}

/// These headers are not signed, and they end up in logs and keys.
fn validate_header_value(header: Option<&str>, config: &Config) -> Option<String> {
    let name = header?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let is_name = is_plain && (1..=MAX_NAME_BYTES).contains(&name.len());
    (is_name && config.mask(name) == name).then(|| name.to_owned())
}

/// Workers refetch the pull request, so the stored event needs no user-written text.
fn strip_user_text(event: ForgeEvent, config: &Config) -> ForgeEvent {
    match event {
        ForgeEvent::Comment { pull, comment, sender, .. } => {
            ForgeEvent::Comment { pull, comment, sender, body: String::new() }
        }
        ForgeEvent::Manual { .. } | ForgeEvent::Schedule => {
            ForgeEvent::Ignored { reason: "the event is for a CI job".to_owned() }
        }
        ForgeEvent::Ignored { reason } => ForgeEvent::Ignored {
            reason: truncate_with_ellipsis(&config.mask(&reason), 200).into_owned(),
        },
        ForgeEvent::Pull { .. } | ForgeEvent::Review { .. } => event,
    }
}
