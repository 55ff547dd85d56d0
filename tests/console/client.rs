//! An HTTP client for the console: it stores cookies, runs no script and follows no redirect.

use std::cell::RefCell;
use std::collections::BTreeMap;

use firstpass_testkit::node::{ServerProcess, wait_for_value};
use reqwest::header::HeaderMap;
use reqwest::{Client, Url};
use tokio::runtime::{Builder, Runtime};

pub struct ConsoleClient {
    pub origin: String,
    /// Sent with every request.
    pub headers: BTreeMap<&'static str, String>,
    pub cookies: RefCell<BTreeMap<String, String>>,
    client: Client,
    runtime: Runtime,
}

#[derive(Debug)]
pub struct PageResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

pub fn create_http_client() -> Client {
    let builder =
        firstpass_http::create_client_builder(None, None).unwrap().tls_certs_only([]).no_proxy();
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

pub fn encode_form(fields: &[(&str, &str)]) -> String {
    let url = Url::parse_with_params("http://localhost", fields).unwrap();
    url.query().unwrap_or_default().to_owned()
}

impl ConsoleClient {
    pub fn new(node: &ServerProcess) -> Self {
        Self {
            origin: node.get_url(),
            headers: BTreeMap::from([("accept", "text/html".to_owned())]),
            cookies: RefCell::default(),
            client: create_http_client(),
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    #[must_use]
    pub fn with_header(mut self, header: &'static str, value: &str) -> Self {
        self.headers.insert(header, value.to_owned());
        self
    }

    #[must_use]
    pub fn sign_in(self, token: &str) -> Self {
        assert_eq!(self.send_request("POST", "/sign-in", &[("token", token)]).status, 303);
        self
    }

    /// Sends `form` unchanged, without adding the CSRF token.
    pub fn send_request(&self, method: &str, path: &str, form: &[(&str, &str)]) -> PageResponse {
        let url = format!("{}{path}", self.origin);
        let mut request = self.client.request(method.parse().unwrap(), url);
        if method != "GET" {
            request = request.header("content-type", "application/x-www-form-urlencoded");
            request = request.body(encode_form(form));
        }
        let mut cookies = self.cookies.borrow_mut();
        let jar: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        request = request.header("cookie", jar.join("; "));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let page = self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            PageResponse { status, headers, html: response.text().await.unwrap() }
        });
        for cookie in page.headers.get_all("set-cookie") {
            let pair = cookie.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => cookies.remove(name),
                (name, value) => cookies.insert(name.to_owned(), value.to_owned()),
            };
        }
        page
    }

    pub fn get(&self, path: &str) -> PageResponse {
        self.send_request("GET", path, &[])
    }

    #[track_caller]
    pub fn get_page(&self, path: &str) -> PageResponse {
        let page = self.get(path);
        assert_eq!(page.status, 200, "{path}: {}", page.get_visible_text());
        page
    }

    pub fn get_form_token(&self) -> String {
        self.get_page("/").find_values_after(r#"name="csrf" value=""#).remove(0)
    }

    /// Submits `form` with the CSRF token, and returns the redirect's target page.
    #[track_caller]
    pub fn submit_form(&self, path: &str, form: &[(&str, &str)]) -> PageResponse {
        let answer =
            self.send_request("POST", path, &[form, &[("csrf", &self.get_form_token())]].concat());
        assert_eq!(answer.status, 303, "{path}: {}", answer.get_visible_text());
        self.get_page(answer.get_header("location"))
    }

    /// Submits a form that starts a background task. Returns the result's path and final page.
    #[track_caller]
    pub fn submit_and_wait(&self, path: &str, form: &[(&str, &str)]) -> (String, PageResponse) {
        let answer =
            self.send_request("POST", path, &[form, &[("csrf", &self.get_form_token())]].concat());
        assert_eq!(answer.status, 303, "{path}: {}", answer.get_visible_text());
        let path = answer.get_header("location");
        (path.to_owned(), self.wait_for_final_page(path))
    }

    /// Polls `path` until the page no longer auto-refreshes.
    #[track_caller]
    pub fn wait_for_final_page(&self, path: &str) -> PageResponse {
        wait_for_value(path, || {
            Some(self.get_page(path)).filter(|page| !page.html.contains(" data-live"))
        })
    }

    /// Submits a form that must be rejected, and returns the response's text.
    #[track_caller]
    pub fn submit_invalid_form(&self, path: &str, form: &[(&str, &str)]) -> String {
        let answer =
            self.send_request("POST", path, &[form, &[("csrf", &self.get_form_token())]].concat());
        assert_eq!(answer.status, 400, "{form:?}: {}", answer.get_visible_text());
        answer.get_visible_text()
    }
}

impl PageResponse {
    pub fn get_header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The text between each occurrence of `start` and the next quote.
    pub fn find_values_after(&self, start: &str) -> Vec<String> {
        let value = |rest: &str| unescape_html(rest.split('"').next().unwrap());
        self.html.split(start).skip(1).map(value).collect()
    }

    /// The value that a browser would submit for the textarea `name`.
    pub fn get_textarea_value(&self, name: &str) -> String {
        let (_, rest) = self.html.split_once(&format!(r#"<textarea name="{name}""#)).unwrap();
        let (_, text) = rest.split_once("</textarea>").unwrap().0.split_once('>').unwrap();
        unescape_html(text).replace('\n', "\r\n")
    }

    /// The page's text without markup, on one line.
    pub fn get_visible_text(&self) -> String {
        let outside_tags = self.html.split('<').map(|it| it.split_once('>').map_or(it, |it| it.1));
        unescape_html(
            &outside_tags.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" "),
        )
    }
}

fn unescape_html(html: &str) -> String {
    let entities =
        [("&#60;", "<"), ("&#62;", ">"), ("&#34;", "\""), ("&#39;", "'"), ("&#38;", "&")];
    let html = html.replace("&amp;", "&#38;");
    entities.iter().fold(html, |text, (entity, sign)| text.replace(entity, sign))
}
