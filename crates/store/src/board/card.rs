use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::state_machine::{Kind, State};
use crate::row::{FromColumn, IfSelected, deserialize_value, map_columns};
use crate::{Millis, Result};

/// A pull request. It is shown as `HOST/OWNER/REPO#N`, which is its root card's key.
///
/// Stored format: the serialized field names must not change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PullRequestKey {
    /// `HOST/OWNER/REPO`, compared exactly: always spell it the same way.
    #[serde(rename = "repo")]
    pub repo: String,
    #[serde(rename = "number")]
    pub number: u64,
}

map_columns! {
    PullRequestKey { repo: "repo", number: "number" }
}

impl PullRequestKey {
    pub fn new(repo: impl Into<String>, number: u64) -> Self {
        Self { repo: repo.into(), number }
    }

    /// For a card that is about no pull request, such as a digest. Its number is 0.
    pub fn none() -> Self {
        Self::new("firstpass", 0)
    }
}

impl fmt::Display for PullRequestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repo, self.number)
    }
}

/// A version of a pull request. A push or a new target branch creates another.
///
/// Stored format: the serialized field names must not change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    #[serde(rename = "head")]
    pub head: String,
    #[serde(rename = "merge_base")]
    pub merge_base: String,
}

impl Revision {
    pub fn new(head: impl Into<String>, merge_base: impl Into<String>) -> Self {
        Self { head: head.into(), merge_base: merge_base.into() }
    }
}

/// Which of a pull request's cards to supersede.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SupersedeScope {
    /// Those of any other revision. Cards with no revision, such as the root, stay.
    OtherThan(Revision),
    /// Those of one kind, as when a new finding ends the wait for an approval.
    Kind(Kind),
    All,
}

/// Stored format: the serialized field names must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewCard {
    #[serde(rename = "kind")]
    pub kind: Kind,
    #[serde(rename = "pull")]
    pub pull: PullRequestKey,
    #[serde(rename = "revision")]
    pub revision: Option<Revision>,
    /// Distinguishes cards of one kind and revision: a comment's id, or the preceding card.
    #[serde(rename = "trigger")]
    pub trigger: Option<String>,
    #[serde(rename = "payload")]
    pub payload: Value,
    /// Created in the transaction in which this card exhausts its attempts or gives up, even if its
    /// worker has died. Use it to post one failure notice.
    #[serde(rename = "on_failure")]
    pub on_failure: Option<Box<NewCard>>,
}

impl FromColumn for NewCard {
    fn from_column(value: Value) -> Result<Self> {
        deserialize_value(Value::from_column(value)?)
    }
}

impl NewCard {
    pub fn root(pull: &PullRequestKey) -> Self {
        Self {
            kind: Kind::Root,
            pull: pull.clone(),
            revision: None,
            trigger: None,
            payload: Value::Null,
            on_failure: None,
        }
    }

    pub fn new(kind: Kind, pull: &PullRequestKey, revision: &Revision) -> Self {
        Self { kind, revision: Some(revision.clone()), ..Self::root(pull) }
    }

    pub fn trigger(self, trigger: impl Into<String>) -> Self {
        Self { trigger: Some(trigger.into()), ..self }
    }

    pub fn payload(self, payload: Value) -> Self {
        Self { payload, ..self }
    }

    pub fn on_failure(self, card: NewCard) -> Self {
        Self { on_failure: Some(Box::new(card)), ..self }
    }

    /// `HOST/OWNER/REPO#N` for a root, else `…#N:KIND:HEAD:MERGE_BASE:TRIGGER`, less what it lacks.
    pub fn to_key(&self) -> String {
        let mut key = self.pull.to_string();
        if self.kind != Kind::Root {
            key += &format!(":{}", self.kind);
        }
        if let Some(Revision { head, merge_base }) = &self.revision {
            key += &format!(":{head}:{merge_base}");
        }
        if let Some(trigger) = &self.trigger {
            key += &format!(":{trigger}");
        }
        key
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Card {
    pub id: i64,
    pub key: String,
    pub kind: Kind,
    pub state: State,
    pub repo: String,
    pub number: u64,
    pub head: Option<String>,
    pub merge_base: Option<String>,
    /// Why it is waiting, blocked, failed or superseded, or why its last try failed.
    pub note: Option<String>,
    /// Failed tries since it was made, retried or unblocked.
    pub failures: u32,
    /// Runs interrupted by a server restart, counted over the same period as `failures`.
    pub restarts: u32,
    /// How often it was ever claimed. This is the fencing token.
    pub runs: u32,
    /// The worker that is running it.
    pub worker: Option<String>,
    /// The operator whose unblock allows, or allowed, its run.
    pub unblocked_by: Option<String>,
    pub created_at: Millis,
    pub updated_at: Millis,
    /// From when it can be claimed, if it is ready or waiting.
    pub due_at: Option<Millis>,
    pub lease_until: Option<Millis>,
    /// When its key was released for reuse. A card that was already `done` stays `done`.
    pub superseded_at: Option<Millis>,
    pub archived_at: Option<Millis>,
    /// Null in a list of cards, like `result`, since both can be large.
    pub payload: Value,
    pub result: Value,
}

map_columns! {
    Card {
        id: "id", key: "key", kind: "kind", state: "state", repo: "repo", number: "number",
        head: "head", merge_base: "merge_base", note: "note", failures: "failures",
        restarts: "restarts", runs: "runs", worker: "worker", unblocked_by: "unblocked_by",
        created_at: "created_at", updated_at: "updated_at", due_at: "due_at",
        lease_until: "lease_until", superseded_at: "superseded_at", archived_at: "archived_at",
        payload: IfSelected("payload"), result: IfSelected("result"),
    }
}

pub(super) const CANCELLED_NOTE_PREFIX: &str = "cancelled by ";

/// All of a [`Card`] but its payload and result.
pub(super) const SUMMARY_COLUMNS: &str = "id, key, kind, state, repo, number, head, merge_base, note, \
    failures, restarts, runs, worker, unblocked_by, created_at, updated_at, due_at, lease_until, \
    superseded_at, archived_at";

impl Card {
    pub fn get_pull(&self) -> PullRequestKey {
        PullRequestKey::new(&self.repo, self.number)
    }

    /// Whether an operator cancelled it, as opposed to its attempts being exhausted.
    pub fn is_cancelled(&self) -> bool {
        self.state == State::Failed
            && self.note.as_ref().is_some_and(|it| it.starts_with(CANCELLED_NOTE_PREFIX))
    }

    pub fn get_revision(&self) -> Option<Revision> {
        Some(Revision::new(self.head.as_ref()?, self.merge_base.as_ref()?))
    }
}
