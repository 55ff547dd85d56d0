//! Authenticates requests and routes them to their handlers.

use percent_encoding::percent_decode_str;
use serde_json::json;

use super::payloads::{build_page_reply, render_user, reply_error, reply_no_route};
use super::state::{Grant, REPORTER, State};
use super::{PROJECT, SUB_PATH, SharedState};
use crate::fake::{FakeService, HttpCall, HttpReply, RateLimitKind, inject_fault, serve_git_fetch};
use crate::site::{Request, RequestKind};

impl FakeService for SharedState {
    fn record_panic(&self, panic: String) {
        self.lock_state().panic = Some(panic);
    }

    fn handle_call(&self, call: HttpCall) -> HttpReply {
        let route = call.path.strip_prefix(&format!("{SUB_PATH}/api/v4/"));
        let (kind, reply) = match route {
            None => (RequestKind::Git, self.handle_git(&call)),
            Some(route) => {
                let fault = self.traffic.begin_request(&call.method, &call.target);
                let serve =
                    || self.lock_state().route_call(&call, route).unwrap_or_else(|refusal| refusal);
                let reply = fault
                    .map_or_else(serve, |fault| inject_fault(fault, serve, reply_rate_limited));
                (if call.method == "GET" { RequestKind::Read } else { RequestKind::Write }, reply)
            }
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

fn reply_rate_limited(limit: RateLimitKind) -> HttpReply {
    let reply = HttpReply::from_bytes(429, "text/plain", "Retry later");
    match limit {
        RateLimitKind::Rate => reply,
        RateLimitKind::Quota { seconds } => reply.header("retry-after", seconds),
    }
}

impl SharedState {
    fn handle_git(&self, call: &HttpCall) -> HttpReply {
        let state = self.lock_state();
        if state.quirks.is_git_off {
            return HttpReply::from_bytes(503, "text/plain", "Git is unavailable.");
        }
        let grant = state
            .find_grant(call)
            .ok()
            .filter(|_| !call.get_header("authorization").starts_with("Bearer"));
        if !grant.is_some_and(|grant| state.is_visible_to(grant.as_ref())) {
            return HttpReply::from_bytes(401, "text/plain", "HTTP Basic: Access denied.")
                .header("www-authenticate", "Basic realm=\"GitLab\"");
        }
        let is_advertisement = match call.target.strip_prefix(&format!("{SUB_PATH}/{PROJECT}.git/"))
        {
            Some("info/refs?service=git-upload-pack") => true,
            Some("git-upload-pack") => false,
            _ => {
                return HttpReply::from_bytes(404, "text/plain", "The project could not be found.");
            }
        };
        let upload_pack =
            state.git.build_upload_pack(call.get_header("git-protocol"), is_advertisement);
        drop(state);
        serve_git_fetch(upload_pack, call, is_advertisement)
    }
}

pub(super) fn reply_unauthorized() -> HttpReply {
    reply_error(401, "401 Unauthorized")
}

impl State {
    /// `None` without a token. The API does not accept a job token.
    fn find_grant(&self, call: &HttpCall) -> Result<Option<Grant>, HttpReply> {
        let grant = |token| self.tokens.get(token).cloned().ok_or_else(reply_unauthorized);
        call.token.as_ref().map(grant).transpose()
    }

    fn is_visible_to(&self, grant: Option<&Grant>) -> bool {
        self.quirks.is_public || grant.is_some_and(|it| self.get_role(&it.user) >= REPORTER)
    }

    fn route_call(&mut self, call: &HttpCall, route: &str) -> Result<HttpReply, HttpReply> {
        let grant = self.find_grant(call)?;
        let path: Vec<_> =
            route.split('/').map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let signed_in = grant.as_ref().ok_or_else(reply_unauthorized);
        match path[..] {
            ["user"] => Ok(HttpReply::from_json(200, render_user(&signed_in?.user))),
            ["personal_access_tokens", "self"] => {
                Ok(HttpReply::from_json(200, json!({"scopes": [signed_in?.scope]})))
            }
            ["projects"] => {
                // Without `membership`, every public project is listed.
                let others = (!call.query.contains_key("membership")).then_some("someone/else");
                let paths = others.into_iter().chain([PROJECT]);
                Ok(build_page_reply(call, paths.map(|path| json!({"path_with_namespace": path}))))
            }
            ["projects", project, ..]
                if !project.eq_ignore_ascii_case(PROJECT)
                    || !self.is_visible_to(grant.as_ref()) =>
            {
                Err(reply_error(404, "404 Project Not Found"))
            }
            ["projects", _, "merge_requests", _, "draft_notes" | "raw_diffs", ..]
                if self.quirks.is_old =>
            {
                Err(reply_no_route())
            }
            ["projects", _, ref rest @ ..] if call.method == "GET" => {
                self.handle_read(call, grant.as_ref().map(|it| it.user.as_str()), rest)
            }
            ["projects", _, ref rest @ ..] => match signed_in? {
                Grant { user, scope: "api" } => self.handle_write(call, user, rest),
                _ => Err(HttpReply::from_json(
                    403,
                    json!({"error": "insufficient_scope", "scope": "api"}),
                )),
            },
            _ => Err(reply_no_route()),
        }
    }

    pub fn find_index(&self, number: &str) -> Result<usize, HttpReply> {
        let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        index
            .filter(|it| *it < self.merge_requests.len())
            .ok_or_else(|| reply_error(404, "404 Not found"))
    }
}
