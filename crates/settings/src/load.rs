//! Merges the layers into the settings in effect.

use std::path::Path;

use crate::key::{KeyAccess, KeyScope, Section};
use crate::kind::Kind;
use crate::layer::{
    Layer, NamedSection, NamedSectionKind, SectionEntries, find_misspelled_variables,
};
use crate::problem::{HIDDEN, Origin, Problem};
use crate::rule::{self, lock};
use crate::table::{
    BINDING_SECTION, BOUND_REPOS, MODEL_SECTION, REVIEW_SECTION, SECTIONS, VERIFIER_SECTION,
    list_keys,
};
use crate::value::{Stored, Value};
use crate::{
    Environment, NamedModel, RuleSettings, Settings, SettingsFile, forges, models, toml_file,
};

/// Where settings come from. Later fields win.
#[derive(Clone, Copy)]
pub struct SettingsSources<'a> {
    /// The base of relative paths in variables.
    pub dir: &'a Path,
    pub operator: Option<&'a SettingsFile>,
    pub repository: Option<&'a SettingsFile>,
    pub environment: &'a Environment,
    /// Keys of `[review]` with their values, such as `("min_severity", "blocker")`.
    pub flags: &'a [(&'a str, &'a str)],
}

#[derive(Debug)]
pub struct LoadedSettings {
    pub settings: Settings,
    /// Every setting in effect, in the order of the manual.
    pub rows: Vec<SettingRow>,
    pub warnings: Vec<Problem>,
    /// A model lacks its key. That is an error only for a caller that is going to use the model.
    pub missing_key: Option<Problem>,
    /// The label of the named model that replaced the default model.
    pub binding: Option<String>,
}

/// A setting formatted for display, with secrets redacted.
#[derive(Clone, Debug)]
pub struct SettingRow {
    /// Such as `review.effort`.
    pub key: String,
    /// None when unset.
    pub value: Option<String>,
    pub origin: Origin,
}

impl SettingRow {
    /// The same key in a named section, such as `forges.work`.
    pub(crate) fn with_section(self, section: &str) -> Self {
        let name = self.key.rsplit('.').next().unwrap_or_default();
        Self { key: format!("{section}.{name}"), ..self }
    }
}

pub fn load_settings(sources: SettingsSources<'_>) -> Result<LoadedSettings, Problem> {
    let SettingsSources { dir, environment, .. } = sources;
    let directories = environment.get_base_directories(dir);
    let file = |file: Option<&SettingsFile>, scope| match file {
        Some(file) => toml_file::read_layer(
            file,
            scope,
            environment.get_base_directories(&dir.join(&file.directory)),
        ),
        None => Ok(Layer::default()),
    };
    let operator = file(sources.operator, KeyScope::Operator)?;
    let mut repository = file(sources.repository, KeyScope::Repository)?;
    let env_file = Layer::from_variables(&environment.file, directories)?;
    let variables = Layer::from_variables(&environment.process, directories)?;
    let flags = Layer::from_flags(sources.flags, directories)?;

    let mut warnings = environment.warnings.clone();
    warnings.extend(
        [&environment.file, &environment.process].into_iter().flat_map(find_misspelled_variables),
    );
    let rules = load_rules(
        sources,
        &mut repository,
        &operator,
        [&env_file, &variables, &flags],
        &mut warnings,
    )?;
    warnings.extend(enforce_budget_limits(
        &mut repository,
        &operator,
        &[&env_file, &variables, &flags],
    ));
    let layers = [operator, repository, env_file, variables, flags];
    let models = models::resolve_models(&layers, environment, dir)?;
    warnings.extend(models.warnings);

    let mut settings = Settings { rules, ..Settings::default() };
    if let Some(file) = sources.operator {
        settings.tools = crate::tools::read_tools(file, environment, dir)?;
    }
    if let Some(data_dir) = environment.get_default_data_dir() {
        settings.storage.data_dir = data_dir;
    }
    let mut named_rows = Vec::new();
    for named in layers[0].list_named_sections(NamedSectionKind::Forges) {
        let (forge, rows) = forges::parse_forge_section(named, environment, dir)?;
        settings.forges.named.push(forge);
        named_rows.extend(rows);
    }
    for named in layers[0].list_named_sections(NamedSectionKind::Channels) {
        let (channel, rows) = crate::channels::parse_channel_section(named, environment)?;
        settings.channels.push(channel);
        named_rows.extend(rows);
    }
    for named in layers[0].list_named_sections(NamedSectionKind::Models) {
        settings.named_models.push(load_named_model(named, environment, dir, &mut named_rows)?);
    }
    let mut rows = Vec::new();
    for section in SECTIONS {
        if section.name == MODEL_SECTION.name {
            rows.extend(
                models
                    .reviewer
                    .iter()
                    .flat_map(|entries| apply_entries(&mut settings, section, entries)),
            );
        } else if section.name == VERIFIER_SECTION.name {
            // The two sections share their keys, which access the field `model`.
            let mut scratch = Settings::default();
            rows.extend(
                models
                    .verifier
                    .iter()
                    .flat_map(|entries| apply_entries(&mut scratch, section, entries)),
            );
            settings.verifier = scratch.model;
        } else if forges::is_forge(section) {
            rows.extend(apply_entries(
                &mut settings,
                section,
                &forges::merge_forge_layers(section, &layers, &mut warnings),
            ));
        } else {
            let entries = layers.iter().flat_map(|layer| layer.get_section(section)).collect();
            rows.extend(apply_entries(&mut settings, section, &entries));
        }
    }
    rows.extend(named_rows);
    Ok(LoadedSettings { settings, rows, warnings, missing_key: models.missing_key, binding: None })
}

