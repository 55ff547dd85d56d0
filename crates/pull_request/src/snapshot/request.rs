//! Finds unanswered user requests to the bot.

use firstpass_forge::{Comment, CommentId, Thread, User};
use firstpass_settings::PullRequestSettings;

use crate::snapshot::command::Command;
use crate::snapshot::{BotComments, PullRequestSnapshot};
use crate::stored::receipts::MessageId;
use crate::stored::review_state::ReviewState;

#[derive(Clone, Debug)]
pub(crate) struct UserRequest<'a> {
    pub id: MessageId,
    pub author: &'a User,
    pub body: &'a str,
    pub created_at: &'a str,
    pub thread: Option<&'a Thread>,
    pub kind: RequestKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    Command(Command),
    /// A focused review of the code that the thread is on.
    Focus,
    /// Like `Focus`, but the comment did not mention the bot.
    UnpromptedFocus,
    /// A reply that mentions the bot in a finding's thread.
    FindingReply {
        finding: String,
        comment: CommentId,
    },
}

/// Oldest first, regardless of the author's permissions.
pub(crate) fn list_unanswered<'a>(
    snapshot: &'a PullRequestSnapshot,
    bot_comments: &BotComments,
    settings: &PullRequestSettings,
) -> Vec<UserRequest<'a>> {
    let conversation = &snapshot.conversation;
    // Outside a thread, a mid-sentence mention is not a request.
    let general = |body: &str| {
        Command::parse(body, &settings.name)
            .filter(|it| *it != Command::Mention)
            .map(RequestKind::Command)
    };
    let mut requests = Vec::new();
    for comment in &conversation.comments {
        requests.extend(
            general(&comment.body).map(|kind| UserRequest::from_comment(comment, None, kind)),
        );
    }
    for review in &conversation.reviews {
        let (id, author, at) = (MessageId::Review(review.id), &review.author, &*review.created_at);
        let request = |kind| UserRequest {
            id,
            author,
            body: &review.body,
            created_at: at,
            thread: None,
            kind,
        };
        requests.extend(general(&review.body).map(request));
    }
    for thread in &conversation.threads {
        for comment in std::iter::once(&thread.first).chain(&thread.replies) {
            let kind = classify_thread_comment(comment, thread, bot_comments, settings);
            requests
                .extend(kind.map(|kind| UserRequest::from_comment(comment, Some(thread), kind)));
        }
    }
    requests
        .retain(|it| snapshot.is_human(it.author, settings) && !bot_comments.has_answered(it.id));
    requests.sort_by_key(|request| (request.created_at, request.id));
    requests
}

fn classify_thread_comment(
    comment: &Comment,
    thread: &Thread,
    bot_comments: &BotComments,
    settings: &PullRequestSettings,
) -> Option<RequestKind> {
    let command = Command::parse(&comment.body, &settings.name);
    match (command, bot_comments.find_tracked_finding(thread)) {
        (None, None) => {
            let is_last = thread.replies.last().unwrap_or(&thread.first).id == comment.id;
            let is_live = thread.resolved_by.is_none() && !thread.is_outdated;
            (settings.answer_every_comment && is_last && is_live)
                .then_some(RequestKind::UnpromptedFocus)
        }
        (None, Some(_)) => None,
        (Some(Command::Unknown | Command::Mention | Command::Review { full: false }), None) => {
            Some(RequestKind::Focus)
        }
        (Some(Command::Unknown | Command::Mention), Some(record)) => {
            Some(RequestKind::FindingReply { finding: record.id.clone(), comment: comment.id })
        }
        (Some(command), _) => Some(RequestKind::Command(command)),
    }
}

impl<'a> UserRequest<'a> {
    fn from_comment(comment: &'a Comment, thread: Option<&'a Thread>, kind: RequestKind) -> Self {
        let Comment { id, author, body, created_at, .. } = comment;
        Self { id: MessageId::Comment(*id), author, body, created_at, thread, kind }
    }

    /// Drops a reply to an open finding, which is handled as a dispute. An unprocessed reply to a
    /// closed finding becomes an `ask` command.
    pub fn reclassify_request(self, review_state: &ReviewState) -> Option<Self> {
        let RequestKind::FindingReply { finding, comment } = &self.kind else { return Some(self) };
        let record = review_state.find_finding(finding)?;
        let is_late = !record.is_open() && record.last_reply_id < Some(*comment);
        is_late.then_some(Self { kind: RequestKind::Command(Command::Ask), ..self })
    }

    pub fn command(&self) -> Option<&Command> {
        if let RequestKind::Command(command) = &self.kind { Some(command) } else { None }
    }

    pub fn needs_model(&self) -> bool {
        self.command().is_none_or(|command| *command == Command::Ask)
    }

    /// For `pause` and `resume`: the command's timestamp, and `true` for `pause`.
    pub fn get_pause_change(&self) -> Option<(String, bool)> {
        let command = self.command().filter(|it| matches!(it, Command::Pause | Command::Resume))?;
        Some((self.created_at.to_owned(), *command == Command::Pause))
    }
}
