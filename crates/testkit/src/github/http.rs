//! GitHub's request kinds, pagination and error responses.

use serde_json::{Value, json};

pub(super) use crate::fake::{HttpCall, HttpReply};
use crate::site::RequestKind;

impl HttpCall {
    pub fn get_kind(&self) -> RequestKind {
        let is_query = self.body["query"].as_str().is_some_and(|it| !it.starts_with("mutation"));
        if !self.path.starts_with("/api/") {
            RequestKind::Git
        } else if self.method == "GET" || is_query || self.path.ends_with("/access_tokens") {
            RequestKind::Read
        } else {
            RequestKind::Write
        }
    }

    /// The requested page of `items`. `render` converts the page to the response body.
    pub fn build_page_reply<T>(
        &self,
        site: &str,
        items: &[T],
        render: impl FnOnce(&[T]) -> Value,
    ) -> HttpReply {
        let number = |name: &str| self.query.get(name).and_then(|it| it.parse::<usize>().ok());
        let size = number("per_page").unwrap_or(30).clamp(1, 100);
        let (page, last) = (number("page").unwrap_or(1).max(1), items.len().div_ceil(size));
        let reply =
            HttpReply::from_json(200, render(items.chunks(size).nth(page - 1).unwrap_or_default()));
        // GitHub's links name the repository by its id.
        let path = self.path.replace(&format!("/repos/{}", super::REPOSITORY), "/repositories/1");
        let links = [("prev", page - 1), ("next", page + 1), ("last", last)]
            .into_iter()
            .filter(|&(_, to)| to != page && (1..=last).contains(&to))
            .map(|(name, to)| format!("<{site}{path}?per_page={size}&page={to}>; rel=\"{name}\""));
        if last > 1 { reply.header("link", links.collect::<Vec<_>>().join(", ")) } else { reply }
    }
}

impl HttpReply {
    pub fn from_error(status: u16, message: &str) -> Self {
        Self::from_errors(status, message, json!([]))
    }

    pub fn from_errors(status: u16, message: &str, errors: Value) -> Self {
        let (help, code) = ("https://example.com/rest", status.to_string());
        let mut body = json!({"message": message, "documentation_url": help, "status": code});
        if errors != json!([]) {
            body["errors"] = errors;
        }
        Self::from_json(status, body)
    }

    pub fn not_found() -> Self {
        Self::from_error(404, "Not Found")
    }

    pub fn from_validation_error(field: &str, message: &str) -> Self {
        let error =
            json!({"resource": "Item", "field": field, "code": "custom", "message": message});
        Self::from_errors(422, "Validation Failed", json!([error]))
    }

    /// The reviews endpoint gives its errors as plain strings.
    pub fn from_review_error(message: &str) -> Self {
        Self::from_errors(422, "Unprocessable Entity", json!([message]))
    }
}
