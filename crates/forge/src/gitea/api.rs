//! Authenticated Gitea API calls, and cached server properties.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use firstpass_types::ForgeKind;
use reqwest::{ClientBuilder, Method};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::api_profile::API_PROFILE;
use super::wire;
use crate::rest::{ApiCall, ApiResponse, CallPurpose, CallSender, RestClient};
use crate::site::ForgeSite;
use crate::{Error, ForgeConfig, Pull, PullId, User};

const READ_CURRENT_USER: CallPurpose =
    CallPurpose { action: "identify the token's user", scope: "read:user" };

pub(super) struct Api {
    pub rest: RestClient,
    /// Set once the server has rejected the endpoint that resolves a thread.
    pub cannot_resolve: AtomicBool,
    /// The server's public site, if its host differs from that of the configured API URL.
    public: OnceLock<ForgeSite>,
    owner: OnceCell<User>,
}

#[async_trait]
impl CallSender for Api {
    async fn send(&self, call: &ApiCall) -> Result<ApiResponse, Error> {
        self.rest.send(call).await
    }
}

impl Api {
    pub fn new(config: &ForgeConfig, http: ClientBuilder) -> Result<Self, Error> {
        Ok(Self {
            rest: RestClient::new(&API_PROFILE, config, http)?,
            cannot_resolve: AtomicBool::new(false),
            public: OnceLock::new(),
            owner: OnceCell::new(),
        })
    }

    pub fn build_repository_call(
        &self,
        purpose: CallPurpose,
        repository: &str,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        self.rest.build_repository_call(purpose, repository, path)
    }

    /// Builds a GET call for `path` under `pulls/NUMBER`.
    pub fn build_pull_call(
        &self,
        purpose: CallPurpose,
        id: &PullId,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        self.build_repository_call(
            purpose,
            &id.repository,
            &[&["pulls", &id.number.to_string()], path].concat(),
        )
    }

    /// Builds a GET call for `path` under `issues/NUMBER`, where comments and labels are.
    pub fn build_issue_call(
        &self,
        purpose: CallPurpose,
        id: &PullId,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        self.build_repository_call(
            purpose,
            &id.repository,
            &[&["issues", &id.number.to_string()], path].concat(),
        )
    }

    pub async fn post_json<T: DeserializeOwned>(
        &self,
        call: ApiCall,
        fields: Value,
    ) -> Result<T, Error> {
        self.fetch_json(&call.into_write(Method::POST, Some(fields))).await
    }

    /// Sets `page=1`: without it, some endpoints return all items, and page 2 would repeat some.
    pub async fn fetch_paginated_list<T: DeserializeOwned + Send>(
        &self,
        call: ApiCall,
    ) -> Result<Vec<T>, Error> {
        self.fetch_list(call.with_query("page", "1")).await
    }

    /// For endpoints that Gitea never paginates.
    pub async fn fetch_unpaginated_list<T: DeserializeOwned>(
        &self,
        call: &ApiCall,
    ) -> Result<Vec<T>, Error> {
        Ok(self.fetch_json::<Option<Vec<T>>>(call).await?.unwrap_or_default())
    }

    pub async fn get_current_user(&self) -> Result<Option<User>, Error> {
        if self.rest.token.is_none() {
            return Ok(None);
        }
        let fetch_user = async || {
            self.fetch_json(&self.rest.build_root_call(READ_CURRENT_USER, "", &["user"])?)
                .await
                .map(wire::build_user)
        };
        Ok(Some(self.owner.get_or_try_init(fetch_user).await?.clone()))
    }

    /// The site for user-facing links. API requests never use it.
    pub fn get_public_site(&self) -> &ForgeSite {
        self.public.get().unwrap_or(&self.rest.site)
    }

    /// Derives the public site from `pull.url`, because runners and servers often reach Gitea by an
    /// internal hostname.
    pub fn detect_public_site(&self, pull: &Pull) {
        let root =
            pull.url.strip_suffix(&format!("/{}/pulls/{}", pull.id.repository, pull.id.number));
        let site = root.and_then(|root| ForgeSite::from_api_url(ForgeKind::Gitea, Some(root)).ok());
        let is_other =
            |site: &ForgeSite| site.host != self.rest.site.host && !site.web.contains(['(', ')']);
        if let Some(site) = site.filter(is_other) {
            self.public.get_or_init(|| site);
        }
    }
}
