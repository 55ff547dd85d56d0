//! User actions and queries on a pull request. Each action sets [`FakeGitHub::get_last_event`].

use std::sync::Arc;

use serde_json::{Value, json};

use super::state::{Comment, Pull, Review, State, Thread};
use super::{FakeGitHub, REPOSITORY, SharedState};
use crate::repo::Repo;
use crate::site::{CommentLocation, CommitStatus};

#[derive(Clone, Copy, Debug)]
pub struct NewPull<'a> {
    /// Any repository but the default must be added with [`FakeGitHub::add_repository`] first.
    pub repository: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub author: &'a str,
    /// A branch that was pushed with [`FakeGitHub::push_branch`].
    pub base: &'a str,
    pub is_draft: bool,
    pub is_fork: bool,
}

/// A handle that can be cloned into a hook or another thread.
#[derive(Clone)]
pub struct FakePull {
    shared: Arc<SharedState>,
    index: usize,
}

impl Default for NewPull<'_> {
    fn default() -> Self {
        let (title, author, base) = ("Change the shop", "author", "trunk");
        Self {
            repository: REPOSITORY,
            title,
            body: "",
            author,
            base,
            is_draft: false,
            is_fork: false,
        }
    }
}

impl FakeGitHub {
    /// Opens a pull request from the repository's `HEAD` into `trunk`.
    pub fn open_pull(&self, repo: &Repo) -> FakePull {
        self.open_pull_with(repo, NewPull::default())
    }

    pub fn open_pull_with(&self, repo: &Repo, new: NewPull) -> FakePull {
        let mut state = self.shared.lock_state();
        let (index, number) = (state.pulls.len(), state.get_next_number());
        state.pulls.push(Pull {
            repository: new.repository.to_owned(),
            number,
            title: new.title.to_owned(),
            body: new.body.to_owned(),
            author: new.author.to_owned(),
            base_branch: new.base.to_owned(),
            is_draft: new.is_draft,
            is_fork: new.is_fork,
            ..Pull::default()
        });
        let head = state.git.import_commit(repo, "HEAD");
        state.set_head(index, &head);
        state.emit_pull_event(index, "pull_request", new.author, json!({"action": "opened"}));
        FakePull { shared: self.shared.clone(), index }
    }
}

impl State {
    fn set_head(&mut self, index: usize, head: &str) {
        let pull = &mut self.pulls[index];
        pull.base = self.git.get_tip(&pull.base_branch).expect("push the base branch first");
        pull.head = head.to_owned();
        self.git.set_ref(&format!("refs/pull/{}/head", pull.number), head);
        if !pull.is_fork {
            self.git.set_ref(&format!("refs/heads/change-{}", pull.number), head);
        }
        self.remap_threads(index);
    }
}

/// User actions.
impl FakePull {
    /// Makes the repository's `HEAD` the head, by force if need be, and returns it.
    pub fn push_head(&self, repo: &Repo) -> String {
        let commit = self.upload_commit(repo);
        self.move_head(&commit);
        commit
    }

    /// The first half of a push, so that a hook can finish it with [`Self::move_head`].
    pub fn upload_commit(&self, repo: &Repo) -> String {
        self.shared.lock_state().git.import_commit(repo, "HEAD")
    }

    pub fn move_head(&self, commit: &str) {
        let before = self.get_head();
        self.shared.lock_state().set_head(self.index, commit);
        self.update_and_emit(
            json!({"action": "synchronize", "before": before, "after": commit}),
            |_| (),
        );
    }

    pub fn set_base_branch(&self, branch: &str) {
        let before =
            self.read_pull(|it| json!({"ref": {"from": it.base_branch}, "sha": {"from": it.base}}));
        let head = self.get_head();
        self.shared.lock_state().pulls[self.index].base_branch = branch.to_owned();
        self.shared.lock_state().set_head(self.index, &head);
        self.update_and_emit(json!({"action": "edited", "changes": {"base": before}}), |_| ());
    }

    pub fn set_description(&self, body: &str) {
        let changes = self.read_pull(|pull| json!({"body": {"from": pull.body}}));
        self.update_and_emit(json!({"action": "edited", "changes": changes}), |it| {
            it.body = body.into()
        });
    }

