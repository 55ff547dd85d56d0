//! The state of a pull request as fetched from the forge, and the bot's comments in it.

pub mod command;
pub mod request;

use firstpass_forge::{Comment, CommitStatus, Conversation, Pull, Thread, User};
use firstpass_settings::PullRequestSettings;
use firstpass_types::Severity;

use crate::stored::fingerprints::PatchFingerprints;
use crate::stored::marker;
use crate::stored::receipts::{MessageId, ReplyReceipt};
use crate::stored::review_state::{ReviewState, TrackedFinding};

pub const STATUS_NAME: &str = "firstpass";

#[derive(Clone, Debug, PartialEq)]
pub struct PullRequestSnapshot {
    pub pull: Pull,
    pub change: PatchFingerprints,
    /// Git failed, so `change` comes from the forge's diff and no other file can be read.
    pub is_diff_only: bool,
    pub conversation: Conversation,
    /// The bot's commit status on the head, if `pull_request.commit_status` is set.
    pub status: Option<CommitStatus>,
    pub bot_user: User,
    /// The users with write access, among those who made a request, replied or resolved a thread.
    pub writers: Vec<User>,
    /// The review state in a server's database, which takes precedence over any marker.
    pub trusted_state: Option<ReviewState>,
    /// The id and severity of each finding that an operator marked as a false alarm.
    pub false_alarms: Vec<(String, Severity)>,
}

/// The trusted markers: those in comments by the bot or by one of `trusted_accounts`.
pub(crate) struct BotComments<'a> {
    /// The newest summary comment, with its review state if that can be parsed.
    pub summary: Option<(&'a Comment, Option<ReviewState>)>,
    pub threads: Vec<(&'a Thread, TrackedFinding)>,
    pub receipts: Vec<ReplyReceipt>,
}

impl PullRequestSnapshot {
    /// If `copy` is `None`, imports only the findings from a trusted account's summary, and not its
    /// record of what was reviewed.
    pub fn set_trusted_state(&mut self, copy: Option<ReviewState>, settings: &PullRequestSettings) {
        let inherited = self
            .parse_bot_comments(settings)
            .summary
            .filter(|it| !it.0.author.is_same_account(&self.bot_user));
        let records = inherited.and_then(|it| it.1).unwrap_or_default().findings;
        self.trusted_state =
            Some(copy.unwrap_or(ReviewState { findings: records, ..ReviewState::default() }));
    }

    pub(crate) fn parse_bot_comments(&self, settings: &PullRequestSettings) -> BotComments<'_> {
        let Conversation { comments, threads, .. } = &self.conversation;
        let is_from_bot = |comment: &&Comment| self.is_bot_account(&comment.author, settings);
        let summary = comments
            .iter()
            .filter(is_from_bot)
            .rfind(|it| marker::has_kind::<ReviewState>(&it.body));
        let replies = comments.iter().chain(threads.iter().flat_map(|thread| &thread.replies));
        let own_threads = threads.iter().filter(|thread| is_from_bot(&&thread.first));
        BotComments {
            summary: summary.map(|comment| (comment, marker::read_marker(&comment.body))),
            threads: own_threads
                .filter_map(|it| Some((it, marker::read_marker(&it.first.body)?)))
                .collect(),
            receipts: replies
                .filter(is_from_bot)
                .filter_map(|it| marker::read_marker(&it.body))
                .collect(),
        }
    }

    fn is_bot_account(&self, user: &User, settings: &PullRequestSettings) -> bool {
        user.is_same_account(&self.bot_user)
            || settings.trusted_accounts.iter().any(|it| User::from_login(it).is_same_account(user))
    }

    /// Whether `user` is not this bot, a trusted account or another bot.
    pub(crate) fn is_human(&self, user: &User, settings: &PullRequestSettings) -> bool {
        !user.is_bot && !self.is_bot_account(user, settings)
    }

    pub(crate) fn has_write_access(&self, user: &User) -> bool {
        self.writers.iter().any(|writer| writer.is_same_account(user))
    }

    pub(crate) fn has_label(&self, name: &str) -> bool {
        self.find_label(name).is_some()
    }

    /// Finds `name` case-insensitively, and returns the pull request's spelling.
    pub(crate) fn find_label(&self, name: &str) -> Option<&String> {
        self.pull.labels.iter().find(|label| label.to_lowercase() == name.to_lowercase())
    }
}

impl<'a> BotComments<'a> {
    pub fn get_stored_state(&self) -> Option<&ReviewState> {
        self.summary.as_ref()?.1.as_ref()
    }

    pub fn find_thread(&self, id: &str) -> Option<&'a Thread> {
        self.threads.iter().find(|(_, record)| record.id == id).map(|(thread, _)| *thread)
    }

    pub fn find_tracked_finding(&self, thread: &Thread) -> Option<&TrackedFinding> {
        self.threads.iter().find(|(own, _)| own.first.id == thread.first.id).map(|it| &it.1)
    }

    pub fn has_answered(&self, message: MessageId) -> bool {
        self.receipts.iter().any(|receipt| receipt.message_id == message)
    }
}
