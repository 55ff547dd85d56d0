//! A reverse proxy for Gitea that logs requests and injects faults, and an inbox for webhooks.

use std::io;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, Response, Uri};
use futures_util::stream;
use tokio::runtime::Runtime;

use super::server::{RawResponse, SERVER};
use super::version_29;
use crate::http::Request;
use crate::site::{self, Fault, RequestKind, Traffic};

/// Connection-specific headers, which are not forwarded.
const HOP_BY_HOP_HEADERS: [&str; 5] =
    ["accept-encoding", "connection", "content-length", "expect", "transfer-encoding"];

pub(super) struct Proxy {
    /// With the sub-path.
    pub url: String,
    pub inbox_url: String,
    pub shared: Arc<ProxyState>,
    runtime: Option<Runtime>,
}

#[derive(Default)]
pub(super) struct ProxyState {
    pub traffic: Traffic,
    pub inbox: Mutex<Vec<Request>>,
    pub is_git_off: AtomicBool,
    pub emulates_version_29: AtomicBool,
    sub_path: String,
    inbox_path: String,
}

impl Proxy {
    /// Ports are reused, so `name` distinguishes this test's webhooks from an earlier test's.
    pub fn start(name: &str, sub_path: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (sub_path, inbox_path) = (sub_path.to_owned(), format!("/-/inbox/{name}"));
        let (url, inbox_url) = (format!("{origin}{sub_path}"), format!("{origin}{inbox_path}"));
        let shared = Arc::new(ProxyState { sub_path, inbox_path, ..ProxyState::default() });
        let app = Router::new()
            .fallback(serve_request)
            .layer(DefaultBodyLimit::max(32 << 20))
            .with_state(shared.clone());
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        runtime.spawn(async move {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        });
        Self { url, inbox_url, shared, runtime: Some(runtime) }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn serve_request(
    State(shared): State<Arc<ProxyState>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response<Body> {
    let headers = headers.iter().filter(|(name, _)| !HOP_BY_HOP_HEADERS.contains(&name.as_str()));
    let headers = headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
    let (method, path) = (method.to_string(), uri.to_string());
    let request = Request { method, path, headers: headers.collect(), body: body.into() };
    let Some(answer) =
        tokio::task::spawn_blocking(move || shared.handle_request(request)).await.unwrap()
    else {
        let broken = stream::iter([Err::<Bytes, _>(io::Error::other("cut"))]);
        return Response::new(Body::from_stream(broken));
    };
    let mut response = Response::builder().status(answer.status);
    for (name, value) in
        answer.headers.iter().filter(|it| !HOP_BY_HOP_HEADERS.contains(&it.0.as_str()))
    {
        response = response.header(name, value);
    }
    response.body(answer.body.into()).unwrap()
}

impl ProxyState {
    /// `None` means that the connection is dropped.
    fn handle_request(&self, request: Request) -> Option<RawResponse> {
        if request.path == self.inbox_path {
            self.inbox.lock().unwrap().push(request.without_header("host"));
            return Some(create_text_response(200, ""));
        }
        let path =
            request.path.strip_prefix(&self.sub_path).filter(|it| !it.starts_with("/-/inbox/"));
        let Some(path) = path.map(str::to_owned) else {
            return Some(create_text_response(404, "Not Found"));
        };
        let request = Request { path, ..request };
        let kind = match request.method.as_str() {
            _ if !request.path.starts_with("/api/") => RequestKind::Git,
            "GET" => RequestKind::Read,
            _ => RequestKind::Write,
        };
        let fault = match kind {
            RequestKind::Git => self.is_git_off.load(Ordering::SeqCst).then_some(Fault::Before),
            _ => self.traffic.begin_request(&request.method, &request.path),
        };
        let mut answer = forward_request(&request, fault);
        if self.emulates_version_29.load(Ordering::SeqCst) {
            answer = answer.map(|answer| version_29::rewrite_response(&request, answer));
        }
        let token = request.headers.iter().find(|(name, _)| name == "authorization");
        self.traffic.record_request(site::Request {
            kind,
            token: token.and_then(|(_, value)| value.strip_prefix("Bearer ")).map(Into::into),
            body: serde_json::from_slice(&request.body).unwrap_or_default(),
            status: answer.as_ref().map_or(200, |answer| answer.status),
            method: request.method,
            path: request.path,
        });
        answer
    }
}

fn forward_request(request: &Request, fault: Option<Fault>) -> Option<RawResponse> {
    let bad_gateway = create_text_response(502, "<html><h1>Bad Gateway</h1></html>");
    // Gitea has no rate limits, but a reverse proxy in front of it may.
    let too_many = |seconds: Option<u64>| RawResponse {
        headers: seconds.iter().map(|it| ("retry-after".into(), it.to_string())).collect(),
        ..create_text_response(429, "Too Many Requests")
    };
    match fault {
        None => Some(SERVER.send_request(request)),
        Some(Fault::Before | Fault::Outage) => Some(bad_gateway),
        Some(Fault::After) => {
            SERVER.send_request(request);
            Some(bad_gateway)
        }
        Some(Fault::Cut) => {
            SERVER.send_request(request);
            None
        }
        Some(Fault::RateLimit(seconds)) => Some(too_many(seconds)),
        Some(Fault::QuotaSpent(seconds)) => Some(too_many(Some(seconds))),
        Some(Fault::Answer { status, headers, body }) => {
            Some(RawResponse { status, headers, body: body.into() })
        }
    }
}

fn create_text_response(status: u16, text: &str) -> RawResponse {
    RawResponse { status, headers: Vec::new(), body: text.into() }
}