    pub fn set_draft(&self, is_draft: bool) {
        let action = if is_draft { "converted_to_draft" } else { "ready_for_review" };
        self.update_and_emit(json!({"action": action}), |pull| pull.is_draft = is_draft);
    }

    pub fn add_label(&self, name: &str) {
        let fields =
            json!({"action": "labeled", "label": self.shared.lock_state().render_label(name)});
        self.update_and_emit(fields, |pull| pull.labels.push(name.to_owned()));
    }

    pub fn remove_label(&self, name: &str) {
        let fields =
            json!({"action": "unlabeled", "label": self.shared.lock_state().render_label(name)});
        self.update_and_emit(fields, |pull| pull.labels.retain(|label| label != name));
    }

    /// No event is sent, since the bot has no use for it.
    pub fn remove_reviewer(&self, person: &str) {
        self.shared.lock_state().pulls[self.index].requested_users.retain(|login| login != person);
    }

    pub fn close(&self) {
        self.update_and_emit(json!({"action": "closed"}), |pull| pull.is_closed = true);
    }

    /// Marks it merged; the base branch stays where it is.
    pub fn merge(&self) {
        self.update_and_emit(json!({"action": "closed"}), |it| {
            (it.is_closed, it.is_merged) = (true, true)
        });
    }

    pub fn reopen(&self) {
        self.update_and_emit(json!({"action": "reopened"}), |pull| pull.is_closed = false);
    }

    /// Returns the comment's id.
    pub fn post_comment(&self, user: &str, body: &str) -> u64 {
        self.add_comment_and_emit(user, |state| state.add_comment(self.index, user, body).id)
    }

    /// Starts a thread on a new line, which must be in the diff. Returns the thread's id.
    pub fn comment_on_line(&self, user: &str, path: &str, line: u32, body: &str) -> u64 {
        self.comment_at_location(user, CommentLocation::new(path, line..=line), body)
    }

    pub fn comment_at_location(&self, user: &str, location: CommentLocation, body: &str) -> u64 {
        let head = self.get_head();
        self.add_comment_and_emit(user, |state| {
            assert_eq!(
                state.find_location_error(self.index, &head, &location),
                None,
                "{location:?}"
            );
            let review = state.add_review(self.index, (user, "COMMENTED"), &head, "");
            state.add_thread(self.index, &review, location, body)
        })
    }

    pub fn post_reply(&self, user: &str, thread: u64, body: &str) -> u64 {
        self.add_comment_and_emit(user, |state| state.add_reply(self.index, thread, user, body).id)
    }

    /// Edits a comment of either kind.
    pub fn edit_comment(&self, user: &str, id: u64, body: &str) {
        let mut state = self.shared.lock_state();
        let before = state.pulls[self.index].comment_mut(id).expect("no such comment").body.clone();
        state.edit_comment(self.index, id, body);
        let fields = json!({"action": "edited", "changes": {"body": {"from": before}}});
        state.emit_comment(self.index, user, id, fields);
    }

    /// Deletes a comment of either kind, with no event. A thread's next comment becomes its first.
    pub fn delete_comment(&self, id: u64) {
        let pull = &mut self.shared.lock_state().pulls[self.index];
        pull.comments.retain(|comment| comment.id != id);
        pull.threads.iter_mut().for_each(|thread| thread.comments.retain(|it| it.id != id));
        pull.threads.retain(|thread| !thread.comments.is_empty());
    }

    /// Reacts to a comment of either kind, which causes no event. A thumbs-down is `-1`.
    pub fn add_reaction(&self, user: &str, id: u64, content: &str) {
        let pull = &mut self.shared.lock_state().pulls[self.index];
        let comment = pull.comment_mut(id).expect("no such comment");
        comment.reactions.push((user.to_owned(), content.to_owned()));
    }

    /// Submits a review that only comments.
    pub fn post_review(&self, user: &str, body: &str) -> u64 {
        let head = self.get_head();
        let mut state = self.shared.lock_state();
        let review = state.add_review(self.index, (user, "COMMENTED"), &head, body);
        let mut shape = state.render_review(&state.pulls[self.index], &review);
        shape["state"] = "commented".into();
        let fields = json!({"action": "submitted", "review": shape});
        state.emit_pull_event(self.index, "pull_request_review", user, fields);
        review.id
    }

