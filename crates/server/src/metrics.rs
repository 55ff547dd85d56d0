//! Prometheus metrics. Requests, runs and calls are counted per node. The rest is read from the
//! database at each scrape, so it is the same on every node and survives a restart.

use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State as Shared};
use axum::middleware::Next;
use axum::response::Response;
use firstpass_report::Usage;
use firstpass_store::{DeliveryFilter, DeliveryState, Error, Kind, Page, State, Store};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const REQUEST_BUCKETS_SECS: [f64; 9] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.5, 10.0];
const RUN_BUCKETS_SECS: [f64; 9] = [0.5, 1.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 900.0];

type Labels = Vec<(&'static str, String)>;

/// Clones share their counts.
#[derive(Clone)]
pub struct Metrics {
    requests: Family<Labels, Counter>,
    latency: Family<Labels, Histogram, fn() -> Histogram>,
    runs: Family<Labels, Histogram, fn() -> Histogram>,
    model_calls: Family<Labels, Counter>,
    model_tokens: Family<Labels, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(REQUEST_BUCKETS_SECS)),
            runs: Family::new_with_constructor(|| Histogram::new(RUN_BUCKETS_SECS)),
            model_calls: Family::default(),
            model_tokens: Family::default(),
        }
    }
}

impl Metrics {
    pub fn count_run(&self, kind: Kind, ended_as: State, duration: Duration) {
        let labels = vec![("kind", kind.to_string()), ("state", ended_as.to_string())];
        self.runs.get_or_create(&labels).observe(duration.as_secs_f64());
    }

    pub fn count_calls(&self, model: &str, role: &str, usage: &Usage) {
        // The encoder does not escape label values.
        let model = model.replace(|it: char| matches!(it, '"' | '\\') || it.is_control(), "_");
        let labels = vec![("model", model), ("role", role.to_owned())];
        self.model_calls.get_or_create(&labels).inc_by(usage.calls);
        for (side, tokens) in [("input", usage.input_tokens), ("output", usage.output_tokens)] {
            let labels = [labels.clone(), vec![("side", side.to_owned())]].concat();
            self.model_tokens.get_or_create(&labels).inc_by(tokens);
        }
    }

    pub async fn render_metrics(&self, store: &Store) -> Result<String, Error> {
        let backlog = build_gauge(store.count_delivery_backlog().await?);
        let failed = DeliveryFilter { state: Some(DeliveryState::Failed), subject: None };
        let failed =
            store.list_deliveries(&failed, Page { cursor: None, limit: 500 }).await?.items.len();
        let tokens = build_gauge(store.count_tokens_today("").await?.overall);
        let version = Info::new(vec![("version", env!("CARGO_PKG_VERSION"))]);
        let mut all = Registry::with_prefix("firstpass");
        all.register("build", "The running version", version);
        all.register("cards", "Cards that are not archived", build_card_gauges(store).await?);
        all.register("delivery_backlog", "Deliveries that wait for intake", backlog);
        all.register("failed_deliveries", "Deliveries out of tries", build_gauge(failed as u64));
        all.register("tokens_today", "Model tokens since midnight in UTC", tokens);
        all.register("http_requests", "Requests that this node answered", self.requests.clone());
        all.register("http_request_duration_seconds", "Time to answer", self.latency.clone());
        all.register("card_run_duration_seconds", "Runs of cards on this node", self.runs.clone());
        all.register("model_calls", "Model calls by this node", self.model_calls.clone());
        all.register("model_tokens", "The tokens of those calls", self.model_tokens.clone());
        let mut text = String::new();
        encode(&mut text, &all).expect("writing to a string cannot fail");
        Ok(text)
    }
}

/// Middleware for the whole router. Only a route's pattern is a label, so callers cannot add series.
pub async fn count_request(
    Shared(metrics): Shared<Metrics>,
    request: Request,
    next: Next,
) -> Response {
    let pattern = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let mut labels = vec![("route", pattern.to_owned())];
    let started = Instant::now();
    let response = next.run(request).await;
    metrics.latency.get_or_create(&labels).observe(started.elapsed().as_secs_f64());
    labels.push(("status", response.status().as_str().to_owned()));
    metrics.requests.get_or_create(&labels).inc();
    response
}

/// Zeros are included, so that an alert has a series before the first failure.
async fn build_card_gauges(store: &Store) -> Result<Family<Labels, Gauge>, Error> {
    let counts = store.count_cards().await?;
    let cards = Family::<Labels, Gauge>::default();
    for &kind in Kind::ALL {
        for &state in State::ALL {
            let found = counts.iter().find(|it| it.kind == kind && it.state == state);
            let labels = vec![("kind", kind.to_string()), ("state", state.to_string())];
            cards.get_or_create(&labels).set(found.map_or(0, |it| it.count.cast_signed()));
        }
    }
    Ok(cards)
}

fn build_gauge(value: u64) -> ConstGauge {
    ConstGauge::new(value.cast_signed())
}
