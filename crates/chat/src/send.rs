//! Sends a message in one HTTP request.

use std::time::{Duration, SystemTime};

use firstpass_settings::{ChannelSettings, ChatService};
use firstpass_types::Secret;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, Url};

use crate::response::{DeliveryError, check_response};
use crate::{Message, format, sign};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RESPONSE_BYTES: usize = 16 << 10;

/// The minimum interval between messages to one channel, to stay under `service`'s rate limit.
pub fn get_min_send_interval(service: ChatService) -> Duration {
    Duration::from_millis(match service {
        ChatService::Slack => 1_100,
        ChatService::DingTalk => 3_200,
        ChatService::Feishu => 650,
        ChatService::Webhook => 0,
    })
}

/// Makes one attempt; the caller retries.
pub async fn send_message(
    http: ClientBuilder,
    channel: &ChannelSettings,
    message: &Message,
) -> Result<(), DeliveryError> {
    let http = http.connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT).build();
    let http = http.map_err(|cause| {
        DeliveryError::Permanent(format!("cannot create an HTTP client: {cause}"))
    })?;
    let response = build_request(&http, channel, message)?.send().await.map_err(|error| {
        // Only a generic webhook receiver can deduplicate, by the message's `id`.
        if error.is_connect() || channel.service == ChatService::Webhook {
            DeliveryError::Transient(format!(
                "the channel cannot be reached: {}",
                describe_root_cause(error)
            ))
        } else {
            DeliveryError::Permanent(format!(
                "no response was received, so the message may have been delivered: {}",
                describe_root_cause(error)
            ))
        }
    })?;
    let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let status = response.status().as_u16();
    check_response(
        channel.service,
        status,
        seconds.map(Duration::from_secs),
        &read_body_prefix(response).await,
    )
}

fn build_request(
    http: &Client,
    channel: &ChannelSettings,
    message: &Message,
) -> Result<RequestBuilder, DeliveryError> {
    if let Some(variable) = channel.unset.first() {
        return Err(DeliveryError::Permanent(format!("the variable {variable} is not set")));
    }
    let url = channel.url.as_ref().and_then(|url| Url::parse(url.expose_secret()).ok());
    let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        DeliveryError::Permanent(
            "the variable that `url_env` names does not contain an HTTP(S) URL".to_owned(),
        )
    })?;
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let secret = channel.secret.as_ref().map(Secret::expose_secret);
    let mut body = format::build_body(channel.service, channel.keyword.as_deref(), message);
    match (channel.service, secret) {
        (ChatService::DingTalk, Some(secret)) => {
            url.query_pairs_mut()
                .append_pair("timestamp", &now.as_millis().to_string())
                .append_pair("sign", &sign::sign_dingtalk(secret, now.as_millis()));
        }
        (ChatService::Feishu, Some(secret)) => {
            body["timestamp"] = now.as_secs().to_string().into();
            body["sign"] = sign::sign_feishu(secret, now.as_secs()).into();
        }
        _ => {}
    }
    let body = body.to_string();
    let mut request = http.post(url).header(CONTENT_TYPE, "application/json; charset=utf-8");
    if let (ChatService::Webhook, Some(secret)) = (channel.service, secret) {
        request = request
            .header("x-firstpass-event", &message.event)
            .header("x-firstpass-timestamp", now.as_secs())
            .header("x-firstpass-signature", sign::sign_webhook(secret, now.as_secs(), &body));
    }
    Ok(request.body(body))
}

async fn read_body_prefix(mut response: Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_RESPONSE_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn describe_root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
