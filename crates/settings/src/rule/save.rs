//! Adds rules to a settings file, leaving the rest of it as it was saved.

use std::path::Path;

use toml_edit::DocumentMut;

use super::Rule;
use super::read::{RULE_KEY, parse_rules};
use crate::{KeyScope, Problem, SettingsFile, edit_file};

/// Creates the file if needed and replaces it atomically. It is unchanged unless the result is
/// valid.
pub fn save_rules(path: &Path, name: &str, scope: KeyScope, rules: &[Rule]) -> Result<(), Problem> {
    edit_file(path, name, |text| {
        let text = append_rules(text, rules);
        parse_rules(&SettingsFile::new(name, text.as_bytes())?, scope)?;
        Ok(text)
    })
}

fn append_rules(text: &str, rules: &[Rule]) -> String {
    // TOML forbids `[[rule]]` after `rule = […]`, so that form is edited in place.
    if let Ok(mut document) = text.parse::<DocumentMut>()
        && let Some(list) = document.get_mut(RULE_KEY).and_then(|item| item.as_array_mut())
    {
        rules.iter().for_each(|rule| list.push(rule.to_inline_table()));
        return document.to_string();
    }
    let gap = match text {
        "" => "",
        _ if text.ends_with("\n\n") => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let added = rules.iter().map(Rule::to_toml).collect::<Vec<_>>().join("\n");
    format!("{text}{gap}{added}")
}