/// The effective rules. Removes locked settings from the `repository` layer.
fn load_rules(
    sources: SettingsSources<'_>,
    repository: &mut Layer,
    operator: &Layer,
    later: [&Layer; 3],
    warnings: &mut Vec<Problem>,
) -> Result<RuleSettings, Problem> {
    let read = |file: Option<&SettingsFile>, scope| {
        file.map_or(Ok(Vec::new()), |file| rule::read::read_rules(file, scope))
    };
    let operator_rules = read(sources.operator, KeyScope::Operator)?;
    let mut by_precedence = later.into_iter().rev().chain([operator]);
    let mut locked = Vec::new();
    if let Some(entry) = by_precedence.find_map(|it| it.get_section(&SECTIONS[0]).remove("locked"))
    {
        locked = Vec::from_value(&entry.value).unwrap_or_default();
        warnings.extend(lock::validate_locks(&locked, &entry.origin, &operator_rules)?);
    }
    warnings.extend(lock::remove_locked_settings(&locked, repository));
    let is_fixed =
        |key: &str| later.iter().any(|it| it.get_section(&REVIEW_SECTION).contains_key(key));
    let repository_rules = read(sources.repository, KeyScope::Repository)?;
    Ok(RuleSettings {
        user_defined: lock::merge_rules(&locked, operator_rules, repository_rules, warnings),
        locked,
        effort_is_fixed: is_fixed("effort"),
        min_severity_is_fixed: is_fixed("min_severity"),
    })
}

fn load_named_model(
    named: &NamedSection,
    environment: &Environment,
    dir: &Path,
    rows: &mut Vec<SettingRow>,
) -> Result<NamedModel, Problem> {
    let NamedSection { label, origin, layer, .. } = named;
    let incomplete = || {
        Problem::new(format!("[models.{label}] needs a `base_url` and a `name` of its own"))
            .with_origin(origin)
            .with_hint("a named model inherits nothing, so that its code goes nowhere else")
    };
    let own = layer.get_section(&MODEL_SECTION);
    if !own.contains_key("base_url") || !own.contains_key("name") {
        return Err(incomplete());
    }
    let models = models::resolve_models(std::slice::from_ref(layer), environment, dir)?;
    let mut scratch = Settings::default();
    let filled = apply_entries(&mut scratch, &MODEL_SECTION, &models.reviewer.unwrap_or_default());
    let filled = filled.into_iter().chain(apply_entries(&mut scratch, &BINDING_SECTION, &own));
    rows.extend(filled.map(|row| row.with_section(&format!("models.{label}"))));
    let repos = own.get(BOUND_REPOS.name).and_then(|entry| Vec::from_value(&entry.value));
    let (label, model) = (label.clone(), scratch.model.ok_or_else(incomplete)?);
    Ok(NamedModel {
        label,
        repos: repos.unwrap_or_default(),
        model,
        missing_key: models.missing_key,
    })
}

/// Removes values in `repository` that exceed the operator's limits. This only warns, because one
/// repository's file is used with many operators' settings.
fn enforce_budget_limits(
    repository: &mut Layer,
    operator: &Layer,
    later: &[&Layer],
) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (section, key) in list_keys().filter(|(_, key)| key.access == KeyAccess::Budget) {
        let count = |layer: &Layer| layer.get(section, key)?.value.count();
        let Some(requested) = count(repository) else { continue };
        let Some(limit) = count(operator).or_else(|| key.get_default_value()?.count()) else {
            continue;
        };
        if requested > limit
            && later.iter().all(|layer| count(layer).is_none())
            && let Some(entry) = repository.remove_setting(section, key)
        {
            let message = format!(
                "`{}` stays at {limit}: a repository can only lower it",
                section.format_key_path(key)
            );
            let hint = format!(
                "raise it in the operator's file, or with {}",
                section.format_variable_name(key)
            );
            warnings.push(Problem::new(message).with_origin(&entry.origin).with_hint(hint));
        }
    }
    warnings
}

pub(crate) fn apply_entries(
    settings: &mut Settings,
    section: &Section,
    entries: &SectionEntries,
) -> Vec<SettingRow> {
    let mut rows = Vec::new();
    for key in section.keys {
        let entry = entries.get(key.name);
        let value = match key.field {
            Some(field) => {
                let slot = field(settings);
                entry.inspect(|entry| slot.set(&entry.value));
                slot.get()
            }
            None => entry.map(|entry| entry.value.clone()),
        };
        rows.push(SettingRow {
            key: section.format_key_path(key),
            value: value.map(|value| format_value(key.kind, &value)),
            origin: entry.map_or(Origin::Default, |entry| entry.origin.clone()),
        });
    }
    rows
}

fn format_value(kind: Kind, value: &Value) -> String {
    match (kind, value.to_json()) {
        // Some gateways take their key in the query.
        (Kind::Url, serde_json::Value::String(url)) => match url.split_once(['?', '#']) {
            Some((address, _)) => format!("{address}?{HIDDEN}"),
            None => url,
        },
        (_, serde_json::Value::String(text)) => text,
        (_, other) => other.to_string(),
    }
}
