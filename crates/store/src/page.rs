use crate::row::{FieldSource, FromRow};
use crate::sql::Sql;
use crate::{Result, Store};

pub(crate) const MAX_PAGE_SIZE: u32 = 500;

/// A part of a list that runs from the newest to the oldest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page {
    /// The `next` of the page before.
    pub cursor: Option<i64>,
    /// From 1 to 500; 100 by default.
    pub limit: u32,
}

impl Default for Page {
    fn default() -> Self {
        Self { cursor: None, limit: 100 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Paged<T> {
    pub items: Vec<T>,
    /// None on the last page.
    pub next: Option<i64>,
}

impl Store {
    /// `select` ends in a `WHERE` clause, and its rows have an `id`.
    pub(crate) async fn fetch_page<T: FromRow>(&self, select: Sql, page: Page) -> Result<Paged<T>> {
        let select = select.and("id <", page.cursor).push(" ORDER BY id DESC");
        self.fetch_ordered_page(select, page.limit).await
    }

    /// `select` has applied the cursor, and ends in an `ORDER BY` clause.
    pub(crate) async fn fetch_ordered_page<T: FromRow>(
        &self,
        select: Sql,
        limit: u32,
    ) -> Result<Paged<T>> {
        let limit = limit.clamp(1, MAX_PAGE_SIZE);
        let select = select.push_bound(" LIMIT", limit + 1);
        let mut rows = select.fetch_raw_rows(&mut *self.db.acquire_reader().await?).await?;
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        let next = rows.last().filter(|_| has_more).map(|row| "id".read_field(row)).transpose()?;
        let items = rows.iter().map(T::from_row).collect::<Result<_>>()?;
        Ok(Paged { items, next })
    }
}
