//! Fake Slack, DingTalk, Feishu and generic webhook receivers on one port. Each validates requests
//! like the real service.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::fake::{self, FakeService, HttpCall, HttpReply};

pub const SECRET: &str = "the-secret-of-the-channel";
/// DingTalk and Feishu reject messages without this keyword.
pub const KEYWORD: &str = "[review]";
/// The secret part of each webhook URL, which must appear nowhere else.
pub const HOOK_ID: &str = "a-private-hook-id";

const HOUR_SECS: u64 = 3_600;

pub struct FakeChat {
    url: String,
    state: Arc<ChatState>,
    runtime: Option<Runtime>,
}

#[derive(Clone, Copy)]
pub enum ChatFault {
    Outage,
    TooFast,
}

#[derive(Default)]
struct ChatState {
    accepted: Mutex<Vec<(String, Value)>>,
    faults: Mutex<VecDeque<ChatFault>>,
    panic: Mutex<Option<String>>,
}

impl FakeChat {
    pub fn start() -> Self {
        let ((listener, url), state) = (fake::bind_listener(), Arc::<ChatState>::default());
        Self { url, runtime: Some(fake::start_server(listener, state.clone())), state }
    }

    /// For `slack`, `dingtalk`, `feishu` or `webhook`.
    pub fn get_url(&self, service: &str) -> String {
        format!("{}/{service}?access_token={HOOK_ID}", self.url)
    }

    /// Queues `fault`. Each request consumes one queued fault.
    pub fn enqueue_fault(&self, fault: ChatFault) {
        self.state.faults.lock().unwrap().push_back(fault);
    }

    /// The bodies that a service accepted.
    pub fn list_bodies(&self, service: &str) -> Vec<Value> {
        assert_eq!(*self.state.panic.lock().unwrap(), None);
        let accepted = self.state.accepted.lock().unwrap();
        accepted.iter().filter(|(name, _)| name == service).map(|(_, body)| body.clone()).collect()
    }

    /// The visible text of each accepted message.
    pub fn list_texts(&self, service: &str) -> Vec<String> {
        self.list_bodies(service)
            .iter()
            .map(|body| get_message_text(service, body).to_owned())
            .collect()
    }
}

impl Drop for FakeChat {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl FakeService for ChatState {
    fn handle_call(&self, call: HttpCall) -> HttpReply {
        let service = call.path.trim_start_matches('/');
        if call.query.get("access_token").is_none_or(|id| id != HOOK_ID) {
            return create_text_reply(404, "no_service");
        }
        let refusal = match self.faults.lock().unwrap().pop_front() {
            Some(ChatFault::Outage) => Some(create_text_reply(503, "Try later")),
            Some(ChatFault::TooFast) => Some(create_rate_limit_reply(service)),
            None => validate_message(service, &call),
        };
        refusal.unwrap_or_else(|| {
            self.accepted.lock().unwrap().push((service.to_owned(), call.body.clone()));
            match service {
                "dingtalk" | "feishu" => create_error_code_reply(service, 0),
                _ => create_text_reply(200, "ok"),
            }
        })
    }

    fn record_panic(&self, panic: String) {
        *self.panic.lock().unwrap() = Some(panic);
    }
}

fn get_message_text<'a>(service: &str, body: &'a Value) -> &'a str {
    let text = match service {
        "slack" => &body["text"],
        "dingtalk" => &body["markdown"]["text"],
        "feishu" => &body["content"]["text"],
        _ => &body["title"],
    };
    text.as_str().unwrap_or_default()
}

fn validate_message(service: &str, call: &HttpCall) -> Option<HttpReply> {
    let text = get_message_text(service, &call.body);
    let is_json = call.get_header("content-type").starts_with("application/json");
    let (is_formed, is_small) = (is_json && !text.is_empty(), call.bytes.len() <= 20_000);
    match service {
        "slack" => (!is_formed).then(|| create_text_reply(400, "invalid_payload")),
        "dingtalk" => {
            let query = |name: &str| call.query.get(name).map_or("", String::as_str);
            let signed = compute_hmac(SECRET, &format!("{}\n{SECRET}", query("timestamp")));
            let is_signed = is_recent(query("timestamp"), 1_000)
                && query("sign") == BASE64_STANDARD.encode(signed);
            let has_title = call.body["markdown"]["title"].is_string();
            if !is_formed || !is_small || !has_title || call.get_text_field("msgtype") != "markdown"
            {
                return Some(create_error_code_reply(service, 40_035));
            }
            (!is_signed || !text.contains(KEYWORD))
                .then(|| create_error_code_reply(service, 310_000))
        }
        "feishu" => {
            let signed =
                compute_hmac(&format!("{}\n{SECRET}", call.get_text_field("timestamp")), "");
            let is_signed = is_recent(call.get_text_field("timestamp"), 1)
                && call.get_text_field("sign") == BASE64_STANDARD.encode(signed);
            let checks = [
                (is_formed && is_small && call.get_text_field("msg_type") == "text", 9_499),
                (is_signed, 19_021),
                (text.contains(KEYWORD), 19_024),
            ];
            checks
                .iter()
                .find(|(holds, _)| !holds)
                .map(|(_, code)| create_error_code_reply(service, *code))
        }
        _ => {
            let time = call.get_header("x-firstpass-timestamp");
            let signed =
                compute_hmac(SECRET, &format!("{time}.{}", String::from_utf8_lossy(&call.bytes)));
            let hex = hex::encode(signed);
            let is_signed = call.get_header("x-firstpass-signature") == format!("sha256={hex}");
            (!is_formed || !is_signed || !is_recent(time, 1))
                .then(|| create_text_reply(401, "Who are you?"))
        }
    }
}

fn create_rate_limit_reply(service: &str) -> HttpReply {
    match service {
        "dingtalk" => create_error_code_reply(service, 130_101),
        "feishu" => HttpReply::from_json(400, json!({"code": 9_499, "msg": "too many request"})),
        _ => create_text_reply(429, "rate_limited").header("retry-after", 1),
    }
}

fn is_recent(time: &str, per_second: u64) -> bool {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    time.parse::<u64>().is_ok_and(|time| (time / per_second).abs_diff(now) < HOUR_SECS)
}

fn compute_hmac(key: &str, message: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), message.as_bytes())
}

fn create_text_reply(status: u16, text: &str) -> HttpReply {
    HttpReply::from_bytes(status, "text/plain", text)
}

/// DingTalk and Feishu report errors as `code` in a 200 response.
fn create_error_code_reply(service: &str, code: u32) -> HttpReply {
    let field = if service == "dingtalk" { "errcode" } else { "code" };
    HttpReply::from_json(200, json!({field: code}))
}
