//! The append-only log of who changed what.

use std::time::{Duration, Instant};

use crate::db::Tx;
use crate::page::MAX_PAGE_SIZE;
use crate::row::map_columns;
use crate::sql::{Sql, sql, validate_indexed_text};
use crate::{Error, Millis, Page, Paged, PullRequestKey, Result, State, Store};

/// The number of events that one statement of a search scans.
const SEARCH_BATCH_SIZE: i64 = 10_000;
const MAX_SEARCH_CHARS: usize = 200;
const SEARCH_TEXT_SQL: &str =
    " AND LOWER(actor || ' ' || action || ' ' || COALESCE(repo, '') || '#'
    || COALESCE(CAST(number AS TEXT), '') || ' ' || COALESCE(note, ''))";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEvent {
    /// Increases in commit order across all nodes.
    pub id: i64,
    pub at: Millis,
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

map_columns! {
    AuditEvent {
        id: "id", at: "at", actor: "actor", action: "action", card_id: "card_id", repo: "repo",
        number: "number", from_state: "from_state", to_state: "to_state", note: "note",
    }
}

#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    pub card_id: Option<i64>,
    pub repo: Option<String>,
    pub number: Option<u64>,
    pub actor: Option<String>,
    pub action: Option<String>,
    /// Each must be somewhere in the actor, the action, `REPO#N` or the note, in any case.
    pub words: Option<String>,
    pub since: Option<Millis>,
    /// Exclusive upper bound.
    pub until: Option<Millis>,
}

#[derive(Default)]
pub(crate) struct NewAuditEvent<'a> {
    pub actor: &'a str,
    pub action: &'a str,
    pub card_id: Option<i64>,
    pub pull: Option<&'a PullRequestKey>,
    pub from: Option<State>,
    pub to: Option<State>,
    pub note: Option<&'a str>,
}

impl NewAuditEvent<'_> {
    pub async fn append_event(self, tx: &mut Tx) -> Result<()> {
        sql("INSERT INTO audit (at, actor, action, card_id, repo, number, from_state, to_state, note)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)")
        .bind(tx.now)
        .bind(self.actor)
        .bind(self.action)
        .bind(self.card_id)
        .bind(self.pull.map(|pull| validate_indexed_text(&pull.repo)).transpose()?)
        .bind(self.pull.map(|pull| pull.number))
        .bind(self.from)
        .bind(self.to)
        .bind(self.note)
        .execute(tx)
        .await
        .map(drop)
    }
}

impl AuditFilter {
    /// The one condition that an index serves, in the order of ids.
    fn build_indexed_query(&self, columns: &str) -> Sql {
        let select = sql(format!("SELECT {columns} FROM audit WHERE TRUE"));
        match self {
            Self { card_id: Some(id), .. } => select.and("card_id =", Some(*id)),
            Self { repo: Some(repo), number: Some(number), .. } => {
                select.and("repo =", Some(repo)).and("number =", Some(*number))
            }
            Self { actor: Some(actor), .. } => select.and("actor =", Some(actor)),
            Self { action, .. } => select.and("action =", action.as_ref()),
        }
    }

    /// Applies every condition. Concatenating `''` stops the planner from using a column's index.
    fn build_query(&self) -> Sql {
        let mut select = self
            .build_indexed_query("*")
            .and("repo || '' =", self.repo.as_ref())
            .and("number =", self.number)
            .and("actor || '' =", self.actor.as_ref())
            .and("action || '' =", self.action.as_ref());
        for word in self.words.iter().flat_map(|words| words.split_whitespace()) {
            let word = word.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            select = select.push(SEARCH_TEXT_SQL).push_bound(" LIKE LOWER(", &format!("%{word}%"));
            select = select.push(") ESCAPE '!'");
        }
        select
    }
}

impl Store {
    pub async fn list_audit_events(
        &self,
        filter: &AuditFilter,
        page: Page,
    ) -> Result<Paged<AuditEvent>> {
        self.search_audit(filter, page, Duration::MAX).await
    }

    /// Scans the log in batches, newest first, until the page is full or `timeout` has elapsed. A
    /// page can therefore be short or empty and still have a `next`.
    pub async fn search_audit(
        &self,
        filter: &AuditFilter,
        page: Page,
        timeout: Duration,
    ) -> Result<Paged<AuditEvent>> {
        if filter.words.as_ref().is_some_and(|words| words.chars().count() > MAX_SEARCH_CHARS) {
            let problem = format!("a search has at most {MAX_SEARCH_CHARS} characters");
            return Err(Error::Invalid(problem));
        }
        let started = Instant::now();
        let oldest = self.find_first_event_id(filter.since).await?;
        let end = self.find_first_event_id(filter.until).await?;
        let mut found = Paged { items: Vec::new(), next: page.cursor.into_iter().chain(end).min() };
        let limit = page.limit.clamp(1, MAX_PAGE_SIZE);
        loop {
            let floor =
                filter.build_indexed_query("id").and("id <", found.next).and("id >=", oldest);
            let floor = floor.push_bound(" ORDER BY id DESC LIMIT 1 OFFSET", SEARCH_BATCH_SIZE);
            let floor: Option<i64> =
                floor.fetch_scalar(&mut *self.db.acquire_reader().await?).await?;
            let rest = Page { cursor: found.next, limit: limit - found.items.len() as u32 };
            let part =
                self.fetch_page(filter.build_query().and("id >=", floor.or(oldest)), rest).await?;
            found.items.extend(part.items);
            found.next = part.next.or(floor);
            let is_full = found.items.len() >= limit as usize;
            if is_full || found.next.is_none() || started.elapsed() >= timeout {
                return Ok(found);
            }
        }
    }

    /// The id of the first event at or after `time`. Timestamps increase with ids, so a binary
    /// search needs no index.
    async fn find_first_event_id(&self, time: Option<Millis>) -> Result<Option<i64>> {
        let Some(time) = time else { return Ok(None) };
        let mut connection = self.db.acquire_reader().await?;
        let last: Option<i64> =
            sql("SELECT MAX(id) FROM audit").fetch_scalar(&mut connection).await?;
        let (mut low, mut high) = (0, last.unwrap_or(0) + 1);
        while low < high {
            let middle = low.midpoint(high);
            let at = sql("SELECT at FROM audit WHERE id >= $1 ORDER BY id LIMIT 1").bind(middle);
            match at.fetch_scalar::<Millis>(&mut connection).await? {
                Some(at) if at < time => low = middle + 1,
                _ => high = middle,
            }
        }
        Ok(Some(low))
    }
}
