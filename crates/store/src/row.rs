//! Maps rows to structs. [`map_columns`] names the column of each field, so renaming a field
//! cannot change what is read. A missing column is an error, also for an `Option` field.
//!
//! The `Any` driver carries only numbers and text, so the field's type selects the decoding: a
//! `bool` is stored as 0 or 1, and a [`Value`] as JSON text.

use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::any::AnyRow;
use sqlx::{Column, Row, ValueRef};

use crate::{Error, Result};

pub(crate) trait FromRow: Sized {
    fn from_row(row: &AnyRow) -> Result<Self>;
}

/// Implements [`FromRow`]. Each field takes a column name, [`IfSelected`] or [`Flattened`].
macro_rules! map_columns {
    ($type:ident { $($field:ident: $source:expr),+ $(,)? }) => {
        impl $crate::row::FromRow for $type {
            fn from_row(row: &sqlx::any::AnyRow) -> $crate::Result<Self> {
                Ok(Self { $($field: $crate::row::FieldSource::read_field($source, row)?),+ })
            }
        }
    };
}

pub(crate) use map_columns;

/// A column that some queries omit. The field then has its default value.
pub(crate) struct IfSelected(pub &'static str);

/// A field whose type maps its own columns of the same row.
pub(crate) struct Flattened;

pub(crate) trait FieldSource<T> {
    fn read_field(self, row: &AnyRow) -> Result<T>;
}

impl<T: FromColumn> FieldSource<T> for &str {
    fn read_field(self, row: &AnyRow) -> Result<T> {
        let index = find_column(row, self).ok_or_else(|| {
            Error::from_database_error(format!("the query returned no column `{self}`"))
        })?;
        T::from_column(read_cell(row, index)?)
    }
}

impl<T: FromColumn + Default> FieldSource<T> for IfSelected {
    fn read_field(self, row: &AnyRow) -> Result<T> {
        match find_column(row, self.0) {
            Some(index) => T::from_column(read_cell(row, index)?),
            None => Ok(T::default()),
        }
    }
}

impl<T: FromRow> FieldSource<T> for Flattened {
    fn read_field(self, row: &AnyRow) -> Result<T> {
        T::from_row(row)
    }
}

fn find_column(row: &AnyRow, name: &str) -> Option<usize> {
    row.columns().iter().find(|column| column.name() == name).map(Column::ordinal)
}

pub(crate) trait FromColumn: Sized {
    /// `value` is null, a number or text.
    fn from_column(value: Value) -> Result<Self>;
}

macro_rules! scalar_columns {
    ($($type:ty),+) => {$(
        impl FromColumn for $type {
            fn from_column(value: Value) -> Result<Self> {
                deserialize_value(value)
            }
        }
    )+};
}

scalar_columns!(f64, i64, u32, u64, String);

impl FromColumn for bool {
    fn from_column(value: Value) -> Result<Self> {
        Ok(value == 1)
    }
}

impl FromColumn for Value {
    fn from_column(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => serde_json::from_str(&text).map_err(Error::from_database_error),
            null => Ok(null),
        }
    }
}

impl<T: FromColumn> FromColumn for Option<T> {
    fn from_column(value: Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_column(value).map(Some) }
    }
}

pub(crate) fn deserialize_value<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(Error::from_database_error)
}

pub(crate) fn read_cell(row: &AnyRow, index: usize) -> Result<Value> {
    let value = row.try_get_raw(index).map_err(Error::from_database_error)?;
    let kind = value.type_info().kind();
    if value.is_null() {
        return Ok(Value::Null);
    }
    match kind {
        sqlx::any::AnyTypeInfoKind::Text => row.try_get::<String, _>(index).map(Value::from),
        sqlx::any::AnyTypeInfoKind::Double => row.try_get::<f64, _>(index).map(Value::from),
        _ => row.try_get::<i64, _>(index).map(Value::from),
    }
    .map_err(Error::from_database_error)
}
