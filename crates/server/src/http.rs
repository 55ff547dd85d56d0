//! The HTTP router and connection handling.

use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{from_fn_with_state, map_request_with_state};
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::config::to_duration;
use crate::metrics::count_request;
use crate::server::ServerPhase;
use crate::{Server, api, webhook};

/// The timeout for in-flight responses at shutdown, and for the readiness database queries.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

fn build_router(server: Server, extra_routes: Router<Server>) -> Router {
    let metrics = server.metrics().clone();
    let routes = Router::new()
        .merge(webhook::build_router())
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(check_readiness))
        .merge(api::build_router(server.clone(), metrics.clone()))
        .merge(extra_routes)
        .layer(from_fn_with_state(metrics, count_request))
        .with_state(server.clone());
    // A router's own layers run after it has chosen a route, which is too late to change the path.
    Router::new().fallback_service(routes).layer(map_request_with_state(server, strip_path_prefix))
}

/// Removes the path of `server.public_url` from the request, unless the proxy has removed it.
async fn strip_path_prefix(State(server): State<Server>, mut request: Request) -> Request {
    let config = server.config();
    if config.settings.server.public_url.is_none() {
        return request;
    }
    let public_url = config.parse_public_url();
    let whole = request.uri().path_and_query().map_or("/", |it| it.as_str());
    let inner = match whole.strip_prefix(public_url.path().trim_end_matches('/')) {
        Some(rest) if rest.starts_with('/') => rest.parse().ok(),
        Some(rest) if rest.is_empty() || rest.starts_with('?') => format!("/{rest}").parse().ok(),
        _ => None,
    };
    if let Some(inner) = inner {
        *request.uri_mut() = inner;
    }
    request
}

async fn check_readiness(State(server): State<Server>) -> (StatusCode, &'static str) {
    if server.phase() != ServerPhase::Serving {
        return (StatusCode::SERVICE_UNAVAILABLE, "draining\n");
    }
    match timeout(GRACE_PERIOD, server.store().ping_database()).await {
        Ok(Ok(())) => {}
        _ => return (StatusCode::SERVICE_UNAVAILABLE, "the database does not respond\n"),
    }
    // An unready node receives no deliveries that could clear the flag, so test a write here.
    if server.store_failure_flag().load(Ordering::Relaxed) {
        let written =
            timeout(GRACE_PERIOD, server.store().try_lock("readiness", Duration::ZERO)).await;
        if !matches!(written, Ok(Ok(Some(_)))) {
            return (StatusCode::SERVICE_UNAVAILABLE, "the database cannot store deliveries\n");
        }
        server.store_failure_flag().store(false, Ordering::Relaxed);
    }
    (StatusCode::OK, "ready\n")
}

/// Keeps serving while the server drains, since a forge does not retry a rejected delivery.
pub async fn serve_http(server: Server, listener: TcpListener, extra_routes: Router<Server>) {
    let (routes, mut connections) = (build_router(server.clone(), extra_routes), JoinSet::new());
    loop {
        tokio::select! {
            () = server.wait_for_phase(ServerPhase::Stopping) => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve_connection(server.clone(), routes.clone(), stream))),
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    drop(timeout(GRACE_PERIOD, connections.join_all()).await);
}

/// Uses hyper directly, since axum's server has no timeout for reading request headers.
async fn serve_connection(server: Server, routes: Router, stream: TcpStream) {
    drop(stream.set_nodelay(true));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(to_duration(server.config().settings.server.request_secs))
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        _ = &mut connection => return,
        () = server.wait_for_phase(ServerPhase::Stopping) => connection.as_mut().graceful_shutdown(),
    }
    drop(connection.await);
}
