//! GitHub's rate limit responses.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::http::{HttpCall, HttpReply};
use crate::fake::{self, RateLimitKind};
use crate::site::Fault;

pub(super) fn inject_fault(
    fault: Fault,
    call: &HttpCall,
    serve: impl FnOnce() -> HttpReply,
) -> HttpReply {
    fake::inject_fault(fault, serve, |limit| match limit {
        RateLimitKind::Rate => {
            HttpReply::from_error(403, "You have exceeded a secondary rate limit.")
        }
        // GraphQL reports the rate limit in a 200 response.
        RateLimitKind::Quota { seconds } => {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
            let message = "API rate limit exceeded";
            let errors = json!({"errors": [{"type": "RATE_LIMITED", "message": message}]});
            let reply = match call.path.as_str() {
                "/api/graphql" => HttpReply::from_json(200, errors),
                _ => HttpReply::from_error(403, message),
            };
            reply.header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", now + seconds)
        }
    })
}
