//! Calls to a server's API.

use std::error::Error as _;
use std::path::Path;
use std::time::Duration;

use firstpass_types::Secret;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;

const TIMEOUT: Duration = Duration::from_secs(30);
pub const TOKEN_HINT: &str = "set FIRSTPASS_ADMIN_TOKEN or give --token-file; \
    `firstpass operator add NAME`, on the server, makes a token";

/// Parameters without a value are left out.
type Query<'a> = &'a [(&'a str, Option<String>)];

pub struct ApiClient {
    http: reqwest::Client,
    base: String,
    token: Secret,
}

impl ApiClient {
    pub fn new(url: &str, token: Secret, ca_file: Option<&Path>) -> Result<Self, Failure> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password()) == ("", None)
                && (url.query(), url.fragment()) == (None, None)
        };
        let url = Url::parse(url).ok().filter(is_plain).ok_or_else(|| {
            Failure::usage("the URL is not a server's address")
                .hint("write it as https://HOST[:PORT][/PATH], without a password")
        })?;
        let mut http =
            firstpass_http::create_client_builder(ca_file, None).map_err(Failure::usage)?;
        if matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            // Bypass proxies for loopback: a proxy could read the token and cannot reach this host.
            http = http.no_proxy();
        }
        Ok(Self {
            http: http.timeout(TIMEOUT).build().map_err(Failure::usage)?,
            base: url.as_str().trim_end_matches('/').to_owned(),
            token,
        })
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: Query<'_>,
    ) -> Result<T, Failure> {
        self.parse_body(self.call_api(Method::GET, path, query).await?)
    }

    pub async fn send_post_request<T: DeserializeOwned>(
        &self,
        path: &str,
        query: Query<'_>,
    ) -> Result<T, Failure> {
        self.parse_body(self.call_api(Method::POST, path, query).await?)
    }

    pub async fn post_json(&self, path: &str, body: &impl Serialize) -> Result<(), Failure> {
        self.send_request(self.build_request(Method::POST, path).json(body)).await.map(drop)
    }

    /// Paginates the list in `field` until it has `min_count` items or the list ends.
    pub async fn list_items<T: DeserializeOwned>(
        &self,
        path: &str,
        field: &str,
        query: Query<'_>,
        min_count: usize,
    ) -> Result<Vec<T>, Failure> {
        let (mut items, mut cursor) = (Vec::new(), None::<i64>);
        loop {
            let limit = (min_count - items.len()).min(500).to_string();
            let page_query = [("limit", Some(limit)), ("cursor", cursor.map(|at| at.to_string()))];
            let page = self.call_api(Method::GET, path, &[query, &page_query].concat()).await?;
            items.extend(self.parse_body::<Vec<T>>(page[field].clone())?);
            // Cursors must decrease, which prevents an infinite loop behind a faulty cache.
            cursor = page["next"].as_i64().filter(|next| cursor.is_none_or(|last| *next < last));
            if cursor.is_none() || items.len() >= min_count {
                return Ok(items);
            }
        }
    }

    async fn call_api(
        &self,
        method: Method,
        path: &str,
        query: Query<'_>,
    ) -> Result<Value, Failure> {
        self.send_request(self.build_request(method, path).query(query)).await
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v1/{path}", self.base))
    }

    async fn send_request(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let base = &self.base;
        let sent = request.bearer_auth(self.token.expose_secret()).send().await;
        let response = sent.map_err(|error| {
            let causes = std::iter::successors(error.source(), |&cause| cause.source());
            let cause = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
            Failure::service(format!("{base} did not answer: {cause}"))
                .hint("check --url, and that `firstpass serve` is running")
        })?;
        let status = response.status();
        let body: Value = response.json().await.unwrap_or_default();
        match body["error"].as_str() {
            None if status.is_success() => Ok(body),
            None => Err(self.create_protocol_error(&format!("answered {status}"))),
            Some(_) if status == StatusCode::UNAUTHORIZED => {
                Err(Failure::usage("the token is unknown or revoked").hint(TOKEN_HINT))
            }
            Some(message) if status.is_client_error() => Err(Failure::usage(message)),
            Some(message) => Err(Failure::service(message)),
        }
    }

    fn parse_body<T: DeserializeOwned>(&self, body: Value) -> Result<T, Failure> {
        serde_json::from_value(body)
            .map_err(|_| self.create_protocol_error("sent an unreadable answer"))
    }

    fn create_protocol_error(&self, description: &str) -> Failure {
        Failure::service(format!("{} {description}", self.base))
            .hint("check that --url leads to a firstpass server of this version")
    }
}
