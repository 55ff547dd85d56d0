//! The board view: a column for each state, excluding root cards.

use super::card::{Card, SUMMARY_COLUMNS};
use super::state_machine::{Kind, State};
use crate::sql::{Sql, sql};
use crate::{CardCount, Page, Paged, Result, Store};

/// The number of newest cards that are scanned for a column of finished cards.
const RECENT_CARDS: i64 = 2000;

#[derive(Clone, Debug, Default)]
pub struct ColumnFilter {
    pub repo: Option<String>,
    pub kind: Option<Kind>,
}

impl ColumnFilter {
    fn build_query(&self, columns: &str) -> Sql {
        // Concatenating `''` stops the planner from using an index that covers the whole archive.
        sql(format!("SELECT {columns} FROM cards WHERE kind <> 'root'"))
            .and("repo || '' =", self.repo.as_ref())
            .and("kind =", self.kind)
    }
}

impl Store {
    /// The newest cards in a state. Finished ones include those that were archived lately.
    pub async fn list_column_cards(
        &self,
        filter: &ColumnFilter,
        state: State,
        page: Page,
    ) -> Result<Paged<Card>> {
        let select = filter.build_query(SUMMARY_COLUMNS).and("state =", Some(state));
        let select = match state {
            State::Done | State::Superseded => {
                select.push_bound(" AND id > (SELECT MAX(id) FROM cards) -", RECENT_CARDS)
            }
            _ => select.push(" AND archived_at IS NULL"),
        };
        self.fetch_page(select, page).await
    }

    /// Counts only unfinished cards.
    pub async fn count_column_cards(&self, filter: &ColumnFilter) -> Result<Vec<CardCount>> {
        let select = filter.build_query("kind, state, COUNT(*) AS count").push(
            " AND archived_at IS NULL AND state NOT IN ('done', 'superseded') GROUP BY kind, state",
        );
        select.fetch_rows(&mut *self.db.acquire_reader().await?).await
    }
}
