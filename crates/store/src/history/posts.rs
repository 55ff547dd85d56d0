use serde_json::Value;

use super::HistoryFilter;
use crate::db::Tx;
use crate::row::map_columns;
use crate::sql::{sql, validate_indexed_text};
use crate::{Millis, Page, Paged, PullRequestKey, Result, Store};

/// Something that was written to the forge.
#[derive(Clone, Debug, PartialEq)]
pub struct NewPost {
    pub pull: PullRequestKey,
    /// Such as `review`, `summary`, `reply` or `approval`.
    pub kind: String,
    /// Such as its commit and its id on the forge.
    pub detail: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Post {
    pub id: i64,
    pub at: Millis,
    pub card_id: Option<i64>,
    pub repo: String,
    pub number: u64,
    pub kind: String,
    pub detail: Value,
}

map_columns! {
    Post {
        id: "id", at: "at", card_id: "card_id", repo: "repo", number: "number", kind: "kind",
        detail: "detail",
    }
}

pub(crate) async fn add_post(tx: &mut Tx, card_id: Option<i64>, post: &NewPost) -> Result<()> {
    sql("INSERT INTO posts (at, card_id, repo, number, kind, detail) VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(tx.now)
        .bind(card_id)
        .bind(validate_indexed_text(&post.pull.repo)?)
        .bind(post.pull.number)
        .bind(&post.kind)
        .bind(&post.detail)
        .execute(tx)
        .await
        .map(drop)
}

impl Store {
    pub async fn list_posts(&self, filter: &HistoryFilter, page: Page) -> Result<Paged<Post>> {
        self.fetch_page(filter.build_query("*", "posts"), page).await
    }
}
