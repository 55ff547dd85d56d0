//! Resolves the reviewer and the verifier, so that an API key is sent only to the URL that it was
//! configured for.

use std::path::Path;

use firstpass_types::Provider;

use crate::Environment;
use crate::key::Section;
use crate::layer::{Layer, SectionEntries, SettingEntry};
use crate::problem::{Origin, Problem, redact_if_sensitive};
use crate::table::{MODEL_SECTION as MODEL, VERIFIER_SECTION as VERIFIER, list_variable_names};
use crate::value::{Stored, Value};

/// The keys that are valid only for the `base_url` that they were configured with.
const CREDENTIALS: [&str; 3] = ["api_key", "api_key_env", "headers"];

#[derive(Default)]
pub(crate) struct ResolvedModels {
    pub reviewer: Option<SectionEntries>,
    pub verifier: Option<SectionEntries>,
    pub missing_key: Option<Problem>,
    pub warnings: Vec<Problem>,
}

pub(crate) fn resolve_models(
    layers: &[Layer],
    environment: &Environment,
    dir: &Path,
) -> Result<ResolvedModels, Problem> {
    let mut resolver =
        ModelResolver { layers, environment, dir, resolved: ResolvedModels::default() };
    let reviewer = resolver.resolve_reviewer()?;
    let verifier = resolver.resolve_verifier(reviewer.as_ref())?;
    Ok(ResolvedModels {
        reviewer: reviewer.map(limit_output_tokens).transpose()?,
        verifier: verifier.map(limit_output_tokens).transpose()?,
        ..resolver.resolved
    })
}

struct ModelResolver<'a> {
    layers: &'a [Layer],
    environment: &'a Environment,
    dir: &'a Path,
    resolved: ResolvedModels,
}

