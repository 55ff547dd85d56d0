//! User actions and queries on a merge request.

use std::sync::Arc;

use serde_json::{Value, json};

use super::state::{Discussion, DraftNote, MergeRequest, Note};
use super::{BOT, PROJECT, SharedState};
use crate::repo::Repo;
use crate::site::{Comment, CommitStatus, NewPull, Pull, Review, TRUNK, Thread};

/// A handle that can be cloned into a hook or another thread.
#[derive(Clone)]
pub struct FakeMergeRequest {
    shared: Arc<SharedState>,
    index: usize,
}

impl FakeMergeRequest {
    pub(super) fn open(shared: Arc<SharedState>, repo: &Repo, new: NewPull) -> Self {
        let mut state = shared.lock_state();
        let (index, head) = (state.merge_requests.len(), state.git.import_commit(repo, "HEAD"));
        state.merge_requests.push(MergeRequest {
            title: new.title.to_owned(),
            description: new.body.to_owned(),
            author: new.author.to_owned(),
            state: "opened",
            is_draft: new.is_draft,
            is_fork: new.is_fork,
            target: TRUNK.to_owned(),
            ..MergeRequest::default()
        });
        state.set_head(index, &head);
        state.emit_event(index, new.author, "open", json!({}));
        drop(state);
        Self { shared, index }
    }

    /// The variables of a job in its pipeline, with no access token. A fork's runs in the fork.
    pub fn list_pipeline_variables(&self) -> Vec<(String, String)> {
        let (head, is_fork) = (self.get_head(), self.read_state(|it| it.is_fork));
        let mut variables =
            self.shared.lock_state().list_job_variables("merge_request_event", &head);
        variables.retain(|(name, _)| name != "CI_PROJECT_PATH");
        let own = [
            ("CI_PROJECT_PATH", if is_fork { "visitor/shop" } else { PROJECT }),
            ("CI_MERGE_REQUEST_PROJECT_PATH", PROJECT),
            ("CI_MERGE_REQUEST_IID", &self.get_number().to_string()),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
        ];
        variables.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        variables
    }

    /// A note that only members see.
    pub fn comment_internally(&self, person: &str, body: &str) {
        let id = self.post_comment(person, body);
        self.update_state(|it| it.find_note_mut(id).unwrap().is_internal = true);
    }

    /// Starts a review and does not submit it.
    pub fn leave_draft(&self, person: &str, body: &str) {
        let (id, _) = self.shared.lock_state().advance_clock();
        let (author, body) = (person.to_owned(), body.to_owned());
        self.update_state(|it| {
            it.drafts.push(DraftNote { id, author, body, position: Value::Null })
        });
    }

    /// The texts of everyone's drafts.
    pub fn list_drafts(&self) -> Vec<String> {
        self.read_state(|it| it.drafts.iter().map(|draft| draft.body.clone()).collect())
    }

    /// Whether "All threads must be resolved" would let it be merged.
    pub fn is_all_resolved(&self) -> bool {
        self.read_state(MergeRequest::is_all_resolved)
    }

    fn read_state<T>(&self, read: impl FnOnce(&MergeRequest) -> T) -> T {
        read(&self.shared.lock_state().merge_requests[self.index])
    }

    fn update_state(&self, change: impl FnOnce(&mut MergeRequest)) {
        change(&mut self.shared.lock_state().merge_requests[self.index]);
    }

    fn get_author(&self) -> String {
        self.read_state(|it| it.author.clone())
    }

    fn emit_event(&self, action: &str, changes: Value) {
        let author = self.get_author();
        self.shared.lock_state().emit_event(self.index, &author, action, changes);
    }

    /// The notes on the merge request as a whole that people wrote.
    fn list_general_notes(&self) -> Vec<Note> {
        let discussions = self.read_state(|it| it.discussions.clone()).into_iter();
        let notes = discussions.filter(|it| it.anchor.is_none()).flat_map(|it| it.notes);
        notes.filter(|note| !note.is_system).collect()
    }
}

fn convert_note(note: Note) -> Comment {
    Comment { id: note.id, author: note.author, body: note.body }
}

impl Pull for FakeMergeRequest {
    fn push_head(&self, repo: &Repo) -> String {
        let (before, author) = (self.get_head(), self.get_author());
        let head = self.shared.lock_state().git.import_commit(repo, "HEAD");
        self.shared.lock_state().set_head(self.index, &head);
        self.shared.lock_state().add_system_note(self.index, &author, "added 1 commit");
        self.emit_event("update", json!({"oldrev": before}));
        head
    }

    fn set_base_branch(&self, branch: &str) {
        let head = self.get_head();
        self.update_state(|it| it.target = branch.to_owned());
        self.shared.lock_state().set_head(self.index, &head);
        self.emit_event("update", json!({"target_branch": {"current": branch}}));
    }

