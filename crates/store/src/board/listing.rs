//! Queries and archives cards.

use std::time::Duration;

use super::card::{Card, SUMMARY_COLUMNS};
use super::state_machine::{Kind, State};
use crate::clock::subtract_duration;
use crate::db::LockArea;
use crate::row::map_columns;
use crate::sql::sql;
use crate::{Page, Paged, Result, Store};

/// The write lock is released between batches.
const ARCHIVE_BATCH: u64 = 1000;

#[derive(Clone, Debug, Default)]
pub struct CardFilter {
    pub kind: Option<Kind>,
    pub state: Option<State>,
    pub repo: Option<String>,
    pub number: Option<u64>,
    /// Only archived cards, or only those on the board; by default both.
    pub archived: Option<bool>,
    /// Only cards that have released their key, or only those that hold it; by default both. Root
    /// cards that hold it are the open pull requests.
    pub superseded: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardCount {
    pub kind: Kind,
    pub state: State,
    pub count: u64,
}

map_columns! {
    CardCount { kind: "kind", state: "state", count: "count" }
}

impl Store {
    /// With its payload and result.
    pub async fn get_card(&self, id: i64) -> Result<Option<Card>> {
        sql("SELECT * FROM cards WHERE id = $1")
            .bind(id)
            .fetch_row(&mut *self.db.acquire_reader().await?)
            .await
    }

    /// The card that has this key now, with its payload and result.
    pub async fn find_card_by_key(&self, key: &str) -> Result<Option<Card>> {
        let select = sql("SELECT * FROM cards WHERE key = $1 AND superseded_at IS NULL");
        select.bind(key).fetch_row(&mut *self.db.acquire_reader().await?).await
    }

    /// Without payloads and results.
    pub async fn list_cards(&self, filter: &CardFilter, page: Page) -> Result<Paged<Card>> {
        let mut select = sql(format!("SELECT {SUMMARY_COLUMNS} FROM cards WHERE TRUE"))
            .and("kind =", filter.kind)
            .and("state =", filter.state)
            .and("repo =", filter.repo.as_ref())
            .and("number =", filter.number);
        // An unfinished card is never archived, so this condition avoids scanning the archive.
        if filter.state.is_some_and(|state| !matches!(state, State::Done | State::Superseded)) {
            select = select.push(" AND archived_at IS NULL");
        }
        for (column, is_set) in
            [("archived_at", filter.archived), ("superseded_at", filter.superseded)]
        {
            if let Some(is_set) = is_set {
                let not = if is_set { "NOT " } else { "" };
                select = select.push(&format!(" AND {column} IS {not}NULL"));
            }
        }
        self.fetch_page(select, page).await
    }

    /// Counts the cards that are not archived.
    pub async fn count_cards(&self) -> Result<Vec<CardCount>> {
        sql("SELECT kind, state, COUNT(*) AS count FROM cards WHERE archived_at IS NULL
             GROUP BY kind, state ORDER BY kind, state")
        .fetch_rows(&mut *self.db.acquire_reader().await?)
        .await
    }

    /// Archives cards that have been done or superseded for `age`, and returns their count. Their
    /// rows and keys are kept. Failed cards stay on the board for an operator.
    pub async fn archive_cards(&self, age: Duration) -> Result<u64> {
        let mut total = 0;
        loop {
            let mut tx = self.db.begin_write(LockArea::Board).await?;
            let archived = sql("UPDATE cards SET archived_at = $1 WHERE id IN (
                     SELECT id FROM cards
                     WHERE archived_at IS NULL AND state IN ('done', 'superseded') AND updated_at <= $2
                     LIMIT $3)")
            .bind(tx.now)
            .bind(subtract_duration(tx.now, age))
            .bind(ARCHIVE_BATCH)
            .execute(&mut tx)
            .await?;
            sql("DELETE FROM turns WHERE NOT EXISTS (
                     SELECT 1 FROM cards
                     WHERE cards.kind = turns.kind AND cards.repo = turns.repo AND due_at IS NOT NULL)")
            .execute(&mut tx)
            .await?;
            tx.commit().await?;
            total += archived;
            if archived < ARCHIVE_BATCH {
                return Ok(total);
            }
        }
    }
}
