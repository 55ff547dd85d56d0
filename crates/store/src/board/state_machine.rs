//! The states of a card, as a pure function.

use std::time::Duration;

use crate::names::named;

/// Stops a card that crashes its server from being retried indefinitely.
pub(super) const MAX_UNCOUNTED_RESTARTS: u32 = 50;

named! {
    Kind {
        /// Represents an open pull request. It is created `done` and never claimed.
        Root = "root",
        Review = "review",
        Verify = "verify",
        Comment = "comment",
        FollowUp = "follow_up",
        Summary = "summary",
        /// Created `blocked`. It runs once per unblock, and any interruption blocks it again.
        Approve = "approve",
        /// One chat message to one channel.
        Notify = "notify",
    }
}

impl Kind {
    /// Whether it may write to the forge. A pull request runs one such card at a time.
    pub fn writes_to_forge(self) -> bool {
        matches!(self, Self::Comment | Self::FollowUp | Self::Summary | Self::Approve)
    }
}

named! {
    State {
        Ready = "ready",
        Running = "running",
        /// Until `due_at`, after a round of failed tries or when deferred.
        Waiting = "waiting",
        /// Until an operator unblocks it.
        Blocked = "blocked",
        /// Out of tries, or cancelled; until an operator retries it.
        Failed = "failed",
        Done = "done",
        Superseded = "superseded",
    }
}

/// How often a card or a delivery is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    /// Tries in a round, one straight after another; 3 by default.
    pub tries: u32,
    /// Rounds before it has failed; 6 by default.
    pub rounds: u32,
    /// Between rounds; 10 minutes by default.
    pub pause: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { tries: 3, rounds: 6, pause: Duration::from_secs(600) }
    }
}

impl RetryPolicy {
    /// Ready, waiting or failed.
    pub(crate) fn get_state_after_failures(&self, failures: u32) -> State {
        let tries = self.tries.max(1);
        if failures / tries >= self.rounds.max(1) {
            State::Failed
        } else if failures.is_multiple_of(tries) {
            State::Waiting
        } else {
            State::Ready
        }
    }
}

named! {
    Event {
        Claim = "claim",
        Finish = "finish",
        Fail = "fail",
        GiveUp = "give_up",
        Defer = "defer",
        Block = "block",
        Release = "release",
        Expire = "expire",
        Restart = "restart",
        Supersede = "supersede",
        Unblock = "unblock",
        Retry = "retry",
        Cancel = "cancel",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CardStatus {
    pub kind: Kind,
    pub state: State,
    pub failures: u32,
    pub restarts: u32,
}

impl CardStatus {
    pub fn new(kind: Kind) -> Self {
        let state = match kind {
            Kind::Root => State::Done,
            Kind::Approve => State::Blocked,
            _ => State::Ready,
        };
        Self { kind, state, failures: 0, restarts: 0 }
    }

    /// None if the event cannot happen in this state.
    pub fn apply_event(self, event: Event, policy: &RetryPolicy) -> Option<Self> {
        use State::{Blocked, Done, Failed, Ready, Running, Superseded, Waiting};
        let to = |state| Self { state, ..self };
        let failures = self.failures.saturating_add(1);
        let next = match (self.state, event) {
            (Done | Superseded, _) => return None,
            (_, Event::Supersede) => to(Superseded),
            (Ready | Waiting, Event::Claim) => to(Running),
            (Running, Event::Finish) => to(Done),
            (Running, Event::Restart) if self.restarts < MAX_UNCOUNTED_RESTARTS => {
                Self { restarts: self.restarts + 1, ..to(Ready) }
            }
            (Running, Event::Fail | Event::Expire | Event::Restart) => {
                Self { failures, ..to(policy.get_state_after_failures(failures)) }
            }
            (Running, Event::GiveUp) => Self { failures, ..to(Failed) },
            (Running, Event::Defer) => to(Waiting),
            (Running, Event::Block) => to(Blocked),
            (Running, Event::Release) => to(Ready),
            (Blocked, Event::Unblock) | (Failed | Waiting, Event::Retry) => {
                Self { failures: 0, restarts: 0, ..to(Ready) }
            }
            (Ready | Running | Waiting | Blocked, Event::Cancel) => to(Failed),
            _ => return None,
        };
        // The approval gate is checked outside the transition table, so that no new transition can
        // bypass it.
        let is_gated = self.kind == Kind::Approve && event != Event::Unblock;
        if is_gated && matches!(next.state, Ready | Waiting) {
            return Some(Self { state: Blocked, ..next });
        }
        Some(next)
    }
}
