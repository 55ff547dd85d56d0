//! The REST write endpoints, with GitHub's validation.

use serde_json::Value;

use super::auth::{Access, Grant};
use super::http::{HttpCall, HttpReply};
use super::state::State;
use crate::site::{CommentLocation, CommitStatus};

const PENDING_REVIEW_ERROR: &str = "User can only have one pending review per pull request";

fn find_body_error(body: &str) -> Option<&'static str> {
    if body.chars().count() > 65_536 {
        return Some("Body is too long (maximum is 65536 characters)");
    }
    body.trim().is_empty().then_some("Body can't be blank")
}

fn get_valid_body(call: &HttpCall) -> Result<&str, HttpReply> {
    let body = call.get_text_field("body");
    find_body_error(body)
        .map_or(Ok(body), |fault| Err(HttpReply::from_validation_error("body", fault)))
}

impl State {
    pub fn handle_write(
        &mut self,
        call: &HttpCall,
        grant: &Grant,
        path: &[&str],
    ) -> Result<HttpReply, HttpReply> {
        let is_status = path.first() == Some(&"statuses");
        let scope = if is_status { grant.scopes.statuses } else { grant.scopes.pulls };
        grant.require_access(scope, Access::Write)?;
        if is_status || path.get(2) == Some(&"labels") {
            self.require_member(grant)?;
        }
        let me = grant.login.as_str();
        match (call.method.as_str(), path) {
            ("POST", ["pulls", number, "reviews"]) => {
                self.post_review(self.find_pull_index(number)?, call, me)
            }
            ("POST", ["issues", number, "comments"]) => {
                let index = self.find_pull_index(number)?;
                let comment = self.add_comment(index, me, get_valid_body(call)?);
                Ok(HttpReply::from_json(201, self.render_comment(&self.pulls[index], &comment)))
            }
            ("POST", ["pulls", number, "comments", id, "replies"]) => {
                let (index, (_, id)) =
                    (self.find_pull_index(number)?, self.find_comment("pulls", id)?);
                if !self.pulls[index].threads.iter().any(|thread| thread.id() == id) {
                    return Err(HttpReply::not_found());
                }
                if self.has_pending_review(index, me) {
                    return Err(HttpReply::from_validation_error("user_id", PENDING_REVIEW_ERROR));
                }
                let reply = self.add_reply(index, id, me, get_valid_body(call)?);
                Ok(HttpReply::from_json(201, self.render_comment(&self.pulls[index], &reply)))
            }
            ("PATCH", [kind, "comments", id]) => {
                let (index, id) = self.find_comment(kind, id)?;
                if self.pulls[index].comment_mut(id).unwrap().author != me {
                    self.require_member(grant)?;
                }
                let comment = self.edit_comment(index, id, get_valid_body(call)?);
                Ok(HttpReply::from_json(200, self.render_comment(&self.pulls[index], &comment)))
            }
            ("POST", ["issues", number, "labels"]) => {
                let index = self.find_pull_index(number)?;
                let names = call.body["labels"].as_array().into_iter().flatten();
                for name in names.filter_map(Value::as_str) {
                    let mut known = self.pulls.iter().flat_map(|pull| &pull.labels);
                    let is_known = known.any(|label| label.eq_ignore_ascii_case(name));
                    if !is_known && grant.scopes.issues < Access::Write {
                        let text =
                            "You do not have permission to create labels on this repository.";
                        return Err(HttpReply::from_error(403, text));
                    }
                    let labels = &mut self.pulls[index].labels;
                    if !labels.iter().any(|label| label.eq_ignore_ascii_case(name)) {
                        labels.push(name.to_owned());
                    }
                }
                Ok(HttpReply::from_json(200, self.render_labels(&self.pulls[index])))
            }
            ("DELETE", ["issues", number, "labels", name]) => {
                let index = self.find_pull_index(number)?;
                let labels = &mut self.pulls[index].labels;
                let at = labels.iter().position(|label| label.eq_ignore_ascii_case(name));
                labels
                    .remove(at.ok_or_else(|| HttpReply::from_error(404, "Label does not exist"))?);
                Ok(HttpReply::from_json(200, self.render_labels(&self.pulls[index])))
            }
            ("POST", ["pulls", number, "requested_reviewers"]) => {
                self.require_member(grant)?;
                self.request_reviewers(self.find_pull_index(number)?, call)
            }
            ("POST", ["statuses", commit]) => self.post_status(call, commit, me),
            _ => Err(HttpReply::not_found()),
        }
    }

    /// The pull request's index and the comment's id, if the comment is of this kind.
    fn find_comment(&mut self, kind: &str, id: &str) -> Result<(usize, u64), HttpReply> {
        let id = id.parse().map_err(|_| HttpReply::not_found())?;
        let index = self.pulls.iter_mut().position(|pull| {
            let found = pull.comment_mut(id);
            found.is_some_and(|it| kind == if it.review.is_some() { "pulls" } else { "issues" })
        });
        Ok((index.ok_or_else(HttpReply::not_found)?, id))
    }

    fn has_pending_review(&self, index: usize, login: &str) -> bool {
        self.pulls[index].reviews.iter().any(|it| it.author == login && it.state == "PENDING")
    }

