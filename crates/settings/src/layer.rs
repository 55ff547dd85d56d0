//! The values that one source sets, and the layers made of variables and flags.

use std::collections::BTreeMap;
use std::path::Path;

use crate::environment::{CONFIG_VARIABLE, Environment, Variable, Variables};
use crate::key::{Key, Section};
use crate::kind::{BaseDirectories, Kind, RawValue};
use crate::problem::{Origin, Problem, redact_if_sensitive};
use crate::table::{FALLBACK_VARIABLES, REVIEW_SECTION, SECTIONS, list_keys, list_variable_names};
use crate::toml_file;
use crate::value::Value;

#[derive(Clone, Debug)]
pub(crate) struct SettingEntry {
    pub value: Value,
    pub origin: Origin,
}

/// The entries of one section, by key.
pub(crate) type SectionEntries = BTreeMap<&'static str, SettingEntry>;

#[derive(Default)]
pub(crate) struct Layer(BTreeMap<&'static str, SectionEntries>, pub Vec<NamedSection>);

/// A `[models.NAME]`, `[forges.NAME]` or `[channels.NAME]` section, with its keys in a separate
/// layer. A model's keys are stored under `[model]`.
pub(crate) struct NamedSection {
    pub family: NamedSectionKind,
    pub label: String,
    pub origin: Origin,
    pub layer: Layer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NamedSectionKind {
    Models,
    Forges,
    Channels,
}

impl Layer {
    pub fn list_named_sections(
        &self,
        family: NamedSectionKind,
    ) -> impl Iterator<Item = &NamedSection> {
        self.1.iter().filter(move |named| named.family == family)
    }

    pub fn get_section(&self, section: &Section) -> SectionEntries {
        self.0.get(section.name).cloned().unwrap_or_default()
    }

    pub fn get(&self, section: &Section, key: &Key) -> Option<&SettingEntry> {
        self.0.get(section.name)?.get(key.name)
    }

    pub fn insert(&mut self, section: &Section, key: &Key, entry: SettingEntry) {
        self.0.entry(section.name).or_default().insert(key.name, entry);
    }

    pub fn remove_setting(&mut self, section: &Section, key: &Key) -> Option<SettingEntry> {
        self.0.get_mut(section.name)?.remove(key.name)
    }

    pub fn from_variables(
        set: &Variables,
        directories: BaseDirectories<'_>,
    ) -> Result<Self, Problem> {
        let mut layer = Self::default();
        for (section, key) in list_keys() {
            if let Some(variable) =
                list_variable_names(section, key).iter().find_map(|name| set.get(name))
            {
                layer.insert(
                    section,
                    key,
                    SettingEntry::from_variable(variable, section, key, directories)?,
                );
            }
        }
        Ok(layer)
    }

    /// Each flag is a key of `[review]` and its value.
    pub fn from_flags(
        flags: &[(&str, &str)],
        directories: BaseDirectories<'_>,
    ) -> Result<Self, Problem> {
        let mut layer = Self::default();
        for (name, text) in flags {
            let flag = format!("--{}", name.replace('_', "-"));
            let key = REVIEW_SECTION
                .find_key(name)
                .ok_or_else(|| Problem::new(format!("{flag} is no setting")))?;
            let given = Variable { text: (*text).into(), origin: Origin::Flag(flag) };
            layer.insert(
                &REVIEW_SECTION,
                key,
                SettingEntry::from_variable(&given, &REVIEW_SECTION, key, directories)?,
            );
        }
        Ok(layer)
    }
}

impl SettingEntry {
    pub fn from_default(value: Value) -> Self {
        Self { value, origin: Origin::Default }
    }

    pub fn from_variable(
        variable: &Variable,
        section: &Section,
        key: &Key,
        directories: BaseDirectories<'_>,
    ) -> Result<Self, Problem> {
        let structured = matches!(key.kind, Kind::Names | Kind::Globs | Kind::Headers);
        let raw = structured.then(|| toml_file::parse_inline_value(&variable.text)).flatten();
        let raw = raw.unwrap_or_else(|| RawValue::Text(variable.text.clone()));
        let value = key.kind.validate_value(&section.format_key_path(key), &raw, directories);
        let value = value.map_err(|problem| problem.with_origin(&variable.origin))?;
        Ok(Self { value, origin: variable.origin.clone() })
    }

    /// The value of the key's entry in `FALLBACK_VARIABLES`. It is validated only when requested.
    pub fn from_fallback_variable(
        section: &Section,
        name: &str,
        environment: &Environment,
        dir: &Path,
    ) -> Result<Option<Self>, Problem> {
        let Some(key) = section.find_key(name) else { return Ok(None) };
        let path = section.format_key_path(key);
        FALLBACK_VARIABLES
            .iter()
            .filter(|(owner, _)| *owner == path)
            .find_map(|(_, name)| environment.get(name))
            .map(|variable| {
                Self::from_variable(variable, section, key, environment.get_base_directories(dir))
            })
            .transpose()
    }
}

/// Warns about variables that are probably misspellings of firstpass variables.
pub(crate) fn find_misspelled_variables(set: &Variables) -> Vec<Problem> {
    let mut known: Vec<String> =
        list_keys().flat_map(|(section, key)| list_variable_names(section, key)).collect();
    known.push(CONFIG_VARIABLE.into());
    let warning = |(name, variable): (&String, &Variable)| {
        let uppercase_name = name.to_uppercase().replace(['-', '.'], "_");
        if name.len() > 80
            || known.contains(name)
            || !["FIRSTPASS_", "LLM_"].iter().any(|p| uppercase_name.starts_with(p))
        {
            return None;
        }
        let rest = uppercase_name.strip_prefix("FIRSTPASS").unwrap_or(&uppercase_name);
        let suggestion = known
            .iter()
            .filter(|known| *known == &uppercase_name || !set.contains_key(*known))
            .map(|known| (strsim::damerau_levenshtein(&uppercase_name, known), known))
            .filter(|(distance, known)| {
                *distance <= 2 || known.ends_with(rest) || uppercase_name.starts_with(*known)
            })
            .min();
        let in_section =
            SECTIONS.iter().any(|s| rest.starts_with(&format!("_{}_", s.name.to_uppercase())));
        let warning =
            Problem::new(format!("{} is not a variable of firstpass", redact_if_sensitive(name)))
                .with_origin(&variable.origin);
        match suggestion {
            Some((_, known)) => Some(warning.with_hint(format!("did you mean {known}?"))),
            None => in_section.then_some(warning),
        }
    };
    set.iter().filter_map(warning).collect()
}
