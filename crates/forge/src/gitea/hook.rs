//! Reads the headers of Gitea's webhooks.

use reqwest::header::HeaderMap;

use crate::hook::{Signature, WebhookHeaders, get_header};

pub(super) fn read_hook(headers: &HeaderMap) -> WebhookHeaders {
    let names = ["x-forgejo-signature", "x-gitea-signature"];
    let tags = names.iter().filter_map(|name| hex::decode(get_header(headers, name)?).ok());
    WebhookHeaders::new(
        headers,
        &["x-forgejo-event", "x-gitea-event"],
        &["x-forgejo-delivery", "x-gitea-delivery"],
        tags.map(Signature::JsonHmac).collect(),
    )
}
