//! The shared REST client: calls, retries, write throttling, pagination and error classification.
//!
//! Each forge defines a static [`ApiProfile`] and creates a [`RestClient`] from it. Then:
//!
//! 1. `rest.build_repository_call(PURPOSE, repository, &["pulls", "7"])?` builds an [`ApiCall`]
//!    under a repository, and `rest.build_root_call(…)` one under the API root. The
//!    [`CallPurpose`] supplies the text of its errors.
//! 2. `call.with_query(…)` adds a parameter. `call.into_write(method, body)` makes it a write,
//!    which is throttled and never applied twice.
//! 3. [`CallSender`] sends it: `send` for the raw [`ApiResponse`], `fetch_json` for one value,
//!    `fetch_list` for the items of all pages.
//!
//! [`ApiProfile::classify_failure`] turns an unsuccessful response into an [`Error`]. It handles
//! the forge-specific cases of an [`ErrorResponse`], and delegates the others to
//! [`ErrorResponse::into_default_failure`].

mod call;
mod failure;
mod paging;
mod transport;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use firstpass_types::{ForgeKind, Secret};
use reqwest::{ClientBuilder, Url};
use serde::de::DeserializeOwned;

pub(crate) use call::{ApiCall, ApiResponse, CallPurpose};
pub(crate) use failure::{CallFailure, ErrorResponse, RateLimit};
pub(crate) use paging::{
    MAX_PAGES, build_page_url, find_next_page_by_link, find_next_page_by_number,
};

use crate::site::ForgeSite;
use crate::{Error, ErrorKind, ForgeConfig, ForgeCredentials, GitAccess};
use transport::Transport;

/// The API conventions of one forge kind: headers, pagination and errors.
pub(crate) struct ApiProfile {
    pub kind: ForgeKind,
    /// The media type of its JSON.
    pub accept: &'static str,
    /// Sent with every request.
    pub headers: &'static [(&'static str, &'static str)],
    /// The parameter that asks for the largest page, and its value.
    pub page_size: (&'static str, &'static str),
    /// [`find_next_page_by_link`] or [`find_next_page_by_number`].
    pub find_next_page: fn(&ApiCall, &ApiResponse) -> Result<Option<Url>, Error>,
    /// None for a success.
    pub classify_failure: fn(&ApiCall, &ApiResponse, Option<&Secret>) -> Option<CallFailure>,
}

/// One forge's API, with its token if it has one.
pub(crate) struct RestClient {
    pub site: ForgeSite,
    pub token: Option<Secret>,
    profile: &'static ApiProfile,
    transport: Transport,
}

impl RestClient {
    /// Ignores `Credentials::App`, which the GitHub client handles.
    pub fn new(
        profile: &'static ApiProfile,
        config: &ForgeConfig,
        http: ClientBuilder,
    ) -> Result<Self, Error> {
        let token = match &config.credentials {
            ForgeCredentials::Token(token) if !token.expose_secret().is_empty() => {
                Some(token.clone())
            }
            _ => None,
        };
        if token
            .as_ref()
            .is_some_and(|it| !it.expose_secret().bytes().all(|it| it.is_ascii_graphic()))
        {
            let message =
                format!("the {} token contains a space or an invalid character", config.kind);
            return Err(
                Error::invalid(message).with_hint("copy it again, without surrounding characters")
            );
        }
        let (site, transport) = (config.resolve_site()?, Transport::new(http, config.timing)?);
        Ok(Self { site, token, profile, transport })
    }

    /// Sends a call with another token than the configured one.
    pub async fn send_with_token(
        &self,
        call: &ApiCall,
        token: Option<&Secret>,
    ) -> Result<ApiResponse, Error> {
        self.transport.send_call(call, token).await
    }

    /// Checks that the API responds, for a client without a token. A 401 counts as success.
    pub async fn check_connectivity(&self) -> Result<(), Error> {
        let purpose = CallPurpose { action: "reach the API", scope: "" };
        match self.send(&self.build_root_call(purpose, "", &["user"])?).await {
            Err(error) if error.kind() != ErrorKind::Unauthorized => Err(error),
            _ => Ok(()),
        }
    }

    /// Every forge accepts `token` as the git password; `user` is the username that it expects.
    pub fn build_git_access(
        &self,
        repository: &str,
        user: &str,
        token: Option<&Secret>,
    ) -> GitAccess {
        let basic = |token: &Secret| {
            let pair = format!("{user}:{}", token.expose_secret());
            Secret::new(format!("Basic {}", BASE64_STANDARD.encode(pair)))
        };
        let url = format!("{}/{repository}.git", self.site.web);
        GitAccess { url, authorization: token.map(basic) }
    }
}

/// Sends calls. The provided methods decode JSON and follow pagination.
#[async_trait]
pub(crate) trait CallSender: Sync {
    async fn send(&self, call: &ApiCall) -> Result<ApiResponse, Error>;

    async fn fetch_json<T: DeserializeOwned>(&self, call: &ApiCall) -> Result<T, Error> {
        call.decode_response(&self.send(call).await?)
    }

    /// None if it does not exist, or the token may not read it.
    async fn fetch_json_if_visible<T: DeserializeOwned>(
        &self,
        call: &ApiCall,
    ) -> Result<Option<T>, Error> {
        match self.fetch_json(call).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => {
                tracing::debug!(%error, "leaving it out");
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// One value for each page.
    async fn fetch_pages<T: DeserializeOwned + Send>(
        &self,
        call: ApiCall,
    ) -> Result<Vec<T>, Error> {
        let (name, size) = call.profile.page_size;
        let mut call = call.with_query(name, size);
        let mut pages = Vec::new();
        while pages.len() < MAX_PAGES {
            let response = self.send(&call).await?;
            pages.push(call.decode_response(&response)?);
            match (call.profile.find_next_page)(&call, &response)? {
                Some(next) => call.url = next,
                None => return Ok(pages),
            }
        }
        Err(call.build_no_response_error(format_args!(
            "the list is over the limit of {MAX_PAGES} pages"
        )))
    }

    async fn fetch_list<T: DeserializeOwned + Send>(&self, call: ApiCall) -> Result<Vec<T>, Error> {
        Ok(self.fetch_pages::<Vec<T>>(call).await?.into_iter().flatten().collect())
    }
}

#[async_trait]
impl CallSender for RestClient {
    async fn send(&self, call: &ApiCall) -> Result<ApiResponse, Error> {
        self.send_with_token(call, self.token.as_ref()).await
    }
}
