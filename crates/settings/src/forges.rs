//! Resolves forge settings, so that a token is sent only to the URL that it was configured for.

use std::path::Path;

use firstpass_types::{ForgeKind, Secret};

use crate::forge_table::{GITHUB_SECTION, NAMED_FORGE_SECTION};
use crate::key::Section;
use crate::layer::{Layer, NamedSection, SectionEntries, SettingEntry};
use crate::load::{SettingRow, apply_entries};
use crate::problem::Problem;
use crate::value::Stored;
use crate::{Environment, ForgeSettings, Settings};

const CREDENTIALS: [&str; 3] = ["token", "app_key", "app_key_file"];

pub(crate) fn is_forge(section: &Section) -> bool {
    section.find_key("api_url").is_some()
}

/// Later layers take precedence. A credential is dropped if its layer's `api_url` is not the
/// effective one.
pub(crate) fn merge_forge_layers(
    section: &Section,
    layers: &[Layer],
    warnings: &mut Vec<Problem>,
) -> SectionEntries {
    let get_api_url =
        |entries: &SectionEntries| entries.get("api_url")?.value.text().map(str::to_owned);
    let layers: Vec<SectionEntries> =
        layers.iter().map(|layer| layer.get_section(section)).collect();
    let mut merged: SectionEntries = layers.iter().flat_map(SectionEntries::clone).collect();
    for key in CREDENTIALS {
        let credential_url =
            layers.iter().rfind(|layer| layer.contains_key(key)).and_then(get_api_url);
        if credential_url.is_some_and(|credential_url| Some(credential_url) != get_api_url(&merged))
            && let Some(entry) = merged.remove(key)
        {
            let name = section.name;
            let message =
                format!("`{name}.{key}` is not used: it was not set beside the address in effect");
            let hint = "set it again beside the address that is in effect";
            warnings.push(Problem::new(message).with_origin(&entry.origin).with_hint(hint));
        }
    }
    merged
}

/// A `[forges.NAME]` section, and its rows.
pub(crate) fn parse_forge_section(
    named: &NamedSection,
    environment: &Environment,
    dir: &Path,
) -> Result<(ForgeSettings, Vec<SettingRow>), Problem> {
    let (section, entries) =
        (format!("forges.{}", named.label), named.layer.get_section(&NAMED_FORGE_SECTION));
    let text = |key: &str| entries.get(key)?.value.text();
    let kind = match (text("kind").and_then(ForgeKind::parse_with_aliases), text("api_url")) {
        (Some(kind), Some(_)) => kind,
        _ => {
            return Err(Problem::new(format!("[{section}] needs a `kind` and an `api_url`"))
                .with_origin(&named.origin)
                .with_hint("write `kind = \"gitlab\"` and `api_url = \"https://HOST/api/v4\"`"));
        }
    };
    let app_entry = entries.iter().find(|(key, _)| key.starts_with("app_"));
    if let Some((key, entry)) = app_entry.filter(|_| kind != ForgeKind::GitHub) {
        return Err(Problem::new(format!("`{section}.{key}` is for a GitHub App"))
            .with_origin(&entry.origin)
            .with_hint("name the variable that holds a token in `token_env`"));
    }

    let blank =
        ForgeSettings { token_env: None, webhook_secret_env: None, ..ForgeSettings::new(kind) };
    let mut scratch = Settings::default();
    scratch.forges.github = blank;
    let rows = apply_entries(&mut scratch, &NAMED_FORGE_SECTION, &entries);
    let secret = |name: &str| -> Result<Option<Secret>, Problem> {
        let variable = text(&format!("{name}_env")).and_then(|name| environment.get(name));
        let Some((variable, key)) = variable.zip(GITHUB_SECTION.find_key(name)) else {
            return Ok(None);
        };
        let entry = SettingEntry::from_variable(
            variable,
            &NAMED_FORGE_SECTION,
            key,
            environment.get_base_directories(dir),
        )?;
        Ok(Secret::from_value(&entry.value))
    };
    let forge = ForgeSettings {
        token: secret("token")?,
        app_key: secret("app_key")?,
        webhook_secret: secret("webhook_secret")?,
        section,
        ..scratch.forges.github
    };
    let rows = rows.into_iter().map(|row| row.with_section(&forge.section)).collect();
    Ok((forge, rows))
}
