//! A model's URL, credentials and limits.

use std::{fmt, path::PathBuf, time::Duration};

use firstpass_types::Provider;
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use crate::{Error, address};

#[derive(Clone)]
pub struct Endpoint {
    pub provider: Provider,
    pub base_url: String,
    pub api_key: Option<String>,
    pub model: String,
    pub headers: Vec<(String, String)>,
    pub reasoning_effort: Option<String>,
    /// `None` means 0.2 on compatible servers and Ollama, and is omitted for other providers.
    pub temperature: Option<f64>,
    pub context_tokens: u32,
    pub max_output_tokens: u32,
    pub silence_timeout: Duration,
    /// Covers all attempts of a call, excluding the wait for a semaphore permit.
    pub call_timeout: Duration,
    pub tries: u32,
    pub concurrency: usize,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
}

impl Endpoint {
    fn get_api_key(&self) -> Option<&str> {
        self.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }

    pub(crate) fn build_headers(&self, url: &Url) -> Result<HeaderMap, Error> {
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        if self.provider == Provider::Anthropic {
            // The older of the live versions, which compatible servers know too.
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        if let Some(key) = self.get_api_key() {
            let (name, value) = match self.provider {
                Provider::Anthropic => ("x-api-key", key.to_owned()),
                provider if address::is_azure(provider, url) => ("api-key", key.to_owned()),
                _ => ("authorization", format!("Bearer {key}")),
            };
            let value = create_sensitive_header(&value).ok_or_else(|| {
                Error::fatal(
                    "the API key contains a line break or another invalid character; set it again",
                )
            })?;
            headers.insert(name, value);
        }
        for (number, (name, value)) in (1..).zip(&self.headers) {
            // A name that does not parse may be a misplaced secret, so it is not shown.
            let (Ok(name), Some(value)) =
                (HeaderName::try_from(name), create_sensitive_header(value))
            else {
                return Err(Error::fatal(format!(
                    "extra header number {number} is not a valid HTTP header; fix `model.headers`"
                )));
            };
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Redacts credentials, which servers may echo, from `message` and truncates it to one line.
    pub(crate) fn sanitize_message(&self, message: &str) -> String {
        const MAX_MESSAGE_BYTES: usize = 400;
        let url = Url::parse(self.base_url.trim()).ok();
        let in_url = url.iter().flat_map(|url| {
            let query = url.query().unwrap_or_default().split('&');
            let values = query.filter_map(|pair| pair.split_once('='));
            values.filter(|(name, _)| is_credential(name)).map(|pair| pair.1).chain(url.password())
        });
        let in_headers = self.headers.iter().filter_map(|(name, value)| {
            value.split_whitespace().last().filter(|last| is_credential(name) || last.len() >= 16)
        });
        let mut message = message.to_owned();
        for secret in self.get_api_key().into_iter().chain(in_url).chain(in_headers) {
            if secret.len() >= 4 {
                message = message.replace(secret, "[hidden]");
            }
        }
        let parts = message.split(|c: char| c.is_whitespace() || c.is_control());
        let mut line = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        if line.len() > MAX_MESSAGE_BYTES {
            line.truncate(line.floor_char_boundary(MAX_MESSAGE_BYTES));
            line.push('…');
        }
        line
    }
}

pub(crate) fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "cookie", "password"].iter().any(|word| name.contains(word))
}

fn create_sensitive_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("provider", &self.provider)
            .field(
                "base_url",
                &Url::parse(&self.base_url).ok().map(|url| address::redact_url(&url)),
            )
            .field("model", &self.model)
            .field("context_tokens", &self.context_tokens)
            .field("max_output_tokens", &self.max_output_tokens)
            .finish_non_exhaustive()
    }
}
