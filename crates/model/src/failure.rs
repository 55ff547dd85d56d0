//! Errors of a single attempt, classified as retryable or permanent.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ErrorKind;

#[derive(Debug)]
pub(crate) enum AttemptError {
    Refused(ErrorResponse),
    Unreachable(String),
    /// The response was truncated or malformed.
    Broken(String),
    Silent(Duration),
    TooLarge,
    /// The model or a content filter declined to answer.
    Declined(String),
    WindowFull,
    PromptCut {
        read: u64,
    },
}

/// An error that the server reported, by HTTP status or in the body of a 200 response.
#[derive(Debug, Default)]
pub(crate) struct ErrorResponse {
    pub status: u16,
    pub message: String,
    pub param: String,
    pub retry_after: Option<Duration>,
    should_retry: Option<bool>,
    /// The message with its codes, in lower case. Not the whole body, which may echo the request.
    search_text: String,
}

/// The error kind, retry decision and user-facing text for an `AttemptError`.
pub(crate) struct ErrorClassification {
    pub kind: ErrorKind,
    pub is_retryable: bool,
    pub cause: &'static str,
    pub next_step: &'static str,
}

const fn create_permanent_classification(
    kind: ErrorKind,
    cause: &'static str,
    next_step: &'static str,
) -> ErrorClassification {
    ErrorClassification { kind, is_retryable: false, cause, next_step }
}

const fn create_retryable_classification(
    cause: &'static str,
    next_step: &'static str,
) -> ErrorClassification {
    ErrorClassification { kind: ErrorKind::Failed, is_retryable: true, cause, next_step }
}

const OVERFLOW: ErrorClassification = create_permanent_classification(
    ErrorKind::ContextOverflow,
    "the prompt is too big for the model",
    "lower `model.context_tokens` to what the server allows",
);
const DECLINED: ErrorClassification = create_permanent_classification(
    ErrorKind::Failed,
    "the model or its content filter declined to answer",
    "use another model, or exclude the file",
);

impl AttemptError {
    pub fn classify(&self) -> ErrorClassification {
        match self {
            Self::Refused(response) => response.classify(),
            Self::Unreachable(cause) if cause.contains("certificate") => {
                create_permanent_classification(
                    ErrorKind::Fatal,
                    "the model server's certificate is not trusted",
                    "check the host name, or set `model.ca_file` to your private CA",
                )
            }
            Self::Unreachable(_) => create_retryable_classification(
                "the model server cannot be reached",
                "check that it is running, and check `model.base_url` and any proxy",
            ),
            Self::Broken(_) => create_retryable_classification(
                "the model server's reply cannot be used",
                "check `model.base_url` and `model.provider`, or try again later",
            ),
            Self::Silent(_) => create_retryable_classification(
                "the model timed out",
                "raise `model.silence_timeout_secs` or lower `model.concurrency` if it is slow",
            ),
            Self::TooLarge => create_permanent_classification(
                ErrorKind::Failed,
                "the model's reply is over the limit of 8 MiB",
                "check that the server obeys `model.max_output_tokens`",
            ),
            Self::Declined(_) => DECLINED,
            Self::WindowFull => OVERFLOW,
            Self::PromptCut { .. } => create_permanent_classification(
                ErrorKind::PromptCut,
                "the model server truncated the prompt",
                "raise the server's context size (for Ollama, use the provider `ollama`), \
                 or lower `model.context_tokens` to match it",
            ),
        }
    }

    /// The error detail, which may include the server's message.
    pub fn format_detail(&self) -> String {
        match self {
            Self::Refused(ErrorResponse { status: 200, message, .. }) => message.clone(),
            Self::Refused(response) => format!("HTTP {} {}", response.status, response.message),
            Self::Unreachable(text) | Self::Broken(text) | Self::Declined(text) => text.clone(),
            Self::Silent(limit) => format!("no data received for {limit:?}"),
            Self::TooLarge => "reading stopped there".to_owned(),
            Self::WindowFull => "the context window was exhausted during the response".to_owned(),
            Self::PromptCut { read } => format!("it read only {read} tokens"),
        }
    }

    pub fn as_error_response(&self) -> Option<&ErrorResponse> {
        match self {
            Self::Refused(response) => Some(response),
            _ => None,
        }
    }
}

const NO_CREDIT_PHRASES: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "insufficient balance",
    "spend_limit",
    "spend limit",
    "usage_limit_exceeded",
    "api usage limits",
    "arrearage",
    "billing_error",
];
const INVALID_KEY_PHRASES: &[&str] = &[
    "invalid_api_key",
    "authentication_error",
    "api key not valid",
    "incorrect api key",
    "organization_on_hold",
];
const UNKNOWN_MODEL_PHRASES: &[&str] = &[
    "model_not_found",
    "model not found",
    "model not exist",
    "model_decommissioned",
    "deploymentnotfound",
    "invalid model",
    "unknown model",
    "not a valid model",
    "supported api model names",
];
const CONTEXT_OVERFLOW_PHRASES: &[&str] = &[
    "context_length",
    "context length",
    "context window",
    "context size",
    "context limit",
    "exceed_context",
    "exceed the configured limit",
    "range of input length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input token count",
    "maximum model length",
    "request too large",
];
const CONTENT_FILTER_PHRASES: &[&str] = &[
    "content_filter",
    "content_policy",
    "moderation",
    "data_inspection",
    "invalid_prompt",
    "bio_policy",
    "cyber_policy",
    "policy_violation",
];

