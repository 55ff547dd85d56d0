//! Reads the headers of GitLab's webhooks.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::HeaderMap;

use crate::hook::{Signature, WebhookHeaders, get_header};

/// The maximum difference between `webhook-timestamp` and the local clock. GitLab re-signs
/// redeliveries.
const MAX_CLOCK_SKEW_SECS: u64 = 300;

pub(super) fn read_hook(headers: &HeaderMap) -> WebhookHeaders {
    // `X-Gitlab-Event-UUID` is not unique: events that trigger each other share it.
    let delivery_headers = ["idempotency-key", "webhook-id"];
    WebhookHeaders::new(headers, &["x-gitlab-event"], &delivery_headers, read_signatures(headers))
}

fn read_signatures(headers: &HeaderMap) -> Vec<Signature> {
    let token = headers.get("x-gitlab-token").map(|it| Signature::Token(it.as_bytes().to_vec()));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let is_recent =
        |time: &&str| time.parse().is_ok_and(|it| now.abs_diff(it) <= MAX_CLOCK_SKEW_SECS);
    let time = get_header(headers, "webhook-timestamp").filter(is_recent);
    let prefix =
        get_header(headers, "webhook-id").zip(time).map(|(id, time)| format!("{id}.{time}."));
    // There are two signatures during key rotation. Each costs one HMAC of the body.
    let signatures =
        get_header(headers, "webhook-signature").unwrap_or_default().split(' ').take(2);
    let timestamped = signatures.filter_map(|text| {
        let tag = BASE64_STANDARD.decode(text.strip_prefix("v1,")?).ok()?;
        Some(Signature::TimestampedHmac { prefix: prefix.clone()?, tag })
    });
    token.into_iter().chain(timestamped).collect()
}
