//! Builds errors for unknown, misplaced or forbidden keys and sections.

use crate::REPOSITORY_FILE;
use crate::key::{Key, KeyAccess, KeyScope, Section};
use crate::problem::{Problem, find_closest_match, format_alternatives, redact_if_sensitive};
use crate::table::{SECTIONS, list_keys, list_variable_names};

/// What other tools call our keys and sections.
const SYNONYMS: &[(&str, &str)] = &[
    ("ignore", "exclude"),
    ("ignored", "exclude"),
    ("skip", "exclude"),
    ("model", "name"),
    ("url", "base_url"),
    ("host", "base_url"),
    ("endpoint", "base_url"),
    ("api_base", "base_url"),
    ("key", "api_key"),
    ("token", "api_key"),
    ("max_tokens", "max_output_tokens"),
    ("retries", "tries"),
    ("llm", "model"),
];

fn resolve_synonym(name: &str) -> &str {
    SYNONYMS
        .iter()
        .find(|(theirs, _)| name.eq_ignore_ascii_case(theirs))
        .map_or(name, |(_, ours)| ours)
}

pub(crate) fn describe_unknown_key(section: &Section, name: &str, scope: KeyScope) -> Problem {
    if name == "rules" && section.name.is_empty() {
        return self::describe_unknown_section(name, scope);
    }
    let canonical_name = match (resolve_synonym(name), section.find_key("api_url")) {
        ("base_url", Some(address)) => address.name,
        (canonical_name, _) => canonical_name,
    };
    let by_variable = section.find_key(&format!("{name}_env"));
    let exact = || list_keys().find(|(_, key)| key.name == canonical_name);
    let near = |owning_section: &Section| {
        owning_section.find_key(find_closest_match(
            canonical_name,
            owning_section.keys.iter().map(|key| key.name),
        )?)
    };
    let suggestion = (by_variable
        .or_else(|| section.find_key(canonical_name))
        .map(|key| (section, key)))
    .or_else(exact)
    .or_else(|| Some((section, near(section)?)))
    .or_else(|| {
        let best = find_closest_match(canonical_name, list_keys().map(|(_, key)| key.name))?;
        list_keys().find(|(_, key)| key.name == best)
    });
    let hint = match suggestion {
        Some((owning_section, key)) if !key.is_allowed_in(scope) => {
            format_location_hint(owning_section, key)
        }
        Some((owning_section, key)) if owning_section.name == section.name => {
            format!("did you mean `{}`?", key.name)
        }
        Some((owning_section, key)) => {
            format!("`{}` belongs {}", key.name, format_position(owning_section))
        }
        None => {
            let allowed: Vec<_> =
                section.keys.iter().filter(|key| key.is_allowed_in(scope)).collect();
            if allowed.is_empty() || section.name.is_empty() {
                format_section_list(scope)
            } else {
                format!("expected {}", format_alternatives(allowed.iter().map(|key| key.name)))
            }
        }
    };
    Problem::new(format!(
        "unknown setting `{}` {}",
        redact_if_sensitive(name),
        format_position(section)
    ))
    .with_hint(hint)
}

pub(crate) fn describe_unknown_section(name: &str, scope: KeyScope) -> Problem {
    if name == "rules" {
        return Problem::new("unknown section [rules]").with_hint("begin each rule with [[rule]]");
    }
    let names = SECTIONS[1..]
        .iter()
        .filter(|section| has_allowed_keys(section, scope))
        .map(|section| section.name);
    let hint = match find_closest_match(name, names.clone())
        .or_else(|| find_closest_match(resolve_synonym(name), names))
    {
        Some(suggestion) => format!("did you mean [{suggestion}]?"),
        None => format_section_list(scope),
    };
    Problem::new(format!("unknown section [{}]", redact_if_sensitive(name))).with_hint(hint)
}

pub(crate) fn describe_misplaced_section(what: &str, scope: KeyScope) -> Problem {
    match scope {
        KeyScope::Operator => Problem::new(format!("each {what} in [{what}s] needs a name"))
            .with_hint(format!("write [{what}s.NAME], with its `kind` and other keys below it")),
        KeyScope::Repository => Problem::new(format!(
            "{REPOSITORY_FILE} cannot name a {what}: only the operator chooses models, hosts, keys and paths"
        ))
        .with_hint("move it to the operator's file (see `firstpass doctor`)"),
    }
}

pub(crate) fn describe_section_used_as_key(section: &Section, scope: KeyScope) -> Problem {
    let hint = if has_allowed_keys(section, scope) {
        format!("write [{}] once, on a line of its own, with its settings below it", section.name)
    } else {
        format_section_list(scope)
    };
    Problem::new(format!("`{}` is a section, not a setting or a list", section.name))
        .with_hint(hint)
}

pub(crate) fn describe_forbidden_key(section: &Section, key: &Key, scope: KeyScope) -> Problem {
    let path = section.format_key_path(key);
    let message = match scope {
        KeyScope::Operator => format!("`{path}` cannot be set in a settings file"),
        KeyScope::Repository => format!(
            "{REPOSITORY_FILE} cannot set `{path}`: only the operator chooses models, hosts, keys and paths"
        ),
    };
    Problem::new(message).with_hint(format_location_hint(section, key))
}

fn format_location_hint(section: &Section, key: &Key) -> String {
    let variable = list_variable_names(section, key).swap_remove(0);
    match key.access {
        KeyAccess::Variable => format!("put the key in the variable {variable}"),
        _ => format!(
            "set `{}` in the operator's file (see `firstpass doctor`) or as {variable}",
            section.format_key_path(key)
        ),
    }
}

fn format_position(section: &Section) -> String {
    if section.name.is_empty() {
        "above the first section".into()
    } else {
        format!("in [{}]", section.name)
    }
}

fn has_allowed_keys(section: &Section, scope: KeyScope) -> bool {
    section.keys.iter().any(|key| key.is_allowed_in(scope))
}

fn format_section_list(scope: KeyScope) -> String {
    let open = SECTIONS[1..].iter().filter(|section| has_allowed_keys(section, scope));
    let names: Vec<String> = open.map(|section| format!("[{}]", section.name)).collect();
    format!("the sections of this file are {}", names.join(", "))
}
