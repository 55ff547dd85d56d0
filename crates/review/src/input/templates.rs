//! The prompt files, built in or overridden from `prompts_dir`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use firstpass_syntax::{find_prompt_name, list_prompt_names};
use firstpass_types::path::get_file_name;
use include_dir::{Dir, File, include_dir};

use super::classify::kind::is_ci_workflow;
use super::read_operator_file;
use crate::error::Error;

macro_rules! built_in {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../prompts/", $name, ".md")))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in! {
    "reviewer" "reviewer-reply" "verifier" "lessons" "summarizer" "tools" "custom-tools" "whole-files" "closer" "answerer" "focus"
    "asker" "translator"
    "dimensions/security" "dimensions/logic" "dimensions/performance" "dimensions/maintainability" "dimensions/style"
};

static LANGUAGE_PROMPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts/languages");
const CI_PROMPT_NAME: &str = "ci";

/// The name and text of every built-in prompt.
fn list_built_in_prompts() -> impl Iterator<Item = (String, &'static str)> {
    let languages = list_prompt_names().into_iter().chain([CI_PROMPT_NAME]).map(|name| {
        let text = LANGUAGE_PROMPTS.get_file(format!("{name}.md")).and_then(File::contents_utf8);
        (format!("languages/{name}"), text.expect("prompts/languages has each descriptor's prompt"))
    });
    BUILT_IN.iter().map(|&(name, text)| (name.to_owned(), text)).chain(languages)
}

#[derive(Debug)]
pub struct Prompts(BTreeMap<String, Cow<'static, str>>);

impl Prompts {
    pub fn load_templates(overrides: Option<&Path>) -> Result<Self, Error> {
        let mut texts: BTreeMap<_, _> =
            list_built_in_prompts().map(|(name, text)| (name, Cow::Borrowed(text))).collect();
        let Some(root) = overrides else { return Ok(Self(texts)) };
        for directory in ["", "dimensions/", "languages/"] {
            let entries = match std::fs::read_dir(root.join(directory)) {
                Ok(entries) => entries,
                Err(source) if directory.is_empty() => {
                    return Err(Error::Unreadable { path: root.to_owned(), source });
                }
                Err(_) => continue,
            };
            for entry in entries.flatten() {
                let name = format!("{directory}{}", entry.file_name().to_string_lossy());
                let Some(name) = name.strip_suffix(".md").filter(|name| *name != "README") else {
                    continue;
                };
                let Some(text) = texts.get_mut(name) else {
                    let names: Vec<String> =
                        list_built_in_prompts().map(|(name, _)| format!("{name}.md")).collect();
                    let problem = format!("{} overrides no prompt", entry.path().display());
                    return Err(Error::from_settings_problem(
                        problem,
                        format!("name it one of: {}", names.join(", ")),
                    ));
                };
                *text = Cow::Owned(read_operator_file(&entry.path())?);
            }
        }
        Ok(Self(texts))
    }

    pub fn get(&self, name: &str) -> &str {
        self.0[name].trim()
    }
}

/// The name of the prompt that lists common defects in the language of `path`.
pub fn find_language_guide(path: &str) -> Option<String> {
    let name = get_file_name(path).to_ascii_lowercase();
    let containers = ["dockerfile", "containerfile", "docker-compose", "compose.y"];
    let is_ci = is_ci_workflow(path)
        || name.ends_with(".dockerfile")
        || containers.iter().any(|start| name.starts_with(start));
    let prompt_name = if is_ci { CI_PROMPT_NAME } else { find_prompt_name(path)? };
    Some(format!("languages/{prompt_name}"))
}
