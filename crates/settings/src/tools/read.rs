//! Reads the `[tools.NAME]` sections. No message quotes a value, since any may hold a key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use firstpass_types::Secret;
use toml::de::DeTable;

use super::keys::{KEYS, ToolValueType};
use super::template::{self, CHANGE_PLACEHOLDERS, DIRECTORY_PLACEHOLDERS};
use super::{Program, ToolAllowlist, ToolKind, ToolSettings};
use crate::kind::{BaseDirectories, RawValue, is_variable_name};
use crate::problem::{
    Origin, Problem, find_closest_match, format_alternatives, redact_if_sensitive,
};
use crate::repos::RepositoryMatcher;
use crate::toml_file::{normalize_spaces, sort_by_position, to_raw_value};
use crate::value::{Stored, Value};
use crate::{Environment, REPOSITORY_FILE, SettingsFile};

pub(crate) const SECTION: &str = "tools";
const MAX_NAME_BYTES: usize = 24;
const KINDS: [&str; 3] = ["command", "mcp_command", "mcp_url"];
const COMMAND_KEYS: [&str; 3] = ["description", "parameters", "success_codes"];
const PROCESS_KEYS: [&str; 6] =
    ["env", "pass_env", "secret_env", "files", "sandbox", "unsandboxed"];
const URL_KEYS: [&str; 3] = ["token_env", "headers_env", "ca_file"];

pub(crate) fn build_operator_only_error() -> Problem {
    Problem::new(format!("{REPOSITORY_FILE} cannot register a tool: only the operator can"))
        .with_hint(
            "a rule can run one of the operator's tools, with `then = { tool = [\"NAME\"] }`",
        )
}

/// The file's syntax has been checked with its other sections.
pub(crate) fn read_tools(
    file: &SettingsFile,
    environment: &Environment,
    dir: &Path,
) -> Result<Vec<ToolSettings>, Problem> {
    let text = normalize_spaces(file.text());
    let Ok(document) = DeTable::parse(&text) else { return Ok(Vec::new()) };
    let origin = |offset: usize| Origin::File {
        name: file.name().into(),
        line: 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count(),
    };
    let directory = dir.join(&file.directory);
    let directories = environment.get_base_directories(&directory);
    let sections = document.get_ref().get(SECTION).and_then(|it| it.get_ref().as_table());
    let mut tools = Vec::new();
    for (name, table) in sections.into_iter().flat_map(sort_by_position) {
        let (section_origin, name) = (origin(name.span().start), name.get_ref().as_ref());
        let table = table.get_ref().as_table().filter(|_| is_name(name)).ok_or_else(|| {
            Problem::new(format!("`tools.{}` is not a tool's section", redact_if_sensitive(name)))
                .with_origin(&section_origin)
                .with_hint("write [tools.NAME], with up to 24 small letters, digits, `-` and `_`")
        })?;
        let mut section = ToolSection {
            name,
            section_origin,
            environment,
            directories,
            entries: BTreeMap::new(),
        };
        for (key, value) in sort_by_position(table) {
            section.add_entry(
                key.get_ref(),
                to_raw_value(value.get_ref()),
                origin(key.span().start),
            )?;
        }
        tools.push(section.build_tool()?);
    }
    Ok(tools)
}

fn is_name(name: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "-_".contains(it);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain)
}

struct ToolEntry {
    raw: RawValue,
    /// For a key of a plain kind.
    value: Option<Value>,
    origin: Origin,
}

struct ToolSection<'a> {
    name: &'a str,
    section_origin: Origin,
    environment: &'a Environment,
    directories: BaseDirectories<'a>,
    entries: BTreeMap<&'static str, ToolEntry>,
}

