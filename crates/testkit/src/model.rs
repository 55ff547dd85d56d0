//! A scripted language model on loopback.
//!
//! It implements each provider's protocol, selected by the request path. Requests that a real
//! server would reject are rejected before the handler runs.

mod render;
mod request;
mod response;
mod schemas;
mod signature;
mod validation;

use std::{
    convert::Infallible,
    net::{SocketAddr, TcpListener},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Response, Uri},
    routing::post,
};
use futures_util::stream;
use tokio::{runtime::Runtime, time::sleep};

pub use request::RecordedRequest;
pub use response::FakeResponse;

use response::Content;

pub struct FakeModel {
    address: SocketAddr,
    script: Arc<ModelState>,
    runtime: Option<Runtime>,
}

struct ModelState {
    handler: Box<dyn Fn(&RecordedRequest) -> FakeResponse + Send + Sync>,
    requests: Mutex<Vec<RecordedRequest>>,
    /// The handler's panic message, kept so that it is not mistaken for a model error.
    panic: Mutex<Option<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

impl FakeModel {
    /// Serves until dropped. Works in synchronous and asynchronous tests; the handler may block.
    pub fn start(
        handler: impl Fn(&RecordedRequest) -> FakeResponse + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let (request, panic) = Default::default();
        let script = Arc::new(ModelState { handler: Box::new(handler), requests: request, panic });
        let app = Router::new()
            .fallback(post(serve_request))
            .layer(DefaultBodyLimit::max(32 << 20))
            .with_state(script.clone());
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        runtime.spawn(async move {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        });
        Self { address, script, runtime: Some(runtime) }
    }

    /// The base URL, which suits every provider.
    pub fn get_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The requests so far, in the order they arrived.
    pub fn list_requests(&self) -> Vec<RecordedRequest> {
        self.script.requests.lock().unwrap().clone()
    }
}

impl Drop for FakeModel {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
        let panic = self.script.panic.lock().unwrap().take();
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            panic!("the fake model's handler failed: {panic}");
        }
    }
}

impl Protocol {
    fn from_path(path: &str) -> Option<Self> {
        match path.strip_prefix("/openai").unwrap_or(path) {
            "/v1/chat/completions" => Some(Self::Chat),
            "/v1/responses" => Some(Self::Responses),
            "/v1/messages" => Some(Self::Anthropic),
            "/api/chat" => Some(Self::Ollama),
            other => (other.starts_with("/deployments/") && other.ends_with("/chat/completions"))
                .then_some(Self::Chat),
        }
    }
}

async fn serve_request(
    State(script): State<Arc<ModelState>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    let Some(protocol) = Protocol::from_path(uri.path()) else {
        return Response::builder().status(404).body("404 page not found".into()).unwrap();
    };
    let request =
        RecordedRequest::parse(&uri, headers, serde_json::from_slice(&body).unwrap_or_default());
    script.requests.lock().unwrap().push(request.clone());
    let answer = match validation::validate_request(protocol, &request) {
        Ok(()) => call_handler(script, request.clone()).await,
        Err(fault) => FakeResponse::from_status(400, render::render_error(protocol, &fault)),
    };
    if !answer.delay.is_zero() {
        sleep(answer.delay).await;
    }
    let (status, content_type, body) = match &answer.content {
        Content::Hang => std::future::pending().await,
        Content::KeepAlive => {
            let comments = stream::unfold((), |()| async {
                sleep(Duration::from_millis(10)).await;
                Some((Ok::<_, Infallible>(": keep-alive\n\n"), ()))
            });
            (200, "text/event-stream", Body::from_stream(comments))
        }
        Content::Raw { status, body } => (*status, "application/json", body.clone().into()),
        Content::Reply(reply) => {
            let (content_type, body) = render::render_reply(protocol, &request, reply);
            (200, content_type, body.into())
        }
    };
    let mut response = Response::builder().status(status).header("content-type", content_type);
    for (name, value) in &answer.headers {
        response = response.header(name, value);
    }
    response.body(body).unwrap()
}

async fn call_handler(script: Arc<ModelState>, request: RecordedRequest) -> FakeResponse {
    let asked = script.clone();
    tokio::task::spawn_blocking(move || (asked.handler)(&request)).await.unwrap_or_else(|error| {
        if error.is_panic() {
            *script.panic.lock().unwrap() = Some(error.to_string());
        }
        FakeResponse::from_status(400, "the test's handler panicked")
    })
}
