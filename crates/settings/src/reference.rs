//! Documents generated from the settings table: JSON schemas, the manual's reference and a template
//! file.

use serde_json::{Map, Value as Json, json};

use crate::channels::CHANNEL_SECTION;
use crate::forge_table::NAMED_FORGE_SECTION;
use crate::key::{Key, KeyAccess, KeyScope, Section};
use crate::kind::Kind;
use crate::table::{BOUND_REPOS, FALLBACK_VARIABLES, MODEL_SECTION, SECTIONS, SHORT_VARIABLES};

const NAMED_MODELS: &str = "A model that repositories are bound to.";

/// The JSON schema of the operator's or the repository's file.
pub fn render_json_schema(scope: KeyScope) -> String {
    let mut properties = Map::new();
    for (section, keys) in list_sections(scope) {
        let keys = keys.into_iter().map(|key| (key.name.to_owned(), build_key_schema(key)));
        if section.name.is_empty() {
            properties.extend(keys);
        } else {
            properties
                .insert(section.name.into(), build_object_schema(section.about, keys.collect()));
        }
    }
    properties.insert("rule".into(), crate::rule::fields::build_json_schema());
    let mut schema = build_object_schema(
        match scope {
            KeyScope::Operator => "The operator's settings for firstpass.",
            KeyScope::Repository => "A repository's .firstpass.toml.",
        },
        properties,
    );
    if scope == KeyScope::Operator {
        let model = MODEL_SECTION.keys.iter().chain([&BOUND_REPOS]);
        let model = model.filter(|it| it.is_allowed_in(scope));
        let model = model.map(|key| (key.name.to_owned(), build_key_schema(key))).collect();
        let model = build_object_schema(NAMED_MODELS, model);
        let forge = NAMED_FORGE_SECTION.keys.iter().map(|key| {
            let mut schema = build_key_schema(key);
            // Its default depends on the kind.
            schema.as_object_mut().and_then(|schema| schema.remove("default"));
            (key.name.to_owned(), schema)
        });
        let mut forge = build_object_schema(NAMED_FORGE_SECTION.about, forge.collect());
        forge["required"] = json!(["kind", "api_url"]);
        let channel =
            CHANNEL_SECTION.keys.iter().map(|key| (key.name.to_owned(), build_key_schema(key)));
        let mut channel = build_object_schema(CHANNEL_SECTION.about, channel.collect());
        channel["required"] = json!(["kind", "url_env"]);
        schema["patternProperties"] = json!({
            "^channels$": { "type": "object", "additionalProperties": channel },
            "^forges$": { "type": "object", "additionalProperties": forge },
            "^models$": { "type": "object", "additionalProperties": model },
            "^tools$": crate::tools::build_json_schema(),
        });
    }
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    format!("{schema:#}\n")
}

/// All that a repository may set, commented out.
pub fn render_repository_template() -> String {
    let mut text = String::from(
        "# How firstpass reviews this repository. The values shown are the defaults.\n",
    );
    for (section, keys) in list_sections(KeyScope::Repository) {
        text += &format!("\n[{}]\n", section.name);
        for key in keys {
            let choices = match key.kind {
                Kind::Word(_) => format!("\n# One of {}.", key.kind.describe_expected_value()),
                _ => String::new(),
            };
            let value = match (get_documented_default(key), key.kind) {
                (Some(value), _) => value.to_string(),
                (None, Kind::Word(words)) => {
                    format!("{}  # an example; unset by default", json!(words.last()))
                }
                (None, _) => "500  # an example; unset by default".into(),
            };
            text += &format!("\n# {}{choices}\n# {} = {value}\n", key.about, key.name);
        }
    }
    text
}

/// A Markdown table for each section.
pub fn render_markdown_reference() -> String {
    let mut text = String::new();
    for (index, section) in SECTIONS.iter().enumerate() {
        let title = if section.name.is_empty() {
            "Top level".into()
        } else {
            format!("`[{}]`", section.name)
        };
        text += &format!("\n### {title}\n\n{}\n", section.about);
        let texts =
            |section: &Section| section.keys.iter().map(|key| key.about).collect::<Vec<_>>();
        if let Some(duplicate) =
            SECTIONS[..index].iter().find(|other| texts(other) == texts(section))
        {
            let example = section.format_variable_name(&section.keys[0]);
            text += &format!(
                "It has the keys of `[{}]`, with variables such as `{example}`.\n",
                duplicate.name
            );
            continue;
        }
        text += "\n| Key | Meaning | Value | Default | Variable | Repository |\n|---|---|---|---|---|---|\n";
        text.extend(section.keys.iter().map(|key| render_markdown_row(section, key)));
    }
    let models = format!(
        "{NAMED_MODELS} Beside `repos`, it has the keys of `[model]` and inherits none of them; \
         `base_url` and `name` are required."
    );
    text + &render_named_section_reference(
        NAMED_FORGE_SECTION.name,
        NAMED_FORGE_SECTION.about,
        NAMED_FORGE_SECTION.keys,
    ) + &render_named_section_reference("models.NAME", &models, &[BOUND_REPOS])
        + &render_named_section_reference(
            CHANNEL_SECTION.name,
            CHANNEL_SECTION.about,
            CHANNEL_SECTION.keys,
        )
}

