//! Offers the tools to the reviewer, and answers its calls.

use firstpass_model::{ToolCall, read_json};
use firstpass_settings::ToolKind;
use firstpass_tools::{Error, ToolOutput};
use serde_json::Value;

use super::{ToolRegistry, is_for_reviewer, messages, output};
use crate::text::truncate_text;
use firstpass_report::escape::collapse_whitespace;

/// The longest name that every provider accepts.
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 1_000;

pub(super) struct CallableTool {
    pub definition: firstpass_model::ToolDefinition,
    /// Indices of the tool and of its offering.
    indices: (usize, usize),
}

impl ToolRegistry {
    /// The tools whose definitions fit the byte limit. Adds a note that names the others.
    pub(super) fn list_callable_tools(&self, notes: &mut Vec<String>) -> Vec<CallableTool> {
        let mut remaining = output::get_byte_limit(&self.input);
        let (mut callable, mut omitted_names) = (Vec::<CallableTool>::new(), Vec::new());
        for (index, tool) in self.tools.iter().enumerate() {
            let settings = &tool.settings;
            for (at, offering) in tool.definitions.iter().enumerate() {
                if !is_for_reviewer(&self.input, settings)
                    || !settings.reviewer.contains(&offering.name)
                {
                    continue;
                }
                let name = match settings.kind {
                    ToolKind::Command(_) => build_tool_name(&settings.name),
                    _ => build_tool_name(&format!("{}_{}", settings.name, offering.name)),
                };
                let description = self.input.reader.mask_text(&offering.description);
                let description = truncate_text(&description, MAX_DESCRIPTION_BYTES);
                let size = description.len() + offering.parameters.to_string().len();
                if size > remaining || callable.iter().any(|it| it.definition.name == name) {
                    omitted_names.push(name);
                    continue;
                }
                remaining -= size;
                let parameters = offering.parameters.clone();
                let definition = firstpass_model::ToolDefinition { name, description, parameters };
                callable.push(CallableTool { definition, indices: (index, at) });
            }
        }
        if !omitted_names.is_empty() {
            let names = truncate_text(&omitted_names.join(", "), MAX_DESCRIPTION_BYTES / 4);
            notes.push(messages::describe_omitted_tools(self.input.locale(), &names));
        }
        callable
    }

    pub(super) async fn execute_call(
        &self,
        callable: &CallableTool,
        call: &ToolCall,
        max_bytes: usize,
    ) -> Result<String, String> {
        let tool = &self.tools[callable.indices.0];
        let given = read_json(&call.arguments).into_iter().next().map(|json| json.value);
        let arguments = given.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
        let heading =
            format!("{} {}", call.name, truncate_text(&collapse_whitespace(&call.arguments), 200));
        let error =
            match self.call_tool(tool, &tool.definitions[callable.indices.1], arguments).await {
                Ok(ToolOutput { text, failure: None }) => {
                    return Ok(output::quote_output(&self.input, &heading, &text, max_bytes));
                }
                Ok(ToolOutput { failure: Some(error), .. }) | Err(error) => error,
            };
        if !matches!(error, Error::BadCall(_)) {
            self.record_failure(&tool.settings.name, &error);
        }
        Err(format!("Error:\n> {}\n", self.format_cause(&error)))
    }
}

/// The prefix keeps a tool from taking the name of a built-in one.
fn build_tool_name(name: &str) -> String {
    let plain =
        name.chars().map(|it| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' });
    "tool_".chars().chain(plain).take(MAX_NAME_CHARS).collect()
}
