//! Routes requests to their handlers, and logs and records them.

use std::io::Write;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::auth::Access;
use super::faults::inject_fault;
use super::http::{HttpCall, HttpReply};
use super::state::State;
use super::{REPOSITORY, SharedState};
use crate::fake::{FakeService, serve_git_fetch};
use crate::site::{Request, RequestKind};

impl FakeService for SharedState {
    fn record_panic(&self, panic: String) {
        self.lock_state().panic = Some(panic);
    }

    fn handle_call(&self, call: HttpCall) -> HttpReply {
        let kind = call.get_kind();
        let reply = if kind == RequestKind::Git {
            self.handle_git(&call).unwrap_or_else(|error_reply| error_reply)
        } else {
            let fault = self.traffic.begin_request(&call.method, &call.target);
            let serve = || self.lock_state().route_and_record(&call);
            fault.map_or_else(serve, |fault| inject_fault(fault, &call, serve))
        };
        let HttpCall { method, target: path, token, body, .. } = call;
        self.traffic.record_request(Request {
            kind,
            method,
            path,
            token,
            body,
            status: reply.status,
        });
        reply
    }
}

impl SharedState {
    fn handle_git(&self, call: &HttpCall) -> Result<HttpReply, HttpReply> {
        if self.lock_state().is_git_off {
            return Err(HttpReply::from_bytes(503, "text/plain", "Git is unavailable."));
        }
        let state = self.lock_state();
        let challenge = HttpReply::from_bytes(401, "text/plain", "Invalid username or token.")
            .header("www-authenticate", "Basic realm=\"GitHub\"");
        let is_bearer = call.get_header("authorization").starts_with("Bearer");
        let grant = state.find_grant(call.token.as_deref()).ok().filter(|grant| {
            !is_bearer && state.get_access(&grant.login).min(grant.scopes.contents) >= Access::Read
        });
        grant.ok_or(challenge)?;
        let mut names = state.repositories.iter();
        let is_advertisement =
            match names.find_map(|it| call.target.strip_prefix(&format!("/{it}.git/"))) {
                Some("info/refs?service=git-upload-pack") => true,
                Some("git-upload-pack") => false,
                _ => return Err(HttpReply::from_bytes(404, "text/plain", "Repository not found.")),
            };
        let upload_pack =
            state.git.build_upload_pack(call.get_header("git-protocol"), is_advertisement);
        drop(state);

        Ok(serve_git_fetch(upload_pack, call, is_advertisement))
    }
}

impl State {
    fn route_and_record(&mut self, call: &HttpCall) -> HttpReply {
        let reply = self.route_call(call).unwrap_or_else(|error_reply| error_reply);
        self.record_exchange(|| {
            let is_json = reply.headers[0].1.starts_with("application/json");
            json!({
                "agent": call.get_header("user-agent"), "method": call.method, "path": call.path,
                "query": call.query, "request": call.body, "status": reply.status,
                "reply": serde_json::from_slice::<Value>(&reply.body).ok().filter(|_| is_json),
            })
        });
        reply
    }

    fn route_call(&mut self, call: &HttpCall) -> Result<HttpReply, HttpReply> {
        if call.get_header("user-agent").is_empty() {
            let text = "Request forbidden. Make sure your request has a User-Agent header.";
            return Err(HttpReply::from_bytes(403, "text/plain", text));
        }
        if !matches!(call.get_header("x-github-api-version"), "" | "2022-11-28") {
            return Err(HttpReply::from_error(400, "Unsupported 'X-GitHub-Api-Version' header"));
        }
        if !call.bytes.is_empty() && call.body.is_null() {
            return Err(HttpReply::from_error(400, "Problems parsing JSON"));
        }
        if call.path == "/api/graphql" {
            return self.handle_graphql(call);
        }
        let path = call.path.replace("/repositories/1/", &format!("/repos/{REPOSITORY}/"));
        let path = path.strip_prefix("/api/v3/").ok_or_else(HttpReply::not_found)?;
        let path: Vec<_> =
            path.split('/').map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        if let Some(reply) = self.handle_app_call(call, &path) {
            return reply;
        }
        let grant = self.find_grant(call.token.as_deref())?;
        if let Some(reply) = self.handle_server_call(call, &grant, &path) {
            return reply;
        }
        match path[..] {
            ["user"] => self.get_authenticated_user(&grant),
            ["repos", owner, name, ref rest @ ..]
                if self.is_visible_to(owner, name, &grant.login) =>
            {
                match call.method.as_str() {
                    "GET" => self.handle_read(call, &grant, rest),
                    _ => self.handle_write(call, &grant, rest),
                }
            }
            _ => Err(HttpReply::not_found()),
        }
    }

    pub fn is_visible_to(&self, owner: &str, name: &str, viewer: &str) -> bool {
        self.repositories.iter().any(|it| it.eq_ignore_ascii_case(&format!("{owner}/{name}")))
            && self.get_access(viewer) >= Access::Read
    }

    pub fn record_exchange(&self, entry: impl FnOnce() -> Value) {
        let Some(directory) = std::env::var_os("FIRSTPASS_RECORD_GITHUB") else {
            return;
        };
        let port = self.site.rsplit(':').next().unwrap();
        let path = Path::new(&directory).join(format!("{}-{port}.jsonl", std::process::id()));
        let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{}\n", entry()).as_bytes()).unwrap();
    }
}
