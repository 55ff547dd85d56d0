//! The read endpoints.

use serde_json::{Value, json};

use super::PROJECT;
use super::payloads::{
    self, build_page_reply, compute_merge_sha, render_user, reply_error, reply_no_route,
};
use super::serve::reply_unauthorized;
use super::state::State;
use crate::fake::{HttpCall, HttpReply};
use crate::site::{CommitStatus, TRUNK};

fn reply_ok(body: Value) -> Result<HttpReply, HttpReply> {
    Ok(HttpReply::from_json(200, body))
}

fn reply_not_found(what: &str) -> HttpReply {
    reply_error(404, format!("404 {what} Not Found"))
}

impl State {
    /// `path` lies below the project.
    pub fn handle_read(
        &mut self,
        call: &HttpCall,
        viewer: Option<&str>,
        path: &[&str],
    ) -> Result<HttpReply, HttpReply> {
        match *path {
            [] => reply_ok(json!({
                "id": 1, "path_with_namespace": PROJECT, "default_branch": TRUNK,
                "only_allow_merge_if_pipeline_succeeds": self.must_pipeline_pass,
            })),
            ["merge_requests"] => {
                let state = call.query.get("state");
                let is_listed =
                    |it: &usize| state.is_none_or(|state| self.merge_requests[*it].state == state);
                let listed = (0..self.merge_requests.len()).rev().filter(is_listed);
                Ok(build_page_reply(call, listed.map(|index| self.render_list_item(index))))
            }
            ["merge_requests", number, ref rest @ ..] => {
                self.read_merge_request(call, viewer, self.find_index(number)?, rest)
            }
            ["issues", number] => {
                let issue =
                    number.parse().ok().and_then(|it: usize| self.issues.get(it.checked_sub(1)?));
                let (title, body) = issue.ok_or_else(|| reply_not_found("Issue"))?;
                reply_ok(
                    json!({"title": title, "description": body, "confidential": title.starts_with("Secret")}),
                )
            }
            ["members", "all"] => {
                viewer.ok_or_else(reply_unauthorized)?;
                let query = call.query.get("query").map(|it| it.to_lowercase()).unwrap_or_default();
                let member = |(name, role): (&String, &u32)| {
                    let mut member = render_user(name);
                    member["access_level"] = (*role).into();
                    member
                };
                Ok(build_page_reply(
                    call,
                    self.members.iter().filter(|it| it.0.contains(&query)).map(member),
                ))
            }
            ["repository", ref rest @ ..] => self.read_repository(call, rest),
            _ => Err(reply_no_route()),
        }
    }

    fn read_merge_request(
        &mut self,
        call: &HttpCall,
        viewer: Option<&str>,
        index: usize,
        path: &[&str],
    ) -> Result<HttpReply, HttpReply> {
        if matches!(path, ["versions" | "discussions" | "draft_notes" | "notes", ..]) {
            viewer.ok_or_else(reply_unauthorized)?;
        }
        let lags = self.quirks.stale_read_count > 0 && matches!(path, [] | ["versions"]);
        self.quirks.stale_read_count -= usize::from(lags);
        let it = &self.merge_requests[index];
        match *path {
            [] if lags => reply_ok(self.render_list_item(index)),
            [] => reply_ok(self.render_merge_request(index)),
            ["approvals"] => reply_ok(self.render_approvals(index)),
            ["discussions"] => {
                Ok(build_page_reply(call, it.discussions.iter().map(payloads::render_discussion)))
            }
            ["draft_notes"] => {
                let own = it.drafts.iter().filter(|draft| Some(draft.author.as_str()) == viewer);
                reply_ok(own.map(|draft| json!({"id": draft.id, "note": draft.body})).collect())
            }
            ["versions"] => {
                let made = it.versions.iter().rev().skip(lags.into());
                Ok(build_page_reply(call, made.map(|version| self.render_version(version))))
            }
            ["versions", id] => {
                let version = it.versions.iter().find(|version| id.parse() == Ok(version.id));
                let version = version.ok_or_else(|| reply_not_found("Version"))?;
                let mut shape = self.render_version(version);
                shape["diffs"] = self.render_diff_entries(version);
                reply_ok(shape)
            }
            ["raw_diffs"] => {
                let files =
                    self.git.get_diff(&it.get_latest_version().base, &it.get_latest_version().head);
                let text: String = files.iter().map(|file| file.diff.as_str()).collect();
                Ok(HttpReply::from_bytes(200, "text/plain", text))
            }
            ["commits"] => {
                let commits = self
                    .git
                    .list_commits(&it.get_latest_version().start, &it.get_latest_version().head)
                    .into_iter()
                    .rev();
                Ok(build_page_reply(
                    call,
                    commits.map(|(id, text)| json!({"id": id, "message": text + "\n"})),
                ))
            }
            ["notes", id, "award_emoji"] => {
                let mut notes = it.discussions.iter().flat_map(|it| &it.notes);
                let note = notes
                    .find(|note| id.parse() == Ok(note.id))
                    .ok_or_else(|| reply_not_found("Note"))?;
                let award =
                    |name: &String| json!({"name": "thumbsdown", "user": render_user(name)});
                Ok(build_page_reply(call, note.thumbs_down.iter().map(award)))
            }
            _ => Err(reply_no_route()),
        }
    }

    fn read_repository(&self, call: &HttpCall, path: &[&str]) -> Result<HttpReply, HttpReply> {
        let commit =
            |name: &str| self.git.resolve_commit(name).ok_or_else(|| reply_not_found("Commit"));
        match *path {
            ["branches", name] => {
                let tip = self.git.get_tip(name).ok_or_else(|| reply_not_found("Branch"))?;
                reply_ok(json!({"name": name, "commit": {"id": tip}}))
            }
            ["merge_base"] => {
                let pairs = call.target.split(['?', '&']);
                let ends: Vec<&str> =
                    pairs.filter_map(|it| it.strip_prefix("refs%5B%5D=")).collect();
                let [one, other] = ends[..] else {
                    return Err(reply_error(400, "Provide at least 2 refs"));
                };
                let base = self.git.find_merge_base(&commit(one)?, &commit(other)?);
                reply_ok(json!({"id": base.ok_or_else(|| reply_not_found("Merge Base"))?}))
            }
            ["files", file, "raw"] => {
                let bytes = self
                    .git
                    .read_file(&commit(call.query.get("ref").map_or(TRUNK, |it| it))?, file);
                Ok(HttpReply::from_bytes(
                    200,
                    "text/plain",
                    bytes.ok_or_else(|| reply_not_found("File"))?,
                ))
            }
            ["commits", id] => {
                let head = self.pipelines.keys().find(|head| compute_merge_sha(head) == id);
                match head {
                    Some(head) => {
                        reply_ok(json!({"id": id, "parent_ids": [self.git.get_tip(TRUNK), head]}))
                    }
                    None => reply_ok(json!({"id": commit(id)?, "parent_ids": []})),
                }
            }
            ["commits", id, "statuses"] => {
                let shape = |(id, it): (usize, &CommitStatus)| {
                    json!({
                        "id": id, "name": it.name, "status": it.state, "description": it.description,
                        "target_url": it.url,
                    })
                };
                let id = self.resolve_head(id).ok_or_else(|| reply_not_found("Commit"))?;
                let all = self.statuses.iter().enumerate();
                Ok(build_page_reply(call, all.filter(|(_, it)| it.commit == id).map(shape)))
            }
            _ => Err(reply_no_route()),
        }
    }
}
