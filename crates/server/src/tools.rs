//! Enables and disables the operator's tools. Only the settings file can define one.

use firstpass_settings::ToolSettings;
use firstpass_store::Operator;
use serde_json::{Value, json};

use crate::{Config, Error, OverrideKind, Server};

/// Parses an override body of the form `{"enabled": BOOL}`.
pub fn parse_enabled(body: &Value) -> Option<bool> {
    body.as_object().filter(|fields| fields.len() == 1)?.get("enabled")?.as_bool()
}

pub fn validate_tool_override(
    config: &Config,
    name: &str,
    body: Option<&Value>,
) -> Result<(), Error> {
    let Some(body) = body else { return Ok(()) };
    config.find_configured_tool(name)?;
    let more = || Error::Refused("a tool can only be enabled or disabled here".to_owned());
    parse_enabled(body).map(drop).ok_or_else(more)
}

impl Config {
    pub(crate) fn find_configured_tool(&self, name: &str) -> Result<&ToolSettings, Error> {
        let tool = self.base.settings.tools.iter().find(|tool| tool.name == name);
        tool.ok_or_else(|| Error::Refused("the operator's file has no such tool".to_owned()))
    }
}

impl Server {
    /// Removes the override if `enabled` equals the value in the settings file.
    pub async fn set_tool_enabled(
        &self,
        operator: &Operator,
        name: &str,
        enabled: bool,
    ) -> Result<(), Error> {
        let differs = self.config().find_configured_tool(name)?.enabled != enabled;
        let body = differs.then(|| json!({"enabled": enabled}));
        self.set_override(operator, OverrideKind::Tool, name, body).await
    }
}