    /// Starts a review with one comment and does not submit it. It causes no event.
    pub fn leave_pending_review(&self, user: &str, location: CommentLocation, body: &str) {
        let head = self.get_head();
        let mut state = self.shared.lock_state();
        let review = state.add_review(self.index, (user, "PENDING"), &head, "");
        state.add_thread(self.index, &review, location, body);
    }

    /// Its event reaches webhooks but starts no CI job.
    pub fn resolve_thread(&self, user: &str, thread: u64) {
        self.set_resolved(user, thread, true);
    }

    pub fn unresolve_thread(&self, user: &str, thread: u64) {
        self.set_resolved(user, thread, false);
    }

    fn set_resolved(&self, user: &str, id: u64, is_resolved: bool) {
        let mut state = self.shared.lock_state();
        let thread = state.pulls[self.index].find_thread_mut(id).expect("no such thread");
        thread.resolved_by = is_resolved.then(|| user.to_owned());
        let comments = thread.comments.clone();
        let comments: Value =
            comments.iter().map(|it| state.render_comment(&state.pulls[self.index], it)).collect();
        let fields = json!({
            "action": if is_resolved { "resolved" } else { "unresolved" },
            "thread": {"node_id": format!("PRRT_{id}"), "comments": comments},
        });
        state.emit_pull_event(self.index, "pull_request_review_thread", user, fields);
    }

    fn add_comment_and_emit(&self, user: &str, add: impl FnOnce(&mut State) -> u64) -> u64 {
        let mut state = self.shared.lock_state();
        let id = add(&mut state);
        state.emit_comment(self.index, user, id, json!({"action": "created"}));
        id
    }

    fn update_and_emit(&self, fields: Value, change: impl FnOnce(&mut Pull)) {
        let mut state = self.shared.lock_state();
        change(&mut state.pulls[self.index]);
        let author = state.pulls[self.index].author.clone();
        state.emit_pull_event(self.index, "pull_request", &author, fields);
    }
}

/// Queries.
impl FakePull {
    pub fn get_number(&self) -> u64 {
        self.read_pull(|pull| pull.number)
    }

    /// Its web address.
    pub fn get_url(&self) -> String {
        let number = self.get_number();
        self.shared.lock_state().get_pull_url(number)
    }

    /// `OWNER/REPO#N`.
    pub fn get_reference(&self) -> String {
        self.read_pull(|pull| format!("{}#{}", pull.repository, pull.number))
    }

    pub fn get_head(&self) -> String {
        self.read_pull(|pull| pull.head.clone())
    }

    /// The comments on the pull request as a whole.
    pub fn list_comments(&self) -> Vec<Comment> {
        self.read_pull(|pull| pull.comments.clone())
    }

    /// Without those of pending reviews, which nobody else sees.
    pub fn list_threads(&self) -> Vec<Thread> {
        self.read_pull(|pull| {
            pull.threads
                .iter()
                .filter(|it| pull.is_review_visible(it.comments[0].review, ""))
                .cloned()
                .collect()
        })
    }

    /// Includes one for each reply and standalone inline comment, as on GitHub.
    pub fn list_reviews(&self) -> Vec<Review> {
        self.read_pull(|pull| pull.reviews.clone())
    }

    pub fn list_labels(&self) -> Vec<String> {
        self.read_pull(|pull| pull.labels.clone())
    }

    /// Logins, then the slugs of teams.
    pub fn list_requested_reviewers(&self) -> Vec<String> {
        self.read_pull(|pull| [&pull.requested_users[..], &pull.requested_teams].concat())
    }

    /// The newest status of each name on the head.
    pub fn list_statuses(&self) -> Vec<CommitStatus> {
        let head = self.get_head();
        self.shared.lock_state().list_latest_statuses(&head)
    }

    fn read_pull<T>(&self, read: impl FnOnce(&Pull) -> T) -> T {
        read(&self.shared.lock_state().pulls[self.index])
    }
}