impl ErrorResponse {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let mut response = match serde_json::from_str::<Value>(body) {
            Ok(Value::Array(list)) if !list.is_empty() => Self::from_json(&list[0]),
            Ok(json) => Self::from_json(&json),
            Err(_) => Self::default(),
        };
        if response.message.is_empty() {
            let target = header("location").and_then(|url| url.split('?').next());
            response.message = target.map_or_else(|| body.to_owned(), |url| format!("to {url}"));
            response.search_text += &body.to_lowercase();
        }
        Self {
            status,
            retry_after: parse_retry_after(header("retry-after-ms"), header("retry-after")),
            should_retry: header("x-should-retry").and_then(|value| value.parse().ok()),
            ..response
        }
    }

    pub fn from_json(body: &Value) -> Self {
        let error = if body["error"].is_object() { &body["error"] } else { body };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let candidates = [&error["message"], &error["error"], &error["detail"], error];
        let mut message =
            candidates.into_iter().find(|v| v.is_string()).map_or(String::new(), text);
        for problem in error["detail"].as_array().into_iter().flatten() {
            message += &format!("{} {} ", problem["loc"], text(&problem["msg"]));
        }
        // OpenRouter forwards the upstream provider's error here.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message += &format!(" {upstream}");
        }
        let param = text(&error["param"]);
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]].map(text);
        let code = error["code"].as_u64().or_else(|| codes[1].parse().ok());
        let status = match code.and_then(|code| u16::try_from(code).ok()) {
            Some(status @ 400..600) => status,
            _ if codes[0] == "invalid_request_error" => 400,
            _ => 200,
        };
        let words = format!("{message} {param} {}", codes.join(" ")).to_lowercase();
        Self { status, message, param, search_text: words, ..Self::default() }
    }

    pub fn contains_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.search_text.contains(phrase))
    }

    pub fn extract_numbers(&self) -> impl Iterator<Item = u32> {
        let words = self.search_text.split(|c: char| !c.is_alphanumeric() && c != '-');
        words.filter_map(|word| word.parse().ok())
    }

    pub fn is_unknown_path(&self) -> bool {
        matches!(self.status, 404 | 405) && !self.contains_any(&["model"])
    }

    fn classify(&self) -> ErrorClassification {
        let fatal =
            |cause, next_step| create_permanent_classification(ErrorKind::Fatal, cause, next_step);
        let bad_key = fatal(
            "the model server refused the API key",
            "check LLM_API_KEY or the variable in `api_key_env`, and that the key may use this model",
        );
        let classification = match self.status {
            401 => return bad_key,
            status
                if self.contains_any(NO_CREDIT_PHRASES)
                    || (status == 402 && self.retry_after.is_none()) =>
            {
                return fatal(
                    "the model account is out of credit or over its spending limit",
                    "add credit or raise the limit",
                );
            }
            status if status == 413 || self.contains_any(CONTEXT_OVERFLOW_PHRASES) => {
                return OVERFLOW;
            }
            _ if self.contains_any(CONTENT_FILTER_PHRASES) => return DECLINED,
            // An HTML 403 is a firewall blocking this prompt's content, not an invalid key.
            403 if self.contains_any(&["<html"]) => {
                return create_permanent_classification(
                    ErrorKind::Failed,
                    "a proxy in front of the model server blocked the request",
                    "check the rules of its firewall or gateway",
                );
            }
            status if status == 403 || self.contains_any(INVALID_KEY_PHRASES) => return bad_key,
            status
                if matches!(status, 404 | 405 | 410)
                    || self.contains_any(UNKNOWN_MODEL_PHRASES) =>
            {
                return fatal(
                    "the server does not know this model or path",
                    "check `model.name`, `model.base_url` and `model.provider`",
                );
            }
            _ if self.status / 100 == 3 => {
                return fatal(
                    "the model server redirects elsewhere, and the key is not forwarded",
                    "set `model.base_url` to the final address",
                );
            }
            407 => {
                return fatal(
                    "the proxy requires authentication",
                    "add the credentials to the proxy URL",
                );
            }
            402 | 429 => create_retryable_classification(
                "the model server is limiting the rate of requests",
                "lower `model.concurrency`, or try again later",
            ),
            200 | 408 | 409 | 500.. => {
                create_retryable_classification("the model server failed", "try again later")
            }
            _ => create_permanent_classification(
                ErrorKind::Failed,
                "the model server refused the request",
                "check the `[model]` settings against its message",
            ),
        };
        ErrorClassification {
            is_retryable: self.should_retry.unwrap_or(classification.is_retryable),
            ..classification
        }
    }
}

fn parse_retry_after(
    milliseconds: Option<&str>,
    seconds_or_date: Option<&str>,
) -> Option<Duration> {
    let number = |text: &str, unit: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok()
    };
    milliseconds.and_then(|text| number(text, 0.001)).or_else(|| {
        let text = seconds_or_date?;
        number(text, 1.0).or_else(|| {
            let date = httpdate::parse_http_date(text).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
    })
}
