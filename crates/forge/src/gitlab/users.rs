//! Members, reviewers, reactions and the credential check.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, build_read_purpose, build_write_purpose};
use super::pulls::MergeRequest;
use super::wire::{self, Account};
use super::writes::format_note_id;
use crate::rest::{CallPurpose, CallSender};
use crate::{
    CommentId, CredentialReport, Error, ErrorKind, Permission, Pull, PullId, RequiredPermission,
    User,
};

const READ_ROLE: CallPurpose = build_read_purpose("read a user's role");
const READ_REACTIONS: CallPurpose = build_read_purpose("read reactions");
const READ_REPOSITORY: CallPurpose = build_read_purpose("read the project");
const READ_TOKEN: CallPurpose = build_read_purpose("read the token's scopes");
const REQUEST_REVIEW: CallPurpose = build_write_purpose("ask for a review");

const SCOPE: RequiredPermission = RequiredPermission::required("api", "post reviews");
const ROLE: RequiredPermission =
    RequiredPermission::required("the role Developer", "set labels, resolve threads and approve");

#[derive(Deserialize)]
struct Member {
    id: u64,
    username: String,
    access_level: u32,
}

#[derive(Deserialize)]
struct Reaction {
    name: String,
    user: Option<Account>,
}

#[derive(Deserialize)]
struct TokenInfo {
    scopes: Vec<String>,
}

impl Api {
    pub async fn get_permission(&self, repository: &str, user: &User) -> Result<Permission, Error> {
        if user.is_bot {
            return Ok(Permission::None);
        }
        self.get_role(repository, &user.name).await
    }

    async fn get_role(&self, repository: &str, name: &str) -> Result<Permission, Error> {
        Ok(match self.find_member(repository, name).await?.map(|member| member.access_level) {
            Some(40..) => Permission::Admin,
            Some(30..) => Permission::Write,
            Some(10..) => Permission::Read,
            _ => Permission::None,
        })
    }

    /// Finds a direct or inherited member by exact username. The search also matches longer
    /// usernames and display names.
    async fn find_member(&self, repository: &str, name: &str) -> Result<Option<Member>, Error> {
        let call = self.rest.build_repository_call(READ_ROLE, repository, &["members", "all"])?;
        let found: Vec<Member> = self.rest.fetch_list(call.with_query("query", name)).await?;
        Ok(found.into_iter().find(|member| member.username.eq_ignore_ascii_case(name)))
    }

    /// A group cannot be a reviewer, and GitLab Free keeps only the first person.
    pub async fn request_reviewers(
        &self,
        pull: &Pull,
        users: &[String],
        teams: &[String],
    ) -> Result<Vec<String>, Error> {
        let mut refused = pull.filter_new_reviewers(users);
        let mut new_reviewer_ids = Vec::new();
        for name in &refused {
            new_reviewer_ids
                .extend(self.find_member(&pull.id.repository, name).await?.map(|member| member.id));
        }
        if !new_reviewer_ids.is_empty() {
            // The PUT replaces the whole list, so it is read immediately before.
            let current_reviewers =
                self.get_merge_request(&pull.id).await?.reviewers.unwrap_or_default();
            new_reviewer_ids.retain(|id| !current_reviewers.iter().any(|it| it.id == *id));
            let ids: Vec<u64> =
                current_reviewers.iter().map(|it| it.id).chain(new_reviewer_ids).collect();
            let call = self.build_merge_request_call(REQUEST_REVIEW, &pull.id, &[])?;
            let call = call.into_write(Method::PUT, Some(json!({"reviewer_ids": ids})));
            let updated_reviewers =
                self.rest.fetch_json::<MergeRequest>(&call).await?.reviewers.unwrap_or_default();
            refused.retain(|name| {
                !updated_reviewers.iter().any(|it| it.username.eq_ignore_ascii_case(name))
            });
        }
        Ok(refused.into_iter().map(str::to_owned).chain(teams.iter().cloned()).collect())
    }

    pub async fn list_thumbs_down_users(
        &self,
        id: &PullId,
        comment: CommentId,
    ) -> Result<Vec<User>, Error> {
        let path = ["notes", &format_note_id(comment), "award_emoji"];
        let all: Vec<Reaction> =
            self.rest.fetch_list(self.build_merge_request_call(READ_REACTIONS, id, &path)?).await?;
        let down = all.iter().filter(|reaction| reaction.name.starts_with("thumbsdown"));
        Ok(down.map(|reaction| wire::convert_account(reaction.user.as_ref())).collect())
    }

    pub async fn check_credentials(
        &self,
        repository: Option<&str>,
    ) -> Result<CredentialReport, Error> {
        let mut found = CredentialReport {
            current_user: self.get_current_user().await?,
            ..CredentialReport::default()
        };
        if found.current_user.is_some() {
            let call =
                self.rest.build_root_call(READ_TOKEN, "", &["personal_access_tokens", "self"])?;
            match self.rest.fetch_json::<TokenInfo>(&call).await {
                Ok(token) if token.scopes.iter().any(|scope| scope == SCOPE.permission) => {}
                Ok(_) => found.missing.push(SCOPE),
                // An OAuth token cannot describe itself.
                Err(_) => found.unchecked.push(SCOPE),
            }
        }
        match (repository, &found.current_user) {
            (Some(repository), Some(current_user)) => match self
                .get_role(repository, &current_user.name)
                .await
            {
                Ok(role) => found.missing.extend((role < Permission::Write).then_some(ROLE)),
                Err(error) if error.kind() == ErrorKind::Forbidden => found.unchecked.push(ROLE),
                Err(error) => return Err(error),
            },
            (Some(repository), None) => {
                self.rest
                    .fetch_json::<Value>(&self.rest.build_repository_call(
                        READ_REPOSITORY,
                        repository,
                        &[],
                    )?)
                    .await?;
            }
            (None, Some(_)) => found.unchecked.push(ROLE),
            (None, None) => self.rest.check_connectivity().await?,
        }
        Ok(found)
    }
}
