//! Reads comments, reviews and threads.

use serde::Deserialize;

use super::api::{Api, build_read_purpose};
use super::diffs::DiffVersion;
use super::position::Position;
use super::wire::{self, Note};
use crate::rest::{CallPurpose, CallSender};
use crate::{CommentId, Conversation, Error, PullId, Thread};

const READ_COMMENTS: CallPurpose = build_read_purpose("read the comments");

#[derive(Deserialize)]
pub(super) struct Discussion {
    id: String,
    notes: Vec<Note>,
}

impl Api {
    /// Without a token GitLab shows no discussion, even of a public project.
    pub async fn get_conversation(&self, id: &PullId) -> Result<Conversation, Error> {
        if self.rest.token.is_none() {
            return Ok(Conversation::default());
        }
        let (inline, general): (Vec<_>, Vec<_>) = self
            .list_discussions(id)
            .await?
            .into_iter()
            .partition(|it| it.get_position().is_some());
        let page = self.rest.site.build_pull_url(id);
        let notes = general.into_iter().flat_map(|discussion| discussion.notes);
        let mut comments: Vec<_> =
            notes.map(|it| it.into_comment(CommentId::General, &page)).collect();
        comments.sort_by_key(|comment| comment.id);
        let versions =
            if inline.is_empty() { Vec::new() } else { self.list_diff_versions(id).await? };
        Ok(Conversation {
            reviews: self.list_approvals(id, &comments).await?,
            comments,
            threads: inline.into_iter().filter_map(|it| it.into_thread(&versions, &page)).collect(),
        })
    }

    /// Omits internal notes, because a reply to one would be public.
    pub async fn list_discussions(&self, id: &PullId) -> Result<Vec<Discussion>, Error> {
        let mut all: Vec<Discussion> = self
            .rest
            .fetch_list(self.build_merge_request_call(READ_COMMENTS, id, &["discussions"])?)
            .await?;
        for discussion in &mut all {
            discussion.clear_automatic_resolution();
            discussion.notes.retain(|it| it.system != Some(true) && it.confidential != Some(true));
        }
        Ok(all)
    }
}

impl Discussion {
    /// A project setting auto-resolves outdated threads in the pusher's name. That is not a user's
    /// decision, so such a thread counts as open.
    fn clear_automatic_resolution(&mut self) {
        if let [first, rest @ ..] = &mut self.notes[..]
            && rest.iter().any(|note| note.is_auto_resolve_note_for(first))
        {
            first.resolved = Some(false);
        }
    }

    fn get_position(&self) -> Option<&Position> {
        self.notes.first()?.position.as_ref()
    }

    /// `versions` has the newest first. None for a discussion that is not on the diff.
    pub fn into_thread(self, versions: &[DiffVersion], page: &str) -> Option<Thread> {
        let (position, first) = (self.get_position()?, self.notes.first()?);
        // A push updates a position to the new head unless it changed that line. So a note's
        // original head can only be inferred from `created_at`.
        let position_version =
            versions.iter().position(|it| it.head_commit_sha == position.head_sha);
        let creation_version = versions.iter().position(|it| it.created_at <= first.created_at);
        let commit = match position_version.zip(creation_version) {
            Some((position_version, creation_version)) => {
                &versions[position_version.max(creation_version)].head_commit_sha
            }
            None => &position.head_sha,
        };
        let is_resolved = self.notes.iter().all(|note| note.resolved == Some(true));
        let resolved_by = is_resolved.then(|| wire::convert_account(first.resolved_by.as_ref()));
        let (anchor, commit) = (position.to_anchor(), commit.clone().unwrap_or_default());
        let mut comments =
            self.notes.into_iter().map(|it| it.into_comment(CommentId::Inline, page));
        Some(Thread {
            id: self.id,
            anchor,
            commit,
            is_outdated: position_version != Some(0),
            resolved_by,
            first: comments.next()?,
            replies: comments.collect(),
        })
    }
}
