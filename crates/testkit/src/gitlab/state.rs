//! The fake GitLab's state.

use std::collections::BTreeMap;

use serde_json::Value;

use super::BOT;
use crate::bare_repo::BareRepo;
use crate::repo::Repo;
use crate::site::{CommentLocation, CommitStatus, READERS, WRITERS};

pub(super) const REPORTER: u32 = 20;
pub(super) const DEVELOPER: u32 = 30;

/// Options that emulate differences in GitLab's version, tier, settings and load.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// It has no drafts, no `raw_diffs`, and does not say why a diff is empty.
    pub is_old: bool,
    /// It has the free tier, where a merge request has one reviewer.
    pub is_free: bool,
    /// Rejects a `line_range` whose ends have line numbers besides their codes, as in 2025.
    pub rejects_range_numbers: bool,
    /// A push resolves the threads that it outdates, as a project can ask.
    pub resolves_outdated: bool,
    pub is_public: bool,
    /// Fetches get 503, and the API works.
    pub is_git_off: bool,
    /// The number of upcoming reads of a merge request or its versions that lack the newest diff.
    pub stale_read_count: usize,
    /// A file's diff of more lines is collapsed.
    pub max_diff_lines: Option<usize>,
    /// A diff of more files is cut off.
    pub max_diff_files: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Grant {
    pub user: String,
    pub scope: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Pipeline {
    pub status: &'static str,
    pub is_on_merge: bool,
}

#[derive(Clone)]
pub(super) struct Version {
    pub id: u64,
    pub base: String,
    pub start: String,
    pub head: String,
    pub created_at: String,
}

#[derive(Clone, Default)]
pub(super) struct Note {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub created_at: String,
    pub updated_at: String,
    pub is_system: bool,
    pub is_internal: bool,
    /// It is the text of a review, and not a comment of its own.
    pub is_in_review: bool,
    pub thumbs_down: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Discussion {
    pub id: String,
    pub anchor: Option<DiffAnchor>,
    /// By whom, and when.
    pub resolved: Option<(String, String)>,
    pub notes: Vec<Note>,
}

#[derive(Clone)]
pub(super) struct DiffAnchor {
    /// Where it was written.
    pub location: CommentLocation,
    /// As the API gives it: at the newest head that still has its line.
    pub position: Value,
}

pub(super) struct DraftNote {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// Null for a note on the whole merge request.
    pub position: Value,
}

#[derive(Default)]
pub(super) struct MergeRequest {
    pub title: String,
    pub description: String,
    pub author: String,
    pub state: &'static str,
    pub is_draft: bool,
    pub is_fork: bool,
    pub target: String,
    pub updated_at: String,
    /// The oldest first.
    pub versions: Vec<Version>,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    pub discussions: Vec<Discussion>,
    pub drafts: Vec<DraftNote>,
    /// Who approved, and what the head was then. A push resets none, as on the free tier.
    pub approvals: Vec<(String, String)>,
}

pub(super) struct State {
    /// With the sub-path.
    pub site: String,
    pub git: BareRepo,
    pub quirks: Quirks,
    pub members: BTreeMap<String, u32>,
    pub tokens: BTreeMap<String, Grant>,
    /// The `iid` is the index plus one. Issues are numbered separately.
    pub merge_requests: Vec<MergeRequest>,
    pub issues: Vec<(String, String)>,
    /// With GitLab's own names for the states.
    pub statuses: Vec<CommitStatus>,
    /// By the head that they ran for.
    pub pipelines: BTreeMap<String, Pipeline>,
    /// The names of the jobs in every pipeline.
    pub jobs: Vec<String>,
    pub must_pipeline_pass: bool,
    pub rejected_texts: Vec<String>,
    pub quick_actions: Vec<String>,
    pub notifications: usize,
    /// The names and bodies of webhooks.
    pub unsent_webhooks: Vec<(&'static str, Value)>,
    pub panic: Option<String>,
    ticks: u64,
}

impl MergeRequest {
    pub fn get_latest_version(&self) -> &Version {
        self.versions.last().unwrap()
    }

    pub fn find_discussion_mut(&mut self, note: u64) -> Option<&mut Discussion> {
        self.discussions.iter_mut().find(|it| it.notes.iter().any(|it| it.id == note))
    }

    pub fn find_note_mut(&mut self, id: u64) -> Option<&mut Note> {
        self.find_discussion_mut(id)?.notes.iter_mut().find(|note| note.id == id)
    }

    pub fn is_all_resolved(&self) -> bool {
        // A published draft is a thread even if it is on no line.
        let is_thread = |it: &&Discussion| it.anchor.is_some() || it.notes[0].is_in_review;
        self.discussions.iter().filter(is_thread).all(|it| it.resolved.is_some())
    }
}

impl State {
    pub fn new(site: String) -> Self {
        let writers = WRITERS.into_iter().chain([BOT]).map(|name| (name.to_owned(), DEVELOPER));
        let readers = READERS.map(|name| (name.to_owned(), REPORTER));
        Self {
            site,
            git: BareRepo::create(),
            quirks: Quirks::default(),
            members: writers.chain(readers).collect(),
            tokens: BTreeMap::new(),
            merge_requests: Vec::new(),
            issues: Vec::new(),
            statuses: Vec::new(),
            pipelines: BTreeMap::new(),
            jobs: Vec::new(),
            must_pipeline_pass: false,
            rejected_texts: Vec::new(),
            quick_actions: Vec::new(),
            notifications: 0,
            unsent_webhooks: Vec::new(),
            panic: None,
            ticks: 0,
        }
    }

    /// Returns a new id and a strictly increasing timestamp in a non-UTC time zone.
    pub fn advance_clock(&mut self) -> (u64, String) {
        self.ticks += 1;
        let (hour, minute, second) = (self.ticks / 3600, self.ticks / 60 % 60, self.ticks % 60);
        (self.ticks, format!("2026-01-02T{hour:02}:{minute:02}:{second:02}.250+08:00"))
    }

    pub fn advance_one_minute(&mut self) {
        self.ticks += 60;
    }

    pub fn get_role(&self, user: &str) -> u32 {
        self.members.get(user).copied().unwrap_or(0)
    }

    pub fn push_branch(&mut self, repo: &Repo, branch: &str) {
        let commit = self.git.import_commit(repo, branch);
        self.git.set_ref(&format!("refs/heads/{branch}"), &commit);
    }

    /// Adds a diff version, and remaps the discussions to it.
    pub fn set_head(&mut self, index: usize, head: &str) {
        let start = self.git.get_tip(&self.merge_requests[index].target).expect("no such branch");
        let base = self.git.find_merge_base(&start, head).expect("the branches share no history");
        let (id, created_at) = self.advance_clock();
        self.git.set_ref(&format!("refs/merge-requests/{}/head", index + 1), head);
        let version = Version { id, base, start, head: head.to_owned(), created_at };
        let before = self.merge_requests[index].versions.last().map(|it| it.head.clone());
        self.merge_requests[index].versions.push(version);
        self.remap_discussions(index, before.as_deref());
    }
}
