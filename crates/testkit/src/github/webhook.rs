//! Events as the signed requests that a webhook sends.

use std::sync::atomic::{AtomicU64, Ordering};

use aws_lc_rs::hmac;

use super::Event;
use crate::http::Request;

static NEXT_DELIVERY_ID: AtomicU64 = AtomicU64::new(1);

impl Event {
    /// A new delivery. Send the same one twice for a redelivery.
    pub fn to_delivery(&self, secret: &str) -> Request {
        build_delivery(&self.name, self.payload.to_string(), secret)
    }
}

/// A signed delivery of any body.
pub fn build_delivery(event: &str, body: impl Into<Vec<u8>>, secret: &str) -> Request {
    let body = body.into();
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), &body);
    let hex = hex::encode(tag);
    let id = NEXT_DELIVERY_ID.fetch_add(1, Ordering::Relaxed);
    Request { body, ..Request::new("POST", "/webhook/github") }
        .header("content-type", "application/json")
        .header("x-github-event", event)
        .header("x-github-delivery", format!("00000000-0000-4000-8000-{id:012}"))
        .header("x-hub-signature-256", format!("sha256={hex}"))
}
