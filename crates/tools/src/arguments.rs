//! Expands a command's placeholders so that no value becomes an option or a second argument.

use std::ffi::OsString;
use std::path::Path;

use firstpass_settings::{TemplateSegment, parse_template};
use serde_json::{Map, Value, json};

use crate::Error;

const MAX_VALUE_BYTES: usize = 1_000;

/// Metadata of the change that can be passed to a tool.
#[derive(Clone, Debug, Default)]
pub struct ChangeMetadata {
    /// The changed files that still exist.
    pub files: Vec<String>,
    /// Such as `owner/repo`; empty for a local change.
    pub repository: String,
    pub base: String,
    pub head: String,
}

impl ChangeMetadata {
    /// The arguments for an MCP tool that a rule runs: the fields that `schema` declares.
    pub fn select_arguments(&self, schema: &Value) -> Map<String, Value> {
        let mut known = self.to_map();
        known.retain(|name, _| schema["properties"].get(name).is_some());
        known
    }

    fn to_map(&self) -> Map<String, Value> {
        let Self { files, repository, base, head } = self;
        let facts = [
            ("files", json!(files)),
            ("repository", json!(repository)),
            ("base", json!(base)),
            ("head", json!(head)),
        ];
        facts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TemplateContext<'a> {
    pub worktree: &'a Path,
    pub cache: &'a Path,
    pub facts: &'a ChangeMetadata,
    pub given: &'a Map<String, Value>,
}

impl TemplateContext<'_> {
    pub fn expand_arguments(self, templates: &[String]) -> Result<Vec<OsString>, Error> {
        let mut arguments = Vec::new();
        for template in templates {
            if template == "{files}" {
                // The `./` prefix keeps a file named `--fix` or `@list` from being parsed as an
                // option.
                arguments.extend(self.facts.files.iter().map(|path| format!("./{path}").into()));
            } else {
                arguments.push(self.expand_argument(template)?);
            }
        }
        Ok(arguments)
    }

    /// Expands only `{worktree}` and `{cache}` in an environment variable's `template`.
    pub fn expand_variable(self, template: &str) -> String {
        template
            .replace("{worktree}", &self.worktree.to_string_lossy())
            .replace("{cache}", &self.cache.to_string_lossy())
    }

    fn expand_argument(self, template: &str) -> Result<OsString, Error> {
        let mut argument = OsString::new();
        for piece in parse_template(template) {
            match piece {
                TemplateSegment::Text(text) => argument.push(text),
                TemplateSegment::Placeholder("worktree") => argument.push(self.worktree),
                TemplateSegment::Placeholder("cache") => argument.push(self.cache),
                TemplateSegment::Placeholder(name) => {
                    let value = self.resolve_placeholder(name)?;
                    if let Some(fault) = find_validation_error(&value, argument.is_empty()) {
                        return Err(Error::BadCall(format!("`{name}` {fault}")));
                    }
                    argument.push(value);
                }
            }
        }
        Ok(argument)
    }

    fn resolve_placeholder(self, name: &str) -> Result<String, Error> {
        match (name, self.given.get(name)) {
            ("repository", _) => Ok(self.facts.repository.clone()),
            ("base", _) => Ok(self.facts.base.clone()),
            ("head", _) => Ok(self.facts.head.clone()),
            (_, Some(Value::String(text))) if !text.is_empty() => Ok(text.clone()),
            (_, Some(Value::Number(number))) => Ok(number.to_string()),
            _ => Err(Error::BadCall(format!("`{name}` is missing; give it as text"))),
        }
    }
}

/// Many programs take `+x` as an option too, and `@x` as a file of further arguments.
fn find_validation_error(value: &str, starts_argument: bool) -> Option<&'static str> {
    let trimmed = value.trim_start();
    if value.len() > MAX_VALUE_BYTES || value.contains(char::is_control) {
        Some("must be one line of at most 1,000 bytes")
    } else if starts_argument && trimmed.starts_with(['-', '+', '@']) {
        Some("must not begin with `-`, `+` or `@`")
    } else if value.contains(":/") || value.contains(":\\") {
        Some("must not be an address")
    } else if trimmed.starts_with(['/', '\\', '~']) || value.split(['/', '\\']).any(|it| it == "..")
    {
        Some("must not be a path outside the repository")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_value_is_refused_or_stays_one_plain_argument(value in "[-@+a-c {}/.;$\n]{0,6}(\\{cache\\})?") {
            let facts = ChangeMetadata { files: vec![value.clone()], ..ChangeMetadata::default() };
            let given = Map::from_iter([("word".to_owned(), json!(value))]);
            let folder = Path::new("/folder");
            let filling = TemplateContext { worktree: folder, cache: folder, facts: &facts, given: &given };
            let files = filling.expand_arguments(&["{files}".to_owned()]).unwrap();
            prop_assert_eq!(files, [OsString::from(format!("./{value}"))]);
            if let Ok(arguments) = filling.expand_arguments(&["{head}{word}".to_owned()]) {
                prop_assert_eq!(arguments, [OsString::from(&value)]);
                prop_assert!(!value.starts_with(['-', '@', '+', '/']) && !value.contains('\n'));
            }
        }
    }
}
