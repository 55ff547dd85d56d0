//! Groups Gitea's inline comments, which have no parent id, into threads.
//!
//! A user's reply is a later comment on the same line. The API has no reply endpoint, so the bot's
//! reply starts with a link to its thread. It is posted on the same line, or as a general comment
//! once that line has changed.

use super::wire::{get_comment_number, has_marker};
use crate::{Anchor, Comment, CommentId, Thread, User};

const REPLY_PREFIX: &str = "↪ ";

pub(super) struct InlineComment {
    pub comment: Comment,
    pub anchor: Anchor,
    /// The commit that last changed the line. Distinguishes it from a later line with the same
    /// number.
    pub blame_commit: String,
    pub resolver: Option<User>,
    pub review: u64,
    /// The head that its review was written on.
    pub head: String,
    pub is_stale: bool,
}

/// Formats `body` as a reply to the thread that starts with `first`. `page` is the pull request
/// URL.
pub(super) fn format_reply(page: &str, first: CommentId, body: &str) -> String {
    format!("{REPLY_PREFIX}{page}#issuecomment-{}\n\n{body}", get_comment_number(first))
}

/// Returns the parent comment's id and the reply text without the link.
fn parse_reply(body: &str) -> Option<(CommentId, &str)> {
    let (link, text) = body.strip_prefix(REPLY_PREFIX)?.split_once("\n\n")?;
    Some((CommentId::Inline(link.rsplit_once("#issuecomment-")?.1.parse().ok()?), text))
}

struct ThreadBuilder {
    thread: Thread,
    blame_commit: String,
    /// The ids of the reviews in this thread. The UI shows each one's comments separately, with its
    /// own reply form.
    reviews: Vec<u64>,
}

/// Returns the `general` comments that are not replies, and the threads.
pub(super) fn group_into_threads(
    general: Vec<Comment>,
    mut inline: Vec<InlineComment>,
) -> (Vec<Comment>, Vec<Thread>) {
    inline.sort_by_key(|it| it.comment.id);
    let mut builders: Vec<ThreadBuilder> = Vec::new();
    for inline_comment in inline {
        match find_thread_index(&inline_comment, &builders) {
            Some(index) => builders[index].add_reply(inline_comment),
            None => builders.push(ThreadBuilder::new(inline_comment)),
        }
    }
    let mut threads: Vec<Thread> = builders.into_iter().map(|builder| builder.thread).collect();
    let mut comments = Vec::new();
    for comment in general {
        let first = parse_reply(&comment.body).map(|(first, _)| first);
        match threads.iter_mut().find(|thread| Some(thread.first.id) == first) {
            Some(thread) => thread.replies.push(convert_to_reply(comment)),
            None => comments.push(comment),
        }
    }
    threads.iter_mut().for_each(|thread| thread.replies.sort_by_key(|reply| reply.id));
    (comments, threads)
}

/// The index of the thread that `inline_comment` replies to. If a line has several threads, picks
/// the last, which the UI shows above the reply form.
fn find_thread_index(inline_comment: &InlineComment, builders: &[ThreadBuilder]) -> Option<usize> {
    let parent_id = parse_reply(&inline_comment.comment.body).map(|(first, _)| first);
    if parent_id.is_none() && has_marker(&inline_comment.comment.body) {
        return None;
    }
    let on_line = |predicate: &dyn Fn(&ThreadBuilder) -> bool| {
        builders.iter().rposition(|builder| {
            builder.thread.anchor == inline_comment.anchor && predicate(builder)
        })
    };
    on_line(&|builder| Some(builder.thread.first.id) == parent_id)
        .or_else(|| on_line(&|builder| builder.reviews.contains(&inline_comment.review)))
        .or_else(|| on_line(&|builder| builder.blame_commit == inline_comment.blame_commit))
}

fn convert_to_reply(comment: Comment) -> Comment {
    let body = parse_reply(&comment.body).map_or(&*comment.body, |(_, text)| text).to_owned();
    Comment { id: CommentId::Inline(get_comment_number(comment.id)), body, ..comment }
}

impl ThreadBuilder {
    fn new(inline_comment: InlineComment) -> Self {
        let thread = Thread {
            id: get_comment_number(inline_comment.comment.id).to_string(),
            anchor: inline_comment.anchor,
            commit: inline_comment.head,
            is_outdated: inline_comment.is_stale,
            resolved_by: inline_comment.resolver,
            first: inline_comment.comment,
            replies: Vec::new(),
        };
        Self {
            thread,
            blame_commit: inline_comment.blame_commit,
            reviews: vec![inline_comment.review],
        }
    }

    /// The thread counts as resolved if any of its comments has a resolver.
    fn add_reply(&mut self, inline_comment: InlineComment) {
        self.reviews.push(inline_comment.review);
        self.thread.resolved_by = inline_comment.resolver.or(self.thread.resolved_by.take());
        self.thread.replies.push(convert_to_reply(inline_comment.comment));
    }
}
