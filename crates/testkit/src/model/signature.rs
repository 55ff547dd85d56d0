//! Anthropic's signatures, which tie a thinking block to all that came before it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::request::{get_items, get_messages};

/// The signature of a block in turn `turn`, after `calls_before` tool calls in that turn.
pub(super) fn compute_signature(body: &Value, turn: usize, calls_before: usize) -> String {
    let earlier = get_messages(body)[..turn].iter().flat_map(|turn| get_items(&turn["content"]));
    let mut hasher = DefaultHasher::new();
    for block in get_items(&body["system"]).iter().chain(get_items(&body["tools"])).chain(earlier) {
        let fields = block.as_object().into_iter().flatten();
        for (name, value) in fields.filter(|(name, _)| *name != "cache_control") {
            (name, value.to_string()).hash(&mut hasher);
        }
    }
    format!("{:x}-{calls_before}", hasher.finish())
}

pub(super) fn are_all_valid(body: &Value) -> bool {
    get_messages(body).iter().enumerate().all(|(index, turn)| {
        let mut calls = 0;
        get_items(&turn["content"]).iter().all(|block| {
            calls += usize::from(block["type"] == "tool_use");
            block["type"] != "thinking"
                || block["signature"] == compute_signature(body, index, calls)
        })
    })
}
