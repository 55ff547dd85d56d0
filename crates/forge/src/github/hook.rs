//! Reads the headers of GitHub's webhooks.

use reqwest::header::HeaderMap;

use crate::hook::{Signature, WebhookHeaders, get_header};

pub(super) fn read_hook(headers: &HeaderMap) -> WebhookHeaders {
    let tag = get_header(headers, "x-hub-signature-256");
    let tag = tag.and_then(|text| hex::decode(text.strip_prefix("sha256=")?).ok());
    let signatures = Vec::from_iter(tag.map(Signature::BodyHmac));
    WebhookHeaders::new(headers, &["x-github-event"], &["x-github-delivery"], signatures)
}