impl ModelResolver<'_> {
    fn resolve_reviewer(&mut self) -> Result<Option<SectionEntries>, Problem> {
        let mut entries = self.merge_layers(&MODEL)?;
        let is_openai_compatible =
            !matches!(get_provider(&entries), Provider::Anthropic | Provider::Ollama);
        if is_openai_compatible {
            self.apply_fallback_variable(&mut entries, "name")?;
            self.apply_fallback_url(&mut entries)?;
        }
        if !entries.contains_key("name") {
            let chosen = ["base_url", "api_key", "api_key_env", "provider"];
            return match chosen.into_iter().find_map(|key| entries.get_key_value(key)) {
                Some((key, entry)) => {
                    Err(Problem::new(format!("`model.{key}` is set, but no model is named"))
                        .with_origin(&entry.origin)
                        .with_hint(
                            "set LLM_MODEL or `name` in [model]; to use no model, unset this",
                        ))
                }
                None => Ok(None),
            };
        }
        self.apply_fallback_variable(&mut entries, "ca_file")?;
        apply_default_url(&MODEL, &mut entries)?;
        if is_openai_compatible && !has_key(&entries) && self.is_openai_key_for(&entries) {
            self.apply_fallback_variable(&mut entries, "api_key")?;
        }
        self.resolve_api_key(&MODEL, &mut entries)?;
        Ok(Some(entries))
    }

    fn resolve_verifier(
        &mut self,
        reviewer: Option<&SectionEntries>,
    ) -> Result<Option<SectionEntries>, Problem> {
        let mut entries = self.merge_layers(&VERIFIER)?;
        let Some(first) = entries.values().next() else { return Ok(None) };
        let Some(reviewer) = reviewer else {
            return Err(Problem::new("a verifier is set, but no model to review")
                .with_origin(&first.origin)
                .with_hint("set LLM_MODEL or `name` in [model]"));
        };
        // The reviewer's server is unlikely to implement another provider's API.
        if entries.contains_key("provider") && get_provider(&entries) != get_provider(reviewer) {
            apply_default_url(&VERIFIER, &mut entries)?;
        }
        let same_server =
            get_base_url(&entries).is_none_or(|own| get_base_url(reviewer) == Some(own));
        let own_key = has_key(&entries);
        for (key, entry) in reviewer {
            let withheld =
                CREDENTIALS.contains(key) && (!same_server || own_key && *key != "headers");
            if !withheld {
                entries.entry(key).or_insert_with(|| entry.clone());
            }
        }
        self.resolve_api_key(&VERIFIER, &mut entries)?;
        Ok(Some(entries))
    }

    /// Later layers take precedence, and one that changes the URL drops earlier credentials.
    fn merge_layers(&mut self, section: &Section) -> Result<SectionEntries, Problem> {
        let mut merged = SectionEntries::new();
        let mut dropped_credentials = Vec::new();
        for later in self.layers.iter().map(|layer| layer.get_section(section)) {
            check_provider_change(section, &merged, &later)?;
            if has_key(&later) {
                merged.retain(|key, _| !key.starts_with("api_key"));
            }
            let before = get_effective_url(&merged);
            merged.extend(later.clone());
            if before.is_some() && before != get_effective_url(&merged) {
                let earlier = CREDENTIALS.into_iter().filter(|key| !later.contains_key(key));
                dropped_credentials.extend(earlier.filter_map(|key| merged.remove_entry(key)));
            }
        }
        for (key, entry) in dropped_credentials {
            if !merged.contains_key(key) && (key == "headers" || !has_key(&merged)) {
                self.warn_unused_credential(
                    section,
                    key,
                    &entry,
                    "set it again beside the address that is in effect",
                );
            }
        }
        Ok(merged)
    }

    fn apply_fallback_variable(
        &self,
        entries: &mut SectionEntries,
        key: &'static str,
    ) -> Result<(), Problem> {
        if !entries.contains_key(key) {
            let fallback =
                SettingEntry::from_fallback_variable(&MODEL, key, self.environment, self.dir)?;
            entries.extend(fallback.map(|entry| (key, entry)));
        }
        Ok(())
    }

    /// `OPENAI_BASE_URL` may belong to another program, so firstpass credentials are not sent to
    /// it.
    fn apply_fallback_url(&mut self, entries: &mut SectionEntries) -> Result<(), Problem> {
        let had_address = entries.contains_key("base_url");
        self.apply_fallback_variable(entries, "base_url")?;
        if had_address || get_base_url(entries).is_none_or(is_openai) {
            return Ok(());
        }
        for key in CREDENTIALS {
            let names_its_own = |entry: &SettingEntry| entry.value.text() == Some("OPENAI_API_KEY");
            if let Some(entry) = entries.remove(key).filter(|entry| !names_its_own(entry)) {
                self.warn_unused_credential(
                    &MODEL,
                    key,
                    &entry,
                    "the address comes from OPENAI_BASE_URL; set LLM_BASE_URL",
                );
            }
        }
        Ok(())
    }

    fn is_openai_key_for(&self, entries: &SectionEntries) -> bool {
        match SettingEntry::from_fallback_variable(&MODEL, "base_url", self.environment, self.dir) {
            Ok(Some(fallback_url)) => fallback_url.value.text() == get_base_url(entries),
            Ok(None) => get_base_url(entries).is_some_and(is_openai),
            Err(_) => false,
        }
    }

    fn warn_unused_credential(
        &mut self,
        section: &Section,
        key: &str,
        entry: &SettingEntry,
        hint: &str,
    ) {
        let message = format!(
            "`{}.{key}` is not used: it was not set beside the address in effect",
            section.name
        );
        self.resolved
            .warnings
            .push(Problem::new(message).with_origin(&entry.origin).with_hint(hint));
    }

    /// Resolves `api_key_env`, and sets `missing_key` if a key is certainly required but absent.
    fn resolve_api_key(
        &mut self,
        section: &Section,
        entries: &mut SectionEntries,
    ) -> Result<(), Problem> {
        let Some(key) = section.find_key("api_key").filter(|key| !entries.contains_key(key.name))
        else {
            return Ok(());
        };
        let missing = if let Some(named) = entries.get("api_key_env") {
            let name = named.value.text().unwrap_or_default();
            if let Some(variable) = self.environment.get(name) {
                let entry = SettingEntry::from_variable(
                    variable,
                    section,
                    key,
                    self.environment.get_base_directories(self.dir),
                )?;
                entries.insert(key.name, entry);
                return Ok(());
            }
            Problem::new(format!(
                "the {} has no key: {} is not set",
                section.name,
                redact_if_sensitive(name)
            ))
            .with_origin(&named.origin)
            .with_hint("export it; if it is in .env, add `--env-file .env`")
        } else if let Some(url) =
            get_base_url(entries).filter(|url| is_hosted(url) && !entries.contains_key("headers"))
        {
            let variable = list_variable_names(section, key).swap_remove(0);
            Problem::new(format!("the {} has no key for {url}", section.name)).with_hint(format!(
                "set {variable} (if it is in .env, add `--env-file .env`), or the address of your own server"
            ))
        } else {
            return Ok(());
        };
        self.resolved.missing_key.get_or_insert(missing);
        Ok(())
    }
}

