//! The webhooks that user actions emit, and the variables of CI jobs.

use serde_json::{Value, json};

use super::PROJECT;
use super::payloads::render_user;
use super::state::State;
use crate::http::Request;

impl State {
    /// `changes` has the fields of the merge request that changed. `oldrev` there marks a push.
    pub fn emit_event(&mut self, index: usize, sender: &str, action: &str, mut changes: Value) {
        self.merge_requests[index].updated_at = self.advance_clock().1;
        let mut subject = self.render_attributes(index);
        subject["action"] = action.into();
        if let Some(oldrev) = changes.as_object_mut().unwrap().remove("oldrev") {
            subject["oldrev"] = oldrev;
        }
        let mut payload = self.render_payload("merge_request", sender, subject);
        payload["changes"] = changes;
        self.unsent_webhooks.push(("Merge Request Hook", payload));
    }

    pub fn emit_note(&mut self, index: usize, sender: &str, id: u64, action: &str) {
        let merge_request = &mut self.merge_requests[index];
        let is_on_diff = merge_request.find_discussion_mut(id).unwrap().anchor.is_some();
        let subject = json!({
            "id": id, "note": merge_request.find_note_mut(id).unwrap().body, "action": action,
            "noteable_type": "MergeRequest", "system": false, "type": is_on_diff.then_some("DiffNote"),
        });
        let mut payload = self.render_payload("note", sender, subject);
        payload["merge_request"] = self.render_attributes(index);
        self.unsent_webhooks.push(("Note Hook", payload));
    }

    fn render_attributes(&self, index: usize) -> Value {
        let it = &self.merge_requests[index];
        json!({
            "id": 900 + index, "iid": index + 1, "title": it.title, "state": it.state,
            "draft": it.is_draft, "target_branch": it.target, "last_commit": {"id": it.get_latest_version().head},
        })
    }

    fn render_payload(&self, kind: &str, sender: &str, subject: Value) -> Value {
        let page = format!("{}/{PROJECT}", self.site);
        json!({
            "object_kind": kind, "event_type": kind, "user": render_user(sender), "object_attributes": subject,
            "project": {"id": 1, "path_with_namespace": PROJECT, "web_url": page},
        })
    }

    pub fn take_webhooks(&mut self, secret: &str) -> Vec<Request> {
        let delivery = |(name, payload): (&str, Value)| {
            Request { body: payload.to_string().into(), ..Request::new("POST", "/webhook/gitlab") }
                .header("content-type", "application/json")
                .header("x-gitlab-event", name)
                .header("x-gitlab-token", secret)
                // GitLab reuses this UUID for events that trigger each other.
                .header("x-gitlab-event-uuid", "00000000-0000-4000-8000-000000000000")
        };
        let requests = std::mem::take(&mut self.unsent_webhooks).into_iter().map(delivery);
        let key = |number: u64| format!("00000000-0000-4000-8000-{number:012}");
        requests
            .map(|request| request.header("idempotency-key", key(self.advance_clock().0)))
            .collect()
    }

    pub fn list_job_variables(&self, source: &str, commit: &str) -> Vec<(String, String)> {
        let variables = [
            ("CI", "true".to_owned()),
            ("GITLAB_CI", "true".to_owned()),
            ("GITLAB_USER_LOGIN", "author".to_owned()),
            ("CI_API_V4_URL", format!("{}/api/v4", self.site)),
            ("CI_COMMIT_SHA", commit.to_owned()),
            ("CI_JOB_TOKEN", format!("{}cbt-64_abcdefghijklmnopqrst", "gl")),
            ("CI_JOB_URL", format!("{}/{PROJECT}/-/jobs/1", self.site)),
            ("CI_PIPELINE_SOURCE", source.to_owned()),
            ("CI_PROJECT_PATH", PROJECT.to_owned()),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }
}
