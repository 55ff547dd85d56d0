//! The keys of a `[tools.NAME]` section, and the shape of each one's value.

use serde_json::{Map, Value as Json, json};

use crate::kind::{Kind, RawValue, is_variable_name};

#[derive(Clone, Copy)]
pub(super) enum ToolValueType {
    /// As any other setting of that kind.
    Plain(Kind),
    Command,
    Variables,
    Table,
    Allowed,
    Codes,
}

#[rustfmt::skip]
pub(super) const KEYS: &[(&str, ToolValueType, &str)] = &[
    ("command", ToolValueType::Command, "A plain command: the program, then its arguments."),
    ("mcp_command", ToolValueType::Command, "A command that serves MCP on standard input and output."),
    ("mcp_url", ToolValueType::Plain(Kind::Url), "The address of an MCP server with streamable HTTP."),
    ("enabled", ToolValueType::Plain(Kind::Bool), "Whether the tool is used at all."),
    ("description", ToolValueType::Plain(Kind::Password), "What a plain command tells, for the reviewer."),
    ("parameters", ToolValueType::Table, "What the reviewer fills into a plain command, with meanings."),
    ("reviewer", ToolValueType::Allowed, "Whether the reviewer may call it, or which of a server's tools."),
    ("rules", ToolValueType::Allowed, "Whether rules may run it, or which of a server's tools."),
    ("repos", ToolValueType::Plain(Kind::Names), "The only repositories whose pull requests it serves."),
    ("env", ToolValueType::Table, "Variables with their values."),
    ("pass_env", ToolValueType::Variables, "Variables that are passed on, such as PATH."),
    ("secret_env", ToolValueType::Variables, "Variables that are passed on and masked."),
    ("token_env", ToolValueType::Plain(Kind::VariableName), "The variable with the server's bearer token."),
    ("headers_env", ToolValueType::Table, "Headers for the server, each with the variable of its value."),
    ("ca_file", ToolValueType::Plain(Kind::Path), "PEM certificates to trust beside the system's."),
    ("files", ToolValueType::Plain(Kind::Bool), "Run it in a read-only copy of the reviewed files."),
    ("sandbox", ToolValueType::Command, "The command that it runs under, such as bwrap with its options."),
    ("unsandboxed", ToolValueType::Plain(Kind::Bool), "Give it the files without a sandbox."),
    ("success_codes", ToolValueType::Codes, "The exit statuses that are no failure."),
    ("timeout_secs", ToolValueType::Plain(Kind::Count(1, 3_600)), "The longest that one call may take."),
    ("max_output_kb", ToolValueType::Plain(Kind::Count(1, 32_768)), "The most that one call may print."),
];

impl ToolValueType {
    pub fn describe_expected_value(self) -> String {
        match self {
            Self::Plain(kind) => kind.describe_expected_value(),
            Self::Command => {
                "a list of a program and its arguments, as in [\"ruff\", \"check\"]".into()
            }
            Self::Variables => "a list of variables' names".into(),
            Self::Table => "a table of names and texts".into(),
            Self::Allowed => "`true`, `false` or a list of an MCP server's tools".into(),
            Self::Codes => "a list of numbers from 0 to 255".into(),
        }
    }

    /// A `Plain` value is validated by its `Kind` instead.
    pub fn accepts_value(self, raw: &RawValue) -> bool {
        match (self, raw) {
            (Self::Command, RawValue::List(words)) => {
                words.first().is_some_and(|program| !program.trim().is_empty())
                    && !words.iter().any(|word| word.contains('\0'))
            }
            (Self::Variables, RawValue::List(names)) => names.iter().all(|it| is_variable_name(it)),
            (Self::Codes, RawValue::List(codes)) => codes.iter().all(|it| it.parse::<u8>().is_ok()),
            (Self::Allowed, RawValue::Text(text)) => matches!(text.as_str(), "true" | "false"),
            (Self::Allowed, RawValue::List(_)) | (Self::Table, RawValue::Table(_)) => true,
            _ => false,
        }
    }

    fn build_json_schema(self) -> Json {
        let texts = json!({ "type": "array", "items": { "type": "string" } });
        match self {
            Self::Plain(Kind::Bool) => json!({ "type": "boolean" }),
            Self::Plain(Kind::Count(min, max)) => {
                json!({ "type": "integer", "minimum": min, "maximum": max })
            }
            Self::Plain(Kind::Names) | Self::Command | Self::Variables => texts,
            Self::Plain(_) => json!({ "type": "string" }),
            Self::Table => {
                json!({ "type": "object", "additionalProperties": { "type": "string" } })
            }
            Self::Allowed => json!({ "anyOf": [{ "type": "boolean" }, texts] }),
            Self::Codes => json!({ "type": "array", "items": { "type": "integer" } }),
        }
    }
}

/// The JSON schema of all `[tools.NAME]` sections.
pub(crate) fn build_json_schema() -> Json {
    let key = |&(name, shape, about): &(&str, ToolValueType, &str)| {
        let mut schema = shape.build_json_schema();
        schema["description"] = json!(about);
        (name.to_owned(), schema)
    };
    let tool = json!({
        "description": "A command or an MCP server for the reviewer or for rules.",
        "type": "object",
        "additionalProperties": false,
        "properties": KEYS.iter().map(key).collect::<Map<_, _>>(),
    });
    json!({ "type": "object", "additionalProperties": tool })
}
