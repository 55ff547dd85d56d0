//! The definition of a setting in the settings table.

use crate::Settings;
use crate::kind::Kind;
use crate::value::{SettingField, Value};

pub(crate) struct Section {
    /// Empty for top-level keys.
    pub name: &'static str,
    pub about: &'static str,
    pub keys: &'static [Key],
}

pub(crate) struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub access: KeyAccess,
    pub about: &'static str,
    /// `None` for a key that is only used to resolve another key.
    pub field: Option<FieldAccessor>,
}

pub(crate) type FieldAccessor = fn(&mut Settings) -> &mut dyn SettingField;

/// Who may set a key. The operator's variables always may.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyAccess {
    Repository,
    /// The repository may lower it.
    Budget,
    Operator,
    /// Only a variable may set it, because files get shared and committed.
    Variable,
}

/// Which settings file is read: the operator's or the repository's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyScope {
    Operator,
    Repository,
}

impl Key {
    pub fn is_allowed_in(&self, scope: KeyScope) -> bool {
        match self.access {
            KeyAccess::Repository | KeyAccess::Budget => true,
            KeyAccess::Operator => scope == KeyScope::Operator,
            KeyAccess::Variable => false,
        }
    }

    pub fn get_default_value(&self) -> Option<Value> {
        self.field?(&mut Settings::default()).get()
    }
}

impl Section {
    pub fn find_key(&self, name: &str) -> Option<&'static Key> {
        self.keys.iter().find(|key| key.name == name)
    }

    /// `review.max_files`
    pub fn format_key_path(&self, key: &Key) -> String {
        if self.name.is_empty() { key.name.into() } else { format!("{}.{}", self.name, key.name) }
    }

    /// `FIRSTPASS_REVIEW_MAX_FILES`
    pub fn format_variable_name(&self, key: &Key) -> String {
        format!("FIRSTPASS_{}", self.format_key_path(key).replace('.', "_").to_uppercase())
    }
}
