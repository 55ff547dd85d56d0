//! Parses webhook headers and verifies their signatures.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use firstpass_types::{ForgeKind, Secret};
use reqwest::header::HeaderMap;

use crate::get_descriptor;
use crate::payload::extract_json;

/// The headers of one delivery. They can be read before its body is.
#[derive(Clone)]
pub struct WebhookHeaders {
    /// The name for [`parse_event`](crate::parse_event), with `_` in place of spaces. Like the
    /// id, it is not signed: check it before it goes into a log or a key.
    pub event: Option<String>,
    /// The delivery id, which a redelivery reuses.
    pub delivery: Option<String>,
    signatures: Vec<Signature>,
}

#[derive(Clone)]
pub(crate) enum Signature {
    /// The HMAC of the body.
    BodyHmac(Vec<u8>),
    /// The HMAC of the JSON, computed before the JSON is encoded as a form.
    JsonHmac(Vec<u8>),
    /// GitLab's secret token: the secret itself.
    Token(Vec<u8>),
    /// GitLab's signing token: the HMAC of a prefix and the body.
    TimestampedHmac { prefix: String, tag: Vec<u8> },
}

impl WebhookHeaders {
    pub fn from_headers(kind: ForgeKind, headers: &HeaderMap) -> Self {
        (get_descriptor(kind).read_hook)(headers)
    }

    /// The event and the delivery id come from the first of `event_headers` and of
    /// `delivery_headers` that is set.
    pub(crate) fn new(
        headers: &HeaderMap,
        event_headers: &[&str],
        delivery_headers: &[&str],
        signatures: Vec<Signature>,
    ) -> Self {
        let find_first = |names: &[&str]| names.iter().find_map(|name| get_header(headers, name));
        let event = find_first(event_headers).map(|name| name.replace(' ', "_"));
        Self { event, delivery: find_first(delivery_headers).map(Into::into), signatures }
    }

    /// Whether there is a signature. If not, the request can be rejected without reading its body.
    pub fn is_signed(&self) -> bool {
        !self.signatures.is_empty()
    }

    /// Whether any signature is valid for `body` and `secret`. Comparisons take constant time.
    pub fn verify_signature(&self, body: &[u8], secret: &Secret) -> bool {
        let secret = secret.expose_secret().trim();
        !secret.is_empty()
            && self.signatures.iter().any(|signature| signature.is_valid(body, secret))
    }
}

impl Signature {
    fn is_valid(&self, body: &[u8], secret: &str) -> bool {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        match self {
            Self::BodyHmac(tag) => hmac::verify(&key, body, tag).is_ok(),
            Self::JsonHmac(tag) => hmac::verify(&key, &extract_json(body), tag).is_ok(),
            // Compare HMACs, not the strings, so that timing does not leak a matching prefix.
            Self::Token(token) => {
                hmac::verify(&key, token, hmac::sign(&key, secret.as_bytes()).as_ref()).is_ok()
            }
            Self::TimestampedHmac { prefix, tag } => {
                let bytes =
                    secret.strip_prefix("whsec_").and_then(|it| BASE64_STANDARD.decode(it).ok());
                bytes.filter(|bytes| !bytes.is_empty()).is_some_and(|bytes| {
                    let key = hmac::Key::new(hmac::HMAC_SHA256, &bytes);
                    hmac::verify(&key, &[prefix.as_bytes(), body].concat(), tag).is_ok()
                })
            }
        }
    }
}

pub(crate) fn get_header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
}
