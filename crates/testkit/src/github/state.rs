//! The fake GitHub's state.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::auth::{Access, Grant};
use super::checks::Checks;
use super::events::Event;
use crate::bare_repo::BareRepo;
use crate::site::{CommentLocation, CommitStatus};

/// Exceeds 32 bits, as GitHub's ids do.
const FIRST_ID: u64 = 5_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    /// A login, such as `maintainer` or `github-actions[bot]`.
    pub author: String,
    pub body: String,
    pub(super) created_at: String,
    pub(super) edited_at: Option<String>,
    pub(super) review: Option<u64>,
    /// Who reacted, and how, such as `-1`.
    pub(super) reactions: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// `COMMENTED`, `APPROVED`, `CHANGES_REQUESTED`, `DISMISSED` or `PENDING`.
    pub state: String,
    pub commit: String,
    pub(super) created_at: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// Where it was written, at `commit`.
    pub location: CommentLocation,
    pub commit: String,
    /// The line range at the head; `None` if the thread is outdated.
    pub current_lines: Option<RangeInclusive<u32>>,
    pub resolved_by: Option<String>,
    /// The first comment, then the replies.
    pub comments: Vec<Comment>,
    pub(super) merge_base: String,
}

#[derive(Default)]
pub(super) struct Pull {
    pub repository: String,
    pub number: u64,
    pub updated_at: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub base_branch: String,
    /// The base commit. As on GitHub, it is updated only when the head is pushed.
    pub base: String,
    pub head: String,
    pub is_fork: bool,
    pub is_draft: bool,
    pub is_closed: bool,
    pub is_merged: bool,
    pub labels: Vec<String>,
    pub requested_users: Vec<String>,
    pub requested_teams: Vec<String>,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    pub threads: Vec<Thread>,
}

pub(super) struct State {
    pub site: String,
    pub git: BareRepo,
    pub repositories: Vec<String>,
    pub checks: Checks,
    pub is_public: bool,
    pub members: BTreeMap<String, Access>,
    pub grants: BTreeMap<String, Grant>,
    pub pulls: Vec<Pull>,
    /// Titles and bodies.
    pub issues: BTreeMap<u64, (String, String)>,
    /// The repositories that issues were moved to.
    pub transfers: BTreeMap<u64, String>,
    pub statuses: Vec<CommitStatus>,
    pub rejected_texts: Vec<String>,
    pub last_event: Option<Event>,
    pub unsent_events: Vec<Event>,
    pub is_git_off: bool,
    /// A handler's panic message, kept so that it is not mistaken for a forge error.
    pub panic: Option<String>,
    ticks: u64,
}

impl Thread {
    /// Its first comment's id.
    pub fn id(&self) -> u64 {
        self.comments[0].id
    }
}

impl Pull {
    pub fn find_thread_mut(&mut self, comment: u64) -> Option<&mut Thread> {
        self.threads.iter_mut().find(|it| it.comments.iter().any(|it| it.id == comment))
    }

    pub fn comment_mut(&mut self, id: u64) -> Option<&mut Comment> {
        let inline = self.threads.iter_mut().flat_map(|thread| &mut thread.comments);
        self.comments.iter_mut().chain(inline).find(|comment| comment.id == id)
    }

    /// Only its author sees a pending review and its comments.
    pub fn is_review_visible(&self, review: Option<u64>, viewer: &str) -> bool {
        let is_hidden = |it: &Review| it.state == "PENDING" && it.author != viewer;
        !self.reviews.iter().any(|it| Some(it.id) == review && is_hidden(it))
    }
}

impl State {
    pub fn new(site: String, git: BareRepo) -> Self {
        let members = ["author", "maintainer"].map(|name| (name.to_owned(), Access::Write));
        Self {
            site,
            git,
            repositories: vec![super::REPOSITORY.to_owned()],
            checks: Checks::default(),
            is_public: false,
            members: members.into(),
            grants: BTreeMap::new(),
            pulls: Vec::new(),
            issues: BTreeMap::new(),
            transfers: BTreeMap::new(),
            statuses: Vec::new(),
            rejected_texts: Vec::new(),
            last_event: None,
            unsent_events: Vec::new(),
            is_git_off: false,
            panic: None,
            ticks: 0,
        }
    }

    pub fn get_api_url(&self) -> String {
        format!("{}/api/v3", self.site)
    }

    pub fn get_next_number(&self) -> u64 {
        (self.pulls.len() + self.issues.len() + 1) as u64
    }

    /// Returns a new id above 32 bits and a strictly increasing timestamp.
    pub fn advance_clock(&mut self) -> (u64, String) {
        self.ticks += 1;
        let (day, hour) = (1 + self.ticks / 86_400, self.ticks / 3600 % 24);
        let (minute, second) = (self.ticks / 60 % 60, self.ticks % 60);
        let time = format!("2026-01-{day:02}T{hour:02}:{minute:02}:{second:02}Z");
        (FIRST_ID + self.ticks, time)
    }

