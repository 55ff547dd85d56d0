//! The write endpoints, with GitLab's validation.

use serde_json::{Value, json};

use super::payloads::{self, compute_user_id, reply_error, reply_no_route};
use super::serve::reply_unauthorized;
use super::state::{DEVELOPER, DraftNote, Pipeline, State};
use crate::fake::{HttpCall, HttpReply};
use crate::site::CommitStatus;

const STATES: [&str; 5] = ["pending", "running", "success", "failed", "canceled"];

fn reply_forbidden() -> HttpReply {
    reply_error(403, "403 Forbidden")
}

fn require_text<'a>(call: &'a HttpCall, field: &str) -> Result<&'a str, HttpReply> {
    match call.get_text_field(field) {
        text if text.trim().is_empty() => {
            Err(HttpReply::from_json(400, json!({"error": format!("{field} is missing")})))
        }
        text if text.chars().count() > 1_000_000 => {
            Err(reply_error(400, json!({"note": ["is too long"]})))
        }
        text => Ok(text),
    }
}

fn has_range_numbers(call: &HttpCall) -> bool {
    let ends = ["start", "end"].map(|end| &call.body["position"]["line_range"][end]);
    ends.iter().any(|end| !end["old_line"].is_null() || !end["new_line"].is_null())
}

fn reply_no_content() -> Result<HttpReply, HttpReply> {
    Ok(HttpReply::from_bytes(204, "text/plain", ""))
}

impl State {
    /// `path` lies below the project.
    pub fn handle_write(
        &mut self,
        call: &HttpCall,
        me: &str,
        path: &[&str],
    ) -> Result<HttpReply, HttpReply> {
        let (index, path) = match *path {
            ["statuses", commit] => return self.post_status(call, me, commit),
            ["merge_requests", number, ref rest @ ..] => (self.find_index(number)?, rest),
            _ => return Err(reply_no_route()),
        };
        let may_change = self.get_role(me) >= DEVELOPER || self.merge_requests[index].author == me;
        match (call.method.as_str(), path) {
            ("PUT", [] | ["discussions", _]) if !may_change => Err(reply_forbidden()),
            ("POST", ["discussions" | "draft_notes"])
                if self.quirks.rejects_range_numbers && has_range_numbers(call) =>
            {
                Err(reply_error(400, json!({"position": ["must be a valid json schema"]})))
            }
            ("PUT", []) => Ok(self.update_merge_request(call, me, index)),
            ("POST", ["notes" | "discussions"]) => {
                let id = self.start_discussion(
                    index,
                    me,
                    require_text(call, "body")?,
                    &call.body["position"],
                );
                let invalid =
                    r#"400 Bad request - Note {:line_code=>["must be a valid line code"]}"#;
                Ok(self.notify_and_render_note(index, id.ok_or_else(|| reply_error(400, invalid))?))
            }
            ("POST", ["discussions", name, "notes"]) => {
                let id = self.add_reply(
                    index,
                    self.find_first_note(index, name)?,
                    me,
                    require_text(call, "body")?,
                );
                Ok(self.notify_and_render_note(index, id))
            }
            ("PUT", ["discussions", name]) => {
                self.set_resolved(
                    index,
                    self.find_first_note(index, name)?,
                    me,
                    call.body["resolved"] == true,
                );
                Ok(HttpReply::from_json(200, json!({"id": name})))
            }
            ("PUT", ["notes", id]) => {
                let note =
                    id.parse().ok().and_then(|id| self.merge_requests[index].find_note_mut(id));
                let note = note.ok_or_else(|| reply_error(404, "404 Not found"))?;
                let id = (note.author == me).then_some(note.id).ok_or_else(reply_forbidden)?;
                self.edit_note(index, id, me, require_text(call, "body")?);
                Ok(HttpReply::from_json(200, json!({"id": id})))
            }
            // A draft's position is not validated until it is published.
            ("POST", ["draft_notes"]) => {
                let (body, position) =
                    (require_text(call, "note")?.to_owned(), call.body["position"].clone());
                let (id, author) = (self.advance_clock().0, me.to_owned());
                self.merge_requests[index].drafts.push(DraftNote { id, author, body, position });
                Ok(HttpReply::from_json(201, json!({"id": id})))
            }
            ("DELETE", ["draft_notes", id]) => {
                let drafts = &mut self.merge_requests[index].drafts;
                let at = drafts.iter().position(|it| id.parse() == Ok(it.id) && it.author == me);
                drafts.remove(at.ok_or_else(|| reply_error(404, "404 Not found"))?);
                reply_no_content()
            }
            ("POST", ["draft_notes", "bulk_publish"]) => {
                self.publish_drafts(index, me);
                reply_no_content()
            }
            ("POST", ["approve"]) => self.approve_merge_request(call, me, index),
            ("POST", ["unapprove"]) => {
                let approvals = &mut self.merge_requests[index].approvals;
                let at = approvals.iter().position(|(name, _)| name == me);
                approvals.remove(at.ok_or_else(|| reply_error(404, "404 Not found"))?);
                self.emit_event(index, me, "unapproved", json!({}));
                Ok(HttpReply::from_json(201, self.render_approvals(index)))
            }
            _ => Err(reply_no_route()),
        }
    }

    fn find_first_note(&self, index: usize, discussion: &str) -> Result<u64, HttpReply> {
        let found = self.merge_requests[index].discussions.iter().find(|it| it.id == discussion);
        Ok(found.ok_or_else(|| reply_error(404, "404 Discussion Not Found"))?.notes[0].id)
    }