impl ToolSection<'_> {
    fn add_entry(
        &mut self,
        key: &str,
        raw: Option<RawValue>,
        origin: Origin,
    ) -> Result<(), Problem> {
        let Some(&(key, shape, _)) = KEYS.iter().find(|(name, ..)| *name == key) else {
            let names = || KEYS.iter().map(|(name, ..)| *name);
            let hint = match find_closest_match(key, names()) {
                Some(suggestion) => format!("did you mean `{suggestion}`?"),
                None => format!("expected {}", format_alternatives(names())),
            };
            let message =
                format!("unknown setting `{}` in [tools.{}]", redact_if_sensitive(key), self.name);
            return Err(Problem::new(message).with_origin(&origin).with_hint(hint));
        };
        let path = format!("tools.{}.{key}", self.name);
        let build_error = || {
            Problem::new(format!("`{path}` must be {}", shape.describe_expected_value()))
                .with_origin(&origin)
        };
        let raw = raw.ok_or_else(build_error)?;
        let value = match shape {
            ToolValueType::Plain(kind) => Some(
                kind.validate_value(&path, &raw, self.directories)
                    .map_err(|it| it.with_origin(&origin))?,
            ),
            _ if shape.accepts_value(&raw) => None,
            _ => return Err(build_error()),
        };
        self.entries.insert(key, ToolEntry { raw, value, origin });
        Ok(())
    }

    fn build_tool(&self) -> Result<ToolSettings, Problem> {
        let kind = self.parse_kind()?;
        let codes = self.get_list("success_codes").iter().filter_map(|code| code.parse().ok());
        let mut tool = ToolSettings {
            name: self.name.to_owned(),
            kind,
            enabled: self.get_value("enabled").unwrap_or(true),
            description: self.get_text("description").unwrap_or_default().to_owned(),
            parameters: self.get_table("parameters").iter().cloned().collect(),
            reviewer: self.parse_allowlist("reviewer"),
            rules: self.parse_allowlist("rules"),
            repos: self.get_value("repos").unwrap_or_default(),
            env: Vec::new(),
            headers: Vec::new(),
            secrets: Vec::new(),
            unset: Vec::new(),
            files: self.get_value("files").unwrap_or(false),
            sandbox: self.parse_program("sandbox"),
            success_codes: codes.chain([0]).collect(),
            timeout_secs: self.get_value("timeout_secs").unwrap_or(60),
            max_output_kb: self.get_value("max_output_kb").unwrap_or(4_096),
            ca_file: self.get_value("ca_file"),
        };
        RepositoryMatcher::new(&format!("tools.{}.repos", self.name), &tool.repos, &[])
            .map_err(|problem| problem.with_origin(self.get_origin("repos")))?;
        self.check_names()?;
        self.check_uses(&tool)?;
        self.check_placeholders(&tool)?;
        self.add_variables(&mut tool);
        Ok(tool)
    }

    fn parse_kind(&self) -> Result<ToolKind, Problem> {
        let address = self.get_text("mcp_url").map(Secret::new);
        let (kind, forbidden_keys) =
            match (self.parse_program("command"), self.parse_program("mcp_command"), address) {
                (Some(program), None, None) => (ToolKind::Command(program), URL_KEYS.to_vec()),
                (None, Some(program), None) => {
                    (ToolKind::McpCommand(program), [COMMAND_KEYS, URL_KEYS].concat())
                }
                (None, None, Some(url)) => {
                    (ToolKind::McpUrl(url), [&COMMAND_KEYS[..], &PROCESS_KEYS[..]].concat())
                }
                _ => {
                    return Err(self.build_error(
                        "",
                        format!("needs exactly one of {}", format_alternatives(KINDS)),
                    ));
                }
            };
        let has = |key: &&str| self.entries.contains_key(*key);
        match (forbidden_keys.into_iter().find(has), KINDS.into_iter().find(has)) {
            (Some(key), Some(own)) => {
                Err(self.build_error(key, format!("cannot have `{key}` beside `{own}`")))
            }
            _ => Ok(kind),
        }
    }

    fn check_names(&self) -> Result<(), Problem> {
        let is_header = |name: &str| is_variable_name(&name.replace('-', "_"));
        let is_free = |name: &str| {
            !CHANGE_PLACEHOLDERS.contains(&name) && !DIRECTORY_PLACEHOLDERS.contains(&name)
        };
        let headers = self.get_table("headers_env");
        if !self.get_table("env").iter().all(|(name, _)| is_variable_name(name)) {
            Err(self.build_error("env", "has a name in `env` that is not a variable's"))
        } else if !headers.iter().all(|(name, it)| is_header(name) && is_variable_name(it)) {
            Err(self
                .build_error("headers_env", "must give each header a variable's name, not a value"))
        } else if !self
            .get_table("parameters")
            .iter()
            .all(|(it, _)| is_variable_name(it) && is_free(it))
        {
            let taken =
                format_alternatives(CHANGE_PLACEHOLDERS.into_iter().chain(DIRECTORY_PLACEHOLDERS));
            Err(self
                .build_error("parameters", "has a parameter with an unusable name")
                .with_hint(format!("use letters, digits and `_`, and not {taken}")))
        } else {
            Ok(())
        }
    }

    fn check_uses(&self, tool: &ToolSettings) -> Result<(), Problem> {
        let is_command = matches!(tool.kind, ToolKind::Command(_));
        let listing = ["reviewer", "rules"].into_iter().find(|key| !self.get_list(key).is_empty());
        if tool.files && tool.sandbox.is_none() && self.get_value("unsandboxed") != Some(true) {
            Err(self
                .build_error("files", "gets the reviewed files, so it needs a `sandbox`")
                .with_hint(
                    "linters run code from the files that they read; name a command such as bwrap \
                 (see docs/tools.md), or accept that with `unsandboxed = true`",
                ))
        } else if let Some(key) = listing.filter(|_| is_command) {
            Err(self
                .build_error(key, format!("is a plain command, so `{key}` is `true` or `false`")))
        } else if is_command && !tool.reviewer.is_empty() && tool.description.is_empty() {
            Err(self
                .build_error("reviewer", "needs a `description`, which tells the reviewer its use"))
        } else if !tool.rules.is_empty() && !tool.parameters.is_empty() {
            Err(self.build_error("rules", "has `parameters`, which a rule cannot fill in"))
        } else {
            Ok(())
        }
    }

    fn check_placeholders(&self, tool: &ToolSettings) -> Result<(), Problem> {
        let at =
            |key: &'static str| move |problem: Problem| problem.with_origin(self.get_origin(key));
        if let Some(sandbox) = &tool.sandbox {
            template::check_static_command(sandbox, tool.files).map_err(at("sandbox"))?;
        }
        match &tool.kind {
            ToolKind::Command(program) => {
                template::check_command(program, tool.files, &tool.parameters)
                    .map_err(at("command"))
            }
            ToolKind::McpCommand(program) => {
                template::check_static_command(program, tool.files).map_err(at("mcp_command"))
            }
            ToolKind::McpUrl(_) => Ok(()),
        }
    }

    fn add_variables(&self, tool: &mut ToolSettings) {
        let value = |name: &str| self.environment.get(name).map(|it| Secret::new(it.text.trim()));
        let mut secret = |name: &str| {
            let found = value(name);
            tool.secrets.extend(found.clone());
            tool.unset.extend(found.is_none().then(|| name.to_owned()));
            found
        };
        for (name, text) in self.get_table("env") {
            tool.env.push((name.clone(), Secret::new(text)));
        }
        for name in self.get_list("pass_env") {
            tool.env.extend(value(name).map(|it| (name.clone(), it)));
        }
        for name in self.get_list("secret_env") {
            tool.env.extend(secret(name).map(|it| (name.clone(), it)));
        }
        for (header, name) in self.get_table("headers_env") {
            tool.headers.extend(secret(name).map(|it| (header.clone(), it)));
        }
        if let Some(token) = self.get_text("token_env").and_then(secret) {
            let bearer = Secret::new(format!("Bearer {}", token.expose_secret()));
            tool.headers.push(("Authorization".to_owned(), bearer));
        }
    }

    /// A relative path resolves against the settings file, never against the reviewed files.
    fn parse_program(&self, key: &str) -> Option<Program> {
        let (name, arguments) = self.get_list(key).split_first()?;
        let is_path = name.contains(std::path::is_separator);
        let name = if is_path { self.directories.resolve_path(name) } else { PathBuf::from(name) };
        let search = self.environment.get("PATH").map_or("", |it| it.text.as_str());
        let directories = std::env::split_paths(search).filter(|it| it.is_absolute()).collect();
        Some(Program { name, search_directories: directories, arguments: arguments.to_vec() })
    }

    fn parse_allowlist(&self, key: &str) -> ToolAllowlist {
        match self.get_text(key) {
            Some("true") => ToolAllowlist::All,
            _ => ToolAllowlist::Only(self.get_list(key).to_vec()),
        }
    }

    fn get_value<T: Stored>(&self, key: &str) -> Option<T> {
        T::from_value(self.entries.get(key)?.value.as_ref()?)
    }

    fn get_text(&self, key: &str) -> Option<&str> {
        if let RawValue::Text(text) = &self.entries.get(key)?.raw {
            Some(text.trim())
        } else {
            None
        }
    }

    fn get_list(&self, key: &str) -> &[String] {
        match self.entries.get(key) {
            Some(ToolEntry { raw: RawValue::List(items), .. }) => items,
            _ => &[],
        }
    }

    fn get_table(&self, key: &str) -> &[(String, String)] {
        match self.entries.get(key) {
            Some(ToolEntry { raw: RawValue::Table(pairs), .. }) => pairs,
            _ => &[],
        }
    }

    fn get_origin(&self, key: &str) -> &Origin {
        self.entries.get(key).map_or(&self.section_origin, |entry| &entry.origin)
    }

    fn build_error(&self, key: &str, what: impl std::fmt::Display) -> Problem {
        Problem::new(format!("[tools.{}] {what}", self.name)).with_origin(self.get_origin(key))
    }
}
