//! User permissions, review requests and reactions.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::Api;
use super::wire::{self, Account};
use crate::rest::{CallPurpose, CallSender};
use crate::{CommentId, Error, ErrorKind, Permission, Pull, PullId, User};

const READ_ROLE: CallPurpose =
    CallPurpose { action: "read a user's permission", scope: "read:repository" };
const READ_TEAM: CallPurpose =
    CallPurpose { action: "read a team's members", scope: "read:organization" };
const REQUEST_REVIEW: CallPurpose =
    CallPurpose { action: "ask for a review", scope: "write:repository" };
const READ_REACTIONS: CallPurpose = CallPurpose { action: "read reactions", scope: "read:issue" };
const READ_VERSION: CallPurpose =
    CallPurpose { action: "read the version", scope: "read:repository" };

/// From this major version, `/assignees` includes read-only collaborators, and `/teams` omits
/// private teams unless the caller administers the repository.
const FIRST_VERSION_WITH_READER_ASSIGNEES: u64 = 29;

#[derive(Deserialize)]
struct Version {
    version: String,
}

#[derive(Deserialize)]
struct PermissionResponse {
    permission: String,
}

#[derive(Deserialize)]
pub(super) struct Team {
    id: u64,
    units_map: Option<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Reaction {
    user: Option<Account>,
    content: String,
}

impl Team {
    fn can_write_code(&self) -> bool {
        let access = self.units_map.as_ref().and_then(|units| units.get("repo.code"));
        access.is_some_and(|access| parse_permission(access) >= Permission::Write)
    }
}

fn parse_permission(access_level: &str) -> Permission {
    match access_level {
        "owner" | "admin" => Permission::Admin,
        "write" => Permission::Write,
        "read" => Permission::Read,
        _ => Permission::None,
    }
}

impl Api {
    /// The permission endpoint is restricted to repository administrators, and reports `read` for a
    /// user with write access through a team. So a result below `Write`, or a 403, falls back to
    /// `has_verified_write_access`.
    pub async fn get_permission(&self, repository: &str, user: &User) -> Result<Permission, Error> {
        if user.is_bot {
            return Ok(Permission::None);
        }
        // Users and organizations share one namespace, so this is a personal repository's owner.
        if repository.split('/').next().is_some_and(|it| it.eq_ignore_ascii_case(&user.name)) {
            return Ok(Permission::Admin);
        }
        let call = self.build_repository_call(
            READ_ROLE,
            repository,
            &["collaborators", &user.name, "permission"],
        )?;
        let reported_permission = match self.fetch_json(&call).await {
            Ok(PermissionResponse { permission }) => parse_permission(&permission),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Permission::None),
            Err(error) if error.kind() == ErrorKind::Forbidden => Permission::None,
            Err(error) => return Err(error),
        };
        let is_higher = reported_permission < Permission::Write
            && self.has_verified_write_access(repository, user).await?;
        Ok(if is_higher { Permission::Write } else { reported_permission })
    }

    /// Every writer is an assignee. Where readers can be assignees too, the proof is membership of
    /// a team that may write code.
    async fn has_verified_write_access(
        &self,
        repository: &str,
        user: &User,
    ) -> Result<bool, Error> {
        let assignees = self
            .fetch_unpaginated_list(&self.build_repository_call(
                READ_ROLE,
                repository,
                &["assignees"],
            )?)
            .await?;
        if !assignees.into_iter().any(|account| wire::build_user(account).is_same_account(user)) {
            return Ok(false);
        }
        let teams = self.list_teams(repository).await?;
        if self.are_assignees_writers(&teams).await? {
            return Ok(true);
        }
        for team in teams.iter().filter(|team| team.can_write_code()) {
            let path = ["teams", &team.id.to_string(), "members", &user.name];
            match self.send(&self.rest.build_root_call(READ_TEAM, repository, &path)?).await {
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => {}
                result => return result.map(|_| true),
            }
        }
        tracing::warn!(
            hint = "if they may write, give the bot the role or scope that docs/gitea.md names",
            "{user} counts as a reader of {repository}: Gitea does not show that they may write"
        );
        Ok(false)
    }

    /// Whether `/assignees` lists only writers in a repository with these `teams`. An unknown version
    /// proves nothing. It is not cached, because the forge can be upgraded while a server runs.
    pub async fn are_assignees_writers(&self, teams: &[Team]) -> Result<bool, Error> {
        if !teams.iter().all(Team::can_write_code) {
            return Ok(false);
        }
        let version = match self
            .fetch_json(&self.rest.build_root_call(READ_VERSION, "", &["version"])?)
            .await
        {
            Ok(Version { version }) => version,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => {
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        let major = version.split_once('.').and_then(|(major, _)| major.parse::<u64>().ok());
        Ok(major.is_some_and(|major| major < FIRST_VERSION_WITH_READER_ASSIGNEES))
    }

    /// Empty for a repository that a user owns.
    pub async fn list_teams(&self, repository: &str) -> Result<Vec<Team>, Error> {
        match self
            .fetch_unpaginated_list(&self.build_repository_call(
                READ_ROLE,
                repository,
                &["teams"],
            )?)
            .await
        {
            Err(error) if error.kind() == ErrorKind::Refused => Ok(Vec::new()),
            teams => teams,
        }
    }

    /// Sends one request per name, because Gitea stops at the first invalid name and keeps the
    /// earlier ones.
    pub async fn request_reviewers(
        &self,
        pull: &Pull,
        users: &[String],
        teams: &[String],
    ) -> Result<Vec<String>, Error> {
        let mut refused = Vec::new();
        for user in pull.filter_new_reviewers(users) {
            if !self.try_request_reviewers(&pull.id, json!({"reviewers": [user]})).await? {
                refused.push(user.to_owned());
            }
        }
        let owner = pull.id.repository.split('/').next().unwrap_or_default();
        for team in teams {
            let (organization, name) = team.split_once('/').unwrap_or((owner, team));
            let is_requested = organization.eq_ignore_ascii_case(owner)
                && (pull.reviewing_teams.iter().any(|asked| asked.eq_ignore_ascii_case(name))
                    || self
                        .try_request_reviewers(&pull.id, json!({"team_reviewers": [name]}))
                        .await?);
            refused.extend((!is_requested).then(|| team.clone()));
        }
        Ok(refused)
    }

    /// False if Gitea refuses the name.
    async fn try_request_reviewers(&self, id: &PullId, names: Value) -> Result<bool, Error> {
        let call = self.build_pull_call(REQUEST_REVIEW, id, &["requested_reviewers"])?;
        match self.post_json::<IgnoredAny>(call, names).await {
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::NotFound) => {
                Ok(false)
            }
            result => result.map(|_| true),
        }
    }

    pub async fn list_thumbs_down_users(
        &self,
        id: &PullId,
        comment: CommentId,
    ) -> Result<Vec<User>, Error> {
        let path =
            ["issues", "comments", &wire::get_comment_number(comment).to_string(), "reactions"];
        let all: Vec<Reaction> = self
            .fetch_unpaginated_list(&self.build_repository_call(
                READ_REACTIONS,
                &id.repository,
                &path,
            )?)
            .await?;
        Ok(all
            .into_iter()
            .filter(|it| it.content == "-1")
            .map(|it| wire::build_user(it.user))
            .collect())
    }
}
