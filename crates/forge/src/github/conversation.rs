//! Reads comments, reviews and threads. REST has the text; only GraphQL has a thread's state.

use std::collections::{HashMap, HashSet};

use firstpass_types::Side;
use serde::Deserialize;
use serde_json::json;

use super::api::Api;
use super::wire::{self, Account, Note};
use crate::conversation::normalize_line_endings;
use crate::rest::{CallPurpose, CallSender, MAX_PAGES};
use crate::{Anchor, CommentId, Conversation, Error, PullId, Review, ReviewState, Thread};

const READ_COMMENTS: CallPurpose =
    CallPurpose { action: "read the comments", scope: "pull-requests: read" };

const THREADS_QUERY: &str =
    "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id isResolved isOutdated
          resolvedBy { login }
          comments(first: 100) { nodes { id } }
        }
      }
    }
  }
}";

#[derive(Deserialize)]
struct WireReview {
    id: u64,
    user: Option<Account>,
    body: Option<String>,
    state: String,
    commit_id: Option<String>,
    submitted_at: Option<String>,
    #[serde(default)]
    html_url: String,
}

#[derive(Deserialize)]
struct InlineNote {
    #[serde(flatten)]
    note: Note,
    #[serde(default)]
    node_id: String,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    path: String,
    side: Option<String>,
    start_side: Option<String>,
    subject_type: Option<String>,
    /// None once it is outdated.
    line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    original_start_line: Option<u32>,
    #[serde(default)]
    original_commit_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Connection<T> {
    nodes: Vec<Option<T>>,
    page_info: Option<PageInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadState {
    id: String,
    is_resolved: bool,
    is_outdated: bool,
    resolved_by: Option<Resolver>,
    comments: Connection<Node>,
}

#[derive(Deserialize)]
struct Resolver {
    login: String,
}

#[derive(Deserialize)]
struct Node {
    id: String,
}

impl Api {
    pub async fn get_conversation(&self, id: &PullId) -> Result<Conversation, Error> {
        let number = id.number.to_string();
        let call = |kind, list| {
            self.build_repository_call(READ_COMMENTS, &id.repository, &[kind, &number, list])
        };
        let comments: Vec<Note> = self.fetch_list(call("issues", "comments")?).await?;
        let mut inline: Vec<InlineNote> = self.fetch_list(call("pulls", "comments")?).await?;
        let reviews: Vec<WireReview> = self.fetch_list(call("pulls", "reviews")?).await?;

        // The token's owner sees their own unsubmitted review, which nobody else does.
        let (pending, reviews): (Vec<_>, Vec<_>) =
            reviews.into_iter().partition(|review| review.state == "PENDING");
        let pending: HashSet<_> = pending.iter().map(|review| Some(review.id)).collect();
        inline.retain(|note| !pending.contains(&note.pull_request_review_id));
        let has_states = !inline.is_empty() && !self.is_anonymous();
        let states = if has_states { self.fetch_thread_states(id).await? } else { Vec::new() };
        Ok(Conversation {
            comments: comments.into_iter().map(|it| it.into_comment(CommentId::General)).collect(),
            reviews: reviews.into_iter().map(WireReview::into_review).collect(),
            threads: group_into_threads(inline, &states),
        })
    }

    async fn fetch_thread_states(&self, id: &PullId) -> Result<Vec<ThreadState>, Error> {
        let (owner, name) = id.repository.split_once('/').unwrap_or_default();
        let (mut states, mut after, mut pages) = (Vec::new(), None, 0);
        loop {
            let variables =
                json!({"owner": owner, "name": name, "number": id.number, "after": after});
            let call =
                self.build_graphql_call(READ_COMMENTS, &id.repository, (THREADS_QUERY, variables))?;
            let page: Connection<ThreadState> =
                self.send_graphql(&call, "/repository/pullRequest/reviewThreads").await?;
            states.extend(page.nodes.into_iter().flatten());
            after = page.page_info.filter(|it| it.has_next_page).and_then(|it| it.end_cursor);
            pages += 1;
            match after {
                None => return Ok(states),
                Some(_) if pages == MAX_PAGES => {
                    return Err(call.build_no_response_error(
                        "pagination of the review threads does not terminate",
                    ));
                }
                Some(_) => {}
            }
        }
    }
}

fn group_into_threads(mut notes: Vec<InlineNote>, states: &[ThreadState]) -> Vec<Thread> {
    let by_comment: HashMap<&str, &ThreadState> = states
        .iter()
        .flat_map(|thread| thread.comments.nodes.iter().flatten().map(move |it| (&*it.id, thread)))
        .collect();
    notes.sort_by_key(|note| note.note.id);
    let mut threads: Vec<Thread> = Vec::new();
    // GraphQL groups replies whose first comment was deleted; REST groups replies after the 100th.
    let (mut by_id, mut by_root) = (HashMap::new(), HashMap::new());
    for note in notes {
        let state = by_comment.get(note.node_id.as_str()).copied();
        let root = note.in_reply_to_id.unwrap_or(note.note.id);
        let known = state.and_then(|state| by_id.get(&state.id)).or(by_root.get(&root));
        let index = known.copied().unwrap_or(threads.len());
        by_root.insert(root, index);
        by_id.extend(state.map(|state| (&state.id, index)));

        let (anchor, is_anchor_outdated) = note.compute_anchor();
        let comment = note.note.into_comment(CommentId::Inline);
        if let Some(thread) = threads.get_mut(index) {
            thread.replies.push(comment);
            continue;
        }
        let resolver = |state: &ThreadState| {
            wire::build_user(state.resolved_by.as_ref().map(|it| it.login.as_str()), None)
        };
        threads.push(Thread {
            id: state.map(|state| state.id.clone()).unwrap_or_default(),
            anchor,
            commit: note.original_commit_id,
            is_outdated: is_anchor_outdated || state.is_some_and(|state| state.is_outdated),
            resolved_by: state.filter(|state| state.is_resolved).map(resolver),
            first: comment,
            replies: Vec::new(),
        });
    }
    threads
}

impl InlineNote {
    /// Returns the anchor, and whether it is outdated and so uses the original lines.
    fn compute_anchor(&self) -> (Anchor, bool) {
        let is_on_file = self.subject_type.as_deref() == Some("file");
        let (start, end) = match self.line {
            _ if is_on_file => (None, 0),
            Some(line) => (self.start_line, line),
            None => (self.original_start_line, self.original_line.unwrap_or(0)),
        };
        // A person can select from a removed line to an added one, whose numbers do not compare.
        let is_one_side = self.start_side.is_none() || self.start_side == self.side;
        let anchor = Anchor {
            path: self.path.clone(),
            side: if self.side.as_deref() == Some("LEFT") { Side::Old } else { Side::New },
            start_line: start.filter(|_| is_one_side).unwrap_or(end).min(end),
            end_line: end,
        };
        (anchor, self.line.is_none() && !is_on_file)
    }
}

impl WireReview {
    fn into_review(self) -> Review {
        Review {
            id: self.id,
            author: wire::convert_account(self.user),
            body: normalize_line_endings(self.body.as_deref()),
            state: match self.state.as_str() {
                "APPROVED" => ReviewState::Approved,
                "CHANGES_REQUESTED" => ReviewState::ChangesRequested,
                "DISMISSED" => ReviewState::Dismissed,
                _ => ReviewState::Commented,
            },
            commit: self.commit_id,
            created_at: self.submitted_at.unwrap_or_default(),
            url: self.html_url,
        }
    }
}
