//! Posts reviews, replies and approvals, and withdraws approvals.

use std::sync::atomic::Ordering;

use firstpass_change::{Blob, Change};
use firstpass_types::Side;
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::Api;
use super::conversation::WireReview;
use super::threads::format_reply;
use super::wire;
use crate::rest::{CallPurpose, CallSender};
use crate::{Anchor, Comment, Error, ErrorKind, NewReview, PullId, RejectedComment, Thread};

const fn build_review_purpose(action: &'static str) -> CallPurpose {
    CallPurpose { action, scope: "write:repository" }
}

impl Api {
    /// Validates anchors against the diff, because Gitea accepts a comment on any line of any file
    /// and may then never display it.
    pub async fn post_review(
        &self,
        id: &PullId,
        review: &NewReview,
    ) -> Result<Vec<RejectedComment>, Error> {
        let displayed_change = match self.fetch_displayed_change(id).await {
            Err(error) if error.kind() == ErrorKind::Invalid => {
                return Err(error.with_kind(ErrorKind::Refused));
            }
            displayed_change => displayed_change?,
        };
        let (mut comments, mut rejections) = (Vec::new(), Vec::new());
        for (index, comment) in review.comments.iter().enumerate() {
            if is_anchor_in_diff(&displayed_change, &comment.anchor) {
                comments.push(encode_inline_comment(&comment.anchor, &comment.body));
            } else {
                rejections.push(RejectedComment {
                    index,
                    reason: "its line is not in Gitea's diff".into(),
                });
            }
        }
        if !comments.is_empty() || rejections.is_empty() {
            let fields = json!({
                "commit_id": review.commit, "event": "COMMENT", "body": review.body, "comments": comments,
            });
            self.submit_review("post the review", id, fields).await?;
        }
        Ok(rejections)
    }

    /// Gitea does not remap comment positions, so the reply is inline only if the anchored line is
    /// unchanged; otherwise it is a general comment.
    pub async fn post_reply(
        &self,
        id: &PullId,
        thread: &Thread,
        body: &str,
    ) -> Result<Comment, Error> {
        let pull = self.get_pull(id).await?;
        let text = format_reply(&self.get_public_site().build_pull_url(id), thread.first.id, body);
        if !self.is_anchor_unchanged(&id.repository, thread, &pull.head).await? {
            return self.post_comment(id, &text).await;
        }
        let comments = [encode_inline_comment(&thread.anchor, &text)];
        let fields = json!({"commit_id": pull.head, "event": "COMMENT", "comments": comments});
        let review = match self.submit_review("reply", id, fields).await {
            Err(error) if error.kind() == ErrorKind::Refused => {
                return self.post_comment(id, &text).await;
            }
            review => review?,
        };
        let posted = self.list_inline_comments(id, &review).await?.pop().map(|it| it.comment);
        posted.ok_or_else(|| Error::new(ErrorKind::ResponseLost, "Gitea does not show the reply"))
    }

    async fn is_anchor_unchanged(
        &self,
        repository: &str,
        thread: &Thread,
        head: &str,
    ) -> Result<bool, Error> {
        let Anchor { path, side, end_line, .. } = &thread.anchor;
        if *end_line == 0 || *side == Side::Old || thread.commit == head {
            return Ok(*end_line > 0 && thread.commit == head);
        }
        let line_at = async |commit: &str| match self.read_file(repository, commit, path).await {
            Ok(Blob::Text(text)) => Ok(text.lines().nth(*end_line as usize - 1).map(str::to_owned)),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(None),
        };
        let original_line = line_at(&thread.commit).await?;
        Ok(original_line.is_some() && original_line == line_at(head).await?)
    }

    /// Requires Gitea 1.26 or later.
    pub async fn resolve_thread(&self, id: &PullId, thread: &Thread) -> Result<(), Error> {
        let path = ["pulls", "comments", &thread.id, "resolve"];
        let call = self.build_repository_call(
            build_review_purpose("resolve a conversation"),
            &id.repository,
            &path,
        )?;
        let result = self.send(&call.into_write(Method::POST, None)).await;
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Refused) {
            self.cannot_resolve.store(true, Ordering::Relaxed);
        }
        result.map(drop)
    }

    /// The event must be `APPROVED`: with GitHub's `APPROVE`, Gitea saves a draft and reports
    /// success.
    pub async fn approve_commit(&self, id: &PullId, commit: &str, body: &str) -> Result<(), Error> {
        let fields = json!({"commit_id": commit, "event": "APPROVED", "body": body});
        self.submit_review("approve", id, fields).await.map(drop)
    }

    /// Only an administrator of the repository may dismiss a review, but anyone may delete their own.
    pub async fn withdraw_approval(
        &self,
        id: &PullId,
        review: u64,
        message: &str,
    ) -> Result<(), Error> {
        let action = "withdraw an approval";
        let call = self.build_pull_call(
            build_review_purpose(action),
            id,
            &["reviews", &review.to_string(), "dismissals"],
        )?;
        match self.post_json::<IgnoredAny>(call, json!({"message": message})).await {
            Err(error) if error.kind() == ErrorKind::Forbidden => {
                self.delete_review(action, id, review).await?;
                self.post_comment(id, message).await.map(drop)
            }
            result => result.map(drop),
        }
    }

    /// Deletes the bot's pending reviews first. Gitea saves a review comment by comment and then
    /// publishes it, so an interrupted request leaves a draft that the next review would publish
    /// too, or fail on.
    async fn submit_review(
        &self,
        action: &'static str,
        id: &PullId,
        fields: Value,
    ) -> Result<WireReview, Error> {
        let call = self.build_pull_call(build_review_purpose(action), id, &["reviews"])?;
        let current_user = self.get_current_user().await?;
        for draft in self.list_reviews(id).await?.iter().filter(|review| review.state == "PENDING")
        {
            // An administrator's token sees everyone's drafts.
            if !current_user.as_ref().is_some_and(|current_user| {
                current_user.is_same_account(&wire::build_user(draft.user.clone()))
            }) {
                continue;
            }
            let comments = self.list_inline_comments(id, draft).await?;
            if !comments.iter().all(|it| wire::has_marker(&it.comment.body)) {
                let cause = "the token's account has an unfinished review there";
                return Err(call
                    .build_error(ErrorKind::Refused, cause)
                    .with_hint("submit or discard it"));
            }
            self.delete_review(action, id, draft.id).await?;
        }
        self.post_json(call, fields).await
    }

    async fn delete_review(
        &self,
        action: &'static str,
        id: &PullId,
        review: u64,
    ) -> Result<(), Error> {
        let call = self.build_pull_call(
            build_review_purpose(action),
            id,
            &["reviews", &review.to_string()],
        )?;
        self.send(&call.into_write(Method::DELETE, None)).await.map(drop)
    }
}

fn is_anchor_in_diff(change: &Change, anchor: &Anchor) -> bool {
    let file = change.find_file(&anchor.path);
    file.is_some_and(|file| {
        file.lines().any(|it| it.get_number(anchor.side) == Some(anchor.end_line))
    })
}

/// Gitea has no line ranges. Uses `anchor.end_line`, since the UI shows a few lines above a
/// comment.
fn encode_inline_comment(anchor: &Anchor, body: &str) -> Value {
    let position = if anchor.side == Side::Old { "old_position" } else { "new_position" };
    json!({"path": anchor.path, "body": body, position: anchor.end_line})
}
