//! Response bodies. Times are milliseconds since 1970.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{DeliveryState, Kind, LessonSource, LessonState, Outcome, State};

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// Failed attempts since the card was created, retried or unblocked.
    pub failures: u32,
    /// Runs interrupted by a server restart in the same period as `failures`.
    pub restarts: u32,
    /// How often it was ever claimed. This is the fencing token.
    pub runs: u32,
    /// The worker that is running the card.
    pub worker: Option<String>,
    /// The operator whose unblock allows, or allowed, its run.
    pub unblocked_by: Option<String>,
    pub created_at: i64,
    pub updated_at: i64,
    /// The earliest time at which a ready or waiting card can be claimed.
    pub due_at: Option<i64>,
    pub lease_until: Option<i64>,
    /// When `key` became reusable. A card that was already `done` stays `done`.
    pub superseded_at: Option<i64>,
    pub archived_at: Option<i64>,
    /// Null in a list of cards, like `result`, since both can be large.
    #[serde(default)]
    pub payload: Value,
    #[serde(default)]
    pub result: Value,
}

impl Card {
    /// `HOST/OWNER/REPO#N`
    pub fn format_pull(&self) -> String {
        format!("{}#{}", self.repo, self.number)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEvent {
    /// Counts up in the order of commits, on all nodes.
    pub id: i64,
    pub at: i64,
    /// An operator's or worker's name, or `system` for an expiry or a restart.
    pub actor: String,
    /// For a card: `create`, `claim`, `finish`, `fail`, `give_up`, `defer`, `block`, `release`,
    /// `expire`, `restart`, `supersede`, `unblock`, `retry` or `cancel`.
    pub action: String,
    pub card_id: Option<i64>,
    pub repo: Option<String>,
    pub number: Option<u64>,
    pub from_state: Option<State>,
    pub to_state: Option<State>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub id: i64,
    pub at: i64,
    pub card_id: Option<i64>,
    pub repo: String,
    pub number: u64,
    pub head: String,
    pub merge_base: String,
    pub verdict: String,
    pub summary: String,
    pub shadow: bool,
    /// Null in a list of reviews.
    #[serde(default)]
    pub report: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: i64,
    pub at: i64,
    /// The review that found it first.
    pub review_id: i64,
    pub repo: String,
    pub number: u64,
    pub fingerprint: Option<String>,
    pub path: String,
    pub line: Option<u32>,
    pub category: String,
    pub severity: String,
    pub title: String,
    pub withheld: Option<String>,
    pub outcome: Outcome,
    pub outcome_at: i64,
    /// Whether only shadow reviews have reported it.
    pub shadow: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub id: i64,
    pub key: String,
    pub forge: String,
    pub host: String,
    pub event: String,
    pub subject: Option<String>,
    pub state: DeliveryState,
    /// The result, the reason why it was ignored, or the error of its last attempt.
    pub note: Option<String>,
    pub failures: u32,
    pub runs: u32,
    pub received_at: i64,
    /// Empty in a list of deliveries, and once pruned.
    #[serde(default)]
    pub body: String,
}

#[derive(Serialize)]
pub struct DeliveryDetail {
    pub delivery: Delivery,
    /// The JSON that the forge sent, masked and truncated.
    pub original: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lesson {
    pub id: i64,
    pub at: i64,
    pub repo: String,
    /// The pull request that the lesson came from.
    pub number: u64,
    pub fingerprint: String,
    pub state: LessonState,
    pub source: LessonSource,
    pub teacher: String,
    pub category: String,
    #[serde(flatten)]
    pub text: LessonText,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LessonText {
    pub path: String,
    pub title: String,
    pub reason: String,
    pub code: String,
}

#[derive(Serialize, Deserialize)]
pub struct LessonExport {
    /// The path of the lessons file in a repository.
    #[serde(default)]
    pub path: String,
    pub count: usize,
    pub text: String,
    /// The ids that an operator has edited or deleted.
    #[serde(default)]
    pub overruled: Vec<String>,
}

/// An allowlist entry, or a repository that matches an allowlist pattern.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Repository {
    /// With its host: `HOST/OWNER/REPO`, or a pattern such as `HOST/OWNER/*`.
    pub name: String,
    pub source: RepositorySource,
    /// The pause that applies. Resuming requires the `name` in it.
    pub paused: Option<Stamp>,
    pub shadow: bool,
    pub approval: bool,
    /// The label of the `[models.NAME]` that it is bound to.
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RepositorySource {
    /// The file and line, or the variable, that lists it.
    Settings {
        origin: String,
    },
    /// Only these can be removed.
    Added(Stamp),
    Matched {
        pattern: String,
    },
}

/// Who made the override `name`, and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stamp {
    pub name: String,
    pub actor: String,
    pub at: i64,
}

#[derive(Serialize)]
pub struct RepositoryList {
    pub repositories: Vec<Repository>,
}

/// The body of every response that is not a success.
#[derive(Serialize)]
pub struct ErrorBody<'a> {
    pub error: &'a str,
}

macro_rules! pages {
    ($($page:ident { $field:ident: $item:ident })+) => {$(
        /// One page of a list, newest first.
        #[derive(Serialize)]
        pub struct $page {
            pub $field: Vec<$item>,
            /// The `cursor` of the next page; `None` on the last page.
            pub next: Option<i64>,
        }
    )+};
}

pages! {
    AuditPage { events: AuditEvent }
    CardPage { cards: Card }
    DeliveryPage { deliveries: Delivery }
    FindingPage { findings: Finding }
    LessonPage { lessons: Lesson }
    ReviewPage { reviews: Review }
}