    fn set_draft(&self, is_draft: bool) {
        self.update_state(|it| it.is_draft = is_draft);
        self.emit_event(
            "update",
            json!({"title": {}, "draft": {"previous": !is_draft, "current": is_draft}}),
        );
    }

    fn add_label(&self, name: &str) {
        let author = self.get_author();
        self.shared.lock_state().set_label(self.index, &author, name, true);
    }

    fn remove_label(&self, name: &str) {
        let author = self.get_author();
        self.shared.lock_state().set_label(self.index, &author, name, false);
    }

    fn remove_reviewer(&self, person: &str) {
        self.update_state(|it| it.reviewers.retain(|name| name != person));
    }

    fn close(&self) {
        self.update_state(|it| it.state = "closed");
        self.emit_event("close", json!({}));
    }

    fn merge(&self) {
        self.update_state(|it| it.state = "merged");
        self.emit_event("merge", json!({}));
    }

    fn post_comment(&self, person: &str, body: &str) -> u64 {
        self.shared.lock_state().start_discussion(self.index, person, body, &Value::Null).unwrap()
    }

    fn comment_on_line(&self, person: &str, path: &str, line: u32, body: &str) -> u64 {
        let mut state = self.shared.lock_state();
        let position =
            state.build_position(self.index, path, line, false).expect("it is not in the diff");
        state.start_discussion(self.index, person, body, &position).unwrap()
    }

    fn post_reply(&self, person: &str, thread: u64, body: &str) -> u64 {
        self.shared.lock_state().add_reply(self.index, thread, person, body)
    }

    fn post_review(&self, person: &str, body: &str) {
        self.post_comment(person, body);
    }

    fn edit_comment(&self, id: u64, body: &str) {
        self.shared.lock_state().edit_note(self.index, id, "maintainer", body);
    }

    fn delete_comment(&self, id: u64) {
        self.update_state(|it| {
            it.discussions.iter_mut().for_each(|it| it.notes.retain(|note| note.id != id));
            it.discussions
                .retain(|it| it.notes.iter().any(|note| it.anchor.is_none() || !note.is_system));
        });
    }

    fn resolve_thread(&self, person: &str, thread: u64) {
        self.shared.lock_state().set_resolved(self.index, thread, person, true);
    }

    fn unresolve_thread(&self, person: &str, thread: u64) {
        self.shared.lock_state().set_resolved(self.index, thread, person, false);
    }

    fn add_thumbs_down(&self, person: &str, comment: u64) {
        self.update_state(|it| {
            it.find_note_mut(comment).expect("no such note").thumbs_down.push(person.to_owned())
        });
    }

    fn get_number(&self) -> u64 {
        self.index as u64 + 1
    }

    fn get_url(&self) -> String {
        self.shared.lock_state().get_web_url(self.index)
    }

    fn get_head(&self) -> String {
        self.read_state(|it| it.get_latest_version().head.clone())
    }

    fn list_comments(&self) -> Vec<Comment> {
        self.list_general_notes()
            .into_iter()
            .filter(|note| !note.is_in_review)
            .map(convert_note)
            .collect()
    }

    fn list_threads(&self) -> Vec<Thread> {
        let thread = |Discussion { anchor: spot, resolved, notes, .. }| {
            let comments =
                notes.into_iter().filter(|note| !note.is_system).map(convert_note).collect();
            Some(Thread { location: spot?.location, is_resolved: resolved.is_some(), comments })
        };
        self.read_state(|it| it.discussions.clone()).into_iter().filter_map(thread).collect()
    }

    fn list_reviews(&self) -> Vec<Review> {
        let texts = self.list_general_notes().into_iter().filter(|note| note.is_in_review);
        texts.map(|Note { author, body, .. }| Review { author, body }).collect()
    }

    fn list_approvals(&self) -> Vec<String> {
        self.read_state(|it| {
            it.approvals.iter().filter(|it| it.0 == BOT).map(|it| it.1.clone()).collect()
        })
    }

    fn list_labels(&self) -> Vec<String> {
        self.read_state(|it| it.labels.clone())
    }

    fn list_requested_reviewers(&self) -> Vec<String> {
        self.read_state(|it| it.reviewers.clone())
    }

    fn list_statuses(&self) -> Vec<CommitStatus> {
        let (head, mut newest) = (self.get_head(), Vec::<CommitStatus>::new());
        for status in self.shared.lock_state().statuses.iter().filter(|it| it.commit == head) {
            let state = match status.state.as_str() {
                "failed" => "failure",
                "canceled" => "error",
                state => state,
            };
            newest.retain(|older| older.name != status.name);
            newest.push(CommitStatus { state: state.to_owned(), ..status.clone() });
        }
        newest
    }
}
