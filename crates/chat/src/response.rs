//! Classifies a service's response. DingTalk and Feishu report errors with status 200.

use std::time::Duration;

use firstpass_settings::ChatService;
use serde_json::Value;

/// No message contains the channel's URL, which is a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeliveryError {
    #[error("the channel is over its rate limit")]
    RateLimited(Duration),
    /// The message was not delivered, and a retry may succeed.
    #[error("{0}")]
    Transient(String),
    /// A retry would fail too, or could deliver a duplicate.
    #[error("{0}")]
    Permanent(String),
}

const MINUTE: Duration = Duration::from_secs(60);
/// How long DingTalk blocks a bot that exceeded the rate limit.
const DINGTALK_BLOCK_DURATION: Duration = Duration::from_secs(600);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3_600);

pub fn check_response(
    service: ChatService,
    status: u16,
    retry_after: Option<Duration>,
    body: &str,
) -> Result<(), DeliveryError> {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let code = match service {
        ChatService::DingTalk => json["errcode"].as_i64(),
        ChatService::Feishu => json["code"].as_i64().or(json["StatusCode"].as_i64()),
        ChatService::Slack => (body.trim() == "ok").then_some(0),
        ChatService::Webhook => Some(0),
    };
    let refused = |why: &str| {
        Err(DeliveryError::Permanent(format!("the channel rejected the message: {why}")))
    };
    // Feishu's 9499 is any bad request; only `msg` identifies a rate limit.
    let is_too_many = json["msg"].as_str().is_some_and(|it| it.to_lowercase().contains("too many"));
    match (status, code) {
        (200..300, Some(0)) => Ok(()),
        (429, _) => {
            Err(DeliveryError::RateLimited(retry_after.unwrap_or(MINUTE).min(MAX_RETRY_AFTER)))
        }
        (_, Some(130_101 | 410_100)) => Err(DeliveryError::RateLimited(DINGTALK_BLOCK_DURATION)),
        (_, Some(11_232 | 230_020)) => Err(DeliveryError::RateLimited(MINUTE)),
        (_, Some(9_499)) if is_too_many => Err(DeliveryError::RateLimited(MINUTE)),
        (408 | 500.., _) | (_, Some(-1)) => {
            Err(DeliveryError::Transient(format!("the channel is failing (HTTP {status})")))
        }
        (_, Some(310_000)) => refused("check its `secret_env`, its `keyword` and its IP allowlist"),
        (_, Some(90_030)) => refused("the organisation's quota of webhook calls is exhausted"),
        (_, Some(19_007)) => refused("its bot is disabled"),
        (_, Some(19_021)) => refused("check its `secret_env`, and this machine's clock"),
        (_, Some(19_022)) => refused("this machine is not on its IP allowlist"),
        (_, Some(19_024)) => refused("it requires a keyword; set `keyword`"),
        (_, Some(code)) if code != 0 => refused(&format!("code {code}; check its address")),
        (200..300, None) => {
            refused("the response is not in that service's format; check `kind` and the address")
        }
        _ => refused(&format!("HTTP {status}{}; check its address", extract_error_code(body))),
    }
}

/// Slack returns an error code such as `channel_is_archived`. Any other body may echo the URL.
fn extract_error_code(body: &str) -> String {
    let word = body.trim();
    let is_word = word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if is_word && (1..=40).contains(&word.len()) { format!(" {word}") } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_told_by_its_code_whatever_the_status() {
        use ChatService::{DingTalk, Feishu};
        for (service, status, body, expected) in [
            (Feishu, 400, r#"{"code":9499,"msg":"too many request"}"#, "rate limit"),
            (Feishu, 400, r#"{"code":9499,"msg":"Bad Request"}"#, "code 9499"),
            (Feishu, 200, r#"{"code":11232}"#, "rate limit"),
            (Feishu, 200, r#"{"StatusCode":0,"code":19007}"#, "disabled"),
            (DingTalk, 200, r#"{"errcode":90030}"#, "quota"),
        ] {
            let failure =
                check_response(service, status, None, body).err().map(|it| it.to_string());
            assert!(failure.is_some_and(|it| it.contains(expected)), "{body}");
        }
    }
}
