//! The console's public origin and path prefix, which a reverse proxy may determine.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;

use firstpass_server::Server;

#[derive(Clone)]
pub struct Site {
    /// Such as `https://tools.example.com`: from `server.public_url`, or else from the request.
    pub origin: String,
    /// Such as `/firstpass`, or empty.
    pub prefix: String,
}

impl Site {
    pub fn from_request(server: &Server, headers: &HeaderMap) -> Self {
        let text = |name: &str| headers.get(name)?.to_str().ok()?.split(',').next();
        let config = server.config();
        let public = config.parse_public_url();
        let scheme = public.scheme_str().or(text("x-forwarded-proto")).unwrap_or("http");
        let host = public.authority().map(|it| it.as_str());
        let host = host.or(text("x-forwarded-host")).or(text("host")).unwrap_or("localhost");
        let prefix = public.path().trim_end_matches('/').to_owned();
        Self { origin: format!("{scheme}://{host}"), prefix }
    }

    /// Whether `Sec-Fetch-Site` or `Origin` marks the request as cross-site.
    pub fn is_cross_site(&self, headers: &HeaderMap) -> bool {
        if let Some(site) = headers.get("sec-fetch-site") {
            return site != "same-origin" && site != "none";
        }
        // Over plain HTTP, browsers send only `Origin`.
        headers.get(header::ORIGIN).is_some_and(|origin| {
            let host = origin.to_str().ok().and_then(|it| Some(it.split_once("://")?.1));
            let own_host = headers.get(header::HOST).and_then(|it| it.to_str().ok());
            *origin != self.origin && (host.is_none() || host != own_host)
        })
    }

    /// `SameSite=Lax` lets links from pull requests and chats work; no `GET` has side effects.
    pub fn set_cookie(&self, response: &mut Response, name: &str, value: &str, max_age: Duration) {
        let path = if self.prefix.is_empty() { "/" } else { &self.prefix };
        let secure = if self.origin.starts_with("https:") { "; Secure" } else { "" };
        let age = max_age.as_secs();
        let cookie =
            format!("{name}={value}; Path={path}; Max-Age={age}; HttpOnly; SameSite=Lax{secure}");
        if let Ok(cookie) = HeaderValue::try_from(cookie) {
            response.headers_mut().append(header::SET_COOKIE, cookie);
        }
    }
}
