//! The three GraphQL operations that firstpass uses. They are told apart by name, not parsed;
//! `.ci/check-github-schemas` checks that each reply is just what its query selects.

use serde_json::{Value, json};

use super::auth::{Access, Grant};
use super::http::{HttpCall, HttpReply};
use super::state::{State, Thread};

const PAGE_SIZE: usize = 100;

/// GraphQL reports errors in a 200 response.
fn render_error(field: &str, kind: &str, message: &str) -> Value {
    json!({"data": {field: null}, "errors": [{"type": kind, "path": [field], "message": message}]})
}

fn format_thread_id(thread: &Thread) -> String {
    format!("PRRT_{}", thread.id())
}

impl State {
    pub fn handle_graphql(&mut self, call: &HttpCall) -> Result<HttpReply, HttpReply> {
        let grant = self.find_grant(call.token.as_deref())?;
        if grant.login.is_empty() {
            return Err(HttpReply::from_error(
                401,
                "This endpoint requires you to be authenticated.",
            ));
        }
        let (query, variables) = (call.get_text_field("query"), &call.body["variables"]);
        let reply = if query.contains("resolveReviewThread") {
            self.resolve_thread(&grant, &variables["thread"])
        } else if query.contains("reviewThreads") {
            self.list_thread_states(&grant, variables)
        } else if query.contains("viewer") {
            json!({"data": {"viewer": {"login": grant.login}}})
        } else {
            panic!("the fake does not know this GraphQL: {query}")
        };
        Ok(HttpReply::from_json(200, reply))
    }

    fn list_thread_states(&self, grant: &Grant, variables: &Value) -> Value {
        let text = |name: &str| variables[name].as_str().unwrap_or_default();
        let pull = self.pulls.iter().find(|pull| variables["number"] == pull.number);
        let Some(pull) =
            pull.filter(|_| self.is_visible_to(text("owner"), text("name"), &grant.login))
        else {
            return render_error("repository", "NOT_FOUND", "Could not resolve to a Repository.");
        };
        if grant.scopes.pulls < Access::Read {
            return render_error(
                "repository",
                "FORBIDDEN",
                "Resource not accessible by integration",
            );
        }
        let node = |thread: &Thread| {
            let comments = thread.comments.iter().take(PAGE_SIZE);
            let comments = comments.map(|it| json!({"id": format!("C_{}", it.id)}));
            json!({
                "id": format_thread_id(thread),
                "isResolved": thread.resolved_by.is_some(),
                "isOutdated": thread.current_lines.is_none(),
                "resolvedBy": thread.resolved_by.as_ref().map(|login| json!({"login": login})),
                "comments": {"nodes": comments.collect::<Value>()},
            })
        };
        let shown = pull
            .threads
            .iter()
            .filter(|it| pull.is_review_visible(it.comments[0].review, &grant.login));
        let start = text("after").parse().unwrap_or(0);
        let page = json!({
            "pageInfo": {
                "hasNextPage": shown.clone().count() > start + PAGE_SIZE,
                "endCursor": (start + PAGE_SIZE).to_string(),
            },
            "nodes": shown.skip(start).take(PAGE_SIZE).map(node).collect::<Value>(),
        });
        json!({"data": {"repository": {"pullRequest": {"reviewThreads": page}}}})
    }

    fn resolve_thread(&mut self, grant: &Grant, id: &Value) -> Value {
        let field = "resolveReviewThread";
        let scope = grant.scopes.contents.min(grant.scopes.pulls);
        if scope < Access::Write || self.require_member(grant).is_err() {
            return render_error(field, "FORBIDDEN", "Resource not accessible by integration");
        }
        let mut threads = self.pulls.iter_mut().flat_map(|pull| &mut pull.threads);
        let Some(thread) = threads.find(|thread| *id == format_thread_id(thread)) else {
            return render_error(
                field,
                "NOT_FOUND",
                "Could not resolve to a node with this global id",
            );
        };
        thread.resolved_by.get_or_insert_with(|| grant.login.clone());
        json!({"data": {field: {"thread": {"isResolved": true}}}})
    }
}
