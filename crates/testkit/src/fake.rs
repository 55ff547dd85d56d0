//! What the fake forges share: a socket on loopback, requests and replies as plain values, and git.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Query, State as Extract};
use axum::http::{HeaderMap, Method, Response, Uri};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::stream;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::bare_repo::run_upload_pack;
use crate::site::Fault;

pub(crate) trait FakeService: Send + Sync {
    fn handle_call(&self, call: HttpCall) -> HttpReply;

    /// Records a handler's panic, so that it is not mistaken for a forge error.
    fn record_panic(&self, panic: String);
}

pub(crate) struct HttpCall {
    pub method: String,
    /// Percent-encoded. `target` is the same with the query string.
    pub path: String,
    pub target: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub token: Option<String>,
    pub bytes: Vec<u8>,
    pub body: Value,
}

#[derive(Clone)]
pub(crate) struct HttpReply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// The connection breaks before the body.
    pub is_cut: bool,
}

impl HttpCall {
    pub fn get_header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn get_text_field(&self, field: &str) -> &str {
        self.body[field].as_str().unwrap_or_default()
    }
}

impl HttpReply {
    pub fn from_bytes(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), is_cut: false }
            .header("content-type", content_type)
    }

    pub fn from_json(status: u16, body: Value) -> Self {
        Self::from_bytes(status, "application/json; charset=utf-8", body.to_string())
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }
}

/// A free port, and its address as a URL.
pub(crate) fn bind_listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// Serves until the runtime is shut down.
pub(crate) fn start_server(listener: TcpListener, service: Arc<dyn FakeService>) -> Runtime {
    let app = Router::new()
        .fallback(serve_request)
        .layer(DefaultBodyLimit::max(32 << 20))
        .with_state(service);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.unwrap();
    runtime.spawn(async move {
        axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
    });
    runtime
}

async fn serve_request(
    Extract(service): Extract<Arc<dyn FakeService>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    Query(query): Query<HashMap<String, String>>,
    bytes: Bytes,
) -> Response<Body> {
    let call = HttpCall {
        method: method.to_string(),
        path: uri.path().to_owned(),
        target: uri.to_string(),
        token: extract_token(&headers),
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        bytes: bytes.into(),
        query,
        headers,
    };
    let worker = service.clone();
    let reply = tokio::task::spawn_blocking(move || worker.handle_call(call)).await;
    let reply = reply.unwrap_or_else(|error| {
        if error.is_panic() {
            service.record_panic(error.to_string());
        }
        HttpReply::from_bytes(400, "text/plain", "the fake failed")
    });
    let mut response = Response::builder().status(reply.status);
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    let broken = || Body::from_stream(stream::iter([Err::<Bytes, _>(io::Error::other("cut"))]));
    response.body(if reply.is_cut { broken() } else { reply.body.into() }).unwrap()
}

fn extract_token(headers: &HeaderMap) -> Option<String> {
    let mut values = headers.get_all("authorization").iter();
    let (scheme, value) = values.next()?.to_str().ok()?.split_once(' ')?;
    if values.next().is_some() {
        return Some("two Authorization headers".to_owned());
    }
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(value.to_owned());
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned())
}

/// The reply for a `fault` that is the same on every forge. `limited` builds rate limit replies.
pub(crate) fn inject_fault(
    fault: Fault,
    serve: impl FnOnce() -> HttpReply,
    limited: impl FnOnce(RateLimitKind) -> HttpReply,
) -> HttpReply {
    let bad_gateway = HttpReply::from_bytes(502, "text/html", "<html><h1>Bad Gateway</h1></html>");
    match fault {
        Fault::Before | Fault::Outage => bad_gateway,
        Fault::After => {
            serve();
            bad_gateway
        }
        Fault::Cut => HttpReply { is_cut: true, ..serve() },
        Fault::RateLimit(seconds) => {
            let reply = limited(RateLimitKind::Rate);
            seconds.into_iter().fold(reply, |reply, it| reply.header("retry-after", it))
        }
        Fault::QuotaSpent(seconds) => limited(RateLimitKind::Quota { seconds }),
        Fault::Answer { status, headers, body } => {
            let mut reply = HttpReply::from_bytes(status, "application/json", body);
            reply.headers.extend(headers);
            reply
        }
    }
}

pub(crate) enum RateLimitKind {
    Rate,
    Quota { seconds: u64 },
}

/// One step of a fetch over HTTP.
pub(crate) fn serve_git_fetch(
    upload_pack: Command,
    call: &HttpCall,
    is_advertisement: bool,
) -> HttpReply {
    let mut request = call.bytes.clone();
    if call.get_header("content-encoding") == "gzip" {
        request.clear();
        flate2::read::GzDecoder::new(&call.bytes[..]).read_to_end(&mut request).unwrap();
    }
    let is_v0_advertisement =
        is_advertisement && !call.get_header("git-protocol").contains("version=2");
    let preface = if is_v0_advertisement { "001e# service=git-upload-pack\n0000" } else { "" };
    let body = [preface.as_bytes(), &run_upload_pack(upload_pack, &request)].concat();
    let kind = if is_advertisement { "advertisement" } else { "result" };
    HttpReply::from_bytes(200, &format!("application/x-git-upload-pack-{kind}"), body)
}
