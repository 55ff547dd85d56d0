//! Talks to the Gitea that `.ci/gitea` started, as any of its users.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::http::Request;
use crate::node::WAIT_TIMEOUT;
use crate::site::{READERS, WRITERS};

pub const ADMIN: &str = "operator";
pub(super) const BOT: &str = "firstpass";
pub(super) static SERVER: LazyLock<GiteaClient> = LazyLock::new(GiteaClient::connect);

/// Every user has the administrator's password.
pub(super) struct GiteaClient {
    pub address: SocketAddr,
    password: String,
    cookies: Mutex<HashMap<String, Cookies>>,
}

type Cookies = BTreeMap<String, String>;

#[derive(Debug)]
pub(super) struct RawResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl GiteaClient {
    fn connect() -> Self {
        let url = std::env::var("FIRSTPASS_TEST_GITEA_URL")
            .expect("set FIRSTPASS_TEST_GITEA_URL to what `.ci/gitea start` prints");
        let rest = url.strip_prefix(&format!("http://{ADMIN}:")).unwrap();
        let (password, address) = rest.split_once('@').unwrap();
        let (address, password) = (address.parse().unwrap(), password.to_owned());
        let server = Self { address, password, cookies: Mutex::default() };
        WRITERS.iter().chain(&READERS).chain(&[BOT]).for_each(|name| server.ensure_user(name));
        server
    }

    fn ensure_user(&self, name: &str) {
        let user = json!({
            "username": name, "password": self.password, "must_change_password": false,
            "email": format!("{name}@example.invalid"),
        });
        self.ensure_resource(&format!("users/{name}"), "admin/users", &user);
    }

    /// Creates the resource at `path` if it is missing. Tolerates concurrent creation.
    pub fn ensure_resource(&self, path: &str, collection: &str, fields: &Value) {
        if self.try_call_api(ADMIN, "GET", path, &Value::Null).status == 404 {
            self.try_call_api(ADMIN, "POST", collection, fields);
            self.call_api(ADMIN, "GET", path, &Value::Null);
        }
    }

    /// With the user's name and password.
    pub fn get_git_url(&self, user: &str, repository: &str) -> String {
        format!("http://{user}:{}@{}/{repository}.git", self.password, self.address)
    }

    /// `path` is below `/api/v1/`.
    #[track_caller]
    pub fn call_api(&self, user: &str, method: &str, path: &str, fields: &Value) -> Value {
        let response = self.try_call_api(user, method, path, fields);
        let body = String::from_utf8_lossy(&response.body);
        assert!(response.status < 300, "{method} {path} as {user}: {} {body}", response.status);
        serde_json::from_str(&body).unwrap_or_default()
    }

    pub fn try_call_api(
        &self,
        user: &str,
        method: &str,
        path: &str,
        fields: &Value,
    ) -> RawResponse {
        let pair = BASE64_STANDARD.encode(format!("{user}:{}", self.password));
        let request = build_json_request(method, &format!("/api/v1/{path}"), fields);
        self.send_request(&request.header("authorization", format!("Basic {pair}")))
    }

    /// Submits a web form, for actions that have no API.
    #[track_caller]
    pub fn submit_form(&self, user: &str, path: &str, fields: &[(&str, &str)]) {
        let known = self.cookies.lock().unwrap().get(user).cloned();
        let mut cookies = known.unwrap_or_else(|| self.sign_in(user));
        let response = self.send_web_request(&mut cookies, "POST", path, fields);
        assert_eq!(response.status, 200, "{path}: {}", String::from_utf8_lossy(&response.body));
    }

    fn sign_in(&self, user: &str) -> Cookies {
        let (mut cookies, fields) =
            (Cookies::new(), [("user_name", user), ("password", &self.password)]);
        self.send_web_request(&mut cookies, "POST", "/user/login", &fields);
        // The first page after signing in sets the CSRF cookie.
        assert_eq!(self.send_web_request(&mut cookies, "GET", "/user/settings", &[]).status, 200);
        self.cookies.lock().unwrap().insert(user.to_owned(), cookies.clone());
        cookies
    }

    fn send_web_request(
        &self,
        cookies: &mut Cookies,
        method: &str,
        path: &str,
        fields: &[(&str, &str)],
    ) -> RawResponse {
        let field = |(name, value): &(&str, &str)| {
            format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
        };
        let body = fields.iter().map(field).collect::<Vec<_>>().join("&").into_bytes();
        let jar: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = Request { body, ..Request::new(method, path) }
            .header("content-type", "application/x-www-form-urlencoded")
            .header("cookie", jar.join("; "))
            .header("x-csrf-token", cookies.get("_csrf").cloned().unwrap_or_default());
        let response = self.send_request(&request);
        for (_, cookie) in response.headers.iter().filter(|(name, _)| name == "set-cookie") {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
        }
        response
    }

    /// Uses HTTP/1.0, so that the response is not chunked.
    pub fn send_request(&self, request: &Request) -> RawResponse {
        assert!(self.address.ip().is_loopback());
        let Request { method, path, headers, body } = request;
        let mut head = format!("{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
        headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
        if !headers.iter().any(|(name, _)| name == "host") {
            head += &format!("host: {}\r\n", self.address);
        }
        let mut stream = TcpStream::connect(self.address).expect("Gitea is not running");
        stream.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
        stream.write_all(&[head.as_bytes(), b"\r\n", body].concat()).unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();

        let end = bytes.windows(4).position(|it| it == b"\r\n\r\n").expect("Gitea did not answer");
        let head = String::from_utf8_lossy(&bytes[..end]);
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        RawResponse {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            headers: headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect(),
            body: bytes[end + 4..].to_vec(),
        }
    }
}

pub(super) fn build_json_request(method: &str, path: &str, fields: &Value) -> Request {
    let body = if fields.is_null() { Vec::new() } else { fields.to_string().into_bytes() };
    Request { body, ..Request::new(method, path) }.header("content-type", "application/json")
}
