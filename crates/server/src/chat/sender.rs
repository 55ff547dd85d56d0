//! Runs a `notify` card.

use std::time::Duration;

use firstpass_chat::{DeliveryError, get_min_send_interval};
use firstpass_settings::ChannelSettings;
use firstpass_store::{RunEnd, Store};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::NotificationPayload;
use crate::{Config, Error};

/// How long a card waits for the channel lock before yielding its worker to other cards.
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(20);

/// `write_lock` is held while the message is sent, when the card's future must not be dropped.
pub async fn send_notification(
    config: &Config,
    store: &Store,
    write_lock: &Mutex<()>,
    payload: Value,
) -> Result<RunEnd, Error> {
    let NotificationPayload { channel, message } = serde_json::from_value(payload)?;
    let Some(channel) = config.settings.channels.iter().find(|it| it.name == channel) else {
        return Ok(RunEnd::Superseded("its channel is no longer configured".into()));
    };
    let (lock, name) = (format!("channel:{}", channel.name), &channel.name);
    if !acquire_channel_lock(store, &lock, channel).await? {
        let reason = format!("{name}: waiting for earlier messages");
        return Ok(RunEnd::Deferred { delay: MAX_QUEUE_WAIT, reason });
    }
    let _write_guard = write_lock.lock().await;
    let Err(failure) = firstpass_pull_request::send_message(channel, &message).await else {
        tracing::info!(channel = name, event = message.event, "message sent");
        return Ok(RunEnd::Done(format!("sent to {name}").into()));
    };
    let reason = config.mask(&format!("{name}: {failure}"));
    Ok(match failure {
        DeliveryError::RateLimited(delay) => RunEnd::Deferred { delay, reason },
        DeliveryError::Transient(_) => RunEnd::Failed(reason),
        DeliveryError::Permanent(_) => RunEnd::GaveUp(reason),
    })
}

/// The lock is left to expire, which rate-limits a channel's messages across all nodes.
async fn acquire_channel_lock(
    store: &Store,
    lock: &str,
    channel: &ChannelSettings,
) -> Result<bool, Error> {
    let (gap, deadline) = (get_min_send_interval(channel.service), Instant::now() + MAX_QUEUE_WAIT);
    while !gap.is_zero() && store.try_lock(lock, gap).await?.is_none() {
        if Instant::now() > deadline {
            return Ok(false);
        }
        sleep(gap / 3).await;
    }
    Ok(true)
}
