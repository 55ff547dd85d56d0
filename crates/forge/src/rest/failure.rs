//! Classifies a response as a success, a rate limit, or a transient or permanent failure.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use firstpass_types::{ForgeKind, Secret};
use serde_json::Value;

use super::{ApiCall, ApiResponse};
use crate::{Error, ErrorKind};

const MAX_QUOTED_CHARS: usize = 300;

pub(crate) enum CallFailure {
    /// Nothing was done, so even a write can be sent again.
    RateLimited(RateLimit),
    /// A read may succeed the next time.
    NoResponse(String),
    /// The connection failed, so the request was not sent.
    NotSent(String),
    Permanent(Error),
}

pub(crate) enum RateLimit {
    RetryAfter(Duration),
    /// The response gave no retry time.
    Unknown,
    WritingTooFast,
}

/// An unsuccessful response.
pub(crate) struct ErrorResponse<'a> {
    call: &'a ApiCall,
    pub status: u16,
    /// The forge's error message: truncated, on one line, and with the token redacted.
    pub message: String,
    /// The delay from `Retry-After` or the rate limit reset time.
    pub retry_after: Option<Duration>,
    pub has_token: bool,
}

impl<'a> ErrorResponse<'a> {
    /// None for a success.
    pub fn from_response(
        call: &'a ApiCall,
        response: &ApiResponse,
        token: Option<&Secret>,
    ) -> Option<Self> {
        let is_success = (200..300).contains(&response.status)
            || response.status == 304 && call.if_none_match.is_some();
        (!is_success).then(|| Self::new(call, response, token))
    }

    /// Ignores the status code, for errors that are reported in a 2xx response.
    pub fn new(call: &'a ApiCall, response: &ApiResponse, token: Option<&Secret>) -> Self {
        let message = extract_error_message(call.profile.kind, response, token);
        let (status, wait) = (response.status, parse_retry_after(response));
        Self { call, status, message, retry_after: wait, has_token: token.is_some() }
    }

    /// `text` is in lower case.
    pub fn message_contains(&self, text: &str) -> bool {
        self.message.to_ascii_lowercase().contains(text)
    }

    pub fn to_permanent_failure(&self, kind: ErrorKind, hint: impl Into<String>) -> CallFailure {
        CallFailure::Permanent(self.call.build_error(kind, &self.message).with_hint(hint))
    }

    /// The default classification of `status`, shared by all forges.
    pub fn into_default_failure(self) -> CallFailure {
        let (kind, scope) = (self.call.profile.kind, self.call.purpose.scope);
        let (token, api_url) =
            (kind.format_variable_name("TOKEN"), kind.format_variable_name("API_URL"));
        match (self.status, self.retry_after) {
            (403 | 429, Some(wait)) => CallFailure::RateLimited(RateLimit::RetryAfter(wait)),
            (403 | 429, None) if self.status == 429 || self.message_contains("rate limit") => {
                CallFailure::RateLimited(RateLimit::Unknown)
            }
            (401 | 403 | 404, _) if !self.has_token => self.to_permanent_failure(
                if self.status == 404 { ErrorKind::NotFound } else { ErrorKind::Unauthorized },
                format!("no token was sent: set {token}, and for a self-hosted server {api_url}"),
            ),
            (401, _) => self.to_permanent_failure(
                ErrorKind::Unauthorized,
                "check that the credentials are current and are for this host",
            ),
            (403, _) => self.to_permanent_failure(
                ErrorKind::Forbidden,
                format!("the token needs the permission `{scope}`"),
            ),
            (404 | 410, _) => self.to_permanent_failure(
                ErrorKind::NotFound,
                format!(
                    "check the name and number; {kind} says the same when the token lacks \
                     `{scope}` there"
                ),
            ),
            (406 | 413 | 422, _) => {
                CallFailure::Permanent(self.call.build_error(ErrorKind::Refused, self.message))
            }
            (408 | 500.., _) => CallFailure::NoResponse(self.message),
            _ => self.to_permanent_failure(
                ErrorKind::Unavailable,
                format!("check {api_url}, and any proxy on the way"),
            ),
        }
    }
}

fn parse_retry_after(response: &ApiResponse) -> Option<Duration> {
    let number = |name| response.get_header(name)?.trim().parse::<u64>().ok();
    let until_reset = || {
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        // Wait at least 1 s, so that clock skew cannot cause a burst of retries.
        Some(reset.saturating_sub(now).max(1))
    };
    number("retry-after").or_else(until_reset).map(Duration::from_secs)
}

/// `errors` holds strings on some endpoints and objects on others. GitLab's `message` can be a
/// list or an object, and it uses `error` too.
fn extract_error_message(
    kind: ForgeKind,
    response: &ApiResponse,
    token: Option<&Secret>,
) -> String {
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let main = ["message", "error", "error_description"].into_iter().map(|field| &body[field]);
    let main = main.filter(|it| !it.is_null());
    let main = main.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into));
    let details = body["errors"].as_array().into_iter().flatten().filter_map(|error| {
        error.as_str().or_else(|| error["message"].as_str()).or_else(|| error["code"].as_str())
    });
    let mut message = main.chain(details.map(Into::into)).collect::<Vec<String>>().join("; ");
    if let Some(token) = token {
        message = message.replace(token.expose_secret(), "***");
    }
    let message = message.chars().map(|it| if it.is_control() { ' ' } else { it });
    let message: String = message.take(MAX_QUOTED_CHARS).collect();
    match (response.status, message.is_empty()) {
        (status, true) => format!("{kind} answered {status}"),
        (200, false) => format!("{kind} answered: {message}"),
        (status, false) => format!("{kind} answered {status}: {message}"),
    }
}