    pub fn set_next_id(&mut self, id: u64) {
        self.ticks = id - FIRST_ID - 1;
    }

    pub fn new_comment(&mut self, author: &str, body: &str, review: Option<u64>) -> Comment {
        let (id, created_at) = self.advance_clock();
        let (author, body) = (author.to_owned(), body.to_owned());
        Comment { id, author, body, created_at, edited_at: None, review, reactions: Vec::new() }
    }

    pub fn add_comment(&mut self, index: usize, author: &str, body: &str) -> Comment {
        let comment = self.new_comment(author, body, None);
        self.pulls[index].comments.push(comment.clone());
        self.pulls[index].updated_at.clone_from(&comment.created_at);
        comment
    }

    pub fn edit_comment(&mut self, index: usize, id: u64, body: &str) -> Comment {
        let (_, now) = self.advance_clock();
        let comment = self.pulls[index].comment_mut(id).expect("no such comment");
        (comment.body, comment.edited_at) = (body.to_owned(), Some(now));
        comment.clone()
    }

    pub fn add_review(
        &mut self,
        index: usize,
        (author, state): (&str, &str),
        commit: &str,
        body: &str,
    ) -> Review {
        let (id, created_at) = self.advance_clock();
        let [author, state, commit, body] = [author, state, commit, body].map(str::to_owned);
        let review = Review { id, author, body, state, commit, created_at };
        self.pulls[index].reviews.push(review.clone());
        review
    }

    pub fn add_thread(
        &mut self,
        index: usize,
        review: &Review,
        location: CommentLocation,
        body: &str,
    ) -> u64 {
        let comment = self.new_comment(&review.author, body, Some(review.id));
        let id = comment.id;
        let mut thread = Thread {
            merge_base: self.find_merge_base(index, &review.commit),
            commit: review.commit.clone(),
            current_lines: None,
            location,
            resolved_by: None,
            comments: vec![comment],
        };
        thread.current_lines = self.compute_current_lines(index, &thread);
        self.pulls[index].threads.push(thread);
        id
    }

    /// A reply is a review of its own, with no text.
    pub fn add_reply(&mut self, index: usize, thread: u64, author: &str, body: &str) -> Comment {
        let head = self.pulls[index].head.clone();
        let review = self.add_review(index, (author, "COMMENTED"), &head, "");
        let comment = self.new_comment(author, body, Some(review.id));
        let thread = self.pulls[index].find_thread_mut(thread).expect("no such thread");
        thread.comments.push(comment.clone());
        comment
    }

    pub fn find_merge_base(&self, index: usize, commit: &str) -> String {
        let tip = self.git.get_tip(&self.pulls[index].base_branch).expect("no such base branch");
        self.git.find_merge_base(&tip, commit).expect("the branches share no history")
    }

    /// The error with which GitHub would reject a comment at `location`, if any.
    pub fn find_location_error(
        &self,
        index: usize,
        commit: &str,
        location: &CommentLocation,
    ) -> Option<&'static str> {
        let files = self.git.get_diff(&self.find_merge_base(index, commit), commit);
        let Some(file) = files.iter().find(|file| file.path == location.path) else {
            return Some("Path could not be resolved");
        };
        let hunk = |line| {
            file.hunks.iter().position(|it| it.get_range(location.is_old_side).contains(line))
        };
        match (hunk(location.lines.start()), hunk(location.lines.end())) {
            (Some(first), Some(last)) if first == last => None,
            (Some(_), Some(_)) => {
                Some("Pull request review thread start line must be part of the same hunk")
            }
            _ => Some("Line could not be resolved"),
        }
    }

    /// Recomputes each thread's `current_lines` after a push.
    pub fn remap_threads(&mut self, index: usize) {
        for thread_index in 0..self.pulls[index].threads.len() {
            let lines = self.compute_current_lines(index, &self.pulls[index].threads[thread_index]);
            self.pulls[index].threads[thread_index].current_lines = lines;
        }
    }

    fn compute_current_lines(&self, index: usize, thread: &Thread) -> Option<RangeInclusive<u32>> {
        let head = &self.pulls[index].head;
        let (from, to) = match thread.location.is_old_side {
            true => (&thread.merge_base, self.find_merge_base(index, head)),
            false => (&thread.commit, head.clone()),
        };
        let lines = self.git.map_lines(from, &to, &thread.location.path, &thread.location.lines)?;
        let location = CommentLocation { lines, ..thread.location.clone() };
        self.find_location_error(index, head, &location).is_none().then_some(location.lines)
    }
}
