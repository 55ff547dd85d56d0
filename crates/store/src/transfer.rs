//! Backing up SQLite, and moving from it to PostgreSQL.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;
use sqlx::{AnyConnection, Connection};

use crate::address::{self, DirectoryLock};
use crate::db::{self, LockArea};
use crate::row::{map_columns, read_cell};
use crate::sql::{Argument, execute_script, sql};
use crate::{DatabaseLocation, Error, Result, Store, StoreOptions};

/// Rows can be megabytes long.
const COPY_BATCH: u32 = 100;

/// Writes a consistent copy of the data directory's database to a new file, while a server runs or
/// not. It migrates nothing, so it is safe before an upgrade.
pub async fn backup_sqlite(directory: &Path, to: &Path) -> Result<()> {
    let source = address::build_sqlite_options(&find_database_file(directory)?)?;
    if to.exists() {
        return Err(Error::from_file_error(to, "it exists already; name a new file"));
    }
    // Write to a temporary name, so that an interrupted backup is not mistaken for a complete one.
    let partial =
        PathBuf::from(format!("{}.{}.partial", address::to_absolute_path(to)?, std::process::id()));
    address::create_private_file(&partial).map_err(|cause| Error::from_file_error(to, cause))?;
    let written = async {
        let mut connection = db::open_connection(&source).await?;
        let quoted = address::to_absolute_path(&partial)?.replace('\'', "''");
        execute_script(&mut connection, &format!("VACUUM INTO '{quoted}'")).await?;
        connection.close().await.map_err(Error::from_database_error)?;
        let file = File::options().write(true).open(&partial);
        let kept = file.and_then(|file| file.sync_all()).and_then(|()| fs::rename(&partial, to));
        kept.map_err(|cause| Error::from_file_error(to, cause))
    };
    written.await.inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// Copies everything to a PostgreSQL database that holds no data, all or nothing, and returns the
/// rows copied for each table. The server must be stopped; the data directory stays usable.
pub async fn copy_to_postgres(directory: &Path, url: &str) -> Result<Vec<(String, u64)>> {
    find_database_file(directory)?;
    let _lock = DirectoryLock::acquire_lock(directory)?;
    let source = Store::attach_database(
        &DatabaseLocation::Sqlite(directory.to_owned()),
        StoreOptions::default(),
    )
    .await?;
    let target = Store::attach_database(
        &DatabaseLocation::Postgres(url.to_owned()),
        StoreOptions::default(),
    )
    .await?;
    let copied = copy_tables(&source, &target).await;
    source.close_database().await;
    target.close_database().await;
    copied
}

fn find_database_file(directory: &Path) -> Result<PathBuf> {
    let file = address::get_sqlite_path(directory);
    if !file.is_file() {
        return Err(Error::from_file_error(
            &file,
            "there is no such database; check the data directory",
        ));
    }
    Ok(file)
}

struct TransferTable {
    name: String,
}

map_columns! {
    TransferTable { name: "name" }
}

struct Column {
    name: String,
    kind: String,
}

map_columns! {
    Column { name: "name", kind: "kind" }
}

async fn copy_tables(source: &Store, target: &Store) -> Result<Vec<(String, u64)>> {
    let mut from = source.db.begin_write(LockArea::Board).await?;
    let mut to = target.db.begin_write(LockArea::Board).await?;
    let tables: Vec<TransferTable> = sql("SELECT name FROM sqlite_master
         WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'migrations' ORDER BY name")
    .fetch_rows(&mut from)
    .await?;
    let mut copied = Vec::new();
    for TransferTable { name } in tables {
        let table = format!("\"{}\"", name.replace('"', "\"\""));
        execute_script(&mut to, &format!("LOCK TABLE {table} IN EXCLUSIVE MODE")).await?;
        if sql(format!("SELECT 1 FROM {table} LIMIT 1"))
            .fetch_scalar::<i64>(&mut to)
            .await?
            .is_some()
        {
            return Err(Error::Conflict(format!(
                "the PostgreSQL database already has rows in `{name}`; copy to an empty one"
            )));
        }
        let columns = sql("SELECT name, type AS kind FROM pragma_table_info($1)").bind(&name);
        let columns: Vec<Column> = columns.fetch_rows(&mut from).await?;
        copied.push((name, copy_rows(&mut from, &mut to, &table, &columns).await?));
    }
    to.commit().await?;
    Ok(copied)
}

async fn copy_rows(
    from: &mut AnyConnection,
    to: &mut AnyConnection,
    table: &str,
    columns: &[Column],
) -> Result<u64> {
    let names = columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ");
    let (mut count, mut last) = (0, 0_i64);
    loop {
        let select =
            format!("SELECT {names}, rowid FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT $2");
        let rows = sql(select).bind(last).bind(COPY_BATCH).fetch_raw_rows(from).await?;
        let Some(last_row) = rows.last() else { break };
        last = read_cell(last_row, columns.len())?.as_i64().unwrap_or(i64::MAX);
        let mut values = Vec::new();
        for row in &rows {
            let cells = columns.iter().enumerate();
            values.push(
                cells
                    .map(|(at, column)| Ok(column.bind_value(&read_cell(row, at)?)))
                    .collect::<Result<_>>()?,
            );
        }
        count +=
            sql(format!("INSERT INTO {table} ({names})")).push_values(values).execute(to).await?;
    }
    if columns.iter().any(|column| column.name == "id") {
        let continue_ids =
            format!("SELECT setval(pg_get_serial_sequence($1, 'id'), MAX(id)) FROM {table}");
        sql(continue_ids).bind(table).execute(to).await?;
    }
    Ok(count)
}

impl Column {
    fn bind_value(&self, value: &Value) -> Argument {
        match self.kind.as_str() {
            "TEXT" => value.as_str().into(),
            "DOUBLE PRECISION" => value.as_f64().into(),
            _ => value.as_i64().into(),
        }
    }
}
