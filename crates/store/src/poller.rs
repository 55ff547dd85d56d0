//! The poller's persisted state.

use std::collections::BTreeSet;

use crate::db::{LockArea, Tx};
use crate::row::map_columns;
use crate::sql::{sql, validate_indexed_text};
use crate::{Millis, PullRequestKey, Result, Store};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenPull {
    pub number: u64,
    pub head: String,
}

map_columns! {
    SeenPull { number: "number", head: "head" }
}

struct RepositoryRow {
    repo: String,
}

map_columns! {
    RepositoryRow { repo: "repo" }
}

pub(crate) async fn upsert_seen_pull(tx: &mut Tx, pull: &PullRequestKey, head: &str) -> Result<()> {
    let on_conflict =
        "(repo, number) DO UPDATE SET head = excluded.head, seen_at = excluded.seen_at";
    insert_pull(tx, &pull.repo, pull.number, head, on_conflict).await
}

async fn insert_pull(
    tx: &mut Tx,
    repo: &str,
    number: u64,
    head: &str,
    on_conflict: &str,
) -> Result<()> {
    sql("INSERT INTO pulls (repo, number, head, seen_at) VALUES ($1, $2, $3, $4) ON CONFLICT ")
        .push(on_conflict)
        .bind(validate_indexed_text(repo)?)
        .bind(number)
        .bind(head)
        .bind(tx.now)
        .execute(tx)
        .await
        .map(drop)
}

pub(crate) async fn delete_seen_pull(tx: &mut Tx, pull: &PullRequestKey) -> Result<()> {
    let delete = sql("DELETE FROM pulls WHERE repo = $1 AND number = $2");
    delete.bind(&pull.repo).bind(pull.number).execute(tx).await.map(drop)
}

impl Store {
    /// The first time for a repository, marks its open pull requests as seen and returns true.
    /// Later calls change nothing.
    pub async fn register_repository(&self, repo: &str, open: &[SeenPull]) -> Result<bool> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let add =
            sql("INSERT INTO repositories (repo, seen_at) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        if add.bind(validate_indexed_text(repo)?).bind(tx.now).execute(&mut tx).await? == 0 {
            return Ok(false);
        }
        for pull in open {
            insert_pull(&mut tx, repo, pull.number, &pull.head, "DO NOTHING").await?;
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Makes the next [`Store::register_repository`] treat `repo` as new.
    pub async fn unregister_repository(&self, repo: &str) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        sql("DELETE FROM repositories WHERE repo = $1").bind(repo).execute(&mut tx).await?;
        sql("DELETE FROM pulls WHERE repo = $1").bind(repo).execute(&mut tx).await?;
        tx.commit().await
    }

    /// Those that have been polled, or that have a pull request which intake has seen.
    pub async fn list_polled_repositories(&self) -> Result<BTreeSet<String>> {
        let select = sql("SELECT repo FROM repositories UNION SELECT repo FROM pulls");
        let known: Vec<RepositoryRow> =
            select.fetch_rows(&mut *self.db.acquire_reader().await?).await?;
        Ok(known.into_iter().map(|row| row.repo).collect())
    }

    /// When [`Store::register_repository`] was first called for it.
    pub async fn get_registration_time(&self, repo: &str) -> Result<Option<Millis>> {
        let select = sql("SELECT seen_at FROM repositories WHERE repo = $1").bind(repo);
        select.fetch_scalar(&mut *self.db.acquire_reader().await?).await
    }

    /// In the order of their numbers. See [`crate::Effect::SeePull`].
    pub async fn list_seen_pulls(&self, repo: &str) -> Result<Vec<SeenPull>> {
        let select = sql("SELECT number, head FROM pulls WHERE repo = $1 ORDER BY number");
        select.bind(repo).fetch_rows(&mut *self.db.acquire_reader().await?).await
    }

    pub async fn get_etag(&self, resource: &str) -> Result<Option<String>> {
        let select = sql("SELECT etag FROM etags WHERE resource = $1").bind(resource);
        select.fetch_scalar(&mut *self.db.acquire_reader().await?).await
    }

    /// Call it only after the response's content has been stored.
    pub async fn set_etag(&self, resource: &str, etag: &str) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Caches).await?;
        sql("INSERT INTO etags (resource, etag) VALUES ($1, $2)
             ON CONFLICT (resource) DO UPDATE SET etag = excluded.etag")
        .bind(validate_indexed_text(resource)?)
        .bind(etag)
        .execute(&mut tx)
        .await?;
        tx.commit().await
    }
}