fn render_named_section_reference(name: &str, description: &str, keys: &[Key]) -> String {
    let head = format!(
        "\n### `[{name}]`\n\n{description} Only the operator's file can hold it.\n\n\
         | Key | Meaning | Value |\n|---|---|---|\n"
    );
    let row = |key: &Key| {
        format!("| `{}` | {} | {} |\n", key.name, key.about, key.kind.describe_expected_value())
    };
    head + &keys.iter().map(row).collect::<String>()
}

fn render_markdown_row(section: &Section, key: &Key) -> String {
    let path = section.format_key_path(key);
    let named = |list: &'static [(&str, &str)]| {
        list.iter().filter(|(owner, _)| *owner == path).map(|(_, name)| format!("`{name}`"))
    };
    let own = format!("`{}`", section.format_variable_name(key));
    let variables: Vec<String> =
        named(SHORT_VARIABLES).chain([own]).chain(named(FALLBACK_VARIABLES)).collect();
    let (note, repository) = match key.access {
        KeyAccess::Repository => ("", "may set"),
        KeyAccess::Budget => ("", "may lower"),
        KeyAccess::Operator => ("", "no"),
        KeyAccess::Variable => (" Only a variable can set it.", "no"),
    };
    let default = get_documented_default(key).map_or("unset".into(), |value| format!("`{value}`"));
    let (name, description, kind, variables) =
        (key.name, key.about, key.kind.describe_expected_value(), variables.join(", "));
    format!(
        "| `{name}` | {description}{note} | {kind} | {default} | {variables} | {repository} |\n"
    )
}

fn list_sections(scope: KeyScope) -> impl Iterator<Item = (&'static Section, Vec<&'static Key>)> {
    let keys = move |section: &Section| {
        section.keys.iter().filter(|key| key.is_allowed_in(scope)).collect::<Vec<_>>()
    };
    SECTIONS
        .iter()
        .map(move |section| (section, keys(section)))
        .filter(|(_, keys)| !keys.is_empty())
}

/// The default, unless it depends on the machine or stands for "unset".
fn get_documented_default(key: &Key) -> Option<Json> {
    let value = key.get_default_value().filter(|_| !matches!(key.kind, Kind::Path))?;
    Some(value.to_json()).filter(|value| value != "")
}

fn build_object_schema(description: &str, properties: Map<String, Json>) -> Json {
    json!({ "description": description, "type": "object", "additionalProperties": false, "properties": properties })
}

fn build_key_schema(key: &Key) -> Json {
    let mut schema = match key.kind {
        Kind::Bool => json!({ "type": "boolean" }),
        Kind::Count(min, max) => json!({ "type": "integer", "minimum": min, "maximum": max }),
        Kind::Number(min, max) => json!({ "type": "number", "minimum": min, "maximum": max }),
        Kind::Word(words) => json!({ "enum": words }),
        Kind::Text | Kind::Path | Kind::Token | Kind::Password | Kind::PrivateKey => {
            json!({ "type": "string" })
        }
        Kind::Language => {
            json!({ "type": "string", "pattern": "^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4}){0,2}$" })
        }
        Kind::Url | Kind::Proxy => json!({ "type": "string", "pattern": "^https?://" }),
        Kind::VariableName => json!({ "type": "string", "pattern": "^[A-Z_][A-Z0-9_]*$" }),
        Kind::Names | Kind::Globs => json!({ "type": "array", "items": { "type": "string" } }),
        Kind::Headers => json!({ "type": "object", "additionalProperties": { "type": "string" } }),
    };
    schema["description"] = json!(key.about);
    if let Some(default) = get_documented_default(key) {
        schema["default"] = default;
    }
    schema
}
