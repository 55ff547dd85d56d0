//! Reads the body of a webhook, or the event file of a CI job.

use std::borrow::Cow;

use firstpass_types::ForgeKind;
use reqwest::Url;
use serde_json::Value;

use crate::address::{format_host, is_repository_path};
use crate::{Error, ForgeEvent, PullId, get_descriptor};

const MAX_EVENT_BYTES: usize = 25 << 20;
/// An event has a few thousand items, and the largest change's report about half of this limit.
const MAX_JSON_ITEMS: usize = 500_000;

/// A parsed webhook body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebhookPayload {
    pub event: ForgeEvent,
    /// The host named in the payload, formatted like [`Forge::host`](crate::Forge::host). Untrusted
    /// unless the signature matches that host's secret.
    pub host: Option<String>,
    /// The full JSON body, with secrets unmasked.
    pub json: Value,
}

/// `name` is [`WebhookHeaders::event`](crate::WebhookHeaders::event). `body` is JSON, or a form
/// with the JSON in its field `payload`. Check the signature first.
pub fn parse_event(kind: ForgeKind, name: &str, body: &[u8]) -> Result<WebhookPayload, Error> {
    let payload = parse_payload_json(body)?;
    let page =
        payload["project"]["web_url"].as_str().or(payload["repository"]["html_url"].as_str());
    let host = page.and_then(|page| Url::parse(page).ok()).map(|url| format_host(&url));
    Ok(WebhookPayload {
        event: (get_descriptor(kind).parse_event)(name, &payload)?,
        host,
        json: payload,
    })
}

pub(crate) fn parse_payload_json(body: &[u8]) -> Result<Value, Error> {
    if body.len() > MAX_EVENT_BYTES {
        return Err(Error::invalid("the event is over the limit of 25 MiB"));
    }
    let text = firstpass_change::decode_text(&extract_json(body));
    check_json_items(text.as_bytes())?;
    serde_json::from_str(&text)
        .map_err(|cause| Error::invalid(format!("the event is not valid JSON: {cause}")))
}

/// The body itself, or the field `payload` of a form.
pub(crate) fn extract_json(body: &[u8]) -> Cow<'_, [u8]> {
    let Some(form) = body.strip_prefix(b"payload=") else { return Cow::Borrowed(body) };
    let field = form.iter().take_while(|&&byte| byte != b'&');
    let field: Vec<u8> = field.map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    Cow::Owned(percent_encoding::percent_decode(&field).collect())
}

/// Refuses JSON of very many small items, which would take many times its size once parsed.
pub fn check_json_items(json: &[u8]) -> Result<(), Error> {
    let (mut items, mut in_string, mut is_escaped) = (0, false, false);
    for &byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' | b',' | b':' if !in_string => items += 1,
            _ => {}
        }
    }
    if items > MAX_JSON_ITEMS {
        return Err(Error::invalid("the JSON is over the limit of 500,000 names and values"));
    }
    Ok(())
}

/// A payload whose missing fields are errors that name them.
#[derive(Clone, Copy)]
pub(crate) struct PayloadFields<'a> {
    /// The event name.
    pub name: &'a str,
    pub payload: &'a Value,
}

impl<'a> PayloadFields<'a> {
    pub fn get_field<T>(
        self,
        pointer: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<T, Error> {
        self.payload.pointer(pointer).and_then(read).ok_or_else(|| {
            let field = pointer[1..].replace('/', ".");
            Error::invalid(format!("the `{}` event has no valid `{field}`", self.name))
        })
    }

    /// Both arguments are JSON pointers.
    pub fn get_pull_id(self, repository: &str, number: &str) -> Result<PullId, Error> {
        let path = |value: &'a Value| value.as_str().filter(|path| is_repository_path(path));
        Ok(PullId::new(self.get_field(repository, path)?, self.get_field(number, Value::as_u64)?))
    }
}
