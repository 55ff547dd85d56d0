//! Language models: providers, streaming, retries, reply repair and usage.

mod address;
mod cache;
mod capabilities;
mod client;
mod conversation;
mod decoder;
mod endpoint;
mod error;
mod exchange;
mod failure;
mod frames;
mod http;
mod json;
mod tokens;
mod truncation;
mod wire;

pub use cache::{DiskCache, ReplyCache};
pub use client::Client;
pub use conversation::{
    Message, ModelReply, ModelRequest, Schema, ToolCall, ToolDefinition, ToolResult,
};
pub use decoder::read_chunks;
pub use endpoint::Endpoint;
pub use error::{Error, ErrorKind};
pub use futures_util::future::BoxFuture;
pub use json::{JsonScan, ParsedJson, read_json, scan_json};
pub use tokens::{Usage, estimate_tokens};
