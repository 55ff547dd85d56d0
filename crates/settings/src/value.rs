//! A checked value, and how it moves in and out of a field of `Settings`.

use std::path::PathBuf;

use firstpass_types::{Effort, Provider, Secret, Severity};
use serde_json::json;

use crate::{Globs, Trigger};

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Bool(bool),
    Count(u64),
    Number(f64),
    Text(String),
    Names(Vec<String>),
    Globs(Globs),
    Path(PathBuf),
    Secret(Secret),
    Headers(Vec<(String, Secret)>),
}

impl Value {
    /// The value with its secrets hidden. But for headers, its text is valid TOML too.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(flag) => json!(flag),
            Self::Count(count) => json!(count),
            Self::Number(number) => json!(number),
            Self::Text(text) => json!(text),
            Self::Names(names) => json!(names),
            Self::Globs(globs) => json!(globs.patterns()),
            Self::Path(path) => json!(path.to_string_lossy()),
            Self::Secret(_) => json!("(hidden)"),
            Self::Headers(headers) => {
                headers.iter().map(|(name, _)| (name.clone(), "(hidden)")).collect()
            }
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn count(&self) -> Option<u64> {
        if let Self::Count(count) = self { Some(*count) } else { None }
    }
}

/// A field of `Settings`. A test makes sure that each key's kind fits its field.
pub(crate) trait SettingField {
    fn get(&self) -> Option<Value>;
    fn set(&mut self, value: &Value);
}

pub(crate) trait Stored: Sized {
    fn to_value(&self) -> Value;
    fn from_value(value: &Value) -> Option<Self>;
}

impl<T: Stored> SettingField for T {
    fn get(&self) -> Option<Value> {
        Some(self.to_value())
    }

    fn set(&mut self, value: &Value) {
        if let Some(stored) = T::from_value(value) {
            *self = stored;
        }
    }
}

impl<T: Stored> SettingField for Option<T> {
    fn get(&self) -> Option<Value> {
        self.as_ref().map(T::to_value)
    }

    fn set(&mut self, value: &Value) {
        *self = T::from_value(value);
    }
}

macro_rules! stored_as_is {
    ($($variant:ident: $type:ty),*) => {$(
        impl Stored for $type {
            fn to_value(&self) -> Value {
                Value::$variant(self.to_owned())
            }

            fn from_value(value: &Value) -> Option<Self> {
                if let Value::$variant(inner) = value { Some(inner.to_owned()) } else { None }
            }
        }
    )*};
}

stored_as_is!(Bool: bool, Count: u64, Number: f64, Text: String, Names: Vec<String>, Globs: Globs);
stored_as_is!(Path: PathBuf, Secret: Secret, Headers: Vec<(String, Secret)>);

macro_rules! stored_as_count {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn to_value(&self) -> Value {
                Value::Count(u64::try_from(*self).unwrap_or(u64::MAX))
            }

            fn from_value(value: &Value) -> Option<Self> {
                value.count()?.try_into().ok()
            }
        }
    )*};
}

stored_as_count!(u32, usize);

macro_rules! stored_as_word {
    ($($type:ty: $all:expr),*) => {$(
        impl Stored for $type {
            fn to_value(&self) -> Value {
                Value::Text(self.name().into())
            }

            fn from_value(value: &Value) -> Option<Self> {
                $all.into_iter().find(|word| value.text() == Some(word.name()))
            }
        }
    )*};
}

stored_as_word!(Effort: Effort::ALL, Severity: Severity::DESCENDING, Provider: Provider::ALL);
stored_as_word!(Trigger: Trigger::ALL);
