//! The operator's `[tools.NAME]` sections: commands and MCP servers.

mod keys;
mod read;
mod template;

use std::collections::BTreeMap;
use std::path::PathBuf;

use firstpass_types::Secret;

pub(crate) use self::keys::build_json_schema;
pub(crate) use self::read::{SECTION, build_operator_only_error, read_tools};
pub use self::template::{TemplateSegment, parse_template};
use crate::Settings;

#[derive(Clone, Debug)]
pub struct ToolSettings {
    pub name: String,
    pub kind: ToolKind,
    pub enabled: bool,
    pub description: String,
    /// The parameters that the reviewer passes to a plain command: names and descriptions.
    pub parameters: BTreeMap<String, String>,
    pub reviewer: ToolAllowlist,
    pub rules: ToolAllowlist,
    /// Patterns as in the server's allowlist. Empty means everywhere.
    pub repos: Vec<String>,
    /// All of the tool's environment, secrets included.
    pub env: Vec<(String, Secret)>,
    pub headers: Vec<(String, Secret)>,
    /// The values to mask wherever they appear.
    pub secrets: Vec<Secret>,
    /// Names of unset secret variables. They make the tool fail, not loading the settings.
    pub unset: Vec<String>,
    pub files: bool,
    pub sandbox: Option<Program>,
    pub success_codes: Vec<i32>,
    pub timeout_secs: u64,
    pub max_output_kb: u64,
    pub ca_file: Option<PathBuf>,
}

impl Settings {
    /// The tool for `action` (`NAME` or `NAME.TOOL`). The error completes the sentence "the tool
    /// …".
    pub fn find_tool_for_rule(&self, action: &str) -> Result<&ToolSettings, &'static str> {
        let (name, mcp_tool) =
            action.split_once('.').map_or((action, None), |it| (it.0, Some(it.1)));
        match self.tools.iter().find(|tool| tool.name == name) {
            None => Err("is not in the operator’s file"),
            Some(tool) if tool.rules.is_empty() => Err("is not allowed for rules"),
            Some(tool) if mcp_tool.is_some_and(|it| !tool.rules.contains(it)) => {
                Err("does not offer that to rules")
            }
            Some(tool) if !tool.enabled => Err("is switched off"),
            Some(tool) => Ok(tool),
        }
    }
}

#[derive(Clone, Debug)]
pub enum ToolKind {
    Command(Program),
    McpCommand(Program),
    McpUrl(Secret),
}

#[derive(Clone, Debug)]
pub struct Program {
    /// A bare name, or an absolute path.
    pub name: PathBuf,
    /// Where a bare name is looked up: the absolute directories of the operator's `PATH`.
    pub search_directories: Vec<PathBuf>,
    /// With their placeholders.
    pub arguments: Vec<String>,
}

/// Which of an MCP server's tools may be used. A plain command is all or nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolAllowlist {
    All,
    Only(Vec<String>),
}

impl ToolAllowlist {
    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.iter().any(|it| it == name),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::Only(Vec::new())
    }
}
