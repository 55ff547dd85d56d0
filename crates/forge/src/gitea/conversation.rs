//! Reads comments, reviews and threads.

use firstpass_types::Side;
use serde::Deserialize;

use super::api::Api;
use super::threads::{InlineComment, group_into_threads};
use super::wire::{self, Account, Note};
use crate::conversation::normalize_line_endings;
use crate::rest::CallPurpose;
use crate::{Anchor, CommentId, Conversation, Error, PullId, Review, ReviewState};

const READ_COMMENTS: CallPurpose = CallPurpose { action: "read the comments", scope: "read:issue" };
const READ_REVIEWS: CallPurpose =
    CallPurpose { action: "read the reviews", scope: "read:repository" };

#[derive(Deserialize)]
pub(super) struct WireReview {
    pub id: u64,
    pub user: Option<Account>,
    pub state: String,
    pub comments_count: u64,
    body: Option<String>,
    #[serde(default)]
    commit_id: String,
    /// A later push changed the pull request's diff, anywhere.
    #[serde(default)]
    stale: bool,
    #[serde(default)]
    dismissed: bool,
    #[serde(default)]
    submitted_at: String,
    #[serde(default)]
    html_url: String,
}

#[derive(Deserialize)]
struct WireInlineComment {
    #[serde(flatten)]
    note: Note,
    path: String,
    /// A line's number on the new side, or 0.
    position: u32,
    original_position: u32,
    /// The commit that last changed the line.
    #[serde(default)]
    commit_id: String,
    resolver: Option<Account>,
}

impl Api {
    /// Two requests, and one for each review that has inline comments.
    pub async fn get_conversation(&self, id: &PullId) -> Result<Conversation, Error> {
        let notes: Vec<Note> = self
            .fetch_unpaginated_list(&self.build_issue_call(READ_COMMENTS, id, &["comments"])?)
            .await?;
        let (mut reviews, mut inline) = (Vec::new(), Vec::new());
        for review in self.list_reviews(id).await? {
            let state = match review.state.as_str() {
                // These are requests for a review, and drafts.
                "REQUEST_REVIEW" | "PENDING" => continue,
                _ if review.dismissed => ReviewState::Dismissed,
                "APPROVED" => ReviewState::Approved,
                "REQUEST_CHANGES" => ReviewState::ChangesRequested,
                _ => ReviewState::Commented,
            };
            inline.extend(self.list_inline_comments(id, &review).await?);
            reviews.push(Review {
                id: review.id,
                author: wire::build_user(review.user),
                body: normalize_line_endings(review.body.as_deref()),
                state,
                commit: Some(review.commit_id).filter(|commit| !commit.is_empty()),
                created_at: wire::convert_to_utc(&review.submitted_at),
                url: review.html_url,
            });
        }
        let general = notes.into_iter().map(|note| note.into_comment(CommentId::General));
        let (comments, threads) = group_into_threads(general.collect(), inline);
        Ok(Conversation { comments, reviews, threads })
    }

    pub async fn list_reviews(&self, id: &PullId) -> Result<Vec<WireReview>, Error> {
        self.fetch_paginated_list(self.build_pull_call(READ_REVIEWS, id, &["reviews"])?).await
    }

    pub async fn list_inline_comments(
        &self,
        id: &PullId,
        review: &WireReview,
    ) -> Result<Vec<InlineComment>, Error> {
        if review.comments_count == 0 {
            return Ok(Vec::new());
        }
        let call = self.build_pull_call(
            READ_REVIEWS,
            id,
            &["reviews", &review.id.to_string(), "comments"],
        )?;
        let inline = |wire: WireInlineComment| {
            let side = if wire.original_position > 0 { Side::Old } else { Side::New };
            let line = wire.position.max(wire.original_position);
            InlineComment {
                comment: wire.note.into_comment(CommentId::Inline),
                anchor: Anchor { path: wire.path, side, start_line: line, end_line: line },
                blame_commit: wire.commit_id,
                resolver: wire.resolver.map(|account| wire::build_user(Some(account))),
                review: review.id,
                head: review.commit_id.clone(),
                is_stale: review.stale,
            }
        };
        Ok(self.fetch_unpaginated_list(&call).await?.into_iter().map(inline).collect())
    }
}
