//! Notifies channels of permanently failed cards.

use firstpass_chat::Message;
use firstpass_pull_request::MessageCatalog;
use firstpass_settings::NotificationTrigger;
use firstpass_store::{Card, CardFilter, Effect, Kind, Millis, Page, State};
use firstpass_types::Locale;
use serde_json::json;

use crate::{Error, Server};

/// Older failures are not sent, for example to a channel that was just added.
const MAX_FAILURE_AGE: Millis = 60 * 60 * 1000;

pub async fn queue_failure(server: &Server, card: &Card) -> Result<(), Error> {
    // Notifying of a failed notification would fail again, and a cancellation is deliberate.
    if card.kind == Kind::Notify || card.is_cancelled() {
        return Ok(());
    }
    let (config, pull, revision) = (server.config(), card.get_pull(), card.get_revision());
    let catalog = MessageCatalog(Locale::from_code(&config.settings.review.language));
    let cause = card.note.clone().unwrap_or_default();
    let on_forge = config.resolve_pull(&pull).map(|(host, id)| host.forge.build_pull_url(&id));
    let message = Message {
        id: format!("{pull}:failure-{}-{}", card.id, card.runs),
        event: "failure".to_owned(),
        title: catalog.format_chat_failure(card.kind.as_str(), &pull.to_string()),
        data: json!({
            "repository": card.repo, "number": card.number, "head": card.head, "url": on_forge,
            "card": card.id, "kind": card.kind, "cause": cause,
        }),
        lines: vec![cause, catalog.format_chat_retry(card.id)],
        link: config.settings.server.public_url.clone().or(on_forge),
    };
    let channels = config.settings.channels.iter();
    let cards: Vec<Effect> = channels
        .filter(|channel| channel.is_subscribed_to(NotificationTrigger::Failure, &card.repo))
        .map(|it| {
            Effect::Ensure(super::build_notify_card(
                &it.name,
                message.clone(),
                &pull,
                revision.as_ref(),
            ))
        })
        .collect();
    if !cards.is_empty() {
        server.store().apply_effects(server.node(), &cards).await?;
    }
    Ok(())
}

/// Covers failures that no worker observed, such as a card whose lease expired.
pub async fn queue_missed_failures(server: &Server) -> Result<(), Error> {
    let store = server.store();
    let failed = CardFilter { state: Some(State::Failed), ..CardFilter::default() };
    let failed = store.list_cards(&failed, Page { cursor: None, limit: 500 }).await?.items;
    for card in failed.iter().filter(|card| store.now() - card.updated_at < MAX_FAILURE_AGE) {
        queue_failure(server, card).await?;
    }
    Ok(())
}
