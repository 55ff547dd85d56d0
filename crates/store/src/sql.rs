//! Statements that mean the same on both databases, and rows as plain values.

use std::borrow::Cow;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe};

use crate::row::{FromRow, deserialize_value, read_cell};
use crate::{Error, Result};

/// PostgreSQL refuses an index entry over 2,700 bytes, and one entry may hold two names.
const MAX_INDEXED_BYTES: usize = 1000;
/// serde_json reads 127 levels, and we wrap a value in a few of our own.
const MAX_JSON_DEPTH: usize = 100;
/// Ends a call to a server that stopped responding without closing the connection.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) enum Argument {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    /// Fails the statement, alike on both databases.
    Refused(String),
}

/// PostgreSQL requires a typed null.
pub(crate) trait Nullable: Into<Argument> {
    const NULL: Argument;
}

macro_rules! arguments {
    ($($type:ty => $variant:ident($convert:expr);)+) => {$(
        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                Self::$variant(Some(value).map($convert))
            }
        }

        impl Nullable for $type {
            const NULL: Argument = Argument::$variant(None);
        }
    )+};
}

arguments! {
    i64 => Integer(i64::from);
    u32 => Integer(i64::from);
    bool => Integer(i64::from);
    u64 => Integer(|number| i64::try_from(number).unwrap_or(i64::MAX));
    f64 => Real(f64::from);
    &str => Text(without_nul);
    &String => Text(|text| without_nul(text));
}

impl<T: Nullable> From<Option<T>> for Argument {
    fn from(value: Option<T>) -> Self {
        value.map_or(T::NULL, Into::into)
    }
}

impl From<&Value> for Argument {
    fn from(value: &Value) -> Self {
        if is_deeper_than(value, MAX_JSON_DEPTH) {
            return Self::Refused(format!(
                "JSON is nested past the limit of {MAX_JSON_DEPTH} levels"
            ));
        }
        Self::Text(Some(value.to_string()))
    }
}

impl Nullable for &Value {
    const NULL: Argument = Argument::Text(None);
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) if levels == 0 => true,
        Value::Array(items) => items.iter().any(|item| is_deeper_than(item, levels - 1)),
        Value::Object(fields) => fields.values().any(|field| is_deeper_than(field, levels - 1)),
        _ => false,
    }
}

/// PostgreSQL's text cannot hold NUL.
pub(crate) fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Checks text that goes into an index.
pub(crate) fn validate_indexed_text(text: &str) -> Result<&str> {
    if text.len() > MAX_INDEXED_BYTES || without_nul(text).len() > MAX_INDEXED_BYTES {
        let start: String = text.chars().take(40).collect();
        return Err(Error::Invalid(format!(
            "the name {start:?}… is over the limit of {MAX_INDEXED_BYTES} bytes"
        )));
    }
    Ok(text)
}

/// A statement. Its text comes from this crate alone; all else is bound.
pub(crate) struct Sql {
    text: Cow<'static, str>,
    arguments: Vec<Argument>,
}

pub(crate) fn sql(text: impl Into<Cow<'static, str>>) -> Sql {
    Sql { text: text.into(), arguments: Vec::new() }
}

impl Sql {
    pub fn bind(mut self, value: impl Into<Argument>) -> Self {
        self.arguments.push(value.into());
        self
    }

    pub fn push(mut self, text: &str) -> Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends text and then a placeholder for the value.
    pub fn push_bound(self, text: &str, value: impl Into<Argument>) -> Self {
        let placeholder = format!("{text} ${}", self.arguments.len() + 1);
        self.push(&placeholder).bind(value)
    }

    /// Adds a condition such as `kind =`, if there is a value for it.
    pub fn and(self, condition: &str, value: Option<impl Into<Argument>>) -> Self {
        match value {
            Some(value) => self.push(" AND ").push_bound(condition, value),
            None => self,
        }
    }

    /// Appends the rows of a `VALUES` clause.
    pub fn push_values(mut self, rows: impl IntoIterator<Item = Vec<Argument>>) -> Self {
        for (index, row) in rows.into_iter().enumerate() {
            self = self.push(if index == 0 { " VALUES " } else { ", " });
            for (column, value) in row.into_iter().enumerate() {
                self = self.push_bound(if column == 0 { "(" } else { "," }, value);
            }
            self = self.push(")");
        }
        self
    }

    /// Returns how many rows changed.
    pub async fn execute(self, connection: &mut AnyConnection) -> Result<u64> {
        Ok(run_with_timeout(self.into_query()?.execute(connection)).await?.rows_affected())
    }

    pub async fn fetch_raw_rows(self, connection: &mut AnyConnection) -> Result<Vec<AnyRow>> {
        run_with_timeout(self.into_query()?.fetch_all(connection)).await
    }

    pub async fn fetch_rows<T: FromRow>(self, connection: &mut AnyConnection) -> Result<Vec<T>> {
        self.fetch_raw_rows(connection).await?.iter().map(T::from_row).collect()
    }

    pub async fn fetch_row<T: FromRow>(self, connection: &mut AnyConnection) -> Result<Option<T>> {
        Ok(self.fetch_rows(connection).await?.into_iter().next())
    }

    /// The first column of the first row, unless it is null.
    pub async fn fetch_scalar<T: DeserializeOwned>(
        self,
        connection: &mut AnyConnection,
    ) -> Result<Option<T>> {
        match self.fetch_raw_rows(connection).await?.first() {
            Some(row) => deserialize_value(read_cell(row, 0)?),
            None => Ok(None),
        }
    }

    fn into_query(self) -> Result<Query<'static, Any, AnyArguments>> {
        let query = sqlx::query(AssertSqlSafe(self.text));
        self.arguments.into_iter().try_fold(query, |query, argument| match argument {
            Argument::Integer(value) => Ok(query.bind(value)),
            Argument::Real(value) => Ok(query.bind(value.filter(|real| real.is_finite()))),
            Argument::Text(value) => Ok(query.bind(value)),
            Argument::Refused(reason) => Err(Error::Invalid(reason)),
        })
    }
}

/// Runs statements that take no arguments and may take long.
pub(crate) async fn execute_script(connection: &mut AnyConnection, text: &str) -> Result<()> {
    let statements = sqlx::raw_sql(AssertSqlSafe(text.to_owned()));
    sqlx::Executor::execute(connection, statements)
        .await
        .map(drop)
        .map_err(Error::from_driver_error)
}

pub(crate) async fn run_with_timeout<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    match tokio::time::timeout(STATEMENT_TIMEOUT, call).await {
        Ok(Err(sqlx::Error::PoolTimedOut)) | Err(_) => Err(build_timeout_error()),
        Ok(result) => result.map_err(Error::from_driver_error),
    }
}

pub(crate) fn build_timeout_error() -> Error {
    Error::from_database_error("the request timed out; check that it is running")
}
