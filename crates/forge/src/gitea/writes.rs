//! Writes comments and labels through the issue endpoints.

use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::wire::{NamedResource, Note, get_comment_number};
use crate::rest::{CallPurpose, CallSender};
use crate::{Comment, CommentId, Error, ErrorKind, PullId};

const LABEL_COLOUR: &str = "#d73a4a";

const fn build_issue_purpose(action: &'static str) -> CallPurpose {
    CallPurpose { action, scope: "write:issue" }
}

impl Api {
    pub async fn post_comment(&self, id: &PullId, body: &str) -> Result<Comment, Error> {
        let call = self.build_issue_call(build_issue_purpose("comment"), id, &["comments"])?;
        Ok(self
            .post_json::<Note>(call, json!({"body": body}))
            .await?
            .into_comment(CommentId::General))
    }

    pub async fn edit_comment(
        &self,
        id: &PullId,
        comment: CommentId,
        body: &str,
    ) -> Result<(), Error> {
        let path = ["issues", "comments", &get_comment_number(comment).to_string()];
        let call = self.build_repository_call(
            build_issue_purpose("edit a comment"),
            &id.repository,
            &path,
        )?;
        self.send(&call.into_write(Method::PATCH, Some(json!({"body": body})))).await.map(drop)
    }

    /// Gitea ignores an unknown label and reports success. Adding by name first also finds the
    /// organization's labels, which need another scope to list.
    pub async fn add_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        let purpose = build_issue_purpose("add a label");
        let add = self.build_issue_call(purpose, id, &["labels"])?;
        let added: Option<Vec<NamedResource>> =
            self.post_json(add.clone(), json!({"labels": [label]})).await?;
        if find_label(added.unwrap_or_default(), label).is_some() {
            return Ok(());
        }
        let labels = self.build_repository_call(purpose, &id.repository, &["labels"])?;
        // The label may exist in a different case, and Gitea would create a duplicate.
        let known = match find_label(self.fetch_paginated_list(labels.clone()).await?, label) {
            Some(known) => known,
            None => self.post_json(labels, json!({"name": label, "color": LABEL_COLOUR})).await?,
        };
        self.post_json::<IgnoredAny>(add, json!({"labels": [known.id]})).await.map(drop)
    }

    pub async fn remove_label(&self, id: &PullId, label: &str) -> Result<(), Error> {
        let purpose = build_issue_purpose("remove a label");
        let all = self.build_issue_call(purpose, id, &["labels"])?;
        let present: Vec<NamedResource> = self.fetch_unpaginated_list(&all).await?;
        let mut ids: Vec<u64> = present.iter().map(|label| label.id).collect();
        let Some(label) = find_label(present, label) else { return Ok(()) };
        // Gitea answers 500 when an Actions job deletes a label, but lets it replace them all.
        if self.get_current_user().await?.is_some_and(|current_user| current_user.is_bot) {
            ids.retain(|id| *id != label.id);
            return self
                .send(&all.into_write(Method::PUT, Some(json!({"labels": ids}))))
                .await
                .map(drop);
        }
        let call = self.build_issue_call(purpose, id, &["labels", &label.id.to_string()])?;
        match self.send(&call.into_write(Method::DELETE, None)).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

fn find_label(labels: Vec<NamedResource>, name: &str) -> Option<NamedResource> {
    labels.into_iter().find(|label| label.name.to_lowercase() == name.to_lowercase())
}