    fn notify_and_render_note(&mut self, index: usize, id: u64) -> HttpReply {
        self.notifications += 1;
        let discussion = &*self.merge_requests[index].find_discussion_mut(id).unwrap();
        HttpReply::from_json(
            201,
            payloads::render_note(discussion, discussion.notes.last().unwrap()),
        )
    }

    /// An invalid draft is silently discarded.
    fn publish_drafts(&mut self, index: usize, me: &str) {
        let own: Vec<DraftNote> =
            self.merge_requests[index].drafts.extract_if(.., |it| it.author == me).collect();
        self.notifications += usize::from(!own.is_empty());
        for DraftNote { body, position, .. } in own {
            if let Some(id) = self.start_discussion(index, me, &body, &position) {
                self.merge_requests[index].find_note_mut(id).unwrap().is_in_review = true;
            }
        }
    }

    fn update_merge_request(&mut self, call: &HttpCall, me: &str, index: usize) -> HttpReply {
        let names = |field| call.get_text_field(field).split(',').filter(|it| !it.is_empty());
        for name in names("add_labels") {
            self.set_label(index, me, name, true);
        }
        for name in names("remove_labels") {
            self.set_label(index, me, name, false);
        }
        if let Some(ids) = call.body["reviewer_ids"].as_array() {
            let named =
                |id: &Value| self.members.keys().find(|name| *id == compute_user_id(name)).cloned();
            let limit = if self.quirks.is_free { 1 } else { usize::MAX };
            self.merge_requests[index].reviewers =
                ids.iter().filter_map(named).take(limit).collect();
            self.emit_event(index, me, "update", json!({"reviewers": {}}));
        }
        HttpReply::from_json(200, self.render_merge_request(index))
    }

    pub fn set_label(&mut self, index: usize, user: &str, name: &str, is_on: bool) {
        let labels = &mut self.merge_requests[index].labels;
        labels.retain(|label| label != name);
        labels.extend(is_on.then(|| name.to_owned()));
        self.emit_event(index, user, "update", json!({"labels": {}}));
    }

    fn approve_merge_request(
        &mut self,
        call: &HttpCall,
        me: &str,
        index: usize,
    ) -> Result<HttpReply, HttpReply> {
        if self.get_role(me) < DEVELOPER {
            return Err(reply_forbidden());
        }
        let it = &mut self.merge_requests[index];
        let head = it.get_latest_version().head.clone();
        if call.body["sha"].as_str().is_some_and(|commit| commit != head) {
            return Err(reply_error(
                409,
                format!("SHA does not match HEAD of source branch: {head}"),
            ));
        }
        if it.author == me || it.approvals.iter().any(|(name, _)| name == me) {
            return Err(reply_unauthorized());
        }
        it.approvals.push((me.to_owned(), head));
        self.add_system_note(index, me, "approved this merge request");
        self.emit_event(index, me, "approved", json!({}));
        Ok(HttpReply::from_json(201, self.render_approvals(index)))
    }

    fn post_status(
        &mut self,
        call: &HttpCall,
        me: &str,
        named: &str,
    ) -> Result<HttpReply, HttpReply> {
        if self.get_role(me) < DEVELOPER {
            return Err(reply_forbidden());
        }
        let commit =
            self.resolve_head(named).ok_or_else(|| reply_error(404, "404 Commit Not Found"))?;
        let is_in_fork = self
            .merge_requests
            .iter()
            .any(|it| it.is_fork && it.get_latest_version().head == commit);
        let pipeline = self.pipelines.get(&commit).copied().filter(|_| !is_in_fork);
        let is_joined = pipeline.is_some_and(|it| it.is_on_merge == (named != commit));
        if !is_joined && !call.body["pipeline_id"].is_null() {
            return Err(reply_error(404, "404 Pipeline for pipeline_id, sha and ref Not Found"));
        }
        if is_in_fork && call.body["ref"].is_null() {
            return Err(reply_error(404, "404 References for commit Not Found"));
        }
        let [name, state, description] =
            ["name", "state", "description"].map(|it| call.get_text_field(it).to_owned());
        if !STATES.contains(&state.as_str()) {
            return Err(HttpReply::from_json(
                400,
                json!({"error": "state does not have a valid value"}),
            ));
        }
        if is_joined && self.jobs.contains(&name) {
            return Err(reply_error(400, json!({"name": ["has already been taken"]})));
        }
        if description.chars().count() > 255 {
            return Err(reply_error(
                400,
                json!({"description": ["is too long (maximum is 255 characters)"]}),
            ));
        }
        let last = self.statuses.iter().rfind(|it| it.commit == commit && it.name == name);
        if state == "pending" && last.is_some_and(|it| it.state == "pending") {
            return Err(reply_error(400, "Cannot transition status via :enqueue from :pending"));
        }
        // The status creates a new pipeline, which replaces the real one in some GitLab versions.
        if pipeline.is_some() && !is_joined && state == "success" {
            self.pipelines
                .insert(commit.clone(), Pipeline { status: "success", is_on_merge: false });
        }
        let url = call.body["target_url"].as_str().map(str::to_owned);
        self.statuses.push(CommitStatus { name, state, description, url, commit });
        Ok(HttpReply::from_json(201, json!({"id": self.statuses.len()})))
    }
}
