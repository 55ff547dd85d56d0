//! Notes and labels. Every text passes through [`escape_quick_actions`].

use reqwest::Method;
use serde_json::{Value, json};

use super::api::{Api, build_write_purpose};
use super::markup::escape_quick_actions;
use super::wire::Note;
use crate::rest::{ApiCall, CallSender};
use crate::{Comment, CommentId, Error, ErrorKind, PullId, Thread};

impl Api {
    /// Posts a plain note, since an open discussion can block the merge.
    pub async fn post_comment(&self, id: &PullId, body: &str) -> Result<Comment, Error> {
        let call = self.build_merge_request_call(build_write_purpose("comment"), id, &["notes"])?;
        self.add_note(id, call, CommentId::General, body).await
    }

    pub async fn post_reply(
        &self,
        id: &PullId,
        thread: &Thread,
        body: &str,
    ) -> Result<Comment, Error> {
        let call = self.build_merge_request_call(
            build_write_purpose("reply"),
            id,
            &["discussions", &thread.id, "notes"],
        )?;
        self.add_note(id, call, CommentId::Inline, body).await
    }

    async fn add_note(
        &self,
        id: &PullId,
        call: ApiCall,
        kind: fn(u64) -> CommentId,
        body: &str,
    ) -> Result<Comment, Error> {
        let call = call.into_write(Method::POST, Some(json!({"body": escape_quick_actions(body)})));
        Ok(self
            .rest
            .fetch_json::<Note>(&call)
            .await?
            .into_comment(kind, &self.rest.site.build_pull_url(id)))
    }

    pub async fn edit_comment(
        &self,
        id: &PullId,
        comment: CommentId,
        body: &str,
    ) -> Result<(), Error> {
        let fields = json!({"body": escape_quick_actions(body)});
        self.send_put("edit a comment", id, &["notes", &format_note_id(comment)], fields).await
    }

    pub async fn resolve_thread(&self, id: &PullId, thread: &Thread) -> Result<(), Error> {
        let path = ["discussions", &thread.id];
        self.send_put("resolve a thread", id, &path, json!({"resolved": true})).await
    }

    pub async fn add_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        self.send_put("add a label", id, &[], json!({"add_labels": validate_label(label)?})).await
    }

    pub async fn remove_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        self.send_put("remove a label", id, &[], json!({"remove_labels": validate_label(label)?}))
            .await
    }

    async fn send_put(
        &self,
        action: &'static str,
        id: &PullId,
        path: &[&str],
        fields: Value,
    ) -> Result<(), Error> {
        let call = self
            .build_merge_request_call(build_write_purpose(action), id, path)?
            .into_write(Method::PUT, Some(fields));
        self.rest.send(&call).await.map(drop)
    }
}

/// General and inline notes share one id sequence.
pub(super) fn format_note_id(comment: CommentId) -> String {
    let (CommentId::General(number) | CommentId::Inline(number)) = comment;
    number.to_string()
}

fn validate_label(label: &str) -> Result<&str, Error> {
    if label.contains(',') {
        let message = format!("GitLab would read the label {label:?} as several");
        return Err(Error::new(ErrorKind::Refused, message).with_hint("leave the comma out"));
    }
    Ok(label)
}