    fn post_review(
        &mut self,
        index: usize,
        call: &HttpCall,
        me: &str,
    ) -> Result<HttpReply, HttpReply> {
        let refuse = |message| Err(HttpReply::from_review_error(message));
        let (pull, body) = (&self.pulls[index], call.get_text_field("body"));
        let commit = call.body["commit_id"].as_str().unwrap_or(&pull.head);
        let Some(commit) = self.git.resolve_commit(commit) else {
            return refuse("The commitOID is not part of the pull request");
        };
        let state = match call.get_text_field("event") {
            "" => "PENDING",
            "COMMENT" => "COMMENTED",
            "APPROVE" | "REQUEST_CHANGES" if pull.author == me => {
                return refuse("Can not approve your own pull request");
            }
            "APPROVE" if me == super::JOB_BOT => {
                return refuse("GitHub Actions is not permitted to approve pull requests.");
            }
            "APPROVE" => "APPROVED",
            "REQUEST_CHANGES" => "CHANGES_REQUESTED",
            _ => return refuse("Variable $event was provided invalid value"),
        };
        if self.has_pending_review(index, me) {
            return refuse(PENDING_REVIEW_ERROR);
        }
        let comments = call.body["comments"].as_array().into_iter().flatten();
        let comments = comments.map(|comment| self.check_comment(index, &commit, comment));
        let comments: Vec<_> =
            comments.collect::<Result<_, _>>().map_err(HttpReply::from_review_error)?;
        let may_be_blank = matches!(state, "PENDING" | "APPROVED");
        if let Some(fault) = find_body_error(body).filter(|_| !(may_be_blank && body.is_empty())) {
            return refuse(fault);
        }
        let review = self.add_review(index, (me, state), &commit, body);
        for (location, body) in comments {
            self.add_thread(index, &review, location, body);
        }
        Ok(HttpReply::from_json(200, self.render_review(&self.pulls[index], &review)))
    }

    fn check_comment<'a>(
        &self,
        index: usize,
        commit: &str,
        comment: &'a Value,
    ) -> Result<(CommentLocation, &'a str), &'static str> {
        let text = |field: &str| comment[field].as_str().unwrap_or_default();
        let line = |field: &str| comment[field].as_u64().and_then(|line| u32::try_from(line).ok());
        let (body, last) = (text("body"), line("line").ok_or("Line can't be blank")?);
        if line("start_line").is_some_and(|first| first >= last) {
            return Err("Pull request review thread start line must precede the end line.");
        }
        let is_old_side = text("side") == "LEFT";
        if line("start_line").is_some() && is_old_side != (text("start_side") == "LEFT") {
            return Err("Start line could not be resolved");
        }
        if self.rejected_texts.iter().any(|refused| body.contains(refused)) {
            return Err("Line could not be resolved");
        }
        let lines = line("start_line").unwrap_or(last)..=last;
        let location = CommentLocation { path: text("path").to_owned(), lines, is_old_side };
        let fault =
            find_body_error(body).or_else(|| self.find_location_error(index, commit, &location));
        fault.map_or(Ok((location, body)), Err)
    }

    /// One invalid reviewer fails the whole call.
    fn request_reviewers(&mut self, index: usize, call: &HttpCall) -> Result<HttpReply, HttpReply> {
        let names = |field: &str| {
            let names = call.body[field].as_array().into_iter().flatten();
            names.filter_map(Value::as_str).map(str::to_owned).collect::<Vec<_>>()
        };
        let (people, teams) = (names("reviewers"), names("team_reviewers"));
        if people.contains(&self.pulls[index].author) {
            return Err(HttpReply::from_error(
                422,
                "Review cannot be requested from pull request author.",
            ));
        }
        if people.iter().any(|person| !self.members.contains_key(person)) {
            return Err(HttpReply::from_error(
                422,
                "Reviews may only be requested from collaborators.",
            ));
        }
        let pull = &mut self.pulls[index];
        for (asked, new) in
            [(&mut pull.requested_users, people), (&mut pull.requested_teams, teams)]
        {
            asked.retain(|name| !new.contains(name));
            asked.extend(new);
        }
        Ok(HttpReply::from_json(201, self.render_pull(index)))
    }

    fn post_status(
        &mut self,
        call: &HttpCall,
        commit: &str,
        me: &str,
    ) -> Result<HttpReply, HttpReply> {
        let commit = self.git.resolve_commit(commit);
        let commit = commit.ok_or_else(|| HttpReply::from_error(422, "No commit found for SHA"))?;
        let [name, state, description] =
            ["context", "state", "description"].map(|field| call.get_text_field(field).to_owned());
        if !["error", "failure", "pending", "success"].contains(&state.as_str()) {
            return Err(HttpReply::from_validation_error(
                "state",
                "state is not included in the list",
            ));
        }
        if description.chars().count() > 140 {
            return Err(HttpReply::from_validation_error(
                "description",
                "is too long (maximum is 140 characters)",
            ));
        }
        if description.chars().any(|character| character.len_utf8() == 4) {
            return Err(HttpReply::from_validation_error(
                "description",
                "doesn't accept 4-byte Unicode",
            ));
        }
        let url = call.body["target_url"].as_str().map(str::to_owned);
        let status = CommitStatus { name, state, description, url, commit };
        let mut reply = self.render_status(&status);
        reply["creator"] = self.render_user(me);
        self.statuses.push(status);
        Ok(HttpReply::from_json(201, reply))
    }

    pub fn list_latest_statuses(&self, commit: &str) -> Vec<CommitStatus> {
        let mut newest: Vec<CommitStatus> = Vec::new();
        for status in self.statuses.iter().filter(|status| status.commit == commit) {
            newest.retain(|older| !older.name.eq_ignore_ascii_case(&status.name));
            newest.push(status.clone());
        }
        newest
    }
}
