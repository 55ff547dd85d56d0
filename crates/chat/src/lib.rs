//! Sends a [`Message`] to Slack, DingTalk, Feishu or a signed webhook. Independent of reviews.

mod format;
mod message;
mod response;
mod send;
mod sign;

pub use message::Message;
pub use response::DeliveryError;
pub use send::{get_min_send_interval, send_message};
