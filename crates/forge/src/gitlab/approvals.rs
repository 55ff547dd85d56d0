//! Approvals.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, build_read_purpose, build_write_purpose};
use super::wire::{self, Account};
use crate::rest::{CallPurpose, CallSender};
use crate::{Comment, Error, ErrorKind, PullId, Review, ReviewState};

const READ_APPROVALS: CallPurpose = build_read_purpose("read the approvals");
const APPROVE: CallPurpose = build_write_purpose("approve");
const WITHDRAW: CallPurpose = build_write_purpose("withdraw an approval");

/// GitLab does not record an approval's commit, so the bot stores it in a note with this marker.
const APPROVAL_MARKER_PREFIX: &str = "<!-- firstpass:v1:approval ";

#[derive(Deserialize)]
struct Approvals {
    approved_by: Option<Vec<Approver>>,
}

#[derive(Deserialize)]
struct Approver {
    user: Account,
}

impl Api {
    /// Returns each approval as a review whose id is the approver's user id. Only the bot's can
    /// have a commit.
    pub async fn list_approvals(
        &self,
        id: &PullId,
        comments: &[Comment],
    ) -> Result<Vec<Review>, Error> {
        let approvals: Approvals = self
            .rest
            .fetch_json(&self.build_merge_request_call(READ_APPROVALS, id, &["approvals"])?)
            .await?;
        let review = |Approver { user }| {
            let author = wire::convert_account(Some(&user));
            let approver_comments =
                comments.iter().rev().filter(|comment| comment.author.is_same_account(&author));
            let (note, commit) = approver_comments
                .filter_map(|it| Some((it, parse_approved_commit(it)?)))
                .next()
                .unzip();
            Review {
                id: user.id,
                body: String::new(),
                state: ReviewState::Approved,
                commit,
                created_at: note.map(|it| it.created_at.clone()).unwrap_or_default(),
                url: self.rest.site.build_pull_url(id),
                author,
            }
        };
        Ok(approvals.approved_by.into_iter().flatten().map(review).collect())
    }

    /// GitLab refuses if the head is no longer `commit`.
    pub async fn approve_commit(&self, id: &PullId, commit: &str, body: &str) -> Result<(), Error> {
        // An account can approve only once, and its existing approval may be for another commit.
        let current_user = self.get_current_user().await?;
        let is_ours = |review: &Review| {
            current_user
                .as_ref()
                .is_some_and(|current_user| current_user.is_same_account(&review.author))
        };
        if self.list_approvals(id, &[]).await?.iter().any(is_ours) {
            self.remove_approval(id).await?;
        }
        let call = self.build_merge_request_call(APPROVE, id, &["approve"])?;
        self.rest.send(&call.into_write(Method::POST, Some(json!({"sha": commit})))).await?;
        self.post_comment(id, &format!("{body}\n\n{APPROVAL_MARKER_PREFIX}{commit} -->"))
            .await
            .map(drop)
    }

    pub async fn withdraw_approval(&self, id: &PullId, message: &str) -> Result<(), Error> {
        if self.remove_approval(id).await? {
            self.post_comment(id, &format!("{message}\n\n{APPROVAL_MARKER_PREFIX}withdrawn -->"))
                .await?;
        }
        Ok(())
    }

    /// Returns false if there was no approval, such as after a push reset it.
    async fn remove_approval(&self, id: &PullId) -> Result<bool, Error> {
        let call = self.build_merge_request_call(WITHDRAW, id, &["unapprove"])?;
        match self.rest.send(&call.into_write(Method::POST, None)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            result => result.map(|_| true),
        }
    }
}

/// After a withdrawal the marker contains `withdrawn`, which matches no commit.
fn parse_approved_commit(comment: &Comment) -> Option<String> {
    let marker = comment.body.lines().next_back()?.strip_prefix(APPROVAL_MARKER_PREFIX)?;
    Some(marker.strip_suffix(" -->")?.to_owned())
}
