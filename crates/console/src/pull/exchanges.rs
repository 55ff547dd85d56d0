//! The model requests and responses recorded for a pull request.

use askama::Template;
use axum::extract::{Path, State};
use firstpass_store::{Error, Exchange, Page};
use serde_json::Value;

use super::PullHeading;
use crate::{HandlerResult, PageContext, QueryParameters, render_page, ui};
use firstpass_server::Server;
use firstpass_server::work::exchanges::{Transcript, get_retention};

#[derive(Template)]
#[template(path = "exchanges.html")]
struct ExchangeListPage {
    context: PageContext,
    heading: PullHeading,
    exchanges: Vec<Exchange>,
    next: Option<i64>,
    days: f64,
}

#[derive(Template)]
#[template(path = "exchange.html")]
struct ExchangePage {
    context: PageContext,
    heading: PullHeading,
    exchange: Exchange,
    transcript: Transcript,
}

pub async fn list_exchanges(
    server: &Server,
    context: PageContext,
    heading: PullHeading,
    mut query: QueryParameters,
) -> HandlerResult {
    let (config, page) = (server.config(), Page { cursor: query.take("cursor")?, limit: 100 });
    let found = server.store().list_exchanges(&heading.pull, get_retention(&config), page).await?;
    let days = config.settings.server.keep_exchanges_days;
    render_page(&ExchangeListPage {
        context,
        heading,
        exchanges: found.items,
        next: found.next,
        days,
    })
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let exchange = server.store().get_exchange(id, get_retention(&server.config())).await?;
    let not_found = || Error::NotFound(format!("exchange {id}; they are kept for a set time"));
    let mut exchange = exchange.ok_or_else(not_found)?;
    let mut transcript: Transcript = serde_json::from_value(exchange.call.detail.take())
        .map_err(firstpass_server::Error::from)?;
    for passage in &mut transcript.received {
        if let Ok(json) = serde_json::from_str::<Value>(&passage.text) {
            passage.text = format!("{json:#}");
        }
    }
    let heading = PullHeading::load(&server, exchange.pull.clone()).await?;
    render_page(&ExchangePage { context, heading, exchange, transcript })
}
