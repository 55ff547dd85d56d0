//! Authenticated GitLab API calls, and the identity of the token.

use std::time::Duration;

use reqwest::ClientBuilder;
use tokio::sync::OnceCell;

use super::api_profile::API_PROFILE;
use super::wire::{self, Account};
use crate::rest::{ApiCall, CallPurpose, CallSender, RestClient};
use crate::{Error, ForgeConfig, PullId, User};

const READ_CURRENT_USER: CallPurpose = build_read_purpose("identify the token's user");
const MAX_POLL_ATTEMPTS: u32 = 7;

pub(super) struct Api {
    pub rest: RestClient,
    owner: OnceCell<User>,
    retry_delay: Duration,
}

pub(super) const fn build_read_purpose(action: &'static str) -> CallPurpose {
    CallPurpose { action, scope: "read_api" }
}

pub(super) const fn build_write_purpose(action: &'static str) -> CallPurpose {
    CallPurpose { action, scope: "api" }
}

impl Api {
    pub fn new(config: &ForgeConfig, http: ClientBuilder) -> Result<Self, Error> {
        let rest = RestClient::new(&API_PROFILE, config, http)?;
        Ok(Self { rest, owner: OnceCell::new(), retry_delay: config.timing.retry_delay })
    }

    /// Builds a GET call for `path` under the merge request `id`.
    pub fn build_merge_request_call(
        &self,
        purpose: CallPurpose,
        id: &PullId,
        path: &[&str],
    ) -> Result<ApiCall, Error> {
        let number = id.number.to_string();
        self.rest.build_repository_call(
            purpose,
            &id.repository,
            &[&["merge_requests", &number], path].concat(),
        )
    }

    pub async fn get_current_user(&self) -> Result<Option<User>, Error> {
        if self.rest.token.is_none() {
            return Ok(None);
        }
        let fetch_user = || async {
            let account: Account = self
                .rest
                .fetch_json(&self.rest.build_root_call(READ_CURRENT_USER, "", &["user"])?)
                .await?;
            Ok::<_, Error>(wire::convert_account(Some(&account)))
        };
        Ok(Some(self.owner.get_or_try_init(fetch_user).await?.clone()))
    }

    /// Calls `poll` until it returns `Some`, at most `MAX_POLL_ATTEMPTS` times, because GitLab
    /// computes diffs asynchronously.
    pub async fn poll_until_ready<T, PollFuture>(
        &self,
        poll: impl Fn() -> PollFuture,
    ) -> Result<Option<T>, Error>
    where
        PollFuture: Future<Output = Result<Option<T>, Error>>,
    {
        for attempt in 1..MAX_POLL_ATTEMPTS {
            if let Some(found) = poll().await? {
                return Ok(Some(found));
            }
            tokio::time::sleep(self.retry_delay.saturating_mul(attempt)).await;
        }
        poll().await
    }
}
