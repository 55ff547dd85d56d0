//! Chat messages. Each is a separate `notify` card, so an unreachable channel blocks nothing else.

mod digest;
mod failures;
mod sender;

use firstpass_chat::Message;
use firstpass_pull_request::Notification;
use firstpass_store::{Effect, Kind, NewCard, PullRequestKey, Revision};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::digest::queue_digests;
pub use self::failures::{queue_failure, queue_missed_failures};
pub use self::sender::send_notification;

#[derive(Serialize, Deserialize)]
struct NotificationPayload {
    #[serde(rename = "channel")]
    channel: String,
    #[serde(rename = "message")]
    message: Message,
}

/// One card per channel. The card key contains the message id, which deduplicates messages.
pub fn build_notify_cards(
    notification: Notification<'_>,
    pull: &PullRequestKey,
    revision: Option<&Revision>,
) -> Vec<Effect> {
    let card =
        |channel: &str| build_notify_card(channel, notification.message.clone(), pull, revision);
    notification.channels.iter().map(|channel| Effect::Ensure(card(&channel.name))).collect()
}

fn build_notify_card(
    channel: &str,
    message: Message,
    pull: &PullRequestKey,
    revision: Option<&Revision>,
) -> NewCard {
    // What comes before the last colon is in the key already.
    let trigger = format!("{channel}-{}", message.id.rsplit(':').next().unwrap_or_default());
    let payload = json!(NotificationPayload { channel: channel.to_owned(), message });
    let card = NewCard { kind: Kind::Notify, revision: revision.cloned(), ..NewCard::root(pull) };
    card.trigger(trigger).payload(payload)
}
