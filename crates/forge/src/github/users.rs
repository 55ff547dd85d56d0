//! Requests reviews and reads reactions.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::Api;
use super::wire::{self, Account};
use super::writes::get_comment_route;
use crate::rest::{CallPurpose, CallSender};
use crate::{CommentId, Error, ErrorKind, Pull, PullId, User};

const REQUEST_REVIEW: CallPurpose =
    CallPurpose { action: "ask for a review", scope: "pull-requests: write" };
const READ_REACTIONS: CallPurpose =
    CallPurpose { action: "read reactions", scope: "pull-requests: read" };

#[derive(Deserialize)]
struct Reaction {
    user: Option<Account>,
}

impl Api {
    /// One invalid name fails the whole request, so after a rejection each name is retried
    /// separately.
    pub async fn request_reviewers(
        &self,
        pull: &Pull,
        users: &[String],
        teams: &[String],
    ) -> Result<Vec<String>, Error> {
        let users = pull.filter_new_reviewers(users);
        let is_requested = |team: &&str| {
            pull.reviewing_teams.iter().any(|asked| asked.eq_ignore_ascii_case(get_team_slug(team)))
        };
        let teams: Vec<&str> =
            teams.iter().map(String::as_str).filter(|it| !is_requested(it)).collect();
        if users.len() + teams.len() > 1
            && self.try_request_reviewers(&pull.id, &users, &teams).await?
        {
            return Ok(Vec::new());
        }
        let mut refused = Vec::new();
        for user in users {
            refused.extend(
                (!self.try_request_reviewers(&pull.id, &[user], &[]).await?)
                    .then(|| user.to_owned()),
            );
        }
        for team in teams {
            refused.extend(
                (!self.try_request_reviewers(&pull.id, &[], &[team]).await?)
                    .then(|| team.to_owned()),
            );
        }
        Ok(refused)
    }

    /// False if GitHub refuses a name.
    async fn try_request_reviewers(
        &self,
        id: &PullId,
        users: &[&str],
        teams: &[&str],
    ) -> Result<bool, Error> {
        let path = ["pulls", &id.number.to_string(), "requested_reviewers"];
        let teams: Vec<&str> = teams.iter().map(|team| get_team_slug(team)).collect();
        let fields = json!({"reviewers": users, "team_reviewers": teams});
        let call = self
            .build_repository_call(REQUEST_REVIEW, &id.repository, &path)?
            .into_write(Method::POST, Some(fields));
        match self.send(&call).await {
            Err(error) if error.kind() == ErrorKind::Refused => Ok(false),
            result => result.map(|_| true),
        }
    }

    pub async fn list_thumbs_down_users(
        &self,
        id: &PullId,
        comment: CommentId,
    ) -> Result<Vec<User>, Error> {
        let (kind, number) = get_comment_route(comment);
        let path = [kind, "comments", &number, "reactions"];
        let call = self
            .build_repository_call(READ_REACTIONS, &id.repository, &path)?
            .with_query("content", "-1");
        let reactions: Vec<Reaction> = self.fetch_list(call).await?;
        Ok(reactions.into_iter().map(|reaction| wire::convert_account(reaction.user)).collect())
    }
}

fn get_team_slug(team: &str) -> &str {
    team.rsplit('/').next().unwrap_or(team)
}