fn get_provider(entries: &SectionEntries) -> Provider {
    entries.get("provider").and_then(|entry| Provider::from_value(&entry.value)).unwrap_or_default()
}

fn get_base_url(entries: &SectionEntries) -> Option<&str> {
    entries.get("base_url")?.value.text()
}

/// `base_url`, or the default URL of an explicitly selected provider.
fn get_effective_url(entries: &SectionEntries) -> Option<String> {
    let named =
        Some(get_provider(entries)).filter(|provider| *provider != Provider::OpenAiCompatible);
    get_base_url(entries).or_else(|| named?.default_url()).map(Into::into)
}

fn has_key(entries: &SectionEntries) -> bool {
    entries.contains_key("api_key") || entries.contains_key("api_key_env")
}

fn is_openai(url: &str) -> bool {
    Provider::OpenAi.default_url() == Some(url)
}

fn is_hosted(url: &str) -> bool {
    is_openai(url) || Provider::Anthropic.default_url() == Some(url)
}

/// Rejects a provider change without a `base_url`: both the earlier URL and the new provider's
/// default could send a key or code to the wrong host.
fn check_provider_change(
    section: &Section,
    earlier: &SectionEntries,
    later: &SectionEntries,
) -> Result<(), Problem> {
    match (earlier.get("base_url"), later.get("provider")) {
        (Some(url), Some(changed))
            if earlier.contains_key("provider")
                && get_provider(earlier) != get_provider(later)
                && get_base_url(later).is_none() =>
        {
            let message = format!(
                "`{}.provider` is `{}`, but the address from {} was set for `{}`",
                section.name,
                get_provider(later).name(),
                url.origin,
                get_provider(earlier).name()
            );
            Err(Problem::new(message)
                .with_origin(&changed.origin)
                .with_hint("set the address beside the provider too"))
        }
        _ => Ok(()),
    }
}

fn apply_default_url(section: &Section, entries: &mut SectionEntries) -> Result<(), Problem> {
    if entries.contains_key("base_url") {
        return Ok(());
    }
    let Some(url) = get_provider(entries).default_url() else {
        let origin = entries.get("provider").map_or(&Origin::Default, |entry| &entry.origin);
        return Err(Problem::new(format!("this provider needs `{}.base_url`", section.name))
            .with_origin(origin)
            .with_hint("for Azure it looks like https://RESOURCE.openai.azure.com/openai/v1"));
    };
    entries.insert("base_url", SettingEntry::from_default(Value::Text(url.into())));
    Ok(())
}

/// Keeps `max_output_tokens` below `context_tokens`, so that the prompt fits.
fn limit_output_tokens(mut entries: SectionEntries) -> Result<SectionEntries, Problem> {
    let count = |name: &str| {
        let value = entries.get(name).map(|entry| entry.value.clone());
        value.or_else(|| MODEL.find_key(name)?.get_default_value())?.count()
    };
    let (Some(context), Some(output)) = (count("context_tokens"), count("max_output_tokens"))
    else {
        return Ok(entries);
    };
    match entries.get("max_output_tokens") {
        Some(entry) if output >= context => Err(Problem::new(format!(
            "a reply of {output} tokens leaves no room in a context of {context}"
        ))
        .with_origin(&entry.origin)
        .with_hint("lower `max_output_tokens`, or raise `context_tokens`")),
        Some(_) => Ok(entries),
        None => {
            entries.insert(
                "max_output_tokens",
                SettingEntry::from_default(Value::Count(output.min(context / 4))),
            );
            Ok(entries)
        }
    }
}
