//! Webhook endpoints, and the result of each delivery.

use askama::Template;
use axum::extract::{Path, State};
use firstpass_forge::get_descriptor;
use firstpass_store::{Delivery, DeliveryFilter, DeliveryState, Error, Paged};
use serde_json::Value;

use crate::{HandlerResult, PageContext, QueryParameters, render_page, ui};
use firstpass_server::Server;

#[derive(Template)]
#[template(path = "setup/deliveries.html")]
struct DeliveryListPage {
    context: PageContext,
    hooks: Vec<WebhookEndpoint>,
    state: Option<DeliveryState>,
    deliveries: Paged<Delivery>,
}

struct WebhookEndpoint {
    host: String,
    address: String,
    events: &'static str,
    /// How to set its secret, if it has none.
    secret_instructions: Option<String>,
}

#[derive(Template)]
#[template(path = "setup/delivery.html")]
struct DeliveryDetailPage {
    context: PageContext,
    delivery: Delivery,
    /// The original payload if it is stored, otherwise the parsed event.
    body: String,
    is_original: bool,
}

pub async fn list_deliveries(
    State(server): State<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let (config, state) = (server.config(), query.take("state")?);
    let filter = DeliveryFilter { state, ..DeliveryFilter::default() };
    let deliveries = server.store().list_deliveries(&filter, query.into_page()?).await?;
    let hooks = config.forges().iter().map(|host| {
        let kind = host.forge.kind();
        WebhookEndpoint {
            host: host.name().to_owned(),
            address: format!(
                "{}{}/{}",
                context.site().origin,
                context.build_url("/webhook"),
                kind.name()
            ),
            events: get_descriptor(kind).webhook_events,
            secret_instructions: (!config.accepts_webhooks_from(host))
                .then(|| host.settings.format_webhook_secret_hint()),
        }
    });
    render_page(&DeliveryListPage { hooks: hooks.collect(), context, state, deliveries })
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let store = server.store();
    let delivery =
        store.get_delivery(id).await?.ok_or(Error::NotFound(format!("delivery {id}")))?;
    let original = store.get_delivery_original(id).await?;
    let text = original.as_ref().unwrap_or(&delivery.body);
    let body = serde_json::from_str(text).map_or(text.clone(), |json: Value| format!("{json:#}"));
    render_page(&DeliveryDetailPage { context, is_original: original.is_some(), body, delivery })
}

pub async fn replay_delivery(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let page_path = format!("/setup/deliveries/{id}");
    Ok(match server.store().replay_delivery(context.require_operator()?, id).await {
        Ok(()) => {
            context.redirect_with_success(&page_path, "it is queued again. Nothing is posted twice")
        }
        Err(Error::NotFound(_)) => context.redirect_with_failure(
            &page_path,
            "it cannot be replayed: it is queued already, or too old",
        ),
        Err(error) => return Err(error.into()),
    })
}

impl DeliveryListPage {
    fn list_state_options(&self) -> Vec<(DeliveryState, bool)> {
        DeliveryState::ALL.iter().map(|&state| (state, Some(state) == self.state)).collect()
    }
}

impl DeliveryDetailPage {
    fn may_replay(&self) -> bool {
        let is_queued =
            matches!(self.delivery.state, DeliveryState::Pending | DeliveryState::Running);
        self.context.may_change() && !is_queued && !self.delivery.body.is_empty()
    }
}
