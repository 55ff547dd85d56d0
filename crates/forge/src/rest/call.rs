//! API request and response types.

use firstpass_types::ForgeKind;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ApiProfile, RestClient};
use crate::address::is_repository_path;
use crate::get_descriptor;
use crate::{Error, ErrorKind};

/// Describes a call for its error messages.
#[derive(Clone, Copy)]
pub(crate) struct CallPurpose {
    /// Completes "cannot …".
    pub action: &'static str,
    /// The least permission that a token needs for it.
    pub scope: &'static str,
}

#[derive(Clone)]
pub(crate) struct ApiCall {
    pub profile: &'static ApiProfile,
    pub purpose: CallPurpose,
    pub repository: String,
    pub method: Method,
    pub url: Url,
    pub accept: &'static str,
    pub body: Option<Value>,
    /// Whether the call is not idempotent, so that a retry could apply it twice.
    pub is_write: bool,
    pub is_graphql: bool,
    pub max_response_bytes: usize,
    /// An ETag. If it still matches, the response is an empty 304.
    pub if_none_match: Option<String>,
}

pub(crate) struct ApiResponse {
    pub status: u16,
    pub headers: HeaderMap,
    /// Reading stops at most one chunk past `max_response_bytes`.
    pub body: Vec<u8>,
}

impl RestClient {
    /// Builds a GET call for `path` under the API root, escaping each segment. `repository` is the
    /// repository that the call concerns, or empty.
    pub fn build_root_call(
        &self,
        purpose: CallPurpose,
        repository: &str,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        if !repository.is_empty() {
            self.validate_repository(repository)?;
        }
        // URL normalization removes these segments, so the call would target a parent resource.
        if let Some(part) = path.iter().find(|part| matches!(**part, "" | "." | "..")) {
            return Err(Error::invalid(format!(
                "cannot {}: {part:?} is not a name",
                purpose.action
            )));
        }
        let mut url = self.site.api.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(path);
        }
        Ok(ApiCall {
            profile: self.profile,
            purpose,
            repository: repository.to_owned(),
            method: Method::GET,
            url,
            accept: self.profile.accept,
            body: None,
            is_write: false,
            is_graphql: false,
            max_response_bytes: 64 << 20,
            if_none_match: None,
        })
    }

    /// Builds a GET call for `path` under `repository`.
    pub fn build_repository_call(
        &self,
        purpose: CallPurpose,
        repository: &str,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        self.validate_repository(repository)?;
        let root: Vec<&str> = match self.site.kind {
            ForgeKind::GitLab => vec!["projects", repository],
            _ => ["repos"].into_iter().chain(repository.split('/')).collect(),
        };
        self.build_root_call(purpose, repository, &[&root[..], path].concat())
    }

    fn validate_repository(&self, repository: &str) -> Result<(), Error> {
        let is_nested = repository.matches('/').count() > 1;
        if is_repository_path(repository)
            && (!is_nested || get_descriptor(self.site.kind).has_nested_repositories)
        {
            return Ok(());
        }
        Err(Error::invalid(format!("{repository:?} is not the name of a repository"))
            .with_hint("write it as OWNER/REPO"))
    }
}

impl ApiCall {
    pub fn into_write(self, method: Method, body: Option<Value>) -> Self {
        Self { method, body, is_write: true, ..self }
    }

    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub fn build_error(&self, kind: ErrorKind, cause: impl std::fmt::Display) -> Error {
        let separator = if self.repository.is_empty() { "" } else { " in " };
        Error::new(
            kind,
            format!("cannot {}{separator}{}: {cause}", self.purpose.action, self.repository),
        )
    }

    /// The error for a request that was sent but got no usable response.
    pub fn build_no_response_error(&self, cause: impl std::fmt::Display) -> Error {
        if self.is_write {
            self.build_error(
                ErrorKind::ResponseLost,
                format_args!("{cause}; the request may still have been applied"),
            )
            .with_hint("run it again; nothing is posted twice")
        } else {
            self.build_error(ErrorKind::Unavailable, cause).with_hint("try again later")
        }
    }

    pub fn decode_response<T: DeserializeOwned>(&self, response: &ApiResponse) -> Result<T, Error> {
        if response.body.len() > self.max_response_bytes {
            return Err(self.build_no_response_error("the response is over the limit of 64 MiB"));
        }
        // Serde's message can quote the response, which may contain a token.
        serde_json::from_slice(&response.body).map_err(|cause| {
            let position = format!("line {}, column {}", cause.line(), cause.column());
            let kind = self.profile.kind;
            let (variable, path) =
                (kind.format_variable_name("API_URL"), get_descriptor(kind).api_path);
            self.build_no_response_error(format_args!(
                "the response is not what {kind} sends (at {position})"
            ))
            .with_hint(format!("check {variable}; on a self-hosted server it ends in {path}"))
        })
    }
}

impl ApiResponse {
    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The address of the next page, as the `Link` header gives it.
    pub fn find_next_link(&self) -> Option<&str> {
        let links = self.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
        links.flat_map(|links| links.split('<')).find_map(|link| {
            let (url, parameters) = link.split_once('>')?;
            parameters.replace('"', "").contains("rel=next").then_some(url)
        })
    }
}
