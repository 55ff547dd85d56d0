//! Posts inline comments as drafts and publishes them together, which notifies people once.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, build_write_purpose};
use super::markup::escape_quick_actions;
use super::position::Position;
use crate::rest::{CallPurpose, CallSender};
use crate::{Error, ErrorKind, NewComment, NewReview, PullId, RejectedComment, Thread};

const POST_REVIEW: CallPurpose = build_write_purpose("post the review");
/// The prefix of the marker in every note that firstpass writes.
const MARKER_PREFIX: &str = "<!-- firstpass:";

#[derive(Deserialize)]
struct DraftNote {
    id: u64,
    note: String,
}

impl Api {
    /// Omits `review.body` if there are comments. As a draft it would become another open thread,
    /// which no fix resolves and which can block the merge.
    pub async fn post_review(
        &self,
        id: &PullId,
        review: &NewReview,
    ) -> Result<Vec<RejectedComment>, Error> {
        let NewReview { commit, body, comments } = review;
        if comments.is_empty() {
            return self.post_comment(id, body).await.map(|_| Vec::new());
        }
        let mut diff = self.fetch_diff(id, commit).await?;
        let is_shown = |it: &NewComment| diff.files.iter().any(|file| file.path == it.anchor.path);
        if !diff.is_complete()
            && !comments.iter().all(is_shown)
            && let Err(error) = self.fetch_omitted_files(id, &mut diff).await
        {
            tracing::warn!("comments on files that GitLab collapsed are refused: {error}");
        }
        let may_draft = self.clear_drafts(id).await?;
        let (mut sent, mut rejections) = (Vec::new(), Vec::new());
        for (index, NewComment { anchor, body }) in comments.iter().enumerate() {
            let Some(position) = Position::from_anchor(anchor, &diff.version, &diff.files) else {
                rejections.push(RejectedComment {
                    index,
                    reason: "GitLab's diff lacks its lines".to_owned(),
                });
                continue;
            };
            match self.post_positioned_note(id, body, position, may_draft).await {
                Ok(()) => sent.push(index),
                Err(error) if error.kind() == ErrorKind::Refused => {
                    rejections.push(RejectedComment { index, reason: error.to_string() });
                }
                Err(error) => return Err(error),
            }
        }
        if may_draft && !sent.is_empty() {
            let threads = self.publish_drafts(id).await?;
            sent.retain(|&index| {
                !threads.iter().any(|it| is_thread_for_comment(it, &comments[index]))
            });
            let reason = || "GitLab dropped it when the review was published".to_owned();
            rejections
                .extend(sent.into_iter().map(|index| RejectedComment { index, reason: reason() }));
        }
        rejections.sort_by_key(|refusal| refusal.index);
        Ok(rejections)
    }

    /// Deletes the drafts of an interrupted run, since publishing includes all of the account's
    /// drafts. Returns false if a user's own drafts would be published too, or drafts are
    /// unsupported.
    async fn clear_drafts(&self, id: &PullId) -> Result<bool, Error> {
        let drafts: Vec<DraftNote> = match self
            .rest
            .fetch_list(self.build_merge_request_call(POST_REVIEW, id, &["draft_notes"])?)
            .await
        {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            drafts => drafts?,
        };
        for draft in drafts.iter().filter(|draft| draft.note.contains(MARKER_PREFIX)) {
            let call = self.build_merge_request_call(
                POST_REVIEW,
                id,
                &["draft_notes", &draft.id.to_string()],
            )?;
            match self.rest.send(&call.into_write(Method::DELETE, None)).await {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(drafts.iter().all(|draft| draft.note.contains(MARKER_PREFIX)))
    }

    async fn post_positioned_note(
        &self,
        id: &PullId,
        body: &str,
        mut position: Position,
        as_draft: bool,
    ) -> Result<(), Error> {
        let (list, field) =
            if as_draft { ("draft_notes", "note") } else { ("discussions", "body") };
        loop {
            let fields = json!({field: escape_quick_actions(body), "position": position});
            let call = self
                .build_merge_request_call(POST_REVIEW, id, &[list])?
                .into_write(Method::POST, Some(fields));
            let result = self.rest.send(&call).await.map(drop);
            // Many versions convert a range's line numbers to strings, then fail their schema
            // validation.
            let is_schema_error =
                result.as_ref().is_err_and(|it| it.to_string().contains("json schema"));
            if !(is_schema_error && position.clear_range_line_numbers()) {
                return result;
            }
        }
    }

    /// Returns the bot's threads after publishing: GitLab silently drops a draft that it cannot
    /// position.
    async fn publish_drafts(&self, id: &PullId) -> Result<Vec<Thread>, Error> {
        let call =
            self.build_merge_request_call(POST_REVIEW, id, &["draft_notes", "bulk_publish"])?;
        self.rest.send(&call.into_write(Method::POST, None)).await?;
        let current_user = self.get_current_user().await?;
        let threads =
            self.list_discussions(id).await?.into_iter().filter_map(|it| it.into_thread(&[], ""));
        Ok(threads
            .filter(|it| {
                current_user
                    .as_ref()
                    .is_some_and(|current_user| current_user.is_same_account(&it.first.author))
            })
            .collect())
    }
}

/// Compares only the path and the last line (the marker), since GitLab may normalize the body and a
/// push may move the thread.
fn is_thread_for_comment(thread: &Thread, sent: &NewComment) -> bool {
    let last_line = |body: &str| body.trim_end().lines().next_back().map(str::to_owned);
    thread.anchor.path == sent.anchor.path
        && last_line(&thread.first.body) == last_line(&escape_quick_actions(&sent.body))
}
