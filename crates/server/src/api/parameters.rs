//! Query strings and ids, for the API and the console.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use firstpass_store::{AuditFilter, Page};

use super::error::ApiError;
use crate::Server;
use crate::hosts::to_board_repo;

/// The id in a path. The handler takes the rejection too, so that it is answered as JSON.
pub type PathId = Result<Path<i64>, PathRejection>;

/// A query string. An empty value counts as unset, as a form sends it.
pub struct QueryParameters {
    values: BTreeMap<String, String>,
    known_names: Vec<&'static str>,
}

impl<S: Sync> FromRequestParts<S> for QueryParameters {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(&parts.uri)?;
        let mut values = BTreeMap::new();
        for (name, value) in pairs {
            if values.insert(name.clone(), value).is_some() {
                return Err(ApiError::invalid(format!(
                    "`{name}` is given twice; it takes one value"
                )));
            }
        }
        Ok(Self { values, known_names: Vec::new() })
    }
}

impl QueryParameters {
    pub fn take<T: FromStr<Err: Display>>(
        &mut self,
        name: &'static str,
    ) -> Result<Option<T>, ApiError> {
        self.known_names.push(name);
        let text = self.values.remove(name).filter(|text| !text.is_empty());
        let value = text.map(|text| text.parse()).transpose();
        value.map_err(|error| ApiError::invalid(format!("`{name}` is not valid: {error}")))
    }

    /// Takes `repo` and normalizes it to `HOST/OWNER/REPO`. It is case-insensitive, and the host is
    /// optional if only one is configured.
    pub fn take_repo(&mut self, server: &Server) -> Result<Option<String>, ApiError> {
        let Some(repository) = self.take::<String>("repo")? else { return Ok(None) };
        let config = server.config();
        // In a subgroup, a name has three parts or more even without its host.
        let is_host = |part: &str| {
            part.contains(['.', ':'])
                || part == "localhost"
                || config.find_forge(&part.to_ascii_lowercase()).is_some()
        };
        let lacks_host = repository
            .split_once('/')
            .is_some_and(|(first, rest)| !rest.contains('/') || !is_host(first));
        Ok(Some(match (lacks_host, config.forges()) {
            (true, [only]) => to_board_repo(only, &repository),
            (true, _) => config.normalize_repo_name(&repository)?,
            _ => repository.to_ascii_lowercase(),
        }))
    }

    pub fn take_audit_filter(&mut self, server: &Server) -> Result<AuditFilter, ApiError> {
        Ok(AuditFilter {
            card_id: self.take("card_id")?,
            repo: self.take_repo(server)?,
            number: self.take::<u32>("number")?.map(Into::into),
            actor: self.take("actor")?,
            action: self.take("action")?,
            words: self.take("q")?,
            ..AuditFilter::default()
        })
    }

    /// Rejects any unconsumed parameter: a misspelt filter would otherwise list everything.
    pub fn reject_unknown(self) -> Result<(), ApiError> {
        let Some(name) = self.values.keys().next() else { return Ok(()) };
        let known = self.known_names.join(", ");
        Err(ApiError::invalid(format!("there is no parameter `{name}`; use {known}")))
    }

    /// Takes `cursor` and `limit`, then calls [`QueryParameters::reject_unknown`].
    pub fn into_page(mut self) -> Result<Page, ApiError> {
        let cursor = self.take("cursor")?;
        let limit = self.take("limit")?.unwrap_or(Page::default().limit);
        self.reject_unknown()?;
        if limit == 0 {
            return Err(ApiError::invalid("`limit` must be at least 1"));
        }
        Ok(Page { cursor, limit })
    }
}
