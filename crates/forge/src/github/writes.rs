//! Everything that changes a pull request.

use firstpass_types::Side;
use reqwest::Method;
use serde_json::{Value, json};

use super::api::Api;
use super::wire::Note;
use crate::rest::{ApiCall, CallPurpose, CallSender};
use crate::{
    Comment, CommentId, CommitStatus, Error, ErrorKind, NewComment, NewReview, PullId,
    RejectedComment, Thread,
};

const fn build_pull_purpose(action: &'static str) -> CallPurpose {
    CallPurpose { action, scope: "pull-requests: write" }
}

/// GitHub requires a body for a `COMMENT` review. This one renders as empty.
const EMPTY_REVIEW_BODY: &str = "<!-- firstpass:v1:review -->";
const RESOLVE: CallPurpose = CallPurpose { action: "resolve a thread", scope: "contents: write" };
const SET_STATUS: CallPurpose =
    CallPurpose { action: "set the commit status", scope: "statuses: write" };
const RESOLVE_THREAD: &str = "mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { isResolved } } }";

impl Api {
    fn build_post_call(
        &self,
        action: &'static str,
        id: &PullId,
        path: &[&str],
        body: Value,
    ) -> Result<ApiCall, Error> {
        Ok(self
            .build_repository_call(build_pull_purpose(action), &id.repository, path)?
            .into_write(Method::POST, Some(body)))
    }

    /// One invalid comment fails the whole review, and GitHub does not say which. So a rejected
    /// batch is bisected until the invalid comments are isolated.
    pub async fn post_review(
        &self,
        id: &PullId,
        review: &NewReview,
    ) -> Result<Vec<RejectedComment>, Error> {
        let path = ["pulls", &id.number.to_string(), "reviews"];
        let mut body = if review.body.is_empty() { EMPTY_REVIEW_BODY } else { &review.body };
        let mut rejections = Vec::new();
        let mut batches = Vec::from_iter(Some(0..review.comments.len()));
        while let Some(batch) = batches.pop() {
            let comments: Value =
                review.comments[batch.clone()].iter().map(encode_inline_comment).collect();
            // Without `event`, the review would stay pending and invisible.
            let fields = json!({
                "commit_id": review.commit, "event": "COMMENT", "body": body, "comments": comments,
            });
            match self.send(&self.build_post_call("post the review", id, &path, fields)?).await {
                Ok(_) => body = EMPTY_REVIEW_BODY,
                Err(error) if error.kind() != ErrorKind::Refused || batch.is_empty() => {
                    return Err(error);
                }
                Err(error) if batch.len() == 1 || is_review_level_error(&error) => {
                    rejections.extend(
                        batch.map(|index| RejectedComment { index, reason: error.to_string() }),
                    );
                }
                Err(_) => {
                    let middle = batch.start.midpoint(batch.end);
                    batches.extend([middle..batch.end, batch.start..middle]);
                }
            }
        }
        Ok(rejections)
    }

    pub async fn post_comment(&self, id: &PullId, body: &str) -> Result<Comment, Error> {
        let path = ["issues", &id.number.to_string(), "comments"];
        let call = self.build_post_call("comment", id, &path, json!({"body": body}))?;
        Ok(self.fetch_json::<Note>(&call).await?.into_comment(CommentId::General))
    }

    pub async fn edit_comment(
        &self,
        id: &PullId,
        comment: CommentId,
        body: &str,
    ) -> Result<(), Error> {
        let (kind, number) = get_comment_route(comment);
        let call = self.build_repository_call(
            build_pull_purpose("edit a comment"),
            &id.repository,
            &[kind, "comments", &number],
        )?;
        self.send(&call.into_write(Method::PATCH, Some(json!({"body": body})))).await.map(drop)
    }

    pub async fn post_reply(
        &self,
        id: &PullId,
        thread: &Thread,
        body: &str,
    ) -> Result<Comment, Error> {
        let (_, first) = get_comment_route(thread.first.id);
        let path = ["pulls", &id.number.to_string(), "comments", &first, "replies"];
        let call = self.build_post_call("reply", id, &path, json!({"body": body}))?;
        Ok(self.fetch_json::<Note>(&call).await?.into_comment(CommentId::Inline))
    }

    pub async fn resolve_thread(&self, id: &PullId, thread: &Thread) -> Result<(), Error> {
        let mutation = (RESOLVE_THREAD, json!({"thread": thread.id}));
        let call = self.build_graphql_call(RESOLVE, &id.repository, mutation)?;
        match self.send_graphql(&call, "/resolveReviewThread/thread/isResolved").await? {
            true => Ok(()),
            false => Err(call.build_error(ErrorKind::Refused, "GitHub left it open")),
        }
    }

    pub async fn add_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        let path = ["issues", &id.number.to_string(), "labels"];
        match self
            .send(&self.build_post_call("add a label", id, &path, json!({"labels": [label]}))?)
            .await
        {
            Err(error) if error.to_string().contains("permission to create labels") => Err(error
                .with_hint(format!(
                    "create the label {label:?}, or give the token `issues: write`"
                ))),
            result => result.map(drop),
        }
    }

    pub async fn remove_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        let path = ["issues", &id.number.to_string(), "labels", label];
        let call = self.build_repository_call(
            build_pull_purpose("remove a label"),
            &id.repository,
            &path,
        )?;
        match self.send(&call.into_write(Method::DELETE, None)).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn set_status(
        &self,
        repository: &str,
        commit: &str,
        status: &CommitStatus,
    ) -> Result<(), Error> {
        // GitHub refuses characters of four bytes here, such as most emoji.
        let description = status.description.chars().filter(|it| it.len_utf8() < 4).take(140);
        let fields = json!({
            "context": status.name, "state": status.state, "target_url": status.url,
            "description": description.collect::<String>(),
        });
        let call = self.build_repository_call(SET_STATUS, repository, &["statuses", commit])?;
        self.send(&call.into_write(Method::POST, Some(fields))).await.map(drop)
    }
}

fn encode_inline_comment(NewComment { anchor, body }: &NewComment) -> Value {
    let side = if anchor.side == Side::Old { "LEFT" } else { "RIGHT" };
    let mut fields =
        json!({"path": anchor.path, "body": body, "line": anchor.end_line, "side": side});
    if anchor.start_line != anchor.end_line {
        fields["start_line"] = anchor.start_line.into();
        fields["start_side"] = side.into();
    }
    fields
}

fn is_review_level_error(refusal: &Error) -> bool {
    let message = refusal.to_string();
    message.contains("pending review") || message.contains("commitOID")
}

pub(super) fn get_comment_route(comment: CommentId) -> (&'static str, String) {
    match comment {
        CommentId::General(id) => ("issues", id.to_string()),
        CommentId::Inline(id) => ("pulls", id.to_string()),
    }
}
