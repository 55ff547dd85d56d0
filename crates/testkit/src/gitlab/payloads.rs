//! The fake's state as GitLab's JSON.

use serde_json::{Value, json};

use super::PROJECT;
use super::diffs::compute_sha1;
use super::state::{Discussion, Note, State, Version};
use crate::fake::{HttpCall, HttpReply};

pub(super) fn reply_error(status: u16, message: impl Into<Value>) -> HttpReply {
    HttpReply::from_json(status, json!({"message": message.into()}))
}

/// The response for an unknown route.
pub(super) fn reply_no_route() -> HttpReply {
    HttpReply::from_json(404, json!({"error": "404 Not Found"}))
}

/// The requested page of `items`. The `link` header uses the public address, as behind a proxy.
pub(super) fn build_page_reply(
    call: &HttpCall,
    items: impl IntoIterator<Item = Value>,
) -> HttpReply {
    let items: Vec<Value> = items.into_iter().collect();
    let number = |name: &str| call.query.get(name).and_then(|it| it.parse::<usize>().ok());
    let (size, page) =
        (number("per_page").unwrap_or(20).clamp(1, 100), number("page").unwrap_or(1));
    let reply =
        HttpReply::from_json(200, items.chunks(size).nth(page - 1).unwrap_or_default().into());
    if items.len() <= page * size {
        return reply.header("x-next-page", "");
    }
    let link = format!("<https://gitlab.invalid{}?page={}>; rel=\"next\"", call.path, page + 1);
    reply.header("x-next-page", page + 1).header("link", link)
}

pub(super) fn compute_user_id(name: &str) -> u64 {
    u64::from_str_radix(&compute_sha1(name)[..6], 16).unwrap()
}

pub(super) fn render_user(name: &str) -> Value {
    json!({"id": compute_user_id(name), "username": name, "name": name, "state": "active"})
}

/// The commit of a merged results pipeline. It is not in git.
pub(super) fn compute_merge_sha(head: &str) -> String {
    compute_sha1(head)
}

pub(super) fn render_note(discussion: &Discussion, note: &Note) -> Value {
    let mut shape = json!({
        "id": note.id, "body": note.body, "author": render_user(&note.author), "type": null,
        "created_at": note.created_at, "updated_at": note.updated_at, "system": note.is_system,
        "confidential": note.is_internal, "internal": note.is_internal,
        "noteable_type": "MergeRequest", "resolvable": discussion.anchor.is_some(),
    });
    if let Some(spot) = &discussion.anchor {
        (shape["type"], shape["position"]) = ("DiffNote".into(), spot.position.clone());
    }
    if discussion.anchor.is_some() && !note.is_system {
        let (by, at) = discussion.resolved.clone().unzip();
        shape["resolved"] = by.is_some().into();
        (shape["resolved_by"], shape["resolved_at"]) =
            (by.as_deref().map(render_user).into(), at.into());
    }
    shape
}

pub(super) fn render_discussion(discussion: &Discussion) -> Value {
    let notes: Value = discussion.notes.iter().map(|it| render_note(discussion, it)).collect();
    json!({"id": discussion.id, "individual_note": discussion.anchor.is_none(), "notes": notes})
}

impl State {
    pub fn get_web_url(&self, index: usize) -> String {
        format!("{}/{PROJECT}/-/merge_requests/{}", self.site, index + 1)
    }

    /// As in a list, which has no `diff_refs`.
    pub fn render_list_item(&self, index: usize) -> Value {
        let it = &self.merge_requests[index];
        let notes = it.discussions.iter().flat_map(|it| &it.notes).filter(|note| !note.is_system);
        json!({
            "id": 900 + index, "iid": index + 1, "state": it.state, "draft": it.is_draft,
            "title": format!("{}{}", if it.is_draft { "Draft: " } else { "" }, it.title),
            "description": Some(&it.description).filter(|it| !it.is_empty()),
            "author": render_user(&it.author), "labels": it.labels, "sha": it.get_latest_version().head,
            "reviewers": it.reviewers.iter().map(|name| render_user(name)).collect::<Value>(),
            "source_branch": "work", "target_branch": it.target, "target_project_id": 1,
            "source_project_id": if it.is_fork { 2 } else { 1 },
            "user_notes_count": notes.count(), "updated_at": it.updated_at,
            "web_url": self.get_web_url(index), "references": {"full": format!("{PROJECT}!{}", index + 1)},
        })
    }

    pub fn render_merge_request(&self, index: usize) -> Value {
        let version @ Version { base, start, head, .. } =
            self.merge_requests[index].get_latest_version();
        let mut shape = self.render_list_item(index);
        shape["diff_refs"] = json!({"base_sha": base, "start_sha": start, "head_sha": head});
        shape["changes_count"] = self.format_file_count(version).into();
        shape["head_pipeline"] = self.render_head_pipeline(index).into();
        shape
    }

    /// The latest pipeline, which may belong to an earlier head.
    fn render_head_pipeline(&self, index: usize) -> Option<Value> {
        let mut heads = self.merge_requests[index].versions.iter().rev().map(|it| &it.head);
        let (head, pipeline) = heads.find_map(|head| Some((head, self.pipelines.get(head)?)))?;
        let (commit, end) = match pipeline.is_on_merge {
            true => (compute_merge_sha(head), "merge"),
            false => (head.clone(), "head"),
        };
        let reference = format!("refs/merge-requests/{}/{end}", index + 1);
        let project = if self.merge_requests[index].is_fork { 2 } else { 1 };
        Some(
            json!({"id": 1, "project_id": project, "sha": commit, "ref": reference, "status": pipeline.status}),
        )
    }

    /// Resolves `commit` to itself or, for a merged results commit, to the head that it merges.
    pub fn resolve_head(&self, commit: &str) -> Option<String> {
        let merged = self.pipelines.keys().find(|head| compute_merge_sha(head) == commit);
        merged.cloned().or_else(|| self.git.resolve_commit(commit))
    }

    pub fn render_version(&self, version: &Version) -> Value {
        let size = self.format_file_count(version);
        json!({
            "id": version.id, "base_commit_sha": version.base, "start_commit_sha": version.start,
            "head_commit_sha": version.head, "created_at": version.created_at,
            "state": if size.ends_with('+') { "overflow" } else { "collected" }, "real_size": size,
        })
    }

    pub fn render_approvals(&self, index: usize) -> Value {
        let approvers = self.merge_requests[index].approvals.iter();
        json!({"approved_by": approvers.map(|(name, _)| json!({"user": render_user(name)})).collect::<Value>()})
    }
}
