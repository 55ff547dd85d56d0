//! Authenticated GitHub API calls, and the identity of the credentials.

use async_trait::async_trait;
use firstpass_types::Secret;
use reqwest::{ClientBuilder, Method};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api_profile::API_PROFILE;
use super::app::App;
use super::wire;
use crate::rest::{ApiCall, ApiResponse, CallPurpose, CallSender, RestClient};
use crate::{Error, ErrorKind, ForgeConfig, ForgeCredentials, User};

const READ_CURRENT_USER: CallPurpose =
    CallPurpose { action: "identify the token's user", scope: "metadata: read" };

pub(super) struct Api {
    pub rest: RestClient,
    pub app: Option<App>,
    /// The cached owner of the configured token.
    owner: OnceCell<User>,
}

#[async_trait]
impl CallSender for Api {
    async fn send(&self, call: &ApiCall) -> Result<ApiResponse, Error> {
        let token = self.get_token(&call.repository).await?;
        match (self.rest.send_with_token(call, token.as_ref()).await, &self.app) {
            // An installation token can expire early. A 401 has no effect, so writes are safe to
            // retry too.
            (Err(error), Some(app)) if error.kind() == ErrorKind::Unauthorized => {
                let session = app.get_session(&self.rest, &call.repository, token.as_ref()).await?;
                self.rest.send_with_token(call, Some(&session.token)).await
            }
            (result, _) => result,
        }
    }
}

impl Api {
    pub fn new(config: ForgeConfig, http: ClientBuilder) -> Result<Self, Error> {
        let app = match &config.credentials {
            ForgeCredentials::App { id, private_key } => Some(App::new(id, private_key)?),
            _ => None,
        };
        Ok(Self {
            rest: RestClient::new(&API_PROFILE, &config, http)?,
            app,
            owner: OnceCell::new(),
        })
    }

    pub fn is_anonymous(&self) -> bool {
        self.app.is_none() && self.rest.token.is_none()
    }

    pub fn build_repository_call(
        &self,
        purpose: CallPurpose,
        repository: &str,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        self.rest.build_repository_call(purpose, repository, path)
    }

    pub async fn get_token(&self, repository: &str) -> Result<Option<Secret>, Error> {
        Ok(match &self.app {
            Some(app) => Some(app.get_session(&self.rest, repository, None).await?.token),
            None => self.rest.token.clone(),
        })
    }

    pub fn build_graphql_call(
        &self,
        purpose: CallPurpose,
        repository: &str,
        (query, variables): (&str, Value),
    ) -> Result<ApiCall, Error> {
        let mut call = self.rest.build_root_call(purpose, repository, &["graphql"])?;
        // On Enterprise Server the endpoint is `/api/graphql`, not under `/api/v3`.
        let path = call.url.path().replace("/api/v3/graphql", "/api/graphql");
        call.url.set_path(&path);
        Ok(ApiCall {
            method: Method::POST,
            body: Some(json!({"query": query, "variables": variables})),
            is_write: query.starts_with("mutation"),
            is_graphql: true,
            ..call
        })
    }

    /// Sends `call` and deserializes the value at the JSON `pointer` within `data`.
    pub async fn send_graphql<T: DeserializeOwned>(
        &self,
        call: &ApiCall,
        pointer: &str,
    ) -> Result<T, Error> {
        let response: Value = self.fetch_json(call).await?;
        let found = response["data"].pointer(pointer).and_then(|it| T::deserialize(it).ok());
        found.ok_or_else(|| call.build_no_response_error("the response lacks the requested data"))
    }

    pub async fn get_current_user(&self, repository: &str) -> Result<Option<User>, Error> {
        Ok(match (&self.app, &self.rest.token) {
            (Some(app), _) => Some(app.get_session(&self.rest, repository, None).await?.bot),
            (None, Some(token)) => Some(
                self.owner
                    .get_or_try_init(|| self.fetch_token_owner(token, repository))
                    .await?
                    .clone(),
            ),
            (None, None) => None,
        })
    }

    /// Falls back to GraphQL, because `/user` rejects installation tokens, including Actions job
    /// tokens.
    async fn fetch_token_owner(&self, token: &Secret, repository: &str) -> Result<User, Error> {
        let is_installation = token.expose_secret().starts_with("ghs_");
        if !is_installation {
            let call = self.rest.build_root_call(READ_CURRENT_USER, repository, &["user"])?;
            match self.fetch_json::<wire::Account>(&call).await {
                Err(error) if error.kind() == ErrorKind::Forbidden => {}
                result => return result.map(|account| wire::convert_account(Some(account))),
            }
        }
        let query = ("query { viewer { login } }", json!({}));
        let call = self.build_graphql_call(READ_CURRENT_USER, repository, query)?;
        let login: String = self.send_graphql(&call, "/viewer/login").await?;
        Ok(wire::build_user(Some(&login), is_installation.then_some("Bot")))
    }
}
